//! Hover text. It shows a symbol's address, the machine words that a line assembles to, and the
//! value that a RAM cell had when each test ended.

use std::fmt::Write;

use gen_lsp_types::{Hover, MarkupContent, MarkupKind, Range};
use hackbuild_engine::graph::Cancel;
use hackbuild_formats::asm::syntax::Form;
use hackbuild_formats::asm::{Binding, Fields};
use hackbuild_project::verdict::Verdict;

use super::Server;
use super::document::{Document, touches};
use super::requests::Reply;

/// A hover gets a cell's values by running tests again. It runs at most this many tests.
const MAX_REPLAYED_TESTS: usize = 3;
/// A test that took more steps than this is too slow to run again for a hover.
const MAX_REPLAYED_STEPS: u64 = 100_000_000;

/// Shows `text` as a block of code, so that no symbol's name is interpreted as Markdown.
fn code_block(text: &str, range: Range) -> Hover {
    let text = text.trim_end().replace('`', "'");
    let contents = MarkupContent {
        kind: MarkupKind::Markdown,
        value: format!("```text\n{text}\n```"),
    };
    Hover::new(contents.into(), Some(range))
}

impl Server {
    pub(super) fn hover(&self, document: &Document, cursor: usize) -> Reply<Option<Hover>> {
        let statement = match document.extension().as_str() {
            "hdl" => self.describe_chip_word(document, cursor),
            _ => describe_statement(document, cursor),
        };
        let Some(symbol) = self.symbol_at(document, cursor) else {
            return Reply::ok(statement.map(|(text, range)| code_block(&text, range)));
        };
        let machine_code = statement.map(|(text, _)| text).unwrap_or_default();
        let range = document.range(symbol.span);
        let name = symbol.name;
        let address = symbol.value;
        if let Binding::Label { line } = symbol.binding {
            let text = format!("{name}: ROM[{address}], on line {line}\n\n{machine_code}");
            return Reply::ok(Some(code_block(&text, range)));
        }

        let mut text = format!("{name}: RAM[{address}]\n");
        let Some((workspace, plan)) = self.current_plan(&document.path) else {
            return Reply::ok(Some(code_block(&format!("{text}\n{machine_code}"), range)));
        };
        let tests: Vec<_> = self
            .tests_of(&document.path)
            .into_iter()
            .filter_map(|(test, described)| Some((test, described?)))
            .filter(|(_, described)| {
                described
                    .steps
                    .is_some_and(|steps| steps <= MAX_REPLAYED_STEPS)
            })
            .take(MAX_REPLAYED_TESTS)
            .map(|(test, described)| (test.id.clone(), described.verdict))
            .collect();
        let plan = plan.clone();
        let session = workspace.replay_session.clone();
        Reply::Background(Box::new(move || {
            for (id, verdict) in tests {
                let Some(position) = plan.position(&id) else {
                    continue;
                };
                let replayed = session.replay(&plan, position, &Cancel::default(), |test| {
                    vec![plan.planner.inspection(test, 0)]
                });
                // The rest of the hover is still useful if a test cannot be run again.
                let Ok(replayed) = replayed else {
                    continue;
                };
                let when = match verdict {
                    Verdict::Pass => "at the end of",
                    _ => "at the failure of",
                };
                for inspection in replayed.outputs {
                    if let Some(value) = inspection.ram.get(address as usize) {
                        let _ = writeln!(text, "{value} {when} {id}");
                    }
                }
            }
            Ok(Some(code_block(&format!("{text}\n{machine_code}"), range)))
        }))
    }
}

/// Lists the machine words of the statement at `cursor`, and the fields of a C-instruction. Returns
/// that text with the statement's range, or `None` if the statement produces no code.
fn describe_statement(document: &Document, cursor: usize) -> Option<(String, Range)> {
    let analysis = document.analysis()?;
    let mut statements = analysis.tree.statements.iter();
    let statement = statements.find(|statement| touches(&statement.span.range(), cursor))?;

    let mut text = String::new();
    let mut address = 0;
    analysis.tree.for_each_word(|owner, expansion| {
        if owner.line == statement.line
            && let Some(word) = analysis.code.words.get(address)
        {
            // A Hack+ statement expands to several instructions, each of which is spelled out.
            let instruction = expansion.map(|part| part.text).unwrap_or_default();
            let _ = writeln!(text, "ROM[{address}]  {word:016b}  {instruction}");
        }
        address += 1;
    });
    if let Form::Compute(bits) = statement.form {
        let fields = Fields::of(&analysis.tree.blanked[statement.span.range()]);
        let a_bit = bits.computation >> 6;
        let comp_bits = bits.computation & 0b11_1111;
        let computation = fields.computation;
        let destination = fields.destination.unwrap_or("none");
        let jump = fields.jump.unwrap_or("none");
        let _ = writeln!(text, "a, comp  {a_bit} {comp_bits:06b}  {computation}");
        let _ = writeln!(
            text,
            "dest     {:03b}       {destination}",
            bits.destination
        );
        let _ = writeln!(text, "jump     {:03b}       {jump}", bits.jump);
    }
    if text.is_empty() {
        return None;
    }
    Some((text, document.range(statement.span.range())))
}
