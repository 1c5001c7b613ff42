//! `--junit FILE`: written whole at the end of each round.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Decided, Details, Event, Sink};
use crate::text::printable;
use crate::verdict::Verdict;

pub struct Junit {
    path: PathBuf,
    cases: Vec<TestCase>,
}

impl Junit {
    pub fn new(path: PathBuf) -> Self {
        Self { path, cases: Vec::new() }
    }

    fn write(&mut self) -> io::Result<()> {
        let mut suite = TestSuite::new("hackbuild");
        self.cases.sort_by_cached_key(|case| (case.classname.clone(), case.name.clone()));
        suite.add_test_cases(self.cases.drain(..));
        let mut report = Report::new("hackbuild");
        let xml = report.add_test_suite(suite).to_string().map_err(io::Error::other)?;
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
                Event::Verdict(decided) if !decided.provisional => self.cases.push(case(decided)),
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
    let details = anstream::adapter::strip_str(&Details::default().of(judgement)).to_string();
    status.set_message(&*printable(&judgement.message)).set_description(&details);
    if judgement.verdict.is_bad() {
        status.set_type(judgement.verdict.name());
    }
    let mut case = TestCase::new(&*printable(decided.test), status);
    case.set_classname(decided.test.split('/').next().unwrap_or_default())
        .set_time(Duration::from_secs_f64(decided.ms / 1000.0));
    if judgement.verdict == Verdict::Pass && !details.is_empty() {
        case.set_system_err(details);
    }
    case
}
