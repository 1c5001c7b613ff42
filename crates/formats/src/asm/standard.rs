//! Finds the constructs that hackbuild accepts but the course's desktop tools do not.

use super::advice::listed;
use super::compute::Fields;
use super::syntax::{Effect, Form, Instruction, Statement, Tree};
use super::{Symbols, comments, hackplus};
use crate::diagnostic::{DiagnosticKind, RawDiagnostic, quoted};
use crate::lines::{line_break, lines, rest_of_line};

/// The only spellings of the destinations that the desktop tools accept.
const DESTINATIONS: [&str; 7] = ["M", "D", "MD", "A", "AM", "AD", "AMD"];

/// Returns the errors for `--standard`: one for each line of Hack+ and each directive outside a
/// comment. Where possible, the error shows the standard way to write the line.
pub fn extensions<'a>(
    tree: &Tree<'a>,
    symbols: &Symbols,
) -> impl Iterator<Item = RawDiagnostic<'a>> {
    let extensions = tree
        .statements
        .iter()
        .filter(|statement| statement.is_extension());
    extensions.map(|statement| {
        extension(tree, symbols, statement, "this is not standard assembly")
            .with_kind(DiagnosticKind::NotStandard)
    })
}

/// Returns a diagnostic about a statement that is an extension. The message starts with `heading`.
fn extension<'a>(
    tree: &Tree<'a>,
    symbols: &Symbols,
    statement: &Statement,
    heading: &str,
) -> RawDiagnostic<'a> {
    let code = tree.text(statement.span);
    let span = statement.span.range();
    let first_word = tree.blanked[span.clone()].split_whitespace().next();
    let word = quoted(first_word.unwrap_or(code));
    let Form::Pseudo(pseudo) = &statement.form else {
        let diagnostic = RawDiagnostic::new(
            code,
            format!("{heading}: {word} is a directive of hackbuild's"),
        );
        if let Form::Directive(directive) = &statement.form
            && matches!(directive.effect, Some(Effect::Word(_)))
        {
            return diagnostic;
        }
        let diagnostic = diagnostic.hint("put `//!` before it");
        // After `//!`, a block comment on the same line would become a part of the directive.
        let line_end = span.start + rest_of_line(&tree.source[span.start..]).len();
        if tree.has_block_comment(span.start..line_end) {
            return diagnostic;
        }
        return diagnostic.fix(&code[..0], "//! ");
    };
    let mut lines = Vec::new();
    for instruction in &pseudo.instructions {
        match instruction {
            Instruction::Load(operand, _) => lines.push(format!("@{}", tree.text(operand.span))),
            Instruction::Compute(text) => lines.push((*text).into()),
            Instruction::LoadOwnAddress => {
                let is_only_halt = symbols.get(&hackplus::halt_label(1)).is_none();
                let label = if is_only_halt && symbols.get("END").is_none() {
                    "END".to_owned()
                } else {
                    format!("END_{}", statement.line)
                };
                lines.extend([format!("({label})"), format!("@{label}")]);
            }
        }
    }
    let listed = listed(&lines);
    let diagnostic = RawDiagnostic::new(
        code,
        format!("{heading}: {word} is Hack+, an addition of hackbuild's"),
    );
    if pseudo
        .operands
        .iter()
        .any(|operand| hackplus::is_register(tree.text(operand.span)))
    {
        return diagnostic.hint(hackplus::NO_REGISTERS);
    }
    let diagnostic = diagnostic.hint(format!("write {listed}"));
    if tree.has_block_comment(span) {
        return diagnostic;
    }
    diagnostic.fix(code, lines.join(&line_break(tree.source, code)))
}

/// Returns a construct that makes the desktop tools refuse the source, if there is one. The source
/// must have no errors.
pub fn refusal<'a>(tree: &Tree<'a>, symbols: &Symbols) -> Option<RawDiagnostic<'a>> {
    const HEADING: &str = "the course's desktop tools refuse this file";
    for statement in &tree.statements {
        if statement.is_extension() {
            return Some(extension(tree, symbols, statement, HEADING));
        }
        if matches!(statement.form, Form::Compute(_))
            && !tree.has_block_comment(statement.span.range())
            && let Some(diagnostic) = spelling(tree.text(statement.span), HEADING)
        {
            return Some(diagnostic);
        }
    }
    block_comment(tree, HEADING).or_else(|| odd_character(tree.source, HEADING))
}

/// Checks for a C-instruction that has a tab inside a field, or its destination letters in an
/// unusual order.
fn spelling<'a>(code: &'a str, heading: &str) -> Option<RawDiagnostic<'a>> {
    // This shortcut covers most lines: a destination of one letter has only one spelling.
    if code.as_bytes().get(1) == Some(&b'=') && !code.contains('\t') {
        return None;
    }
    let Fields {
        destination,
        computation,
        jump,
    } = Fields::of(code);
    for field in [destination, Some(computation), jump].into_iter().flatten() {
        if field.contains('\t') {
            let message = format!("{heading}: there is a tab inside {}", quoted(field));
            let diagnostic = RawDiagnostic::new(field, message).hint("take it out");
            return Some(diagnostic.fix(field, field.replace('\t', "")));
        }
    }
    let written = destination?;
    if DESTINATIONS.contains(&written.replace(' ', "").as_str()) {
        return None;
    }
    let usual: String = "AMD"
        .chars()
        .filter(|&letter| written.contains(letter))
        .collect();
    let message = format!("{heading}: they do not know {}", quoted(written));
    let diagnostic = RawDiagnostic::new(written, message).hint(format!("write `{usual}`"));
    Some(diagnostic.fix(written, usual))
}

fn block_comment<'a>(tree: &Tree<'a>, heading: &str) -> Option<RawDiagnostic<'a>> {
    let std::borrow::Cow::Owned(blanked) = &tree.blanked else {
        return None;
    };
    let start = blanked
        .bytes()
        .zip(tree.source.bytes())
        .position(|(blanked, written)| blanked != written)?;
    let diagnostic = RawDiagnostic::new(
        &tree.source[start..start + 2],
        format!("{heading}: it has a `/* */` comment"),
    );
    Some(diagnostic.hint("start each line of the comment with `//`"))
}

/// Checks for a character outside a comment that the desktop tools refuse. They treat every
/// character above U+00FF as a letter, and accept no whitespace other than the space and the tab.
fn odd_character<'a>(source: &'a str, heading: &str) -> Option<RawDiagnostic<'a>> {
    if source.is_ascii() {
        return None;
    }
    let is_odd = |c: char| {
        matches!(c, '\u{80}'..='\u{ff}') || (c.is_whitespace() && !matches!(c, ' ' | '\t'))
    };
    let at = lines(source)
        .filter(|line| !line.is_ascii())
        .find_map(|line| line[..comments::start(line)].matches(is_odd).next())?;
    let c = at.chars().next()?;
    let message = format!("{heading}: it has U+{:04X} outside a comment", u32::from(c));
    let diagnostic = RawDiagnostic::new(at, message);
    if c.is_whitespace() {
        let hint = "it only looks like a space; write a plain one";
        Some(diagnostic.hint(hint).fix(at, " "))
    } else {
        Some(diagnostic.hint("write the name in ASCII letters"))
    }
}
