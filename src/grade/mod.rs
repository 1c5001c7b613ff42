//! `hackbuild grade`: a reader of one round's verdicts, which gives them points and writes the reports.

mod files;
mod marks;
mod page;
mod table;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

pub use files::Format;
pub use marks::Marks;
pub use table::Table;

use crate::project::Class;
use crate::report::{Decided, Event, Sink};

/// Passes each event on with its student and its points, and writes the reports before the summary.
pub struct Grader {
    marks: Marks,
    /// By the name that the plan has for the test.
    positions: HashMap<String, usize>,
    sinks: Vec<Box<dyn Sink>>,
    table: Option<Table>,
    reports: Vec<(Format, PathBuf)>,
}

impl Grader {
    pub fn new(
        class: &Class,
        sinks: Vec<Box<dyn Sink>>,
        table: Option<Table>,
        reports: Vec<(Format, PathBuf)>,
    ) -> Self {
        let positions = class.snapshot.tests.iter().map(|test| test.id.clone()).zip(0..).collect();
        Self { marks: Marks::new(class), positions, sinks, table, reports }
    }

    fn take(&mut self, event: &Event) -> io::Result<()> {
        match *event {
            // If hackbuild is killed, an earlier run's marks must not pass for this one's.
            Event::Plan { .. } => self.reports.iter().try_for_each(|(_, path)| files::write(path, b""))?,
            Event::Summary(summary) if !summary.interrupted => {
                self.reports.iter().try_for_each(|(format, path)| files::write(path, &format.render(&self.marks)?))?
            }
            Event::Verdict(decided) => {
                let position = self.positions[decided.test];
                let judgement = &self.marks.record(position, decided.judgement);
                let (test, mark) = (self.marks.test_at(position), Some(&self.marks.mark_at(position)));
                let event = [Event::Verdict(Decided { test, judgement, mark, ..decided })];
                self.sinks.iter_mut().try_for_each(|sink| sink.show(&event))?;
                self.table.iter().for_each(Table::advance);
                return Ok(());
            }
            Event::Node { test, stage, status, key, ms, .. } if let Some(&position) = self.positions.get(test) => {
                let (test, student) = (self.marks.test_at(position), Some(self.marks.mark_at(position).student));
                let event = [Event::Node { test, student, stage, status, key, ms }];
                return self.sinks.iter_mut().try_for_each(|sink| sink.show(&event));
            }
            _ => {}
        }
        self.sinks.iter_mut().try_for_each(|sink| sink.show(std::slice::from_ref(event)))?;
        self.table.iter_mut().try_for_each(|table| table.show(event, &self.marks))
    }
}

impl Sink for Grader {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        events.iter().try_for_each(|event| self.take(event))
    }
}
