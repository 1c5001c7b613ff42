//! The digest that other systems use.

use sha2::{Digest as _, Sha256};

/// In lower-case hex. Download pins and the remote protocol name content this way.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
