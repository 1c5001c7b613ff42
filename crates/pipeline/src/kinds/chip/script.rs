//! A script for the hardware simulator. The `chips` crate runs the script, and its output is
//! compared in the same way as the output of any other script.

use std::collections::BTreeMap;
use std::sync::Arc;

use hackbuild_chips::{Design, Ending, Explanation, Roms, ShouldContinue, Unfinished};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{SourceName, Stage};
use hackbuild_formats::script::{
    self, Difference, Findings, Format, Replay, ReplayError, Variable, WrongLine,
};
use hackbuild_project::{ChipFiles, ScriptFiles, Source};
use serde::{Deserialize, Serialize};

use super::{ChipRun, LinkChip, LinkedChip, Stimulus, answer};
use crate::assemble::Denied;
use crate::destination::Destination;
use crate::environment::{Context, Environment, Handle, Needs, StageInfo};
use crate::kinds::TestContext;
use crate::kinds::script::{Script, output_destination, warnings};
use crate::result::{
    Failure, FaultReason, ScriptError, ScriptFault, Stopped, TestError, TestResult, Tested,
};

pub fn plan(test: &TestContext, files: &ScriptFiles<ChipFiles>) -> Handle<Tested> {
    let script = match Script::of(test, files) {
        Ok(script) => script,
        Err(error) => return test.refuse(error),
    };
    let chip = script
        .runnable
        .programs
        .values()
        .next()
        .expect("a script loads a chip");
    let linked = Handle::new(&test.owner, LinkChip(chip.clone()), ());
    let stage = SimulateScript {
        script,
        denied: test.options.denied(),
        to: output_destination(test),
    };
    Handle::new(&test.owner, stage, linked)
}

#[derive(Serialize)]
struct SimulateScript {
    script: Arc<Script<ChipFiles>>,
    denied: Denied,
    /// Where the output is published, if it is published.
    to: Option<Destination>,
}

/// Everything that the cached simulation may read.
#[derive(Serialize)]
struct Simulation<'a> {
    source: &'a Source,
    comparisons: &'a BTreeMap<String, Source>,
    #[serde(serialize_with = "super::as_digest")]
    design: &'a Design,
    roms: &'a Roms,
    /// This follows from the other fields. Its HDL files are not read.
    #[serde(skip)]
    script: &'a Script<ChipFiles>,
}

#[derive(Serialize, Deserialize)]
struct Simulated {
    result: TestResult,
    /// The state of the chip at the first wrong row.
    explanation: Option<Explanation>,
    output: String,
}

impl Stage<Environment> for SimulateScript {
    type Inputs = Handle<LinkedChip>;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("simulate"),
            cost: 1,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        self.script.compared_files().collect()
    }

    fn run(&self, chip: Arc<LinkedChip>, context: &Context) -> Result<Tested, Stopped> {
        let script = &*self.script;
        let simulation = Simulation {
            source: &script.source,
            comparisons: &script.runnable.comparisons,
            design: &chip.design,
            roms: &chip.roms,
            script,
        };
        let outcome = context.compute(&simulation, |simulation, progress| {
            answer(progress, |should_continue| simulation.run(should_continue))
        })?;
        let Simulated {
            mut result,
            explanation,
            output,
        } = chip.read(&outcome, context)?;
        if let TestResult::Failed(_, failure) = &mut result
            && let Failure::Script(failure) = &mut **failure
        {
            failure.chip_cause = Some(chip.cause(explanation, context)?);
        }
        result.add_warnings(
            chip.warnings
                .iter()
                .cloned()
                .chain(warnings::about_script(script)),
        );
        self.denied.check(&result.facts().warnings)?;
        let run = ChipRun {
            chip,
            stimulus: Stimulus::Script(script.runnable.script.clone()),
        };
        Ok(Tested {
            closure: self
                .to
                .as_ref()
                .map(|to| to.one_file(".out", Blob::new(output))),
            chip_run: Some(run.into()),
            ..result.into()
        })
    }
}

/// `time` is shown as the number of cycles, followed by `+` between a tick and its tock.
fn text_of(_: Option<&str>, variable: Variable, half_cycles: i64) -> Option<String> {
    let mark = if half_cycles % 2 == 1 { '+' } else { ' ' };
    (variable == Variable::Time).then(|| format!("{}{mark}", half_cycles / 2))
}

impl Simulation<'_> {
    fn run(&self, should_continue: ShouldContinue) -> Result<Simulated, Unfinished> {
        let parsed = &self.script.runnable.script;
        let run = hackbuild_chips::run_script(parsed, self.design, self.roms, should_continue)?;
        let texts: Vec<_> = self
            .comparisons
            .iter()
            .map(|(name, file)| (name.as_str(), file.blob.text()))
            .collect();
        let texts = texts
            .iter()
            .map(|(name, text)| (*name, text.as_ref()))
            .collect();
        let replay = Replay::new(parsed, &texts, &run.trace).expect("the trace is of this script");
        let mut replay = replay.with_texts(&text_of);
        let replay_error = loop {
            match replay.step() {
                Ok(true) if !should_continue() => return Err(Unfinished::Stopped),
                Ok(true) => {}
                ended => break ended.err(),
            }
        };
        if let Ending::Done = run.ending {
            replay.close_comparison();
        }
        let findings = replay.into_findings();
        let mut result = match replay_error {
            None => self.result(&findings, run.ending),
            Some(ReplayError::NoOutputList(place)) => {
                TestError::Script(ScriptError::NoOutputList(self.script.location(place))).into()
            }
            Some(ReplayError::TooMuchOutput(place)) => {
                TestError::Script(ScriptError::TooManyBytes(self.script.location(place))).into()
            }
            Some(ReplayError::InvalidTrace) => unreachable!("the trace is of this script"),
        };
        result.facts_mut().right_rows = Some(findings.rows - findings.wrong_rows);
        result.add_warnings(warnings::about_layout(self.script, &findings));
        let mut explanation = None;
        if let Some(Difference::WrongLine(wrong)) = &findings.first_difference
            && let Some(row) = wrong_variable(wrong)
        {
            explanation = Some(hackbuild_chips::explain_row(
                parsed,
                self.design,
                self.roms,
                row,
                should_continue,
            )?);
        }
        Ok(Simulated {
            result,
            explanation,
            output: findings.output,
        })
    }

    fn result(&self, findings: &Findings, ending: Ending) -> TestResult {
        let fault = match ending {
            Ending::Done => None,
            Ending::EndlessLoop(place, rounds) => Some(ScriptFault {
                command: self.script.location(place),
                reason: FaultReason::EndlessChipLoop(rounds),
                registers: None,
            }),
            Ending::Error(error) => {
                let mut problem = self.script.location(error.place).error(error.message);
                problem.diagnostic.hint = error.hint;
                return TestError::Source(vec![problem]).into();
            }
        };
        let describe = |wrong: &WrongLine| self.script.wrong_output_line(wrong, findings);
        self.script.result(findings, fault, describe)
    }
}

/// Returns the number of a wrong row, the name of its first wrong variable, and the expected value.
fn wrong_variable<'a>(wrong: &WrongLine<'a>) -> Option<(u64, &'a str, Option<u16>)> {
    let mismatch = &wrong.mismatch;
    let column = *mismatch
        .differing
        .first()
        .filter(|_| mismatch.expected.len() == mismatch.found.len())?;
    let item: &script::Item = wrong.emitted.items.get(column)?;
    let radix = match item.format {
        Format::Binary => 2,
        Format::Hex => 16,
        Format::Decimal | Format::Text => 10,
    };
    let expected = i32::from_str_radix(&mismatch.expected[column], radix).ok();
    Some((
        wrong.emitted.moment?.steps,
        &item.name,
        expected.map(|value| value as u16),
    ))
}
