//! Reads the names by which the command line and the debugger refer to the VM's memory.

use super::{POINTERS, TEMP, TEMP_CELLS};
use crate::diagnostic::{Diagnostic, RawDiagnostic, quoted};
use crate::manifest::Op;
use crate::profile::KEYBOARD;
use crate::state::{Condition, Side, Variable};

/// The comparisons of a condition. A sign comes before any shorter sign that it starts with.
const COMPARISONS: [(&str, Op); 6] = [
    ("==", Op::Eq),
    ("!=", Op::Ne),
    ("<=", Op::Le),
    (">=", Op::Ge),
    ("<", Op::Lt),
    (">", Op::Gt),
];

/// Reads a number, a pointer such as `SP`, `KBD`, or a cell such as `RAM[8000]`, `local 2` or
/// `local[2]`.
pub fn read_side(text: &str) -> Result<Side, String> {
    let text = text.trim();
    if let Ok(number) = text.parse::<i16>() {
        return Ok(Side::Number(number.into()));
    } else if let Some(address) = POINTERS.iter().position(|name| *name == text) {
        return Ok(Side::Variable(Variable::Ram(address as u16)));
    }
    let (name, index) = text.split_once([' ', '[']).unwrap_or((text, ""));
    let index = index.trim_end_matches(']').trim().parse::<u16>();
    Ok(Side::Variable(match (name, index) {
        _ if text == "KBD" => Variable::Ram(KEYBOARD),
        ("RAM", Ok(address @ ..=KEYBOARD)) => Variable::Ram(address),
        ("temp", Ok(index @ ..TEMP_CELLS)) => Variable::Ram(TEMP + index),
        ("local", Ok(index @ ..=KEYBOARD)) => Variable::Local(index),
        ("argument", Ok(index @ ..=KEYBOARD)) => Variable::Argument(index),
        ("this", Ok(index @ ..=KEYBOARD)) => Variable::This(index),
        ("that", Ok(index @ ..=KEYBOARD)) => Variable::That(index),
        _ => {
            return Err(format!(
                "{} is not a 16-bit number, a pointer, KBD, or a cell such as RAM[8000] or local[2]",
                quoted(text)
            ));
        }
    }))
}

/// Reads a condition such as `local 0 > 3`.
pub fn read_condition(text: &str) -> Result<Condition, String> {
    for (sign, op) in COMPARISONS {
        if let Some((left, right)) = text.split_once(sign) {
            return Ok(Condition(read_side(left)?, op, read_side(right)?));
        }
    }
    Err("expected a comparison, such as `local 0 > 3`".into())
}

/// Reads an argument of `--set`, such as `RAM[8000]=13`.
pub fn read_assignment(text: &str) -> Result<(Variable, i16), Box<Diagnostic>> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let message = match (read_side(name), read_side(value)) {
        (Ok(Side::Variable(variable)), Ok(Side::Number(value))) => {
            return Ok((variable, value as i16));
        }
        (Err(message), _) | (_, Err(message)) => message,
        _ => "expected a cell and a number, such as RAM[8000]=13".into(),
    };
    Err(RawDiagnostic::new(text, message).into_error(text).into())
}
