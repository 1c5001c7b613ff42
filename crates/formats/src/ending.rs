//! What a run says when it ends. Drivers, the runner and reports take their words from here.

use super::manifest::Manifest;

pub const LEFT_THE_IMAGE: &str = "program counter left the loaded ROM image";

/// Why reaching the step limit fails this program. `None` for a bounded snapshot, which is meant to.
pub fn at_limit(manifest: &Manifest) -> Option<&'static str> {
    if !manifest.halts.is_empty() {
        Some("maximum step limit reached before lowered HALT")
    } else if manifest.assertions.is_empty() || !manifest.is_bounded() {
        Some("maximum step limit reached without lowered HALT or an explicit bounded snapshot")
    } else {
        None
    }
}

pub fn success(manifest: &Manifest) -> &'static str {
    if manifest.assertions.is_empty() {
        "RUN COMPLETE"
    } else {
        "ASSERT PASS"
    }
}

/// `text` in the characters that mean themselves in both a Sail string and a C string.
pub(super) fn plain_ascii(text: &str) -> String {
    text.replace(
        |c: char| !c.is_ascii_graphic() || matches!(c, '"' | '\\' | '?'),
        " ",
    )
}
