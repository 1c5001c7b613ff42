//! Hover: where a symbol or an instruction is, what a line became, and what a cell held at the end of each test.

use std::fmt::Write;

use serde_json::{Value, json};

use super::Server;
use super::document::Document;
use super::requests::Reply;
use hackbuild_formats::asm::syntax::Form;
use hackbuild_formats::asm::{Binding, Fields};
use hackbuild_project::verdict::Verdict;

/// How many tests are run again for one hover, and the longest that is.
const TESTS: usize = 3;
const MOST_STEPS: u64 = 100_000_000;

/// As a block of code, so that no name is taken for Markdown.
fn hover(text: &str, range: &Value) -> Value {
    json!({"contents": {"kind": "markdown", "value": format!("```text\n{}\n```", text.trim_end().replace('`', "'"))}, "range": range})
}

impl Server {
    pub(super) fn hover(&self, document: &Document, at: usize) -> Reply {
        let instruction = words_at(document, at);
        let Some(uses) = self.uses_at(document, at) else {
            return Reply::Now(
                instruction.map_or(Value::Null, |(text, range)| hover(&text, &range)),
            );
        };
        let (range, words) = (
            document.range(uses.span),
            instruction.map(|(text, _)| text).unwrap_or_default(),
        );
        let mut text = match uses.binding {
            Binding::Label { line } => {
                return Reply::Now(hover(
                    &format!(
                        "{}: ROM[{}], on line {line}\n\n{words}",
                        uses.name, uses.value
                    ),
                    &range,
                ));
            }
            _ => format!("{}: RAM[{}]\n", uses.name, uses.value),
        };
        let workspace = self
            .workspace
            .as_ref()
            .filter(|workspace| workspace.has_caught_up());
        let Some((plan, session)) = workspace
            .and_then(|workspace| Some((workspace.plan.clone()?, workspace.views.clone())))
        else {
            return Reply::Now(hover(&format!("{text}\n{words}"), &range));
        };
        let tests = self
            .tests_of(&document.path)
            .into_iter()
            .filter(|(_, judgement)| judgement.steps.is_some_and(|steps| steps <= MOST_STEPS));
        let tests: Vec<_> = tests
            .take(TESTS)
            .map(|(test, judgement)| (test.id.clone(), judgement.verdict))
            .collect();
        Reply::Later(Box::new(move || {
            for (test, verdict) in tests {
                let Some(position) = plan.position(&test) else {
                    continue;
                };
                let replayed = session.replay(&plan, position, |test| {
                    vec![plan.planner.inspection(test, 0)]
                });
                for inspection in replayed
                    .map(|(_, inspections)| inspections)
                    .unwrap_or_default()
                {
                    if let Some(value) = inspection.ram.get(uses.value as usize) {
                        let when = if verdict == Verdict::Pass {
                            "at the end of"
                        } else {
                            "at the failure of"
                        };
                        let _ = writeln!(text, "{value} {when} {test}");
                    }
                }
            }
            Ok(hover(&format!("{text}\n{words}"), &range))
        }))
    }
}

/// Each word of the statement at `at`, and that statement's range.
fn words_at(document: &Document, at: usize) -> Option<(String, Value)> {
    let analysis = document.analysis()?;
    let statement = analysis
        .tree
        .statements
        .iter()
        .find(|each| (each.span.range().start..=each.span.range().end).contains(&at))?;
    let (mut text, mut address) = (String::new(), 0);
    analysis.tree.for_each_word(|own, part| {
        if let Some(word) = analysis
            .code
            .words
            .get(address)
            .filter(|_| own.line == statement.line)
        {
            let _ = writeln!(
                text,
                "ROM[{address}]  {word:016b}  {}",
                part.map(|part| part.text).unwrap_or_default()
            );
        }
        address += 1;
    });
    if let Form::Compute(bits) = statement.form {
        let Fields {
            destination,
            computation,
            jump,
        } = Fields::of(&analysis.tree.blanked[statement.span.range()]);
        let _ = writeln!(
            text,
            "a, comp  {} {:06b}  {computation}",
            bits.computation >> 6,
            bits.computation & 63
        );
        let _ = writeln!(
            text,
            "dest     {:03b}       {}",
            bits.destination,
            destination.unwrap_or("none")
        );
        let _ = writeln!(
            text,
            "jump     {:03b}       {}",
            bits.jump,
            jump.unwrap_or("none")
        );
    }
    (!text.is_empty()).then(|| (text, document.range(statement.span.range())))
}
