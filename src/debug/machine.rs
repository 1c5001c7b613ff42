//! A live run that can go both ways. It goes back by returning to a copy of the process, and replaying from there with the
//! same keys, so it needs to know nothing of the model's state.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use crate::build::Session;
use hackbuild_formats::runner_input::{self, Breakpoints, Hit, Position, Request};
use hackbuild_pipeline::exec::Conversation;
use hackbuild_pipeline::{Assembled, Launch};

/// A copy is kept this many steps after the last, or a 64th of the run so far if that is more. That bounds both the time of
/// a step back and the number of copies.
const INTERVAL: u64 = 3_000_000;
const SHARE: u64 = 64;

/// After a long replay a copy is kept this far before its end, for the steps back that are likely to follow.
const MARGIN: u64 = 200_000;

pub struct Machine<'a> {
    session: &'a Session,
    launch: Launch,
    runner: Conversation,
    pub at: Position,
    /// It does not go back past this step.
    pub first: u64,
    /// There are none where the system cannot make one, and then every replay is from the start.
    copies: usize,
    /// When the next is due.
    next_copy: u64,
    keys: BTreeMap<u64, i64>,
}

impl<'a> Machine<'a> {
    pub fn start(session: &'a Session, launch: Launch) -> io::Result<Self> {
        let (runner, at) = (session.start(&launch)?, Position::default());
        let mut machine = Self {
            session,
            launch,
            runner,
            at,
            first: 0,
            copies: 0,
            next_copy: 0,
            keys: BTreeMap::new(),
        };
        machine.exchange(&[], 0)?;
        machine.keep()?;
        if machine.launch.is_last_of_several {
            machine.seek(machine.launch.steps)?;
            machine.first = machine.at.loaded_at;
            machine.seek(machine.first)?;
        }
        Ok(machine)
    }

    pub fn program(&self) -> &Assembled {
        &self.launch.program
    }

    pub fn read(&mut self, cells: Range<u16>) -> io::Result<Vec<i64>> {
        Ok(self
            .exchange(&Request::Read(cells.clone()).bytes(), cells.len())?
            .0)
    }

    /// From this step on. The keys of any later steps are forgotten.
    pub fn set_key(&mut self, code: i64) -> io::Result<()> {
        self.keys.split_off(&self.at.step);
        self.keys.insert(self.at.step, code);
        self.press_key()
    }

    /// Goes to `step`, or to the end if that comes first.
    pub fn seek(&mut self, step: u64) -> io::Result<()> {
        let (step, none) = (step.max(self.first), &Breakpoints::default());
        if step < self.at.step {
            self.rewind(step)?;
            if step - self.at.step > 2 * MARGIN {
                self.advance(step - MARGIN, none, true)?;
                self.keep()?;
            }
        }
        self.advance(step, none, true).map(drop)
    }

    /// Goes on as far as `until`, or to the first hit.
    pub fn run(&mut self, until: u64, breakpoints: &Breakpoints) -> io::Result<Option<Hit>> {
        self.advance(until, breakpoints, true)
    }

    /// Goes back to the last hit since the copy before this step, or else to that copy.
    pub fn run_back(&mut self, breakpoints: &Breakpoints) -> io::Result<Option<Hit>> {
        let end = self.at.step;
        if end == self.first {
            return Ok(None);
        }
        self.rewind(end - 1)?;
        self.seek(self.at.step)?;
        let start = self.at.step;
        let hit = self.advance(end, breakpoints, false)?;
        self.seek(hit.map_or(start, |hit| hit.step))?;
        Ok(hit)
    }

    /// Without `stops`, it gives the last hit.
    fn advance(
        &mut self,
        until: u64,
        breakpoints: &Breakpoints,
        stops: bool,
    ) -> io::Result<Option<Hit>> {
        let mut hit = None;
        while self.at.step < until && !self.at.has_ended && !(stops && hit.is_some()) {
            let next_key = self
                .keys
                .range(self.at.step + 1..)
                .next()
                .map_or(until, |(&step, _)| step);
            let request = Request::Run {
                from: self.at.step,
                until: until.min(next_key).min(self.next_copy),
                breakpoints,
                stops,
            };
            hit = Hit::read(self.ask(&request)?).or(hit);
            self.press_key()?;
            if self.at.step >= self.next_copy {
                self.keep()?;
            }
        }
        Ok(hit)
    }

    /// To the latest copy that is not past `step`.
    fn rewind(&mut self, step: u64) -> io::Result<()> {
        while self.at.step > step {
            if self.copies > 0 {
                self.copies -= 1;
                self.ask(&Request::Leave)?;
            } else {
                self.runner = self.session.start(&self.launch)?;
                self.exchange(&[], 0)?;
            }
        }
        self.keep()?;
        self.press_key()
    }

    fn keep(&mut self) -> io::Result<()> {
        if self.ask(&Request::Keep)? != 0 {
            self.copies += 1;
        }
        self.next_copy = self.at.step + INTERVAL.max(self.at.step / SHARE);
        Ok(())
    }

    /// The one that was set at this step, if any.
    fn press_key(&mut self) -> io::Result<()> {
        self.keys
            .get(&self.at.step)
            .copied()
            .map_or(Ok(()), |code| self.ask(&Request::Key(code)).map(drop))
    }

    fn ask(&mut self, request: &Request) -> io::Result<u64> {
        Ok(self.exchange(&request.bytes(), 0)?.1)
    }

    /// Returns the `count` cells before the position, and what the command gave.
    fn exchange(&mut self, command: &[u8], count: usize) -> io::Result<(Vec<i64>, u64)> {
        let mut cells = runner_input::cells(
            &self
                .runner
                .ask(command, (count + Position::CELLS) * size_of::<i64>())?,
        );
        let (at, given) = Position::read(cells.last_chunk().expect("that many were read"));
        self.at = at;
        cells.truncate(count);
        Ok((cells, given))
    }
}
