//! Encodes the input of the runner, and decodes its output. The *runner* is a compiled model that
//! can run any image. Its input and output are sequences of 64-bit cells, in the order that
//! `sail/harness/` expects.

mod instrumentation;
mod live;
mod program;
mod script;

use std::collections::HashSet;
use std::fmt::Debug;

pub use instrumentation::{Instrumentation, MemoryWrite, Observations};
pub use live::{Breakpoints, Hit, LiveEnding, MOST_BREAKPOINTS, Position, Request};
pub use program::{Ending, ManyRuns, program};
pub use script::script;

use super::manifest::Op;
use super::profile::{KEYBOARD, MEMORY_WORDS, Profile, SCREEN};
use crate::bundled::BundledSail;
use crate::script::SPLIT_MARK;
use crate::state::Variable;
pub use crate::state::{Condition, Side, Watchpoint};

/// The name under which the runner's Sail source includes the runner's C code.
pub const RUNNER_HEADER: &str = "hackbuild_runner.h";

/// Defines an enum that the input holds as a number. The matching Sail enum is generated from
/// `ALL`.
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

codes!(JobCode: Program, Script, Cases);
codes!(CommandCode: Load, NameFile, OutputList, Output, Set, ResetRam, Ticks, Repeat, While);
codes!(RequestCode: Run, Read, Set, Keep, Leave);
codes!(VariableCode: A, D, Pc, Ram, Rom, Time, Constant, Local, Argument, This, That, Place);

/// The harness files that only the Hack CPU's runner has, in order.
const CPU_PARTS: [&str; 7] = [
    "cpu/image",
    "run",
    "cpu/steps",
    "cpu/idle",
    "cpu/program",
    "cpu/cases",
    "cpu/main",
];

/// The harness files that both runners have, in order.
const SHARED_PARTS: [&str; 7] = [
    "input",
    "record",
    "machine",
    "variables",
    "look",
    "script",
    "live",
];

/// Returns the Sail source of the Hack CPU's runner for `profile`.
pub fn runner(profile: Profile, sail: BundledSail) -> String {
    harness(profile, &[SHARED_PARTS, CPU_PARTS].concat(), sail)
}

/// Returns the Sail source of the VM's runner.
pub fn vm_runner(sail: BundledSail) -> String {
    let files = [&["vm_registers"][..], &SHARED_PARTS, &["vm"]].concat();
    harness(Profile::COURSE, &files, sail)
}

fn harness(profile: Profile, files: &[&str], sail: BundledSail) -> String {
    let memory = [
        ("screen", SCREEN.into()),
        ("keyboard", KEYBOARD.into()),
        ("memory_words", MEMORY_WORDS as i64),
    ];
    let constants = memory
        .into_iter()
        .chain([("split_mark", SPLIT_MARK)])
        .chain(instrumentation::CONSTANTS)
        .chain(program::ENDINGS)
        .chain(program::CASES_CELLS)
        .chain(live::CONSTANTS);
    let constant =
        |(name, value): (&str, i64)| format!("let runner_{name} : bits(64) = 0x{value:016X}\n");
    let mut parts = vec![
        format!("type runner_word_bits : Int = {}", profile.word_bits()),
        constants.map(constant).collect(),
        sail_enum("runner_job", JobCode::ALL, |code| code as u64),
        sail_enum("runner_command", CommandCode::ALL, |code| code as u64),
        sail_enum("runner_variable", VariableCode::ALL, |code| code as u64),
        sail_enum("runner_request", RequestCode::ALL, |code| code as u64),
        sail_enum("runner_op", &Op::ALL, |op| op as u64),
    ];
    for file in files {
        parts.push(sail.text(&format!("harness/{file}.sail")).into());
    }
    with_reserved_names(&parts.join("\n"))
}

/// Adds a prefix to each name that `sail` declares after `let`, `var` or `type`, or before a colon.
/// Sail refuses a local variable that has the name of a function or a register, so without the
/// prefix a model could not use names such as `wait` or `count`.
///
/// Every command calls this for each profile before it can look up a verdict, so it scans bytes
/// and looks up only the words that could be such a name.
fn with_reserved_names(sail: &str) -> String {
    let code = sail
        .lines()
        .map(without_comment)
        .collect::<Vec<_>>()
        .join("\n");
    let locals = declared_names(&code);

    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut renamed = String::with_capacity(2 * code.len());
    let mut is_in_string = false;
    let mut rest = code.as_str();
    for run in code
        .as_bytes()
        .chunk_by(|one, next| is_in_name(one) == is_in_name(next))
    {
        let (piece, after) = rest.split_at(run.len());
        if !run[0].is_ascii_lowercase() {
            is_in_string ^= run.iter().filter(|byte| **byte == b'"').count() % 2 == 1;
        } else if !is_in_string && locals.contains(piece) {
            renamed += "runner_local_";
        }
        renamed += piece;
        rest = after;
    }
    renamed
}

fn without_comment(line: &str) -> &str {
    match line.as_bytes().windows(2).position(|pair| pair == b"//") {
        Some(start) => &line[..start],
        None => line,
    }
}

/// Returns the lower-case names that `code` declares, apart from those that already have a prefix.
fn declared_names(code: &str) -> HashSet<&str> {
    let mut names = HashSet::from(["thrown"]);
    let mut previous = "";
    for word in code.split([' ', '\n', '(']) {
        if let ["let" | "var" | "type", name] | [name, ":"] = [previous, word] {
            names.insert(name);
        }
        previous = word;
    }
    names.retain(|name| name.starts_with(char::is_lowercase));
    names.retain(|name| !name.starts_with("runner_") && !name.starts_with("driver_"));
    names
}

/// Generates the Sail enum `name`, with a member `name_Variant` for each variant. Also generates
/// the function `name_of`, which converts a number to a member.
fn sail_enum<T: Copy + Debug>(name: &str, variants: &[T], number: fn(T) -> u64) -> String {
    let member = |variant: &T| format!("{name}_{variant:?}");
    let members = variants.iter().map(member).collect::<Vec<_>>().join(", ");
    let (last, others) = variants.split_last().expect("an enum has a variant");
    let arm = |variant: &T| format!("0x{:02X} => {}, ", number(*variant), member(variant));
    let arms = others.iter().map(arm).collect::<String>() + "_ => " + &member(last);
    // Sail's own conversions are turned off. They use unbounded integers, and checking them takes
    // three z3 queries for each member.
    format!(
        "$[no_enum_number_conversions]\n\
         enum {name} = {{ {members} }}\n\
         function {name}_of(x : bits(64)) -> {name} = match x[7 .. 0] {{ {arms} }}"
    )
}

/// Splits the bytes that the runner wrote into cells.
pub fn cells(trace: &[u8]) -> Vec<i64> {
    trace
        .as_chunks()
        .0
        .iter()
        .map(|&cell| i64::from_ne_bytes(cell))
        .collect()
}

struct RunnerInput(Vec<u64>);

impl RunnerInput {
    /// Starts the input of `job`. The second cell is reserved for the position of the
    /// instrumentation.
    fn new(job: JobCode) -> Self {
        Self(vec![job as u64, 0])
    }

    fn put(&mut self, cells: impl IntoIterator<Item = u64>) {
        self.0.extend(cells);
    }

    /// Reserves a cell that will be written later, and returns its position.
    fn blank(&mut self) -> usize {
        self.0.push(0);
        self.0.len() - 1
    }

    /// Sets the reserved cell `blank` to the position of the next cell that will be appended.
    fn fill(&mut self, blank: usize) {
        self.0[blank] = self.0.len() as u64;
    }

    /// Ends the input with `images`, followed by the instrumentation if there is any. Returns the
    /// position of each image.
    fn images<Word: Copy + Into<u64>>(
        &mut self,
        images: &[&[Word]],
        instrumentation: Option<&Instrumentation>,
    ) -> Vec<usize> {
        let mut starts = Vec::new();
        for words in images {
            starts.push(self.0.len());
            self.put([words.len() as u64, 0]);
            self.put(words.iter().map(|&word| word.into()));
        }
        if let Some(instrumentation) = instrumentation {
            instrumentation.write(self, &starts);
        }
        starts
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
            Variable::Local(index) => [VariableCode::Local as u64, index.into()],
            Variable::Argument(index) => [VariableCode::Argument as u64, index.into()],
            Variable::This(index) => [VariableCode::This as u64, index.into()],
            Variable::That(index) => [VariableCode::That as u64, index.into()],
            Variable::Named(_) => unreachable!("no runner is given a chip's script"),
            Variable::CurrentFunction | Variable::Line => [VariableCode::Place as u64, 0],
        });
    }

    /// Appends the number of `variables`, and then each variable.
    fn variables(&mut self, variables: impl ExactSizeIterator<Item = Variable>) {
        self.put([variables.len() as u64]);
        variables.for_each(|variable| self.variable(variable));
    }

    fn bytes(&self) -> Vec<u8> {
        self.0
            .iter()
            .map(|cell| cell.to_ne_bytes())
            .collect::<Vec<_>>()
            .into_flattened()
    }
}
