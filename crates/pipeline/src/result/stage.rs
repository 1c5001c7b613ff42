//! The two ways in which a test's graph can end: its last node gives [`Tested`], or some node
//! gives [`Stopped`].

use std::marker::PhantomData;
use std::sync::Arc;

use hackbuild_engine::graph::{Fault, Owner, Stage};
use hackbuild_engine::publish::Closure;
use serde::Serialize;

use super::TestResult;
use crate::environment::{Context, Environment, Handle, StageInfo, UNCACHED_STAGE};
use crate::kinds::chip::ChipRun;
use crate::replay::AnyRerun;

/// The output of a test's last node.
#[derive(Clone)]
pub struct Tested {
    pub result: TestResult,
    /// The files to publish.
    pub closure: Option<Closure>,
    /// What the executable printed.
    pub output: String,
    /// How to repeat the run, if a program ran.
    pub(crate) rerun: Option<AnyRerun>,
    /// How to repeat the simulation, if a chip was simulated.
    pub chip_run: Option<Arc<ChipRun>>,
}

impl<T: Into<TestResult>> From<T> for Tested {
    fn from(result: T) -> Self {
        Self {
            result: result.into(),
            closure: None,
            output: String::new(),
            rerun: None,
            chip_run: None,
        }
    }
}

/// The reason why a node has no output. The nodes that depend on it stop for the same reason.
#[derive(Clone)]
pub enum Stopped {
    Fault(Fault),
    /// The test's result is already known, so the rest of its graph need not run.
    Decided(TestResult),
}

impl Stopped {
    /// Returns `None` if the node was cancelled.
    pub fn result(&self) -> Option<TestResult> {
        match self {
            Self::Fault(fault) => TestResult::of_fault(fault),
            Self::Decided(result) => Some(result.clone()),
        }
    }
}

impl From<Fault> for Stopped {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl<T: Into<TestResult>> From<T> for Stopped {
    fn from(result: T) -> Self {
        Self::Decided(result.into())
    }
}

/// Plans a node that stands in for an output of type `T`, and stops with a result that is known
/// without building anything.
pub fn refuse<T: Send + Sync + 'static>(owner: &Owner, result: impl Into<TestResult>) -> Handle<T> {
    let stage = Refuse {
        result: result.into(),
        output: PhantomData,
    };
    Handle::new(owner, stage, ())
}

#[derive(Serialize)]
#[serde(bound = "")]
struct Refuse<T> {
    result: TestResult,
    output: PhantomData<fn() -> T>,
}

impl<T: Send + Sync + 'static> Stage<Environment> for Refuse<T> {
    type Inputs = ();
    type Output = T;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, _: (), _: &Context) -> Result<T, Stopped> {
        Err(self.result.clone().into())
    }
}
