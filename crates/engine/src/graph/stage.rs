//! The traits that a user of the engine implements.

use std::ops::BitOr;
use std::time::Duration;

use serde::Serialize;

use super::{Cancel, Context, Dependencies, Fault, Outcome, PlannedNode, Resolved};

/// Ties a family of stages together. A value of this type is the *environment*, which holds
/// whatever those stages need while they run, such as the installed tools.
pub trait Domain: Sized + Send + Sync + 'static {
    /// The reason why a node has no output. The nodes that depend on that node get the same error
    /// without running.
    type Error: Clone + Send + From<Fault>;

    /// A by-product of a stage, which reaches whoever made the request even if a later node fails.
    type Artifact: Clone + Send;

    /// What a stage needs from the environment. Each node knows the union of its own needs and
    /// those of its inputs.
    type Needs: Copy + BitOr<Output = Self::Needs> + Send + Sync;

    /// Returns whether `error` came from a [`Fault`], and so does not follow from the node's
    /// inputs.
    fn is_fault(error: &Self::Error) -> bool;

    /// Returns how long `node` may run.
    fn timeout(&self, node: &PlannedNode<Self>) -> Duration;

    /// Runs the computation of a stage that works in this process. Each call of `attempt` starts
    /// with a fresh timeout.
    fn run_computation(
        &self,
        _: &Cancel,
        attempt: &dyn Fn() -> Result<Outcome, Fault>,
    ) -> Result<Outcome, Fault> {
        attempt()
    }
}

/// One kind of node.
///
/// The fields of a stage are its parameters. They are hashed through `Serialize`, so a field must
/// be skipped only if the other fields or the inputs determine its value.
pub trait Stage<D: Domain>: Serialize + Send + Sync + 'static {
    /// The nodes whose outputs this stage reads. [`dependencies!`](crate::dependencies) declares a
    /// struct of them.
    type Inputs: Dependencies<D>;
    type Output: Send + Sync + 'static;

    fn info(&self) -> StageInfo<D>;

    /// Returns the source files among the stage's fields, so that a picture of the graph can show
    /// them. The result has no effect on any key.
    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(
        &self,
        inputs: Resolved<D, Self::Inputs>,
        context: &Context<D>,
    ) -> Result<Self::Output, D::Error>;
}

/// What the engine knows about a stage without running it.
pub struct StageInfo<D: Domain> {
    /// The name by which keys and reports know the stage. Only a stage that has a name may use the
    /// cache. A stage with no name is so cheap that its result is never cached.
    pub name: Option<&'static str>,
    /// Roughly how many milliseconds the stage takes, or zero if it starts no process.
    pub cost: u32,
    pub needs: D::Needs,
}

/// The two names of a source file.
pub struct SourceName {
    /// The name under which the file appears in a node's key.
    pub in_key: String,
    /// The name by which the user knows the file.
    pub shown: String,
}

impl SourceName {
    /// Names a file that keys and users know by the same path.
    pub fn same(path: &str) -> Self {
        Self {
            in_key: path.into(),
            shown: path.into(),
        }
    }
}

/// An output that consists of files alone, so that it can be restored without evaluating the node
/// or its inputs.
pub trait FileOutput {
    fn from_files(files: Outcome) -> Self;
    fn files(&self) -> &Outcome;
}
