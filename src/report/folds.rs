//! Skips, work that is not begun, and what is said of the model again and again: put together by their reason, so
//! that they do not bury the other verdicts.

use std::borrow::Cow;
use std::collections::HashSet;

use super::{Details, headline, paint};
use hackbuild_formats::text::printable;
use hackbuild_project::verdict::{Judgement, Problem, Verdict};

/// How much of a folded line goes to the names of its tests.
const NAME_COLUMNS: usize = 36;

#[derive(Default)]
pub struct Folds {
    folds: Vec<Fold>,
    /// The errors and warnings of the model that have been shown.
    of_model: HashSet<String>,
}

struct Fold {
    /// Of its first test.
    judgement: Judgement,
    tests: Vec<String>,
}

impl Folds {
    /// Whether a verdict is to be folded. An error in the model is, from its second time on.
    pub fn takes(&mut self, judgement: &Judgement) -> bool {
        if judgement.is_in_model {
            !self.of_model.insert(judgement.message.clone())
        } else {
            judgement.fold().is_some()
        }
    }

    /// `judgement` without the warnings of Sail that an earlier one had.
    pub fn without_known_warnings<'a>(&mut self, judgement: &'a Judgement) -> Cow<'a, Judgement> {
        let is_of_sail = |problem: &Problem| !problem.is_error() && problem.file.ends_with(".sail");
        let mut judgement = Cow::Borrowed(judgement);
        if judgement.problems.iter().any(is_of_sail) {
            judgement
                .to_mut()
                .problems
                .retain(|problem| !is_of_sail(problem) || self.of_model.insert(problem.summary()));
        }
        judgement
    }

    /// For a verdict that it takes.
    pub fn add(&mut self, test: &str, judgement: &Judgement) {
        match self
            .folds
            .iter_mut()
            .find(|fold| reason(&fold.judgement) == reason(judgement))
        {
            Some(fold) => fold.tests.push(test.into()),
            None => self.folds.push(Fold {
                judgement: judgement.clone(),
                tests: vec![test.into()],
            }),
        }
    }

    /// Whether any line stands for several tests.
    pub fn hides_tests(&self) -> bool {
        self.folds.iter().any(|fold| fold.tests.len() > 1)
    }

    /// A line for each reason. A test that is alone with its reason is shown in full.
    pub fn lines(&mut self, details: &Details) -> Vec<String> {
        self.folds.sort_by_cached_key(|fold| {
            (
                fold.judgement.verdict == Verdict::Skip,
                fold.judgement.fold().map(str::to_owned),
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
        let Self { judgement, tests } = self;
        if let [test] = &tests[..]
            && !judgement.is_in_model
        {
            let details = details.of(judgement);
            return [headline(test, "", judgement, &details)]
                .into_iter()
                .chain(details.lines().map(str::to_owned))
                .collect();
        }
        tests.sort();
        let verdict = paint(
            judgement.verdict,
            &format!("{:7}", judgement.verdict.name()),
        );
        let mut names: Vec<_> = tests
            .iter()
            .map(|test| test.rsplit('/').next().unwrap_or(test))
            .collect();
        names.dedup();
        let mut shown = names.remove(0).to_owned();
        for name in names {
            let fits = shown.len() + name.len() < NAME_COLUMNS;
            shown.extend([", ", if fits { name } else { "..." }]);
            if !fits {
                break;
            }
        }
        let count = if tests.len() == 1 {
            "1 test".into()
        } else {
            format!("{} tests", tests.len())
        };
        vec![format!(
            "{verdict} {count}: {} ({})",
            printable(reason(judgement)),
            printable(&shown)
        )]
    }
}

fn reason(judgement: &Judgement) -> &str {
    if judgement.is_in_model {
        "the same error in the model"
    } else {
        judgement.fold().unwrap_or_default()
    }
}
