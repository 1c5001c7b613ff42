//! The built-in runners: the bundled model's, compiled into hackbuild from the C in `runner/`.

#[cfg(test)]
mod generate;

use std::sync::OnceLock;

use super::{Product, SailUnit};
use crate::digest::{Blob, Digest};
use crate::graph::Outcome;
use crate::hack::profile::Profile;

/// The name of the output.
pub(super) const BUILT_IN: &str = "built-in runner";

struct Runner {
    executable: &'static [u8],
    /// The [`sources`] from which its C was generated.
    sources: &'static str,
}

macro_rules! runner {
    ($profile:literal) => {
        Runner {
            executable: include_bytes!(concat!(env!("OUT_DIR"), "/", $profile, ".runner")),
            sources: include_str!(concat!("../../../runner/", $profile, ".digest")),
        }
    };
}

fn runner(profile: Profile) -> Runner {
    match profile {
        Profile::Hack16 => runner!("hack16"),
        Profile::Hack32 => runner!("hack32"),
    }
}

/// Whether the built-in runner was made from these very sources. So one that is out of date is never used.
pub fn is_built_in(profile: Profile, model: &SailUnit, harness: &SailUnit) -> bool {
    runner(profile).sources.trim() == sources(model, harness).to_string()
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
    static HASHED: [OnceLock<Blob>; Profile::ALL.len()] = [const { OnceLock::new() }; _];
    let executable = HASHED[profile as usize].get_or_init(|| Blob::new(runner(profile).executable));
    Product::Files(Outcome::new(0, [(BUILT_IN, executable.clone())]))
}
