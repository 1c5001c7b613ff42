//! Completion and definition in a `.vm` file.

use std::ops::Range;

use gen_lsp_types::{CompletionItem, CompletionItemKind, Location};
use hackbuild_formats::vm::{OPERATIONS, SEGMENTS};

use super::Server;
use super::complete::{self, Candidates};
use super::document::Document;

const COMMANDS_WITH_OPERANDS: [&str; 7] = [
    "push", "pop", "label", "goto", "if-goto", "function", "call",
];

/// The first two words of a line. They are read without the parser, which gives nothing for a file
/// in which one line is unfinished.
struct Line<'a> {
    command: &'a str,
    operand: &'a str,
    span: Range<usize>,
}

fn read_lines(text: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split(['\n', '\r']) {
        let code = line.split("//").next().unwrap_or_default();
        let mut words = code.split_whitespace();
        lines.push(Line {
            command: words.next().unwrap_or_default(),
            operand: words.next().unwrap_or_default(),
            span: start..start + line.len(),
        });
        start += line.len() + 1;
    }
    lines
}

/// Returns the index of the line at `cursor`, and the `label` commands of that line's function.
fn labels_around<'a>(
    lines: &'a [Line],
    cursor: usize,
) -> (usize, impl Iterator<Item = &'a Line<'a>>) {
    let here = lines.partition_point(|line| line.span.end < cursor);
    let is_function = |line: &Line| line.command == "function";
    let first = lines[..here]
        .iter()
        .rposition(is_function)
        .map_or(0, |index| index + 1);
    let function = lines[first..]
        .iter()
        .take_while(move |line| !is_function(line));
    (here, function.filter(|line| line.command == "label"))
}

impl Server {
    pub(super) fn vm_completions(
        &self,
        document: &Document,
        cursor: usize,
    ) -> Option<Vec<CompletionItem>> {
        let lines = read_lines(document.text());
        let (here, labels) = labels_around(&lines, cursor);
        let before = &document.text()[lines[here].span.start..cursor];
        let typed = before.rsplit(char::is_whitespace).next()?;
        let earlier: Vec<_> = before[..before.len() - typed.len()]
            .split_whitespace()
            .collect();
        let classes;
        let named = |name| (name, (CompletionItemKind::Function, String::new()));
        let candidates: Candidates = match earlier[..] {
            _ if before.contains("//") => return None,
            [] => {
                let operations = OPERATIONS.iter().map(|(name, _)| *name);
                complete::keywords(
                    operations
                        .chain(COMMANDS_WITH_OPERANDS)
                        .chain(["return"])
                        .collect(),
                )
            }
            ["push" | "pop"] => {
                complete::keywords(SEGMENTS.iter().map(|(name, _)| *name).collect())
            }
            ["goto" | "if-goto"] => labels.map(|label| named(label.operand)).collect(),
            ["call"] => {
                classes = self.read_siblings(document);
                let all = classes.iter().flat_map(|class| read_lines(class.text()));
                all.filter(|line| line.command == "function")
                    .map(|line| named(line.operand))
                    .collect()
            }
            _ => return None,
        };
        Some(complete::items(
            candidates,
            document.range(cursor - typed.len()..cursor),
        ))
    }

    /// A jump leads to its label, and a call to its function. A command that the translator got
    /// wrong also leads to its assembly.
    pub(super) fn vm_definition(&self, document: &Document, cursor: usize) -> Vec<Location> {
        let lines = read_lines(document.text());
        let (here, labels) = labels_around(&lines, cursor);
        let Line {
            command, operand, ..
        } = lines[here];
        let mut locations = Vec::new();
        if matches!(command, "goto" | "if-goto") {
            let targets = labels.filter(|label| label.operand == operand);
            locations.extend(targets.map(|label| document.location(label.span.clone())));
        } else if command == "call" {
            for class in self.read_siblings(document) {
                let targets = read_lines(class.text())
                    .into_iter()
                    .filter(|line| line.command == "function" && line.operand == operand);
                locations.extend(targets.map(|line| class.location(line.span)));
            }
        }
        if let Some((workspace, _)) = self.current_plan(&document.path) {
            let line = document.line_number(cursor);
            for (id, described) in &workspace.verdicts {
                if let Some(wrong) = &described.vm_command
                    && wrong.line == line
                    && workspace.file(&wrong.file).as_ref() == Some(&document.path)
                {
                    locations.extend(self.generated_locations(workspace, id));
                }
            }
        }
        locations
    }
}
