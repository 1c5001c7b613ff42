//! The `cause` stage: from a wrong cell to the lines that wrote it. Only a failure has this node.

use crate::assemble::Assembled;
use crate::cc::Executable;
use crate::environment::Context;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::StageInfo;
use crate::replay::FinishedTest;
use crate::replay::{Question, Rerun, Subject, WrongRow};
use crate::result::Stopped;
use crate::result::Tested;
use crate::runner::judge;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::profile::{self, HEAP, KEYBOARD};
use hackbuild_formats::record::Stop;
use hackbuild_formats::runner_input::{Look, Seen, Store, Watch};
use hackbuild_formats::script::{self, Command, Item, Script, Variable};
use hackbuild_project::verdict::{Problem, Write};
use serde::Serialize;
use std::sync::Arc;

/// How many wrong cells are explained, and how many variables and words of the stack are shown.
const CELLS: usize = 4;
const VARIABLES: usize = 16;
const STACK_WORDS: usize = 6;

const STACK: i64 = profile::STACK as i64;

/// To tell a slow program from a wrong one, it gets ten times its ticks again, within these bounds.
const MORE_TICKS: (u64, u64) = (50_000, 5_000_000);

/// Repeats a failed run to find out why it failed.
#[derive(Serialize)]
pub struct FindCause(pub FinishedTest);

impl Stage<Environment> for FindCause {
    type Inputs = Handle<Executable>;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("cause"),
            cost: 1,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, runner: Arc<Executable>, context: &Context) -> Result<Tested, Stopped> {
        let rerun = &*self.0.rerun;
        let Question {
            cells,
            is_first_about_a_cell,
            has_wrong_ending,
            row,
        } = rerun
            .question
            .as_ref()
            .expect("only a run with a question is repeated");
        let script = if let Subject::Script(script, _) = &rerun.subject {
            Some(&*script.runnable.script)
        } else {
            None
        };
        let row = script
            .zip(row.as_ref())
            .map(|(script, wrong)| Row::new(script, wrong));
        let mut watches = Vec::<Watch>::new();
        for cell in cells {
            let is_set_by_script = row
                .as_ref()
                .is_some_and(|row| row.set_last(Variable::Ram(cell.address)).is_some());
            if watches.len() < CELLS
                && !is_set_by_script
                && watches.iter().all(|known| known.address != cell.address)
            {
                watches.push(*cell);
            }
        }
        let has_key = row
            .iter()
            .flat_map(|row| &row.inputs)
            .any(|&(set, _)| set == Variable::Ram(KEYBOARD));
        let keyboard = has_key.then_some(Watch {
            address: KEYBOARD,
            expected: None,
        });
        let labels = |program: &Assembled| {
            program
                .names()
                .labels
                .iter()
                .map(|&(address, _)| address)
                .collect()
        };
        let look = Look {
            last_step: rerun.last_step(),
            ram_words: HEAP,
            watches: watches.iter().copied().chain(keyboard).collect(),
            labels: rerun
                .programs()
                .iter()
                .map(|program| labels(program))
                .collect(),
            more_ticks: row.as_ref().map_or(0, |row| {
                row.wrong
                    .ticks
                    .saturating_mul(10)
                    .clamp(MORE_TICKS.0, MORE_TICKS.1)
            }),
            row: row
                .iter()
                .flat_map(|row| row.items)
                .map(|item| item.variable)
                .collect(),
            ..Look::default()
        };
        let looked = rerun.look(None, look, &runner, context)?;
        let is_right = |address: &u16| cells.iter().all(|wrong| wrong.address != *address);
        let columns = row
            .iter()
            .flat_map(|row| row.items)
            .map(|item| item.variable);
        let in_ram = columns.filter_map(|variable| {
            if let Variable::Ram(address) = variable {
                Some(address)
            } else {
                None
            }
        });
        let right_cells = in_ram.filter(is_right).collect();
        let was_reset = script
            .zip(row.as_ref())
            .is_some_and(|(script, row)| script.resets_before(row.wrong.numbers.0, false));
        let is_set = |watch: &Watch| {
            script.is_some_and(|script| {
                script
                    .set_variables()
                    .into_iter()
                    .any(|set| set == Variable::Ram(watch.address))
            })
        };
        let since = |watch| match (was_reset, is_set(watch)) {
            (true, true) => " since the script's last `load`, `resetRam` or `set` of it",
            (true, false) => " since the script's last `load` or `resetRam`",
            (false, true) => " since the script set it",
            (false, false) => "",
        };
        let since = watches.iter().map(since).collect();
        let cause = Cause {
            program: &rerun.program,
            seen: looked.seen()?,
            watches,
            right_cells,
            since,
        };

        let crate::TestResult::Described(mut judgement) = self.0.tested.result.clone() else {
            return Ok((*self.0.tested).clone());
        };
        let is_first_watched = cause
            .watches
            .first()
            .is_some_and(|first| Some(first) == cells.first());
        if is_first_watched {
            judgement.writes = Some(cause.writes(0));
        }
        let mut notes = Vec::from_iter(cause.stray_jump(script));
        notes.extend(keyboard.and_then(|_| cause.lost_key()));
        (0..cause.watches.len()).for_each(|watch| notes.extend(cause.history(watch)));
        let place = &judgement.problems[0];
        if is_first_watched && *is_first_about_a_cell && place.file != rerun.program.source.path {
            let what = if row.is_some() {
                "the row is the `output`"
            } else {
                "the case is"
            };
            let moved = cause.in_program(place, what);
            judgement.check = Some(std::mem::replace(&mut judgement.problems[0], moved));
        }
        let mut state = Vec::new();
        if *has_wrong_ending && let Subject::Case { case, .. } = &rerun.subject {
            let ending = judge::program(&looked.record, &rerun.program, &|| {
                case.limit.advice_for_case(&rerun.program)
            })?;
            let message = judgement.problems[0].diagnostic.message.clone();
            judgement.problems.splice(..1, ending.problems);
            judgement.problems[0].diagnostic.message = message;
            state = ending.notes;
        } else if let Subject::Case { .. } = rerun.subject {
            state.extend(judge::registers(&looked.record.state, &rerun.program));
        }
        if let Some(row) = &row {
            let ran_on = matches!(looked.record.state.stop, Stop::Done | Stop::Outside);
            if let Some(more) = row.ticks_lacking(&cause.seen).filter(|_| ran_on) {
                let first = &mut judgement.problems[0].diagnostic;
                let more = if more == 1 {
                    "one more tick".into()
                } else {
                    format!("about {more} more ticks")
                };
                first.hint = Some(format!(
                    "{more} would have made the row right: a correct but slow program runs out of ticks"
                ));
            }
        }
        notes.append(&mut judgement.notes);
        let provenance = notes.split_off(notes.len() - rerun.provenance_lines());
        notes.extend(state);
        notes.extend(row.iter().flat_map(|row| row.inputs(&rerun.program)));
        notes.extend(cause.variables(row.is_some()));
        judgement.notes = [notes, provenance].concat();
        Ok(Tested {
            result: crate::TestResult::Described(judgement),
            ..(*self.0.tested).clone()
        })
    }
}

impl Rerun {
    /// How many notes at the end of a failure tell where its programs came from.
    fn provenance_lines(&self) -> usize {
        match self.subject {
            Subject::Program(_) => 0,
            _ => self
                .programs()
                .iter()
                .map(|program| program.provenance.len())
                .sum(),
        }
    }
}

struct Cause<'a> {
    program: &'a Assembled,
    seen: Seen<'a>,
    watches: Vec<Watch>,
    /// Those of the row that are as they should be.
    right_cells: Vec<u16>,
    /// Says how far back the writes are known, if that is not to the start.
    since: Vec<&'static str>,
}

impl Cause<'_> {
    fn writes(&self, watch: usize) -> Vec<Write> {
        let stores = self.seen.writes(watch);
        let sites = self.program.sites(stores.iter().map(|store| store.pc));
        let file = &self.program.source.path;
        let writes = stores
            .iter()
            .zip(sites)
            .map(|(&Store { step, value, .. }, site)| Write {
                step,
                value,
                file: file.clone(),
                line: site.line,
                label: site.label,
                comment: site.comment,
            });
        writes.collect()
    }

    /// `problem`, moved to where an editor should jump: the last write, or where the value went instead, or else where
    /// the program was. The hint tells `what` stood at its old place.
    fn in_program(&self, problem: &Problem, what: &str) -> Problem {
        let nothing = format!("nothing wrote it{}", self.since[0]);
        let (pc, hint) = match (self.seen.writes(0).pop(), self.misplaced(0)) {
            (Some(last), _) => (last.pc, "this wrote it last".into()),
            (None, Some(instead)) => (
                instead.pc,
                format!("{nothing}, and this wrote the expected value to another cell"),
            ),
            (None, None) => (
                self.seen.pc,
                format!("{nothing}, and the program had got this far"),
            ),
        };
        let moved = self.program.source.problem(
            self.program.site(pc).line,
            problem.diagnostic.message.clone(),
        );
        moved.hint(format!(
            "{hint}; {what} at {}:{}",
            problem.file, problem.diagnostic.line
        ))
    }

    /// The last write of the expected value to another cell, if it came after every write to the right one.
    fn misplaced(&self, watch: usize) -> Option<Store> {
        let last_write = self.seen.writes(watch).last().map_or(0, |store| store.step);
        // Every program writes zeroes.
        let is_telling = |store: &Store| {
            store.step > last_write
                && store.value != 0
                && !self.right_cells.contains(&store.address)
        };
        self.seen.writes_elsewhere(watch).pop().filter(is_telling)
    }

    /// A table for the first wrong cell, and a line for each of the others.
    fn history(&self, watch: usize) -> Vec<String> {
        let (name, stores) = (
            self.program.cell_name(self.watches[watch].address),
            self.seen.writes(watch),
        );
        let told = |store: &Store| {
            format!(
                "at step {}, by {}",
                store.step,
                self.program.site(store.pc).described()
            )
        };
        let mut lines = match stores.last() {
            None => vec![format!("nothing wrote {name}{}", self.since[watch])],
            Some(last) if watch > 0 => vec![format!("{name} became {} {}", last.value, told(last))],
            Some(_) => self.table(&name, &stores),
        };
        lines.extend(self.misplaced(watch).map(|store| {
            format!(
                "  the expected {} went to {} {}",
                store.value,
                self.program.cell_name(store.address),
                told(&store)
            )
        }));
        lines
    }

    fn table(&self, name: &str, stores: &[Store]) -> Vec<String> {
        let mut lines = vec![
            format!("the last writes to {name}:"),
            "    step   value   line".into(),
        ];
        for (Store { step, value, .. }, site) in stores
            .iter()
            .zip(self.program.sites(stores.iter().map(|each| each.pc)))
        {
            let code = site
                .source
                .split("//")
                .next()
                .unwrap_or_default()
                .trim_end();
            let label = site
                .label
                .as_ref()
                .map(|label| format!("({label}) "))
                .unwrap_or_default();
            let line = format!(
                "{step:>8} {value:>7} {:>6} | {code:7} {label}{}",
                site.line,
                site.comments()
            );
            lines.push(line.trim_end().into());
        }
        lines
    }

    /// A return address that has been overwritten shows as this. One that the script has made up is as it should be.
    fn stray_jump(&self, script: Option<&Script>) -> Option<String> {
        let (step, (from, to)) = self.seen.stray_jump()?;
        let is_meant = script.is_some_and(|script| script.sets_a_cell_to(to));
        (!is_meant && !self.program.names().labels.is_empty()).then(|| {
            format!(
                "at step {step} a jump went to {to}, where no label is: {}",
                self.program.site(from).described()
            )
        })
    }

    /// A loop over the screen that goes one word too far does this. The keyboard's watch follows the others.
    fn lost_key(&self) -> Option<String> {
        let Store {
            step, value, pc, ..
        } = self.seen.writes(self.watches.len()).pop()?;
        let (name, site) = (
            self.program.cell_name(KEYBOARD),
            self.program.site(pc).described(),
        );
        Some(format!(
            "at step {step} the program wrote {value} over the script's key in {name}: {site}"
        ))
    }

    /// A program's report has its pointers already, among R0 to R7.
    fn variables(&self, with_pointers: bool) -> Vec<String> {
        let ram = self.seen.ram;
        let named = self
            .program
            .names()
            .cells
            .iter()
            .filter(|(address, _)| *address < HEAP);
        let (pointers, variables): (Vec<_>, Vec<_>) = named.partition(|(address, _)| *address < 16);
        let shown =
            |(address, name): &&(u16, String)| format!("{name} = {}", ram[usize::from(*address)]);
        let more = variables
            .len()
            .checked_sub(VARIABLES + 1)
            .map(|more| format!("and {} more", more + 1));
        let mut lines = paragraph(
            "variables: ",
            variables.iter().take(VARIABLES).map(shown).chain(more),
        );
        lines.extend(paragraph(
            "pointers:  ",
            pointers.iter().filter(|_| with_pointers).map(shown),
        ));
        if self.program.own_name(0).is_some() && (STACK + 1..=HEAP.into()).contains(&ram[0]) {
            let top = &ram[(ram[0] - STACK_WORDS as i64).max(STACK) as usize..ram[0] as usize];
            let words: Vec<_> = top.iter().map(i64::to_string).collect();
            lines.push(format!(
                "stack:     {} (the top, at RAM[{}])",
                words.join(" "),
                ram[0] - 1
            ));
        }
        lines
    }
}

/// The first wrong row of a script.
struct Row<'a> {
    wrong: &'a WrongRow,
    items: &'a [Item],
    /// What the script set before the row's last tick, and after it.
    inputs: Vec<(Variable, i16)>,
    trailing: Vec<(Variable, i16)>,
}

impl<'a> Row<'a> {
    fn new(script: &'a Script, wrong: &'a WrongRow) -> Self {
        let (output, list) = wrong.numbers;
        let Some(Command::OutputList(items)) =
            script.walk().nth(list).map(|statement| &statement.command)
        else {
            unreachable!("the replay found a list there")
        };
        let [inputs, trailing] = script.sets_before(output);
        Self {
            wrong,
            items,
            inputs,
            trailing,
        }
    }

    fn set_last(&self, variable: Variable) -> Option<i64> {
        self.trailing
            .iter()
            .rfind(|(set, _)| *set == variable)
            .map(|&(_, value)| value.into())
    }

    fn inputs(&self, program: &Assembled) -> Vec<String> {
        let shown = |&(variable, value): &(Variable, i16)| match variable {
            Variable::Ram(address) => Some(format!("{} = {value}", program.cell_name(address))),
            Variable::A | Variable::D => Some(format!("{variable:?} = {value}")),
            _ => None,
        };
        paragraph(
            "inputs:    ",
            self.inputs.iter().filter_map(shown).take(VARIABLES),
        )
    }

    /// After how many more ticks the row is right and stays so. A program that is right in passing is wrong.
    fn ticks_lacking(&self, seen: &Seen) -> Option<u64> {
        let is_right = |(_, values): &(u64, &[i64])| {
            let value =
                |(item, &value): (&Item, &i64)| self.set_last(item.variable).unwrap_or(value);
            let values: Vec<_> = self.items.iter().zip(*values).map(value).collect();
            script::accepts(&self.wrong.expected, &script::row(self.items, &values))
        };
        let (all, _) = seen.later_rows().next_back()?;
        let (needed, _) = seen.later_rows().rev().take_while(is_right).last()?;
        (needed <= all / 2).then_some(needed)
    }
}

/// `items` on as few lines as fit a terminal, after `heading`.
fn paragraph(heading: &str, items: impl IntoIterator<Item = String>) -> Vec<String> {
    const COLUMNS: usize = 76;
    let mut lines = Vec::<String>::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() + 2 <= COLUMNS => line.extend(["  ", &item]),
            Some(_) => lines.push(format!("{:1$}{item}", "", heading.len())),
            None => lines.push(format!("{heading}{item}")),
        }
    }
    lines
}
