//! Reads `dest=comp;jump`, and finds the nearest legal form of one that is wrong.

use super::hackplus;
use super::operand::is_symbol;
use crate::hack::diagnostic::{Complaint, quoted, similar};
use crate::hack::encoding::{COMPUTATIONS, Compute, JUMPS};
use crate::hack::lines::trim;

/// The three fields as written, trimmed.
pub struct Fields<'a> {
    pub destination: Option<&'a str>,
    pub computation: &'a str,
    pub jump: Option<&'a str>,
}

pub fn parse(code: &str) -> Option<Compute> {
    let fields = Fields::of(code);
    Some(Compute {
        destination: fields.destination.map_or(Some(0), destination)?,
        computation: computation(fields.computation)?,
        jump: fields.jump.map_or(Some(0), jump)?,
    })
}

/// Why `parse` refuses `code`.
pub fn explain(code: &str) -> Complaint<'_> {
    let fields = Fields::of(code);
    if fields.destination.is_none() && !code.contains(';') && is_wordy(code) {
        return unknown_word(code);
    }
    if let Some(form) = with_semicolon(code) {
        return Complaint::new(code, "a jump must follow a `;`").hint(format!("the nearest legal form is `{form}`"));
    }
    let (at, what) = match (fields.destination, fields.jump) {
        (Some(text), _) if destination(text).is_none() => (text, "destination"),
        (_, Some(text)) if computation(fields.computation).is_some() => (text, "jump"),
        _ => (fields.computation, "computation"),
    };
    let message =
        if at.is_empty() { format!("the {what} is missing") } else { format!("{} is not a {what}", quoted(at)) };
    let hint = (what == "computation").then(|| in_a_loop(&fields).or_else(|| through_a(&fields))).flatten();
    let hint = hint.unwrap_or_else(|| {
        format!("the nearest legal form is `{}`", fields.mended(nearest_computation(fields.computation)))
    });
    Complaint::new(at, message).hint(hint)
}

/// The legal instruction, if `code` only has something else, or nothing, in place of its `;`.
fn with_semicolon(code: &str) -> Option<String> {
    let (rest, jump) = code.split_at_checked(code.len().checked_sub(3)?).filter(|_| !code.contains(';'))?;
    let form = format!("{};{jump}", rest.trim_end_matches([':', ',', '.', ' ', '\t']));
    parse(&form).map(|_| form.split_whitespace().collect())
}

/// What to do in place of a multiplication or a division. The nearest legal form alone would pass for a cure.
fn in_a_loop(fields: &Fields) -> Option<String> {
    let (left, right) = fields.computation.split_once(['*', '/', '%'])?;
    let is_operand = |text: &str| ["A", "D", "M"].contains(&text) || text.parse::<u16>().is_ok();
    let (sign, advice) =
        if fields.computation.contains('*') { ('+', "multiply, so add") } else { ('-', "divide, so subtract") };
    (is_operand(left.trim()) && is_operand(right.trim())).then(|| {
        let form = fields.mended(nearest_computation(&format!("{left}{sign}{right}")));
        format!("the CPU cannot {advice} in a loop; the nearest legal form is `{form}`")
    })
}

/// How to compute with a number or a symbol, if that is all that is wrong with the computation.
fn through_a(fields: &Fields) -> Option<String> {
    let is_built_in = |operand: &str| operand.chars().all(|c| "ADMadm".contains(c)) || ["0", "1"].contains(&operand);
    let mut operands = fields.computation.split(['+', '-', '&', '|', '!']).map(str::trim);
    let operand = operands.find(|operand| !is_built_in(operand))?;
    let (register, why) = match operand.parse::<u16>() {
        Ok(_) => ("A", "only 0, 1 and -1 are built in"),
        Err(_) => is_symbol(operand).then_some(("M", "a symbol can only follow `@`"))?,
    };
    let legal: String = fields.computation.replacen(operand, register, 1).split_whitespace().collect();
    computation(&legal)?;
    Some(format!("{why}; write {}, then `{}`", quoted(&format!("@{operand}")), fields.mended(&legal)))
}

impl<'a> Fields<'a> {
    pub fn of(code: &'a str) -> Self {
        let cut =
            |text: &'a str, mark| text.bytes().position(|byte| byte == mark).map(|at| (&text[..at], &text[at + 1..]));
        let (rest, jump) = cut(code, b';').map_or((code, None), |(rest, jump)| (rest, Some(trim(jump))));
        let (destination, rest) = cut(rest, b'=').map_or((None, rest), |(left, rest)| (Some(trim(left)), rest));
        Self { destination, computation: trim(rest), jump: jump.filter(|jump| !jump.is_empty()) }
    }

    /// A legal instruction around `computation`, with what can be saved of the other two fields.
    fn mended(&self, computation: &str) -> String {
        let mut form = String::new();
        for letter in self.destination.unwrap_or_default().chars().map(|c| c.to_ascii_uppercase()) {
            if "ADM".contains(letter) && !form.contains(letter) {
                form.push(letter);
            }
        }
        if self.destination.is_some() {
            form.push_str(if form.is_empty() { "D=" } else { "=" });
        }
        form.push_str(computation);
        match self.jump {
            Some(jump) if jump.eq_ignore_ascii_case("JNZ") => form + ";JNE",
            Some(jump) => form + ";" + similar(jump, JUMPS).unwrap_or("JMP"),
            None => form,
        }
    }
}

/// Whether `code` starts with something that no computation starts with: two letters.
fn is_wordy(code: &str) -> bool {
    code.chars().take(2).filter(|c| c.is_alphabetic()).count() == 2
}

fn unknown_word(code: &str) -> Complaint<'_> {
    let word = code.split_whitespace().next().unwrap_or(code);
    let complaint = Complaint::new(word, format!("{} is not an instruction", quoted(word)));
    if word.eq_ignore_ascii_case("JMP") {
        return complaint.hint(if word == code { "the nearest legal form is `0;JMP`" } else { "did you mean `GOTO`?" });
    }
    match word.strip_suffix(':').filter(|name| is_symbol(name)) {
        Some(name) => complaint.hint(format!("a label is written {}", quoted(&format!("({name})")))),
        None => complaint.suggest(hackplus::mnemonics()),
    }
}

fn destination(text: &str) -> Option<u8> {
    let (letters, length) = squeeze(text)?;
    let bits = letters[..length].iter().try_fold(0, |bits, letter| {
        let bit = 1 << b"MDA".iter().position(|known| known == letter)?;
        (bits & bit == 0).then_some(bits | bit)
    });
    bits.filter(|&bits| bits != 0)
}

fn computation(text: &str) -> Option<u8> {
    let (mut letters, length) = squeeze(text)?;
    if matches!(letters, [b'A' | b'M', b'+' | b'&' | b'|', b'D']) {
        letters.reverse();
    }
    COMPUTATIONS.iter().find(|(name, _)| name.bytes().eq(letters[..length].iter().copied())).map(|&(_, bits)| bits)
}

fn jump(text: &str) -> Option<u8> {
    let (letters, _) = squeeze(text)?;
    (1..).zip(JUMPS).find(|(_, name)| name.as_bytes() == letters).map(|(bits, _)| bits)
}

/// A field without its spaces, and its length. No legal one is longer than three.
fn squeeze(text: &str) -> Option<([u8; 3], usize)> {
    let (mut letters, mut length) = ([0; 3], 0);
    for c in text.chars().filter(|c| !c.is_whitespace()) {
        *letters.get_mut(length)? = u8::try_from(c).ok()?;
        length += 1;
    }
    Some((letters, length))
}

fn nearest_computation(text: &str) -> &'static str {
    let written: String = text.chars().filter(|c| !c.is_whitespace()).take(8).map(|c| c.to_ascii_uppercase()).collect();
    let swapped: String = written.chars().rev().collect();
    let distance = |name: &str| match name == swapped && written.contains(['+', '&', '|']) {
        true => 0,
        false => strsim::osa_distance(&written, name),
    };
    COMPUTATIONS.iter().map(|&(name, _)| name).min_by_key(|name| distance(name)).unwrap_or("0")
}
