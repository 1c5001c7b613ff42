//! Finds the first VM command that a translator got wrong.
//!
//! The translated program is traced on the CPU's model, and its source is traced on the VM's model
//! from the same state. [`matcher`] then follows the VM's states, in order, through the CPU's writes.
//! No comment of the assembly is used. The search only explains a failure, and never decides a
//! verdict. If the translated code does not pass through the VM's states, as that of an optimising
//! translator does not, the search gives no answer.

mod jumps;
mod matcher;
mod state;

use hackbuild_engine::graph::Fault;
use hackbuild_formats::limits::STEPS;
use hackbuild_formats::profile::{MEMORY_WORDS, STACK};
use hackbuild_formats::runner_input::{self, Instrumentation};
use hackbuild_formats::script::{Command, Emulator, Script, Variable};
use hackbuild_formats::vm::{FIRST_STATIC, SYS_INIT};

use self::jumps::Labels;
use self::matcher::Matcher;
use super::LinkedVm;
use super::facts::WrongCommand;
use super::run::traced_steps;
use crate::assemble::Assembled;
use crate::cc::Executable;
use crate::environment::Context;
use crate::replay::Observation;

/// The addresses of two of the VM's pointers.
const SP: u16 = 0;
const LCL: u16 = 1;

/// The most steps of the CPU that are traced. A step takes 40 bytes of the trace.
const MOST_STEPS: u64 = 300_000;

/// The CPU runs on for this many steps after the failure, so that a command which was merely
/// unfinished is not blamed.
const EXTRA_STEPS: u64 = 2_000;

/// The bits of a C-instruction that say where its result goes, and whether it always jumps. These
/// only serve to read a trace.
const IS_COMPUTE: u32 = 1 << 15;
const WRITES_A: u32 = 1 << 5;
const WRITES_M: u32 = 1 << 3;
const ALWAYS_JUMPS: u32 = 0b111;

/// The bits of a computation that replace both its operands by zero, as in `M=0` and `M=-1`.
const IGNORES_OPERANDS: u32 = 0b10_1000 << 6;

/// A failed run of translated code.
pub(crate) struct FailedRun<'a> {
    pub program: &'a Assembled,
    /// What the test set before the first step.
    pub sets: &'a [(Variable, i16)],
    /// The number of steps after which the test failed.
    pub steps: u64,
}

/// One instruction that the CPU executed.
struct CpuStep {
    step: u64,
    pc: u16,
    next_pc: u16,
    store: Option<(u16, i16)>,
    /// Whether the instruction's result depends on no register and no cell.
    is_constant: bool,
}

/// `cpu` and `vm` are the runners of the two models.
pub(crate) fn find(
    run: &FailedRun,
    cpu: &Executable,
    vm: &Executable,
    context: &Context,
) -> Result<Option<WrongCommand>, Fault> {
    let statics = FIRST_STATIC..STACK;
    let mut ram = vec![0; MEMORY_WORDS];
    for &(variable, value) in run.sets {
        match variable {
            // The two programs have their statics at different addresses.
            Variable::Ram(address) if !statics.contains(&address) => {
                ram[usize::from(address)] = value
            }
            _ => return Ok(None),
        }
    }
    let sources = run.program.vm_sources.clone();
    let Some(linked) = LinkedVm::new(sources, &[], false)
        .ok()
        .filter(|each| !each.files.is_empty())
    else {
        return Ok(None);
    };
    let labels = Labels::of(run.program, &linked);
    let limit = run.steps.saturating_add(EXTRA_STEPS).min(MOST_STEPS);
    let cpu_steps = trace_cpu(run, limit, cpu, context)?;

    // The reference starts with whatever frame the translated bootstrap has built.
    let mut first = preamble_length(&cpu_steps);
    if linked.program.function_at(linked.program.start) == Some(SYS_INIT) {
        let entry = labels.start_of(SYS_INIT);
        match cpu_steps.iter().position(|step| Some(step.pc) == entry) {
            Some(position) => first = position,
            None => return Ok(None),
        }
    }
    for (address, value) in cpu_steps[..first].iter().filter_map(|step| step.store) {
        ram[usize::from(address)] = value;
    }
    let cells = (0..).zip(ram.iter().copied());
    let sets: Vec<_> = cells
        .filter(|&(address, value)| address == SP || (value != 0 && !statics.contains(&address)))
        .map(|(address, value)| (Variable::Ram(address), value))
        .collect();
    let instrumentation = tracing();
    let input = linked.runner_input(
        &sets,
        Command::ticks(limit / 8 + 100),
        true,
        Some(&instrumentation),
    );
    let observation = Observation::of(vm, input, instrumentation, 0, context)?;
    let vm_steps = traced_steps(observation.decode()?.steps);

    let last_step = run.steps.min(MOST_STEPS - EXTRA_STEPS);
    let matcher = Matcher::new(run.program, &linked, &labels, ram, &cpu_steps[first..]);
    Ok(matcher.find(&vm_steps, last_step))
}

/// Some translators start every program by setting SP to 256, and perhaps the other pointers, each in
/// four instructions. Returns the number of those instructions, which belong to no command.
fn preamble_length(steps: &[CpuStep]) -> usize {
    let sets_pointer =
        |(position, four): &(usize, &[CpuStep; 4])| match four.each_ref().map(|step| step.store) {
            [None, None, None, Some(store)] if *position == 0 => store == (SP, STACK.cast_signed()),
            [None, None, None, Some((address, _))] => (1..=4).contains(&address),
            _ => false,
        };
    4 * steps
        .as_chunks()
        .0
        .iter()
        .enumerate()
        .take_while(sets_pointer)
        .count()
}

fn tracing() -> Instrumentation {
    Instrumentation {
        traced_after: Some(0),
        ..Instrumentation::default()
    }
}

fn trace_cpu(
    run: &FailedRun,
    limit: u64,
    runner: &Executable,
    context: &Context,
) -> Result<Vec<CpuStep>, Fault> {
    let words = &run.program.loaded.words;
    let script = Script::of_run(Emulator::Cpu, run.sets, Command::ticks(limit));
    let instrumentation = tracing();
    let input = runner_input::script(&script, &[words], &|_| 0, STEPS, Some(&instrumentation));
    let observation = Observation::of(runner, input, instrumentation, 0, context)?;
    let entries = observation.decode()?.steps;

    let mut steps = Vec::with_capacity(entries.len());
    let mut old_a = 0;
    for (position, &[step, pc, a, _, m]) in entries.iter().enumerate() {
        let word = words[pc as usize];
        let has = |bits| word & (IS_COMPUTE | bits) == IS_COMPUTE | bits;
        let target = old_a as u16 % MEMORY_WORDS as u16;
        // The trace leaves out the steps past the end of the program.
        let next_pc = match entries.get(position + 1) {
            Some(&[next_step, next_pc, ..]) if next_step == step + 1 => next_pc as u16,
            _ if has(ALWAYS_JUMPS) => target,
            _ => pc as u16 + 1,
        };
        let value = if has(WRITES_A) { a } else { m };
        steps.push(CpuStep {
            step: step as u64,
            pc: pc as u16,
            next_pc,
            store: has(WRITES_M).then_some((target, value as i16)),
            is_constant: has(IGNORES_OPERANDS),
        });
        old_a = a;
    }
    Ok(steps)
}
