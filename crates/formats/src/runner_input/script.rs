//! Encodes the runner's input for a script.

use super::{CommandCode, Instrumentation, JobCode, RunnerInput, Side};
use crate::limits::{SCRIPT_OUTPUT_VALUES, STEPS};
use crate::script::{Command, Operand, Script, Statement};

/// Returns the input that runs `script`. `image_of` says which of `images` a `load` command loads,
/// and `while_steps` limits the total steps of all `while` loops.
///
/// Statements are numbered in the order of [`Script::walk`]. Each `load`, `compare-to`,
/// `output-list` and `output` that runs adds its number to the trace. `output` also adds its
/// values, the number of steps so far, and a cell that has the last jump in its high half and PC in
/// its low half. The trace ends with the number of steps, and the number of the statement at which
/// the script ended.
///
/// An instrumented run has none of this in its trace.
pub fn script<Word: Copy + Into<u64>>(
    script: &Script,
    images: &[&[Word]],
    image_of: &dyn Fn(Option<&str>) -> usize,
    while_steps: u64,
    instrumentation: Option<&Instrumentation>,
) -> Vec<u8> {
    let mut compiler = Compiler {
        input: RunnerInput::new(JobCode::Script),
        number: 0,
        loads: Vec::new(),
    };
    compiler.input.put([while_steps, SCRIPT_OUTPUT_VALUES]);
    let end = compiler.input.blank();
    compiler.block(&script.statements);
    let Compiler {
        mut input, loads, ..
    } = compiler;
    input.fill(end);
    let starts = input.images(images, instrumentation);
    for (blank, name) in loads {
        input.0[blank] = starts[image_of(name)] as u64;
    }
    input.bytes()
}

struct Compiler<'a> {
    input: RunnerInput,
    number: u64,
    loads: Vec<(usize, Option<&'a str>)>,
}

impl<'a> Compiler<'a> {
    fn block(&mut self, statements: &'a [Statement]) {
        for Statement { command, .. } in statements {
            let code = self.input.blank();
            self.input.put([self.number]);
            self.number += 1;
            let after = self.input.blank();
            self.input.0[code] = self.operands(command) as u64;
            self.input.fill(after);
        }
    }

    /// Writes the operands of `command`, and returns its code.
    fn operands(&mut self, command: &'a Command) -> CommandCode {
        match command {
            Command::Load(name) => {
                self.loads.push((self.input.blank(), name.as_deref()));
                CommandCode::Load
            }
            Command::CompareTo(_) | Command::OutputFile(_) => CommandCode::NameFile,
            Command::OutputList(items) => {
                self.input.variables(items.iter().map(|item| item.variable));
                CommandCode::OutputList
            }
            Command::Output => CommandCode::Output,
            Command::Set(variable, value) => {
                self.input.put([i64::from(*value).cast_unsigned()]);
                self.input.variable(*variable);
                CommandCode::Set
            }
            Command::ResetRam => CommandCode::ResetRam,
            Command::Chip(_) => unreachable!("no runner is given a chip's script"),
            Command::Tick => {
                self.input.put([1]);
                CommandCode::Ticks
            }
            // A loop that contains only ticks becomes a single run of the step loop.
            Command::Repeat(rounds, body)
                if body
                    .iter()
                    .all(|inner| matches!(inner.command, Command::Tick)) =>
            {
                self.input
                    .put([rounds.saturating_mul(body.len() as u64).min(STEPS)]);
                self.number += body.len() as u64;
                CommandCode::Ticks
            }
            Command::Repeat(rounds, body) => {
                self.input.put([*rounds]);
                self.block(body);
                CommandCode::Repeat
            }
            Command::While(x, comparison, y, body) => {
                self.input.operand(x);
                self.input.put([*comparison as u64]);
                self.input.operand(y);
                self.block(body);
                CommandCode::While
            }
        }
    }
}

impl RunnerInput {
    fn operand(&mut self, operand: &Operand) {
        self.side(match *operand {
            Operand::Variable(variable) => Side::Variable(variable),
            Operand::Value(value) => Side::Number(value.into()),
        });
    }
}
