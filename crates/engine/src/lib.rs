//! A build engine: a graph of cached nodes, and the processes that those nodes start.
//!
//! The engine does not know what is being built. Its user defines [stages](graph::Stage), plans a
//! graph of them, and requests the nodes whose results are wanted.
//!
//! # Example
//!
//! This graph counts the words of each text and adds the counts up. After one text has changed,
//! only that text is counted again.
//!
//! ```
//! use std::sync::{Arc, mpsc};
//! use std::time::Duration;
//!
//! use hackbuild_engine::dependencies;
//! use hackbuild_engine::digest::{Blob, Digest};
//! use hackbuild_engine::graph::*;
//! use hackbuild_engine::store::{Clock, Layout, Store};
//!
//! struct Words;
//!
//! impl Domain for Words {
//!     type Error = Fault;
//!     type Artifact = ();
//!     type Needs = bool;
//!
//!     fn is_fault(_: &Fault) -> bool {
//!         true
//!     }
//!
//!     fn timeout(&self, _: &PlannedNode<Self>) -> Duration {
//!         Duration::from_secs(60)
//!     }
//! }
//!
//! #[derive(serde::Serialize)]
//! struct Count {
//!     text: &'static str,
//! }
//!
//! impl Stage<Words> for Count {
//!     type Inputs = ();
//!     type Output = u8;
//!
//!     fn info(&self) -> StageInfo<Words> {
//!         StageInfo { name: Some("count"), cost: 0, needs: false }
//!     }
//!
//!     fn run(&self, _: (), context: &Context<Words>) -> Result<u8, Fault> {
//!         let outcome = context.compute(self, |stage, _| {
//!             let count = stage.text.split_whitespace().count() as u8;
//!             Ok(Outcome::new(0, [("count", Blob::new([count]))]))
//!         })?;
//!         Ok(outcome.output("count")?.bytes()[0])
//!     }
//! }
//!
//! #[derive(serde::Serialize)]
//! struct Sum;
//!
//! dependencies! {
//!     struct SumInputs in Words {
//!         counts: Vec<Handle<Words, u8>>,
//!     }
//! }
//!
//! impl Stage<Words> for Sum {
//!     type Inputs = SumInputs;
//!     type Output = u8;
//!
//!     fn info(&self) -> StageInfo<Words> {
//!         StageInfo { name: None, cost: 0, needs: false }
//!     }
//!
//!     fn run(&self, inputs: Resolved<Words, SumInputs>, _: &Context<Words>) -> Result<u8, Fault> {
//!         Ok(inputs.counts.iter().map(|count| **count).sum())
//!     }
//! }
//!
//! fn plan(texts: [&'static str; 2]) -> Handle<Words, u8> {
//!     let owner = Owner::Test("example".into());
//!     let counts = texts.map(|text| Handle::new(&owner, Count { text }, ()));
//!     Handle::new(&owner, Sum, SumInputs { counts: counts.into() })
//! }
//!
//! let folder = tempfile::tempdir()?;
//! let store = Store::open(&Layout::under(folder.path()), Clock::system());
//! let cache = NodeCache::new(Arc::new(store), CacheMode::Normal);
//! let (sender, statuses) = mpsc::channel();
//! let client = Client::new(Words, cache, Digest::of(b"version 1"))
//!     .observed_by(move |_, evaluation, _| sender.send(evaluation.status).unwrap());
//! let client = Arc::new(client);
//! let evaluator = Evaluator::new(1, 0)?;
//!
//! assert_eq!(*evaluator.evaluate(&plan(["one two", "three"]), &client).result?, 3);
//! assert_eq!(Vec::from_iter(statuses.try_iter()), [Status::Ran, Status::Ran]);
//!
//! assert_eq!(*evaluator.evaluate(&plan(["one two", "three four"]), &client).result?, 4);
//! assert_eq!(Vec::from_iter(statuses.try_iter()), [Status::Cached, Status::Ran]);
//! # Ok::<(), anyhow::Error>(())
//! ```

pub mod digest;
pub mod exec;
pub mod files;
pub mod graph;
pub mod publish;
pub mod store;
pub mod sys;
pub mod text;
