//! Receives the events of the round, records each verdict as a mark, and writes the reports.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::class::Class;
use super::marks::Marks;
use super::reports::{Format, Reports, Table};
use crate::report::{Decided, Event, Junit, Sink};

/// Passes each event on with its student and its points, and writes the reports before the summary.
pub struct Grader {
    marks: Marks,
    /// The position of each test in the grid, by the test's name in the plan.
    positions: HashMap<String, usize>,
    sinks: Vec<Box<dyn Sink>>,
    table: Option<Table>,
    reports: Reports,
    pass_mark: Option<PassMark>,
}

/// The share of the points that `--fail-under` demands, and whether the class has reached it.
#[derive(Clone)]
pub struct PassMark {
    percent: f64,
    is_reached: Arc<AtomicBool>,
}

impl PassMark {
    pub fn new(percent: f64) -> Self {
        Self {
            percent,
            is_reached: Arc::default(),
        }
    }

    /// Whether the grading has ended, and every student has at least this share of the points.
    pub fn is_reached(&self) -> bool {
        self.is_reached.load(Ordering::Relaxed)
    }

    /// Records whether the mark is reached. Returns a sentence if it is not.
    fn check(&self, marks: &Marks) -> Option<String> {
        let count = marks.count_under(self.percent);
        self.is_reached.store(count == 0, Ordering::Relaxed);
        if count == 0 {
            return None;
        }
        Some(format!(
            "--fail-under: students with less than {}%, or with no mark yet: {count} of {}",
            self.percent,
            marks.rows().len()
        ))
    }
}

impl Grader {
    pub fn new(
        class: &Class,
        mut sinks: Vec<Box<dyn Sink>>,
        table: Option<Table>,
        reports: Reports,
        pass_mark: Option<PassMark>,
    ) -> Self {
        for (_, file) in reports
            .files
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
        let mut marks = Marks::new(class);
        if let Some(gradebook) = &reports.gradebook {
            marks.excuse(|student| gradebook.excuses(student));
        }
        Self {
            marks,
            positions,
            sinks,
            table,
            reports,
            pass_mark,
        }
    }

    fn take(&mut self, event: &Event) -> io::Result<()> {
        match *event {
            Event::Summary(summary) if !summary.interrupted => self.finish()?,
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
                show_all(&mut self.sinks, &event)?;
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
                return show_all(&mut self.sinks, &event);
            }
            _ => {}
        }
        show_all(&mut self.sinks, std::slice::from_ref(event))?;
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
        show_all(&mut self.sinks, &events)
    }

    /// Writes the reports, and shows what there is to say about them.
    fn finish(&mut self) -> io::Result<()> {
        let mut notes = self.reports.write(&self.marks)?;
        notes.extend(
            self.pass_mark
                .as_ref()
                .and_then(|pass_mark| pass_mark.check(&self.marks)),
        );
        for message in &notes {
            show_all(&mut self.sinks, &[Event::Note { message }])?;
        }
        if let Some(table) = &mut self.table {
            table.closing_notes = notes;
        }
        Ok(())
    }
}

fn show_all(sinks: &mut [Box<dyn Sink>], events: &[Event]) -> io::Result<()> {
    sinks.iter_mut().try_for_each(|sink| sink.show(events))
}

impl Sink for Grader {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        events.iter().try_for_each(|event| self.take(event))
    }
}
