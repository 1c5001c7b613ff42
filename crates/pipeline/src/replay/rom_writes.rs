//! A script's `set ROM[n]` replaces an instruction, so the program's source no longer says what runs
//! at that address. This module keeps a report from presenting the source as what ran.

use std::collections::BTreeSet;

use hackbuild_formats::script::{Command, Variable};
use hackbuild_project::Problem;

use super::{Rerun, RunKind};
use crate::result::Location;

/// The `set ROM[n]` commands of a run's script, wherever they stand in that script.
#[derive(Default)]
pub(super) struct RomWrites {
    addresses: BTreeSet<u16>,
    first_command: Option<Location>,
}

impl RomWrites {
    pub fn of(rerun: &Rerun) -> Self {
        let mut writes = Self::default();
        let RunKind::Script(script, _) = &rerun.kind else {
            return writes;
        };
        for statement in script.runnable.script.walk() {
            if let Command::Set(Variable::Rom(address), _) = statement.command {
                writes.addresses.insert(address);
                writes
                    .first_command
                    .get_or_insert_with(|| script.location(statement.place));
            }
        }
        writes
    }

    pub fn contains(&self, address: u16) -> bool {
        self.addresses.contains(&address)
    }

    /// Returns the text to show in place of the source line, if the script sets `address`.
    pub fn replacement_text(&self, address: u16) -> Option<String> {
        if self.contains(address) {
            Some(format!("(the script sets ROM[{address}])"))
        } else {
            None
        }
    }

    /// Returns a warning for a failed test, if its script sets any word of ROM.
    pub fn warning(&self) -> Option<Problem> {
        let message = "the script changes ROM, so a quoted line of the program may not be what ran";
        Some(self.first_command.as_ref()?.error(message).warning())
    }
}
