//! The commands of a live run, and its answers. Each command is its length, then the cells of the runner's mailbox.

use super::{RequestCode, RunnerInput, VariableCode};
use crate::manifest::Op;
use crate::state::{Condition, Side};

/// The fields of the mailbox after a command to run. The watches come after them, and then the breakpoints.
const UNTIL: usize = 1;
const FROM: usize = 2;
const STOPS: usize = 3;
const HIT: usize = 4;
/// These two hold the field at which the breakpoints start, and the one at which they end.
const BREAKPOINTS: usize = 5;
const END: usize = 6;
const WATCHES: usize = 7;

const BREAKPOINT_CELLS: usize = 8;

/// Of each kind.
pub const MOST_BREAKPOINTS: usize = 1000;
pub(super) const MAILBOX_CELLS: usize = WATCHES + MOST_BREAKPOINTS * (2 + BREAKPOINT_CELLS);

pub(super) const CONSTANTS: [(&str, i64); 8] = [
    ("mail_until", UNTIL as i64),
    ("mail_from", FROM as i64),
    ("mail_stops", STOPS as i64),
    ("mail_hit", HIT as i64),
    ("mail_breakpoints", BREAKPOINTS as i64),
    ("mail_end", END as i64),
    ("mail_watches", WATCHES as i64),
    ("breakpoint_cells", BREAKPOINT_CELLS as i64),
];

#[derive(Default)]
pub struct Breakpoints {
    /// By ROM address.
    pub lines: Vec<(u16, Option<Condition>)>,
    pub cells: Vec<u16>,
}

pub enum Request<'a> {
    /// With `stops` it ends at the first hit. Otherwise it goes on, and tells of the last.
    Run {
        from: u64,
        until: u64,
        breakpoints: &'a Breakpoints,
        stops: bool,
    },
    /// These cells of RAM come before the answer.
    Read(std::ops::Range<u16>),
    Key(i64),
    /// Leaves a copy of the process waiting at this step.
    Keep,
    /// Goes back to the last such copy, which is then no longer kept.
    Leave,
}

/// The answer to every command.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    pub step: u64,
    pub has_ended: bool,
    pub a: i64,
    pub d: i64,
    pub pc: u16,
    /// The step at which a script last loaded a program.
    pub loaded_at: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub step: u64,
    pub is_on_cell: bool,
}

impl Position {
    /// The cell that `M` stands for.
    pub fn m_address(self) -> u16 {
        self.a as u16 % crate::profile::MEMORY_WORDS as u16
    }

    pub const CELLS: usize = 7;

    /// With what the command itself gave: a hit, or whether a copy was made.
    pub fn read(
        &[step, has_ended, given, a, d, pc, loaded_at]: &[i64; Self::CELLS],
    ) -> (Self, u64) {
        let (step, has_ended, loaded_at) = (step as u64, has_ended != 0, loaded_at as u64);
        (
            Self {
                step,
                has_ended,
                a,
                d,
                pc: pc as u16,
                loaded_at,
            },
            given as u64,
        )
    }
}

impl Hit {
    pub fn read(given: u64) -> Option<Self> {
        Some(Self {
            step: (given / 2).checked_sub(1)?,
            is_on_cell: given % 2 == 1,
        })
    }
}

impl Request<'_> {
    pub fn bytes(&self) -> Vec<u8> {
        let mut mail = RunnerInput(Vec::new());
        match *self {
            Self::Run {
                from,
                until,
                breakpoints,
                stops,
            } => mail.run(from, until, breakpoints, stops),
            Self::Read(ref cells) => mail.put([
                RequestCode::Read as u64,
                cells.start.into(),
                cells.end.into(),
            ]),
            Self::Key(code) => mail.put([RequestCode::Key as u64, code.cast_unsigned()]),
            Self::Keep => mail.put([RequestCode::Keep as u64]),
            Self::Leave => mail.put([RequestCode::Leave as u64]),
        }
        mail.0.insert(0, mail.0.len() as u64);
        mail.bytes()
    }
}

impl RunnerInput {
    fn run(&mut self, from: u64, until: u64, breakpoints: &Breakpoints, stops: bool) {
        let mut fields = [0; WATCHES];
        fields[0] = RequestCode::Run as u64;
        fields[UNTIL] = until;
        fields[FROM] = from;
        fields[STOPS] = stops.into();
        self.put(fields);
        self.put(
            breakpoints
                .cells
                .iter()
                .take(MOST_BREAKPOINTS)
                .flat_map(|&address| [address.into(), 0]),
        );
        self.fill(BREAKPOINTS);
        for &(address, condition) in breakpoints.lines.iter().take(MOST_BREAKPOINTS) {
            let end = self.0.len() + BREAKPOINT_CELLS;
            let Condition(x, op, y) =
                condition.unwrap_or(Condition(Side::Number(0), Op::Eq, Side::Number(0)));
            self.put([address.into()]);
            self.side(x);
            self.put([op as u64]);
            self.side(y);
            self.0.resize(end, 0);
        }
        self.fill(END);
    }

    pub(super) fn side(&mut self, side: Side) {
        match side {
            Side::Variable(variable) => self.variable(variable),
            Side::Number(value) => {
                self.put([VariableCode::Constant as u64, 0, value.cast_unsigned()])
            }
        }
    }
}
