//! Replays the trace of a script's run: formats each line, compares it, and explains the first that differs.

use std::collections::HashMap;

use super::assemble::Assembled;
use super::judge;
use crate::graph::Fault;
use crate::hack::limits::{SCRIPT_OUTPUT_BYTES, SCRIPT_OUTPUT_VALUES};
use crate::hack::record::{Record, Stop};
use crate::hack::script::{self, Command, Comparison, Item, Mismatch, Statement};
use crate::project::{Runnable, Source};
use crate::verdict::{Judgement, Problem, Verdict};

/// A wider row shows only the columns that differ, and no more than this many of them.
const TABLE_ROWS: usize = 12;
const CELL_BYTES: usize = 40;

pub(super) struct Run<'a> {
    pub source: &'a Source,
    pub runnable: &'a Runnable,
    /// By the argument of `load`.
    pub program: &'a dyn Fn(Option<&str>) -> &'a Assembled,
    pub record: &'a Record,
    pub while_steps: u64,
    /// Fails once the user has cancelled the test, or its time is up.
    pub may_go_on: &'a dyn Fn() -> Result<(), Fault>,
}

#[derive(Default)]
struct Findings {
    problems: Vec<Problem>,
    table: Vec<String>,
    compared: usize,
    differing: usize,
}

impl Run<'_> {
    /// The verdict, and the text that the script emitted.
    pub fn judge(&self, trace: &[i64]) -> Result<(Judgement, String), Fault> {
        let broken = || Fault::Crash("the runner's trace does not fit the script".into());
        let statements: Vec<_> = self.runnable.script.walk().collect();
        let statement = |number: i64| statements.get(number as usize).copied().ok_or_else(broken);
        let texts: HashMap<_, _> =
            self.runnable.comparisons.iter().map(|(name, file)| (name, file.blob.text())).collect();
        let (&last, mut rest) = trace.split_last().ok_or_else(broken)?;

        let (mut output, mut findings) = (String::new(), Findings::default());
        let (mut program, mut items, mut comparison) = (None, &[][..], None);
        while let Some(&number) = rest.split_off_first() {
            (self.may_go_on)()?;
            let current = statement(number)?;
            let (line, running_at) = match &current.command {
                Command::Load(name) => {
                    program = Some((self.program)(name.as_deref()));
                    continue;
                }
                Command::CompareTo(name) => {
                    let next = (Comparison::new(&texts[name]), &self.runnable.comparisons[name]);
                    findings.left_over(comparison.replace(next));
                    continue;
                }
                Command::OutputList(list) => {
                    items = list;
                    (script::header(items), None)
                }
                Command::Output => {
                    let Some([values @ .., at_rest, pc]) = rest.split_off(..items.len() + 2) else {
                        return Err(broken());
                    };
                    (script::row(items, values), program.filter(|_| *at_rest == 0).map(|program| (program, *pc as u16)))
                }
                _ => continue,
            };
            output.extend([&line, "\n"]);
            if output.len() > SCRIPT_OUTPUT_BYTES {
                return Ok((self.too_much(current, format!("{} MiB", SCRIPT_OUTPUT_BYTES >> 20)), output));
            }
            if let Some((comparison, file)) = &mut comparison {
                findings.compared += 1;
                if let Err(mismatch) = comparison.check(&line) {
                    findings.differing += 1;
                    if findings.problems.is_empty() {
                        findings.problems.push(self.mismatch(current, file, &mismatch, items, running_at));
                        findings.table = table(&mismatch, items);
                    }
                }
            }
        }

        if findings.differing > 1 {
            findings
                .table
                .push(format!("{} of {} rows differ; this is the first", findings.differing, findings.compared));
        }
        match (self.record.state.stop, program) {
            (Stop::Done, _) => findings.left_over(comparison),
            (Stop::Flood, _) => {
                return Ok((self.too_much(statement(last)?, format!("{SCRIPT_OUTPUT_VALUES} values")), output));
            }
            (_, program) => {
                findings.problems.push(self.run_fault(statement(last)?, program));
                findings
                    .table
                    .extend(program.into_iter().flat_map(|program| judge::registers(&self.record.state, program)));
            }
        }
        let judgement = match findings.problems.is_empty() {
            true if findings.compared == 0 => {
                Judgement::new(Verdict::Skip, "it compares nothing: no line follows `compare-to`")
            }
            true => Judgement::new(Verdict::Pass, ""),
            false => Judgement { notes: findings.table, ..Judgement::failure(findings.problems) },
        };
        Ok((judgement, output))
    }

    fn problem(&self, statement: &Statement, message: String) -> Problem {
        let mut problem = self.source.problem(statement.place.line, message);
        (problem.diagnostic.column, problem.diagnostic.width) = (statement.place.column, statement.place.width);
        problem
    }

    fn too_much(&self, statement: &Statement, limit: String) -> Judgement {
        Judgement::error(vec![self.problem(statement, format!("the script's output is over the limit of {limit}"))])
    }

    fn mismatch(
        &self,
        statement: &Statement,
        file: &Source,
        mismatch: &Mismatch,
        items: &[Item],
        running_at: Option<(&Assembled, u16)>,
    ) -> Problem {
        let (path, column) = (&file.path, mismatch.differing[0]);
        let (expected, found) = (cell(&mismatch.expected, column), cell(&mismatch.found, column));
        let message = match mismatch.line {
            None => format!("the script emits more rows than {path} has"),
            Some(line) if mismatch.expected.len() != mismatch.found.len() => {
                format!(
                    "the row has {} columns, but line {line} of {path} has {}",
                    mismatch.found.len(),
                    mismatch.expected.len()
                )
            }
            Some(line) if statement.command != Command::Output => {
                format!("the heading is `{found}`, but line {line} of {path} expects `{expected}`")
            }
            Some(line) => format!("{} is {found}, but line {line} of {path} expects {expected}", items[column].name),
        };
        let problem = self.problem(statement, message);
        let Some((program, pc)) = running_at.filter(|_| mismatch.line.is_some()) else { return problem };
        let (path, line) = (&program.source.path, program.map.line_of(pc).unwrap_or(1));
        problem.hint(format!(
            "the program had not come to rest: it was at line {line} of {path}. A correct but slow program runs out of ticks"
        ))
    }

    fn run_fault(&self, statement: &Statement, program: Option<&Assembled>) -> Problem {
        let state = &self.record.state;
        let during = format!("during line {} of {}", statement.place.line, self.source.path);
        match (state.stop, program) {
            (Stop::Address, Some(program)) => {
                let address = program.loaded.manifest.profile.signed(state.a);
                let message = format!("M is used while A is {address}, an address outside 0..24576");
                program
                    .problem_at(Some(state.pc), message)
                    .hint(format!("{during}; memory ends at the keyboard, 24576"))
            }
            (Stop::Illegal, Some(program)) => judge::illegal(self.record, program).hint(during),
            (Stop::Limit, _) => self
                .problem(
                    statement,
                    format!("maximum step limit reached: `while` had not ended after {} steps", self.while_steps),
                )
                .hint("if it needs more, raise the limit with `--max-steps`"),
            (Stop::Outside, Some(program)) => {
                let last = program.loaded.words.len() as u16 - 1;
                let problem = program
                    .problem_at(Some(last), "the program counter ran off the program's end and past 32767".into());
                problem.hint(format!("{during}; end the program with a loop such as `(END)`, `@END`, `0;JMP`"))
            }
            _ => self.problem(statement, "the ticks fail, and no program has been loaded yet".into()),
        }
    }
}

impl Findings {
    fn left_over(&mut self, comparison: Option<(Comparison, &Source)>) {
        if let Some((mut comparison, file)) = comparison.filter(|_| self.problems.is_empty())
            && let Some(line) = comparison.left_over()
        {
            self.problems.push(file.problem(line, format!("the script never emits line {line} of {}", file.path)));
        }
    }
}

fn cell(cells: &[String], column: usize) -> &str {
    cells.get(column).map_or("-", |cell| &cell[..cell.floor_char_boundary(CELL_BYTES)])
}

fn table(mismatch: &Mismatch, items: &[Item]) -> Vec<String> {
    let count = mismatch.expected.len().max(mismatch.found.len());
    let columns =
        (0..count).filter(|column| count <= TABLE_ROWS || mismatch.differing.contains(column)).take(TABLE_ROWS);
    let mut rows = vec![["column", "expected", "found", ""]];
    rows.extend(columns.map(|column| {
        let name = items.get(column).map_or("-", |item| &item.name);
        let mark = if mismatch.differing.contains(&column) { "  <--" } else { "" };
        [name, cell(&mismatch.expected, column), cell(&mismatch.found, column), mark]
    }));
    let [a, b, c] = [0, 1, 2].map(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    rows.iter().map(|[name, expected, found, mark]| format!("{name:a$}  {expected:>b$}  {found:>c$}{mark}")).collect()
}
