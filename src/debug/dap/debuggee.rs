//! The test that is being debugged: its breakpoints, and where it stops.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::build::Session;
use crate::debug::machine::Machine;
use crate::plan::Plan;
use hackbuild_formats::asm;
use hackbuild_formats::profile::MEMORY_WORDS;
use hackbuild_formats::runner_input::{Breakpoints, Hit, MOST_BREAKPOINTS};
use hackbuild_pipeline::Launch;
use hackbuild_project::verdict::Judgement;

/// Between two such runs it listens for a pause.
const SLICE: u64 = 3_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Back,
}

#[derive(Clone, Copy)]
pub enum Stop {
    Entry,
    Step,
    Pause,
    Line,
    Cell,
    Failure,
    End,
}

pub struct Debuggee<'a> {
    pub machine: Machine<'a>,
    pub judgement: Judgement,
    pub running: Option<Direction>,
    fails_at: Option<u64>,
    breakpoints: Breakpoints,
    /// `None` for what a frontend made, which need not be on the disk.
    path: Option<PathBuf>,
}

impl<'a> Debuggee<'a> {
    pub fn start(
        session: &'a Session,
        launch: Launch,
        judgement: Judgement,
        plan: &Plan,
    ) -> io::Result<Self> {
        let fails_at = judgement.verdict.is_bad().then_some(launch.steps);
        let path = plan.file_shown_as(&launch.program.source.path);
        let machine = Machine::start(session, launch)?;
        Ok(Self {
            machine,
            judgement,
            running: None,
            fails_at,
            breakpoints: Breakpoints::default(),
            path,
        })
    }

    /// A run passes over a breakpoint at its start, so one on the first line is looked for here.
    pub fn begin(&mut self) -> Option<Stop> {
        let is_here = |&(address, condition): &(u16, Option<_>)| {
            address == self.machine.at.pc && condition.is_none()
        };
        if self.breakpoints.lines.iter().any(is_here) {
            Some(Stop::Line)
        } else {
            self.set_going(Direction::Forward)
        }
    }

    pub fn set_going(&mut self, direction: Direction) -> Option<Stop> {
        self.running = Some(direction);
        None
    }

    pub fn run_a_while(&mut self) -> io::Result<Option<Stop>> {
        let of_hit = |hit: Hit| {
            if hit.is_on_cell {
                Stop::Cell
            } else {
                Stop::Line
            }
        };
        if self.running == Some(Direction::Back) {
            let hit = self.machine.run_back(&self.breakpoints)?;
            return Ok(hit
                .map(of_hit)
                .or((self.machine.at.step == self.machine.first).then_some(Stop::Entry)));
        }
        let now = self.machine.at.step;
        let until = self
            .fails_at
            .filter(|&step| step > now)
            .map_or(now + SLICE, |step| step.min(now + SLICE));
        Ok(self
            .machine
            .run(until, &self.breakpoints)?
            .map(of_hit)
            .or(self.ending()))
    }

    /// A run that failed at its step limit can go on from there.
    fn ending(&self) -> Option<Stop> {
        let at = self.machine.at;
        match self.fails_at {
            Some(step) if step == at.step || at.has_ended => Some(Stop::Failure),
            _ => at.has_ended.then_some(Stop::End),
        }
    }

    /// A line of Hack+ is several words.
    pub fn step(&mut self, direction: Direction, by_line: bool) -> io::Result<Stop> {
        loop {
            let from = self.machine.at.step;
            self.machine.seek(if direction == Direction::Forward {
                from + 1
            } else {
                from.saturating_sub(1)
            })?;
            let (at, map) = (self.machine.at, &self.machine.program().map);
            let line = map.line_of(at.pc);
            let is_inside_line = line.is_some()
                && at
                    .pc
                    .checked_sub(1)
                    .is_some_and(|before| map.line_of(before) == line);
            if !by_line || !is_inside_line || at.step == from || at.has_ended {
                return Ok(self.ending().unwrap_or(Stop::Step));
            }
        }
    }

    /// One on a line with no code moves down to the next that has some.
    pub fn set_breakpoints(&mut self, arguments: &Value, first_line: u32) -> Value {
        let real = |path: &Path| dunce::canonicalize(path).ok();
        let is_ours = match (&self.path, arguments["source"]["path"].as_str()) {
            (Some(own), Some(path)) => real(own) == real(path.as_ref()),
            (own, _) => own.is_none() && arguments["source"]["sourceReference"] == 1,
        };
        let (program, mut lines) = (self.machine.program(), Vec::new());
        let mut place = |wanted: &Value| {
            if !is_ours || lines.len() == MOST_BREAKPOINTS {
                return Err(if is_ours {
                    "there are too many breakpoints"
                } else {
                    "this is not the program that runs"
                }
                .into());
            }
            let line = wanted["line"].as_u64().unwrap_or(0) as u32 + 1 - first_line;
            let mut words =
                (0..).map_while(|address| Some((address, program.map.line_of(address)?)));
            let (address, line) = words
                .find(|&(_, own)| own >= line)
                .ok_or("no instruction follows")?;
            let condition = wanted["condition"]
                .as_str()
                .filter(|text| !text.trim().is_empty());
            let read = |text| {
                program.with_symbols(|symbols| {
                    asm::read_condition(text, program.loaded.manifest.profile, symbols)
                })
            };
            lines.push((address, condition.map(read).transpose()?));
            Ok::<_, String>(line - 1 + first_line)
        };
        let answer = |wanted| match place(wanted) {
            Ok(line) => json!({"verified": true, "line": line}),
            Err(message) => json!({"verified": false, "message": message}),
        };
        let answers: Vec<_> = arguments["breakpoints"]
            .as_array()
            .into_iter()
            .flatten()
            .map(answer)
            .collect();
        if is_ours {
            self.breakpoints.lines = lines;
        }
        json!({"breakpoints": answers})
    }

    pub fn set_data_breakpoints(&mut self, arguments: &Value) -> Value {
        self.breakpoints.cells.clear();
        let mut answers = Vec::new();
        for wanted in arguments["breakpoints"].as_array().into_iter().flatten() {
            let address = wanted["dataId"]
                .as_str()
                .and_then(|id| id.parse::<u16>().ok());
            let is_possible = |&address: &u16| {
                usize::from(address) < MEMORY_WORDS && answers.len() < MOST_BREAKPOINTS
            };
            let address = address.filter(is_possible);
            self.breakpoints.cells.extend(address);
            answers.push(json!({"verified": address.is_some()}));
        }
        json!({"breakpoints": answers})
    }

    pub fn stack_trace(&self, first_line: u32) -> Value {
        let (at, program) = (self.machine.at, self.machine.program());
        let site = program.site(at.pc);
        let name = program.source.path.rsplit('/').next();
        let source = match &self.path {
            Some(path) => json!({"name": name, "path": path.to_string_lossy()}),
            None => json!({"name": name, "sourceReference": 1}),
        };
        let title = format!(
            "{} at step {} {}",
            site.label.as_deref().unwrap_or("start"),
            at.step,
            site.comments()
        );
        let frame = json!({"id": 1, "name": title.trim_end(), "source": source, "line": site.line - 1 + first_line, "column": 1});
        json!({"stackFrames": [frame], "totalFrames": 1})
    }
}
