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

    if let Some(register) = destination
        && let Some(operand) = computation.strip_prefix('+')
    {
        let added = quoted(&format!("{register}={register}+{operand}"));
        let copied = quoted(&format!("{register}={operand}"));
        return Some(format!(
            "there is no `=+`; {added} adds, and {copied} copies"
        ));
    }
    if let Some((label, _)) = code.split_once(':')
        && label.len() > 1
        && is_symbol(label)
    {
        let corrected = quoted(&format!("({label})"));
        return Some(format!(
            "a label stands in parentheses, on a line of its own: {corrected}"
        ));
    }
    if code.starts_with('#') {
        return Some("`@` loads a number or a name, and `//` starts a comment".into());
    }
    for word in words() {
        let digit = match word {
            "O" | "o" => 0,
            "l" | "I" => 1,
            _ => continue,
        };
        if !context.is_known(word) {
            return Some(format!("`{word}` is a letter, not the digit {digit}"));
        }
    }
    if words().any(|word| word.starts_with("0x") || word.starts_with("0b")) {
        return Some("numbers are decimal, and any but 0, 1 and -1 is loaded with `@`".into());
    }
    if is_jump(computation) && destination.is_some() {
        return Some("a jump follows a `;`, as in `D;JGT`".into());
    }
    if let Some(field) = jump
        && let Some((jump, rest)) = field.split_once([' ', '\t', ',', '@'])
        && is_jump(jump)
        && !rest.contains('=')
    {
        let hint = "a jump goes to the address in A: get the value into D, \
                    load the label with `@`, and then jump";
        return Some(hint.into());
    }
    if computation.contains(',') && computation.contains('=') {
        return Some("each instruction needs a line of its own".into());
    }
    if let Some((left, right)) = computation.split_once('=')
        && compute::destination(left).is_some()
        && !right.starts_with('=')
    {
        return Some("several destinations stand together before one `=`, as in `MD=0`".into());
    }
    None
}
