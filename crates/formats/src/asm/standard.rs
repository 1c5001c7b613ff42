//! Finds the constructs that hackbuild accepts but the course's desktop tools do not.

use super::advice::listed;
use super::compute::Fields;
use super::syntax::{Effect, Form, Instruction, Statement, Tree};
use super::{Symbols, comments};
use crate::diagnostic::{Complaint, quoted};
use crate::lines::{line_break, lines};

/// The only spellings of the destinations that the desktop tools accept.
const DESTINATIONS: [&str; 7] = ["M", "D", "MD", "A", "AM", "AD", "AMD"];

/// How the message of each error under `--standard` starts.
pub const NOT_STANDARD: &str = "this is not standard assembly";

/// Returns the errors for `--standard`: one for each line of Hack+ and each directive outside a
/// comment. Where possible, the error shows the standard way to write the line.
pub fn extensions<'a>(tree: &Tree<'a>, symbols: &Symbols) -> impl Iterator<Item = Complaint<'a>> {
    let extensions = tree
        .statements
        .iter()
        .filter(|statement| statement.is_extension());
    extensions.map(|statement| extension(tree, symbols, statement, NOT_STANDARD))
}

/// Returns a diagnostic about a statement that is an extension. The message starts with `heading`.
fn extension<'a>(
    tree: &Tree<'a>,
    symbols: &Symbols,
    statement: &Statement,
    heading: &str,
) -> Complaint<'a> {
    let code = tree.text(statement.span);
    let word = quoted(code.split_whitespace().next().unwrap_or(code));
    let Form::Pseudo(pseudo) = &statement.form else {
        let complaint = Complaint::new(
            code,
            format!("{heading}: {word} is a directive of hackbuild's"),
        );
        let is_word = matches!(&statement.form, Form::Directive(own) if matches!(own.effect, Some(Effect::Word(_))));
        return if is_word {
            complaint
        } else {
            complaint
                .hint("put `//!` before it")
                .fix(&code[..0], "//! ")
        };
    };
    let mut lines = Vec::new();
    for instruction in &pseudo.instructions {
        match instruction {
            Instruction::Load(operand, _) => lines.push(format!("@{}", tree.text(operand.span))),
            Instruction::Compute(text) => lines.push((*text).into()),
            Instruction::LoadOwnAddress => {
                let label = [format!("END_{}", statement.line), "END".into()];
                let is_only_halt = symbols.get(&super::hackplus::halt_label(1)).is_none();
                let label = &label[usize::from(is_only_halt && symbols.get("END").is_none())];
                lines.extend([format!("({label})"), format!("@{label}")]);
            }
        }
    }
    let listed = listed(&lines);
    let complaint = Complaint::new(
        code,
        format!("{heading}: {word} is Hack+, an addition of hackbuild's"),
    );
    if pseudo
        .operands
        .iter()
        .any(|operand| super::hackplus::is_register(tree.text(operand.span)))
    {
        return complaint.hint(super::hackplus::NO_REGISTERS);
    }
    complaint
        .hint(format!("write {listed}"))
        .fix(code, lines.join(&line_break(tree.source, code)))
}

/// Returns a construct that makes the desktop tools refuse the source, if there is one. The source
/// must have no errors.
pub fn refusal<'a>(tree: &Tree<'a>, symbols: &Symbols) -> Option<Complaint<'a>> {
    const HEADING: &str = "the course's desktop tools refuse this file";
    let of_statement = |statement: &Statement| match statement.form {
        Form::Compute(_) => spelling(tree.text(statement.span), HEADING),
        _ => statement
            .is_extension()
            .then(|| extension(tree, symbols, statement, HEADING)),
    };
    let found = tree.statements.iter().find_map(of_statement);
    found
        .or_else(|| block_comment(tree, HEADING))
        .or_else(|| odd_character(tree.source, HEADING))
}

/// Checks for a C-instruction that has a tab inside a field, or its destination letters in an
/// unusual order.
fn spelling<'a>(code: &'a str, heading: &str) -> Option<Complaint<'a>> {
    if code.as_bytes().get(1) == Some(&b'=') && !code.contains('\t') {
        return None;
    }
    let Fields {
        destination,
        computation,
        jump,
    } = Fields::of(code);
    if let Some(field) = [destination, Some(computation), jump]
        .into_iter()
        .flatten()
        .find(|field| field.contains('\t'))
    {
        let complaint = Complaint::new(
            field,
            format!("{heading}: there is a tab inside {}", quoted(field)),
        );
        return Some(
            complaint
                .hint("take it out")
                .fix(field, field.replace('\t', "")),
        );
    }
    let written =
        destination.filter(|written| !DESTINATIONS.contains(&&*written.replace(' ', "")))?;
    let usual: String = "AMD"
        .chars()
        .filter(|&letter| written.contains(letter))
        .collect();
    let complaint = Complaint::new(
        written,
        format!("{heading}: they do not know {}", quoted(written)),
    );
    Some(
        complaint
            .hint(format!("write `{usual}`"))
            .fix(written, usual),
    )
}

fn block_comment<'a>(tree: &Tree<'a>, heading: &str) -> Option<Complaint<'a>> {
    let std::borrow::Cow::Owned(blanked) = &tree.blanked else {
        return None;
    };
    let start = blanked
        .bytes()
        .zip(tree.source.bytes())
        .position(|(blanked, written)| blanked != written)?;
    let complaint = Complaint::new(
        &tree.source[start..start + 2],
        format!("{heading}: it has a `/* */` comment"),
    );
    Some(complaint.hint("start each line of the comment with `//`"))
}

/// Checks for a character outside a comment that the desktop tools refuse. They treat every
/// character above U+00FF as a letter, and accept no whitespace other than the space and the tab.
fn odd_character<'a>(source: &'a str, heading: &str) -> Option<Complaint<'a>> {
    let is_odd = |c: char| {
        matches!(c, '\u{80}'..='\u{ff}') || (c.is_whitespace() && !matches!(c, ' ' | '\t'))
    };
    let mut odd_lines =
        lines(if source.is_ascii() { "" } else { source }).filter(|line| !line.is_ascii());
    let at = odd_lines.find_map(|line| line[..comments::start(line)].matches(is_odd).next())?;
    let c = at.chars().next()?;
    let complaint = Complaint::new(
        at,
        format!("{heading}: it has U+{:04X} outside a comment", u32::from(c)),
    );
    Some(match c.is_whitespace() {
        true => complaint
            .hint("it only looks like a space; write a plain one")
            .fix(at, " "),
        false => complaint.hint("write the name in ASCII letters"),
    })
}
