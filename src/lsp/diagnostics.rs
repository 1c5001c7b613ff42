//! The diagnostics of a file, and their quick fixes.
//!
//! Diagnostics have three sources: the file's own text, the verdicts of the tests, and an error in
//! `hackbuild.toml` that keeps the project from loading.

use std::collections::HashMap;
use std::path::Path;

use gen_lsp_types::{
    CodeAction, CodeActionKind, CodeActionResponse, DiagnosticRelatedInformation,
    DiagnosticSeverity, Location, Position, PublishDiagnosticsParams, Range, TextEdit,
    WorkspaceEdit, {self as lsp},
};
use hackbuild_engine::digest::Blob;
use hackbuild_formats::diagnostic::{Diagnostic, Severity};
use hackbuild_formats::profile::Profile;
use hackbuild_formats::{asm, image, script, vm};
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{CONFIG_FILE, Config, Overlay, Problem, Reader};

use super::document::Document;
use super::workspace::Workspace;
use super::{Server, generated};
use crate::report::{DescribedResult, Details};

/// An error in `hackbuild.toml` marks its whole line. The line's text is not at hand, so the mark
/// is given this width, and the client shortens it to the line's length.
const CONFIG_MARK_WIDTH: u32 = 200;

/// A diagnostic that is to be shown in the editor.
struct Finding {
    diagnostic: Diagnostic,
    /// For the cause of a failure, these are the check that detected the failure and any generated
    /// code that is involved.
    related: Vec<DiagnosticRelatedInformation>,
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic,
            related: Vec::new(),
        }
    }
}

impl Finding {
    /// Findings are sorted by this key, and findings with equal keys are duplicates.
    fn key(&self) -> (u32, u32, &str) {
        let diagnostic = &self.diagnostic;
        (diagnostic.line, diagnostic.column, &diagnostic.message)
    }
}

impl Server {
    pub(super) fn diagnostics(&self, path: &Path) -> PublishDiagnosticsParams {
        let findings = self.findings(path);
        PublishDiagnosticsParams {
            uri: self.uri_of(path),
            version: self
                .documents
                .get(path)
                .and_then(|document| document.version),
            diagnostics: findings
                .iter()
                .map(|finding| self.to_lsp(finding))
                .collect(),
        }
    }

    /// Returns the quick fixes of the diagnostics on the lines of `range`.
    pub(super) fn code_actions(
        &self,
        document: &Document,
        range: Range,
    ) -> Vec<CodeActionResponse> {
        let mut actions = Vec::new();
        for finding in self.findings(&document.path) {
            let Some(fix) = &finding.diagnostic.fix else {
                continue;
            };
            let line = finding.diagnostic.line.saturating_sub(1);
            if line < range.start.line || line > range.end.line {
                continue;
            }
            let new_lines: Vec<_> = fix.text.lines().map(str::trim).collect();
            let title = if new_lines.is_empty() {
                "Delete it".to_owned()
            } else {
                format!("Write {}", new_lines.join(", "))
            };
            let edit = TextEdit::new(document.range(fix.span(document.text())), fix.text.clone());
            let action = CodeAction {
                title,
                kind: Some(CodeActionKind::QuickFix),
                is_preferred: Some(true),
                diagnostics: Some(vec![self.to_lsp(&finding)]),
                edit: Some(WorkspaceEdit {
                    changes: Some(HashMap::from([(document.uri.clone(), vec![edit])])),
                    ..WorkspaceEdit::default()
                }),
                ..CodeAction::default()
            };
            actions.push(action.into());
        }
        actions
    }

    /// Returns `None` if the problem is in a file that the editor cannot open.
    pub(super) fn location_of(&self, workspace: &Workspace, problem: &Problem) -> Option<Location> {
        let uri = self.uri_of(&workspace.file(&problem.file)?);
        Some(Location::new(uri, self.range_of(&problem.diagnostic)))
    }

    fn range_of(&self, diagnostic: &Diagnostic) -> Range {
        let position = |column| {
            self.encoding
                .position(diagnostic.line, &diagnostic.source_line, column)
        };
        let end_column = diagnostic.column.saturating_add(diagnostic.width);
        Range::new(position(diagnostic.column), position(end_column))
    }

    fn to_lsp(&self, finding: &Finding) -> lsp::Diagnostic {
        let diagnostic = &finding.diagnostic;
        let mut message = diagnostic.message.trim_end().to_owned();
        if let Some(hint) = &diagnostic.hint {
            message.push('\n');
            message.push_str(hint);
        }
        let severity = match diagnostic.severity {
            Severity::Error => DiagnosticSeverity::Error,
            Severity::Warning => DiagnosticSeverity::Warning,
        };
        lsp::Diagnostic {
            range: self.range_of(diagnostic),
            severity: Some(severity),
            source: Some("hackbuild".to_owned()),
            message: message.trim_end().to_owned().into(),
            related_information: Some(finding.related.clone()),
            ..lsp::Diagnostic::default()
        }
    }

    fn findings(&self, path: &Path) -> Vec<Finding> {
        let mut findings = Vec::new();
        for workspace in self
            .workspaces
            .iter()
            .filter(|workspace| workspace.has_caught_up())
        {
            for (id, described) in &workspace.verdicts {
                // In a new course folder, nearly all the work has not been begun.
                if described.not_begun.is_some() && !self.documents.contains_key(path) {
                    continue;
                }
                if described.verdict.is_bad() || !described.problems.is_empty() {
                    findings.extend(self.findings_of_test(workspace, id, described, path));
                }
            }
            if workspace.has_failed_to_load() && path.ends_with(CONFIG_FILE) {
                findings.extend(self.check_config(path).map(Finding::from));
            }
        }
        if let Some(document) = self.documents.get(path) {
            findings.extend(self.check_text(document).into_iter().map(Finding::from));
        }
        // Two profiles, or two scripts that run the same program, often report the same problem.
        findings.sort_by(|a, b| a.key().cmp(&b.key()));
        findings.dedup_by(|a, b| a.key() == b.key());
        findings
    }

    /// Returns the first error in the `hackbuild.toml` at `path`, as the editor has that file.
    fn check_config(&self, path: &Path) -> Option<Diagnostic> {
        let buffers: Overlay = self
            .documents
            .values()
            .map(|document| (document.path.clone(), Blob::new(document.text())))
            .collect();
        let error = Config::find_error(&Reader::new(buffers), path.parent()?)?;
        let mut diagnostic = Problem::on_line("", error.line, "", error.message).diagnostic;
        diagnostic.width = CONFIG_MARK_WIDTH;
        diagnostic.source_line = " ".repeat(CONFIG_MARK_WIDTH as usize);
        Some(diagnostic)
    }

    /// Returns what the verdict of the test `id` has to show in the file at `path`.
    fn findings_of_test(
        &self,
        workspace: &Workspace,
        id: &str,
        described: &DescribedResult,
        path: &Path,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (index, problem) in described.problems.iter().enumerate() {
            if workspace.file(&problem.file).as_deref() != Some(path) {
                continue;
            }
            let mut finding = Finding::from(problem.diagnostic.clone());
            // The first error of a failed test is its cause, so it carries the whole explanation.
            if index == 0 && problem.is_error() && described.verdict == Verdict::Fail {
                let mut explanation = Vec::from_iter(finding.diagnostic.hint.take());
                explanation.extend(described.notes.iter().cloned());
                finding.diagnostic.hint = Some(explanation.join("\n"));
                if let Some(check) = &described.check
                    && let Some(location) = self.location_of(workspace, check)
                {
                    let message = format!("checked here by {id}");
                    finding
                        .related
                        .push(DiagnosticRelatedInformation { location, message });
                }
            }
            findings.push(finding);
        }

        // A bad verdict without an error in a file that the editor can open, such as a failure in
        // generated code, is shown in the test's own file instead.
        let has_visible_error = match described.problems.first() {
            Some(first) => first.is_error() && workspace.file(&first.file).is_some(),
            None => false,
        };
        let is_test_file = workspace
            .test(id)
            .is_some_and(|test| test.target.file_to_open() == path);
        if described.verdict.is_bad() && !has_visible_error && is_test_file {
            let mut diagnostic = match &described.check {
                Some(check) => check.diagnostic.clone(),
                None => Problem::on_line("", 1, "", String::new()).diagnostic,
            };
            diagnostic.message = described.in_brief().to_owned();
            diagnostic.hint = Some(Details::default().plain(described));
            findings.insert(0, diagnostic.into());
        }
        for finding in &mut findings {
            let diagnostic = &mut finding.diagnostic;
            diagnostic.message = workspace.with_short_names(id, diagnostic.message.clone());
            diagnostic.hint = diagnostic
                .hint
                .take()
                .map(|hint| workspace.with_short_names(id, hint));
        }
        if let Some(cause) = findings.first_mut() {
            for location in self.generated_locations(workspace, id) {
                let message = "the generated code".into();
                cause
                    .related
                    .push(DiagnosticRelatedInformation { location, message });
            }
        }
        findings
    }

    /// Returns the places in copies of generated files that the verdict of the test `id` points to.
    pub(super) fn generated_locations(&self, workspace: &Workspace, id: &str) -> Vec<Location> {
        let Some((described, copies)) = workspace.verdicts.get(id).zip(workspace.copies.get(id))
        else {
            return Vec::new();
        };
        let location = |(file, line): (&str, u32)| {
            let start = Position::new(line.saturating_sub(1), 0);
            Some(Location::new(
                self.uri_of(copies.get(file)?),
                Range::new(start, start),
            ))
        };
        generated::places(described)
            .into_iter()
            .filter_map(location)
            .collect()
    }

    /// Returns the diagnostics that can be found without running a test.
    fn check_text(&self, document: &Document) -> Vec<Diagnostic> {
        let text = document.text();
        let errors = match document.extension().as_str() {
            "asm" => match document.analysis() {
                Some(analysis) => return [analysis.errors, analysis.warnings].concat(),
                None => asm::analyze(text, &asm::Options::plain(Profile::COURSE)).err(),
            },
            "tst" => match script::parse(text) {
                Ok(script::Parsed::Runnable(script)) => return script.warnings,
                other => other.err(),
            },
            "hdl" => return self.check_chip(document),
            "vm" => {
                let class = &document.stem();
                return vm::check_alone(vm::File { class, text });
            }
            "cases" => asm::read_cases_file(text).err(),
            "hack" => {
                let profile = image::profile_of(text).unwrap_or(Profile::COURSE);
                asm::load_any(text, profile).err()
            }
            _ => None,
        };
        errors.unwrap_or_default()
    }
}
