//! The runners of the bundled model, which are compiled into hackbuild from the C in `runner/`.

pub mod generate;

use std::sync::OnceLock;

use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_engine::graph::{Outcome, Stage};
use hackbuild_formats::profile::Profile;
use serde::Serialize;

use crate::cc::Executable;
use crate::environment::{Context, Environment, StageInfo, UNCACHED_STAGE};
use crate::result::Stopped;
use crate::sail::unit::SailUnit;

/// The name of the executable among the stage's outputs.
pub(crate) const BUILT_IN: &str = "built-in runner";

/// The name of the VM's runner. Every other runner has the name of its profile.
const VM: &str = "vm";

struct Runner {
    profile: &'static str,
    executable: &'static [u8],
    /// The [`sources`] from which its C was generated.
    sources: &'static str,
}

/// `build.rs` lists a runner for each C file in `runner/`.
const RUNNERS: &[Runner] = &include!(concat!(env!("OUT_DIR"), "/runners.rs"));

/// The stage whose output is a runner that is compiled into hackbuild.
#[derive(Serialize)]
pub struct BuiltInRunner {
    /// The runner's position in [`RUNNERS`].
    index: usize,
}

impl BuiltInRunner {
    /// Returns the runner of the VM. A project cannot replace the VM's model.
    pub fn of_vm() -> Self {
        let index = RUNNERS.iter().position(|runner| runner.profile == VM);
        Self {
            index: index.expect("the VM's runner is built in"),
        }
    }

    /// Returns the built-in runner only if it was made from exactly these sources, so an outdated
    /// runner is never used.
    pub fn made_from(profile: Profile, model: &SailUnit, harness: &SailUnit) -> Option<Self> {
        let index = RUNNERS
            .iter()
            .position(|runner| runner.profile == profile.name())?;
        if RUNNERS[index].sources == sources(model, harness).to_string() {
            Some(Self { index })
        } else {
            None
        }
    }
}

impl Stage<Environment> for BuiltInRunner {
    type Inputs = ();
    type Output = Executable;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn run(&self, _: (), _: &Context) -> Result<Executable, Stopped> {
        static HASHED: [OnceLock<Blob>; RUNNERS.len()] = [const { OnceLock::new() }; _];
        let executable =
            HASHED[self.index].get_or_init(|| Blob::new(RUNNERS[self.index].executable));
        Ok(Executable(Outcome::new(
            0,
            [(BUILT_IN, executable.clone())],
        )))
    }
}

/// Returns a digest of everything that Sail and the C compiler are given. The digest does not depend
/// on the model's folder or on the line endings of its files.
fn sources(model: &SailUnit, harness: &SailUnit) -> Digest {
    let content = |blob: &Blob| match blob.bytes().contains(&b'\r') {
        true => Digest::of(
            String::from_utf8_lossy(blob.bytes())
                .replace("\r\n", "\n")
                .as_bytes(),
        ),
        false => blob.digest(),
    };
    let mut files = Vec::new();
    for unit in [model, harness] {
        let folder = unit.project.trim_end_matches(|c| c != '/');
        files.extend(
            unit.sources
                .iter()
                .map(|(name, blob)| (name.strip_prefix(folder), content(blob))),
        );
        files.extend(
            unit.headers
                .iter()
                .map(|(name, header)| (Some(name.as_str()), content(&header.blob))),
        );
    }
    Digest::of_value(&files)
}

#[test]
fn the_vm_runner_was_generated_from_the_present_sources() {
    let [model, harness] = SailUnit::vm_runner(crate::TEST_SAIL);
    assert_eq!(
        RUNNERS[BuiltInRunner::of_vm().index].sources,
        sources(&model, &harness).to_string(),
        "run `cargo run --example regenerate-runners`"
    );
}
