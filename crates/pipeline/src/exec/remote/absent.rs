//! What takes the client's place in a build without the `remote` feature, where no [`Servers`] are ever named.

use std::sync::Arc;

use super::{Servers, Warn};
use crate::exec::{Action, Run};
use hackbuild_engine::graph::{Cancel, Computed, Fault};
use hackbuild_toolchain::Toolchain;

pub struct Remote;

impl Remote {
    pub fn new(_: Arc<Servers>, _: Option<Arc<Toolchain>>, _force: bool, _: Warn) -> Self {
        unreachable!("the command line refuses a remote")
    }

    pub fn share(&self, _: &Action, _: &Cancel, run: Run) -> Result<Computed, Fault> {
        run()
    }

    pub fn execute(&self, _: &Action, _: &Cancel, here: Run) -> Result<Computed, Fault> {
        here()
    }
}
