//! Warnings for lines that assemble but are nearly always a mistake. The warnings about names are
//! in `symbols/warnings.rs`.

use super::comments;
use super::directive::{self, NAMES};
use super::syntax::{Effect, Form, Instruction, Statement, Tree};
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::encoding::Compute;
use crate::source_map::SourceMap;

/// Warns about a `//!` comment that was meant as a directive but is not one. `line` is the blanked
/// line, and `code` is the code before the comment.
pub fn directive_in_comment<'a>(line: &'a str, code: &str) -> Option<RawDiagnostic<'a>> {
    let text = comments::after_directive_mark(line)?;
    let (word, _) = directive::split(text);
    let meant =
        directive::meant(text).or_else(|| NAMES.into_iter().find(|name| name[1..] == *word))?;
    let hint = match code {
        "" => format!("a directive starts `//! {meant}`, with a space after it"),
        _ => "a directive needs a line of its own".into(),
    };
    let message = format!("this is only a comment, so {} has no effect", quoted(word));
    Some(RawDiagnostic::new(word, message).hint(hint))
}

/// Warns about an instruction that both jumps and uses M.
pub fn jump_with_memory(instruction: Compute, code: &str) -> Option<RawDiagnostic<'_>> {
    if instruction.jump == 0 || !(instruction.reads('M') || instruction.writes('M')) {
        return None;
    }
    let message = "this jumps and uses M, so one A is both the cell and the jump's target";
    let hint = if instruction.writes('A') {
        "the jump goes to A as it was before; set A first, and jump in the next instruction"
    } else {
        "get the value into D first, then load the label, then jump on D"
    };
    Some(RawDiagnostic::new(code, message).hint(hint))
}

/// Warns about each assertion that is placed in the middle of the program. The author probably
/// expects it to be checked there, but assertions are checked when the program ends.
pub fn early_assertions<'a>(
    tree: &Tree<'a>,
    map: &SourceMap,
    words: &[u32],
) -> Vec<RawDiagnostic<'a>> {
    let mut found = Vec::new();
    // `is_reached` says whether execution can reach the current line, either from the code above
    // the line or through a label that follows that code.
    let mut has_code_before = false;
    let mut is_reached = false;
    let mut address = 0;
    for (index, statement) in tree.statements.iter().enumerate() {
        match &statement.form {
            Form::Directive(directive)
                if matches!(directive.effect, Some(Effect::Assert)) && is_reached =>
            {
                while map
                    .line_of(address)
                    .is_some_and(|line| line < statement.line)
                {
                    address += 1;
                }
                // A program ends in a loop whose first instruction loads its own address.
                let loads_end = |&target: &u32| words.get(target as usize) == Some(&target);
                let goes_to_end = words.get(usize::from(address)).is_none_or(loads_end)
                    && is_goto(&tree.statements[index..]);
                if usize::from(address) < words.len() && !goes_to_end {
                    let message = "this is checked when the program ends, not when it gets here";
                    let diagnostic = RawDiagnostic::new(tree.text(statement.span), message);
                    found.push(diagnostic.hint("move it to the end of the file"));
                }
            }
            Form::Directive(_) | Form::Invalid => {}
            Form::Label(_) => is_reached = has_code_before,
            _ => {
                has_code_before = true;
                is_reached = !always_jumps(statement);
            }
        }
    }
    found
}

fn always_jumps(statement: &Statement) -> bool {
    match &statement.form {
        Form::Compute(instruction) | Form::Custom(_, instruction) => instruction.always_jumps(),
        Form::Pseudo(pseudo) => matches!(
            pseudo.instructions.last(),
            Some(Instruction::Compute("0;JMP"))
        ),
        _ => false,
    }
}

/// Returns whether the first code in `statements` loads an address and always jumps there.
fn is_goto(statements: &[Statement]) -> bool {
    let mut code = statements
        .iter()
        .filter(|statement| !matches!(statement.form, Form::Directive(_) | Form::Label(_)));
    match code.next() {
        Some(first) if matches!(first.form, Form::Load(_)) => code.next().is_some_and(always_jumps),
        Some(first) => always_jumps(first),
        None => false,
    }
}
