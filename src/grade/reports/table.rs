//! The class on a terminal: a progress bar, and then the grid.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use hackbuild_formats::text::printable;
use hackbuild_project::verdict::Verdict;
use indicatif::ProgressBar;
use textwrap::core::display_width;

use crate::grade::marks::{Cell, Marks, Status};
use crate::report::{Event, Human, Sink, paint, progress_bar};

pub struct Table {
    /// Shows the events that are not about a particular test.
    lines: Human,
    /// Whether the details of each failure are printed.
    is_verbose: bool,
    bar: ProgressBar,
    /// What is said about the report files, after everything else about the class.
    pub(in crate::grade) closing_notes: Vec<String>,
}

impl Table {
    pub fn new(lines: Human, is_verbose: bool) -> Self {
        Self {
            lines,
            is_verbose,
            bar: ProgressBar::hidden(),
            closing_notes: Vec::new(),
        }
    }

    pub fn advance(&self) {
        self.bar.inc(1);
    }

    pub fn show(&mut self, event: &Event, marks: &Marks) -> io::Result<()> {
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
        self.bar
            .suspend(|| self.lines.show(std::slice::from_ref(event)))?;
        if let Event::Summary(summary) = event
            && !summary.interrupted
            && let Some(count) = marks.review_count()
        {
            writeln!(anstream::stdout(), "{}", paint(Verdict::Skip, &count))?;
        }
        Ok(())
    }

    fn text(&self, marks: &Marks) -> String {
        let mut text = if self.is_verbose {
            failures(marks)
        } else {
            String::new()
        };
        text += &grid(marks);
        let entries = marks.to_look_at();
        text += if entries.is_empty() {
            ""
        } else {
            "To look at:\n"
        };
        for (student, note) in entries {
            let student = student
                .map(|student| format!("{}: ", printable(student)))
                .unwrap_or_default();
            let _ = writeln!(text, "  {student}{}", printable(note));
        }
        let decisions = marks.proposed_decisions();
        if !decisions.is_empty() {
            text += "\nTo settle a review, check these lines and paste them into the suite's hackbuild.toml:\n\n";
            for line in decisions.lines() {
                let _ = writeln!(text, "{}", printable(line));
            }
        }
        for note in &self.closing_notes {
            let _ = write!(text, "\n{}", printable(note));
        }
        text + "\n"
    }
}

fn sign(cell: &Cell) -> char {
    match (cell.verdict, cell.status()) {
        (Verdict::Pass, _) => '.',
        (_, Status::Missing) => '-',
        (_, Status::Review) => '?',
        _ => cell
            .word()
            .chars()
            .next()
            .unwrap_or_default()
            .to_ascii_uppercase(),
    }
}

/// A column of the grid, in which the heading and each text are padded to the same width.
fn padded(heading: &str, texts: impl Iterator<Item = String>) -> Vec<String> {
    let texts: Vec<_> = [heading.to_owned()].into_iter().chain(texts).collect();
    let width = texts
        .iter()
        .map(|text| display_width(text))
        .max()
        .unwrap_or(0)
        .min(40);
    texts
        .iter()
        .map(|text| format!("{text}{:1$}", "", width.saturating_sub(display_width(text))))
        .collect()
}

fn grid(marks: &Marks) -> String {
    let mut labels = padded(
        "student",
        marks.rows().map(|row| printable(row.name).into()),
    );
    if marks.rows().any(|row| row.id.is_some()) {
        let ids = padded(
            "id",
            marks
                .rows()
                .map(|row| printable(row.id.unwrap_or_default()).into()),
        );
        labels = labels
            .iter()
            .zip(ids)
            .map(|(name, id)| format!("{name}  {id}"))
            .collect();
    }
    let column = marks.columns.len().to_string().len() + 1;
    let mut text = format!("\n{} {:>8} ", labels[0], format!("of {}", marks.out_of()));
    (1..=marks.columns.len()).for_each(|number| _ = write!(text, "{number:column$}"));
    let mut legend = BTreeMap::new();
    for (label, row) in labels[1..].iter().zip(marks.rows()) {
        let _ = write!(text, "\n{label} {:>8} ", row.total_as_text());
        for cell in row.cells {
            legend.insert(sign(cell), cell.word());
            text += &paint(cell.verdict, &format!("{:>column$}", sign(cell)));
        }
        if row.is_late == Some(true) {
            text += "  late";
        }
    }
    let legend: Vec<_> = legend
        .iter()
        .map(|(sign, word)| format!("{sign} {word}"))
        .collect();
    let _ = writeln!(text, "\n{}\n", legend.join("   "));
    for (index, test) in marks.columns.iter().enumerate() {
        let passed = marks.passed(index);
        let all = marks.rows().len();
        let _ = writeln!(
            text,
            "{:column$} {passed:>5} of {all} passed {}",
            index + 1,
            printable(&test.name)
        );
    }
    text
}

/// Describes each test that did not pass. If all of a student's tests have the same result, as they
/// do when nothing was handed in, that result is described once.
fn failures(marks: &Marks) -> String {
    let mut text = String::new();
    for row in marks.rows() {
        let first = &row.cells[0];
        let is_like_first = |cell: &Cell| {
            cell.word() == first.word()
                && cell.message == first.message
                && cell.report() == first.report()
        };
        if first.verdict.is_bad() && row.cells.len() > 1 && row.cells.iter().all(is_like_first) {
            text += &failure(row.name, &format!("all {} tests", row.cells.len()), first);
            continue;
        }
        for (test, cell) in marks.columns.iter().zip(row.cells) {
            if cell.verdict.is_bad() {
                text += &failure(row.name, &test.name, cell);
            }
        }
    }
    text
}

fn failure(student: &str, tests: &str, cell: &Cell) -> String {
    let heading = format!("{student}, {tests}: {}", cell.message);
    // The report may start with the message, which the heading has already given.
    let report = cell.report();
    let message_line = format!("{}\n", printable(&cell.message));
    let details = report.strip_prefix(&message_line).unwrap_or(&report);
    let word = paint(cell.verdict, cell.word());
    format!("{word} {}\n{details}", printable(&heading))
}
