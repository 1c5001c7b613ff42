//! The syntax of the course's hardware description language.
//!
//! A span is a range of bytes in the chip's file. Spans are not serialized, so a cache key that covers
//! a chip does not change with the chip's comments or layout.

mod lexer;
mod parser;
mod roles;

use std::ops::Range;

pub use parser::parse;
pub use roles::{Role, Word, words};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Chip {
    pub name: String,
    #[serde(skip)]
    pub span: Range<usize>,
    pub inputs: Vec<Pin>,
    pub outputs: Vec<Pin>,
    /// The name after `BUILTIN`, if the chip is declared that way. Such a chip has no parts.
    pub built_in: Option<String>,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Pin {
    pub name: String,
    pub width: usize,
    #[serde(skip)]
    pub span: Range<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Part {
    pub chip: String,
    #[serde(skip)]
    pub span: Range<usize>,
    pub wires: Vec<Wire>,
}

/// `inner=outer`, where `inner` is a pin of the part.
#[derive(Clone, Debug, Serialize)]
pub struct Wire {
    pub inner: Side,
    pub outer: Side,
}

#[derive(Clone, Debug, Serialize)]
pub struct Side {
    pub name: String,
    pub subscript: Option<Range<usize>>,
    #[serde(skip)]
    pub span: Range<usize>,
}

impl Chip {
    /// Returns whether the chip is still the course's skeleton.
    pub fn is_skeleton(&self) -> bool {
        self.parts.is_empty() && self.built_in.is_none()
    }
}

impl Side {
    /// Returns the bits that this side selects from a pin that has `width` bits.
    pub(crate) fn bits(&self, width: usize) -> Range<usize> {
        self.subscript.clone().unwrap_or(0..width)
    }

    pub(crate) fn constant(&self) -> Option<bool> {
        self.name.parse().ok()
    }
}

pub fn find<'a>(pins: &'a [Pin], name: &str) -> Option<&'a Pin> {
    pins.iter().find(|pin| pin.name == name)
}
