//! Formats an S-expression in the canonical layout of a manifest.

use super::MARK;
use super::sexp::{ESCAPES, Node, Value};

/// The width of a line in characters, not counting the mark and the space after it.
const COLUMNS: usize = 100;

/// Formats `node` on a single line.
pub fn flat(node: &Node) -> String {
    let mut out = String::new();
    push_flat(node, &mut out);
    out
}

fn push_flat(node: &Node, out: &mut String) {
    match &node.value {
        Value::Atom(atom) => out.push_str(atom),
        Value::List(items) => {
            out.push('(');
            for (position, item) in items.iter().enumerate() {
                if position > 0 {
                    out.push(' ');
                }
                push_flat(item, out);
            }
            out.push(')');
        }
        Value::Text(text) => {
            out.push('"');
            for c in text.chars() {
                match ESCAPES.iter().find(|&&(plain, _)| plain == c) {
                    Some(&(_, letter)) => out.extend(['\\', letter]),
                    None => out.push(c),
                }
            }
            out.push('"');
        }
    }
}

/// Appends `node` to `out` as lines that start with the mark. A list that does not fit on one line
/// is broken into several.
pub fn broken(node: &Node, indent: usize, out: &mut String) {
    let whole = flat(node);
    match &node.value {
        Value::List(items) if indent + whole.chars().count() > COLUMNS && !items.is_empty() => {
            line(&format!("({}", flat(&items[0])), indent, out);
            for item in &items[1..] {
                broken(item, indent + 2, out);
            }
            line(")", indent, out);
        }
        _ => line(&whole, indent, out),
    }
}

pub fn line(text: &str, indent: usize, out: &mut String) {
    out.extend([MARK, &" ".repeat(1 + indent), text, "\n"]);
}
