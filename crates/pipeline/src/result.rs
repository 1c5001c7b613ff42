//! The two ways in which a test's graph can end: its last node gives [`Tested`], or some node gives [`Stopped`].

use std::marker::PhantomData;
use std::sync::Arc;

use hackbuild_engine::graph::{Fault, Owner, SourceName, Stage};
use hackbuild_project::verdict::Judgement;
use serde::Serialize;

use crate::environment::{Context, Environment, Handle, Needs, StageInfo};
use crate::publish::Closure;
use crate::replay::Rerun;

/// The output of a test's last node.
#[derive(Clone)]
pub struct Tested {
    pub judgement: Judgement,
    /// The files to publish.
    pub closure: Option<Closure>,
    /// What the executable printed.
    pub output: String,
    /// How to repeat the run, if a program ran.
    pub(crate) rerun: Option<Arc<Rerun>>,
}

impl From<Judgement> for Tested {
    fn from(judgement: Judgement) -> Self {
        Self {
            judgement,
            closure: None,
            output: String::new(),
            rerun: None,
        }
    }
}

/// The reason why a node has no output. The nodes that depend on it stop for the same reason.
#[derive(Clone)]
pub enum Stopped {
    Fault(Fault),
    /// The test's verdict is already known.
    Judged(Box<Judgement>),
}

impl Stopped {
    /// Returns `None` if the node was cancelled.
    pub fn judgement(&self) -> Option<Judgement> {
        match self {
            Self::Fault(fault) => Judgement::of_fault(fault),
            Self::Judged(judgement) => Some((**judgement).clone()),
        }
    }
}

impl From<Fault> for Stopped {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<Judgement> for Stopped {
    fn from(judgement: Judgement) -> Self {
        Self::Judged(Box::new(judgement))
    }
}

/// Plans a node that stands in for an output of type `T`, and stops with a verdict that is known without building.
pub fn refuse<T: Send + Sync + 'static>(owner: &Owner, judgement: Judgement) -> Handle<T> {
    Handle::new(
        owner,
        Refuse {
            judgement,
            output: PhantomData,
        },
        (),
    )
}

#[derive(Serialize)]
#[serde(bound = "")]
struct Refuse<T> {
    judgement: Judgement,
    output: PhantomData<fn() -> T>,
}

impl<T: Send + Sync + 'static> Stage<Environment> for Refuse<T> {
    type Inputs = ();
    type Output = T;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: None,
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, _: (), _: &Context) -> Result<T, Stopped> {
        Err(self.judgement.clone().into())
    }
}
