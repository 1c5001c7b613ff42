//! The requests and the answers of a *live* run, which waits for commands between steps. A request
//! is sent as its length, followed by the cells that go into the runner's mailbox.

use super::{RequestCode, RunnerInput, VariableCode};
use crate::manifest::Op;
use crate::state::{Condition, Side, Variable};

/// The positions of the fields in the mailbox for a `Run` request. The watched cells follow these
/// fields, and the breakpoints follow the watched cells.
const UNTIL: usize = 1;
const FROM: usize = 2;
const STOPS: usize = 3;
const HIT: usize = 4;
/// `BREAKPOINTS` and `END` hold the positions at which the breakpoints start and end.
const BREAKPOINTS: usize = 5;
const END: usize = 6;
const WATCHES: usize = 7;

const BREAKPOINT_CELLS: usize = 8;

/// The limit on breakpoints. It applies separately to instructions and to cells.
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
    /// The breakpoints on instructions, each with its ROM address and an optional condition.
    pub lines: Vec<(u16, Option<Condition>)>,
    pub cells: Vec<u16>,
}

pub enum Request<'a> {
    /// Runs up to step `until`. If `stops` is true, the run stops at the first breakpoint that is
    /// hit. Otherwise the run continues, and the answer gives the last hit.
    Run {
        from: u64,
        until: u64,
        breakpoints: &'a Breakpoints,
        stops: bool,
    },
    /// Reads these cells of RAM. Their values are sent before the answer.
    Read(std::ops::Range<u16>),
    /// Sets a register or a cell of RAM.
    Set(Variable, i64),
    /// Forks the runner, and keeps one process waiting at this step as a snapshot.
    Keep,
    /// Returns to the most recent snapshot, which is then no longer kept.
    Leave,
}

/// The state of the run, which is the answer to every request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    pub step: u64,
    /// This is `None` while the run can go on.
    pub ending: Option<LiveEnding>,
    pub a: i64,
    pub d: i64,
    pub pc: u16,
    /// The step at which a script last loaded a program.
    pub loaded_at: u64,
    /// The cell that the next step will write, if the runner knows it.
    pub next_store: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LiveEnding {
    /// The program has halted or left its image, or its script has ended.
    Finished,
    /// The model has refused a step. The value is the illegal word, or the code of a VM fault.
    Refused(u32),
    /// In a script, M was used while A was outside the memory map.
    BadMemoryAddress,
    /// In a script, a jump was made while A was not an address in ROM.
    BadJumpAddress,
}

/// A step at which a breakpoint was hit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub step: u64,
    pub is_on_cell: bool,
}

impl Position {
    /// Returns the address of the cell that `M` refers to.
    pub fn m_address(self) -> u16 {
        self.a as u16 % crate::profile::MEMORY_WORDS as u16
    }

    pub fn has_ended(self) -> bool {
        self.ending.is_some()
    }

    pub const CELLS: usize = 9;

    /// Decodes an answer. The second value is the result of the request itself: a [`Hit`], or
    /// whether a snapshot was made.
    pub fn read(
        &[step, ending, given, a, d, pc, loaded_at, word, next_store]: &[i64; Self::CELLS],
    ) -> (Self, u64) {
        let step = step as u64;
        let ending = match ending {
            0 => None,
            2 => Some(LiveEnding::Refused(word as u32)),
            3 => Some(LiveEnding::BadMemoryAddress),
            4 => Some(LiveEnding::BadJumpAddress),
            _ => Some(LiveEnding::Finished),
        };
        let loaded_at = loaded_at as u64;
        (
            Self {
                step,
                ending,
                a,
                d,
                pc: pc as u16,
                loaded_at,
                next_store: next_store.try_into().ok(),
            },
            given as u64,
        )
    }
}

impl Hit {
    /// Decodes the result of a `Run` request. Returns `None` if no breakpoint was hit.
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
            Self::Set(variable, value) => {
                mail.put([RequestCode::Set as u64, value.cast_unsigned()]);
                mail.variable(variable);
            }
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
