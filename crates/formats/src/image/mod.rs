//! The `.hack` file: a manifest, comments for people, then a word on each line. The course's files are words alone.

mod read;
mod write;

pub use read::declared_profile;
pub(super) use read::{Contents, read};
pub use write::plain;
pub(super) use write::write;

use super::diagnostic::{Complaint, Diagnostic};
use super::manifest::Manifest;
use super::profile::Profile;

/// All that later stages know of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadedHack {
    pub manifest: Manifest,
    pub words: Vec<u32>,
    /// One for each word, without the `// `, and with no character that could end a line.
    pub comments: Vec<Option<String>>,
}

/// The strict reload. Line ends, trailing spaces and blank lines are all that an editor may have changed.
pub fn load(text: &str) -> Result<LoadedHack, Vec<Diagnostic>> {
    match read(text, None)? {
        Contents {
            manifest: Some(manifest),
            words,
            comments,
            ..
        } => Ok(LoadedHack {
            manifest,
            words,
            comments,
        }),
        _ => Err(Complaint::new(&text[..0], "the image has no manifest").alone(text)),
    }
}

/// The profile that a `.hack` file is for. A damaged manifest leaves it to the width of the first word, so that the
/// file is then refused for its damage and not for its profile.
pub fn profile_of(text: &str) -> Option<Profile> {
    read::declared_profile(text).or_else(|| read::profile_by_width(text))
}

#[cfg(test)]
mod tests;
