//! Explains why a line is wrong, and what to do about it.
//!
//! A replacement is offered only if it does what the line was meant to do. Otherwise the hint
//! states the rule that the line breaks.

mod ambiguous;
mod characters;
mod context;
mod mnemonics;
mod operands;
mod respelling;
#[cfg(test)]
mod tests;

pub use context::{Context, listed};

use super::compute::{self, Fields};
use super::syntax::Form;
use super::{custom, directive, hackplus, misspelt_assertion};
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::profile::Profile;
use crate::symbol::is_symbol;

const JUMP_RULE: &str =
    "the jumps are JGT (> 0), JEQ (= 0), JGE (>= 0), JLT (< 0), JNE (not 0), JLE (<= 0) and JMP";
const DESTINATION_RULE: &str = "a result goes to A, D or M, or to several of them, as in `MD=D+1`";
const COMPUTATION_RULE: &str = "with X for A or M, the CPU computes 0, 1, -1, D, X, !D, !X, -D, -X, D+1, X+1, D-1, X-1, D+X, D-X, X-D, D&X and D|X";
const LINE_RULE: &str =
    "a line is `@value`, `(LABEL)` or `dest=comp;jump`, and a comment starts with `//`";

/// Returns the error for the wrong statement at `index`. `found` is the error that the parser
/// reported, which exists if the parser could tell what kind of statement the line is.
pub fn explain<'a>(
    context: &Context<'_, 'a>,
    index: usize,
    found: Option<RawDiagnostic<'a>>,
) -> RawDiagnostic<'a> {
    let code = context.code(index);
    if let Some(diagnostic) = misspelt_assertion::diagnose(code) {
        return diagnostic;
    }
    // A description is free text, so unusual characters in it are not mistakes.
    if directive::meant(code) != Some(directive::DESCRIPTION) {
        if let Some(diagnostic) = characters::look_alike(code, context.profile) {
            return diagnostic;
        }
        if let Some(diagnostic) = characters::comment(code, context.profile) {
            return diagnostic;
        }
    }
    if let Some(diagnostic) = negative_load(context, index) {
        return diagnostic;
    }
    found.unwrap_or_else(|| instruction(context, index))
}

/// Returns an error that shows how to load a negative number, if the statement at `index` tries to.
fn negative_load<'a>(context: &Context<'_, 'a>, index: usize) -> Option<RawDiagnostic<'a>> {
    let Form::Load(operand) = context.statements[index].form else {
        return None;
    };
    let number = &context.text[operand.span.range()];
    let magnitude: i16 = number.strip_prefix('-')?.parse().ok()?;
    if magnitude <= 0 {
        return None;
    }
    let diagnostic = RawDiagnostic::new(number, "an A-instruction cannot hold a negative number");
    if magnitude == 1 {
        return Some(
            diagnostic
                .hint("write `A=-1`")
                .fix(context.code(index), "A=-1"),
        );
    }
    let lines = [format!("@{magnitude}"), "A=-A".into()];
    Some(context.replace(diagnostic, index, "", &lines))
}

/// Returns the error for a line that is not a valid C-instruction, with the most specific advice
/// that applies.
fn instruction<'a>(context: &Context<'_, 'a>, index: usize) -> RawDiagnostic<'a> {
    let code = context.code(index);
    let fields = Fields::of(code);
    let (diagnostic, rule) = first_wrong_field(code, &fields, context.profile);
    if let Some(line) = mnemonics::with_right_case(code, &fields, context) {
        return diagnostic
            .hint(format!(
                "letter case matters in a mnemonic; write {}",
                quoted(&line)
            ))
            .fix(code, line);
    }
    if let Some((why, line)) = respelling::of(code, context) {
        return diagnostic
            .hint(format!("{why}; write {}", quoted(&line)))
            .fix(code, line);
    }
    if let Some(lines) = jump_with_label(context, index) {
        return context.replace(
            diagnostic,
            index,
            "a jump goes to the address in A; ",
            &lines,
        );
    }
    if custom::computation(fields.computation, context.profile).is_some() {
        return diagnostic.hint(rule);
    }
    if let Some(hint) =
        mnemonics::hint(code, &fields, context).or_else(|| ambiguous::hint(code, &fields, context))
    {
        return diagnostic.hint(hint);
    }
    if code.contains("<<") || code.contains(">>") {
        return diagnostic
            .hint("it is a shift, which only some universities' dialect has; `hackbuild init --shift` adds it");
    }
    if let Some(hint) = missing_operation(fields.computation) {
        return diagnostic.hint(hint);
    }
    if code
        .split_once(';')
        .is_some_and(|(_, rest)| rest.contains('=') || rest.trim_start().starts_with('@'))
    {
        return diagnostic.hint("each instruction needs a line of its own");
    }
    match operands::explain(context, index, &fields) {
        Some(advice) => advice.add_to(diagnostic, context, index),
        None if rule == LINE_RULE && context.has_hack_plus => {
            mnemonics::with_rule(diagnostic, rule, context.profile).suggest(hackplus::mnemonics())
        }
        None if rule == LINE_RULE || rule == COMPUTATION_RULE => {
            mnemonics::with_rule(diagnostic, rule, context.profile)
        }
        None => diagnostic.hint(rule),
    }
}

/// Returns an error about the first wrong field of `code`, and the rule that the field breaks.
fn first_wrong_field<'a>(
    code: &'a str,
    fields: &Fields<'a>,
    profile: Profile,
) -> (RawDiagnostic<'a>, &'static str) {
    let is_custom = custom::computation(fields.computation, profile).is_some();
    // No standard computation starts with two letters.
    let is_wordy = code.chars().take(2).filter(|c| c.is_alphabetic()).count() == 2;
    if is_wordy && !is_custom && fields.destination.is_none() {
        let word = code.split_whitespace().next().unwrap_or(code);
        return (
            RawDiagnostic::new(word, format!("{} is not an instruction", quoted(word))),
            LINE_RULE,
        );
    }
    let (at, what, rule) = match (fields.destination, fields.jump) {
        (Some(text), _) if compute::destination(text).is_none() => {
            (text, "destination", DESTINATION_RULE)
        }
        (_, Some(text)) if is_custom || compute::computation(fields.computation).is_some() => {
            (text, "jump", JUMP_RULE)
        }
        _ => (fields.computation, "computation", COMPUTATION_RULE),
    };
    let message = if at.is_empty() {
        format!("the {what} is missing")
    } else {
        format!("{} is not a {what}", quoted(at))
    };
    (RawDiagnostic::new(at, message), rule)
}

/// Returns the two instructions that a line such as `JMP END` or `D;JGT END` stands for.
fn jump_with_label(context: &Context, index: usize) -> Option<[String; 2]> {
    let (jump, label) = context.code(index).rsplit_once([' ', '\t', ','])?;
    let &target = context.label_statements.get(label)?;
    let mut jump = jump.trim_end_matches([' ', '\t', ',']);
    if jump.eq_ignore_ascii_case("JMP") {
        jump = "0;JMP";
    }
    let parsed = compute::parse(jump)?;
    let needs_a = parsed.reads('A') || parsed.reads('M') || parsed.destination != 0;
    if parsed.jump == 0 || needs_a {
        return None;
    }
    // After the replacement, A holds the label's address whether or not the jump is taken. The
    // replacement is therefore wrong if either path needs the old value of A.
    let mut successors = Vec::new();
    if !parsed.always_jumps() {
        successors.push(index + 1);
    }
    successors.push(target);
    if context.is_needed_from(successors, 'A') {
        return None;
    }
    Some([format!("@{label}"), jump.to_owned()])
}

/// Returns a hint if `computation` uses an operator that the CPU does not have.
fn missing_operation(computation: &str) -> Option<&'static str> {
    let (left, right) = computation.split_once(['*', '/', '%', '^', '<', '>', '='])?;
    let is_operand = |text: &str| is_symbol(text.trim()) || text.trim().parse::<u16>().is_ok();
    match computation.as_bytes()[left.len()] {
        b'<' | b'>' | b'=' => {
            Some("to compare, subtract into D, then jump on its sign, as in `D;JGT`")
        }
        _ if !is_operand(left) || !is_operand(right) => None,
        b'*' => Some("the CPU cannot multiply, so add in a loop"),
        b'^' => Some("the CPU has no exclusive or; it can be made of `&`, `|` and `!`"),
        _ => Some("the CPU cannot divide, so subtract in a loop"),
    }
}
