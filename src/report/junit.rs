//! `--junit FILE`: written whole at the end of each round.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Decided, Details, Event, Sink};
use crate::text::printable;
use crate::verdict::Verdict;

/// Of the report, and of its one suite unless there is one for each student.
const NAME: &str = "hackbuild";

pub struct Junit {
    path: PathBuf,
    /// By the name of their suite.
    cases: BTreeMap<String, Vec<TestCase>>,
}

impl Junit {
    pub fn new(path: PathBuf) -> Self {
        Self { path, cases: BTreeMap::new() }
    }

    fn write(&mut self) -> io::Result<()> {
        let mut report = Report::new(NAME);
        if self.cases.is_empty() {
            self.cases.insert(NAME.into(), Vec::new());
        }
        for (name, mut cases) in std::mem::take(&mut self.cases) {
            cases.sort_by_cached_key(|case| (case.classname.clone(), case.name.clone()));
            let mut suite = TestSuite::new(name);
            suite.set_time(cases.iter().filter_map(|case| case.time).sum()).add_test_cases(cases);
            report.add_test_suite(suite);
        }
        report.set_time(report.test_suites.iter().filter_map(|suite| suite.time).sum());
        let xml = report.to_string().map_err(io::Error::other)?;
        // XML has no way to hold these two.
        let xml = xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        crate::files::in_folder(&self.path, || fs_err::File::create(&self.path))?.write_all(xml.as_bytes())
    }
}

impl Sink for Junit {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        for event in events {
            match event {
                Event::Plan { .. } => {
                    self.cases.clear();
                    // If hackbuild is killed, an earlier run's report must not pass for this one's.
                    if self.path.is_file() {
                        fs_err::File::create(&self.path)?;
                    }
                }
                Event::Verdict(decided) if !decided.provisional => {
                    let suite = printable(decided.mark.map_or(NAME, |mark| mark.student));
                    self.cases.entry(suite.into()).or_default().push(case(decided));
                }
                Event::Summary(summary) if !summary.superseded => self.write()?,
                _ => {}
            }
        }
        Ok(())
    }
}

fn case(decided: &Decided) -> TestCase {
    let judgement = decided.judgement;
    let mut status = match judgement.verdict {
        Verdict::Pass => TestCaseStatus::success(),
        Verdict::Skip => TestCaseStatus::skipped(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Error | Verdict::Crash | Verdict::Timeout | Verdict::Lost => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
    };
    let details = Details::default().plain(judgement);
    status.set_message(&*printable(&judgement.message)).set_description(&details);
    if judgement.verdict.is_bad() {
        status.set_type(judgement.verdict.name());
    }
    let mut case = TestCase::new(&*printable(decided.test), status);
    let profile = decided.test.split('/').next().unwrap_or_default();
    case.set_classname(&*printable(decided.mark.map_or(profile, |mark| mark.student)))
        .set_time(Duration::from_secs_f64(decided.ms / 1000.0));
    if judgement.verdict == Verdict::Pass && !details.is_empty() {
        case.set_system_err(details);
    }
    case
}
