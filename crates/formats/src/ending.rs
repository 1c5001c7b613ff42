//! The messages for the ways in which a run ends. Drivers, the runner and reports all use these, so
//! that their wording agrees.

use super::manifest::Manifest;

pub const LEFT_THE_IMAGE: &str = "program counter left the loaded ROM image";

/// Returns the reason why reaching the step limit fails this program. Returns `None` for a bounded
/// snapshot, which is meant to run until the limit.
pub fn at_limit(manifest: &Manifest) -> Option<&'static str> {
    if !manifest.halts.is_empty() {
        Some("maximum step limit reached before lowered HALT")
    } else if manifest.assertions.is_empty() || !manifest.is_bounded() {
        Some("maximum step limit reached without lowered HALT or an explicit bounded snapshot")
    } else {
        None
    }
}

/// Returns the message for a run that passes.
pub fn success(manifest: &Manifest) -> &'static str {
    if manifest.assertions.is_empty() {
        "RUN COMPLETE"
    } else {
        "ASSERT PASS"
    }
}

/// Replaces with a space each character of `text` that is not literal in both a Sail string and a C
/// string.
pub(super) fn plain_ascii(text: &str) -> String {
    text.replace(
        |c: char| !c.is_ascii_graphic() || matches!(c, '"' | '\\' | '?'),
        " ",
    )
}
