//! Sums up the tests of each of the course's projects in one line.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use hackbuild_formats::text::printable;
use hackbuild_project::verdict::Verdict;

use super::folds::short_list;
use super::{DescribedResult, paint};
use crate::course::project_of_folder;

/// The projects by the paths of their folders, each after its number so that they are in order.
#[derive(Default)]
pub struct CourseOverview(BTreeMap<(u32, String), CourseProject>);

#[derive(Default)]
struct CourseProject {
    passed: usize,
    failed: Vec<String>,
    not_begun: Vec<String>,
    skipped: usize,
}

impl CourseOverview {
    /// Counts a test that is in one of the course's projects. Returns whether the project's line says
    /// all that there is to say about the test.
    pub fn add(&mut self, test: &str, described: &DescribedResult) -> bool {
        let Some(folder) = project_folder(test) else {
            return false;
        };
        let project = self.0.entry(folder).or_default();
        if described.not_begun.is_some() {
            project.not_begun.push(test.into());
            return true;
        }
        match described.verdict {
            Verdict::Skip => project.skipped += 1,
            verdict if verdict.is_bad() => project.failed.push(test.into()),
            _ => project.passed += 1,
        }
        !described.verdict.is_bad() && described.problems.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn lines(self) -> String {
        let width = self.0.keys().map(|(_, folder)| folder.len()).max();
        let mut text = String::new();
        for ((_, folder), project) in self.0 {
            let (folder, width) = (printable(&folder), width.unwrap_or(0));
            let _ = writeln!(text, "{folder:width$}  {}", project.counts());
        }
        text
    }
}

impl CourseProject {
    fn counts(mut self) -> String {
        let mut counts = Vec::new();
        if self.passed > 0 {
            counts.push(paint(Verdict::Pass, &format!("{} passed", self.passed)));
        }
        let lists = [
            (&mut self.failed, "failed", Verdict::Fail),
            (&mut self.not_begun, "not begun", Verdict::Skip),
        ];
        for (tests, what, colour) in lists.into_iter().filter(|(tests, ..)| !tests.is_empty()) {
            tests.sort();
            let count = paint(colour, &format!("{} {what}", tests.len()));
            counts.push(format!("{count} ({})", printable(&short_list(tests))));
        }
        if self.skipped > 0 {
            counts.push(format!("{} skipped", self.skipped));
        }
        counts.join(", ")
    }
}

/// Returns the number and the path of the folder of the course's project that `test` is in.
fn project_folder(test: &str) -> Option<(u32, String)> {
    let (_profile, path) = test.split_once('/')?;
    let folders: Vec<_> = path.rsplit_once('/')?.0.split('/').collect();
    folders
        .iter()
        .enumerate()
        .find_map(|(depth, name)| Some((project_of_folder(name)?, folders[..=depth].join("/"))))
}
