//! Runs a linked program on the VM's runner without a script of the user's.

use hackbuild_engine::graph::Fault;
use hackbuild_formats::limits::STEPS;
use hackbuild_formats::record::Record;
use hackbuild_formats::runner_input::{self, Instrumentation};
use hackbuild_formats::script::{Command, Emulator, Script, Variable};
use hackbuild_formats::vm::FaultKind;

use super::LinkedVm;
use super::facts::VmFault;

impl LinkedVm {
    /// Returns the runner's input that sets some variables and then does `run`. With `can_end`, the
    /// run ends when the program does.
    pub(crate) fn runner_input(
        &self,
        sets: &[(Variable, i16)],
        run: Command,
        can_end: bool,
        instrumentation: Option<&Instrumentation>,
    ) -> Vec<u8> {
        let script = Script::of_run(Emulator::Vm, sets, run);
        let image = self.program.image(can_end);
        runner_input::script(&script, &[&image], &|_| 0, STEPS, instrumentation)
    }

    /// Reads the fault from the record of a run in which the model refused a command.
    pub(crate) fn fault(&self, record: &Record) -> Result<VmFault, Fault> {
        self.fault_at(record.state.pc, record.word, record.state.a as i16)
            .ok_or_else(|| Fault::Crash("the VM's runner reported an unknown fault".into()))
    }

    /// Returns the fault with this `code` of the command at `pc`, unless the code is unknown.
    pub fn fault_at(&self, pc: u16, code: u32, value: i16) -> Option<VmFault> {
        Some(VmFault {
            kind: FaultKind::of(code)?,
            value,
            location: self.location_of(pc),
            site: self.site(pc),
        })
    }
}

/// One step of a traced run.
pub(crate) struct TracedStep {
    pub step: u64,
    pub address: u16,
    /// The cells that the command wrote, in order, each with its value.
    pub stores: Vec<(u16, i16)>,
    /// The next command and the top of the stack, unless the model refused this command.
    pub after: Option<(u16, i16)>,
}

/// Groups the entries of a trace by step. `sail/harness/vm.sail` describes the entries.
pub(crate) fn traced_steps(entries: &[[i64; 5]]) -> Vec<TracedStep> {
    let mut steps = Vec::new();
    for entries in entries.chunk_by(|one, next| one[0] == next[0]) {
        let mut traced = TracedStep {
            step: entries[0][0] as u64,
            address: entries[0][1] as u16,
            stores: Vec::new(),
            after: None,
        };
        for &[_, _, address, value, is_store] in entries {
            let pair = (address as u16, value as i16);
            if is_store == 1 {
                traced.stores.push(pair);
            } else {
                traced.after = Some(pair);
            }
        }
        steps.push(traced);
    }
    steps
}
