//! Writes the text of an image from a manifest and words.

use super::LoadedHack;
use crate::diagnostic::excerpt;
use crate::limits::{LINE_BYTES, WORD_COMMENT_BYTES};
use crate::manifest::{Comments, Manifest};
use crate::profile::Profile;

/// The numbers 0 to 15, in four binary digits each.
const NIBBLES: &str = "0000000100100011010001010110011110001001101010111100110111101111";

/// Returns the text of an image. `comments` may be shorter than `words`, and is ignored under
/// `Comments::None`.
pub fn write(manifest: &Manifest, words: &[u32], comments: &[Option<String>]) -> String {
    let mut out = manifest.render();
    if manifest.comments == Comments::None {
        push_words(&mut out, manifest.profile, words, &[]);
        return out;
    }
    for line in header(manifest) {
        out.extend([
            "// ",
            excerpt(&line, LINE_BYTES - "// ".len()).trim_end(),
            "\n",
        ]);
    }
    push_words(&mut out, manifest.profile, words, comments);
    out
}

/// Returns only the words of `image`, in the form that the course's tools read.
pub fn plain(image: &LoadedHack) -> String {
    let mut out = String::new();
    push_words(&mut out, image.manifest.profile, &image.words, &[]);
    out
}

fn header(manifest: &Manifest) -> Vec<String> {
    let mut lines = vec![
        format!(
            "Annotated image: {}",
            manifest.description.as_ref().unwrap_or(&manifest.source)
        ),
        format!("ISA/profile: hack/{}", manifest.profile),
        format!(
            "Source: {} {}",
            manifest.source_kind.name(),
            manifest.source
        ),
        format!(
            "Runtime: max_steps={} ({})",
            manifest.max_steps,
            manifest.limit_origin.name()
        ),
        format!("Assertions: {}", manifest.assertions.len()),
    ];
    if manifest.comments == Comments::Full {
        lines.extend(manifest.assertions.iter().map(|each| {
            format!(
                "Assertion line {}: {} {} {}",
                each.line,
                each.spelling(),
                each.op.symbol(),
                each.value
            )
        }));
    }
    lines
}

fn push_words(out: &mut String, profile: Profile, words: &[u32], comments: &[Option<String>]) {
    out.reserve(words.len() * (profile.word_bits() as usize + 1));
    for (address, word) in words.iter().enumerate() {
        for nibble in (0..profile.word_bits() / 4).rev() {
            let value = (word >> (4 * nibble) & 0xF) as usize;
            out.push_str(&NIBBLES[4 * value..][..4]);
        }
        if let Some(Some(comment)) = comments.get(address) {
            out.extend([" // ", &excerpt(comment, WORD_COMMENT_BYTES)]);
        }
        out.push('\n');
    }
}
