//! Skips, and work that is not begun, put together by their reason so that they do not bury the other verdicts.

use super::{Details, headline, paint};
use crate::text::printable;
use crate::verdict::{Judgement, Verdict};

/// How much of a folded line goes to the names of its tests.
const NAME_COLUMNS: usize = 36;

#[derive(Default)]
pub struct Folds(Vec<Fold>);

struct Fold {
    /// Of its first test.
    judgement: Judgement,
    tests: Vec<String>,
}

impl Folds {
    /// Takes the verdict, if it is of a kind that is folded.
    pub fn add(&mut self, test: &str, judgement: &Judgement) -> bool {
        let Some(reason) = judgement.fold() else { return false };
        match self.0.iter_mut().find(|fold| fold.judgement.fold() == Some(reason)) {
            Some(fold) => fold.tests.push(test.into()),
            None => self.0.push(Fold { judgement: judgement.clone(), tests: vec![test.into()] }),
        }
        true
    }

    /// Whether any line stands for several tests.
    pub fn hides_tests(&self) -> bool {
        self.0.iter().any(|fold| fold.tests.len() > 1)
    }

    /// A line for each reason. A test that is alone with its reason is shown in full.
    pub fn lines(&mut self, details: &Details) -> Vec<String> {
        self.0.sort_by_cached_key(|fold| {
            (fold.judgement.verdict == Verdict::Skip, fold.judgement.fold().map(str::to_owned))
        });
        self.0.iter_mut().flat_map(|fold| fold.lines(details)).collect()
    }
}

impl Fold {
    fn lines(&mut self, details: &Details) -> Vec<String> {
        let Self { judgement, tests } = self;
        if let [test] = &tests[..] {
            let details = details.of(judgement);
            return [headline(test, "", judgement, &details)]
                .into_iter()
                .chain(details.lines().map(str::to_owned))
                .collect();
        }
        tests.sort();
        let verdict = paint(judgement.verdict, &format!("{:7}", judgement.verdict.name()));
        let mut names: Vec<_> = tests.iter().map(|test| test.rsplit('/').next().unwrap_or(test)).collect();
        names.dedup();
        let mut shown = names.remove(0).to_owned();
        for name in names {
            let fits = shown.len() + name.len() < NAME_COLUMNS;
            shown.extend([", ", if fits { name } else { "..." }]);
            if !fits {
                break;
            }
        }
        let reason = judgement.fold().unwrap_or_default();
        vec![format!("{verdict} {} tests: {} ({})", tests.len(), printable(reason), printable(&shown))]
    }
}
