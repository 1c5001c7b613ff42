//! Lays out what `watch` shows on a terminal: the current state of every test, with failures first.

use std::collections::{BTreeMap, HashSet};

use hackbuild_formats::text::printable;
use hackbuild_project::verdict::Verdict;

use crate::report::{DescribedResult, Details, Event, Folds, Summary, error_line, headline, paint};

#[derive(Default)]
pub struct Screen {
    details: Details,
    model: String,
    tests: BTreeMap<String, Row>,
    round: u64,
    expected: usize,
    decided: usize,
    /// This is `None` while a round is in progress.
    summary: Option<Summary>,
    /// Notes, warnings and errors since the round began.
    messages: Vec<String>,
    /// Whether every test is listed, rather than similar skips being folded into one line.
    lists_all: bool,
    /// How many lines have been scrolled off the top.
    scroll: usize,
    /// How many scrolling lines the last frame had room for.
    page: usize,
}

/// What a key press does to the screen.
#[derive(Clone, Copy)]
pub enum Key {
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
    ListAll,
}

struct Row {
    described: DescribedResult,
    /// The text after the test's name, which says so if the verdict is not from the full build.
    remark: &'static str,
    /// Whether a save has outdated the verdict.
    is_stale: bool,
    /// The last round that gave the test a verdict.
    last_round: u64,
    /// The last round in which the verdict did not come from the cache.
    changed_in_round: u64,
}

impl Screen {
    pub fn new(details: Details, lists_all: bool) -> Self {
        Self {
            details,
            lists_all,
            ..Self::default()
        }
    }

    /// This may scroll past the end. [`Self::lines`] corrects that, because the number of lines
    /// is known only there.
    pub fn press(&mut self, key: Key) {
        self.scroll = match key {
            Key::Up => self.scroll.saturating_sub(1),
            Key::Down => self.scroll.saturating_add(1),
            Key::PageUp => self.scroll.saturating_sub(self.page),
            Key::PageDown => self.scroll.saturating_add(self.page),
            Key::Home => 0,
            Key::End => usize::MAX / 2,
            Key::ListAll => {
                self.lists_all = !self.lists_all;
                0
            }
        };
    }

    /// Applies `event`, and returns whether the screen must be drawn again.
    pub fn update(&mut self, event: &Event) -> bool {
        match *event {
            Event::Plan { expected, model } => {
                self.round += 1;
                self.expected = expected;
                self.decided = 0;
                self.summary = None;
                self.model = model.into();
                self.messages.clear();
                // The next event says which verdicts are stale, so drawing waits for that event.
                return self.tests.is_empty();
            }
            Event::Stale { tests } => {
                // The new verdicts will be at the top.
                self.scroll = 0;
                for test in tests {
                    self.tests
                        .entry(test.clone())
                        .and_modify(|row| row.is_stale = true);
                }
            }
            Event::Verdict(decided) => {
                self.decided += usize::from(!decided.provisional);
                let changed_in_round = match self.tests.get(decided.test) {
                    Some(row) if decided.cached => row.changed_in_round,
                    _ => self.round,
                };
                let row = Row {
                    described: decided.described.clone(),
                    remark: decided.runner_remark().unwrap_or_default(),
                    is_stale: false,
                    last_round: self.round,
                    changed_in_round,
                };
                self.tests.insert(decided.test.into(), row);
            }
            // Each note on a download's progress replaces the previous note. No other notes are
            // indented.
            Event::Note { message } => {
                self.messages
                    .pop_if(|last| last.starts_with("  ") && message.starts_with("  "));
                self.messages
                    .extend(message.lines().map(|line| printable(line).into()));
            }
            Event::Warning { message } => self.add_message(message, |line| {
                format!("{}: {}", paint(Verdict::Skip, "warning"), printable(line))
            }),
            Event::Error { message } => {
                if self.summary.is_some() || self.round == 0 {
                    // An error between rounds means that no round can run until the error is fixed,
                    // so the old verdicts are removed.
                    *self = Self {
                        summary: Some(Summary::default()),
                        ..Self::new(self.details.clone(), self.lists_all)
                    };
                }
                self.add_message(message, error_line);
            }
            Event::Summary(summary) => {
                if !summary.superseded {
                    self.tests.retain(|_, row| row.last_round == self.round);
                }
                self.summary = Some(summary.clone());
                return !summary.superseded;
            }
            Event::Started { .. } => {}
            _ => return false,
        }
        true
    }

    fn add_message(&mut self, message: &str, first_line: fn(&str) -> String) {
        let mut lines = message.lines();
        self.messages.extend(lines.next().map(first_line));
        self.messages
            .extend(lines.map(|line| printable(line).into()));
    }

    /// Returns the summary of the last round, if that round has ended.
    pub fn last_summary(&self) -> Option<&Summary> {
        self.summary.as_ref().filter(|summary| summary.expected > 0)
    }

    /// Returns at most `height` lines, none of them wider than `width`. The status at the top and
    /// the keys at the bottom stay in place, and the lines between them scroll.
    pub fn lines(&mut self, width: usize, height: usize) -> Vec<String> {
        let mut lines = wrapped(&self.status(), width);
        lines.truncate(height.saturating_sub(2));
        self.page = height.saturating_sub(2 + lines.len());
        let (body, tests_left, has_folds) = self.body(width, self.scroll + self.page);
        self.scroll = self.scroll.min(body.len().saturating_sub(self.page));
        let is_cut = tests_left > 0 || body.len() > self.scroll + self.page;
        lines.extend(body.into_iter().skip(self.scroll).take(self.page));
        lines.push(match tests_left {
            0 if is_cut => "more below".into(),
            0 => String::new(),
            left => format!("and {left} more"),
        });

        let list = if self.lists_all {
            "v fold   "
        } else if has_folds {
            "v list all   "
        } else {
            ""
        };
        let scroll = if is_cut || self.scroll > 0 {
            "arrows scroll   "
        } else {
            ""
        };
        let keys = format!(
            "r rerun   {list}{scroll}q quit   model: {}",
            printable(&self.model)
        );
        lines.extend(wrapped(&keys, width).into_iter().take(1));
        lines
    }

    /// Lays out the scrolling part of the screen, and stops once there are `wanted` lines. Returns
    /// the lines, the number of tests that were left out, and whether any tests are folded.
    fn body(&self, width: usize, wanted: usize) -> (Vec<String>, usize, bool) {
        let mut lines: Vec<_> = self
            .messages
            .iter()
            .flat_map(|line| wrapped(line, width))
            .collect();
        lines.push(String::new());

        let mut rows = Vec::new();
        let mut folds = Folds::default();
        for (name, row) in &self.tests {
            if self.lists_all || !folds.takes(&row.described) {
                rows.push((name, row));
            } else {
                folds.add(name, &row.described);
            }
        }
        // Failures come first, then tests with warnings, and within each group the test that was
        // saved last. A failing test of the model comes before the programs whose failures it
        // explains.
        rows.sort_by_key(|(name, row)| {
            let is_bad = row.described.verdict.is_bad();
            let tests_model = name.split('/').nth(1) == Some("sail");
            (
                row.described.fold().is_some(),
                !is_bad,
                !(is_bad && tests_model),
                row.described.problems.is_empty(),
                std::cmp::Reverse(row.changed_in_round),
            )
        });
        let mut shown = HashSet::new();
        let mut left = rows.len();
        for (name, row) in rows {
            if lines.len() >= wanted {
                break;
            }
            let mut details = self
                .details
                .of(&folds.without_known_warnings(&row.described));
            if !shown.insert(details.clone()) {
                details.clear();
            }
            let remark = if row.is_stale { " (stale)" } else { row.remark };
            lines.extend(wrapped(
                &headline(name, remark, &row.described, &details),
                width,
            ));
            lines.extend(details.lines().flat_map(|line| wrapped(line, width)));
            left -= 1;
        }
        lines.extend(
            folds
                .lines(&self.details)
                .iter()
                .flat_map(|line| wrapped(line, width)),
        );
        (lines, left, folds.hides_tests())
    }

    fn status(&self) -> String {
        match &self.summary {
            Some(summary) if summary.expected == 0 => "no tests to run; waiting for a save".into(),
            Some(summary) => summary.painted(),
            None => {
                let failing = self
                    .tests
                    .values()
                    .filter(|row| row.described.verdict.is_bad())
                    .count();
                let stale = match self.tests.values().filter(|row| row.is_stale).count() {
                    0 => String::new(),
                    count => format!("; {count} stale"),
                };
                let progress = format!(
                    "{failing} failing; {} of {} confirmed{stale}",
                    self.decided, self.expected
                );
                paint(
                    if failing > 0 {
                        Verdict::Fail
                    } else {
                        Verdict::Skip
                    },
                    &progress,
                )
            }
        }
    }
}

fn wrapped(line: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width.max(12))
        .subsequent_indent("    ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    textwrap::wrap(&line.replace('\t', " "), options)
        .into_iter()
        .map(String::from)
        .collect()
}

#[cfg(test)]
mod tests;
