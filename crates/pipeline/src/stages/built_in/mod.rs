//! The built-in runners: the bundled model's, compiled into hackbuild from the C in `runner/`.

#[cfg(test)]
mod generate;

use std::sync::OnceLock;

use super::{Product, SailUnit};
use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_engine::graph::Outcome;
use hackbuild_formats::profile::Profile;

/// The name of the output.
pub(super) const BUILT_IN: &str = "built-in runner";

struct Runner {
    profile: &'static str,
    executable: &'static [u8],
    /// The [`sources`] from which its C was generated.
    sources: &'static str,
}

/// `build.rs` lists one for each C file in `runner/`.
const RUNNERS: &[Runner] = &include!(concat!(env!("OUT_DIR"), "/runners.rs"));

fn position(profile: Profile) -> Option<usize> {
    RUNNERS.iter().position(|runner| runner.profile == profile.name())
}

/// Whether the built-in runner was made from these very sources. So one that is out of date is never used.
pub fn is_built_in(profile: Profile, model: &SailUnit, harness: &SailUnit) -> bool {
    position(profile).is_some_and(|at| RUNNERS[at].sources == sources(model, harness).to_string())
}

/// Stands for all that Sail and the compiler are given, but for the model's folder and the files' line ends.
fn sources(model: &SailUnit, harness: &SailUnit) -> Digest {
    let content = |blob: &Blob| match blob.bytes().contains(&b'\r') {
        true => Digest::of(String::from_utf8_lossy(blob.bytes()).replace("\r\n", "\n").as_bytes()),
        false => blob.digest(),
    };
    let mut files = Vec::new();
    for unit in [model, harness] {
        let folder = unit.project.trim_end_matches(|c| c != '/');
        files.extend(unit.sources.iter().map(|(name, blob)| (name.strip_prefix(folder), content(blob))));
        files.extend(unit.headers.iter().map(|(name, header)| (Some(name.as_str()), content(&header.blob))));
    }
    Digest::of_value(&files)
}

pub(super) fn executable(profile: Profile) -> Product {
    static HASHED: [OnceLock<Blob>; RUNNERS.len()] = [const { OnceLock::new() }; _];
    let at = position(profile).expect("the plan has seen that it is built in");
    let executable = HASHED[at].get_or_init(|| Blob::new(RUNNERS[at].executable));
    Product::Files(Outcome::new(0, [(BUILT_IN, executable.clone())]))
}
