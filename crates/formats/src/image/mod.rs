//! Reads and writes images. An *image* is a `.hack` file that has a manifest, then comments for
//! people, then one word on each line. The course's `.hack` files have only the words.

mod read;
mod write;

pub use read::declared_profile;
pub(super) use read::{ImageFile, read};
pub use write::plain;
pub(super) use write::write;

use super::diagnostic::{Diagnostic, RawDiagnostic};
use super::manifest::Manifest;
use super::profile::Profile;

/// A loaded image, which is all that the later stages know about a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadedHack {
    pub manifest: Manifest,
    pub words: Vec<u32>,
    /// The comment of each word, without the leading `// `. A comment contains no character that
    /// could end a line.
    pub comments: Vec<Option<String>>,
}

/// Loads an image strictly. The image must have a manifest exactly as hackbuild writes it, except
/// that an editor may have changed line endings, trailing spaces and blank lines.
pub fn load(text: &str) -> Result<LoadedHack, Vec<Diagnostic>> {
    match read(text, None)? {
        ImageFile {
            manifest: Some(manifest),
            words,
            comments,
            ..
        } => Ok(LoadedHack {
            manifest,
            words,
            comments,
        }),
        _ => Err(RawDiagnostic::new(&text[..0], "the image has no manifest").into_errors(text)),
    }
}

/// Returns the profile that a `.hack` file is for. If the manifest is missing or damaged, the width
/// of the first word decides. A damaged file is then refused because of the damage, and not because
/// of its profile.
pub fn profile_of(text: &str) -> Option<Profile> {
    read::declared_profile(text).or_else(|| read::profile_by_width(text))
}

#[cfg(test)]
mod tests;
