//! Hints for lines that use the syntax of another language or have a common typo. Such a line could
//! mean more than one thing, so no fix is offered.

use super::Context;
use crate::asm::compute::{self, Fields};
use crate::diagnostic::quoted;
use crate::symbol::is_symbol;

/// Returns a hint if `code` has one of these mistakes.
pub fn hint(code: &str, fields: &Fields, context: &Context) -> Option<String> {
    let Fields {
        destination,
        computation,
        jump,
    } = *fields;
    let is_jump = |text: &str| compute::jump(text).is_some();
    let words = || computation.split(|c: char| !c.is_alphanumeric());
    let after_jump = jump.and_then(|jump| jump.split_once([' ', '\t', ',', '@']));
    Some(
        if let Some((register, operand)) = destination.zip(computation.strip_prefix('+')) {
            let [added, copied] = [
                format!("{register}={register}+{operand}"),
                format!("{register}={operand}"),
            ];
            format!(
                "there is no `=+`; {} adds, and {} copies",
                quoted(&added),
                quoted(&copied)
            )
        } else if let Some((label, _)) = code
            .split_once(':')
            .filter(|(label, _)| label.len() > 1 && is_symbol(label))
        {
            format!(
                "a label stands in parentheses, on a line of its own: {}",
                quoted(&format!("({label})"))
            )
        } else if code.starts_with('#') {
            "`@` loads a number or a name, and `//` starts a comment".into()
        } else if let Some(letter) =
            words().find(|word| ["O", "o", "l", "I"].contains(word) && !context.is_known(word))
        {
            format!(
                "`{letter}` is a letter, not the digit {}",
                u8::from(!letter.eq_ignore_ascii_case("o"))
            )
        } else if words().any(|word| word.starts_with("0x") || word.starts_with("0b")) {
            "numbers are decimal, and any but 0, 1 and -1 is loaded with `@`".into()
        } else if is_jump(computation) && destination.is_some() {
            "a jump follows a `;`, as in `D;JGT`".into()
        } else if after_jump.is_some_and(|(jump, rest)| is_jump(jump) && !rest.contains('=')) {
            "a jump goes to the address in A: get the value into D, load the label with `@`, and then jump".into()
        } else if computation.contains(',') && computation.contains('=') {
            "each instruction needs a line of its own".into()
        } else if computation.split_once('=').is_some_and(|(left, right)| {
            compute::destination(left).is_some() && !right.starts_with('=')
        }) {
            "several destinations stand together before one `=`, as in `MD=0`".into()
        } else {
            return None;
        },
    )
}
