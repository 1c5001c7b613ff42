//! What a run or a round came to, without what may rightly differ: times, and what was cached.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::rig::Files;
use crate::support::{Project, Report};

const COUNTS: [&str; 9] = [
    "expected", "pass", "fail", "error", "crash", "timeout", "skip", "lost", "faults",
];

#[derive(Clone, PartialEq)]
pub struct Outcome {
    pub verdicts: BTreeMap<String, Value>,
    /// Empty if the project could not be read.
    counts: BTreeMap<&'static str, u64>,
}

impl Outcome {
    pub fn of(report: &Report) -> Self {
        let mut verdicts = BTreeMap::new();
        for (test, _) in report.verdicts() {
            let mut verdict = report.verdict(test).clone();
            verdict
                .as_object_mut()
                .unwrap()
                .retain(|field, _| field != "ms" && field != "cached");
            assert!(
                verdicts.insert(test.to_owned(), verdict).is_none(),
                "{test} has two verdicts"
            );
        }
        let counts = match report.of("summary").is_empty() {
            true => BTreeMap::new(),
            false => COUNTS.map(|count| (count, report.count(count))).into(),
        };
        Self { verdicts, counts }
    }

    #[track_caller]
    pub fn expect(&self, fresh: &Self) {
        for test in self.verdicts.keys().chain(fresh.verdicts.keys()) {
            let shown = |outcome: &Self| {
                outcome
                    .verdicts
                    .get(test)
                    .map_or("no verdict".into(), Value::to_string)
            };
            assert!(
                shown(self) == shown(fresh),
                "{test}\nhere:  {}\nfresh: {}",
                shown(self),
                shown(fresh)
            );
        }
        assert_eq!(
            self.counts, fresh.counts,
            "the counts, here and in a fresh copy"
        );
    }
}

/// Each closure that a fresh copy publishes must be here, and every other one must be as it was `before`.
#[track_caller]
pub fn expect_published(project: &Project, fresh: &Files, before: &Files) {
    let closure = |path: &str| path.rsplit_once('/').unwrap().0.to_owned();
    let renewed: BTreeSet<_> = fresh.keys().map(|path| closure(path)).collect();
    let mut expected = before.clone();
    expected.retain(|path, _| {
        !renewed
            .iter()
            .any(|folder| path.starts_with(&format!("{folder}/")))
    });
    expected.extend(fresh.clone());
    let found = project.published();
    for path in found.keys().chain(expected.keys()) {
        assert!(
            found.get(path) == expected.get(path),
            ".build/{path} is not what it should be"
        );
    }
}
