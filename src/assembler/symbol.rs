//! The symbols of a source, each with its value and every place where it is written.

use std::collections::HashMap;
use std::ops::Range;

use hackbuild_formats::asm::{Binding, Symbols};

use super::node::{Node, NodeKind};

/// A name, and every place where it is written.
///
/// ```
/// use hackbuild::assembler::{Options, SymbolKind, assemble};
///
/// let assembly = assemble("@END\n(END)\nGOTO END", &Options::default());
/// let end = &assembly.symbols[0];
/// assert_eq!((end.kind, end.value), (SymbolKind::Label, 1));
/// assert_eq!(end.definitions[0], 6..9);
/// assert_eq!(end.references, [1..4, 16..19]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// The name as it is written. Letter case matters.
    pub name: String,
    /// How the symbol got its value.
    pub kind: SymbolKind,
    /// The number that the symbol stands for.
    pub value: u64,
    /// The span of the name in each `(NAME)` line, in source order. The last definition gives a
    /// label its value. The label of a `HALT` has no definition.
    pub definitions: Vec<Range<usize>>,
    /// The span of every other occurrence of the name, in source order.
    pub references: Vec<Range<usize>>,
}

/// How a [`Symbol`] got its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SymbolKind {
    /// The symbol is built in, as `R0` and `SCREEN` are.
    Predefined,
    /// The symbol is an address in ROM.
    Label,
    /// The symbol was given an address in RAM when it was first used.
    Variable,
}

pub(super) fn all(source: &str, statements: &[Node], table: &Symbols) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    let mut positions = HashMap::new();
    for statement in statements {
        for node in statement
            .children
            .iter()
            .filter(|node| node.kind == NodeKind::Symbol)
        {
            let name = &source[node.span.clone()];
            let position = *positions.entry(name).or_insert(symbols.len());
            if position == symbols.len() {
                symbols.push(unplaced(name, table));
            }
            match statement.kind {
                NodeKind::Label => symbols[position].definitions.push(node.span.clone()),
                _ => symbols[position].references.push(node.span.clone()),
            }
        }
    }
    symbols
}

fn unplaced(name: &str, table: &Symbols) -> Symbol {
    let (value, binding) = table
        .get(name)
        .expect("every name in the tree was resolved");
    let kind = match binding {
        Binding::Predefined => SymbolKind::Predefined,
        Binding::Label { .. } => SymbolKind::Label,
        Binding::Variable => SymbolKind::Variable,
    };
    Symbol {
        name: name.to_owned(),
        kind,
        value: value.into(),
        definitions: Vec::new(),
        references: Vec::new(),
    }
}
