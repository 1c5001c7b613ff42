//! What `watch` shows on a terminal: the present state of every test, failures first.

use std::collections::BTreeMap;

use crate::report::{Decided, Details, Event, Summary, paint};
use crate::text::printable;
use crate::verdict::{Judgement, Verdict};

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
    pub fn new(details: Details) -> Self {
        Self { details, ..Self::default() }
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
                for test in tests {
                    self.tests.entry(test.clone()).and_modify(|row| row.is_stale = true);
                }
            }
            Event::Verdict(decided) => {
                self.decided += usize::from(!decided.provisional);
                let before = self.tests.get(decided.test).filter(|_| decided.cached).map(|row| row.changed);
                let remark = match decided {
                    Decided { provisional: true, .. } => " (runner)",
                    Decided { unconfirmed: true, .. } => " (runner, unconfirmed)",
                    _ => "",
                };
                let changed = before.unwrap_or(self.round);
                let row =
                    Row { judgement: decided.judgement.clone(), remark, is_stale: false, seen: self.round, changed };
                self.tests.insert(decided.test.into(), row);
            }
            // A download's progress replaces itself. It is the only note that is indented.
            Event::Note { message } => {
                self.messages.pop_if(|last| last.starts_with("  ") && message.starts_with("  "));
                self.messages.push(printable(message).into());
            }
            Event::Warning { message } => self.add_message(paint(Verdict::Skip, "warning"), message),
            Event::Error { message } => {
                if self.summary.is_some() || self.round == 0 {
                    // It comes between rounds, so there can be none until it is mended, and the old verdicts are stale.
                    *self = Self { summary: Some(Summary::default()), ..Self::new(self.details.clone()) };
                }
                self.add_message(paint(Verdict::Error, "error"), message);
            }
            Event::Summary(summary) => {
                if !summary.superseded {
                    self.tests.retain(|_, row| row.seen == self.round);
                }
                self.summary = Some(summary.clone());
                return !summary.superseded;
            }
            Event::Started { .. } => {}
            Event::Node { .. } | Event::Published { .. } | Event::Output { .. } | Event::Step { .. } => return false,
        }
        true
    }

    fn add_message(&mut self, kind: String, message: &str) {
        let lines = message.lines().map(printable).enumerate();
        self.messages.extend(lines.map(|(n, line)| if n == 0 { format!("{kind}: {line}") } else { line.into() }));
    }

    /// The summary of the last round, if it ended.
    pub fn last_summary(&self) -> Option<&Summary> {
        self.summary.as_ref().filter(|summary| summary.expected > 0)
    }

    /// At most `height` lines, none wider than `width`.
    pub fn lines(&self, width: usize, height: usize) -> Vec<String> {
        let wrapped = |line: &str| -> Vec<String> {
            let options = textwrap::Options::new(width.max(12))
                .subsequent_indent("    ")
                .word_splitter(textwrap::WordSplitter::NoHyphenation)
                .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
            textwrap::wrap(&line.replace('\t', " "), options).into_iter().map(String::from).collect()
        };
        let mut lines: Vec<_> =
            [&self.status()].into_iter().chain(&self.messages).flat_map(|line| wrapped(line)).collect();
        lines.push(String::new());

        // What has something to say comes first, and within that, what was saved last.
        let mut rows: Vec<_> = self.tests.iter().collect();
        rows.sort_by_key(|(_, row)| {
            (!row.judgement.verdict.is_bad(), row.judgement.problems.is_empty(), u64::MAX - row.changed)
        });
        let (room, mut shown) = (height.saturating_sub(2), Vec::new());
        let mut left = rows.len();
        for (name, row) in rows {
            if lines.len() >= room {
                break;
            }
            let mut details = self.details.of(&row.judgement);
            if shown.contains(&details) {
                details.clear();
            }
            let remark = if row.is_stale { " (stale)" } else { row.remark };
            lines.extend(wrapped(&crate::report::headline(name, remark, &row.judgement, &details)));
            lines.extend(details.lines().flat_map(wrapped));
            shown.push(details);
            left -= 1;
        }
        lines.truncate(room);
        lines.push(if left > 0 { format!("and {left} more") } else { String::new() });
        lines.extend(wrapped(&format!("r rerun   q quit   model: {}", printable(&self.model))).into_iter().take(1));
        lines
    }

    fn status(&self) -> String {
        match &self.summary {
            Some(summary) if summary.expected == 0 => "no tests to run; waiting for a save".into(),
            Some(summary) => summary.painted(),
            None => {
                let failing = self.tests.values().filter(|row| row.judgement.verdict.is_bad()).count();
                let stale = match self.tests.values().filter(|row| row.is_stale).count() {
                    0 => String::new(),
                    count => format!("; {count} stale"),
                };
                let progress = format!("{failing} failing; {} of {} confirmed{stale}", self.decided, self.expected);
                paint(if failing > 0 { Verdict::Fail } else { Verdict::Skip }, &progress)
            }
        }
    }
}

#[cfg(test)]
mod tests;
