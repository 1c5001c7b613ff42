//! Formats the lines that `output-list` and `output` emit.

use super::Variable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Decimal,
    Hex,
    Binary,
    /// A decimal number that is aligned to the left.
    Text,
}

/// One column of output. A script writes it as `NAME%Fl.w.r`: the variable, the format, the left
/// padding, the width and the right padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub variable: Variable,
    pub name: String,
    pub format: Format,
    pub left: usize,
    pub width: usize,
    pub right: usize,
    /// Whether the script gives the format, which otherwise is the default.
    pub has_format: bool,
}

/// Formats the heading that `output-list` emits.
pub fn header(items: &[Item]) -> String {
    line(items.iter().map(|item| {
        let cell = item.left + item.width + item.right;
        format!("{:^cell$.cell$}", item.name)
    }))
}

/// Formats the row that `output` emits. `values` has one signed value for each item.
pub fn row(items: &[Item], values: &[i64]) -> String {
    row_with_texts(items, values, &|_, _| None)
}

/// Like [`row`], but `text_of` may give a text to show in place of a variable's number.
pub(super) fn row_with_texts(
    items: &[Item],
    values: &[i64],
    text_of: &dyn Fn(Variable, i64) -> Option<String>,
) -> String {
    let cells = items.iter().zip(values);
    line(cells.map(|(item, &value)| cell(item, value, text_of(item.variable, value))))
}

/// Formats one value with its padding. A value that is too wide loses its leading characters.
fn cell(item: &Item, value: i64, text: Option<String>) -> String {
    let Item {
        format,
        left,
        width,
        right,
        ..
    } = *item;
    let digits = text.unwrap_or_else(|| match format {
        Format::Decimal | Format::Text => value.to_string(),
        Format::Hex => format!("{:04x}", value as u16),
        Format::Binary => format!("{:016b}", value as u16),
    });
    let shown = &digits[digits.ceil_char_boundary(digits.len().saturating_sub(width))..];
    match format {
        Format::Text => format!("{:left$}{shown:<width$}{:right$}", "", ""),
        _ => format!("{:left$}{shown:>width$}{:right$}", "", ""),
    }
}

fn line(cells: impl Iterator<Item = String>) -> String {
    cells.fold("|".to_owned(), |line, cell| line + &cell + "|")
}
