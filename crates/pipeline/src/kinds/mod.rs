//! One module for each kind of test, with its planning and its stages side by side.
//!
//! In every stage, the test's own inputs are declared before the shared inputs. If both fail, the
//! report therefore shows the test's own error.

pub mod assembler;
pub mod case;
pub mod chip;
pub mod conformance;
pub mod model_check;
pub mod parse_tree;
pub mod played;
pub mod program;
pub mod proof;
pub mod script;
pub mod spec;
pub mod vm_program;

use hackbuild_engine::graph::Owner;
use hackbuild_project::{LoadError, TestSpec};

use crate::environment::{Handle, Needs, StageInfo};
use crate::options::{Goal, Options};
use crate::result::{Tested, refuse};
use crate::shared::SharedNodes;

/// Describes each stage that compares an output with the expected output.
const COMPARE_STAGE: StageInfo = StageInfo {
    name: Some("compare"),
    cost: 0,
    needs: Needs::NOTHING,
};

/// Everything that the planning of one test may look at.
pub struct TestContext<'a> {
    pub spec: &'a TestSpec,
    pub goal: &'a Goal,
    /// The owner of the test's own nodes.
    pub owner: Owner,
    pub options: &'a Options,
    pub shared: &'a SharedNodes,
}

impl TestContext<'_> {
    /// Plans a test that could not be loaded, so that its result is known without building.
    pub fn refuse(&self, error: &LoadError) -> Handle<Tested> {
        refuse(&self.owner, error.clone())
    }
}
