//! Writes the report as lines of text, for people and for editors' problem matchers. On a terminal,
//! a progress bar stays below the lines.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use hackbuild_formats::text::printable;
use hackbuild_pipeline::{Step, StepState};
use hackbuild_project::verdict::Verdict;
use indicatif::{ProgressBar, ProgressStyle};

use super::course_overview::CourseOverview;
use super::{Decided, Details, Event, Folds, Sink, Summary, error_line, headline, paint};

/// The stream that the report goes to.
#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    /// This is for commands that keep standard output for what the program prints.
    Stderr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Each test gets a line.
    Tests,
    /// This is for `test` with no target. Each of the course's projects gets a line. A test in
    /// such a project is listed only if it has a failure or a warning.
    Projects,
    /// This is for `watch`. A test that passed in the previous round, and has not had to run again,
    /// is not listed again.
    Changes,
    /// This is for `assemble`, which tests nothing. Only problems and written files are shown.
    Files,
}

pub struct Human {
    stream: Stream,
    details: Details,
    style: Style,
    /// Whether every test is listed, rather than folded together with similar tests.
    lists_all: bool,
    round: RoundSoFar,
    rounds: usize,
}

#[derive(Default)]
struct RoundSoFar {
    expected: usize,
    decided: usize,
    running: Vec<String>,
    /// The tests whose verdict from the runner has been shown, and is yet to be confirmed.
    provisional: HashSet<String>,
    /// Identical details are shown only once. They are common when a test runs on two profiles, or
    /// when many programs run on one broken model.
    details_shown: HashSet<String>,
    /// The notes that were printed by themselves, which the details of a test do not repeat.
    notes_shown: HashSet<String>,
    folds: Folds,
    overview: CourseOverview,
    /// The test whose steps were listed last. The steps of another test need a new heading.
    traced_test: String,
    bar: Option<ProgressBar>,
}

/// The text for one batch of events, divided by where it goes.
#[derive(Default)]
struct Texts {
    /// The report, which goes to the sink's [`Stream`].
    report: String,
    /// Notes, warnings and errors, which always go to standard error.
    aside: String,
    /// What the program printed, and its steps, which always go to standard output.
    output: String,
}

impl Human {
    pub fn new(stream: Stream, details: Details, style: Style, lists_all: bool) -> Self {
        Self {
            stream,
            details,
            style,
            lists_all,
            round: RoundSoFar::default(),
            rounds: 0,
        }
    }

    /// Adds the lines for `event` to `texts`.
    fn render(&mut self, event: &Event, texts: &mut Texts) {
        let Texts {
            report,
            aside,
            output,
        } = texts;
        match *event {
            Event::Plan { .. } | Event::Published { .. } | Event::Summary(_)
                if self.style == Style::Files => {}
            Event::Verdict(Decided { described, .. })
                if self.style == Style::Files && !described.problems.is_empty() =>
            {
                *report += &self.details.of(described);
            }
            Event::Verdict(decided)
                if self.style == Style::Files && decided.described.verdict == Verdict::Pass => {}
            Event::Wrote { path } => {
                _ = writeln!(report, "wrote {}", printable(&self.details.path_to(path)))
            }
            Event::Plan { expected, model } => {
                self.round = RoundSoFar {
                    expected,
                    ..RoundSoFar::default()
                };
                self.rounds += 1;
                let tests = if expected == 1 { "test" } else { "tests" };
                let _ = writeln!(
                    report,
                    "{expected} {tests} expected (model: {})",
                    printable(model)
                );
            }
            Event::Started { test } => self.round.start(test),
            Event::Verdict(decided) => *report += &self.verdict(&decided),
            Event::Published { path, .. } if self.stream == Stream::Stderr => {
                let _ = writeln!(
                    report,
                    "published {}{}",
                    self.details.to_root,
                    printable(path)
                );
            }
            Event::Stale { .. } | Event::Node { .. } | Event::Published { .. } => {}
            Event::Output { text, .. } => *output += &lines("", text),
            Event::Step { test, step } => *output += &self.round.step(test, step),
            Event::Coverage(gaps) => *report += &gaps.text(&self.details),
            Event::Branches(unreached) => *report += &unreached.text(&self.details),
            Event::Note { message } => {
                self.round.notes_shown.insert(message.into());
                *aside += &lines("", message);
            }
            Event::Warning { message } => {
                *aside += &lines(&format!("{}: ", paint(Verdict::Skip, "warning")), message)
            }
            Event::Error { message } => *aside += &Self::error(message),
            Event::Summary(summary) => *report += &self.finish_round(summary),
        }
    }

    /// Removes the progress bar, and returns the folded verdicts and the counts.
    fn finish_round(&mut self, summary: &Summary) -> String {
        if let Some(bar) = self.round.bar.take() {
            bar.finish_and_clear();
        }
        let mut folds = std::mem::take(&mut self.round.folds);
        let mut text = String::new();
        for line in folds.lines(&self.details) {
            let _ = writeln!(text, "{line}");
        }
        let overview = std::mem::take(&mut self.round.overview);
        let hides_tests = folds.hides_tests() || !overview.is_empty();
        text += &overview.lines();
        if hides_tests {
            text += "        --verbose lists each test\n";
        }
        text + &summary_lines(summary)
    }

    /// Renders an error that belongs to no test.
    pub fn error(message: &str) -> String {
        let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
        lines(&(error_line(first) + "\n"), rest)
    }

    fn verdict(&mut self, decided: &Decided) -> String {
        let round = &mut self.round;
        let described = decided.described;
        let confirms = !decided.provisional && round.provisional.remove(decided.test);
        if decided.provisional {
            round.provisional.insert(decided.test.into());
        } else {
            round.decided += 1;
            round.running.retain(|test| test != decided.test);
        }
        if self.style == Style::Projects
            && !self.lists_all
            && round.overview.add(decided.test, described)
        {
            return String::new();
        }
        let is_unchanged = self.style == Style::Changes
            && self.rounds > 1
            && decided.cached
            && !confirms
            && !decided.provisional;
        let is_folded =
            round.folds.takes(described) && !self.lists_all && self.style != Style::Files;
        if is_folded {
            if !decided.provisional && (!is_unchanged || described.verdict.is_bad()) {
                round.folds.add(decided.test, described);
            }
            return String::new();
        }
        let mut shown = round.folds.without_known_warnings(described);
        let was_shown = |note: &String| round.notes_shown.contains(note);
        if shown.notes.iter().any(was_shown) {
            shown.to_mut().notes.retain(|note| !was_shown(note));
        }
        let mut details = self.details.of(&shown);
        if !details.is_empty() && !round.details_shown.insert(details.clone()) {
            details.clear();
        }
        // An unchanged pass gets no headline, but its warnings still apply.
        if is_unchanged && !described.verdict.is_bad() {
            return details;
        }
        let remark = if let Some(remark) = decided.runner_remark() {
            remark
        } else if confirms {
            " (driver)"
        } else if decided.cached {
            " (cached)"
        } else {
            ""
        };
        format!(
            "{}\n{details}",
            headline(decided.test, remark, described, &details)
        )
    }
}

impl Sink for Human {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        if events
            .iter()
            .all(|event| matches!(event, Event::Stale { .. } | Event::Node { .. }))
        {
            return Ok(());
        }
        let mut texts = Texts::default();
        for event in events {
            self.render(event, &mut texts);
        }
        let mut for_stdout = texts.output;
        let mut for_stderr = texts.aside;
        match self.stream {
            Stream::Stdout => for_stdout += &texts.report,
            Stream::Stderr => for_stderr += &texts.report,
        }
        let write = || {
            if !for_stderr.is_empty() {
                io::stderr()
                    .write_all(with_colour_choice(for_stderr, *STDERR_COLOUR).as_bytes())?;
            }
            io::stdout().write_all(with_colour_choice(for_stdout, *STDOUT_COLOUR).as_bytes())
        };
        match &self.round.bar {
            Some(bar) => {
                bar.set_position(self.round.decided as u64);
                bar.set_message(printable(&self.round.running.join(", ")).into_owned());
                bar.suspend(write)
            }
            None => write(),
        }
    }
}

/// Removes the colours from `text` if its stream does not want them. Doing this beforehand, rather
/// than in the stream, lets the whole text go out in one write.
fn with_colour_choice(text: String, choice: anstream::ColorChoice) -> String {
    match choice {
        anstream::ColorChoice::Never => anstream::adapter::strip_str(&text).to_string(),
        _ => text,
    }
}

static STDOUT_COLOUR: LazyLock<anstream::ColorChoice> =
    LazyLock::new(|| anstream::AutoStream::choice(&io::stdout()));
static STDERR_COLOUR: LazyLock<anstream::ColorChoice> =
    LazyLock::new(|| anstream::AutoStream::choice(&io::stderr()));

impl RoundSoFar {
    fn start(&mut self, test: &str) {
        self.running.push(test.into());
        if self.bar.is_none() && io::stdout().is_terminal() {
            self.bar = Some(progress_bar(self.expected));
        }
    }

    fn step(&mut self, test: &str, step: &Step) -> String {
        let Step {
            step,
            pc,
            line,
            source,
            state,
        } = step;
        let (heading, columns) = match state {
            StepState::Cpu { a, d, m } => (
                "    step     PC       A       D       M    line\n",
                format!("{pc:>6} {a:>7} {d:>7} {m:>7} {line:>7}"),
            ),
            StepState::Vm { file, top } => {
                let name = file.rsplit('/').next().unwrap_or_default();
                (
                    "    step     top             line\n",
                    format!("{top:>7} {:>16}", format!("{}:{line}", printable(name))),
                )
            }
        };
        let is_first = std::mem::replace(&mut self.traced_test, test.into()) != test;
        let heading = if is_first { heading } else { "" };
        format!("{heading}{step:>8} {columns} | {}\n", printable(source))
    }
}

/// Returns a progress bar for this many tests. The bar is drawn only on a terminal.
pub fn progress_bar(tests: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:16}] {pos}/{len} {elapsed} {wide_msg}")
        .expect("the template is valid");
    let bar = ProgressBar::new(tests as u64).with_style(style.progress_chars("=> "));
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(250));
    }
    bar
}

/// Returns `prefix` and then `text`, with control characters escaped and a newline after each line.
fn lines(prefix: &str, text: &str) -> String {
    let mut all = prefix.to_owned();
    for line in text.lines() {
        all += &printable(line);
        all.push('\n');
    }
    all
}

fn summary_lines(summary: &Summary) -> String {
    let remark = match &summary.sample {
        _ if summary.superseded => "a newer save ended this round\n".into(),
        _ if summary.expected == 0 => {
            "no tests were found; `hackbuild run` runs a program that has none, and \
             `hackbuild init` starts a new project\n"
                .into()
        }
        Some(sample) => format!("{sample}\n"),
        None => String::new(),
    };
    format!("{remark}{}\n", summary.painted())
}
