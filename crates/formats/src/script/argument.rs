//! Parses the arguments of script commands: variables, values, counts, conditions and output items.

use std::cell::RefCell;

use super::{Emulator, Format, Item, Operand, Variable};
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::integer::digits;
use crate::limits::{CELL_WIDTH, SCRIPT_NAMES, STEPS};
use crate::manifest::Op;
use crate::profile::{KEYBOARD, MEMORY_WORDS};
use crate::vm;

type Result<'a, T> = std::result::Result<T, RawDiagnostic<'a>>;

const LAST_ROM: u16 = MEMORY_WORDS as u16 - 1;

const OPS: [(&str, Op); 6] = [
    ("=", Op::Eq),
    ("<>", Op::Ne),
    ("<", Op::Lt),
    (">", Op::Gt),
    ("<=", Op::Le),
    (">=", Op::Ge),
];
const VM_POINTERS: [&str; 5] = ["sp", "local", "argument", "this", "that"];
const SIGNS: [char; 3] = ['=', '<', '>'];

/// The variables that a script may use.
pub struct Vocabulary {
    pub emulator: Emulator,
    /// The names that a chip's script has used so far.
    pub names: RefCell<Vec<String>>,
}

pub fn variable<'a>(text: &'a str, vocabulary: &Vocabulary) -> Result<'a, Variable> {
    match vocabulary.emulator {
        Emulator::Cpu => cpu_variable(text),
        Emulator::Vm => vm_variable(text),
        Emulator::Chip if text == "time" => Ok(Variable::Time),
        Emulator::Chip => chip_variable(text, &mut vocabulary.names.borrow_mut()),
    }
}

fn chip_variable<'a>(text: &'a str, names: &mut Vec<String>) -> Result<'a, Variable> {
    let position = names
        .iter()
        .position(|known| known == text)
        .unwrap_or(names.len());
    if position == SCRIPT_NAMES {
        return Err(RawDiagnostic::new(
            text,
            format!("the script has more than {SCRIPT_NAMES} variables"),
        ));
    } else if position == names.len() {
        names.push(text.into());
    }
    Ok(Variable::Named(position as u16))
}

fn vm_variable(text: &str) -> Result<'_, Variable> {
    let index = |index| {
        let value = digits(index, 10).and_then(|value| u16::try_from(value).ok());
        value
            .filter(|&value| value <= KEYBOARD)
            .ok_or_else(|| RawDiagnostic::new(index, format!("an index must be in 0..{KEYBOARD}")))
    };
    let indexed = text.strip_suffix(']').and_then(|open| open.split_once('['));
    if let Some(address) = VM_POINTERS.iter().position(|name| *name == text) {
        return Ok(Variable::Ram(address as u16));
    }
    match (text, indexed) {
        ("currentFunction", _) => Ok(Variable::CurrentFunction),
        ("line", _) => Ok(Variable::Line),
        (_, Some(("RAM", at))) => index(at).map(Variable::Ram),
        (_, Some(("temp", at))) => index(at).map(|index| Variable::Ram(vm::TEMP + index)),
        (_, Some(("local", at))) => index(at).map(Variable::Local),
        (_, Some(("argument", at))) => index(at).map(Variable::Argument),
        (_, Some(("this", at))) => index(at).map(Variable::This),
        (_, Some(("that", at))) => index(at).map(Variable::That),
        _ => Err(
            RawDiagnostic::new(text, format!("unknown variable {}", quoted(text))).hint(
                "a VM script has sp, local, argument, this, that, local[i], argument[i], this[i], \
                 that[i], temp[i], RAM[i], currentFunction and line",
            ),
        ),
    }
}

fn cpu_variable(text: &str) -> Result<'_, Variable> {
    let address = |index, memory, last: u16| {
        let address = digits(index, 10)
            .and_then(|index| u16::try_from(index).ok())
            .filter(|&index| index <= last);
        address.ok_or_else(|| {
            RawDiagnostic::new(index, format!("a {memory} address must be in 0..{last}"))
        })
    };
    match (
        text,
        text.strip_suffix(']').and_then(|open| open.split_once('[')),
    ) {
        ("A", _) => Ok(Variable::A),
        ("D", _) => Ok(Variable::D),
        ("PC", _) => Ok(Variable::Pc),
        ("time", _) => Ok(Variable::Time),
        (_, Some(("RAM", index))) => address(index, "RAM", KEYBOARD).map(Variable::Ram),
        (_, Some(("ROM", index))) => address(index, "ROM", LAST_ROM).map(Variable::Rom),
        _ => {
            let diagnostic = RawDiagnostic::new(text, format!("unknown variable {}", quoted(text)));
            Err(diagnostic
                .hint("the variables are A, D, PC, RAM[i], ROM[i] and time; a script knows no names of a program"))
        }
    }
}

/// Parses a 16-bit value. A decimal number may be given as signed or as unsigned.
pub fn value(text: &str) -> Result<'_, i16> {
    let (number, _) = number(text)?;
    if !(i16::MIN.into()..=u16::MAX.into()).contains(&number) {
        return Err(RawDiagnostic::new(
            text,
            format!("{} does not fit 16 bits", quoted(text)),
        ));
    }
    Ok(number as i16)
}

pub fn assignment<'a>(
    name: &'a str,
    text: &'a str,
    vocabulary: &Vocabulary,
) -> Result<'a, (Variable, i16)> {
    let variable = match variable(name, vocabulary)? {
        Variable::Time | Variable::CurrentFunction => {
            return Err(RawDiagnostic::new(name, format!("`{name}` is read-only")));
        }
        Variable::Line => Variable::Pc,
        variable => variable,
    };
    if vocabulary.emulator == Emulator::Vm && name.starts_with("RAM[") {
        // The desktop VM emulator keeps the low 16 bits of any number.
        return Ok((variable, number(text)?.0 as i16));
    }
    match (variable, value(text)?) {
        (Variable::Ram(_), value)
            if VM_POINTERS.contains(&name) && value.cast_unsigned() > KEYBOARD =>
        {
            Err(RawDiagnostic::new(
                text,
                format!("`{name}` must be in 0..{KEYBOARD}"),
            ))
        }
        (Variable::Pc, ..0) => Err(RawDiagnostic::new(
            text,
            format!("{name} must be in 0..{LAST_ROM}"),
        )),
        assignment => Ok(assignment),
    }
}

pub fn count(text: &str) -> Result<'_, u64> {
    let (count, _) = number(text)?;
    match u64::try_from(count) {
        Ok(count) if count <= STEPS => Ok(count),
        _ => Err(RawDiagnostic::new(
            text,
            format!("a repeat count must be in 0..{STEPS}"),
        )),
    }
}

/// Parses `X OP Y`, with or without spaces around OP. If the condition does not have that form, the
/// error points at `keyword`.
pub fn condition<'a>(
    keyword: &'a str,
    words: impl Iterator<Item = &'a str>,
    vocabulary: &Vocabulary,
) -> Result<'a, (Operand, Op, Operand)> {
    let pieces = words.flat_map(|word| {
        let (left, rest) = word.split_at(word.find(SIGNS).unwrap_or(word.len()));
        let (op, right) = rest.split_at(rest.len() - rest.trim_start_matches(SIGNS).len());
        [left, op, right]
    });
    let [left, symbol, right] = pieces
        .filter(|piece| !piece.is_empty())
        .take(4)
        .collect::<Vec<_>>()[..]
    else {
        return Err(RawDiagnostic::new(keyword, "expected `while X OP Y {`"));
    };
    let Some((_, op)) = OPS.into_iter().find(|&(known, _)| known == symbol) else {
        let diagnostic =
            RawDiagnostic::new(symbol, format!("unknown comparison {}", quoted(symbol)));
        return Err(diagnostic.hint(format!(
            "the comparisons are {}",
            OPS.map(|(known, _)| known).join(" ")
        )));
    };
    Ok((operand(left, vocabulary)?, op, operand(right, vocabulary)?))
}

fn operand<'a>(text: &'a str, vocabulary: &Vocabulary) -> Result<'a, Operand> {
    if text.starts_with(char::is_alphabetic) {
        return match variable(text, vocabulary)? {
            Variable::CurrentFunction | Variable::Line => Err(RawDiagnostic::new(
                text,
                format!("hackbuild can show `{text}` in an `output-list`, but cannot compare it"),
            )),
            variable => Ok(Operand::Variable(variable)),
        };
    }
    // Without this check, `RAM[0] < 40000` would silently compare with -25536.
    if matches!(number(text)?, (32768.., 10)) {
        return Err(RawDiagnostic::new(
            text,
            format!(
                "{} is out of range: `while` compares signed 16-bit values",
                quoted(text)
            ),
        ));
    }
    value(text).map(Operand::Value)
}

/// Parses one item of an `output-list`.
pub fn item<'a>(text: &'a str, vocabulary: &Vocabulary) -> Result<'a, Item> {
    if let Some((_, layout)) = text.split_once(']').filter(|_| !text.contains('%'))
        && item(&text.replacen(']', "]%", 1), vocabulary).is_ok()
    {
        let diagnostic = RawDiagnostic::new(layout, "a `%` is missing before this format");
        return Err(diagnostic
            .hint(format!("write {}", quoted(&text.replacen(']', "]%", 1))))
            .fix(&layout[..0], "%"));
    }
    // The default format is that of the desktop emulator, which wrote the course's `.cmp` files.
    let (name, layout) = text.split_once('%').unwrap_or((text, "B1.1.1"));
    let variable = variable(name, vocabulary)?;
    let malformed = || {
        RawDiagnostic::new(layout, format!("{} is not a format", quoted(layout)))
            .hint("write D, X, B or S, then the left padding, the width and the right padding, as in `%D1.6.1`")
    };
    let format = match layout.as_bytes().first() {
        Some(b'D') => Format::Decimal,
        Some(b'X') => Format::Hex,
        Some(b'B') => Format::Binary,
        Some(b'S') => Format::Text,
        _ => return Err(malformed()),
    };
    let sizes: Vec<_> = layout[1..]
        .splitn(4, '.')
        .map(|size| digits(size, 10))
        .collect();
    let [Some(left), Some(width), Some(right)] = sizes[..] else {
        return Err(malformed());
    };
    if left.saturating_add(width).saturating_add(right) > CELL_WIDTH as i128 {
        return Err(RawDiagnostic::new(
            layout,
            format!("a cell is at most {CELL_WIDTH} characters wide"),
        ));
    }
    Ok(Item {
        variable,
        name: name.to_owned(),
        format,
        left: left as usize,
        width: width as usize,
        right: right as usize,
        has_format: text.contains('%'),
    })
}

/// Parses a number, and returns its value and its radix.
fn number(text: &str) -> Result<'_, (i128, u32)> {
    let (radix, rest) = match text.split_at_checked(2) {
        Some(("%X", rest)) => (16, rest),
        Some(("%B", rest)) => (2, rest),
        Some(("%D", rest)) => (10, rest),
        _ => (10, text),
    };
    let number = match rest.strip_prefix('-').filter(|_| radix == 10) {
        Some(magnitude) => digits(magnitude, radix).map(|magnitude| -magnitude),
        None => digits(rest.strip_prefix('+').unwrap_or(rest), radix),
    };
    number.map(|number| (number, radix)).ok_or_else(|| {
        RawDiagnostic::new(text, format!("{} is not a value", quoted(text)))
            .hint("values look like 42, -7, %D-7, %XFF or %B101")
    })
}
