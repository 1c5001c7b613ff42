//! Presents the tests to the editor, as inlay hints, as a list with verdicts, and as coverage.

use std::collections::BTreeMap;
use std::path::Path;

use gen_lsp_types::{InlayHint, Position, Uri};
use hackbuild_formats::asm;
use hackbuild_formats::asm::syntax::{Effect, Form};
use hackbuild_pipeline::Coverage;
use hackbuild_project::Test;
use hackbuild_project::verdict::Verdict;

use super::Server;
use super::document::Document;
use super::protocol::{CoverageParams, FileCoverage, LineCoverage, TestItem};
use super::requests::Reply;
use super::workspace::Workspace;
use crate::report::{DescribedResult, Details};

impl Server {
    /// Returns the tests that are written in the file at `path` or that run it, with their
    /// verdicts. A test without a verdict on the current text is left out.
    pub(super) fn tests_of(&self, path: &Path) -> Vec<(&Test, &DescribedResult)> {
        let Some((workspace, plan)) = self.current_plan() else {
            return Vec::new();
        };
        let shown_path = plan.snapshot.project.shown(path);
        let runs_file = |test: &Test| match test.target.inputs() {
            Ok(inputs) => inputs.loaded().any(|program| program.path == shown_path),
            Err(_) => false,
        };
        let mut tests = Vec::new();
        for test in plan.snapshot.tests.iter() {
            if (test.target.path == path || runs_file(test))
                && let Some(described) = workspace.verdicts.get(&test.id)
            {
                tests.push((test, described));
            }
        }
        tests
    }

    /// Returns a check mark, with the number of steps, for each line whose tests have all passed.
    ///
    /// A case is marked on its own line, and a program's assertions on theirs. A test that is
    /// written in another file, such as a script, is marked by name on the first line.
    pub(super) fn inlay_hints(&self, document: &Document) -> Vec<InlayHint> {
        let assertion_lines = assertion_lines(document);
        // For each line and test name, this holds the largest number of steps on any profile. It
        // holds `None` once one of those tests has not passed.
        let mut marks: BTreeMap<(u32, &str), Option<u64>> = BTreeMap::new();
        for (test, described) in self.tests_of(&document.path) {
            let steps = match described.verdict {
                Verdict::Skip => continue,
                Verdict::Pass => described.steps,
                _ => None,
            };
            let (name, lines) = if test.target.path != document.path {
                (test.id.rsplit('/').next().unwrap_or_default(), vec![1])
            } else if let Some(line) = line_of_case(test) {
                ("", vec![line])
            } else if assertion_lines.is_empty() {
                ("", vec![1])
            } else {
                ("", assertion_lines.clone())
            };
            for line in lines {
                let mark = marks.entry((line, name)).or_insert(steps);
                *mark = match (*mark, steps) {
                    (Some(earlier), Some(steps)) => Some(earlier.max(steps)),
                    _ => None,
                };
            }
        }

        let mut hints = Vec::new();
        for ((line, name), steps) in marks {
            let Some(steps) = steps else {
                continue;
            };
            let label = if name.is_empty() {
                format!("✓ {steps} steps")
            } else {
                format!("✓ {name}, {steps} steps")
            };
            let position = self.encoding.end_of_line(line, document.line(line));
            hints.push(inlay_hint(position, label));
        }
        hints
    }

    /// Answers `hackbuild/tests`.
    pub(super) fn test_items(&self) -> Vec<TestItem> {
        let Some((workspace, plan)) = self.current_plan() else {
            return Vec::new();
        };
        let tests = plan.snapshot.tests.iter();
        tests.map(|test| self.test_item(workspace, test)).collect()
    }

    fn test_item(&self, workspace: &Workspace, test: &Test) -> TestItem {
        let described = workspace.verdicts.get(&test.id);
        let location = match described.and_then(|described| described.problems.first()) {
            Some(problem) if problem.is_error() => self.location_of(workspace, problem),
            _ => None,
        };
        let path = test.target.path.display();
        let target = match test.case {
            Some(index) => format!("{path}#{}", index + 1),
            None => path.to_string(),
        };
        TestItem {
            id: test.id.clone(),
            file: test.target.shown.clone(),
            case: test.case.map(|index| test.target.cases()[index].clone()),
            profile: test.profile.name(),
            uri: self.uri_of(&test.target.file_to_open()),
            line: line_of_case(test).unwrap_or(1) - 1,
            target,
            verdict: described.map(|described| described.verdict),
            steps: described.and_then(|described| described.steps),
            report: described.map(|described| Details::default().whole(described)),
            message: described.map(|described| described.in_brief().to_owned()),
            location,
        }
    }

    /// Answers `hackbuild/coverage` by running the tests again with a counter on each line. Unknown
    /// tests, and tests that ran no program, are ignored.
    pub(super) fn coverage(&self, params: CoverageParams) -> Reply<Vec<FileCoverage>> {
        let Some((workspace, plan)) = self.current_plan() else {
            return Reply::ok(Vec::new());
        };
        let mut positions = Vec::new();
        for id in &params.tests {
            if let Some(described) = workspace.verdicts.get(id)
                && described.steps.is_some()
                && let Some(position) = plan.position(id)
            {
                positions.push(position);
            }
        }
        // The background thread has no access to the server, so the URIs are looked up here.
        let mut uris = BTreeMap::new();
        for &position in &positions {
            let Ok(inputs) = plan.snapshot.tests[position].target.inputs() else {
                continue;
            };
            for source in inputs.loaded().chain(inputs.own_source()) {
                if let Some(path) = workspace.file(&source.path) {
                    uris.insert(source.path.clone(), self.uri_of(&path));
                }
            }
        }

        let plan = plan.clone();
        let session = workspace.replay_session.clone();
        Reply::Background(Box::new(move || {
            let mut total = Coverage::default();
            for position in positions {
                let (_, parts) = session
                    .replay(&plan, position, |test| plan.planner.coverage(test))
                    .map_err(|error| format!("{error:#}"))?;
                for part in parts {
                    total.add(&part);
                }
            }
            Ok(coverage_by_file(&total, &uris))
        }))
    }
}

/// Converts `coverage` for the editor. A file that has no entry in `uris` is left out.
fn coverage_by_file(coverage: &Coverage, uris: &BTreeMap<String, Uri>) -> Vec<FileCoverage> {
    let mut files = Vec::new();
    for (name, counts) in &coverage.0 {
        let Some(uri) = uris.get(name) else {
            continue;
        };
        let lines = counts.iter().map(|(line, count)| LineCoverage {
            line: line - 1,
            runs: count.runs,
            ways: count.ways,
        });
        files.push(FileCoverage {
            uri: uri.clone(),
            lines: lines.collect(),
        });
    }
    files
}

fn inlay_hint(position: Position, label: String) -> InlayHint {
    InlayHint {
        position,
        label: label.into(),
        padding_left: Some(true),
        padding_right: None,
        kind: None,
        text_edits: None,
        tooltip: None,
        data: None,
    }
}

/// Returns the line of the test's `.case` directive, starting at 1, if the test is a case.
fn line_of_case(test: &Test) -> Option<u32> {
    let index = test.case?;
    let source = test.target.inputs().ok()?.own_source()?;
    Some(asm::read_case(&source.blob.text(), index, test.profile, None)?.0)
}

/// Returns the lines of the document's `.assert` directives, starting at 1.
fn assertion_lines(document: &Document) -> Vec<u32> {
    let Some(analysis) = document.analysis() else {
        return Vec::new();
    };
    let mut lines = Vec::new();
    for statement in &analysis.tree.statements {
        if let Form::Directive(directive) = &statement.form
            && matches!(directive.effect, Some(Effect::Assert))
        {
            lines.push(statement.line);
        }
    }
    lines
}
