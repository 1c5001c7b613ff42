//! Finds the faults in a script's comparison files that would fail every program.
//!
//! Up to its first `while` loop with output in it, a script emits the same headings and the same
//! number of rows whatever the program does. Only the values in the rows depend on the program.

use std::collections::BTreeMap;

use hackbuild_formats::lines;
use hackbuild_formats::script::{self, Command, Format, Item, Statement};
use hackbuild_project::{Problem, Runnable, Source};

/// The check gives up after this many statements, and leaves the rest to the runs.
const MOST_STATEMENTS: usize = 5_000_000;

/// Why the check ended before the end of the script.
enum Stop {
    Fault(Box<Problem>),
    /// The rest of the output cannot be predicted.
    Unknown,
}

/// A line of a comparison file that is not blank, with its line number.
type Row = (u32, String);

struct Check<'a> {
    source: &'a Source,
    /// Each comparison file with its rows, by the argument of `compare-to`.
    files: &'a BTreeMap<&'a str, (&'a Source, Vec<Row>)>,
    /// The current comparison file, and its lines that have not been compared yet.
    current: Option<(&'a Source, &'a [Row])>,
    items: Option<&'a [Item]>,
    statements: usize,
}

pub fn fault<P>(source: &Source, runnable: &Runnable<P>) -> Option<Problem> {
    let mut files = BTreeMap::new();
    for (name, file) in &runnable.comparisons {
        let text = file.blob.text();
        let rows = (1..)
            .zip(lines(&text))
            .filter(|(_, row)| !row.trim().is_empty());
        files.insert(
            name.as_str(),
            (
                file,
                rows.map(|(line, row)| (line, row.to_owned())).collect(),
            ),
        );
    }
    let mut check = Check {
        source,
        files: &files,
        current: None,
        items: None,
        statements: 0,
    };
    match check
        .run(&runnable.script.statements)
        .and_then(|()| check.close_file())
    {
        Err(Stop::Fault(problem)) => Some(*problem),
        Ok(()) | Err(Stop::Unknown) => None,
    }
}

fn fault_at(file: &Source, line: u32, message: String) -> Stop {
    Stop::Fault(file.problem(line, message).into())
}

fn affects_comparison(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| match &statement.command {
        Command::CompareTo(_) | Command::OutputList(_) | Command::Output => true,
        Command::Repeat(_, body) | Command::While(.., body) => affects_comparison(body),
        _ => false,
    })
}

impl<'a> Check<'a> {
    fn run(&mut self, statements: &'a [Statement]) -> Result<(), Stop> {
        for Statement { place, command } in statements {
            self.statements += 1;
            if self.statements > MOST_STATEMENTS {
                return Err(Stop::Unknown);
            }
            match command {
                Command::CompareTo(name) => {
                    self.close_file()?;
                    let (file, rows) = &self.files[name.as_str()];
                    self.current = Some((file, rows));
                }
                Command::OutputList(items) => {
                    self.items = Some(items);
                    self.check_heading(items, place.line)?;
                }
                Command::Output => self.check_values(place.line)?,
                Command::Repeat(count, body) if affects_comparison(body) => {
                    for _ in 0..*count {
                        self.run(body)?;
                    }
                }
                Command::While(.., body) if affects_comparison(body) => return Err(Stop::Unknown),
                _ => {}
            }
        }
        Ok(())
    }

    /// The row that the statement on `script_line` is compared with, if a comparison file has been
    /// named.
    fn next_row(&mut self, script_line: u32) -> Result<Option<(&'a Source, u32, &'a str)>, Stop> {
        let Some((file, rows)) = &mut self.current else {
            return Ok(None);
        };
        match rows.split_off_first() {
            Some((line, row)) => Ok(Some((file, *line, row))),
            None => Err(fault_at(
                self.source,
                script_line,
                format!("{} has no row left for this output", file.path),
            )),
        }
    }

    fn check_heading(&mut self, items: &[Item], script_line: u32) -> Result<(), Stop> {
        let Some((file, line, row)) = self.next_row(script_line)? else {
            return Ok(());
        };
        let heading = script::header(items);
        if !script::accepts(row, &heading) {
            return Err(fault_at(
                file,
                line,
                format!("this row should be the script's heading, `{heading}`"),
            ));
        }
        Ok(())
    }

    fn check_values(&mut self, script_line: u32) -> Result<(), Stop> {
        let Some(items) = self.items else {
            return Err(fault_at(
                self.source,
                script_line,
                "`output` runs before any `output-list` has".into(),
            ));
        };
        let Some((file, line, row)) = self.next_row(script_line)? else {
            return Ok(());
        };
        let row = row.trim();
        let row = row.strip_prefix('|').unwrap_or(row);
        let cells: Vec<_> = row
            .strip_suffix('|')
            .unwrap_or(row)
            .split('|')
            .map(str::trim)
            .collect();
        if cells.len() != items.len() {
            let message = format!(
                "this row has {} columns, and the script emits {}",
                cells.len(),
                items.len()
            );
            return Err(fault_at(file, line, message));
        }
        match items
            .iter()
            .zip(cells)
            .find(|(item, cell)| !can_be_emitted(item, cell))
        {
            Some((item, cell)) => Err(fault_at(
                file,
                line,
                format!(
                    "the script's format for {} can never give `{cell}`",
                    item.name
                ),
            )),
            None => Ok(()),
        }
    }

    fn close_file(&mut self) -> Result<(), Stop> {
        match self.current.take() {
            Some((file, [(line, _), ..])) => Err(fault_at(
                file,
                *line,
                "the script never emits this row".into(),
            )),
            _ => Ok(()),
        }
    }
}

/// Whether some value gives `cell` in the column's format. A cell with a star is always accepted.
fn can_be_emitted(item: &Item, cell: &str) -> bool {
    let is_text = matches!(
        item.variable,
        script::Variable::CurrentFunction | script::Variable::Line
    );
    // In a chip's script, `time` has a `+` between a tick and its tock.
    let is_after_tick = item.variable == script::Variable::Time && cell.ends_with('+');
    if cell.contains('*') || item.width == 0 || is_text || is_after_tick {
        return true;
    }
    let value = match item.format {
        Format::Decimal | Format::Text => cell.parse(),
        Format::Hex => i64::from_str_radix(cell, 16),
        Format::Binary => i64::from_str_radix(cell, 2),
    };
    // A narrow column shows only the last digits of a value, and those may start with a zero.
    let may_be_cut = cell.len() == item.width && cell.bytes().all(|byte| byte.is_ascii_digit());
    match value {
        Ok(_)
            if may_be_cut
                && matches!(item.format, Format::Decimal | Format::Text)
                && item.width < 6 =>
        {
            true
        }
        Ok(value) => {
            let is_word = i16::try_from(value).is_ok()
                || !matches!(item.format, Format::Decimal | Format::Text);
            let is_possible = is_word || item.variable == script::Variable::Time;
            is_possible && script::accepts(cell, &script::row(std::slice::from_ref(item), &[value]))
        }
        Err(_) => false,
    }
}
