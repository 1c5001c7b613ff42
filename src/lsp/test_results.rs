//! Presents the tests to the editor, as inlay hints, as a list with verdicts, and as coverage.

use std::cmp::max_by_key;
use std::collections::BTreeMap;
use std::path::Path;

use gen_lsp_types::{InlayHint, Position, Uri};
use hackbuild_chips::hdl;
use hackbuild_engine::graph::Cancel;
use hackbuild_formats::asm;
use hackbuild_formats::asm::syntax::{Effect, Form};
use hackbuild_pipeline::Coverage;
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{Kind, Test};

use super::document::Document;
use super::generated::Copies;
use super::protocol::{CoverageParams, FileCoverage, LineCoverage, TestItem};
use super::requests::Reply;
use super::workspace::Workspace;
use super::{Server, uri};
use crate::report::{DescribedResult, Details};

impl Server {
    /// Returns the tests that are written in the file at `path` or that run it, with their
    /// verdicts. The verdict is `None` for a test that is still running.
    pub(super) fn tests_of(&self, path: &Path) -> Vec<(&Test, Option<&DescribedResult>)> {
        let Some((workspace, plan)) = self.current_plan(path) else {
            return Vec::new();
        };
        let shown_path = plan.snapshot.project.shown(path);
        let runs_file = |test: &Test| match test.target.inputs() {
            Ok(inputs) => inputs
                .tested_files()
                .iter()
                .any(|program| program.path == shown_path),
            Err(_) => false,
        };
        let mut tests = Vec::new();
        for test in plan.snapshot.tests.iter() {
            if test.target.path == path || runs_file(test) {
                tests.push((test, workspace.verdicts.get(&test.id)));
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
        let first_line = line_of_chip(document).unwrap_or(1);
        // For each line and test name, this holds the result with the most steps on any profile.
        // It holds `None` if any of those tests has not passed or is still running.
        let mut marks: BTreeMap<(u32, &str), Option<&DescribedResult>> = BTreeMap::new();
        for (test, described) in self.tests_of(&document.path) {
            let pass = match described.map(|described| described.verdict) {
                Some(Verdict::Skip) => continue,
                Some(Verdict::Pass) => described,
                _ => None,
            };
            let (name, lines) = if test.target.path != document.path {
                (
                    test.id.rsplit('/').next().unwrap_or_default(),
                    vec![first_line],
                )
            } else if let Some(line) = line_of_case(test) {
                ("", vec![line])
            } else if assertion_lines.is_empty() {
                ("", vec![first_line])
            } else {
                ("", assertion_lines.clone())
            };
            for line in lines {
                let mark = marks.entry((line, name)).or_insert(pass);
                *mark = mark
                    .zip(pass)
                    .map(|(earlier, pass)| max_by_key(earlier, pass, |each| each.steps));
            }
        }

        let mut hints = Vec::new();
        for ((line, name), pass) in marks {
            let Some(pass) = pass else {
                continue;
            };
            // A chip has no steps, and the message of its specification test says `proved`.
            let evidence = pass
                .steps
                .map_or(pass.message.clone(), |steps| format!("{steps} steps"));
            let parts = [name, &evidence]
                .into_iter()
                .filter(|part| !part.is_empty());
            let label = format!("✓ {}", parts.collect::<Vec<_>>().join(", "));
            let position = self.encoding.end_of_line(line, document.line(line));
            hints.push(inlay_hint(position, label));
        }
        hints
    }

    /// Returns the tests whose ids `is_wanted` accepts, in all the workspaces.
    pub(super) fn test_items(&self, is_wanted: impl Fn(&Workspace, &str) -> bool) -> Vec<TestItem> {
        let mut items = Vec::new();
        for (index, workspace) in self.workspaces.iter().enumerate() {
            let tests = workspace
                .plan
                .iter()
                .flat_map(|plan| plan.snapshot.tests.iter());
            for test in tests.filter(|test| is_wanted(workspace, &test.id)) {
                let mut item = self.test_item(workspace, test);
                item.id.insert_str(0, &id_prefix(index));
                items.push(item);
            }
        }
        items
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
            report: described.map(|described| {
                workspace.with_short_names(&test.id, Details::default().whole(described))
            }),
            message: described.map(|described| described.in_brief().to_owned()),
            location,
            generated: self.generated_locations(workspace, &test.id),
            not_begun: described.is_some_and(|described| described.not_begun.is_some()),
        }
    }

    /// Answers `hackbuild/coverage` by running the tests again with a counter on each line. Unknown
    /// tests, and tests that ran no program, are ignored.
    pub(super) fn coverage(&self, params: CoverageParams) -> Reply<Vec<FileCoverage>> {
        let mut jobs = Vec::new();
        // The background thread has no access to the server, so the URIs are looked up here.
        let mut uris = BTreeMap::new();
        for (index, workspace) in self.workspaces.iter().enumerate() {
            let Some(plan) = &workspace.plan else {
                continue;
            };
            let position_of = |id: &String| {
                let id = id.strip_prefix(&id_prefix(index))?;
                workspace.verdicts.get(id)?.steps.and(plan.position(id))
            };
            let positions: Vec<_> = params.tests.iter().filter_map(position_of).collect();
            let tests = positions
                .iter()
                .map(|&position| &plan.snapshot.tests[position]);
            for inputs in tests.filter_map(|test| test.target.inputs().ok()) {
                for source in inputs.loaded().chain(inputs.own_source()) {
                    if let Some(path) = workspace.file(&source.path) {
                        uris.insert(path.clone(), self.uri_of(&path));
                    }
                }
            }
            jobs.push((
                plan.clone(),
                workspace.replay_session.clone(),
                workspace.generated.clone(),
                positions,
            ));
        }

        Reply::Background(Box::new(move || {
            let mut files = Vec::new();
            for (plan, session, generated, positions) in jobs {
                let mut total = Coverage::default();
                let mut copies = Copies::new();
                for position in positions {
                    let replayed = session.replay(&plan, position, &Cancel::default(), |test| {
                        plan.planner.coverage(test)
                    });
                    let replayed = replayed.map_err(|error| format!("{error:#}"))?;
                    replayed.outputs.iter().for_each(|part| total.add(part));
                    copies.extend(
                        generated
                            .copy(&session, &replayed.generated)
                            .map_err(|error| error.to_string())?,
                    );
                }
                files.extend(coverage_by_file(&total, |shown| match copies.get(shown) {
                    Some(copy) => Some(uri::from_path(copy)),
                    None => uris.get(&plan.file_shown_as(shown)?).cloned(),
                }));
            }
            Ok(files)
        }))
    }
}

/// Two workspaces can have tests with the same id, so the ids of all but the first get a prefix.
fn id_prefix(workspace: usize) -> String {
    match workspace {
        0 => String::new(),
        _ => format!("{}:", workspace + 1),
    }
}

/// Converts `coverage` for the editor. A file that has no URI is left out.
fn coverage_by_file(
    coverage: &Coverage,
    uri_of: impl Fn(&str) -> Option<Uri>,
) -> Vec<FileCoverage> {
    let mut files = Vec::new();
    for (name, counts) in &coverage.0 {
        let Some(uri) = uri_of(name) else {
            continue;
        };
        let lines = counts.iter().map(|(line, count)| LineCoverage {
            line: line - 1,
            runs: count.runs,
            ways: count.ways,
        });
        files.push(FileCoverage {
            uri,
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
    let index = test.case.filter(|_| test.target.kind != Kind::Chip)?;
    let source = test.target.inputs().ok()?.own_source()?;
    Some(asm::read_case(&source.blob.text(), index, test.profile, None)?.0)
}

/// Returns the line of a chip's heading, starting at 1, if the document is a chip.
fn line_of_chip(document: &Document) -> Option<u32> {
    if document.extension() != "hdl" {
        return None;
    }
    let name = hdl::words(document.text()).into_iter().next()?;
    Some(document.line_number(name.span.start))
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
