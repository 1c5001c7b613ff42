//! The words for a live run that a fault has ended.

use hackbuild_formats::runner_input::{LiveEnding, Position};
use hackbuild_pipeline::LiveProgram;
use hackbuild_pipeline::result::{IllegalInstruction, Word};

use super::{machine, vm};

/// Returns `None` if the run goes on, or has ended as a program may.
pub fn live_fault(program: &LiveProgram, position: Position) -> Option<String> {
    let Position { a, pc, .. } = position;
    Some(match (position.ending?, program) {
        (LiveEnding::Finished, _) => return None,
        (LiveEnding::Refused(bits), LiveProgram::Hack(program)) => {
            let width = program.loaded.manifest.profile.word_bits();
            machine::illegal_instruction(&IllegalInstruction {
                word: Word { bits, width },
                address: pc,
            })
        }
        (LiveEnding::Refused(code), LiveProgram::Vm(linked)) => {
            match linked.fault_at(pc, code, a as i16) {
                Some(fault) => vm::fault_problem(&fault).diagnostic.message,
                None => "the VM refused this command".into(),
            }
        }
        (LiveEnding::BadMemoryAddress, _) => machine::bad_memory_address(a),
        (LiveEnding::BadJumpAddress, _) => machine::bad_jump_address(a),
    })
}
