//! Receives the events of the round, records each verdict as a mark, and writes the reports.

use std::collections::HashMap;
use std::io;

use hackbuild_engine::publish::OutputFile;

use super::class::Class;
use super::marks::Marks;
use super::reports::{Format, Table};
use crate::report::{Decided, Event, Junit, Sink};

/// Passes each event on with its student and its points, and writes the reports before the summary.
pub struct Grader {
    marks: Marks,
    /// The position of each test in the grid, by the test's name in the plan.
    positions: HashMap<String, usize>,
    sinks: Vec<Box<dyn Sink>>,
    table: Option<Table>,
    reports: Vec<(Format, OutputFile)>,
}

impl Grader {
    pub fn new(
        class: &Class,
        mut sinks: Vec<Box<dyn Sink>>,
        table: Option<Table>,
        reports: Vec<(Format, OutputFile)>,
    ) -> Self {
        for (_, file) in reports
            .iter()
            .filter(|(format, _)| *format == Format::Junit)
        {
            sinks.insert(0, Box::new(Junit::new(file.clone())));
        }
        let positions = class
            .snapshot
            .tests
            .iter()
            .map(|test| test.id.clone())
            .zip(0..)
            .collect();
        Self {
            marks: Marks::new(class),
            positions,
            sinks,
            table,
            reports,
        }
    }

    fn take(&mut self, event: &Event) -> io::Result<()> {
        match *event {
            Event::Summary(summary) if !summary.interrupted => self.write_reports()?,
            Event::Verdict(decided) => {
                let position = self.positions[decided.test];
                let described = &self.marks.record(position, decided.described);
                let test = self.marks.test_at(position);
                let annotation = Some(&self.marks.verdict_annotation(position));
                let event = [Event::Verdict(Decided {
                    test,
                    described,
                    annotation,
                    ..decided
                })];
                self.sinks
                    .iter_mut()
                    .try_for_each(|sink| sink.show(&event))?;
                self.table.iter().for_each(Table::advance);
                return Ok(());
            }
            Event::Node {
                test,
                stage,
                status,
                key,
                ms,
                ..
            } if let Some(&position) = self.positions.get(test) => {
                let test = self.marks.test_at(position);
                let annotation = Some(&self.marks.node_annotation(position));
                let event = [Event::Node {
                    test,
                    annotation,
                    stage,
                    status,
                    key,
                    ms,
                }];
                return self.sinks.iter_mut().try_for_each(|sink| sink.show(&event));
            }
            _ => {}
        }
        self.sinks
            .iter_mut()
            .try_for_each(|sink| sink.show(std::slice::from_ref(event)))?;
        if let Event::Plan { .. } = event {
            self.show_notes()?;
        }
        self.table
            .iter_mut()
            .try_for_each(|table| table.show(event, &self.marks))
    }

    /// Sends the notes that exist before any test has run to the JSON and JUnit sinks. The
    /// terminal's table does not get these events, because it lists the notes under "To look at".
    fn show_notes(&mut self) -> io::Result<()> {
        let mut notes = Vec::new();
        for (student, note) in self.marks.to_look_at() {
            notes.push(student.map_or(note.into(), |student| format!("{student}: {note}")));
        }
        let events: Vec<_> = notes
            .iter()
            .map(|message| Event::Note { message })
            .collect();
        self.sinks
            .iter_mut()
            .try_for_each(|sink| sink.show(&events))
    }

    fn write_reports(&self) -> io::Result<()> {
        for (format, file) in &self.reports {
            if let Some(content) = format.render(&self.marks)? {
                file.write(&content)?;
            }
        }
        Ok(())
    }
}

impl Sink for Grader {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        events.iter().try_for_each(|event| self.take(event))
    }
}
