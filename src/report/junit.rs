//! Collects the verdicts for `--junit FILE`, and writes the whole file at the end of each round.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use hackbuild_engine::publish::{FileKind, OutputFile};
use hackbuild_formats::text::printable;
use hackbuild_project::verdict::Verdict;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Decided, Details, Event, Sink};

/// The name of the report. It is also the name of the only suite, unless the verdicts have groups.
const NAME: &str = "hackbuild";

pub struct Junit {
    file: OutputFile,
    /// The suites of the current round, by name.
    suites: BTreeMap<String, Suite>,
}

#[derive(Default)]
struct Suite {
    cases: Vec<TestCase>,
    /// Only the suite of a group has properties.
    properties: BTreeMap<&'static str, String>,
}

impl Suite {
    fn into_xml(mut self, name: String) -> TestSuite {
        self.cases
            .sort_by_cached_key(|case| (case.classname.clone(), case.name.clone()));
        let mut suite = TestSuite::new(name);
        for (name, value) in &self.properties {
            suite.add_property((*name, value.as_str()));
        }
        suite.set_time(self.cases.iter().filter_map(|case| case.time).sum());
        suite.add_test_cases(self.cases);
        suite
    }
}

/// Recognizes a report that hackbuild wrote, which is the only kind of file that may be replaced.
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

    fn add(&mut self, decided: &Decided) {
        let name = match decided.annotation {
            Some(annotation) => annotation.group,
            None => NAME,
        };
        let suite = self.suites.entry(printable(name).into()).or_default();
        suite.cases.push(test_case(decided));
        if let Some(annotation) = decided.annotation {
            for (name, value) in &annotation.group_properties {
                suite.properties.insert(name, printable(value).into());
            }
        }
    }

    fn has_groups(&self) -> bool {
        self.suites
            .values()
            .any(|suite| !suite.properties.is_empty())
    }

    fn write(&mut self) -> io::Result<()> {
        let mut report = Report::new(NAME);
        if self.suites.is_empty() {
            self.suites.insert(NAME.into(), Suite::default());
        }
        for (name, suite) in std::mem::take(&mut self.suites) {
            report.add_test_suite(suite.into_xml(name));
        }
        let times = report.test_suites.iter().filter_map(|suite| suite.time);
        let total_time = times.sum();
        report.set_time(total_time);
        let xml = report.to_string().map_err(io::Error::other)?;
        // XML cannot represent these two characters, even as entities.
        let xml = xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        self.file.write(xml.as_bytes())
    }
}

impl Sink for Junit {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        for event in events {
            match event {
                Event::Plan { .. } => self.suites.clear(),
                Event::Verdict(decided) if !decided.provisional => self.add(decided),
                // The complete report of an earlier run is worth more than a report in which most
                // groups were not reached.
                Event::Summary(summary) if summary.interrupted && self.has_groups() => {}
                Event::Summary(summary) if !summary.superseded => self.write()?,
                _ => {}
            }
        }
        Ok(())
    }
}

fn test_case(decided: &Decided) -> TestCase {
    let described = decided.described;
    let mut status = match described.verdict {
        Verdict::Pass => TestCaseStatus::success(),
        Verdict::Skip => TestCaseStatus::skipped(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let details = Details::default().plain(described);
    status
        .set_message(&*printable(&described.message))
        .set_description(&details);
    if decided
        .annotation
        .is_some_and(|annotation| annotation.needs_review)
    {
        status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("review").set_description(&details);
        status.set_message(format!("needs review: {}", printable(&described.message)));
    } else if described.verdict.is_bad() {
        status.set_type(described.verdict.name());
    }
    let mut case = TestCase::new(&*printable(decided.test), status);
    let class_name = match decided.annotation {
        Some(annotation) => annotation.group,
        // A test's name starts with its profile.
        None => decided.test.split('/').next().unwrap_or_default(),
    };
    case.set_classname(&*printable(class_name));
    case.set_time(Duration::from_secs_f64(decided.ms / 1000.0));
    if described.verdict == Verdict::Pass && !details.is_empty() {
        case.set_system_err(details);
    }
    case
}
