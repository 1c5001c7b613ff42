//! What takes the client's place in a build without the `remote` feature, where no [`Settings`] are ever made.

use super::{Settings, Warn};
use crate::exec::{Action, Run};
use crate::graph::{Cancel, Computed, Fault};
use crate::toolchain::Toolchain;

pub struct Remote<'a>(std::marker::PhantomData<&'a ()>);

impl<'a> Remote<'a> {
    pub fn new(_: &'a Settings, _: &'a Toolchain, _: &'a Cancel, _force: bool, _: Warn<'a>) -> Self {
        unreachable!("the command line refuses a remote")
    }

    pub fn share(&self, _: &Action, run: Run) -> Result<Computed, Fault> {
        run()
    }

    pub fn execute(&self, _: &Action, here: Run) -> Result<Computed, Fault> {
        here()
    }
}
