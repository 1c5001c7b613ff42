//! Recognises nonstandard spellings of an instruction, each of which can mean only one thing.

use super::Context;
use crate::asm::compute::{self, Fields};
use crate::asm::custom;
use crate::symbol::{is_symbol, is_symbol_character};

/// Returns a corrected line, or `None` if the rewrite does not apply.
type Rewrite = fn(&str) -> Option<String>;

/// Each rewrite, with the rule that it enforces.
const REWRITES: [(&str, Rewrite); 9] = [
    ("a jump follows a computation and a `;`", bare_jump),
    ("a jump follows a `;`", missing_semicolon),
    ("that jump has another name here", jump_synonym),
    ("a jump follows one `;`", |code| {
        Some(code.replace(";;", ";"))
    }),
    ("the 1 comes last", |code| reordered(code, "1", "+1")),
    ("what is subtracted comes last", |code| {
        ["-D", "-A", "-M", "-1"]
            .iter()
            .find_map(|first| reordered(code, first, first))
    }),
    ("`!` inverts the bits", |code| Some(code.replace('~', "!"))),
    (
        "an assignment names its operands in full",
        compound_assignment,
    ),
    ("an instruction needs no `;` after its jump", |code| {
        Some(code.strip_suffix(';')?.into())
    }),
];

/// Returns the rule that `code` breaks and the corrected line, if a rewrite makes the line legal.
pub fn of(code: &str, context: &Context) -> Option<(&'static str, String)> {
    if let Some(name) = code.strip_suffix(':').filter(|name| is_symbol(name)) {
        return Some(("a label stands in parentheses", format!("({name})")));
    }
    // A line that mentions a symbol is not converted to capitals: in `D=a`, the `a` may be a
    // variable.
    let names_symbol = code
        .split(|c| !is_symbol_character(c))
        .any(|word| context.is_known(word));
    let compact: String = code.split_whitespace().collect();
    let capitals = if names_symbol {
        compact
    } else {
        compact.to_ascii_uppercase()
    };
    let is_legal = |line: &String| {
        compute::parse(line).is_some() || custom::parse(line, context.profile).is_some()
    };
    if is_legal(&capitals) {
        return Some(("instructions are written in capitals", capitals));
    }
    REWRITES
        .iter()
        .find_map(|(rule, rewrite)| Some((*rule, rewrite(&capitals).filter(is_legal)?)))
}

fn bare_jump(code: &str) -> Option<String> {
    match code {
        "JMP" | ";JMP" => Some("0;JMP".into()),
        _ => None,
    }
}

fn missing_semicolon(code: &str) -> Option<String> {
    if code.contains(';') {
        return None;
    }
    let (rest, jump) = code.split_at_checked(code.len().checked_sub(3)?)?;
    Some(format!("{};{jump}", rest.trim_end_matches([':', ',', '.'])))
}

fn jump_synonym(code: &str) -> Option<String> {
    let (rest, synonym) = code.split_once(';')?;
    let jump = match synonym {
        "JNZ" | "JNEQ" => "JNE",
        "JZ" | "JE" => "JEQ",
        "JUMP" => "JMP",
        _ => return None,
    };
    Some(format!("{rest};{jump}"))
}

/// Rewrites a computation of the form `first+X` as `X` followed by `last`.
fn reordered(code: &str, first: &str, last: &str) -> Option<String> {
    let computation = Fields::of(code).computation;
    let register = computation.strip_prefix(first)?.strip_prefix('+')?;
    Some(code.replacen(computation, &format!("{register}{last}"), 1))
}

/// Expands a line such as `D+=M` or `D++`.
fn compound_assignment(code: &str) -> Option<String> {
    let (register, rest) = code.split_at_checked(1)?;
    let rest = match rest {
        "++" => "+=1",
        "--" => "-=1",
        _ => rest,
    };
    let (operator, operand) = rest
        .split_once('=')
        .filter(|(operator, _)| ["+", "-", "&", "|"].contains(operator))?;
    Some(format!("{register}={register}{operator}{operand}"))
}
