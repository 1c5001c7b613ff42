//! Replaces the client in a build without the `remote` feature, where [`Servers`] are never
//! configured.

use std::sync::Arc;

use super::{Servers, Warn};
use crate::exec::{Action, Fallback};
use crate::graph::{Cancel, Computed, Fault};

pub struct Remote;

impl Remote {
    pub fn for_round(_: Arc<Servers>, _force: bool, _: Warn) -> Self {
        unreachable!("the command line refuses a remote")
    }

    pub fn share(&self, _: &Action, _: &Cancel, run: Fallback) -> Result<Computed, Fault> {
        run()
    }

    pub fn execute(&self, _: &Action, _: &Cancel, here: Fallback) -> Result<Computed, Fault> {
        here()
    }
}
