//! The stages that repeat a run on the VM: for the cause of a failure, for `--trace-steps` and
//! `--screen`, and for a debugger.

use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Stage};
use hackbuild_formats::limits::STEPS;
use hackbuild_formats::profile::{HEAP, KEYBOARD};
use hackbuild_formats::runner_input::Instrumentation;
use hackbuild_formats::script::{Command, Variable};
use hackbuild_formats::vm::{Frame, POINTERS, SYS_ERROR};
use hackbuild_project::VmProgram;
use serde::Serialize;

use super::inspect::{Inspection, Step, StepState};
use super::live::{Launch, LiveProgram};
use super::wrong_row::RowContext;
use super::{CauseRequest, Finished, Observation};
use crate::cc::Executable;
use crate::environment::{
    Context, Environment, Handle, Needs, RUNNER_STAGE, StageInfo, UNCACHED_STAGE,
};
use crate::kinds::script::Script;
use crate::result::{Stopped, Tested, VmCause, VmWrite};
use crate::vm::LinkedVm;
use crate::vm::run::traced_steps;

/// How many of the innermost calls a cause keeps.
const MOST_CALLS: usize = 8;

/// If no cell is known to be wrong, a cause keeps the last [`MOST_WRITES`] writes that the last
/// [`WRITING_STEPS`] steps made.
const MOST_WRITES: usize = 5;
const WRITING_STEPS: u64 = 20;

/// A VM program gets this many times as many extra steps as a Hack program does, to show that it is
/// merely slow. A slow `Math` class can need seven times the steps of its script.
const EXTRA_STEPS_FACTOR: u64 = 4;

/// Everything that is needed to repeat a run on the VM.
pub struct VmRerun {
    pub(crate) kind: VmRunKind,
    /// How many steps the run takes up to a script's first wrong row, or else up to its end.
    pub(crate) steps: u64,
    /// The program that is running after those steps.
    pub(crate) program: Arc<LinkedVm>,
    /// This is `None` if the test passed, or if repeating its run would not explain the failure.
    pub(crate) cause_request: Option<CauseRequest>,
}

pub(crate) enum VmRunKind {
    /// A program by itself, with the values that are set before it starts.
    Program(Vec<(Variable, i16)>),
    /// A script, with each program that it loads.
    Script(Arc<Script<VmProgram>>, Vec<Arc<LinkedVm>>),
}

impl VmRerun {
    fn runner_input(&self, instrumentation: &Instrumentation) -> Vec<u8> {
        match &self.kind {
            VmRunKind::Program(sets) => {
                let run = Command::ticks(STEPS);
                self.program
                    .runner_input(sets, run, true, Some(instrumentation))
            }
            VmRunKind::Script(script, programs) => {
                script.runner_input(programs, Some(instrumentation))
            }
        }
    }

    /// Repeats the run up to `last_step`.
    fn observe(
        &self,
        last_step: u64,
        instrumentation: Instrumentation,
        runner: &Executable,
        context: &Context,
    ) -> Result<Observation, Fault> {
        let instrumentation = Instrumentation {
            last_step: Some(last_step),
            ..instrumentation
        };
        Observation::of(
            runner,
            self.runner_input(&instrumentation),
            instrumentation,
            0,
            context,
        )
    }
}

/// Returns the argument of `Sys.error` and the frames of its callers, if that function is running.
pub(crate) fn call_of_sys_error<'a>(
    program: &LinkedVm,
    frames: &'a [Frame],
    ram: &[i64],
) -> Option<(i64, &'a [Frame])> {
    let is_in_sys_error =
        |frame: &Frame| program.program.function_at(frame.address) == Some(SYS_ERROR);
    let position = frames.iter().rposition(is_in_sys_error)?;
    let code = ram.get(usize::try_from(frames[position].arguments).ok()?)?;
    Some((*code, &frames[position + 1..]))
}

/// Gives the result of a failed test again, with the cause of the failure added.
#[derive(Serialize)]
pub struct FindVmCause(pub Finished<VmRerun>);

impl Stage<Environment> for FindVmCause {
    type Inputs = Handle<Executable>;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("cause"),
            cost: 1,
            needs: Needs::NOTHING,
        }
    }

    fn run(&self, runner: Arc<Executable>, context: &Context) -> Result<Tested, Stopped> {
        let rerun = &*self.0.rerun;
        let request = rerun.cause_request.as_ref();
        let request = request.expect("this stage is planned only for a run that asks for it");
        let mut tested = (*self.0.tested).clone();
        let cause = find_cause(rerun, request, &runner, context)?;
        tested.result.set_vm_cause(cause);
        Ok(tested)
    }
}

fn find_cause(
    rerun: &VmRerun,
    request: &CauseRequest,
    runner: &Executable,
    context: &Context,
) -> Result<VmCause, Fault> {
    let program = &*rerun.program;
    let row = match (&rerun.kind, &request.row) {
        (VmRunKind::Script(script, _), Some(wrong)) => {
            Some(RowContext::new(&script.runnable.script, wrong))
        }
        _ => None,
    };
    let watch = request
        .wrong_cells
        .first()
        .filter(|_| request.wants_culprit);
    let instrumentation = Instrumentation {
        traced_after: Some(rerun.steps.saturating_sub(WRITING_STEPS)),
        ram_words: HEAP,
        watches: watch.copied().into_iter().collect(),
        more_ticks: row
            .as_ref()
            .map_or(0, |row| EXTRA_STEPS_FACTOR * row.extra_ticks()),
        row: row.iter().flat_map(RowContext::columns).collect(),
        ..Instrumentation::default()
    };
    let observation = rerun.observe(rerun.steps, instrumentation, runner, context)?;
    let observations = observation.decode()?;
    let mut frames = program
        .program
        .call_stack(observations.pc, observations.ram);
    let mut cause = VmCause {
        wrong_cell: watch.map(|watch| program.cell(watch.address)),
        error_code: call_of_sys_error(program, &frames, observations.ram).map(|(code, _)| code),
        pointers: observations.ram[..POINTERS.len()].into(),
        missing_steps: row.and_then(|row| row.missing_ticks(&observations)),
        ..VmCause::default()
    };
    let write = |step, command, address, value| VmWrite {
        step,
        cell: program.cell(address),
        value,
        site: program.site(command),
    };

    if watch.is_none() {
        for step in traced_steps(observations.steps) {
            // Almost every command moves SP.
            let stores = step.stores.iter().filter(|(address, _)| *address != 0);
            let writes = stores
                .map(|&(address, value)| write(step.step, step.address, address, value.into()));
            cause.writes.extend(writes);
        }
        cause
            .writes
            .drain(..cause.writes.len().saturating_sub(MOST_WRITES));
    } else {
        let stores = observations.writes(0);
        let writes = stores
            .iter()
            .map(|each| write(each.step, each.pc, each.address, each.value));
        cause.writes = writes.collect();
        // A call of `Sys.error`, or a program that is still at work, explains more than a write.
        if let Some(last) = stores.last()
            && cause.error_code.is_none()
            && cause.missing_steps.is_none()
        {
            let instrumentation = Instrumentation {
                ram_words: HEAP,
                ..Instrumentation::default()
            };
            let before = rerun.observe(last.step - 1, instrumentation, runner, context)?;
            frames = program.program.call_stack(last.pc, before.decode()?.ram);
            cause.culprit = Some(program.location_of(last.pc));
        }
    }
    cause.omitted_calls = frames.len().saturating_sub(MOST_CALLS);
    let innermost = frames.iter().take(MOST_CALLS);
    cause.call_stack = innermost.map(|frame| program.site(frame.address)).collect();
    Ok(cause)
}

/// Repeats a run up to its first wrong row, or else to its end.
#[derive(Serialize)]
pub struct InspectVm {
    pub test: Finished<VmRerun>,
    /// How many steps before that point are kept.
    pub last_steps: u64,
}

impl Stage<Environment> for InspectVm {
    type Inputs = Handle<Executable>;
    type Output = Inspection;

    fn info(&self) -> StageInfo {
        RUNNER_STAGE
    }

    fn run(&self, runner: Arc<Executable>, context: &Context) -> Result<Inspection, Stopped> {
        let rerun = &self.test.rerun;
        let instrumentation = Instrumentation {
            traced_after: Some(rerun.steps.saturating_sub(self.last_steps)),
            ram_words: KEYBOARD + 1,
            ..Instrumentation::default()
        };
        let observation = rerun.observe(rerun.steps, instrumentation, &runner, context)?;
        let observations = observation.decode()?;
        // The steps before a script's last `load` belong to another program.
        let loaded_at = rerun.steps.saturating_sub(observation.record.state.steps);
        let mut steps = Vec::new();
        for traced in traced_steps(observations.steps) {
            if let Some((_, top)) = traced.after.filter(|_| traced.step > loaded_at) {
                let site = rerun.program.site(traced.address);
                steps.push(Step {
                    step: traced.step,
                    pc: traced.address,
                    line: site.line,
                    source: site.command,
                    state: StepState::Vm {
                        file: site.file,
                        top,
                    },
                });
            }
        }
        Ok(Inspection::new(steps, observations.ram)?)
    }
}

#[derive(Serialize)]
pub struct PrepareVmLaunch(pub Finished<VmRerun>);

impl Stage<Environment> for PrepareVmLaunch {
    type Inputs = Handle<Executable>;
    type Output = Launch;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, runner: Arc<Executable>, _: &Context) -> Result<Launch, Stopped> {
        let rerun = &self.0.rerun;
        let wrong_row = rerun
            .cause_request
            .as_ref()
            .and_then(|request| request.row.as_ref());
        let instrumentation = Instrumentation {
            last_step: wrong_row.map(|_| rerun.steps),
            is_live: true,
            ..Instrumentation::default()
        };
        Ok(Launch {
            runner: runner.file()?.clone(),
            input: Blob::new(rerun.runner_input(&instrumentation)),
            program: LiveProgram::Vm(rerun.program.clone()),
            is_last_of_several: matches!(&rerun.kind, VmRunKind::Script(_, all) if all.len() > 1),
            steps: rerun.steps,
        })
    }
}
