//! `--coverage`: the same runs again on the runner, counting each word.

use crate::cc::Executable;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::StageInfo;
use crate::replay::FinishedTest;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::assemble::Assembled;
use crate::environment::Context;
use crate::kinds::case::Part;
use crate::result::Stopped;
use hackbuild_formats::runner_input::Look;

/// By file, then by line.
#[derive(Clone, Default)]
pub struct Coverage(pub BTreeMap<String, BTreeMap<u32, LineCount>>);

#[derive(Clone, Copy, Default)]
pub struct LineCount {
    pub runs: u64,
    /// For a conditional jump: how often it was taken, and how often not.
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

    /// `counts` has for each word how often the next followed it, and how often another.
    fn of(program: &Assembled, counts: &[[i64; 2]]) -> Self {
        let mut lines = BTreeMap::new();
        for (address, &[next, other]) in (0..).zip(counts) {
            let Some(line) = program.map.line_of(address) else {
                continue;
            };
            let count = lines.entry(line).or_insert(LineCount {
                runs: (next + other) as u64,
                ways: None,
            });
            if program.names().branches.binary_search(&address).is_ok() {
                count.ways = Some([other as u64, next as u64]);
            }
        }
        Self([(program.source.path.clone(), lines)].into())
    }
}

/// Repeats a run, and counts how often each word is executed.
#[derive(Serialize)]
pub struct CountWords {
    pub test: FinishedTest,
    /// The part to repeat, if the test is a case.
    pub part: Option<Part>,
}

impl Stage<Environment> for CountWords {
    type Inputs = Handle<Executable>;
    type Output = Coverage;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("runner"),
            cost: 1,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, runner: Arc<Executable>, context: &Context) -> Result<Coverage, Stopped> {
        let rerun = &self.test.rerun;
        let look = Look {
            counts: true,
            ..Look::default()
        };
        let looked = rerun.look(self.part, look, &runner, context)?;
        let (mut coverage, mut counts) = (Coverage::default(), looked.seen()?.counts());
        for program in rerun.programs() {
            let own = counts
                .split_off(..program.loaded.words.len())
                .expect("the look has a count for each word");
            coverage.add(&Coverage::of(program, own));
        }
        Ok(coverage)
    }
}
