//! The variants of the machine, and the sizes that follow from each.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Words of ROM, and of RAM, in every profile.
pub const MEMORY_WORDS: usize = 32768;

/// The course's memory map: the screen runs up to the keyboard, which is the last address.
pub const SCREEN: u16 = 16384;
pub const KEYBOARD: u16 = 24576;

/// The stack of the course's VM runs up to its heap.
pub const STACK: u16 = 256;
pub const HEAP: u16 = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Hack16,
    Hack32,
}

impl Profile {
    pub const ALL: [Self; 2] = [Self::Hack16, Self::Hack32];

    pub fn name(self) -> &'static str {
        match self {
            Self::Hack16 => "hack16",
            Self::Hack32 => "hack32",
        }
    }

    pub fn word_bits(self) -> u32 {
        match self {
            Self::Hack16 => 16,
            Self::Hack32 => 32,
        }
    }

    /// A word with every bit set.
    pub fn word_mask(self) -> u32 {
        u32::MAX >> (32 - self.word_bits())
    }

    /// `word` read as two's complement.
    pub fn signed(self, word: u32) -> i32 {
        let spare = 32 - self.word_bits();
        (word << spare).cast_signed() >> spare
    }

    /// `word` with `0x` and every digit, as reports and Sail write it.
    pub fn hex(self, word: u32) -> String {
        format!("0x{word:0digits$X}", digits = self.word_bits() as usize / 4)
    }

    /// The file in which a model defines this profile.
    pub fn project_file(self) -> String {
        format!("{self}.sail_project")
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
