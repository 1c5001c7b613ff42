//! `--junit FILE`: written whole at the end of each round.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Decided, Details, Event, Mark, Sink};
use hackbuild_formats::text::printable;
use hackbuild_pipeline::publish::{FileKind, OutputFile};
use hackbuild_project::verdict::Verdict;

/// Of the report, and of its one suite unless there is one for each student.
const NAME: &str = "hackbuild";

pub struct Junit {
    file: OutputFile,
    /// By their names.
    suites: BTreeMap<String, Suite>,
}

#[derive(Default)]
struct Suite {
    cases: Vec<TestCase>,
    /// For a student's suite: `id`, `late` and `status`.
    properties: BTreeMap<&'static str, String>,
}

impl Suite {
    fn add_mark(&mut self, mark: &Mark) {
        if let Some(id) = mark.id {
            self.properties.insert("id", printable(id).into());
        }
        self.properties.insert("late", mark.late.to_string());
        // A student needs review if any test does, and is missing only if every test is.
        let status = self
            .properties
            .entry("status")
            .or_insert(mark.status.into());
        if mark.status == "review" || *status == "missing" {
            *status = mark.status.into();
        }
    }
}

fn is_report(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    text.starts_with("<?xml") && text.contains(&format!("<testsuites name=\"{NAME}\""))
}

impl Junit {
    pub const FILE: FileKind = FileKind {
        name: "a JUnit report of hackbuild's",
        recognizes: is_report,
    };

    pub fn new(file: OutputFile) -> Self {
        Self {
            file,
            suites: BTreeMap::new(),
        }
    }

    fn write(&mut self) -> io::Result<()> {
        let mut report = Report::new(NAME);
        if self.suites.is_empty() {
            self.suites.insert(NAME.into(), Suite::default());
        }
        for (
            name,
            Suite {
                mut cases,
                properties,
            },
        ) in std::mem::take(&mut self.suites)
        {
            cases.sort_by_cached_key(|case| (case.classname.clone(), case.name.clone()));
            let mut suite = TestSuite::new(name);
            suite.add_properties(
                properties
                    .iter()
                    .map(|(name, value)| (*name, value.as_str())),
            );
            suite
                .set_time(cases.iter().filter_map(|case| case.time).sum())
                .add_test_cases(cases);
            report.add_test_suite(suite);
        }
        report.set_time(
            report
                .test_suites
                .iter()
                .filter_map(|suite| suite.time)
                .sum(),
        );
        let xml = report.to_string().map_err(io::Error::other)?;
        // XML has no way to hold these two.
        let xml = xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        self.file.write(xml.as_bytes())
    }
}

impl Sink for Junit {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        for event in events {
            match event {
                Event::Plan { .. } => self.suites.clear(),
                Event::Verdict(decided) if !decided.provisional => {
                    let name = printable(decided.mark.map_or(NAME, |mark| mark.student));
                    let suite = self.suites.entry(name.into()).or_default();
                    suite.cases.push(case(decided));
                    if let Some(mark) = decided.mark {
                        suite.add_mark(mark);
                    }
                }
                // The marks of an earlier run are worth more than a report in which most students were not reached.
                Event::Summary(summary)
                    if summary.interrupted
                        && self
                            .suites
                            .values()
                            .any(|suite| !suite.properties.is_empty()) => {}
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
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let details = Details::default().plain(judgement);
    status
        .set_message(&*printable(&judgement.message))
        .set_description(&details);
    if decided.mark.is_some_and(|mark| mark.points.is_none()) {
        status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("review").set_description(&details);
        status.set_message(format!("needs review: {}", printable(&judgement.message)));
    } else if judgement.verdict.is_bad() {
        status.set_type(judgement.verdict.name());
    }
    let mut case = TestCase::new(&*printable(decided.test), status);
    let profile = decided.test.split('/').next().unwrap_or_default();
    case.set_classname(&*printable(
        decided.mark.map_or(profile, |mark| mark.student),
    ))
    .set_time(Duration::from_secs_f64(decided.ms / 1000.0));
    if judgement.verdict == Verdict::Pass && !details.is_empty() {
        case.set_system_err(details);
    }
    case
}
