//! What an image says about itself: where it came from, how long it may run, and what must hold at the end.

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

/// What starts each line of a manifest. One space follows it.
pub(super) const MARK: &str = "//%";

/// The step limit of a program that is given none.
pub const DEFAULT_MAX_STEPS: u64 = 100_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub profile: Profile,
    pub source_kind: SourceKind,
    /// Relative to the project root, with `/`.
    pub source: String,
    pub description: Option<String>,
    pub comments: Comments,
    /// From 1 to `limits::STEPS`.
    pub max_steps: u64,
    pub limit_origin: LimitOrigin,
    pub assertions: Vec<Assertion>,
    /// The address of each HALT loop, ascending.
    pub halts: Vec<u16>,
}

/// How much an image, and the driver made from it, explain.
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

/// Who chose the step limit.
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

/// Whether the words were assembled, or taken from a bare `.hack` file.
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
    /// Whether the program is meant to run for as long as its step limit.
    pub fn is_bounded(&self) -> bool {
        self.halts.is_empty() && self.limit_origin != LimitOrigin::Default
    }
}
