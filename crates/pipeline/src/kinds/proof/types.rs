//! The types of a property's arguments and of the registers, read from Sail's dump of the
//! type-checked program.
//!
//! The generated C cannot give these: it keeps every short bit vector in a `uint64_t`, and every
//! range in an `int64_t`.

use std::collections::HashMap;

use hackbuild_project::sail_outline;

use super::undecided::{Construct, MAX_BITS};

/// Bounds the expansion of type definitions.
const DEEPEST_NESTING: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Unit,
    Bool,
    Bits(u32),
    Range(i128, i128),
    /// One of the listed integers.
    Set(Vec<i128>),
    Int,
    Nat,
    Enum(Vec<String>),
    Tuple(Vec<Type>),
    Struct(Vec<(String, Type)>),
    Union(Vec<(String, Type)>),
    /// A constructor and its argument. The C has the argument alone.
    Newtype(String, Box<Type>),
    Vector(i128, Box<Type>),
}

/// What a name in a type stands for.
#[derive(Clone)]
enum Argument {
    Type(Type),
    Number(i128),
}

type Tokens<'a> = &'a [&'a str];

pub struct Declarations<'a> {
    /// The tokens of each top-level definition.
    definitions: Vec<Vec<&'a str>>,
}

impl<'a> Declarations<'a> {
    pub fn new(dump: &'a str) -> Self {
        Self {
            definitions: sail_outline::definition_tokens(dump),
        }
    }

    /// Returns the types of the arguments of the function `name`. Returns `None` if Sail did not
    /// see such a function.
    pub fn arguments(&self, name: &str) -> Option<Result<Vec<Type>, Construct>> {
        let signature = self
            .definitions
            .iter()
            .find(|tokens| tokens.starts_with(&["val", name]))?;
        let refusal =
            || Construct::Signature(spelled(&signature[2..]).trim_start_matches(": ").into());
        let [_, _, ":", arguments @ .., "-", ">", "bool"] = &signature[..] else {
            return Some(Err(refusal()));
        };
        let arguments = match arguments {
            ["(", inner @ .., ")"] => split(inner, ","),
            _ => vec![arguments],
        };
        let scope = Scope::outermost(self);
        Some(
            arguments
                .into_iter()
                .map(|tokens| scope.type_of(tokens).ok_or_else(refusal))
                .collect(),
        )
    }

    /// Returns each register's name and type. A type that is not supported is given as text.
    pub fn registers(&self) -> Vec<(&'a str, Result<Type, String>)> {
        let scope = Scope::outermost(self);
        let mut registers = Vec::new();
        for definition in &self.definitions {
            if let ["register", name, ":", rest @ ..] = &definition[..] {
                let tokens = split(rest, "=")[0];
                registers.push((*name, scope.type_of(tokens).ok_or_else(|| spelled(tokens))));
            }
        }
        registers
    }

    /// Returns the position of each enum member in its enum, and of each constructor in its union.
    pub fn positions(&self) -> HashMap<&'a str, i128> {
        let mut positions = HashMap::new();
        for definition in &self.definitions {
            if ["enum", "union"].contains(&definition[0])
                && let Some((_, body)) = head_and_body(definition)
            {
                positions.extend(
                    members(body)
                        .iter()
                        .filter_map(|member| member.first().copied())
                        .zip(0..),
                );
            }
        }
        positions
    }
}

/// The type variables that are bound while a definition is expanded.
struct Scope<'a> {
    declarations: &'a Declarations<'a>,
    variables: HashMap<&'a str, Argument>,
    depth: usize,
}

impl<'a> Scope<'a> {
    fn outermost(declarations: &'a Declarations<'a>) -> Self {
        Self {
            declarations,
            variables: HashMap::new(),
            depth: 0,
        }
    }

    fn type_of(&self, tokens: Tokens<'a>) -> Option<Type> {
        match self.evaluate(tokens)? {
            Argument::Type(found) => Some(found),
            Argument::Number(_) => None,
        }
    }

    fn number(&self, tokens: Tokens<'a>) -> Option<i128> {
        match self.evaluate(tokens)? {
            Argument::Number(number) => Some(number),
            Argument::Type(_) => None,
        }
    }

    fn evaluate(&self, tokens: Tokens<'a>) -> Option<Argument> {
        if tokens.first() == Some(&"if") || tokens.first() == Some(&"forall") {
            return None;
        }
        // The operator that binds least is applied last.
        for operators in [&["+", "-"][..], &["*"], &["^"]] {
            if let Some(&at) = outside_brackets(tokens, operators).last() {
                return self
                    .arithmetic(&tokens[..at], tokens[at], &tokens[at + 1..])
                    .map(Argument::Number);
            }
        }
        match tokens {
            ["(", inner @ .., ")"] => match &split(inner, ",")[..] {
                [only] => self.evaluate(only),
                parts => Some(Argument::Type(Type::Tuple(
                    self.each(parts, Self::type_of)?,
                ))),
            },
            ["{", inner @ .., "}"] => self.set(inner).map(Argument::Type),
            [name, "(", inner @ .., ")"] => self.application(name, &split(inner, ",")),
            [word] => match (word.parse(), self.variables.get(word)) {
                (Ok(number), _) => Some(Argument::Number(number)),
                (_, Some(bound)) => Some(bound.clone()),
                _ => self.application(word, &[]),
            },
            _ => None,
        }
    }

    fn each<T>(
        &self,
        parts: &[Tokens<'a>],
        read: fn(&Self, Tokens<'a>) -> Option<T>,
    ) -> Option<Vec<T>> {
        parts.iter().map(|part| read(self, part)).collect()
    }

    fn arithmetic(&self, left: Tokens<'a>, operator: &str, right: Tokens<'a>) -> Option<i128> {
        let right = self.number(right)?;
        match operator {
            "-" if left.is_empty() => right.checked_neg(),
            "-" => self.number(left)?.checked_sub(right),
            "+" => self.number(left)?.checked_add(right),
            "*" => self.number(left)?.checked_mul(right),
            _ if outside_brackets(left, &["^"]).is_empty() => {
                self.number(left)?.checked_pow(right.try_into().ok()?)
            }
            _ => None,
        }
    }

    /// Reads what is inside the braces of `{8, 16}`, or of its long form
    /// `{('n : Int), 'n in {8, 16}. int('n)}`.
    fn set(&self, inner: Tokens<'a>) -> Option<Type> {
        let members = match split(inner, ",")[..] {
            [
                _,
                [
                    variable,
                    "in",
                    "{",
                    members @ ..,
                    "}",
                    ".",
                    "int" | "atom",
                    "(",
                    same,
                    ")",
                ],
            ] if variable == same => members,
            _ => inner,
        };
        Some(Type::Set(self.each(&split(members, ","), Self::number)?))
    }

    fn application(&self, name: &str, arguments: &[Tokens<'a>]) -> Option<Argument> {
        let found = match (name, arguments) {
            ("unit", []) => Type::Unit,
            ("bool", []) => Type::Bool,
            ("int", []) => Type::Int,
            ("nat", []) => Type::Nat,
            ("int" | "atom", [value]) => Type::Set(vec![self.number(value)?]),
            ("range", [low, high]) => {
                let (low, high) = (self.number(low)?, self.number(high)?);
                if high.checked_sub(low)? < 0 {
                    return None;
                }
                Type::Range(low, high)
            }
            ("bitvector", [width]) => match self.number(width)? {
                width @ 1..=MAX_BITS => Type::Bits(width.try_into().ok()?),
                _ => return None,
            },
            ("vector", [length, element]) => match self.number(length)? {
                length @ 1.. => Type::Vector(length, Box::new(self.type_of(element)?)),
                _ => return None,
            },
            _ => return self.expand(name, self.each(arguments, Self::evaluate)?),
        };
        Some(Argument::Type(found))
    }

    /// Looks up the definition of `name`, and evaluates its body with its parameters bound to
    /// `arguments`.
    fn expand(&self, name: &str, arguments: Vec<Argument>) -> Option<Argument> {
        let definition = self.declarations.definitions.iter().find(|tokens| {
            ["type", "enum", "struct", "union", "newtype"].contains(&tokens[0])
                && tokens.get(1) == Some(&name)
        })?;
        let (head, body) = head_and_body(definition)?;
        let mut parameters: Vec<&str> = Vec::new();
        for token in head {
            if token.starts_with('\'') && !parameters.contains(token) {
                parameters.push(token);
            }
        }
        if parameters.len() != arguments.len() || self.depth == DEEPEST_NESTING {
            return None;
        }
        let variables = parameters.into_iter().zip(arguments).collect();
        let scope = Self {
            declarations: self.declarations,
            variables,
            depth: self.depth + 1,
        };
        let found = match definition[0] {
            "type" => return scope.evaluate(body),
            "enum" => Type::Enum(members(body).iter().map(|member| member.concat()).collect()),
            "struct" => Type::Struct(scope.each(&members(body), Self::field)?),
            "newtype" => {
                let (constructor, argument) = scope.field(body)?;
                Type::Newtype(constructor, Box::new(argument))
            }
            _ => Type::Union(scope.each(&members(body), Self::field)?),
        };
        Some(Argument::Type(found))
    }

    fn field(&self, tokens: Tokens<'a>) -> Option<(String, Type)> {
        let [name, ":", rest @ ..] = tokens else {
            return None;
        };
        Some((name.to_string(), self.type_of(rest)?))
    }
}

/// Splits a definition at its `=`. An `=` that is part of a comparison in a constraint is passed
/// over.
fn head_and_body<'b, 'a>(definition: &'b [&'a str]) -> Option<(&'b [&'a str], &'b [&'a str])> {
    for at in outside_brackets(definition, &["="]) {
        let (head, body) = (&definition[..at], &definition[at + 1..]);
        if !matches!(head, [.., "<" | ">" | "!" | "="]) && !matches!(body, ["=", ..]) {
            return Some((head, body));
        }
    }
    None
}

/// Returns the members of the body of an enum, a struct or a union, without their attributes.
fn members<'b, 'a>(body: &'b [&'a str]) -> Vec<&'b [&'a str]> {
    let mut members = match body {
        ["{", inner @ .., "}"] => split(inner, ","),
        _ => vec![body],
    };
    for member in &mut members {
        while member.first() == Some(&"$")
            && let Some(close) = member.iter().position(|token| *token == "]")
        {
            *member = &member[close + 1..];
        }
    }
    members
}

/// Returns the positions of the tokens that are among `wanted` and are not inside brackets.
fn outside_brackets(tokens: &[&str], wanted: &[&str]) -> Vec<usize> {
    let mut positions = Vec::new();
    let mut depth = 0;
    for (position, token) in tokens.iter().enumerate() {
        match *token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ if depth == 0 && wanted.contains(token) => positions.push(position),
            _ => {}
        }
    }
    positions
}

/// Splits at each `separator` that is not inside brackets. There is always at least one part.
fn split<'b, 'a>(tokens: &'b [&'a str], separator: &str) -> Vec<&'b [&'a str]> {
    let mut parts = Vec::new();
    let mut start = 0;
    for end in outside_brackets(tokens, &[separator]) {
        parts.push(&tokens[start..end]);
        start = end + 1;
    }
    parts.push(&tokens[start..]);
    parts
}

/// Returns the tokens as text for a message.
fn spelled(tokens: &[&str]) -> String {
    let mut text = tokens.join(" ");
    for (spaced, usual) in [
        (" (", "("),
        ("( ", "("),
        (" )", ")"),
        (" ,", ","),
        ("- >", "->"),
        (":(", ": ("),
    ] {
        text = text.replace(spaced, usual);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_and_arithmetic_are_expanded_and_other_types_are_refused() {
        let declarations = Declarations::new(
            "type n : Int = 16\ntype bits('n: Int) = bitvector('n)\ntype small = range(- 2, 2 ^ 3 - 1 - 2)\n\
             union option ('a: Type) = {Some : 'a, None : unit}\n\
             val p : (bits(n - 1), option(small), {8, 16}) -> bool\nval q : (string, bool) -> bool\n\
             val r : forall ('n : Int). int('n) -> bool\nregister R : list(int) = [||]",
        );
        let option = Type::Union(vec![
            ("Some".into(), Type::Range(-2, 5)),
            ("None".into(), Type::Unit),
        ]);
        assert_eq!(
            declarations.arguments("p"),
            Some(Ok(vec![Type::Bits(15), option, Type::Set(vec![8, 16])]))
        );
        assert_eq!(
            declarations.arguments("q"),
            Some(Err(Construct::Signature("(string, bool) -> bool".into())))
        );
        assert!(matches!(declarations.arguments("r"), Some(Err(_))));
        assert_eq!(declarations.arguments("absent"), None);
        assert_eq!(declarations.registers(), [("R", Err("list(int)".into()))]);
    }
}
