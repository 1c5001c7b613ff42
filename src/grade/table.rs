//! The class on a terminal: a progress bar, and then the grid.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use indicatif::ProgressBar;
use textwrap::core::display_width;

use super::marks::{Cell, Marks, total};
use crate::report::{Event, Human, Sink, paint, progress_bar};
use crate::text::printable;
use crate::verdict::{Reason, Verdict};

pub struct Table {
    /// Shows the events that are about no one test.
    lines: Human,
    /// Whether each failure is told.
    is_verbose: bool,
    bar: ProgressBar,
}

impl Table {
    pub fn new(lines: Human, is_verbose: bool) -> Self {
        Self { lines, is_verbose, bar: ProgressBar::hidden() }
    }

    pub(super) fn advance(&self) {
        self.bar.inc(1);
    }

    pub(super) fn show(&mut self, event: &Event, marks: &Marks) -> io::Result<()> {
        match *event {
            Event::Started { .. } | Event::Node { .. } => return Ok(()),
            Event::Plan { expected, .. } => self.bar = progress_bar(expected),
            Event::Summary(summary) => {
                self.bar.finish_and_clear();
                if !summary.interrupted {
                    anstream::stdout().write_all(self.text(marks).as_bytes())?;
                }
            }
            _ => {}
        }
        self.bar.suspend(|| self.lines.show(std::slice::from_ref(event)))
    }

    fn text(&self, marks: &Marks) -> String {
        let mut text = if self.is_verbose { failures(marks) } else { String::new() };
        text += &grid(marks);
        let doubts = marks.doubts();
        text += if doubts.is_empty() { "" } else { "To look at:\n" };
        doubts.iter().for_each(|(student, doubt)| _ = writeln!(text, "  {}: {}", printable(student), printable(doubt)));
        text + "\n"
    }
}

fn sign(cell: &Cell) -> char {
    match (cell.verdict, cell.reason) {
        (Verdict::Pass, _) => '.',
        (_, Some(Reason::Missing)) => '-',
        (_, Some(Reason::Ambiguous)) => '?',
        _ => cell.word().chars().next().unwrap_or_default().to_ascii_uppercase(),
    }
}

fn grid(marks: &Marks) -> String {
    let names: Vec<_> = marks.students.iter().map(|student| printable(student)).collect();
    let width = names.iter().map(|name| display_width(name)).max().unwrap_or(0).clamp("student".len(), 40);
    let column = marks.columns.len().to_string().len() + 1;
    let mut text = format!("\n{:width$} {:>8} ", "student", format!("of {}", marks.out_of()));
    (1..=marks.columns.len()).for_each(|number| _ = write!(text, "{number:column$}"));
    let mut legend = BTreeMap::new();
    for (name, (_, cells)) in names.iter().zip(marks.rows()) {
        let _ = write!(text, "\n{name}{:1$} {2:>8} ", "", width.saturating_sub(display_width(name)), total(cells));
        for cell in cells {
            legend.insert(sign(cell), cell.word());
            text += &paint(cell.verdict, &format!("{:>column$}", sign(cell)));
        }
    }
    let legend: Vec<_> = legend.iter().map(|(sign, word)| format!("{sign} {word}")).collect();
    let _ = writeln!(text, "\n{}\n", legend.join("   "));
    for (index, test) in marks.columns.iter().enumerate() {
        let (passed, all) = (marks.passed(index), marks.students.len());
        let _ = writeln!(text, "{:column$} {passed:>5} of {all} passed {}", index + 1, printable(&test.name));
    }
    text
}

fn failures(marks: &Marks) -> String {
    let mut text = String::new();
    for (student, cells) in marks.rows() {
        for (test, cell) in marks.columns.iter().zip(cells).filter(|(_, cell)| cell.verdict.is_bad()) {
            let heading = format!("{student}, {}: {}", test.name, cell.message);
            let _ = write!(text, "{} {}\n{}", paint(cell.verdict, cell.word()), printable(&heading), cell.report);
        }
    }
    text
}
