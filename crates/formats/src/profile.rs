//! Profiles, which are the variants of the machine, and the sizes that follow from each profile.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use parking_lot::Mutex;
use serde::Serialize;

/// The number of words in ROM, and also in RAM. It is the same in every profile.
pub const MEMORY_WORDS: usize = 32768;

/// In the course's memory map, the screen extends from this address up to the keyboard, which is
/// the last address.
pub const SCREEN: u16 = 16384;
pub const KEYBOARD: u16 = 24576;

/// In the course's VM, the stack extends from this address up to the heap.
pub const STACK: u16 = 256;
pub const HEAP: u16 = 2048;

/// The profiles that come with hackbuild. Any other profile must have the word width of one of
/// these.
static TABLE: [Definition; 2] = [
    Definition::plain(Cow::Borrowed("hack16"), 16),
    Definition::plain(Cow::Borrowed("hack32"), 32),
];

/// Besides the names of profiles, `--profile` accepts `both` for the standard profiles and `all`
/// for every profile.
pub const BOTH: &str = "both";
pub const ALL: &str = "all";

/// A variant of the machine. Two profiles are equal if their names and word widths are equal,
/// because an image records nothing more about its profile.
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
    /// The custom computations. Each has the word that encodes it with no destination and no jump.
    pub computations: Vec<(String, u32)>,
    /// The mnemonics that are whole instructions, each with its word.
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
    /// A standard instruction that assembles for any profile also assembles for this profile.
    pub const WIDEST: Self = Self(&TABLE[1]);
    pub const STANDARD: [Self; 2] = [Self::COURSE, Self::WIDEST];

    /// Creates a profile with the word width of `layout`. Each distinct definition is interned for
    /// the life of the process, so that `Profile` can be `Copy`.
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

    /// Returns whether `name` is a legal name for a profile. The name is also used for a folder and
    /// in the name of a Sail module, which restricts its characters.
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

    /// Returns whether the profile has the course's word width, so that the course's scripts can
    /// run on it.
    pub fn has_course_layout(self) -> bool {
        self.word_bits() == Self::COURSE.word_bits()
    }

    /// Returns a word with every bit set.
    pub fn word_mask(self) -> u32 {
        u32::MAX >> (32 - self.word_bits())
    }

    /// Interprets `word` as a two's complement number.
    pub fn signed(self, word: u32) -> i32 {
        let spare = 32 - self.word_bits();
        (word << spare).cast_signed() >> spare
    }

    /// Formats `word` with `0x` and all its digits, as reports and Sail do.
    pub fn hex(self, word: u32) -> String {
        format!("0x{word:0digits$X}", digits = self.word_bits() as usize / 4)
    }

    /// Returns the name of the Sail project file in which a model defines this profile.
    pub fn project_file(self) -> String {
        format!("{self}.sail_project")
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The standard profiles sort before all others.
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
