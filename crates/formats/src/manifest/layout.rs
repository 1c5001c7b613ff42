//! The canonical layout of an S-expression.

use super::MARK;
use super::sexp::{ESCAPES, Node, Value};

/// Counted in characters, from after the mark and its space.
const COLUMNS: usize = 100;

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
                out.extend((position > 0).then_some(' '));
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

/// Appends `node` as marked lines, breaking each list that does not fit.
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
