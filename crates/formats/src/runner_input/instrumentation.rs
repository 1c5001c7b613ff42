//! Instrumentation asks the runner to record observations about a run. Apart from the steps that
//! are traced, the observations have a fixed size however long the run is.
//!
//! The runner's side is `sail/harness/look.sail`, which calls the instrumentation a *look*.

use std::ops::Range;

use super::RunnerInput;
use crate::limits::STEPS;
use crate::record;
use crate::state::{Variable, Watchpoint};

/// The positions of the fields in the instrumentation's block of cells. The watchpoints follow
/// these fields. After them come the variables of a row, and then the counts of each image.
const SIZE: usize = 0;
const OBSERVED_AFTER: usize = 1;
const TRACED_AFTER: usize = 2;
const LAST_STEP: usize = 3;
const RAM_WORDS: usize = 4;
const MORE_TICKS: usize = 5;
const STRAY_STEP: usize = 6;
const STRAY_JUMP: usize = 7;
/// Holds the position at which the watchpoints end and the row starts.
const ROW: usize = 8;
/// Holds the position of the mailbox, or zero if the run is not live.
const MAILBOX: usize = 9;
const WATCHES: usize = 10;

/// A history holds five writes, and each write takes two cells.
const HISTORY_CELLS: usize = 10;
const WATCH_CELLS: usize = 3 + 2 * HISTORY_CELLS;
const STEP_CELLS: usize = 5;
const LABEL_BIT: u64 = 1 << 32;

pub(super) const CONSTANTS: [(&str, i64); 13] = [
    ("look_mailbox", MAILBOX as i64),
    ("look_size", SIZE as i64),
    ("look_observed_after", OBSERVED_AFTER as i64),
    ("look_traced_after", TRACED_AFTER as i64),
    ("look_last_step", LAST_STEP as i64),
    ("look_ram_words", RAM_WORDS as i64),
    ("look_more_ticks", MORE_TICKS as i64),
    ("look_stray_step", STRAY_STEP as i64),
    ("look_stray_jump", STRAY_JUMP as i64),
    ("look_row", ROW as i64),
    ("look_watches", WATCHES as i64),
    ("history_cells", HISTORY_CELLS as i64),
    ("watch_cells", WATCH_CELLS as i64),
];

/// What the runner is asked to record about a run.
#[derive(Default)]
pub struct Instrumentation {
    /// Ends a script after this step, if the script gets that far.
    pub last_step: Option<u64>,
    /// Each step after this step is traced.
    pub traced_after: Option<u64>,
    /// The number of words of the final RAM to return.
    pub ram_words: u16,
    pub watches: Vec<Watchpoint>,
    /// The addresses of the labels in each image. The runner detects stray jumps only if these are
    /// given.
    pub labels: Vec<Vec<u16>>,
    /// Whether to count how often each word is executed.
    pub counts: bool,
    /// The number of extra ticks that the program runs for after its script has ended. The
    /// variables in `row` are sampled during those ticks.
    pub more_ticks: u64,
    pub row: Vec<Variable>,
    /// Whether the run waits for commands. In a live run, the only other field that has an effect
    /// is `last_step`.
    pub is_live: bool,
}

/// A step that wrote a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemoryWrite {
    pub step: u64,
    pub pc: u16,
    pub address: u16,
    pub value: i32,
}

/// What the runner recorded for an [`Instrumentation`].
pub struct Observations<'a> {
    cells: &'a [i64],
    /// The instrumentation's block of cells, as the runner left it.
    notes: &'a [i64],
    /// The traced steps. Each has the step's number and address, and then the values of A, D and M
    /// after the step.
    pub steps: &'a [[i64; STEP_CELLS]],
    pub pc: u16,
    pub ram: &'a [i64],
    later: Range<usize>,
    row_cells: usize,
}

impl Instrumentation {
    /// Appends the instrumentation to `input`. `images` holds the positions of the images, which
    /// must already be in `input`.
    pub(super) fn write(&self, input: &mut RunnerInput, images: &[usize]) {
        let start = input.0.len();
        input.0[1] = start as u64;
        let is_whole_run_seen = self.counts || !self.watches.is_empty() || !self.labels.is_empty();
        let mut fields = [0; WATCHES];
        fields[TRACED_AFTER] = self.traced_after.unwrap_or(STEPS);
        fields[OBSERVED_AFTER] = if is_whole_run_seen {
            0
        } else {
            fields[TRACED_AFTER]
        };
        fields[LAST_STEP] = self.last_step.unwrap_or(STEPS);
        fields[RAM_WORDS] = self.ram_words.into();
        fields[MORE_TICKS] = self.more_ticks;
        fields[ROW] = (WATCHES + self.watches.len() * WATCH_CELLS) as u64;
        input.put(fields);
        for Watchpoint { address, expected } in &self.watches {
            // `i64::MIN` means that no value is expected, since no word can have that value.
            input.put([
                (*address).into(),
                expected.unwrap_or(i64::MIN).cast_unsigned(),
            ]);
            input.put([0; WATCH_CELLS - 2]);
        }
        input.variables(self.row.iter().copied());
        for (&image, labels) in images.iter().zip(&self.labels) {
            let length = input.0[image];
            for &address in labels
                .iter()
                .filter(|&&address| u64::from(address) < length)
            {
                input.0[image + 2 + usize::from(address)] |= LABEL_BIT;
            }
        }
        if self.counts {
            for &image in images {
                input.fill(image + 1);
                input.put(std::iter::repeat_n(0, 2 * input.0[image] as usize));
            }
        }
        input.0[start + SIZE] = (input.0.len() - start) as u64;
        if self.is_live {
            input.fill(start + MAILBOX);
            input.put(std::iter::repeat_n(0, super::live::MAILBOX_CELLS));
        }
    }

    /// Decodes the trace `cells`. `words` is the total number of words in all images. Returns
    /// `None` if the trace does not match this instrumentation.
    pub fn read<'a>(&self, cells: &'a [i64], words: usize) -> Option<Observations<'a>> {
        // The trace holds the traced steps, the notes, PC, the RAM, the later rows, and the
        // number of those rows. It is decoded from its end, since the number of steps is unknown.
        let (&rows, _) = cells.split_last()?;
        let rows = usize::try_from(rows).ok()?;
        let row_cells = 1 + self.row.len();
        let later_end = cells.len() - 1;
        let later_start = later_end.checked_sub(rows.checked_mul(row_cells)?)?;
        let ram_start = later_start.checked_sub(self.ram_words.into())?;
        let pc_position = ram_start.checked_sub(1)?;
        let counts = if self.counts { 2 * words } else { 0 };
        let size = WATCHES + self.watches.len() * WATCH_CELLS + 1 + 2 * self.row.len() + counts;
        let (steps, notes) = cells[..pc_position].split_at(pc_position.checked_sub(size)?);
        let (steps, rest) = steps.as_chunks();
        if !rest.is_empty() || notes[SIZE] != size as i64 {
            return None;
        }
        Some(Observations {
            cells,
            notes,
            steps,
            pc: cells[pc_position] as u16,
            ram: &cells[ram_start..later_start],
            later: later_start..later_end,
            row_cells,
        })
    }
}

impl<'a> Observations<'a> {
    /// Returns the most recent writes to the cell of the watchpoint numbered `watch`, oldest first.
    pub fn writes(&self, watch: usize) -> Vec<MemoryWrite> {
        self.history(WATCHES + watch * WATCH_CELLS + 3)
    }

    /// Returns the most recent writes of a watchpoint's expected value to other cells, oldest
    /// first.
    pub fn writes_elsewhere(&self, watch: usize) -> Vec<MemoryWrite> {
        self.history(WATCHES + watch * WATCH_CELLS + 3 + HISTORY_CELLS)
    }

    fn history(&self, start: usize) -> Vec<MemoryWrite> {
        let entries = self.notes[start..start + HISTORY_CELLS]
            .as_chunks()
            .0
            .iter()
            .rev();
        let store = |&[step, packed]: &[i64; 2]| MemoryWrite {
            step: step as u64,
            pc: (packed >> 48) as u16,
            address: (packed >> 32) as u16,
            value: packed as i32,
        };
        entries.filter(|[step, _]| *step != 0).map(store).collect()
    }

    /// Returns the first jump to a computed address that has no label, as its step and its source
    /// and target addresses.
    pub fn stray_jump(&self) -> Option<(u64, (u16, u16))> {
        Some((
            self.notes[STRAY_STEP] as u64,
            record::jump(self.notes[STRAY_JUMP] as u32)?,
        ))
    }

    /// Returns two counts for each word of each image in turn: how often execution continued with
    /// the next word, and how often it continued elsewhere.
    pub fn counts(&self) -> &'a [[i64; 2]] {
        self.notes[self.notes[ROW] as usize + 2 * self.row_cells - 1..]
            .as_chunks()
            .0
    }

    /// Returns the samples of the row that were taken during the extra ticks, each with its number
    /// of ticks.
    pub fn later_rows(&self) -> impl DoubleEndedIterator<Item = (u64, &'a [i64])> {
        self.cells[self.later.clone()]
            .chunks_exact(self.row_cells)
            .map(|row| (row[0] as u64, &row[1..]))
    }
}
