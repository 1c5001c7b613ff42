//! The nodes: the one place where `hack` meets `graph`.
//!
//! Each kind of test is a function that takes a [`Walk`] from node to node. What tests have in common, such as the
//! runtime and the runner, is made once by the [`Workshop`].

mod assemble;
mod cc;
mod closure;
mod conformance;
mod inspect;
mod judge;
mod program;
mod sail;
mod sail_messages;
mod script;
mod script_judge;
mod walk;
mod workshop;

use std::collections::BTreeMap;
use std::time::Duration;

pub use assemble::image_closure;
pub use conformance::type_check;
pub use inspect::{Inspection, Step};
pub use sail::shown_input;
pub use walk::{Observer, Stopped, Walk};
pub use workshop::{Runners, Workshop};

use crate::digest::Digest;
use crate::graph::{Description, Key};
use crate::hack::manifest::Comments;
use crate::hack::profile::Profile;
use crate::project::{Inputs, Kind, Test};
use crate::publish::Closure;
use crate::verdict::{Engine, Judgement, Verdict};

/// What the user can choose that bears on a verdict.
#[derive(Clone)]
pub struct Options {
    pub comments: Comments,
    pub max_steps: Option<u64>,
    pub assertions: Assertions,
    pub deny_warnings: bool,
    /// For each process.
    pub timeout: Duration,
}

/// Which programs must have an assertion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Assertions {
    Optional,
    InPrograms,
    Required,
}

pub struct Tested {
    pub judgement: Judgement,
    /// What to publish.
    pub closure: Option<Closure>,
    /// What the executable printed.
    pub output: String,
}

impl From<Judgement> for Tested {
    fn from(judgement: Judgement) -> Self {
        Self { judgement, closure: None, output: String::new() }
    }
}

/// The engine that gives `test` its verdict when `wanted` is asked for.
pub fn engine_of(test: &Test, wanted: Engine) -> Engine {
    match test.target.kind {
        Kind::Script => Engine::Runner,
        Kind::Conformance(_) => Engine::Driver,
        Kind::Program | Kind::Assembly | Kind::Image => wanted,
    }
}

/// The stages of `test`, in order.
pub fn of(test: &Test, engine: Engine) -> &'static [&'static str] {
    match (test.target.kind, engine) {
        (Kind::Script, _) => &["assemble", "runner", "compare"],
        (Kind::Conformance(_), _) => &["sail", "cc", "run"],
        (_, Engine::Runner) => &["assemble", "runner"],
        (_, Engine::Driver) => &["assemble", "driver", "sail", "cc", "run"],
    }
}

pub fn test(walk: &Walk, shop: &Workshop, test: &Test, engine: Engine) -> Result<Tested, Stopped> {
    if let Some(only) = test.target.only_profile().filter(|&only| only != test.profile) {
        return Err(walk.unkeyed(Verdict::Skip, &format!("it runs on {only} only")));
    }
    match test.target.inputs().map_err(|why| walk.unkeyed(Verdict::Error, why))? {
        Inputs::Program(source) => program::test(walk, shop, test, source, engine),
        Inputs::Script(files) => script::test(walk, shop, test, files),
        Inputs::Conformance(files) => conformance::test(walk, shop, test, files),
    }
}

/// For each test, one key over everything that its nodes could depend on, known without evaluating any of them.
pub struct TestKeys(BTreeMap<Profile, Key>);

impl TestKeys {
    /// Hashes what the tests of a profile have in common.
    pub fn new(engine: Engine, Workshop { model, tools, options, .. }: &Workshop) -> Self {
        let Options { comments, max_steps, assertions, deny_warnings, timeout: _ } = options;
        let common = |profile| {
            let choices = (profile, engine, comments, max_steps, assertions, deny_warnings);
            let description = rust_stage("test")
                .parameter("choices", format_args!("{choices:?}"))
                .parameter("model", model.origin())
                .input("<model>", model.key(profile).ok()?.description_digest())
                .input("<Sail>", tools.sail.tool.identity)
                .input("<C toolchain>", tools.cc.tool.identity);
            Some((profile, description.key()))
        };
        Self(Profile::ALL.into_iter().filter_map(common).collect())
    }

    /// `None` if the model cannot be read.
    pub fn of(&self, test: &Test) -> Option<Key> {
        let parts = (self.0.get(&test.profile)?, test.target.fingerprint(), &test.target.shown);
        Some(Key::from_description_digest(Digest::of_value(&parts)))
    }
}

/// The start of the description of a stage written in Rust. `build.rs` hashes the source.
fn rust_stage(stage: &str) -> Description {
    Description::new(stage).input("<hackbuild>", Digest::of(env!("HACKBUILD_CODE").as_bytes()))
}
