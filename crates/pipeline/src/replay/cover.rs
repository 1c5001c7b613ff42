//! Repeats a test's runs for `--coverage`, and counts how often each line of the program runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use hackbuild_engine::graph::Stage;
use hackbuild_formats::runner_input::Instrumentation;
use serde::Serialize;

use crate::assemble::Assembled;
use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle, RUNNER_STAGE, StageInfo};
use crate::kinds::case::Part;
use crate::replay::{Finished, Rerun};
use crate::result::Stopped;

/// The count for each line that has an instruction, by the file's path and then by line number.
#[derive(Clone, Default)]
pub struct Coverage(pub BTreeMap<String, BTreeMap<u32, LineCount>>);

#[derive(Clone, Copy, Default)]
pub struct LineCount {
    pub runs: u64,
    /// If the line has a conditional jump, how often the jump was taken and how often it was not.
    pub ways: Option<[u64; 2]>,
}

impl Coverage {
    pub fn add(&mut self, other: &Self) {
        for (file, lines) in &other.0 {
            let own = self.0.entry(file.clone()).or_default();
            for (&line, count) in lines {
                let sum = own.entry(line).or_default();
                sum.runs += count.runs;
                if let Some([taken, not_taken]) = count.ways {
                    let ways = sum.ways.get_or_insert_default();
                    *ways = [ways[0] + taken, ways[1] + not_taken];
                }
            }
        }
    }

    /// `counts` has two numbers for each word: how often execution fell through to the next word,
    /// and how often it jumped elsewhere. A line of several words runs as often as its first word.
    fn of(program: &Assembled, counts: &[[i64; 2]]) -> Self {
        let mut lines = BTreeMap::new();
        for (address, &[fell_through, jumped]) in (0..).zip(counts) {
            let Some(line) = program.map.line_of(address) else {
                continue;
            };
            let count = lines.entry(line).or_insert(LineCount {
                runs: (fell_through + jumped) as u64,
                ways: None,
            });
            if program.names().branches.binary_search(&address).is_ok() {
                count.ways = Some([jumped as u64, fell_through as u64]);
            }
        }
        Self([(program.source.path.clone(), lines)].into())
    }
}

/// Repeats a run, and counts how often each word is executed.
#[derive(Serialize)]
pub struct CountWords {
    pub test: Finished<Rerun>,
    /// The part to repeat, if the test is a case.
    pub part: Option<Part>,
}

impl Stage<Environment> for CountWords {
    type Inputs = Handle<Executable>;
    type Output = Coverage;

    fn info(&self) -> StageInfo {
        RUNNER_STAGE
    }

    fn run(&self, runner: Arc<Executable>, context: &Context) -> Result<Coverage, Stopped> {
        let rerun = &self.test.rerun;
        let instrumentation = Instrumentation {
            counts: true,
            ..Instrumentation::default()
        };
        let observation = rerun.observe(self.part, instrumentation, &runner, context)?;
        let mut counts = observation.decode()?.counts();
        let mut coverage = Coverage::default();
        for program in rerun.programs() {
            let own = counts
                .split_off(..program.loaded.words.len())
                .expect("the recording has a count for each word");
            coverage.add(&Coverage::of(program, own));
        }
        Ok(coverage)
    }
}
