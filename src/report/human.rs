//! Lines for people and for editors' problem matchers, under a progress bar if there is a terminal.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};

use super::{Decided, Details, Event, Folds, Sink, Summary, error_line, headline, paint};
use hackbuild_formats::text::printable;
use hackbuild_pipeline::Step;
use hackbuild_project::verdict::Verdict;

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    /// For commands whose standard output is the program's.
    Stderr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Tests,
    /// For `watch`: a test that passed last round and has not run since is not listed again.
    News,
    /// For `assemble`, which tests nothing: what is wrong, and what was written.
    Files,
}

pub struct Human {
    stream: Stream,
    details: Details,
    style: Style,
    /// Whether nothing is folded.
    lists_all: bool,
    round: RoundSoFar,
    rounds: usize,
}

#[derive(Default)]
struct RoundSoFar {
    expected: usize,
    decided: usize,
    running: Vec<String>,
    provisional: HashSet<String>,
    /// Two profiles, or a thousand programs on one broken model, often have the very same thing to say.
    details_shown: HashSet<String>,
    folds: Folds,
    steps_of: String,
    bar: Option<ProgressBar>,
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

    /// Adds the lines for `event` to the report, to standard error, or to the program's output.
    fn render(&mut self, event: &Event, [report, aside, output]: &mut [String; 3]) {
        match *event {
            Event::Plan { .. } | Event::Published { .. } | Event::Summary(_)
                if self.style == Style::Files => {}
            Event::Verdict(Decided { judgement, .. })
                if self.style == Style::Files && !judgement.problems.is_empty() =>
            {
                *report += &self.details.of(judgement);
            }
            Event::Verdict(decided)
                if self.style == Style::Files && decided.judgement.verdict == Verdict::Pass => {}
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
            Event::Note { message } => *aside += &lines("", message),
            Event::Warning { message } => {
                *aside += &lines(&format!("{}: ", paint(Verdict::Skip, "warning")), message)
            }
            Event::Error { message } => *aside += &Self::error(message),
            Event::Summary(summary) => {
                self.round.bar.take().inspect(ProgressBar::finish_and_clear);
                let mut folds = std::mem::take(&mut self.round.folds);
                folds
                    .lines(&self.details)
                    .iter()
                    .for_each(|line| _ = writeln!(report, "{line}"));
                *report += if folds.hides_tests() {
                    "        --verbose lists each test\n"
                } else {
                    ""
                };
                *report += &last_lines(summary);
            }
        }
    }

    pub fn error(message: &str) -> String {
        let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
        lines(&(error_line(first) + "\n"), rest)
    }

    fn verdict(&mut self, decided: &Decided) -> String {
        let (round, judgement) = (&mut self.round, decided.judgement);
        let confirms = !decided.provisional && round.provisional.remove(decided.test);
        if decided.provisional {
            round.provisional.insert(decided.test.into());
        } else {
            round.decided += 1;
            round.running.retain(|test| test != decided.test);
        }
        let is_old = self.style == Style::News
            && self.rounds > 1
            && decided.cached
            && !confirms
            && !decided.provisional;
        let is_folded =
            round.folds.takes(judgement) && !self.lists_all && self.style != Style::Files;
        if is_folded {
            if !decided.provisional && (!is_old || judgement.verdict.is_bad()) {
                round.folds.add(decided.test, judgement);
            }
            return String::new();
        }
        let mut details = self
            .details
            .of(&round.folds.without_known_warnings(judgement));
        if !details.is_empty() && !round.details_shown.insert(details.clone()) {
            details.clear();
        }
        if is_old && !judgement.verdict.is_bad() {
            return details;
        }
        let remark = match (decided.provisional, confirms, decided.cached) {
            _ if decided.unconfirmed => " (runner, unconfirmed)",
            (true, ..) => " (runner)",
            (_, true, _) => " (driver)",
            (.., true) => " (cached)",
            _ => "",
        };
        format!(
            "{}\n{details}",
            headline(decided.test, remark, judgement, &details)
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
        let mut texts = Default::default();
        events
            .iter()
            .for_each(|event| self.render(event, &mut texts));
        let [report, mut aside, mut output] = texts;
        *(if self.stream == Stream::Stdout {
            &mut output
        } else {
            &mut aside
        }) += &report;
        let write = || {
            // Styles are taken out beforehand where they are not wanted, so that each text is one write.
            let as_wanted = |text: String, choice| match choice {
                anstream::ColorChoice::Never => anstream::adapter::strip_str(&text).to_string(),
                _ => text,
            };
            if !aside.is_empty() {
                io::stderr().write_all(as_wanted(aside, *STDERR_COLOUR).as_bytes())?;
            }
            io::stdout().write_all(as_wanted(output, *STDOUT_COLOUR).as_bytes())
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

static STDOUT_COLOUR: std::sync::LazyLock<anstream::ColorChoice> =
    std::sync::LazyLock::new(|| anstream::AutoStream::choice(&io::stdout()));
static STDERR_COLOUR: std::sync::LazyLock<anstream::ColorChoice> =
    std::sync::LazyLock::new(|| anstream::AutoStream::choice(&io::stderr()));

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
            a,
            d,
            m,
        } = step;
        let is_first = std::mem::replace(&mut self.steps_of, test.into()) != test;
        let heading = if is_first {
            "    step     PC       A       D       M    line\n"
        } else {
            ""
        };
        format!(
            "{heading}{step:>8} {pc:>6} {a:>7} {d:>7} {m:>7} {line:>7} | {}\n",
            printable(source)
        )
    }
}

/// It is drawn only on a terminal.
pub fn progress_bar(tests: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:16}] {pos}/{len} {elapsed} {wide_msg}")
        .expect("a fixed template");
    let bar = ProgressBar::new(tests as u64).with_style(style.progress_chars("=> "));
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(250));
    }
    bar
}

fn lines(prefix: &str, text: &str) -> String {
    text.lines()
        .fold(prefix.to_owned(), |all, line| all + &printable(line) + "\n")
}

fn last_lines(summary: &Summary) -> String {
    let remark = match &summary.sample {
        _ if summary.superseded => "a newer save ended this round\n".into(),
        _ if summary.expected == 0 => {
            "no tests were found; `hackbuild init` starts a project\n".into()
        }
        Some(sample) => format!("{sample}\n"),
        None => String::new(),
    };
    format!("{remark}{}\n", summary.painted())
}
