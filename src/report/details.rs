//! Renders the problems and the notes of a test as text.
//!
//! The first line of a problem has the form `file:line:column: error: message`, which editors
//! recognize.

use std::borrow::Cow;
use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use hackbuild_formats::diagnostic::{Diagnostic, Severity};
use hackbuild_formats::text::{printable, visible};
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{BUILT_IN, CONFIG_FILE, Problem};

use super::{DescribedResult, Repeat};

/// The width of the column for line numbers.
const MARGIN: usize = 8;

/// Renders details with paths that are relative to the current folder. The default value is for a
/// current folder that is the project root.
#[derive(Clone, Default)]
pub struct Details {
    /// The path from the current folder to the project root. It is empty, or it ends with `/`.
    pub to_root: String,
    /// The path from the project root to the current folder, in the same form.
    pub from_root: String,
}

/// Returns `text` in the colour of `verdict`.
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

/// Returns the line that names a test and its verdict. The line also has the message, unless the
/// `details` that will follow it start with that message.
pub fn headline(test: &str, remark: &str, described: &DescribedResult, details: &str) -> String {
    let line = format!(
        "{} {}{remark}",
        paint(
            described.verdict,
            &format!("{:7}", described.verdict.name())
        ),
        printable(test)
    );
    let is_stated_below =
        !details.is_empty() && described.problems.first().is_some_and(Problem::is_error);
    if is_stated_below || described.message.is_empty() {
        line
    } else {
        format!("{line}: {}", printable(described.in_brief()))
    }
}

/// Renders an error that belongs to no test. If the message starts with a place in the
/// configuration file, that place stays at the start of the line, where editors look for it.
pub fn error_line(message: &str) -> String {
    let kind = paint(Verdict::Error, "error");
    match message.split_once(": ") {
        Some((place, rest)) if place.contains(CONFIG_FILE) && ends_with_line_and_column(place) => {
            format!("{}: {kind}: {}", printable(place), printable(rest))
        }
        _ => format!("{kind}: {}", printable(message)),
    }
}

fn ends_with_line_and_column(place: &str) -> bool {
    let mut parts = place.rsplit(':');
    let is_number = |part: Option<&str>| part.is_some_and(|part| part.parse::<u32>().is_ok());
    is_number(parts.next()) && is_number(parts.next())
}

impl Details {
    /// Turns a path from the project root into a path from the current folder. A built-in file is
    /// in no folder, so its name stays as it is.
    pub fn path_to(&self, path: &str) -> String {
        if path.starts_with(BUILT_IN) {
            return path.to_owned();
        }
        path.strip_prefix(&self.from_root)
            .map_or_else(|| format!("{}{path}", self.to_root), str::to_owned)
    }

    /// Renders the problems and then the notes, with colours. Every line ends with a newline.
    pub fn of(&self, described: &DescribedResult) -> String {
        let mut text = String::new();
        for problem in &described.problems {
            text += &self.problem(problem);
        }
        for note in self.notes(described) {
            let _ = writeln!(text, "  {}", printable(&note));
        }
        text
    }

    /// Renders the problems and the notes without colours.
    pub fn plain(&self, described: &DescribedResult) -> String {
        anstream::adapter::strip_str(&self.of(described)).to_string()
    }

    /// Renders the details without colours, for a reader who does not see the headline. They are
    /// preceded by the message, unless their first problem states it.
    pub fn whole(&self, described: &DescribedResult) -> String {
        let is_stated_below = described.message.is_empty()
            || described.problems.first().is_some_and(Problem::is_error);
        if is_stated_below {
            self.plain(described)
        } else {
            format!(
                "{}\n{}",
                printable(&described.message),
                self.plain(described)
            )
        }
    }

    /// Returns the notes, followed by the command that repeats a case's failing input.
    pub fn notes(&self, described: &DescribedResult) -> Vec<String> {
        let mut notes = described.notes.clone();
        if let Some(repeat) = &described.repeat {
            notes.push(format!("to run this input: {}", self.command(repeat)));
        }
        notes
    }

    fn command(&self, repeat: &Repeat) -> String {
        let mut target = self.path_to(&repeat.target);
        // A path that starts with a dash would be taken for an option.
        if target.starts_with('-') {
            target.insert_str(0, "./");
        }
        let mut command = format!("hackbuild run {}", shell_word(&target));
        for option in &repeat.options {
            let _ = write!(command, " {option}");
        }
        for set in &repeat.sets {
            let _ = write!(command, " --set {}", shell_word(set));
        }
        command
    }

    /// Renders one problem: its message, its source line, and its hint.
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

/// Quotes `word` for a shell, if it needs quoting. `shlex` alone would also quote `=` and `#`,
/// which have no special meaning inside an argument.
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

/// Renders the source line of a diagnostic with marks under its span. A long line is cut down to
/// the part around the span.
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
    // Escaping a control character moves the text after it, so the span is measured after escaping.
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

    // The renderer's first row holds only an empty margin, so it is skipped.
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
        Diagnostic::error(12, column, width, "wrong".into(), source_line.into())
    }

    fn shown(source_line: &str, column: u32, width: u32) -> String {
        excerpt(&diagnostic(source_line, column, width), Style::new())
    }

    #[test]
    fn paths_are_relative_to_the_current_folder_unless_they_are_built_in() {
        let details = Details {
            to_root: "../".into(),
            from_root: "04/".into(),
        };
        assert_eq!(details.path_to("04/Mult.asm"), "Mult.asm");
        assert_eq!(details.path_to("06/Add.asm"), "../06/Add.asm");
        let built_in = format!("{BUILT_IN}sail/core.sail");
        assert_eq!(details.path_to(&built_in), built_in);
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
                        .any(|row| row.contains(hackbuild_formats::text::is_unsafe_to_print)),
                "{rows:?}"
            );
        }
    }
}
