//! Folds similar verdicts into one line, so that they do not bury the others.
//!
//! Three kinds of verdict are folded: skips, tests whose program has not been begun, and repeats of
//! an error in the model. Verdicts with the same reason share a line.

use std::borrow::Cow;
use std::collections::HashSet;

use hackbuild_formats::text::printable;
use hackbuild_project::Problem;
use hackbuild_project::verdict::Verdict;

use super::{DescribedResult, Details, headline, paint};

/// How many columns of a folded line may be used for the names of its tests.
const NAME_COLUMNS: usize = 36;

#[derive(Default)]
pub struct Folds {
    folds: Vec<Fold>,
    /// The messages of the model's errors and warnings that have been shown already.
    shown_about_model: HashSet<String>,
}

/// The tests that share one reason.
struct Fold {
    /// The description of the first of these tests.
    described: DescribedResult,
    tests: Vec<String>,
}

impl Folds {
    /// Returns whether a verdict is to be folded. An error in the model is shown in full the first
    /// time, and folded after that.
    pub fn takes(&mut self, described: &DescribedResult) -> bool {
        if described.is_in_model {
            !self.shown_about_model.insert(described.message.clone())
        } else {
            described.fold().is_some()
        }
    }

    /// Returns the description without those of Sail's warnings that an earlier test has shown.
    pub fn without_known_warnings<'a>(
        &mut self,
        described: &'a DescribedResult,
    ) -> Cow<'a, DescribedResult> {
        let is_of_sail = |problem: &Problem| !problem.is_error() && problem.file.ends_with(".sail");
        let mut described = Cow::Borrowed(described);
        if described.problems.iter().any(is_of_sail) {
            described.to_mut().problems.retain(|problem| {
                !is_of_sail(problem) || self.shown_about_model.insert(problem.summary())
            });
        }
        described
    }

    /// Adds a test for which [`Self::takes`] has returned true.
    pub fn add(&mut self, test: &str, described: &DescribedResult) {
        match self
            .folds
            .iter_mut()
            .find(|fold| reason(&fold.described) == reason(described))
        {
            Some(fold) => fold.tests.push(test.into()),
            None => self.folds.push(Fold {
                described: described.clone(),
                tests: vec![test.into()],
            }),
        }
    }

    /// Returns whether any line stands for several tests.
    pub fn hides_tests(&self) -> bool {
        self.folds.iter().any(|fold| fold.tests.len() > 1)
    }

    /// Returns one line for each reason, with the skips last. If only one test has a reason, that
    /// test is shown in full.
    pub fn lines(&mut self, details: &Details) -> Vec<String> {
        self.folds.sort_by_cached_key(|fold| {
            (
                fold.described.verdict == Verdict::Skip,
                fold.described.fold().map(str::to_owned),
            )
        });
        self.folds
            .iter_mut()
            .flat_map(|fold| fold.lines(details))
            .collect()
    }
}

impl Fold {
    fn lines(&mut self, details: &Details) -> Vec<String> {
        let Self { described, tests } = self;
        if let [test] = &tests[..]
            && !described.is_in_model
        {
            let details = details.of(described);
            return [headline(test, "", described, &details)]
                .into_iter()
                .chain(details.lines().map(str::to_owned))
                .collect();
        }
        tests.sort();
        let verdict = paint(
            described.verdict,
            &format!("{:7}", described.verdict.name()),
        );
        let shown = short_list(tests);
        let count = if tests.len() == 1 {
            "1 test".into()
        } else {
            format!("{} tests", tests.len())
        };
        vec![format!(
            "{verdict} {count}: {} ({})",
            printable(reason(described)),
            printable(&shown)
        )]
    }
}

/// Returns the words of the line that a verdict is folded into.
fn reason(described: &DescribedResult) -> &str {
    if described.is_in_model {
        "the same error in the model"
    } else {
        described.fold().unwrap_or_default()
    }
}

/// Lists as many of the tests as fit in [`NAME_COLUMNS`], without their profiles and folders.
pub(super) fn short_list(tests: &[String]) -> String {
    let mut names: Vec<_> = tests
        .iter()
        .map(|test| test.rsplit('/').next().unwrap_or(test))
        .collect();
    // A test that runs on several profiles is named once.
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(*name));
    let mut list = names.remove(0).to_owned();
    for name in names {
        if list.len() + name.len() >= NAME_COLUMNS {
            list += ", ...";
            break;
        }
        list.extend([", ", name]);
    }
    list
}

#[test]
fn a_test_on_two_profiles_is_named_once() {
    let tests = ["hack16/a", "hack16/b", "hack32/a", "hack32/b"].map(String::from);
    assert_eq!(short_list(&tests), "a, b");
}
