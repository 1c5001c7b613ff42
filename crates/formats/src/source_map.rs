//! Maps a ROM address back to the source line that produced its word.

use serde::{Deserialize, Serialize};

/// A compact map from addresses to lines. Most words come from the line after that of the previous
/// word, so only the exceptions are stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceMap {
    /// The first address and line of each run of words on consecutive lines.
    runs: Vec<(u16, u32)>,
    words: u16,
}

impl SourceMap {
    pub fn line_of(&self, address: u16) -> Option<u32> {
        if address >= self.words {
            return None;
        }
        let runs_so_far = self.runs.partition_point(|&(start, _)| start <= address);
        let &(start, line) = self.runs[..runs_so_far].last()?;
        Some(line + u32::from(address - start))
    }

    /// Records the line of the next word.
    pub(super) fn push(&mut self, line: u32) {
        if self
            .runs
            .last()
            .is_none_or(|&(start, first)| first + u32::from(self.words - start) != line)
        {
            self.runs.push((self.words, line));
        }
        self.words += 1;
    }
}
