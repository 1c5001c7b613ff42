//! The manifest of an image. It records where the program came from, how long the program may run,
//! and what must hold at the end.

mod assertion;
mod layout;
mod read;
mod sexp;
mod write;

pub use assertion::{Assertion, NameUse, Op, Reading, TARGETS, Target};
pub(super) use assertion::{Names, Subject, comparison, number};
pub(super) use read::read;
pub(super) use sexp::is_storable;

use super::profile::Profile;

/// The prefix of each line of a manifest. One space follows the prefix.
pub(super) const MARK: &str = "//%";

/// The step limit of a program for which no limit is given.
pub const DEFAULT_MAX_STEPS: u64 = 100_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub profile: Profile,
    pub source_kind: SourceKind,
    /// The path of the source relative to the project root, with `/` as the separator.
    pub source: String,
    pub description: Option<String>,
    pub comments: Comments,
    /// The step limit, which is between 1 and `limits::STEPS`.
    pub max_steps: u64,
    pub limit_origin: LimitOrigin,
    pub assertions: Vec<Assertion>,
    /// The address of each HALT loop, in ascending order.
    pub halts: Vec<u16>,
}

/// How many explanatory comments an image and its driver contain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub enum Comments {
    None,
    Summary,
    Full,
}

impl Comments {
    pub const ALL: [Self; 3] = [Self::None, Self::Summary, Self::Full];

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Summary => "summary",
            Self::Full => "full",
        }
    }
}

/// Where the step limit came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitOrigin {
    Cli,
    Source,
    Default,
}

impl LimitOrigin {
    const ALL: [Self; 3] = [Self::Cli, Self::Source, Self::Default];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cli => "cli",
            Self::Source => "source",
            Self::Default => "default",
        }
    }
}

/// Whether the words were assembled, or were taken from a `.hack` file that had no manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Asm,
    Hack,
}

impl SourceKind {
    const ALL: [Self; 2] = [Self::Asm, Self::Hack];

    pub fn name(self) -> &'static str {
        match self {
            Self::Asm => "asm",
            Self::Hack => "hack",
        }
    }
}

impl Manifest {
    /// Returns whether the program is meant to run until it reaches its step limit.
    pub fn is_bounded(&self) -> bool {
        self.halts.is_empty() && self.limit_origin != LimitOrigin::Default
    }
}
