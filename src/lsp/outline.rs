//! The outline of a program, which editors show as its list of symbols.

use std::collections::HashSet;

use gen_lsp_types::{DocumentSymbol, SymbolKind};
use hackbuild_formats::asm::Binding;

use super::document::Document;

/// Lists each label, which spans the code up to the next label, and each variable at its first use.
pub fn outline(document: &Document) -> Vec<DocumentSymbol> {
    let Some(analysis) = document.analysis() else {
        return Vec::new();
    };
    let text = document.text();
    let occurrences = analysis.occurrences();
    let label_offsets: Vec<_> = occurrences
        .iter()
        .filter(|occurrence| occurrence.defines)
        .map(|occurrence| occurrence.span.range().start)
        .collect();

    let mut listed_variables = HashSet::new();
    let mut symbols = Vec::new();
    for occurrence in &occurrences {
        let span = occurrence.span.range();
        let name = &text[span.clone()];
        let (kind, detail, end) = match analysis.symbols.get(name) {
            Some((address, Binding::Label { .. })) if occurrence.defines => {
                let end = end_of_block(text, &label_offsets, span.start).max(span.end);
                (SymbolKind::Function, format!("ROM[{address}]"), end)
            }
            Some((address, Binding::Variable)) if listed_variables.insert(name) => {
                (SymbolKind::Variable, format!("RAM[{address}]"), span.end)
            }
            _ => continue,
        };
        #[expect(deprecated, reason = "the struct has no default for its old field")]
        symbols.push(DocumentSymbol {
            name: name.to_owned(),
            detail: Some(detail),
            kind,
            range: document.range(span.start..end),
            selection_range: document.range(span),
            tags: None,
            deprecated: None,
            children: None,
        });
    }
    symbols
}

/// Returns the end of the code that follows the label at `label`, without trailing blank lines.
fn end_of_block(text: &str, label_offsets: &[usize], label: usize) -> usize {
    let next_index = label_offsets.partition_point(|&offset| offset <= label);
    let end = match label_offsets.get(next_index) {
        Some(&next_label) => text[..next_label].rfind(['\n', '\r']).unwrap_or(0),
        None => text.len(),
    };
    text[..end].trim_end().len()
}
