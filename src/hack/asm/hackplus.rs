//! Hack+: each mnemonic, and the standard instructions that it stands for. A new one is a new row of `LOWERINGS`.

use super::operand::{self, Operand, Role};
use crate::hack::diagnostic::Complaint;
use crate::hack::profile::Profile;

/// The operand that holds a value. Every other one is an address.
const VALUE: &str = "value";

/// As an instruction of a lowering: loads its own address, and records that the program ends there.
const HALT_HERE: &str = "@halt";

/// The mnemonic, its operands, and its instructions, in which `@name` loads the operand of that name.
const LOWERINGS: &[(&str, &[&str], &[&str])] = &[
    ("SET", &["target", VALUE], &["@value", "D=A", "@target", "M=D"]),
    ("MOV", &["target", "source"], &["@source", "D=M", "@target", "M=D"]),
    ("ADD", &["target", "source"], &["@source", "D=M", "@target", "M=D+M"]),
    ("SUB", &["target", "source"], &["@source", "D=M", "@target", "M=M-D"]),
    ("AND", &["target", "source"], &["@source", "D=M", "@target", "M=D&M"]),
    ("OR", &["target", "source"], &["@source", "D=M", "@target", "M=D|M"]),
    ("CLR", &["target"], &["@target", "M=0"]),
    ("INC", &["target"], &["@target", "M=M+1"]),
    ("DEC", &["target"], &["@target", "M=M-1"]),
    ("NEG", &["target"], &["@target", "M=-M"]),
    ("NOT", &["target"], &["@target", "M=!M"]),
    ("NOP", &[], &["0"]),
    ("GOTO", &["label"], &["@label", "0;JMP"]),
    ("JEQ", &["target", "label"], &["@target", "D=M", "@label", "D;JEQ"]),
    ("JNE", &["target", "label"], &["@target", "D=M", "@label", "D;JNE"]),
    ("JNZ", &["target", "label"], &["@target", "D=M", "@label", "D;JNE"]),
    ("JGT", &["target", "label"], &["@target", "D=M", "@label", "D;JGT"]),
    ("JGE", &["target", "label"], &["@target", "D=M", "@label", "D;JGE"]),
    ("JLT", &["target", "label"], &["@target", "D=M", "@label", "D;JLT"]),
    ("JLE", &["target", "label"], &["@target", "D=M", "@label", "D;JLE"]),
    ("HALT", &[], &[HALT_HERE, "0;JMP"]),
];

pub enum Step<'a> {
    Load { text: &'a str, operand: Operand<'a>, role: Role },
    Compute(&'static str),
    Halt,
}

pub fn mnemonics() -> impl Iterator<Item = &'static str> {
    LOWERINGS.iter().map(|&(mnemonic, ..)| mnemonic)
}

/// The steps of `code`, or `None` if it does not start with a mnemonic.
pub fn lower(code: &str, profile: Profile) -> Result<Option<Vec<Step<'_>>>, Complaint<'_>> {
    let (word, rest) = code.split_once(char::is_whitespace).unwrap_or((code, ""));
    let Some(&(mnemonic, names, instructions)) = LOWERINGS.iter().find(|row| row.0.eq_ignore_ascii_case(word)) else {
        return Ok(None);
    };
    let operands: Vec<&str> = if rest.is_empty() { Vec::new() } else { rest.split(',').map(str::trim).collect() };
    if operands.len() != names.len() {
        let plural = if names.len() == 1 { "" } else { "s" };
        let message = format!("`{mnemonic}` takes {} operand{plural}, not {}", names.len(), operands.len());
        let mut hint = format!("write `{}`", format!("{mnemonic} {}", names.join(", ")).trim_end());
        if let Some(jump) = instructions.last().filter(|last| last.starts_with("D;") && operands.is_empty()) {
            hint += &format!(", or `{jump}` to test D");
        }
        return Err(Complaint::new(code, message).hint(hint));
    }
    let step = |&instruction: &&'static str| {
        let name = instruction.strip_prefix('@');
        match names.iter().position(|&known| Some(known) == name) {
            Some(index) => {
                let (text, role) = (operands[index], if name == Some(VALUE) { Role::Value } else { Role::Address });
                Ok(Step::Load { text, operand: operand::parse(text, role, profile)?, role })
            }
            None if instruction == HALT_HERE => Ok(Step::Halt),
            None => Ok(Step::Compute(instruction)),
        }
    };
    instructions.iter().map(step).collect::<Result<_, _>>().map(Some)
}
