//! Locates the properties, functions and strings in a Sail source. All positions are byte offsets.

use super::definitions::{Definition, definitions};
pub use super::macros::CMacros;
use super::sail_text::{self, Kind, Syntax};

pub struct Function<'a> {
    /// The offset of the function's name.
    pub start: usize,
    /// Each parameter as it is written, without its type.
    pub parameters: Vec<&'a str>,
}

/// Returns the name of each function that is marked `$property` or `$[property]`.
pub fn properties(text: &str) -> Vec<&str> {
    let all = definitions(text);
    let mut names = Vec::new();
    for (index, definition) in all.iter().enumerate() {
        let mark = match &definition.tokens[..] {
            [first, ..] if first.kind == Kind::Directive => first.text[1..]
                .split_whitespace()
                .next()
                .unwrap_or_default(),
            [dollar, open, word, ..] if [dollar.text, open.text] == ["$", "["] => word.text,
            _ => continue,
        };
        // A misspelt mark counts too. Sail ignores such a mark, so the proof would otherwise be
        // dropped silently.
        if strsim::osa_distance(&mark.to_lowercase(), "property") <= 2 {
            let marked = all[index..]
                .iter()
                .find(|next| ["function", "val"].contains(&next.keyword()));
            names.extend(marked.and_then(Definition::name));
        }
    }
    names
}

/// Returns the tokens of each top-level definition.
pub fn definition_tokens(text: &str) -> Vec<Vec<&str>> {
    definitions(text)
        .iter()
        .map(|definition| definition.tokens.iter().map(|token| token.text).collect())
        .collect()
}

/// Returns the first function that is called `name`.
pub fn function<'a>(text: &'a str, name: &str) -> Option<Function<'a>> {
    let all = definitions(text);
    let definition = all
        .iter()
        .find(|found| found.keyword() == "function" && found.name() == Some(name))?;
    let mut tokens = definition
        .tokens
        .iter()
        .skip_while(|token| token.text != name);
    let start = tokens.next()?.start;
    let mut parameters = Vec::new();
    let mut depth = 0;
    let mut pattern = None;
    for token in tokens.skip_while(|token| token.text != "(") {
        if depth == 1 && [",", ":", ")"].contains(&token.text) {
            parameters.extend(
                pattern
                    .take()
                    .map(|from| text[from..token.start].trim())
                    .filter(|name| !name.is_empty()),
            );
        }
        depth += i32::from(["(", "[", "{"].contains(&token.text))
            - i32::from([")", "]", "}"].contains(&token.text));
        match (depth, token.text) {
            (0, _) => break,
            (1, "(" | ",") => pattern = Some(token.end()),
            _ => {}
        }
    }
    Some(Function { start, parameters })
}

/// Returns the functions that have a C binding, and whose C is therefore not generated from their
/// bodies.
pub fn bound_functions(text: &str) -> Vec<&str> {
    definitions(text)
        .iter()
        .filter(|found| found.binding().is_some())
        .filter_map(Definition::name)
        .collect()
}

/// Returns the function whose C binding is `c_name`.
pub fn function_bound_to<'a>(text: &'a str, c_name: &str) -> Option<&'a str> {
    definitions(text)
        .iter()
        .find(|found| {
            found
                .binding()
                .is_some_and(|binding| binding.c_name == c_name)
        })?
        .name()
}

/// Returns the offset of each string literal, and its text without the quotes.
pub fn strings(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let strings =
        sail_text::tokens(text, Syntax::Source).filter(|token| token.kind == Kind::String);
    strings.map(|token| (token.start, token.unquoted()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_property_is_marked_in_either_way_and_not_in_a_comment() {
        let text = "// $property\nfunction no() = true\n$property // why\nval one : unit -> bool\n\
                    $[property] function two() = true\n$counterexample\nfunction three() = true";
        assert_eq!(properties(text), ["one", "two"]);
    }

    #[test]
    fn parameters_are_named_without_their_types() {
        let parameters = |text| function(text, "f").unwrap().parameters;
        assert_eq!(
            parameters("function f(x : range(0, 1), (p, q) : (int, int), y) -> bool = g(z)"),
            ["x", "(p, q)", "y"]
        );
        assert!(parameters("function f() = g(z)").is_empty());
    }
}
