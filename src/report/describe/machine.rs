//! The words for a stopped machine, which the failures of programs, cases and scripts share.

use std::fmt::Display;

use hackbuild_formats::ending;
use hackbuild_formats::profile::KEYBOARD;
use hackbuild_pipeline::result::{
    BadEnding, Dialect, EndingReason, IllegalInstruction, LimitSetting, Operand, Registers,
    SourceLine, Trail, Word,
};

/// How a program in the course's own assembly language ends.
pub(super) const END_LOOP: &str = "the loop `(END)`, `@END`, `0;JMP`";

pub(super) fn operand(operand: &Operand) -> String {
    match operand {
        Operand::Cell(cell) => cell.to_string(),
        Operand::Named(name) => name.clone(),
    }
}

pub(super) fn hex(word: &Word) -> String {
    let digits = word.width as usize / 4;
    format!("0x{:0digits$X}", word.bits)
}

pub(super) fn illegal_instruction(illegal: &IllegalInstruction) -> String {
    let word = hex(&illegal.word);
    let address = illegal.address;
    format!("illegal instruction {word} at ROM address {address}")
}

/// Returns one line for A, D and PC, and one line for R0 to R7.
pub(super) fn registers(registers: &Registers) -> [String; 2] {
    let Registers { a, d, pc, .. } = registers;
    let mut first_line = format!("A = {a}  D = {d}  PC = {pc}");
    if let Some(steps) = registers.steps {
        first_line += &format!(", after {steps} steps");
    }
    let mut cells = Vec::new();
    for entry in &registers.first_cells {
        cells.push(match &entry.cell.name {
            Some(name) => format!("{name} = {}", entry.value),
            None => format!("R{} = {}", entry.cell.address, entry.value),
        });
    }
    [first_line, cells.join("  ")]
}

pub(super) fn trail(trail: &Trail) -> Vec<String> {
    match trail {
        Trail::LastLines(lines) => last_lines(lines),
        Trail::Loop { lines, omitted } => {
            let mut notes = listing("it was in this loop:", lines);
            if *omitted > 0 {
                notes.push(format!("  and {omitted} more lines"));
            }
            notes
        }
    }
}

pub(super) fn last_lines(lines: &[SourceLine]) -> Vec<String> {
    listing("the last lines executed:", lines)
}

fn listing(heading: &str, lines: &[SourceLine]) -> Vec<String> {
    if lines.is_empty() {
        return Vec::new();
    }
    let mut notes = vec![heading.to_owned()];
    for SourceLine { number, text } in lines {
        notes.push(format!("{number:>6} | {text}"));
    }
    notes
}

pub(super) fn ending_message(reason: &EndingReason) -> String {
    match reason {
        EndingReason::StepLimit { steps, .. } => step_limit_message(*steps),
        EndingReason::LeftImage { .. } => ending::LEFT_THE_IMAGE.to_owned(),
        EndingReason::Illegal(illegal) => illegal_instruction(illegal),
    }
}

pub(super) fn step_limit_message(steps: u64) -> String {
    format!("maximum step limit reached: the program had not ended after {steps} steps")
}

pub(super) fn bad_memory_address(a: impl Display) -> String {
    format!("M is used while A is {a}, an address outside 0..{KEYBOARD}")
}

pub(super) fn bad_jump_address(a: impl Display) -> String {
    format!("this jumps while A is {a}, which is no address in ROM")
}

/// Says how a program came to be at `pc`, outside its image.
pub(super) fn left_image_hint(ending: &BadEnding, pc: u16, words: usize, steps: u64) -> String {
    if usize::from(pc) == words {
        let end = proper_end(ending.dialect);
        format!("it ran past its last instruction; end the program with {end}")
    } else if steps == 0 {
        format!("it starts at {pc}, and the image has {words} words")
    } else {
        format!("this jumps to {pc}, and the image has {words} words")
    }
}

pub(super) fn proper_end(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Standard => END_LOOP,
        Dialect::Extended => "`HALT`",
    }
}

pub(super) fn limit_directive(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Standard => "//! .max_steps",
        Dialect::Extended => ".max_steps",
    }
}

pub(super) fn how_to_raise_limit(setting: &LimitSetting, dialect: Dialect) -> String {
    let way = match setting {
        LimitSetting::CommandLine => "`--max-steps`".to_owned(),
        LimitSetting::Directive => format!("`{} N` or `--max-steps`", limit_directive(dialect)),
        LimitSetting::CasesFile(path) => format!("`.max_steps N` in {path}, or with `--max-steps`"),
        LimitSetting::Fixed => {
            return "the test sets the limit, so the program must end in fewer steps".to_owned();
        }
    };
    format!("if it needs more, raise the limit with {way}")
}
