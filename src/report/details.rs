//! A verdict's problems and notes as text. A problem's first line is in the form that editors read.

use std::borrow::Cow;
use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use hackbuild_formats::diagnostic::{Diagnostic, Severity};
use hackbuild_formats::text::{printable, visible};
use hackbuild_project::CONFIG_FILE;
use hackbuild_project::verdict::{Judgement, Problem, Repeat, Verdict};

/// The width of the column for line numbers.
const MARGIN: usize = 8;

#[derive(Clone, Default)]
pub struct Details {
    /// The way from the current folder to the project root: empty, or ending in `/`.
    pub to_root: String,
    /// The way back, likewise.
    pub from_root: String,
}

/// `text` in the colour of `verdict`.
pub fn paint(verdict: Verdict, text: &str) -> String {
    let style = style_of(verdict);
    format!("{style}{text}{style:#}")
}

fn style_of(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::Skip => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    };
    Style::new().bold().fg_color(Some(colour.into()))
}

/// The line that names a test and its verdict. It has the message too, unless the `details` that follow say it.
pub fn headline(test: &str, remark: &str, judgement: &Judgement, details: &str) -> String {
    let line = format!(
        "{} {}{remark}",
        paint(
            judgement.verdict,
            &format!("{:7}", judgement.verdict.name())
        ),
        printable(test)
    );
    let is_told = !details.is_empty() && judgement.problems.first().is_some_and(Problem::is_error);
    if is_told || judgement.message.is_empty() {
        line
    } else {
        format!("{line}: {}", printable(judgement.in_brief()))
    }
}

/// An error that belongs to no test. If it starts with a place, that comes first, as editors expect.
pub fn error_line(message: &str) -> String {
    let kind = paint(Verdict::Error, "error");
    let is_place = |place: &str| {
        place
            .rsplitn(3, ':')
            .take(2)
            .filter(|part| part.parse::<u32>().is_ok())
            .count()
            == 2
    };
    match message
        .split_once(": ")
        .filter(|(place, _)| is_place(place) && place.contains(CONFIG_FILE))
    {
        Some((place, rest)) => format!("{}: {kind}: {}", printable(place), printable(rest)),
        None => format!("{kind}: {}", printable(message)),
    }
}

impl Details {
    /// `path`, which is from the project root, as it is from the current folder.
    pub fn path_to(&self, path: &str) -> String {
        path.strip_prefix(&self.from_root)
            .map_or_else(|| format!("{}{path}", self.to_root), str::to_owned)
    }

    pub fn of(&self, judgement: &Judgement) -> String {
        let problems = judgement
            .problems
            .iter()
            .map(|problem| self.problem(problem));
        problems
            .chain(
                self.notes(judgement)
                    .iter()
                    .map(|note| format!("  {}\n", printable(note))),
            )
            .collect()
    }

    /// The same, without colours.
    pub fn plain(&self, judgement: &Judgement) -> String {
        anstream::adapter::strip_str(&self.of(judgement)).to_string()
    }

    /// The same, after the message if no problem says it.
    pub fn whole(&self, judgement: &Judgement) -> String {
        let is_told = judgement.message.is_empty()
            || judgement.problems.first().is_some_and(Problem::is_error);
        if is_told {
            self.plain(judgement)
        } else {
            format!(
                "{}\n{}",
                printable(&judgement.message),
                self.plain(judgement)
            )
        }
    }

    /// With the command that repeats a failing input.
    pub fn notes(&self, judgement: &Judgement) -> Vec<String> {
        let command = judgement.repeat.iter().map(
            |Repeat {
                 target,
                 options,
                 sets,
             }| {
                let target = self.path_to(target);
                let target = if target.starts_with('-') {
                    format!("./{target}")
                } else {
                    target
                };
                let sets = sets.iter().map(|set| format!("--set {}", shell_word(set)));
                let words: Vec<_> = [shell_word(&target).into()]
                    .into_iter()
                    .chain(options.clone())
                    .chain(sets)
                    .collect();
                format!("to run this input: hackbuild run {}", words.join(" "))
            },
        );
        judgement
            .notes
            .iter()
            .chain(&judgement.remarks)
            .cloned()
            .chain(command)
            .collect()
    }

    pub fn problem(&self, problem: &Problem) -> String {
        let Diagnostic {
            severity,
            line,
            column,
            message,
            hint,
            source_line,
            ..
        } = &problem.diagnostic;
        let (colour, kind) = if *severity == Severity::Error {
            (Verdict::Error, "error")
        } else {
            (Verdict::Skip, "warning")
        };
        let file = printable(&self.path_to(&problem.file)).into_owned();
        let mut text = format!(
            "{file}:{line}:{column}: {}: {}\n",
            paint(colour, kind),
            printable(message)
        );
        if !source_line.is_empty() {
            text += &excerpt(&problem.diagnostic, style_of(colour));
        }
        if let Some(hint) = hint {
            let _ = writeln!(text, "{:MARGIN$} = {}", "", printable(hint));
        }
        text
    }
}

/// `shlex` would also quote `=` and `#`, which mean nothing inside an argument.
fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = word.replace(['=', '#'], "_");
    let is_plain = !word.starts_with(['=', '#'])
        && shlex::try_quote(&plain).is_ok_and(|quoted| quoted == plain);
    if is_plain {
        word.into()
    } else {
        shlex::try_quote(word).unwrap_or_default()
    }
}

/// The source line, cut down if it is long, with marks under the place.
fn excerpt(diagnostic: &Diagnostic, marks: Style) -> String {
    let Diagnostic {
        line,
        column,
        width,
        source_line,
        ..
    } = diagnostic;
    let offset = |characters: u32| {
        source_line
            .char_indices()
            .nth(characters as usize)
            .map_or(source_line.len(), |(at, _)| at)
    };
    let first = column.saturating_sub(1);
    let (start, end) = (offset(first), offset(first.saturating_add(*width)));
    // Spelling out a control character moves what follows it, so the place is measured afterwards.
    let [before, place, after] = [
        &source_line[..start],
        &source_line[start..end],
        &source_line[end..],
    ]
    .map(visible);
    let span = before.len()..before.len() + place.len();
    let snippet = Snippet::source([before, place, after].concat())
        .line_start(*line as usize)
        .annotation(AnnotationKind::Primary.span(span));
    let rendered = Renderer::plain()
        .error(marks)
        .render(&[Group::with_level(Level::ERROR).element(snippet)]);

    // The first row is an empty margin.
    let indent = " ".repeat(MARGIN.saturating_sub(line.to_string().len()));
    rendered
        .lines()
        .skip(1)
        .map(|row| format!("{indent}{row}\n"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diagnostic(source_line: &str, column: u32, width: u32) -> Diagnostic {
        let (message, source_line) = ("wrong".into(), source_line.into());
        Diagnostic {
            severity: Severity::Error,
            line: 12,
            column,
            width,
            message,
            hint: None,
            source_line,
            fix: None,
        }
    }

    fn shown(source_line: &str, column: u32, width: u32) -> String {
        excerpt(&diagnostic(source_line, column, width), Style::new())
    }

    #[test]
    fn the_marks_stand_under_the_place() {
        assert_eq!(shown("D=D*A", 3, 3), "      12 | D=D*A\n         |   ^^^\n");
        assert_eq!(
            shown("\t@世界 x", 6, 1),
            "      12 |     @世界 x\n         |           ^\n"
        );
        assert_eq!(shown("D=", 3, 1), "      12 | D=\n         |   ^\n");
        assert_eq!(shown("D=", u32::MAX, u32::MAX), shown("D=", 3, 1));
    }

    #[test]
    fn control_characters_are_spelled_out() {
        let rows = shown("\x1b[2J\u{9b}\r x", 8, 1);
        assert_eq!(
            rows,
            format!(
                "      12 | {}\n         | {:18}^\n",
                r"\u{1b}[2J\u{9b}\r x", ""
            )
        );
    }

    #[test]
    fn a_long_line_is_cut_down_around_the_place() {
        let line = format!("{0}HERE{0}", "é".repeat(20_000));
        for (column, width) in [(20_001, 4), (20_001, 20_004)] {
            let rows = shown(&line, column, width);
            assert!(
                rows.contains("HERE") && rows.chars().count() < 400,
                "{rows}"
            );
        }
    }

    #[test]
    fn no_line_or_place_breaks_an_excerpt() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = [
            "a", " ", "\t", "é", "世", "\u{301}", "\u{200d}", "\x1b", "\n", "\u{202e}", "        ",
        ];
        for _ in 0..2000 {
            let kinds = random.usize(1..=pieces.len());
            let line: String = (0..random.usize(1..300))
                .map(|_| pieces[random.usize(..kinds)])
                .collect();
            let rows = shown(&line, random.u32(..400), random.u32(..400));
            assert!(
                rows.lines().count() == 2
                    && !rows
                        .lines()
                        .any(|row| row.contains(hackbuild_formats::text::steers)),
                "{rows:?}"
            );
        }
    }
}
