//! Judges a translation, by running it on the CPU's model and its source on the VM's model.
//!
//! Only the results that the program stores in the heap are compared, and the comparison is made
//! when the last result has been stored. A translator may therefore keep its stack in any form, and
//! may do anything after the last command.

use hackbuild_engine::graph::{Fault, Stage};
use hackbuild_formats::manifest::Op;
use hackbuild_formats::record::Stop;
use hackbuild_formats::runner_input::{self, Instrumentation, Watchpoint};
use hackbuild_formats::script::{Command, Emulator, Operand, Script, Statement, Variable};
use hackbuild_formats::spec::{END_CELL, END_VALUE, Program, RESULT_CELLS, Rule};
use hackbuild_project::Problem;
use serde::Serialize;

use super::failure::SpecFailure;
use super::{CheckRule, SPEC_STAGE, Subject, TranslatorInputs};
use crate::assemble::{AssemblyOptions, Required, assemble};
use crate::environment::{Context, Environment, Resolved, StageInfo};
use crate::frontend::{FrontendNodes, Generated};
use crate::replay::Observation;
use crate::result::{CellDifference, Failure, Location, Stopped, TestResult};
use crate::vm::LinkedVm;
use crate::vm::wrong_command::{self, FailedRun};

/// SP, LCL and ARG at the start. The first set is for a program without `Sys.init`. The second is the
/// frame of `Sys.init`, as the course's scripts set it for a translator that has no bootstrap.
const PLAIN_POINTERS: [i16; 3] = [256, 300, 400];
const FRAME_POINTERS: [i16; 3] = [261, 261, 256];

/// The CPU may take this many steps for each step of the VM, which is several times what any
/// translator needs, and this many more for its bootstrap.
const STEPS_PER_COMMAND: u64 = 300;
const BOOTSTRAP_STEPS: u64 = 5_000;

/// Finds out whether a translator writes the bootstrap even for a program that has no `Sys.init`.
#[derive(Serialize)]
pub(super) struct TryBootstrap(pub Subject);

impl Stage<Environment> for TryBootstrap {
    type Inputs = FrontendNodes;
    type Output = bool;

    fn info(&self) -> StageInfo {
        SPEC_STAGE
    }

    /// If the tool fails, each test goes on to show that failure with its own program.
    fn run(&self, tool: Resolved<FrontendNodes>, context: &Context) -> Result<bool, Stopped> {
        let program = Program::trial();
        let files = program.vm_files(false, self.0.line_ending);
        let mut has_bootstrap = false;
        self.0.attempt(files, &tool, context, |generated| {
            let mut steps = generated.provenance.steps.iter();
            has_bootstrap = steps.any(|step| step.unwanted_bootstrap.is_some());
            Ok(None)
        })?;
        Ok(has_bootstrap)
    }
}

fn until_the_end() -> Command {
    let end = Operand::Variable(Variable::Ram(END_CELL));
    let step = vec![Statement::unplaced(Command::Tick)];
    Command::While(end, Op::Ne, Operand::Value(END_VALUE), step)
}

/// Returns `None` if the translation has the model's results. Returns a pass with a warning if it
/// differs from them in a way that the course accepts.
pub(super) fn judge(
    check: &CheckRule,
    generated: &Generated,
    has_sys_init: bool,
    runners: &Resolved<TranslatorInputs>,
    context: &Context,
) -> Result<Option<TestResult>, Stopped> {
    let options = AssemblyOptions {
        standard: check.standard,
        ignores_directives: true,
        ..AssemblyOptions::plain(check.subject.profile)
    };
    let source = generated.first_file();
    let program = assemble(
        source,
        options,
        &Required::default(),
        Some(generated),
        context,
    )?;
    let pointers = if has_sys_init {
        FRAME_POINTERS
    } else {
        PLAIN_POINTERS
    };
    let sets: Vec<_> = (0..).map(Variable::Ram).zip(pointers).collect();
    let broken = || {
        Fault::Broken(format!(
            "the program of `{}` does not run on the VM",
            check.rule.name
        ))
    };
    let linked =
        LinkedVm::new(generated.sources.clone(), &[], has_sys_init).map_err(|_| broken())?;
    let run_on_vm = |watched| {
        let instrumentation = instrumentation(watched);
        let input = linked.runner_input(&sets, until_the_end(), true, Some(&instrumentation));
        Observation::of(&runners.vm, input, instrumentation, 0, context)
    };
    let expected = run_on_vm(None)?;
    if expected.record.state.stop != Stop::Done {
        return Err(broken().into());
    }

    let script = Script::of_run(Emulator::Cpu, &sets, until_the_end());
    let limit = expected.record.state.steps * STEPS_PER_COMMAND + BOOTSTRAP_STEPS;
    let run_on_cpu = |watched| {
        let instrumentation = instrumentation(watched);
        let input = runner_input::script(
            &script,
            &[&program.loaded.words],
            &|_| 0,
            limit,
            Some(&instrumentation),
        );
        Observation::of(&runners.cpu, input, instrumentation, 0, context)
    };
    let found = run_on_cpu(None)?;

    let mut wrong_result = None;
    if found.record.state.stop == Stop::Done {
        let [expected, found] = [expected.decode()?.ram, found.decode()?.ram];
        let differs =
            |&address: &u16| expected[usize::from(address)] != found[usize::from(address)];
        let Some(address) = RESULT_CELLS.into_iter().find(differs) else {
            return Ok(None);
        };
        let [expected, found] = [expected, found].map(|ram| ram[usize::from(address)] as i16);
        let location = match last_writer(&run_on_vm(Some(address))?)? {
            // The rule that is only a warning tolerates nothing but the opposite truth value. Its
            // program stores each result with the command that follows the comparison.
            Some(store) if check.rule.is_only_a_warning && found == !expected => {
                let warning = tolerated_result(&linked.location_of(store - 1), check.rule);
                return Ok(Some(TestResult::passed(vec![warning])));
            }
            Some(store) => linked.location_of(store),
            // No VM command stores into this cell, so only the assembly has a line to show.
            None => program.location_of(last_writer(&run_on_cpu(Some(address))?)?),
        };
        let difference = CellDifference {
            cell: linked.cell(address),
            expected,
            found: Some(found),
        };
        wrong_result = Some((difference, location));
    }
    let run = FailedRun {
        program: &program,
        sets: &sets,
        steps: found.record.state.steps,
    };
    let failure = SpecFailure {
        wrong_command: wrong_command::find(&run, &runners.cpu, &runners.vm, context)?,
        wrong_result,
        start: linked.location_of(linked.program.start),
    };
    let mut result = TestResult::from(Failure::Spec(failure.into()));
    result.add_warnings(program.warnings.iter().take(1).cloned());
    result.facts_mut().provenance = program.provenance;
    Ok(Some(result))
}

/// Asks the runner for the final results, and for the writes to the cell `watched`.
fn instrumentation(watched: Option<u16>) -> Instrumentation {
    let watches = watched.map(|address| Watchpoint {
        address,
        expected: None,
    });
    Instrumentation {
        ram_words: RESULT_CELLS.end,
        watches: Vec::from_iter(watches),
        ..Instrumentation::default()
    }
}

/// Returns the address of the last command or instruction that wrote the watched cell.
fn last_writer(run: &Observation) -> Result<Option<u16>, Fault> {
    Ok(run.decode()?.writes(0).pop().map(|write| write.pc))
}

/// Returns the warning for a command that breaks a rule which the course does not insist on.
fn tolerated_result(command: &Location, rule: &Rule) -> Problem {
    let message = "this gives a wrong result, although the course's own tests accept that";
    command.error(message).warning().hint(rule.statement)
}
