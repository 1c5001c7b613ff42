//! SHA-256, which other systems use to identify content.

use sha2::{Digest as _, Sha256};

/// Returns the SHA-256 in lower-case hexadecimal, as pinned downloads and the remote protocol write
/// it.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
