//! Sums up the tests of each of the course's projects in one line.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use hackbuild_formats::text::printable;
use hackbuild_project::course::project_of_folder;
use hackbuild_project::verdict::Verdict;

use super::folds::short_list;
use super::{DescribedResult, paint};

/// The project in which the assembler is written.
const ASSEMBLER_PROJECT: u32 = 6;

#[derive(Default)]
pub struct CourseOverview {
    /// The key is the project's number and then its folder, so that project 2 sorts before 10.
    projects: BTreeMap<(u32, String), CourseProject>,
    /// The tests of the user's assembler on the programs of other projects, such as `Mult.asm`.
    /// Their verdicts say nothing about those projects.
    assembler: Option<CourseProject>,
    /// The tests that are in no project's folder, such as the specification tests of a translator.
    others: Option<CourseProject>,
}

#[derive(Default)]
struct CourseProject {
    passed: usize,
    failed: Vec<String>,
    not_begun: Vec<String>,
    skipped: usize,
}

impl CourseOverview {
    /// Counts a test. Returns whether the test can be left out of the rest of the report.
    pub fn add(&mut self, test: &str, described: &DescribedResult) -> bool {
        let Some(folder) = project_folder(test) else {
            self.others.get_or_insert_default().add(test, described);
            return false;
        };
        let row = if described.is_about_assembler && folder.0 != ASSEMBLER_PROJECT {
            self.assembler.get_or_insert_default()
        } else {
            self.projects.entry(folder).or_default()
        };
        row.add(test, described);
        described.not_begun.is_some()
            || (!described.verdict.is_bad() && described.problems.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.projects.is_empty() && self.assembler.is_none()
    }

    pub fn lines(self) -> String {
        if self.is_empty() {
            return String::new();
        }
        let projects = self.projects.into_iter();
        let mut rows: Vec<_> = projects
            .map(|((_, folder), project)| (folder, project))
            .collect();
        rows.extend(self.assembler.map(|row| ("assembler".to_owned(), row)));
        rows.extend(self.others.map(|row| ("others".to_owned(), row)));
        let width = rows
            .iter()
            .map(|(folder, _)| folder.chars().count())
            .max()
            .unwrap_or(0);
        let mut text = String::new();
        for (folder, project) in rows {
            let _ = writeln!(text, "{:width$}  {}", printable(&folder), project.counts());
        }
        text
    }
}

impl CourseProject {
    fn add(&mut self, test: &str, described: &DescribedResult) {
        match described.verdict {
            _ if described.not_begun.is_some() => self.not_begun.push(test.into()),
            Verdict::Skip => self.skipped += 1,
            verdict if verdict.is_bad() => self.failed.push(test.into()),
            _ => self.passed += 1,
        }
    }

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
