//! The cases, in the order in which they run.
//!
//! A case samples each hackbuild and each peer in turn, so that a drift in the machine's speed
//! affects all of them equally.

mod branch;
mod built_in;
mod cause;
mod chips;
mod debug;
mod edit;
mod empty;
mod frontend;
mod grade;
mod inputs;
mod large;
mod large_cache;
mod lsp;
mod model;
mod nothing;
mod scale;
mod scripts;
mod steps;
mod vm;
mod watch;
mod workbench;

use anyhow::Result;

use crate::lab::Lab;
use crate::peers::Floor;
use crate::report::Measured;

pub struct Case {
    pub name: &'static str,
    pub measure: fn(&Lab, Option<&Floor>) -> Result<Vec<Measured>>,
}

/// `memory` and `model` build the large project, for hackbuild and for ninja. They precede the cases that need it built.
pub const ALL: &[Case] = &[
    Case {
        name: "nothing-few",
        measure: nothing::few,
    },
    Case {
        name: "edit",
        measure: edit::measure,
    },
    Case {
        name: "scripts",
        measure: scripts::measure,
    },
    Case {
        name: "cause",
        measure: cause::measure,
    },
    Case {
        name: "cases",
        measure: inputs::measure,
    },
    Case {
        name: "watch",
        measure: watch::small,
    },
    Case {
        name: "watch-large",
        measure: watch::large,
    },
    Case {
        name: "lsp",
        measure: lsp::measure,
    },
    Case {
        name: "debug",
        measure: debug::measure,
    },
    Case {
        name: "steps",
        measure: steps::measure,
    },
    Case {
        name: "built-in",
        measure: built_in::measure,
    },
    Case {
        name: "vm",
        measure: vm::measure,
    },
    Case {
        name: "chips",
        measure: chips::measure,
    },
    Case {
        name: "frontend",
        measure: frontend::measure,
    },
    Case {
        name: "grade",
        measure: grade::measure,
    },
    Case {
        name: "workbench",
        measure: workbench::measure,
    },
    Case {
        name: "empty",
        measure: empty::measure,
    },
    Case {
        name: "full-rom",
        measure: large::full_rom,
    },
    Case {
        name: "long-run",
        measure: large::long_run,
    },
    Case {
        name: "branch",
        measure: branch::measure,
    },
    Case {
        name: "memory",
        measure: scale::memory,
    },
    Case {
        name: "model",
        measure: model::measure,
    },
    Case {
        name: "nothing-many",
        measure: nothing::many,
    },
    Case {
        name: "watch-many",
        measure: watch::many,
    },
    Case {
        name: "scale",
        measure: scale::tenfold,
    },
    Case {
        name: "large-cache",
        measure: large_cache::measure,
    },
];
