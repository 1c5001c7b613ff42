//! Reads facts about a stopped machine out of a result record, in terms of the program's source.

use hackbuild_formats::asm;
use hackbuild_formats::manifest::LimitOrigin;
use hackbuild_formats::record::{Record, State, Stop};

use crate::assemble::Assembled;
use crate::result::{
    BadEnding, CellValue, Dialect, EndingReason, IllegalInstruction, LimitSetting, Registers,
    SourceLine, Trail, Word,
};

/// How many of the last executed lines a failure keeps.
const LAST_LINES: usize = 10;

/// How many lines of a loop a failure keeps.
const LOOP_LINES: usize = 30;

/// Returns where the step limit is set for a program that has its checks in its own file.
pub(crate) fn limit_setting(program: &Assembled) -> LimitSetting {
    if program.loaded.manifest.limit_origin == LimitOrigin::Cli || program.source.is_image() {
        LimitSetting::CommandLine
    } else {
        LimitSetting::Directive
    }
}

/// Collects the facts about a run that the caller knows not to have ended properly. Returns `None`
/// if the record gives a reason for stopping that is not one of [`EndingReason`].
pub(crate) fn bad_ending(
    record: &Record,
    program: &Assembled,
    setting: LimitSetting,
) -> Option<BadEnding> {
    let manifest = &program.loaded.manifest;
    let state = &record.state;
    let mut blamed_address = Some(state.pc);
    let mut trail = Trail::LastLines(last_lines(record, program));
    let reason = match state.stop {
        Stop::Limit => {
            if let Some(addresses) = record.last_loop() {
                blamed_address = addresses.iter().copied().min();
                trail = loop_trail(&addresses, program);
            }
            EndingReason::StepLimit {
                steps: state.steps,
                setting,
                has_halt: !manifest.halts.is_empty(),
                has_assertions: !manifest.assertions.is_empty(),
            }
        }
        Stop::Outside => {
            blamed_address = record.path().last().copied();
            EndingReason::LeftImage {
                pc: state.pc,
                words: program.loaded.words.len(),
                steps: state.steps,
            }
        }
        Stop::Illegal => EndingReason::Illegal(illegal_instruction(record, program)),
        _ => return None,
    };
    Some(BadEnding {
        reason,
        location: program.location_of(blamed_address),
        trail,
        dialect: dialect(program),
    })
}

fn dialect(program: &Assembled) -> Dialect {
    if !program.source.is_image() && asm::outline(&program.source.blob.text()).is_standard {
        Dialect::Standard
    } else {
        Dialect::Extended
    }
}

pub(crate) fn illegal_instruction(record: &Record, program: &Assembled) -> IllegalInstruction {
    IllegalInstruction {
        word: word(record.word, program),
        address: record.state.pc,
    }
}

pub(crate) fn word(bits: u32, program: &Assembled) -> Word {
    Word {
        bits,
        width: program.loaded.manifest.profile.word_bits(),
    }
}

fn loop_trail(addresses: &[u16], program: &Assembled) -> Trail {
    let mut numbers = line_numbers(addresses, program);
    numbers.sort_unstable();
    numbers.dedup();
    let kept = numbers.len().min(LOOP_LINES);
    Trail::Loop {
        lines: program.source_lines(&numbers[..kept]),
        omitted: numbers.len() - kept,
    }
}

/// Returns the last few source lines that the run executed, oldest first.
pub(crate) fn last_lines(record: &Record, program: &Assembled) -> Vec<SourceLine> {
    let mut numbers = line_numbers(&record.path(), program);
    numbers.dedup();
    program.source_lines(&numbers[numbers.len().saturating_sub(LAST_LINES)..])
}

fn line_numbers(addresses: &[u16], program: &Assembled) -> Vec<u32> {
    addresses
        .iter()
        .filter_map(|&address| program.map.line_of(address))
        .collect()
}

pub(crate) fn registers(state: &State, program: &Assembled) -> Registers {
    let profile = program.loaded.manifest.profile;
    let mut first_cells = Vec::new();
    for (address, word) in (0..).zip(state.ram) {
        first_cells.push(CellValue {
            cell: program.cell(address),
            value: profile.signed(word).into(),
        });
    }
    Registers {
        a: profile.signed(state.a),
        d: profile.signed(state.d),
        pc: state.pc,
        steps: Some(state.steps),
        first_cells,
    }
}
