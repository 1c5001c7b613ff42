//! Completion in a line of assembly.

use std::collections::BTreeMap;

use gen_lsp_types::{CompletionItem, CompletionItemKind, Range, TextEdit};
use hackbuild_formats::asm::{self, Binding};

use super::document::{Document, touches};

/// The kind and the detail text of each name that is offered, sorted by name.
pub type Candidates<'a> = BTreeMap<&'a str, (CompletionItemKind, String)>;

/// Returns what can be written at the byte offset `cursor`, or `None` if this is not assembly.
pub fn completions(document: &Document, cursor: usize) -> Option<Vec<CompletionItem>> {
    let analysis = document.analysis()?;
    let vocabulary = asm::Vocabulary::of(analysis.code.manifest.profile);
    let text = document.text();
    let line_start = text[..cursor].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    let line = text[line_start..cursor].trim_start();
    // A directive may be written in a comment that starts with `//!`.
    let (code, is_directive_comment) = match line.strip_prefix("//!") {
        Some(rest) => (rest.trim_start(), true),
        None => (line, false),
    };
    // This is the part of the line that a completion replaces.
    let mut typed = &code[code.trim_end_matches(asm::is_symbol_character).len()..];
    let is_first_word = typed == code;

    let candidates = if code.contains("//") || code.starts_with(".description") || code == "(" {
        Candidates::new()
    } else if is_first_word {
        if is_directive_comment || typed.starts_with('.') {
            keywords(vocabulary.directives)
        } else if analysis.tree.is_standard() {
            keywords(vocabulary.custom_words)
        } else {
            keywords([vocabulary.mnemonics, vocabulary.custom_words].concat())
        }
    } else if !code.starts_with('.')
        && let Some(separator) = code.rfind([';', '='])
    {
        // A computation such as `D+M` is more than one word, so the whole field is replaced.
        typed = code[separator + 1..].trim_start();
        if code[separator..].starts_with(';') {
            keywords(vocabulary.jumps)
        } else {
            keywords(vocabulary.computations)
        }
    } else {
        let mut names: Vec<&str> = vocabulary.predefined;
        for occurrence in analysis.occurrences() {
            // The analysis takes the half-typed name for a variable, but it must not be offered.
            let span = occurrence.span.range();
            if !touches(&span, cursor) {
                names.push(&text[span]);
            }
        }
        symbols(names, &analysis.symbols)
    };

    Some(items(
        candidates,
        document.range(cursor - typed.len()..cursor),
    ))
}

/// Returns an item for each candidate, which replaces `range`.
pub fn items(candidates: Candidates, range: Range) -> Vec<CompletionItem> {
    let mut items = Vec::new();
    for (name, (kind, detail)) in candidates {
        items.push(CompletionItem {
            label: name.to_owned(),
            kind: Some(kind),
            detail: Some(detail),
            text_edit: Some(TextEdit::new(range, name.to_owned()).into()),
            ..CompletionItem::default()
        });
    }
    items
}

pub fn keywords(words: Vec<&str>) -> Candidates<'_> {
    words
        .into_iter()
        .map(|word| (word, (CompletionItemKind::Keyword, String::new())))
        .collect()
}

fn symbols<'a>(names: Vec<&'a str>, symbols: &asm::Symbols) -> Candidates<'a> {
    let mut candidates = Candidates::new();
    for name in names {
        let Some((address, binding)) = symbols.get(name) else {
            continue;
        };
        let (kind, memory) = match binding {
            Binding::Label { .. } => (CompletionItemKind::Function, "ROM"),
            Binding::Variable => (CompletionItemKind::Variable, "RAM"),
            Binding::Predefined => (CompletionItemKind::Constant, "RAM"),
        };
        candidates.insert(name, (kind, format!("{memory}[{address}]")));
    }
    candidates
}
