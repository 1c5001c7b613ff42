//! The variants of the machine, and the sizes that follow from each.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use parking_lot::Mutex;
use serde::Serialize;

/// Words of ROM, and of RAM, in every profile.
pub const MEMORY_WORDS: usize = 32768;

/// The course's memory map: the screen runs up to the keyboard, which is the last address.
pub const SCREEN: u16 = 16384;
pub const KEYBOARD: u16 = 24576;

/// The stack of the course's VM runs up to its heap.
pub const STACK: u16 = 256;
pub const HEAP: u16 = 2048;

/// The profiles that come with hackbuild. Their widths are the layouts that any other may have.
static TABLE: [Definition; 2] = [
    Definition::plain(Cow::Borrowed("hack16"), 16),
    Definition::plain(Cow::Borrowed("hack32"), 32),
];

/// What `--profile` takes besides names: the standard profiles, and every one.
pub const BOTH: &str = "both";
pub const ALL: &str = "all";

/// Two are equal if their names and widths are. Images record no more than that.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Profile(&'static Definition);

#[derive(Debug, PartialEq, Serialize)]
struct Definition {
    name: Cow<'static, str>,
    word_bits: u32,
    mnemonics: Mnemonics,
}

/// What a profile adds to the standard assembly language.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Mnemonics {
    /// Each with its word, when that has no destination and no jump.
    pub computations: Vec<(String, u32)>,
    /// Whole instructions.
    pub words: Vec<(String, u32)>,
}

impl Definition {
    const fn plain(name: Cow<'static, str>, word_bits: u32) -> Self {
        Self {
            name,
            word_bits,
            mnemonics: Mnemonics {
                computations: Vec::new(),
                words: Vec::new(),
            },
        }
    }
}

impl Profile {
    pub const COURSE: Self = Self(&TABLE[0]);
    /// A standard line that assembles for any profile assembles for this one.
    pub const WIDEST: Self = Self(&TABLE[1]);
    pub const STANDARD: [Self; 2] = [Self::COURSE, Self::WIDEST];

    /// Each distinct definition is kept for good, so that a profile can be copied like a number.
    pub fn define(name: &str, layout: Self, mnemonics: Mnemonics) -> Self {
        static DEFINED: Mutex<Vec<&Definition>> = Mutex::new(Vec::new());
        let new = Definition {
            name: name.to_owned().into(),
            word_bits: layout.word_bits(),
            mnemonics,
        };
        let mut defined = DEFINED.lock();
        if let Some(known) = defined.iter().find(|known| ***known == new) {
            return Self(known);
        }
        let new = Box::leak(Box::new(new));
        defined.push(new);
        Self(new)
    }

    pub fn standard(name: &str) -> Option<Self> {
        Self::STANDARD
            .into_iter()
            .find(|profile| profile.name() == name)
    }

    /// A name is also that of a folder, and part of that of a Sail module.
    pub fn is_name(name: &str) -> bool {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        let starts_well = name.starts_with(|c: char| c.is_ascii_lowercase());
        starts_well
            && name.len() <= 32
            && name.chars().all(is_allowed)
            && ![BOTH, ALL].contains(&name)
    }

    pub fn name(self) -> &'static str {
        &self.0.name
    }

    pub fn word_bits(self) -> u32 {
        self.0.word_bits
    }

    pub fn mnemonics(self) -> &'static Mnemonics {
        &self.0.mnemonics
    }

    /// Whether the course's scripts can run on it.
    pub fn has_course_layout(self) -> bool {
        self.word_bits() == Self::COURSE.word_bits()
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

/// The standard ones come first.
impl Ord for Profile {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |profile: &Self| {
            (
                Self::standard(profile.name()).is_none(),
                profile.name(),
                profile.word_bits(),
            )
        };
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Profile {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Profile {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.word_bits()) == (other.name(), other.word_bits())
    }
}

impl Eq for Profile {}
