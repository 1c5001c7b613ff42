//! What can stand at the cursor in a line of assembly.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::document::Document;
use hackbuild_formats::asm::{self, Binding};

const FUNCTION: u8 = 3;
const VARIABLE: u8 = 6;
const KEYWORD: u8 = 14;
const CONSTANT: u8 = 21;

pub fn completions(document: &Document, at: usize) -> Value {
    let Some(analysis) = document.analysis() else {
        return Value::Null;
    };
    let text = document.text();
    let line = text[text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1)..at].trim_start();
    let (code, is_in_comment) = line
        .strip_prefix("//!")
        .map_or((line, false), |rest| (rest.trim_start(), true));
    let mut word = &code[code.trim_end_matches(asm::is_symbol_character).len()..];
    let keywords = |words: Vec<&'static str>| {
        words
            .into_iter()
            .map(|word| (word, (KEYWORD, String::new())))
            .collect()
    };
    let vocabulary = asm::Vocabulary::of(analysis.code.manifest.profile);
    let items: BTreeMap<_, _> = match code.rsplit_once([';', '=']) {
        _ if code.contains("//") || code.starts_with(".description") => BTreeMap::new(),
        _ if code == word && (is_in_comment || word.starts_with('.')) => {
            keywords(vocabulary.directives)
        }
        _ if code == word && analysis.tree.is_standard() => keywords(vocabulary.own_words),
        _ if code == word => keywords([vocabulary.mnemonics, vocabulary.own_words].concat()),
        Some((before, after)) if !code.starts_with('.') => {
            word = after.trim_start();
            keywords(if code[before.len()..].starts_with(';') {
                vocabulary.jumps
            } else {
                vocabulary.computations
            })
        }
        _ => {
            // The name that is being typed is no symbol yet.
            let others = analysis
                .occurrences()
                .into_iter()
                .map(|each| each.span.range())
                .filter(|span| !(span.start..=span.end).contains(&at));
            let item = |name| {
                Some((
                    name,
                    match analysis.symbols.get(name)? {
                        (address, Binding::Label { .. }) => (FUNCTION, format!("ROM[{address}]")),
                        (address, Binding::Variable) => (VARIABLE, format!("RAM[{address}]")),
                        (address, Binding::Predefined) => (CONSTANT, format!("RAM[{address}]")),
                    },
                ))
            };
            others
                .map(|span| &text[span])
                .chain(vocabulary.predefined)
                .filter_map(item)
                .collect()
        }
    };
    let range = document.range(at - word.len()..at);
    let item = |(label, (kind, detail))| json!({"label": label, "kind": kind, "detail": detail, "textEdit": {"range": range, "newText": label}});
    items.into_iter().map(item).collect()
}
