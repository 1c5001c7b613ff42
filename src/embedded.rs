//! What the root package builds into the program, and passes down to the other crates.

use hackbuild_engine::digest::Digest;
use hackbuild_formats::bundled::BundledSail;

pub const SAIL: BundledSail = BundledSail::new(&SAIL_FOLDER);

static SAIL_FOLDER: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/sail");

/// Identifies this build of hackbuild: the source of every crate, the locked dependencies and the
/// built-in runners.
pub fn code_identity() -> Digest {
    Digest::of(concat!(env!("HACKBUILD_SOURCE"), env!("HACKBUILD_BUILD")).as_bytes())
}

/// Identifies the code that decides which outcomes of a process may be cached.
pub fn purity_rules() -> Digest {
    Digest::of(env!("HACKBUILD_PURITY").as_bytes())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    /// `build.rs` learns of the crates from Cargo, and this test finds them on the disk instead. So a
    /// crate or a file that the identity leaves out makes the two digests differ.
    #[test]
    fn the_identity_covers_every_source_file_of_every_crate() {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut folders = Vec::new();
        for entry in repository.join("crates").read_dir().unwrap() {
            folders.push(entry.unwrap().path().join("src"));
        }
        folders.sort();
        folders.extend([repository.join("src"), repository.join("sail")]);

        let mut expected = blake3::Hasher::new();
        for folder in folders {
            for entry in walkdir::WalkDir::new(&folder).sort_by_file_name() {
                let entry = entry.unwrap();
                if entry.file_type().is_file() {
                    let name = hackbuild_engine::files::relative(&folder, entry.path());
                    expected.update(blake3::hash(name.as_bytes()).as_bytes());
                    expected.update(blake3::hash(&std::fs::read(entry.path()).unwrap()).as_bytes());
                }
            }
        }
        assert_eq!(env!("HACKBUILD_SOURCE"), expected.finalize().to_string());
    }
}
