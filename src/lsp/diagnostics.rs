//! What is wrong in a file: by its own text, and by the verdicts.

use std::path::Path;

use serde_json::{Value, json};

use super::Server;
use super::document::{Document, uri_of};
use super::workspace::Workspace;
use crate::report::Details;
use hackbuild_formats::diagnostic::{Diagnostic, Severity};
use hackbuild_formats::profile::Profile;
use hackbuild_formats::{asm, image, script};
use hackbuild_project::CONFIG_FILE;
use hackbuild_project::verdict::{Judgement, Problem, Verdict};

/// A diagnostic, and where the test that found it stands, if that is elsewhere.
struct Finding {
    diagnostic: Diagnostic,
    related: Option<(Value, String)>,
}

/// The ones that need no other file.
pub fn of_text(document: &Document) -> Vec<Diagnostic> {
    let text = document.text();
    match &*document.extension() {
        "asm" => match document.analysis() {
            Some(analysis) => [analysis.errors, analysis.warnings].concat(),
            None => asm::analyze(text, &asm::Options::plain(Profile::COURSE))
                .err()
                .unwrap_or_default(),
        },
        "tst" => match script::parse(text) {
            Ok(script::Parsed::Runnable(script)) => script.warnings,
            other => other.err().unwrap_or_default(),
        },
        "cases" => asm::read_cases_file(text).err().unwrap_or_default(),
        "hack" => asm::load_any(text, image::profile_of(text).unwrap_or(Profile::COURSE))
            .err()
            .unwrap_or_default(),
        _ => Vec::new(),
    }
}

impl Server {
    pub(super) fn uri_of(&self, path: &Path) -> String {
        match (self.documents.get(path), &self.workspace) {
            (Some(document), _) => document.uri.clone(),
            (None, Some(workspace)) => workspace.uri_of(path),
            (None, None) => uri_of(path),
        }
    }

    pub(super) fn range_of(&self, diagnostic: &Diagnostic) -> Value {
        let Diagnostic {
            line,
            column,
            width,
            source_line,
            ..
        } = diagnostic;
        let [start, end] = [*column, column.saturating_add(*width)]
            .map(|column| self.encoding.position(*line, source_line, column));
        json!({"start": start, "end": end})
    }

    pub(super) fn location_of(&self, workspace: &Workspace, problem: &Problem) -> Option<Value> {
        Some(
            json!({"uri": self.uri_of(&workspace.file(&problem.file)?), "range": self.range_of(&problem.diagnostic)}),
        )
    }

    fn findings(&self, path: &Path) -> Vec<Finding> {
        let mut findings = Vec::new();
        let workspace = self
            .workspace
            .as_ref()
            .filter(|workspace| workspace.has_caught_up());
        for (id, judgement) in workspace.iter().flat_map(|workspace| &workspace.verdicts) {
            if judgement.verdict.is_bad() || !judgement.problems.is_empty() {
                findings.extend(
                    workspace
                        .iter()
                        .flat_map(|workspace| self.of_verdict(workspace, id, judgement, path)),
                );
            }
        }
        let error = workspace
            .filter(|_| path.ends_with(CONFIG_FILE))
            .and_then(|workspace| of_config(workspace.error.as_ref()?));
        let own = self.documents.get(path).map(of_text).unwrap_or_default();
        findings.extend(own.into_iter().chain(error).map(|diagnostic| Finding {
            diagnostic,
            related: None,
        }));
        // Two profiles, or two scripts on one program, often say the same.
        let key = |Finding { diagnostic, .. }: &Finding| {
            (
                diagnostic.line,
                diagnostic.column,
                diagnostic.message.clone(),
            )
        };
        findings.sort_by_key(key);
        findings.dedup_by_key(|finding| key(finding));
        findings
    }

    fn of_verdict(
        &self,
        workspace: &Workspace,
        id: &str,
        judgement: &Judgement,
        path: &Path,
    ) -> Vec<Finding> {
        let is_here = |problem: &&Problem| {
            workspace
                .file(&problem.file)
                .is_some_and(|file| file == path)
        };
        let mut findings: Vec<_> = judgement
            .problems
            .iter()
            .filter(is_here)
            .map(|problem| problem.diagnostic.clone())
            .collect();
        let first = judgement.problems.first().filter(|first| first.is_error());
        let mut related = None;
        if let Some(first) = first
            .filter(is_here)
            .filter(|_| judgement.verdict == Verdict::Fail)
        {
            let hint = first
                .diagnostic
                .hint
                .iter()
                .chain(&judgement.notes)
                .cloned()
                .collect::<Vec<_>>()
                .join("\n");
            findings[0].hint = Some(hint);
            let check = judgement
                .check
                .as_ref()
                .and_then(|check| self.location_of(workspace, check));
            related = check.map(|location| (location, format!("checked here by {id}")));
        }
        // An error in a file that the editor cannot open is shown on the test.
        let is_elsewhere = first.is_none_or(|first| workspace.file(&first.file).is_none());
        let is_own = workspace
            .test(id)
            .is_some_and(|test| test.target.path == path);
        if is_own && is_elsewhere && judgement.verdict.is_bad() {
            let mut problem = judgement
                .check
                .clone()
                .unwrap_or_else(|| Problem::on_line("", 1, "", String::new()));
            problem.diagnostic.message = judgement.in_brief().into();
            findings.push(problem.hint(Details::default().plain(judgement)).diagnostic);
        }
        findings
            .into_iter()
            .map(|diagnostic| Finding {
                diagnostic,
                related: related.take(),
            })
            .collect()
    }

    fn as_json(
        &self,
        Finding {
            diagnostic,
            related,
        }: &Finding,
    ) -> Value {
        let message = [Some(&diagnostic.message), diagnostic.hint.as_ref()]
            .into_iter()
            .flatten()
            .map(|text| text.trim_end());
        let related: Vec<_> = related
            .iter()
            .map(|(location, message)| json!({"location": location, "message": message}))
            .collect();
        json!({
            "range": self.range_of(diagnostic),
            "severity": if diagnostic.severity == Severity::Error { 1 } else { 2 },
            "source": "hackbuild",
            "message": message.collect::<Vec<_>>().join("\n").trim_end(),
            "relatedInformation": related,
        })
    }

    pub(super) fn diagnostics(&self, path: &Path) -> Value {
        let diagnostics: Vec<_> = self
            .findings(path)
            .iter()
            .map(|finding| self.as_json(finding))
            .collect();
        let mut parameters = json!({"uri": self.uri_of(path), "diagnostics": diagnostics});
        if let Some(version) = self
            .documents
            .get(path)
            .and_then(|document| document.version)
        {
            parameters["version"] = version.into();
        }
        parameters
    }

    /// The fixes of the diagnostics on the lines of `range`.
    pub(super) fn code_actions(&self, document: &Document, range: &Value) -> Value {
        let [first, last] =
            ["start", "end"].map(|side| range[side]["line"].as_u64().unwrap_or(0) as u32 + 1);
        let action = |finding: &Finding| {
            let fix = finding
                .diagnostic
                .fix
                .as_ref()
                .filter(|_| (first..=last).contains(&finding.diagnostic.line))?;
            let edit =
                json!({"range": document.range(fix.span(document.text())), "newText": fix.text});
            let lines: Vec<_> = fix.text.lines().map(str::trim).collect();
            Some(json!({
                "title": if lines.is_empty() { "Delete it".into() } else { format!("Write {}", lines.join(", ")) },
                "kind": "quickfix", "isPreferred": true, "diagnostics": [self.as_json(finding)],
                "edit": {"changes": {&document.uri: [edit]}},
            }))
        };
        self.findings(&document.path)
            .iter()
            .filter_map(action)
            .collect()
    }
}

/// From a message that starts `…hackbuild.toml:LINE:COLUMN: `. The rest of that line is marked.
fn of_config(error: &str) -> Option<Diagnostic> {
    let (place, message) = error
        .split_once(&format!("{CONFIG_FILE}:"))?
        .1
        .split_once(": ")?;
    let mut diagnostic = Problem::on_line(
        "",
        place.split(':').next()?.parse().ok()?,
        "",
        message.into(),
    )
    .diagnostic;
    diagnostic.width = 200;
    diagnostic.source_line = " ".repeat(200);
    Some(diagnostic)
}
