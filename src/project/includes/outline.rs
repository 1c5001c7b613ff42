//! What is where in a Sail source: properties, functions and strings. Places are in bytes.

use std::ops::Range;

use super::definitions::{Definition, definitions};
use super::sail_text::{self, Kind, Syntax};

/// What asks Sail's SMT back end to check the function after it.
pub struct Mark<'a> {
    pub span: Range<usize>,
    /// That function's name. `None` for `$counterexample`, which claims nothing.
    pub property: Option<&'a str>,
}

pub struct Function<'a> {
    /// Of its name.
    pub start: usize,
    /// Each as written, without its type.
    pub parameters: Vec<&'a str>,
}

pub fn marks(text: &str) -> Vec<Mark<'_>> {
    let all = definitions(text);
    let mark = |(index, definition): (usize, &Definition)| {
        let (word, end) = match &definition.tokens[..] {
            [first, ..] if first.kind == Kind::Directive => (first.text[1..].split_whitespace().next()?, first.end()),
            [dollar, open, word, close, ..] if [dollar.text, open.text, close.text] == ["$", "[", "]"] => {
                (word.text, close.end())
            }
            _ => return None,
        };
        let next = all[index..].iter().find(|next| ["function", "val"].contains(&next.keyword()));
        // Sail passes over a misspelt mark, which would drop the proof in silence.
        let is_property = strsim::osa_distance(&word.to_lowercase(), "property") <= 2;
        let property = next.and_then(Definition::name).filter(|_| is_property);
        (is_property || word == "counterexample").then_some(Mark { span: definition.tokens[0].start..end, property })
    };
    all.iter().enumerate().filter_map(mark).collect()
}

/// The first that has this name.
pub fn function<'a>(text: &'a str, name: &str) -> Option<Function<'a>> {
    let all = definitions(text);
    let definition = all.iter().find(|found| found.keyword() == "function" && found.name() == Some(name))?;
    let mut tokens = definition.tokens.iter().skip_while(|token| token.text != name);
    let start = tokens.next()?.start;
    let (mut parameters, mut depth, mut pattern) = (Vec::new(), 0, None);
    for token in tokens.skip_while(|token| token.text != "(") {
        if depth == 1 && [",", ":", ")"].contains(&token.text) {
            parameters
                .extend(pattern.take().map(|from| text[from..token.start].trim()).filter(|name| !name.is_empty()));
        }
        depth += i32::from(["(", "[", "{"].contains(&token.text)) - i32::from([")", "]", "}"].contains(&token.text));
        match (depth, token.text) {
            (0, _) => break,
            (1, "(" | ",") => pattern = Some(token.end()),
            _ => {}
        }
    }
    Some(Function { start, parameters })
}

/// The first word in the type of the function `name` that lets an argument be a number, or be of any length.
pub fn unsized_type<'a>(text: &'a str, name: &str) -> Option<(usize, &'a str)> {
    let all = definitions(text);
    let own = all.iter().filter(|found| ["function", "val"].contains(&found.keyword()) && found.name() == Some(name));
    let mut heads = own.flat_map(|found| found.tokens.iter().take_while(|token| token.text != "="));
    heads.find(|token| ["int", "nat", "range", "forall"].contains(&token.text)).map(|token| (token.start, token.text))
}

/// The functions whose C is not generated from their bodies.
pub fn bound_functions(text: &str) -> Vec<&str> {
    definitions(text).iter().filter(|found| found.binding().is_some()).filter_map(Definition::name).collect()
}

/// The first of `names` that is in the code, with its place.
pub fn first_use<'a>(text: &'a str, names: &[&str]) -> Option<(usize, &'a str)> {
    let mut tokens = sail_text::tokens(text, Syntax::Source);
    tokens.find(|token| names.contains(&token.text)).map(|token| (token.start, token.text))
}

/// Each string with its place, and without its quotes.
pub fn strings(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let strings = sail_text::tokens(text, Syntax::Source).filter(|token| token.kind == Kind::String);
    strings.map(|token| (token.start, token.unquoted()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_property_is_marked_in_either_way_and_not_in_a_comment() {
        let text = "// $property\nfunction no() = true\n$property // why\nval one : unit -> bool\n\
                    $[property] function two() = true\n$counterexample\nfunction three() = true";
        let found: Vec<_> = marks(text).into_iter().map(|mark| (text[mark.span].trim(), mark.property)).collect();
        assert_eq!(found, [("$property", Some("one")), ("$[property]", Some("two")), ("$counterexample", None)]);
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
