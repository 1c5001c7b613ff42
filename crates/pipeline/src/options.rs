//! The user's choices that can change a verdict.

use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use hackbuild_project::Source;
use hackbuild_project::verdict::Engine;

use crate::assemble::Denied;

#[derive(Clone)]
pub struct Options {
    pub goal: Goal,
    pub comments: Comments,
    pub max_steps: Option<u64>,
    pub assertions: Assertions,
    pub deny_warnings: bool,
    /// Whether programs may contain only what the course's tools accept.
    pub standard: bool,
    /// The arguments of `--set`.
    pub sets: Vec<String>,
    /// If this is false, a test that would run the project's own code is skipped.
    pub is_trusted: bool,
}

/// How far each test is taken.
#[derive(Clone, PartialEq)]
pub enum Goal {
    /// Get a verdict, from this engine if the test has a choice.
    Verdict(Engine),
    /// Only assemble the program. This needs no tool.
    Image { plain: bool },
    /// Compare the program's words with those of this `.hack` file. This needs no tool.
    Words(Source),
    /// Only run Sail's type checker. The models of these profiles are also checked by themselves,
    /// before the tests.
    Check(Vec<Profile>),
}

/// Says which programs must have an assertion.
#[derive(Clone, Copy, PartialEq)]
pub enum Assertions {
    Optional,
    /// The files in `programs/` must have an assertion.
    InPrograms,
    Required,
}

impl Goal {
    pub fn only_assembles(&self) -> bool {
        matches!(self, Self::Image { .. } | Self::Words(_))
    }
}

impl Options {
    pub fn new(engine: Engine, assertions: Assertions) -> Self {
        Self {
            goal: Goal::Verdict(engine),
            comments: Comments::Summary,
            max_steps: None,
            assertions,
            deny_warnings: false,
            standard: false,
            sets: Vec::new(),
            is_trusted: true,
        }
    }

    pub(crate) fn denied(&self) -> Denied {
        if self.deny_warnings {
            Denied::All
        } else {
            Denied::None
        }
    }

    /// Returns the profiles whose models are checked by themselves.
    pub fn checked_models(&self) -> &[Profile] {
        match &self.goal {
            Goal::Check(profiles) => profiles,
            _ => &[],
        }
    }
}
