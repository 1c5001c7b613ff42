//! A VM program that has no script. It passes if it ends without a fault and without a call of
//! `Sys.error`. A program that is only to be played passes as soon as it has been linked.

use hackbuild_engine::dependencies;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::limits::VM_STEPS;
use hackbuild_formats::profile::{HEAP, STACK};
use hackbuild_formats::record::Stop;
use hackbuild_formats::runner_input::Instrumentation;
use hackbuild_formats::script::{Command, Variable};
use hackbuild_formats::vm::{Frame, POINTERS, read_assignment};
use hackbuild_project::{Kind, VmProgram};
use serde::Serialize;

use crate::assemble::Denied;
use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle, RUNNER_STAGE, Resolved, StageInfo};
use crate::kinds::TestContext;
use crate::replay::vm::{VmRerun, VmRunKind, call_of_sys_error};
use crate::replay::{CauseRequest, Observation};
use crate::result::{AssemblyError, Failure, Stopped, TestResult, Tested, VmEnding, VmFailure};
use crate::vm::{self, LinkedVm};

/// How many words from the top of the stack a run prints.
const PRINTED_WORDS: i64 = 8;

pub fn plan(test: &TestContext, program: &VmProgram) -> Handle<Tested> {
    let is_played = test.spec.kind == Kind::Vm { is_played: true };
    let stage = RunVmProgram {
        sets: test.options.sets.clone(),
        max_steps: (!is_played).then_some(test.options.max_steps.unwrap_or(VM_STEPS)),
        denied: test.options.denied(),
    };
    let inputs = RunVmInputs {
        program: vm::plan(test, program),
        runner: test.shared.vm_runner.clone(),
    };
    Handle::new(&test.owner, stage, inputs)
}

#[derive(Serialize)]
struct RunVmProgram {
    /// The arguments of `--set`.
    sets: Vec<String>,
    /// This is `None` if the program is not to be run yet.
    max_steps: Option<u64>,
    denied: Denied,
}

dependencies! {
    pub struct RunVmInputs in Environment {
        program: Handle<LinkedVm>,
        runner: Handle<Executable>,
    }
}

impl Stage<Environment> for RunVmProgram {
    type Inputs = RunVmInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        RUNNER_STAGE
    }

    fn run(&self, inputs: Resolved<RunVmInputs>, context: &Context) -> Result<Tested, Stopped> {
        let program = inputs.program;
        self.denied.check(&program.warnings)?;
        let sets = self.values()?;
        let mut tested = Tested::from(TestResult::passed(Vec::new()));
        let mut steps = 0;
        if let Some(max_steps) = self.max_steps {
            let instrumentation = Instrumentation {
                ram_words: HEAP,
                ..Instrumentation::default()
            };
            let input = program.runner_input(
                &sets,
                Command::ticks(max_steps),
                true,
                Some(&instrumentation),
            );
            let observation = Observation::of(&inputs.runner, input, instrumentation, 0, context)?;
            steps = observation.record.state.steps;
            match bad_ending(&program, &observation)? {
                Some(reason) => {
                    let failure = VmFailure {
                        reason,
                        cause: None,
                    };
                    tested.result = Failure::Vm(failure.into()).into();
                    tested.result.facts_mut().provenance = program.provenance.clone();
                }
                None => tested.output = final_state(observation.decode()?.ram),
            }
            tested.result.facts_mut().steps = Some(steps);
        }
        tested.result.add_warnings(program.warnings.clone());
        let rerun = VmRerun {
            kind: VmRunKind::Program(sets),
            steps,
            program,
            cause_request: tested.result.verdict().is_bad().then(CauseRequest::default),
        };
        tested.rerun = Some(rerun.into());
        Ok(tested)
    }
}

impl RunVmProgram {
    fn values(&self) -> Result<Vec<(Variable, i16)>, AssemblyError> {
        let read = |argument: &String| {
            read_assignment(argument).map_err(|error| AssemblyError::InvalidSet {
                argument: argument.clone(),
                error,
            })
        };
        self.sets.iter().map(read).collect()
    }
}

fn bad_ending(program: &LinkedVm, run: &Observation) -> Result<Option<VmEnding>, Stopped> {
    let state = &run.record.state;
    if state.stop == Stop::Illegal {
        return Ok(Some(VmEnding::Fault(program.fault(&run.record)?.into())));
    }
    let ram = run.decode()?.ram;
    let frames = program.program.call_stack(state.pc, ram);
    let innermost_own = |frames: &[_]| {
        let mut addresses = frames.iter().map(|frame: &Frame| frame.address);
        program.location_of(
            addresses
                .find(|&each| program.is_own(each))
                .unwrap_or(state.pc),
        )
    };
    Ok(match call_of_sys_error(program, &frames, ram) {
        Some((code, callers)) => Some(VmEnding::SysError(innermost_own(callers), code)),
        None if state.stop == Stop::Halt => None,
        None => Some(VmEnding::StepLimit(innermost_own(&frames), state.steps)),
    })
}

/// Returns what a run prints at its end, as a Hack program's driver prints its registers.
fn final_state(ram: &[i64]) -> String {
    let mut text = "RUN COMPLETE\n".to_owned();
    for (name, value) in POINTERS.iter().zip(ram) {
        text += &format!("{name:4} = {value}\n");
    }
    let top = ram[0].clamp(STACK.into(), HEAP.into());
    for address in (top - PRINTED_WORDS).max(STACK.into())..top {
        text += &format!("RAM[{address}] = {}\n", ram[address as usize]);
    }
    text
}
