//! What the runner is given and what it gives back: 64-bit cells, in the order that `sail/harness/` reads them.

use std::fmt::Debug;
use std::ops::Range;

use super::image::LoadedHack;
use super::limits::SCRIPT_OUTPUT_VALUES;
use super::manifest::{Op, Reading, Target};
use super::profile::{KEYBOARD, MEMORY_WORDS, Profile, SCREEN};
use super::script::{Command, Operand, Script, Statement, Variable};
use super::{driver, ending};

/// The C half of the runner, under the name that its Sail half includes.
pub const RUNNER_HEADER: (&str, &str) = ("hackbuild_runner.h", include_str!("../../sail/harness/hackbuild_runner.h"));

/// An enum that the input holds as a number. The runner's Sail gets its own from `ALL`.
macro_rules! codes {
    ($name:ident: $($variant:ident),+) => {
        #[derive(Clone, Copy, Debug)]
        enum $name {
            $($variant),+
        }

        impl $name {
            const ALL: &[Self] = &[$(Self::$variant),+];
        }
    };
}

codes!(JobCode: Program, Script);
codes!(CommandCode: Load, NameFile, OutputList, Output, Set, ResetRam, Ticks, Repeat, While);
codes!(VariableCode: A, D, Pc, Ram, Rom, Time, Constant);

/// The runner's Sail source.
pub fn runner(profile: Profile) -> String {
    [
        &format!("type runner_word_bits : Int = {}", profile.word_bits()),
        &format!("let runner_screen : bits(64) = 0x{SCREEN:016X}"),
        &format!("let runner_keyboard : bits(64) = 0x{KEYBOARD:016X}"),
        &format!("let runner_memory_words : bits(64) = 0x{MEMORY_WORDS:016X}"),
        &sail_enum("runner_job", JobCode::ALL, |code| code as u64),
        &sail_enum("runner_command", CommandCode::ALL, |code| code as u64),
        &sail_enum("runner_variable", VariableCode::ALL, |code| code as u64),
        &sail_enum("runner_op", &Op::ALL, |op| op as u64),
        include_str!("../../sail/harness/input.sail"),
        driver::RUN_LOOP,
        include_str!("../../sail/harness/program.sail"),
        include_str!("../../sail/harness/look.sail"),
        include_str!("../../sail/harness/script.sail"),
    ]
    .join("\n")
}

/// The Sail enum `name`, with a member `name_Variant` for each variant, and the function `name_of` from their numbers.
fn sail_enum<T: Copy + Debug>(name: &str, variants: &[T], number: fn(T) -> u64) -> String {
    let member = |variant: &T| format!("{name}_{variant:?}");
    let members = variants.iter().map(member).collect::<Vec<_>>().join(", ");
    let (last, others) = variants.split_last().expect("an enum has a variant");
    let arm = |variant: &T| format!("0x{:02X} => {}, ", number(*variant), member(variant));
    let arms = others.iter().map(arm).collect::<String>() + "_ => " + &member(last);
    // Sail's own conversions go through integers of any size, and checking them asks z3 three questions for each member.
    format!(
        "$[no_enum_number_conversions]\n\
         enum {name} = {{ {members} }}\n\
         function {name}_of(x : bits(64)) -> {name} = match x[7 .. 0] {{ {arms} }}"
    )
}

/// What a program's run leaves in the trace: four cells for each step from `steps_from` on (its address, then A, D
/// and M after it), followed by a stretch of the final RAM.
#[derive(Default)]
pub struct Capture {
    pub steps_from: Option<u64>,
    pub ram: Range<u16>,
}

pub fn program(image: &LoadedHack, capture: &Capture) -> Vec<u8> {
    let manifest = &image.manifest;
    let mut input = RunnerInput(vec![JobCode::Program as u64]);
    let words = input.blank();
    input.put([manifest.halts.len() as u64]);
    input.put(manifest.halts.iter().map(|&halt| halt.into()));
    input.put([manifest.max_steps, capture.steps_from.unwrap_or(manifest.max_steps)]);
    input.put([capture.ram.start.into(), capture.ram.end.into()]);
    input.text(ending::success(manifest));
    input.text(ending::at_limit(manifest).unwrap_or_default());
    input.put([manifest.assertions.len() as u64]);
    for assertion in &manifest.assertions {
        input.variable(match assertion.target {
            Target::A => Variable::A,
            Target::D => Variable::D,
            Target::Pc => Variable::Pc,
            Target::Ram(address) => Variable::Ram(address),
        });
        let mask = if assertion.reading == Reading::Signed { u64::MAX } else { manifest.profile.word_mask().into() };
        input.put([mask, assertion.op as u64, assertion.value.cast_unsigned()]);
        input.text(&ending::plain_ascii(&assertion.failure(manifest.profile)));
    }
    input.fill(words);
    input.image(&image.words);
    input.bytes()
}

/// The input for a script. `image_of` says which of `images` a `load` takes, and `while_steps` bounds all `while`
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
    let input = RunnerInput(vec![JobCode::Script as u64, while_steps, SCRIPT_OUTPUT_VALUES]);
    let mut compiler = Compiler { input, number: 0, loads: Vec::new() };
    let end = compiler.input.blank();
    compiler.block(&script.statements);
    let Compiler { mut input, loads, .. } = compiler;
    input.fill(end);
    let starts: Vec<_> = images.iter().map(|words| input.image(words)).collect();
    for (blank, name) in loads {
        input.0[blank] = starts[image_of(name)];
    }
    input.bytes()
}

pub fn cells(trace: &[u8]) -> Vec<i64> {
    trace.as_chunks().0.iter().map(|&cell| i64::from_le_bytes(cell)).collect()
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
                self.input.put([items.len() as u64]);
                items.iter().for_each(|item| self.input.variable(item.variable));
                CommandCode::OutputList
            }
            Command::Output => CommandCode::Output,
            Command::Set(variable, value) => {
                self.input.variable(*variable);
                self.input.put([i64::from(*value).cast_unsigned()]);
                CommandCode::Set
            }
            Command::ResetRam => CommandCode::ResetRam,
            Command::Tick => {
                self.input.put([1]);
                CommandCode::Ticks
            }
            // A loop of nothing but ticks is one run of the step loop.
            Command::Repeat(rounds, body) if body.iter().all(|inner| matches!(inner.command, Command::Tick)) => {
                self.input.put([rounds.saturating_mul(body.len() as u64).min(super::limits::STEPS)]);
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

struct RunnerInput(Vec<u64>);

impl RunnerInput {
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
            Variable::A => [VariableCode::A as u64, 0],
            Variable::D => [VariableCode::D as u64, 0],
            Variable::Pc => [VariableCode::Pc as u64, 0],
            Variable::Ram(address) => [VariableCode::Ram as u64, address.into()],
            Variable::Rom(address) => [VariableCode::Rom as u64, address.into()],
            Variable::Time => [VariableCode::Time as u64, 0],
        });
    }

    fn operand(&mut self, operand: &Operand) {
        match *operand {
            Operand::Variable(variable) => self.variable(variable),
            Operand::Value(value) => self.put([VariableCode::Constant as u64, 0, i64::from(value).cast_unsigned()]),
        }
    }

    fn bytes(&self) -> Vec<u8> {
        self.0.iter().map(|cell| cell.to_le_bytes()).collect::<Vec<_>>().into_flattened()
    }
}
