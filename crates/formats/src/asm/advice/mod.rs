//! Explains why a line is wrong, and what to do about it.
//!
//! A replacement is offered only if it does what the line was meant to do. Otherwise the hint
//! states the rule that the line breaks.

mod characters;
mod context;
mod habits;
mod mnemonics;
mod operands;
mod respelling;
#[cfg(test)]
mod tests;

pub use context::{Context, listed};

use super::compute::{self, Fields};
use super::syntax::Form;
use super::{attempt, directive, hackplus, own};
use crate::diagnostic::{Complaint, quoted};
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
    found: Option<Complaint<'a>>,
) -> Complaint<'a> {
    let code = context.code(index);
    // A description is free text, so unusual characters in it are not mistakes.
    let has_syntax = directive::meant(code) != Some(directive::DESCRIPTION);
    attempt::at_assertion(code)
        .or_else(|| characters::look_alike(code, context.profile).filter(|_| has_syntax))
        .or_else(|| characters::comment(code, context.profile).filter(|_| has_syntax))
        .or_else(|| negative_load(context, index))
        .or(found)
        .unwrap_or_else(|| instruction(context, index))
}

/// Returns an error that shows how to load a negative number, if the statement at `index` tries to.
fn negative_load<'a>(context: &Context<'_, 'a>, index: usize) -> Option<Complaint<'a>> {
    let Form::Load(operand) = context.statements[index].form else {
        return None;
    };
    let number = &context.text[operand.span.range()];
    let magnitude = number
        .strip_prefix('-')?
        .parse::<i16>()
        .ok()
        .filter(|&magnitude| magnitude > 0)?;
    let complaint = Complaint::new(number, "an A-instruction cannot hold a negative number");
    Some(match magnitude {
        1 => complaint
            .hint("write `A=-1`")
            .fix(context.code(index), "A=-1"),
        _ => context.replace(
            complaint,
            index,
            "",
            &[format!("@{magnitude}"), "A=-A".into()],
        ),
    })
}

/// Returns the error for a line that is not a valid C-instruction, with the most specific advice
/// that applies.
fn instruction<'a>(context: &Context<'_, 'a>, index: usize) -> Complaint<'a> {
    let code = context.code(index);
    let fields = Fields::of(code);
    let (complaint, rule) = first_wrong_field(code, &fields, context.profile);
    if let Some(line) = mnemonics::with_right_case(code, &fields, context) {
        return complaint
            .hint(format!(
                "letter case matters in a mnemonic; write {}",
                quoted(&line)
            ))
            .fix(code, line);
    }
    if let Some((why, line)) = respelling::of(code, context) {
        return complaint
            .hint(format!("{why}; write {}", quoted(&line)))
            .fix(code, line);
    }
    if let Some(lines) = jump_with_label(context, index) {
        return context.replace(
            complaint,
            index,
            "a jump goes to the address in A; ",
            &lines,
        );
    }
    if own::computation(fields.computation, context.profile).is_some() {
        return complaint.hint(rule);
    }
    if let Some(hint) =
        mnemonics::hint(code, &fields, context).or_else(|| habits::hint(code, &fields, context))
    {
        return complaint.hint(hint);
    }
    if code.contains("<<") || code.contains(">>") {
        return complaint
            .hint("it is a shift, which only some universities' dialect has; `hackbuild init --shift` adds it");
    }
    if let Some(hint) = missing_operation(fields.computation) {
        return complaint.hint(hint);
    }
    if code
        .split_once(';')
        .is_some_and(|(_, rest)| rest.contains('=') || rest.trim_start().starts_with('@'))
    {
        return complaint.hint("each instruction needs a line of its own");
    }
    match operands::explain(context, index, &fields) {
        Some(advice) => advice.add_to(complaint, context, index),
        None if rule == LINE_RULE && context.has_hack_plus => {
            mnemonics::with_rule(complaint, rule, context.profile).suggest(hackplus::mnemonics())
        }
        None if rule == LINE_RULE || rule == COMPUTATION_RULE => {
            mnemonics::with_rule(complaint, rule, context.profile)
        }
        None => complaint.hint(rule),
    }
}

/// Returns an error about the first wrong field of `code`, and the rule that the field breaks.
fn first_wrong_field<'a>(
    code: &'a str,
    fields: &Fields<'a>,
    profile: Profile,
) -> (Complaint<'a>, &'static str) {
    let is_own = own::computation(fields.computation, profile).is_some();
    // No standard computation starts with two letters.
    let is_wordy = code.chars().take(2).filter(|c| c.is_alphabetic()).count() == 2;
    if is_wordy && !is_own && fields.destination.is_none() {
        let word = code.split_whitespace().next().unwrap_or(code);
        return (
            Complaint::new(word, format!("{} is not an instruction", quoted(word))),
            LINE_RULE,
        );
    }
    let (at, what, rule) = match (fields.destination, fields.jump) {
        (Some(text), _) if compute::destination(text).is_none() => {
            (text, "destination", DESTINATION_RULE)
        }
        (_, Some(text)) if is_own || compute::computation(fields.computation).is_some() => {
            (text, "jump", JUMP_RULE)
        }
        _ => (fields.computation, "computation", COMPUTATION_RULE),
    };
    let message = if at.is_empty() {
        format!("the {what} is missing")
    } else {
        format!("{} is not a {what}", quoted(at))
    };
    (Complaint::new(at, message), rule)
}

/// Returns the two instructions that a line such as `JMP END` or `D;JGT END` stands for.
fn jump_with_label(context: &Context, index: usize) -> Option<[String; 2]> {
    let code = context.code(index);
    let (jump, label) = code
        .rsplit_once([' ', '\t', ','])
        .filter(|(_, label)| context.labels.contains(label))?;
    let jump = jump.trim_end_matches([' ', '\t', ',']);
    let jump = if jump.eq_ignore_ascii_case("JMP") {
        "0;JMP"
    } else {
        jump
    };
    let parsed = compute::parse(jump)?;
    let needs_a = parsed.reads('A') || parsed.reads('M') || parsed.destination != 0;
    // After the replacement, A holds the label's address whether or not the jump is taken. The
    // replacement is therefore wrong if either path needs the old value of A.
    let next = (!parsed.always_jumps()).then_some(index + 1);
    let is_a_kept = context.is_needed_from(
        next.into_iter().chain([context.places[label]]).collect(),
        'A',
    );
    (parsed.jump != 0 && !needs_a && !is_a_kept).then(|| [format!("@{label}"), jump.to_owned()])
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
