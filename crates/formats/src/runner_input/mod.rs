//! Encodes the input of the runner, and decodes its output. The *runner* is a compiled model that
//! can run any image. Its input and output are sequences of 64-bit cells, in the order that
//! `sail/harness/` expects.

mod instrumentation;
mod live;
mod program;
mod script;
mod source;

pub use instrumentation::{Instrumentation, MemoryWrite, Observations};
pub use live::{Breakpoints, Hit, LiveEnding, MOST_BREAKPOINTS, Position, Request};
pub use program::{Ending, ManyRuns, program};
pub use script::script;
pub use source::{RUNNER_HEADER, runner, vm_runner};

use crate::state::Variable;
pub use crate::state::{Condition, Side, Watchpoint};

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
