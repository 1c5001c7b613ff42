//! What `watch` shows on a terminal: the present state of every test, failures first.

use std::collections::{BTreeMap, HashSet};

use crate::report::{Decided, Details, Event, Folds, Summary, error_line, headline, paint};
use hackbuild_formats::text::printable;
use hackbuild_project::verdict::{Judgement, Verdict};

#[derive(Default)]
pub struct Screen {
    details: Details,
    model: String,
    tests: BTreeMap<String, Row>,
    round: u64,
    expected: usize,
    decided: usize,
    /// `None` while a round is going on.
    summary: Option<Summary>,
    /// Notes, warnings and errors since the round began.
    messages: Vec<String>,
    /// Whether nothing is folded.
    lists_all: bool,
    /// How many lines have gone off the top.
    scroll: usize,
    /// How many lines the last picture had room for.
    page: usize,
}

/// What a key does to the picture.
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
    judgement: Judgement,
    /// What follows the name, if the verdict is not the chain's.
    remark: &'static str,
    /// Whether a save has outdated it.
    is_stale: bool,
    /// The last round that gave it a verdict, and the last in which that was news.
    seen: u64,
    changed: u64,
}

impl Screen {
    pub fn new(details: Details, lists_all: bool) -> Self {
        Self {
            details,
            lists_all,
            ..Self::default()
        }
    }

    /// Drawing brings the position back within the lines that there are.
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

    /// Returns whether the picture changed.
    pub fn update(&mut self, event: &Event) -> bool {
        match *event {
            Event::Plan { expected, model } => {
                self.round += 1;
                self.expected = expected;
                self.decided = 0;
                self.summary = None;
                self.model = model.into();
                self.messages.clear();
                // Which verdicts are stale is told next.
                return self.tests.is_empty();
            }
            Event::Stale { tests } => {
                // The news will be at the top.
                self.scroll = 0;
                for test in tests {
                    self.tests
                        .entry(test.clone())
                        .and_modify(|row| row.is_stale = true);
                }
            }
            Event::Verdict(decided) => {
                self.decided += usize::from(!decided.provisional);
                let before = self
                    .tests
                    .get(decided.test)
                    .filter(|_| decided.cached)
                    .map(|row| row.changed);
                let remark = match decided {
                    Decided {
                        provisional: true, ..
                    } => " (runner)",
                    Decided {
                        unconfirmed: true, ..
                    } => " (runner, unconfirmed)",
                    _ => "",
                };
                let changed = before.unwrap_or(self.round);
                let row = Row {
                    judgement: decided.judgement.clone(),
                    remark,
                    is_stale: false,
                    seen: self.round,
                    changed,
                };
                self.tests.insert(decided.test.into(), row);
            }
            // A download's progress replaces itself. It is the only note that is indented.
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
                    // It comes between rounds, so there can be none until it is mended, and the old verdicts are stale.
                    *self = Self {
                        summary: Some(Summary::default()),
                        ..Self::new(self.details.clone(), self.lists_all)
                    };
                }
                self.add_message(message, error_line);
            }
            Event::Summary(summary) => {
                if !summary.superseded {
                    self.tests.retain(|_, row| row.seen == self.round);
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

    /// The summary of the last round, if it ended.
    pub fn last_summary(&self) -> Option<&Summary> {
        self.summary.as_ref().filter(|summary| summary.expected > 0)
    }

    /// At most `height` lines, none wider than `width`. The first and the last stay in place, and the rest scroll.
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

    /// At least `wanted` lines if there are so many, how many tests come after those, and whether any are folded.
    fn body(&self, width: usize, wanted: usize) -> (Vec<String>, usize, bool) {
        let mut lines: Vec<_> = self
            .messages
            .iter()
            .flat_map(|line| wrapped(line, width))
            .collect();
        lines.push(String::new());

        let (mut rows, mut folds) = (Vec::new(), Folds::default());
        for (name, row) in &self.tests {
            if self.lists_all || !folds.takes(&row.judgement) {
                rows.push((name, row));
            } else {
                folds.add(name, &row.judgement);
            }
        }
        // What has something to say comes first, and within that, what was saved last. A failing test of the model
        // comes before the programs that it explains.
        rows.sort_by_key(
            |(
                name,
                Row {
                    judgement, changed, ..
                },
            )| {
                let (is_bad, is_of_model) = (
                    judgement.verdict.is_bad(),
                    name.split('/').nth(1) == Some("sail"),
                );
                (
                    judgement.fold().is_some(),
                    !is_bad,
                    !(is_bad && is_of_model),
                    judgement.problems.is_empty(),
                    u64::MAX - changed,
                )
            },
        );
        let mut shown = HashSet::new();
        let mut left = rows.len();
        for (name, row) in rows {
            if lines.len() >= wanted {
                break;
            }
            let mut details = self
                .details
                .of(&folds.without_known_warnings(&row.judgement));
            if !shown.insert(details.clone()) {
                details.clear();
            }
            let remark = if row.is_stale { " (stale)" } else { row.remark };
            lines.extend(wrapped(
                &headline(name, remark, &row.judgement, &details),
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
                    .filter(|row| row.judgement.verdict.is_bad())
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
