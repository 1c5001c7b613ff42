//! What the runner is given and what it gives back: 64-bit cells, in the order that `sail/harness/` reads them.

use std::ops::Range;

use super::image::LoadedHack;
use super::limits::SCRIPT_OUTPUT_VALUES;
use super::manifest::{Op, Reading, Target};
use super::profile::Profile;
use super::script::{Command, Operand, Script, Statement, Variable};
use super::{driver, ending};

/// The C half of the runner, under the name that its Sail half includes.
pub const RUNNER_HEADER: (&str, &str) = ("hackbuild_runner.h", include_str!("../../sail/harness/hackbuild_runner.h"));

/// The runner's Sail source.
pub fn runner(profile: Profile) -> String {
    [
        &format!("type runner_word_bits : Int = {}\n", profile.word_bits()),
        include_str!("../../sail/harness/tape.sail"),
        driver::RUN_LOOP,
        include_str!("../../sail/harness/program.sail"),
        include_str!("../../sail/harness/script.sail"),
    ]
    .join("\n")
}

/// What a program's run leaves in the trace: four cells for each step from `steps_from` on (its address, then A, D
/// and M after it), followed by a stretch of the final RAM.
#[derive(Default)]
pub struct Capture {
    pub steps_from: Option<u64>,
    pub ram: Range<u16>,
}

pub fn program(image: &LoadedHack, probe: &Capture) -> Vec<u8> {
    let manifest = &image.manifest;
    let mut tape = Tape(vec![0]);
    let words = tape.blank();
    tape.put([manifest.halts.len() as u64]);
    tape.put(manifest.halts.iter().map(|&halt| halt.into()));
    tape.put([manifest.max_steps, probe.steps_from.unwrap_or(manifest.max_steps)]);
    tape.put([probe.ram.start.into(), probe.ram.end.into()]);
    tape.text(ending::success(manifest));
    tape.text(ending::at_limit(manifest).unwrap_or_default());
    tape.put([manifest.assertions.len() as u64]);
    for assertion in &manifest.assertions {
        tape.variable(match assertion.target {
            Target::A => Variable::A,
            Target::D => Variable::D,
            Target::Pc => Variable::Pc,
            Target::Ram(address) => Variable::Ram(address),
        });
        let mask = if assertion.reading == Reading::Signed { u64::MAX } else { manifest.profile.word_mask().into() };
        tape.put([mask, op(assertion.op), assertion.value.cast_unsigned()]);
        tape.text(&ending::plain_ascii(&assertion.failure(manifest.profile)));
    }
    tape.fill(words);
    tape.image(&image.words);
    tape.bytes()
}

/// The tape for a script. `image_of` says which of `images` a `load` takes, and `while_steps` bounds all `while`
/// loops together.
///
/// Statements are numbered in the order of [`Script::walk`]. Each `load`, `compare-to`, `output-list` and `output` that
/// runs puts its number in the trace; `output` adds its values, whether the program is at rest, and PC. The last cell
/// is the number of the statement at which the script ended.
pub fn script(
    script: &Script,
    images: &[&[u32]],
    image_of: &dyn Fn(Option<&str>) -> usize,
    while_steps: u64,
) -> Vec<u8> {
    let mut compiler =
        Compiler { tape: Tape(vec![1, while_steps, SCRIPT_OUTPUT_VALUES]), number: 0, loads: Vec::new() };
    let end = compiler.tape.blank();
    compiler.block(&script.statements);
    let Compiler { mut tape, loads, .. } = compiler;
    tape.fill(end);
    let starts: Vec<_> = images.iter().map(|words| tape.image(words)).collect();
    for (blank, name) in loads {
        tape.0[blank] = starts[image_of(name)];
    }
    tape.bytes()
}

pub fn cells(trace: &[u8]) -> Vec<i64> {
    trace.as_chunks().0.iter().map(|&cell| i64::from_le_bytes(cell)).collect()
}

struct Compiler<'a> {
    tape: Tape,
    number: u64,
    loads: Vec<(usize, Option<&'a str>)>,
}

impl<'a> Compiler<'a> {
    fn block(&mut self, statements: &'a [Statement]) {
        for Statement { command, .. } in statements {
            let kind = self.tape.blank();
            self.tape.put([self.number]);
            self.number += 1;
            let after = self.tape.blank();
            self.tape.0[kind] = self.operands(command);
            self.tape.fill(after);
        }
    }

    /// Returns the statement's kind.
    fn operands(&mut self, command: &'a Command) -> u64 {
        match command {
            Command::Load(name) => {
                self.loads.push((self.tape.blank(), name.as_deref()));
                0
            }
            Command::CompareTo(_) | Command::OutputFile(_) => 1,
            Command::OutputList(items) => {
                self.tape.put([items.len() as u64]);
                items.iter().for_each(|item| self.tape.variable(item.variable));
                2
            }
            Command::Output => 3,
            Command::Set(variable, value) => {
                self.tape.variable(*variable);
                self.tape.put([i64::from(*value).cast_unsigned()]);
                4
            }
            Command::ResetRam => 5,
            Command::Tick => {
                self.tape.put([1]);
                6
            }
            // A loop of nothing but ticks is one run of the step loop.
            Command::Repeat(rounds, body) if body.iter().all(|inner| matches!(inner.command, Command::Tick)) => {
                self.tape.put([rounds.saturating_mul(body.len() as u64).min(super::limits::STEPS)]);
                self.number += body.len() as u64;
                6
            }
            Command::Repeat(rounds, body) => {
                self.tape.put([*rounds]);
                self.block(body);
                7
            }
            Command::While(x, comparison, y, body) => {
                self.tape.operand(x);
                self.tape.put([op(*comparison)]);
                self.tape.operand(y);
                self.block(body);
                8
            }
        }
    }
}

struct Tape(Vec<u64>);

impl Tape {
    fn put(&mut self, cells: impl IntoIterator<Item = u64>) {
        self.0.extend(cells);
    }

    /// A cell to be written later.
    fn blank(&mut self) -> usize {
        self.0.push(0);
        self.0.len() - 1
    }

    /// Makes `blank` point at whatever comes next.
    fn fill(&mut self, blank: usize) {
        self.0[blank] = self.0.len() as u64;
    }

    /// Returns where the image starts.
    fn image(&mut self, words: &[u32]) -> u64 {
        let start = self.0.len() as u64;
        self.put([words.len() as u64]);
        self.put(words.iter().map(|&word| word.into()));
        start
    }

    fn text(&mut self, text: &str) {
        self.put([text.len() as u64]);
        self.put(text.bytes().map(u64::from));
    }

    fn variable(&mut self, variable: Variable) {
        self.put(match variable {
            Variable::A => [0, 0],
            Variable::D => [1, 0],
            Variable::Pc => [2, 0],
            Variable::Ram(address) => [3, address.into()],
            Variable::Rom(address) => [4, address.into()],
            Variable::Time => [5, 0],
        });
    }

    fn operand(&mut self, operand: &Operand) {
        match *operand {
            Operand::Variable(variable) => self.variable(variable),
            Operand::Value(value) => self.put([6, 0, i64::from(value).cast_unsigned()]),
        }
    }

    fn bytes(&self) -> Vec<u8> {
        self.0.iter().map(|cell| cell.to_le_bytes()).collect::<Vec<_>>().into_flattened()
    }
}

fn op(op: Op) -> u64 {
    match op {
        Op::Eq => 0,
        Op::Ne => 1,
        Op::Lt => 2,
        Op::Le => 3,
        Op::Gt => 4,
        Op::Ge => 5,
    }
}
