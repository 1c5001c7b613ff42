//! Answers the questions of an editor or a debugger: where the symbols of a source occur, and what
//! an expression that the user typed means.

use super::syntax::{Effect, Form, Span, Value};
use super::{Analysis, Binding, Symbols, case_lines, comments, directive};
use crate::diagnostic::RawDiagnostic;
use crate::encoding::{COMPUTATIONS, JUMPS};
use crate::manifest::{NameUse, Target, comparison, number};
use crate::profile::Profile;
use crate::state::{Condition, Side, Variable};
use crate::symbol::{is_symbol, is_symbol_character, predefined};
use crate::{cases, integer};

/// The words that never stand for a symbol in an assertion or a case.
pub const KEYWORDS: [&str; 6] = ["A", "D", "PC", "RAM", "in", "steps"];

/// The words that a source can use under one profile.
pub struct Vocabulary {
    pub directives: Vec<&'static str>,
    pub mnemonics: Vec<&'static str>,
    /// The profile's custom mnemonics that are whole instructions.
    pub custom_words: Vec<&'static str>,
    pub computations: Vec<&'static str>,
    pub jumps: Vec<&'static str>,
    pub predefined: Vec<&'static str>,
}

impl Vocabulary {
    pub fn of(profile: Profile) -> Self {
        let own = profile.mnemonics();
        let own_computations = own.computations.iter().map(|(name, _)| name.as_str());
        Self {
            directives: directive::NAMES.into(),
            mnemonics: super::hackplus::mnemonics().collect(),
            custom_words: own.words.iter().map(|(name, _)| name.as_str()).collect(),
            computations: COMPUTATIONS
                .map(|(name, _)| name)
                .into_iter()
                .chain(own_computations)
                .collect(),
            jumps: JUMPS.into(),
            predefined: predefined().map(|(name, _)| name).collect(),
        }
    }
}

/// A place where a symbol is written.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub span: Span,
    /// Whether this is the definition of a label.
    pub defines: bool,
}

impl Analysis<'_> {
    /// Returns every occurrence of a symbol, in source order.
    pub fn occurrences(&self) -> Vec<Occurrence> {
        let text = &*self.tree.blanked;
        let mut found = Vec::new();
        let mut add = |span, defines| found.push(Occurrence { span, defines });
        for statement in &self.tree.statements {
            let operands = match &statement.form {
                Form::Load(operand) => std::slice::from_ref(operand),
                Form::Pseudo(pseudo) => &pseudo.operands,
                _ => &[],
            };
            for operand in operands {
                if matches!(operand.value, Value::Symbol) {
                    add(operand.span, false);
                }
            }
            match &statement.form {
                Form::Label(span) => add(*span, true),
                Form::Directive(check)
                    if matches!(check.effect, Some(Effect::Assert | Effect::Case)) =>
                {
                    for name in names_in_check(&text[check.argument.range()], &self.symbols) {
                        add(Span::of(text, name), false);
                    }
                }
                _ => {}
            }
        }
        found
    }
}

/// Returns the places where a `.cases` file mentions the `symbols` of its program.
pub fn occurrences_in_cases(source: &str, symbols: &Symbols) -> Vec<Occurrence> {
    let text = comments::blank_blocks(source).text;
    let mut found = Vec::new();
    for (_, argument) in case_lines::arguments(&text) {
        for symbol in names_in_check(argument, symbols) {
            found.push(Occurrence {
                span: Span::of(&text, symbol),
                defines: false,
            });
        }
    }
    found
}

/// Returns the symbols in the argument of an assertion or a case.
fn names_in_check<'a>(argument: &'a str, symbols: &Symbols) -> impl Iterator<Item = &'a str> {
    let rest = cases::split_name(argument).map_or("", |(_, rest)| rest);
    let pieces = rest
        .split_inclusive(|c| !is_symbol_character(c))
        .filter(|piece| !piece.ends_with('('));
    let words = pieces.flat_map(|piece| {
        piece
            .trim_end_matches(|c| !is_symbol_character(c))
            .split("..")
    });
    words.filter(|word| is_symbol(word) && !KEYWORDS.contains(word) && symbols.get(word).is_some())
}

/// Parses a register, a cell, a label or an integer. `M` is not accepted, because the cell that it
/// refers to changes as the program runs.
pub fn read_side(text: &str, profile: Profile, symbols: &Symbols) -> Result<Side, String> {
    side(text.trim(), profile, symbols).map_err(|diagnostic| diagnostic.into_error(text).message)
}

/// Parses a condition of the form `X OP Y`, where [`read_side`] accepts both X and Y.
pub fn read_condition(
    text: &str,
    profile: Profile,
    symbols: &Symbols,
) -> Result<Condition, String> {
    let read = || {
        let malformed = || {
            RawDiagnostic::new(
                text,
                "a condition compares two things, as in `i == 5` or `D < R0`",
            )
        };
        let (x, op, y) = comparison(text.trim())?.ok_or_else(malformed)?;
        Ok(Condition(
            side(x, profile, symbols)?,
            op,
            side(y, profile, symbols)?,
        ))
    };
    read().map_err(|diagnostic: RawDiagnostic| diagnostic.into_error(text).message)
}

fn side<'a>(text: &'a str, profile: Profile, symbols: &Symbols) -> Result<Side, RawDiagnostic<'a>> {
    let is_label = matches!(symbols.get(text), Some((_, Binding::Label { .. })));
    if is_label || text.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        let value = number(
            text,
            integer::word_range(profile),
            NameUse::Value,
            &|name, wanted| symbols.value_for(name, wanted),
        )?;
        return Ok(Side::Number(profile.signed(value as u32).into()));
    }
    match Target::parse(text, &|name, wanted| symbols.value_for(name, wanted))?.0 {
        Target::Range(..) => Err(RawDiagnostic::new(text, "a range of cells is no number")),
        target => Ok(Side::Variable(Variable::first_of(target))),
    }
}

/// Returns the claim of the assertion on `line`, without the directive's name and without any
/// comment.
pub fn assertion_as_written(line: &str) -> Option<&str> {
    let (name, claim) = directive::split(comments::code(line).0);
    if name == directive::ASSERT && !claim.contains("/*") {
        Some(claim)
    } else {
        None
    }
}
