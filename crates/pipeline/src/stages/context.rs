//! What a stage may ask of whoever runs it.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::exec::Action;
use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_engine::graph::{Description, Fault, Outcome};
use hackbuild_toolchain::{Programs, Toolchain};

/// A stage that has a name calls [`Self::compute`] or [`Self::perform`], once. Either may answer from a cache.
pub trait Context {
    fn tools(&self) -> Result<&Toolchain, Fault>;

    /// The installed programs that the frontend of this name may start.
    fn programs(&self, frontend: &str) -> Result<Arc<Programs>, String> {
        Err(format!("the programs of `{frontend}` were not looked for"))
    }

    /// The start of the node's description, if its work is written in Rust.
    fn description(&self) -> Description {
        // `build.rs` hashes the source.
        Description::new(self.stage()).input("<hackbuild>", Digest::of(env!("HACKBUILD_CODE").as_bytes()))
    }

    fn stage(&self) -> &'static str;

    fn compute(&self, description: Description, body: &dyn Fn() -> Result<Outcome, Fault>) -> Result<Outcome, Fault>;

    fn perform(&self, action: Action) -> Result<Outcome, Fault>;

    /// For long work in Rust: fails once the node is cancelled, or its time is up.
    fn may_go_on(&self) -> Result<(), Fault>;
}

/// For outputs that only hackbuild reads. Their format may change freely, since the code is part of the key.
pub(super) fn encode(value: &impl Serialize) -> Blob {
    Blob::new(postcard::to_stdvec(value).expect("plain data"))
}

pub(super) fn decode<T: DeserializeOwned>(blob: &Blob) -> Result<T, Fault> {
    postcard::from_bytes(blob.bytes()).map_err(|error| Fault::Broken(format!("a result cannot be read back: {error}")))
}
