//! Hack+: each mnemonic, and the standard instructions that it stands for. A new one is a new row of `LOWERINGS`.

use super::syntax::{Instruction, Operand, Role, Span, Value};
use crate::diagnostic::Complaint;

/// The operand that holds a value. Every other one is an address.
const VALUE: &str = "value";

/// As an instruction of a lowering: loads its own address, and records that the program ends there.
const HALT_HERE: &str = "@halt";

const LOWERINGS: &[Lowering] = &[
    row(
        "SET",
        &["target", VALUE],
        &["@value", "D=A", "@target", "M=D"],
    ),
    row(
        "MOV",
        &["target", "source"],
        &["@source", "D=M", "@target", "M=D"],
    ),
    row(
        "ADD",
        &["target", "source"],
        &["@source", "D=M", "@target", "M=D+M"],
    ),
    row(
        "SUB",
        &["target", "source"],
        &["@source", "D=M", "@target", "M=M-D"],
    ),
    row(
        "AND",
        &["target", "source"],
        &["@source", "D=M", "@target", "M=D&M"],
    ),
    row(
        "OR",
        &["target", "source"],
        &["@source", "D=M", "@target", "M=D|M"],
    ),
    row("CLR", &["target"], &["@target", "M=0"]),
    row("INC", &["target"], &["@target", "M=M+1"]),
    row("DEC", &["target"], &["@target", "M=M-1"]),
    row("NEG", &["target"], &["@target", "M=-M"]),
    row("NOT", &["target"], &["@target", "M=!M"]),
    row("NOP", &[], &["0"]),
    row("GOTO", &["label"], &["@label", "0;JMP"]),
    row(
        "JEQ",
        &["target", "label"],
        &["@target", "D=M", "@label", "D;JEQ"],
    ),
    row(
        "JNE",
        &["target", "label"],
        &["@target", "D=M", "@label", "D;JNE"],
    ),
    row(
        "JNZ",
        &["target", "label"],
        &["@target", "D=M", "@label", "D;JNE"],
    ),
    row(
        "JGT",
        &["target", "label"],
        &["@target", "D=M", "@label", "D;JGT"],
    ),
    row(
        "JGE",
        &["target", "label"],
        &["@target", "D=M", "@label", "D;JGE"],
    ),
    row(
        "JLT",
        &["target", "label"],
        &["@target", "D=M", "@label", "D;JLT"],
    ),
    row(
        "JLE",
        &["target", "label"],
        &["@target", "D=M", "@label", "D;JLE"],
    ),
    row("HALT", &[], &[HALT_HERE, "0;JMP"]),
];

/// Stands in for the first row where the value has a minus sign, which is then no part of the operand.
pub const SET_NEGATIVE: Lowering = row(
    "SET",
    &["target", VALUE],
    &["@value", "D=-A", "@target", "M=D"],
);

pub struct Lowering {
    mnemonic: &'static str,
    operands: &'static [&'static str],
    /// `@name` loads the operand of that name.
    instructions: &'static [&'static str],
}

const fn row(
    mnemonic: &'static str,
    operands: &'static [&str],
    instructions: &'static [&str],
) -> Lowering {
    Lowering {
        mnemonic,
        operands,
        instructions,
    }
}

pub fn mnemonics() -> impl Iterator<Item = &'static str> {
    LOWERINGS.iter().map(|lowering| lowering.mnemonic)
}

pub fn find(mnemonic: &str) -> Option<&'static Lowering> {
    LOWERINGS
        .iter()
        .find(|lowering| lowering.mnemonic.eq_ignore_ascii_case(mnemonic))
}

pub const NO_REGISTERS: &str =
    "a register is used in a plain instruction, as in `M=M+1` or `D;JGT`";

/// An operand is a cell's name, even if a register has that name too.
pub fn is_register(operand: &str) -> bool {
    ["A", "D", "M"].contains(&operand)
}

/// The label of a `HALT` that has `earlier` others before it.
pub fn halt_label(earlier: usize) -> String {
    format!("__HACKPLUS_HALT_{earlier}")
}

impl Lowering {
    pub fn roles(&self) -> impl Iterator<Item = Role> {
        self.operands.iter().map(|name| role(name))
    }

    /// Whether the line `code`, which has `count` operands, has the right number.
    pub fn check_count<'a>(&self, code: &'a str, count: usize) -> Result<(), Complaint<'a>> {
        let Self {
            mnemonic,
            operands,
            instructions,
        } = self;
        if count == operands.len() {
            return Ok(());
        }
        let plural = if operands.len() == 1 { "" } else { "s" };
        let message = format!(
            "`{mnemonic}` takes {} operand{plural}, not {count}",
            operands.len()
        );
        let mut hint = format!(
            "write `{}`",
            format!("{mnemonic} {}", operands.join(", ")).trim_end()
        );
        if let Some(jump) = instructions
            .last()
            .filter(|last| last.starts_with("D;") && count < 2)
        {
            hint += &format!(
                ", or {}`{jump}` to test D",
                if count == 1 { "`@label` and then " } else { "" }
            );
        }
        Err(Complaint::new(code, message).hint(hint))
    }

    /// An operand that `written` lacks is loaded as an invalid one.
    pub fn instructions(&self, written: &[Operand]) -> Vec<Instruction> {
        let missing = Operand {
            span: Span::default(),
            value: Value::Invalid,
        };
        let lower = |&instruction: &&'static str| {
            let name = instruction.strip_prefix('@');
            match self.operands.iter().position(|&known| Some(known) == name) {
                Some(index) => Instruction::Load(
                    *written.get(index).unwrap_or(&missing),
                    role(self.operands[index]),
                ),
                None if instruction == HALT_HERE => Instruction::LoadOwnAddress,
                None => Instruction::Compute(instruction),
            }
        };
        self.instructions.iter().map(lower).collect()
    }
}

fn role(operand: &str) -> Role {
    if operand == VALUE {
        Role::Value
    } else {
        Role::Address
    }
}
