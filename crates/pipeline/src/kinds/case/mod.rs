//! A case's nodes: one reads it, one for each part runs that share of its inputs, and one gives the verdict.

use crate::assemble::Required;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::Resolved;
use crate::environment::StageInfo;
use crate::kinds::TestContext;
use crate::runner::RunnerInputs;
use hackbuild_engine::dependencies;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::manifest::Comments;
use hackbuild_project::CaseFiles;
use hackbuild_project::CaseName;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::assemble::{Assembled, Denied};
use crate::environment::Context;
use crate::exec::TRACE;
use crate::purity;
use crate::replay::{Question, Rerun, Subject};
use crate::result::Stopped;
use crate::result::Tested;
use crate::runner::judge::StepLimit;
use crate::{assemble, runner};
use hackbuild_engine::graph::Fault;
use hackbuild_formats::asm;
use hackbuild_formats::cases::{self, Mismatch, Runs, Values};
use hackbuild_formats::manifest::Op;
use hackbuild_formats::profile::Profile;
use hackbuild_formats::runner_input::{self, Ending, Look, ManyRuns, Watch};
use hackbuild_project::Source;
use hackbuild_project::verdict::{Judgement, Problem, Repeat, Verdict};

/// Fewer runs than this are not worth a process of their own.
const PART_RUNS: u64 = 2048;
const MOST_PARTS_FOR_SPEED: u64 = 64;

/// A part sets and reads about this many values at most. Its input and its trace are in memory, at 8 bytes a value.
const PART_VALUES: u64 = 1_000_000;

/// A part gives up after this many runs that meet the step limit, since each takes as long as a run can.
const PATIENCE: u64 = 20;

/// Plans a case that is written in the program itself.
pub fn plan_in_program(test: &TestContext, source: &Source, case: &CaseName) -> Handle<Tested> {
    let mut stage = assemble::plan::own_file_stage(test, source, Comments::None);
    // A case needs no assertion, and it denies the program's warnings itself, once it knows which cells it sets.
    stage.required = Required {
        description: stage.required.description,
        ..Required::default()
    };
    plan(test, source, case, Handle::new(&test.owner, stage, ()))
}

/// Plans a case of a `.cases` file.
pub fn plan_in_cases_file(test: &TestContext, files: &CaseFiles) -> Handle<Tested> {
    let (program, max_steps) = match &files.runnable {
        Ok(runnable) => runnable,
        Err(error) => return test.refuse(error),
    };
    let program =
        assemble::plan::loaded_program(test, program, test.options.max_steps.or(*max_steps));
    plan(
        test,
        &files.source,
        &test.spec.case.clone().unwrap_or_default(),
        program,
    )
}

fn plan(
    test: &TestContext,
    file: &Source,
    case: &CaseName,
    program: Handle<Assembled>,
) -> Handle<Tested> {
    let profile = test.spec.profile;
    let stage = ReadCase {
        file: file.clone(),
        index: case.index,
        name: case.name.clone(),
        sets: test.options.sets.clone(),
        max_steps: test.options.max_steps,
        denied: test.options.denied(),
    };
    let parts = stage.parts(profile);
    let case = Handle::new(&test.owner, stage, program);
    let mut tallies = Vec::new();
    for part in parts {
        let inputs = RunPartInputs {
            case: case.clone(),
            runner: test.shared.runner_inputs(profile),
        };
        tallies.push(Handle::new(&test.owner, RunPart(part), inputs));
    }
    Handle::new(&test.owner, JudgeCase, JudgeCaseInputs { tallies, case })
}

/// Reads one case, and fills in the symbols of its program.
#[derive(Serialize)]
pub struct ReadCase {
    /// The program, or a `.cases` file.
    pub file: Source,
    /// Among the file's cases, from 0.
    pub index: usize,
    pub name: String,
    /// The arguments of `--set`.
    pub sets: Vec<String>,
    /// The argument of `--max-steps`.
    pub max_steps: Option<u64>,
    pub denied: Denied,
}

/// A case with its program's symbols filled in.
pub struct Prepared {
    runs: Runs,
    pub(crate) program: Arc<Assembled>,
    file: Source,
    line: u32,
    warnings: Vec<Problem>,
    repeat: Repeat,
    pub(crate) limit: StepLimit,
}

/// One of a number of equal shares of a case's runs.
#[derive(Clone, Copy, Serialize)]
pub struct Part {
    index: u64,
    of: u64,
}

/// What the runs of a part came to.
pub struct Tally {
    part: Part,
    ran: u64,
    failed: u64,
    longest: u64,
    /// The first in order that failed, or else the last.
    shown: Option<Run>,
}

#[derive(Clone)]
struct Run {
    inputs: Vec<i64>,
    steps: u64,
    /// If it did not get to the program's stop.
    wrong_ending: Option<Ending>,
    mismatches: Vec<Mismatch>,
}

impl ReadCase {
    /// Any number of parts gives the same verdict, so an estimate from the case's text alone is enough.
    pub fn parts(&self, profile: Profile) -> impl Iterator<Item = Part> + use<> {
        let of = match asm::estimate_case(&self.file.blob.text(), self.index, &self.sets, profile) {
            Some(runs) => {
                let for_speed = (runs.count / PART_RUNS).clamp(1, MOST_PARTS_FOR_SPEED);
                let for_memory = runs.values().div_ceil(PART_VALUES).min(runs.count);
                for_speed.max(for_memory)
            }
            None => 1,
        };
        (0..of).map(move |index| Part { index, of })
    }
}

impl Stage<Environment> for ReadCase {
    type Inputs = Handle<Assembled>;
    type Output = Prepared;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: None,
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        vec![SourceName::same(&self.file.path)]
    }

    fn run(&self, program: Arc<Assembled>, _: &Context) -> Result<Prepared, Stopped> {
        let file = self.file.clone();
        let text = self.file.blob.text();
        let profile = program.loaded.manifest.profile;
        let is_as_found = asm::outline(&text).cases.get(self.index) == Some(&self.name);
        let read = program
            .with_symbols(|symbols| asm::read_case(&text, self.index, profile, Some(symbols)));
        let Some((line, case)) = read.filter(|_| is_as_found) else {
            return Err(Judgement::new(
                Verdict::Error,
                &format!("{} changed while it was read", file.path),
            )
            .into());
        };
        let refuse = |message| Judgement::error(vec![file.problem(line, message)]);
        program.check_begun(&file, line)?;
        let mut case =
            case.map_err(|error| Judgement::error(Problem::all_in(&file.path, vec![error])))?;
        case.inputs.extend(program.inputs_of(&self.sets)?);
        let warnings =
            program.warnings_given(cases::cells(&case.inputs).iter().map(|cell| cell.variable));
        self.denied.check(&warnings)?;

        let mut options = Vec::new();
        options.extend((profile != Profile::COURSE).then(|| format!("--profile {profile}")));
        options.extend(self.max_steps.map(|steps| format!("--max-steps {steps}")));
        let repeat = Repeat {
            target: format!("{}#{}", file.path, self.index + 1),
            options,
            sets: Vec::new(),
        };
        let runs = Runs::new(case, profile).map_err(refuse)?;
        let limit = if program.ignores_directives {
            StepLimit::Suite
        } else if self.max_steps.is_none() && file.path != program.source.path {
            StepLimit::CasesFile(file.path.clone())
        } else {
            StepLimit::of(&program)
        };
        Ok(Prepared {
            runs,
            program,
            file,
            line,
            warnings,
            repeat,
            limit,
        })
    }
}

impl Prepared {
    fn share(&self, Part { index, of }: Part) -> Range<u64> {
        self.runs.count * index / of..self.runs.count * (index + 1) / of
    }

    pub(crate) fn input(&self, part: Part, look: Option<&Look>) -> Vec<u8> {
        let (runs, share) = (&self.runs, self.share(part));
        let many = ManyRuns {
            image: &self.program.loaded,
            inputs: &runs
                .cells
                .iter()
                .map(|cell| cell.variable)
                .collect::<Vec<_>>(),
            runs: share.end - share.start,
            values: &share.flat_map(|run| runs.inputs(run)).collect::<Vec<_>>(),
            before: &runs.before,
            after: &runs.after,
            patience: if self.program.loaded.manifest.is_bounded() {
                u64::MAX
            } else {
                PATIENCE
            },
        };
        many.input(look)
    }

    fn tally(&self, part: Part, trace: &[i64], context: &Context) -> Result<Tally, Fault> {
        let unfit = || Fault::Crash("the runner's trace does not fit the case".into());
        let (runs, share) = (&self.runs, self.share(part));
        let rows = trace.chunks_exact(runs.before.len() + 2 + runs.after.len());
        let (is_whole, emitted) = (rows.remainder().is_empty(), rows.len() as u64);
        let mut tally = Tally {
            part,
            ran: 0,
            failed: 0,
            longest: 0,
            shown: None,
        };
        let mut at_limit = 0;
        for (number, row) in share.clone().zip(rows) {
            if number % 64 == 0 {
                context.check_progress()?;
            }
            let (before, [ending, steps, after @ ..]) = row.split_at(runs.before.len()) else {
                return Err(unfit());
            };
            let (ending, steps) = (Ending::of(*ending).ok_or_else(unfit)?, *steps as u64);
            let is_stop = ending == Ending::Halt
                || (ending == Ending::Limit && self.program.loaded.manifest.is_bounded());
            let mismatches = if is_stop {
                runs.mismatches(&Values {
                    before,
                    steps,
                    after,
                })
            } else {
                Vec::new()
            };
            let fails = !is_stop || !mismatches.is_empty();
            if fails || (tally.failed == 0 && number + 1 == share.end) {
                let run = Run {
                    inputs: runs.inputs(number),
                    steps,
                    wrong_ending: (!is_stop).then_some(ending),
                    mismatches,
                };
                if tally
                    .shown
                    .as_ref()
                    .is_none_or(|first| run.inputs < first.inputs)
                {
                    tally.shown = Some(run);
                }
            }
            at_limit += u64::from(!is_stop && ending == Ending::Limit);
            tally.ran += 1;
            tally.failed += u64::from(fails);
            tally.longest = tally.longest.max(steps);
        }
        let is_all = emitted == share.end - share.start || at_limit == PATIENCE;
        if is_whole && is_all && emitted == tally.ran {
            Ok(tally)
        } else {
            Err(unfit())
        }
    }

    fn problems(&self, run: &Run) -> Vec<Problem> {
        let (with, problem) = (self.runs.with_inputs(&run.inputs), |message| {
            self.file.problem(self.line, message)
        });
        let of_ending = run.wrong_ending.map(|ending| match ending {
            Ending::Outside => format!("the program left its image{with}"),
            Ending::Illegal => format!("the program met an illegal instruction{with}"),
            _ => format!(
                "maximum step limit reached{with}: the program had not ended after {} steps",
                run.steps
            ),
        });
        let of_check = |&Mismatch {
                            check,
                            address,
                            found,
                            expected,
                        }: &Mismatch| {
            let check = &self.runs.checks[check];
            let Some(expected) = expected else {
                return check.has_no_value(&with);
            };
            let name = address
                .filter(|_| check.name.starts_with("RAM"))
                .map(|cell| self.program.cell_name(cell));
            let wanted = if check.op == Op::Eq {
                String::new()
            } else {
                format!("{} ", check.op.symbol())
            };
            let name = name.as_ref().unwrap_or(&check.name);
            format!(
                "`{}` failed{with}: {name} is {found}, expected {wanted}{expected}",
                check.written
            )
        };
        of_ending
            .into_iter()
            .chain(run.mismatches.iter().map(of_check))
            .map(problem)
            .collect()
    }

    fn failure(&self, run: &Run, ran: u64, failed: u64) -> Judgement {
        let mut judgement = Judgement::failure(self.problems(run));
        let count = self.runs.count;
        let how_many = match count - ran {
            _ if count == 1 => None,
            0 => Some(format!("{failed} of {count} inputs failed")),
            rest => Some(format!(
                "{failed} of {count} inputs failed, and {rest} were left out since so many never ended"
            )),
        };
        judgement
            .message
            .extend(how_many.iter().map(|how_many| format!(" ({how_many})")));
        judgement
            .notes
            .extend(how_many.map(|how_many| format!("{how_many}; this is the first")));
        judgement.notes.extend(
            self.runs
                .describe_sample()
                .map(|sample| format!("they are {sample}")),
        );
        judgement.notes.extend(self.program.provenance.clone());
        if run
            .mismatches
            .iter()
            .any(|mismatch| mismatch.expected.is_none())
        {
            judgement.verdict = Verdict::Error;
        }
        let cells = self
            .runs
            .cells
            .iter()
            .zip(&run.inputs)
            .filter(|(cell, _)| !cell.is_filler);
        let sets = cells
            .map(|(cell, value)| format!("{}={value}", cell.name))
            .collect();
        Judgement {
            steps: Some(run.steps),
            repeat: Some(Repeat {
                sets,
                ..self.repeat.clone()
            }),
            ..judgement
        }
    }

    fn question(&self, run: &Run) -> Question {
        let watch = |mismatch: &Mismatch| {
            let expected = mismatch
                .expected
                .filter(|_| self.runs.checks[mismatch.check].op == Op::Eq);
            Some(Watch {
                address: mismatch.address?,
                expected: expected.map(|value| value as i64),
            })
        };
        Question {
            cells: run.mismatches.iter().filter_map(watch).collect(),
            is_first_about_a_cell: run
                .mismatches
                .first()
                .is_some_and(|first| first.address.is_some()),
            has_wrong_ending: run.wrong_ending.is_some(),
            row: None,
        }
    }
}

/// Runs one share of a case's inputs.
#[derive(Serialize)]
struct RunPart(Part);

dependencies! {
    pub struct RunPartInputs in Environment {
        case: Handle<Prepared>,
        runner: RunnerInputs,
    }
}

impl Stage<Environment> for RunPart {
    type Inputs = RunPartInputs;
    type Output = Tally;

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

    fn run(&self, inputs: Resolved<RunPartInputs>, context: &Context) -> Result<Tally, Stopped> {
        let case = &inputs.case;
        let part = self.0;
        let outcome = runner::run(&inputs.runner.executable, case.input(part, None), context)?;
        crate::runner::model_failure::check(
            &outcome,
            Some(&case.program),
            inputs.runner.model.as_deref(),
        )?;
        purity::record(&outcome)?;
        Ok(case.tally(
            part,
            &runner_input::cells(outcome.output(TRACE)?.bytes()),
            context,
        )?)
    }
}

/// Combines the results of a case's parts into its verdict.
#[derive(Serialize)]
struct JudgeCase;

dependencies! {
    pub struct JudgeCaseInputs in Environment {
        tallies: Vec<Handle<Tally>>,
        case: Handle<Prepared>,
    }
}

impl Stage<Environment> for JudgeCase {
    type Inputs = JudgeCaseInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: None,
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, inputs: Resolved<JudgeCaseInputs>, _: &Context) -> Result<Tested, Stopped> {
        let case = &inputs.case;
        let tallies = || inputs.tallies.iter();
        let (ran, failed) = (
            tallies().map(|tally| tally.ran).sum(),
            tallies().map(|tally| tally.failed).sum(),
        );
        let failures = tallies()
            .filter(|tally| tally.failed > 0)
            .filter_map(|tally| tally.shown.as_ref());
        let first_failure = failures.min_by_key(|run| &run.inputs);
        let mut judgement = match first_failure {
            Some(run) => case.failure(run, ran, failed),
            None => {
                let steps = tallies().map(|tally| tally.longest).max();
                Judgement {
                    steps,
                    ..Judgement::new(
                        Verdict::Pass,
                        &case.runs.describe_sample().unwrap_or_default(),
                    )
                }
            }
        };
        judgement.problems.extend(case.warnings.clone());
        judgement.words = Some(case.program.loaded.words.len());

        let last = || {
            tallies()
                .filter_map(|tally| tally.shown.as_ref())
                .next_back()
        };
        let run = first_failure.or_else(last).expect("a case has a run");
        let sets = case
            .runs
            .cells
            .iter()
            .map(|cell| cell.variable)
            .zip(run.inputs.iter().copied())
            .collect();
        let rerun = Rerun {
            subject: Subject::Case {
                sets,
                has_ended: run.wrong_ending.is_none(),
                case: case.clone(),
                parts: tallies().map(|tally| tally.part).collect(),
            },
            steps: run.steps,
            program: case.program.clone(),
            question: (judgement.verdict == Verdict::Fail).then(|| case.question(run)),
        };
        Ok(Tested {
            rerun: Some(rerun.into()),
            ..judgement.into()
        })
    }
}
