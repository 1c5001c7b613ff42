//! A verdict's problems and notes as text. A problem's first line is in the form that editors read.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::hack::diagnostic::{Diagnostic, Severity};
use crate::text::printable;
use crate::verdict::{Judgement, Problem, Verdict};

/// How much of a long source line is shown before the place, and from it on, in characters.
const BEFORE: usize = 60;
const AFTER: usize = 100;

#[derive(Clone, Default)]
pub struct Details {
    /// The way from the current folder to the project root: empty, or ending in `/`.
    pub to_root: String,
}

/// `text` in the colour of `verdict`.
pub fn paint(verdict: Verdict, text: &str) -> String {
    let colour = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::Skip => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    format!("{style}{text}{style:#}")
}

/// The line that names a test and its verdict. It has the message too, unless the `details` that follow say it.
pub fn headline(test: &str, remark: &str, judgement: &Judgement, details: &str) -> String {
    let line =
        format!("{} {}{remark}", paint(judgement.verdict, &format!("{:7}", judgement.verdict.name())), printable(test));
    if details.contains(&*printable(judgement.cause())) {
        line
    } else {
        format!("{line}: {}", printable(&judgement.message))
    }
}

impl Details {
    pub fn of(&self, judgement: &Judgement) -> String {
        let problems = judgement.problems.iter().map(|problem| self.problem(problem));
        problems.chain(judgement.notes.iter().map(|note| format!("  {}\n", printable(note)))).collect()
    }

    pub fn problem(&self, problem: &Problem) -> String {
        let Diagnostic { severity, line, column, width, message, hint, source_line } = &problem.diagnostic;
        let (colour, kind) =
            if *severity == Severity::Error { (Verdict::Error, "error") } else { (Verdict::Skip, "warning") };
        let file = printable(&problem.file);
        let mut text =
            format!("{}{file}:{line}:{column}: {}: {}\n", self.to_root, paint(colour, kind), printable(message));
        if !source_line.is_empty() {
            let start = *column as usize - 1;
            let piece = |from: usize, count| {
                printable(&source_line.chars().skip(from).take(count).collect::<String>()).replace('\t', "    ")
            };
            let before = piece(start.saturating_sub(BEFORE), start.min(BEFORE));
            let marks = paint(colour, &"^".repeat(piece(start, AFTER.min(*width as usize)).width().max(1)));
            let indent = " ".repeat(before.width());
            let _ = writeln!(text, "{line:>8} | {before}{}\n{:8} | {indent}{marks}", piece(start, AFTER), "");
        }
        if let Some(hint) = hint {
            let _ = writeln!(text, "{:8} = {}", "", printable(hint));
        }
        text
    }
}
