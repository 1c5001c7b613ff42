//! Reads the C that Sail generates: its functions, the calls in them, and its registers.
//!
//! Sail prefixes each name from the Sail source with `z`, and writes each call as a statement of
//! its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub struct GeneratedC<'a> {
    pub text: &'a str,
    /// `text` after [`without_comments_and_strings`], so that offsets mean the same in both.
    pub code: String,
    /// The byte range of each function's body, by the function's name.
    pub functions: BTreeMap<String, Range<usize>>,
}

pub struct Call<'a> {
    pub name: &'a str,
    /// The byte range of the statement that contains the call.
    pub statement: Range<usize>,
}

pub struct Register<'a> {
    pub name: &'a str,
    pub c_type: &'a str,
}

impl<'a> GeneratedC<'a> {
    pub fn read(text: &'a str) -> Self {
        let code = without_comments_and_strings(text);
        let mut functions = BTreeMap::new();
        let mut start = 0;
        while let Some(line) = code[start..].split_inclusive('\n').next() {
            let mut next = start + line.len();
            if let Some((name, body)) = definition_at(&code, start, line) {
                next = body.end;
                functions.insert(name.to_owned(), body);
            }
            start = next;
        }
        Self {
            text,
            code,
            functions,
        }
    }

    /// Returns each name in `function` that is followed by a parenthesis. That includes macros, and
    /// keywords such as `if`.
    pub fn calls_in(&self, function: &str) -> Vec<Call<'_>> {
        const BOUNDARIES: [char; 4] = ['{', '}', ';', '\n'];
        let Some(body) = self.functions.get(function) else {
            return Vec::new();
        };
        let mut calls = Vec::new();
        for (offset, _) in self.code[body.clone()].match_indices('(') {
            let (before, after) = self.code.split_at(body.start + offset);
            let name = last_identifier(before);
            if !name.is_empty() {
                let start = before.rfind(BOUNDARIES).map_or(0, |boundary| boundary + 1);
                let end = before.len() + after.find(BOUNDARIES).unwrap_or(after.len());
                calls.push(Call {
                    name,
                    statement: start..end,
                });
            }
        }
        calls
    }

    /// Returns the generated functions that `function` calls, directly or indirectly.
    pub fn reached_from(&self, function: &str) -> BTreeSet<&str> {
        let mut reached = BTreeSet::new();
        let mut pending = self.calls_in(function);
        while let Some(call) = pending.pop() {
            if call.name.starts_with('z')
                && self.functions.contains_key(call.name)
                && reached.insert(call.name)
            {
                pending.extend(self.calls_in(call.name));
            }
        }
        reached
    }

    /// Sail declares each register on the line after a comment that names it.
    pub fn registers(&self) -> Vec<Register<'a>> {
        let mut registers = Vec::new();
        for (comment, declaration) in self.text.lines().zip(self.text.lines().skip(1)) {
            if let Some(name) = comment.strip_prefix("// register ")
                && let Some(c_type) = declaration
                    .strip_suffix(';')
                    .and_then(|rest| rest.strip_suffix(name))
            {
                registers.push(Register {
                    name,
                    c_type: c_type.trim_end(),
                });
            }
        }
        registers
    }
}

/// Returns the name and the body of the function whose definition starts with `line`. That line is
/// at the offset `start` in `code`.
fn definition_at<'a>(code: &str, start: usize, line: &'a str) -> Option<(&'a str, Range<usize>)> {
    let (head, _) = line
        .split_once('(')
        .filter(|_| line.starts_with(is_in_identifier))?;
    let open = start + code[start..].find(['{', ';'])?;
    if !code[open..].starts_with('{') || !code[..open].trim_end().ends_with(')') {
        return None;
    }
    let mut depth = 0;
    for (offset, brace) in code[open..].match_indices(['{', '}']) {
        depth += if brace == "{" { 1 } else { -1 };
        if depth == 0 {
            return Some((last_identifier(head), open..open + offset + 1));
        }
    }
    None
}

fn is_in_identifier(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Returns the identifier with which `code` ends, or an empty string if there is none.
fn last_identifier(code: &str) -> &str {
    &code[code.trim_end_matches(is_in_identifier).len()..]
}

pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c| !is_in_identifier(c))
        .filter(|word| !word.is_empty())
}

/// Replaces each byte of a comment, and each byte between the quotes of a literal, with a space.
pub fn without_comments_and_strings(c: &str) -> String {
    let mut code = String::with_capacity(c.len());
    let mut rest = c;
    while let Some(start) = rest.find(['/', '"', '\'']) {
        code += &rest[..start];
        rest = &rest[start..];
        let length = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment
                .find("*/")
                .map_or(rest.len(), |end| end + "/**/".len())
        } else if let Some(after) = rest.strip_prefix('/') {
            code.push('/');
            rest = after;
            continue;
        } else {
            // The opening quote stays, so that a literal is not taken for white space.
            code += &rest[..1];
            let length = literal_length(rest);
            rest = &rest[1..];
            length - 1
        };
        code.extend(std::iter::repeat_n(' ', length));
        rest = &rest[length..];
    }
    code + rest
}

/// Returns the length of the literal with which `text` starts, including both quotes. An unclosed
/// literal ends at the end of its line.
fn literal_length(text: &str) -> usize {
    let quote = text.as_bytes()[0];
    let mut is_escaped = false;
    for (offset, byte) in text.bytes().enumerate().skip(1) {
        if !is_escaped && (byte == quote || byte == b'\n') {
            return offset + 1;
        }
        is_escaped = !is_escaped && byte == b'\\';
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    const C: &str = "extern \"C\" {\nunit zstep(unit);\n// register zPC\nuint64_t zPC;\n\n\
                     unit zstep(unit z1)\n{\n  if (z2) {  z3 = zread(zPC);  } else {  puts(\"} no(\\\"\");  }\nend: ;\n}\n\
                     static bool zread(uint64_t zat) {\n  /* gone() */ return tick(UNIT);\n}\n";

    #[test]
    fn functions_calls_and_registers_are_found_outside_comments_and_strings() {
        let c = GeneratedC::read(C);
        assert_eq!(Vec::from_iter(c.functions.keys()), ["zread", "zstep"]);
        let calls = c.calls_in("zstep");
        assert_eq!(
            Vec::from_iter(calls.iter().map(|call| call.name)),
            ["zread", "puts"]
        );
        assert_eq!(C[calls[0].statement.clone()].trim(), "z3 = zread(zPC)");
        assert_eq!(
            Vec::from_iter(c.calls_in("zread").iter().map(|call| call.name)),
            ["tick"]
        );
        assert_eq!(c.reached_from("zstep"), ["zread"].into());
        assert!(matches!(
            c.registers()[..],
            [Register {
                name: "zPC",
                c_type: "uint64_t"
            }]
        ));
    }
}
