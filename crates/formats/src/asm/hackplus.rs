//! Defines each Hack+ mnemonic by the standard instructions that it is lowered to. To add a
//! mnemonic, add a row to `LOWERINGS`.

use super::syntax::{Instruction, Operand, Role, Span, Value};
use crate::diagnostic::RawDiagnostic;

/// The name of the operand that holds a value. Every other operand is an address.
const VALUE: &str = "value";

/// A special instruction in a lowering. It loads its own address, and records that the program ends
/// at that address.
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

/// The lowering of `SET` when the value has a minus sign. The sign is then not part of the operand.
pub const SET_NEGATIVE: Lowering = row(
    "SET",
    &["target", VALUE],
    &["@value", "D=-A", "@target", "M=D"],
);

/// A Hack+ mnemonic, with the names of its operands and the instructions that it expands to.
pub struct Lowering {
    mnemonic: &'static str,
    operands: &'static [&'static str],
    /// In these instructions, `@name` loads the operand that has that name.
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

/// Looks up a mnemonic, ignoring letter case.
pub fn find(mnemonic: &str) -> Option<&'static Lowering> {
    LOWERINGS
        .iter()
        .find(|lowering| lowering.mnemonic.eq_ignore_ascii_case(mnemonic))
}

pub const NO_REGISTERS: &str =
    "a register is used in a plain instruction, as in `M=M+1` or `D;JGT`";

/// Returns whether `operand` is spelt like a register. A Hack+ operand always names a cell, so such
/// an operand is probably a mistake.
pub fn is_register(operand: &str) -> bool {
    ["A", "D", "M"].contains(&operand)
}

/// Returns the label of a `HALT`. `earlier` is the number of `HALT` lines before it.
pub fn halt_label(earlier: usize) -> String {
    format!("__HACKPLUS_HALT_{earlier}")
}

impl Lowering {
    pub fn roles(&self) -> impl Iterator<Item = Role> {
        self.operands.iter().map(|name| role(name))
    }

    /// Checks that `count`, the number of operands on the line `code`, is right for this mnemonic.
    pub fn check_count<'a>(&self, code: &'a str, count: usize) -> Result<(), RawDiagnostic<'a>> {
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
        Err(RawDiagnostic::new(code, message).hint(hint))
    }

    /// Returns the instructions for the `written` operands. A missing operand is loaded as an
    /// invalid operand.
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
