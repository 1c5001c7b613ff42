//! An encoding with a checksum, for files that may be damaged when they are read back.

use serde::{Deserialize, Serialize};

use super::name::Digest;

/// Returns a checksum followed by `value` in postcard's encoding.
pub fn seal(value: &impl Serialize) -> postcard::Result<Vec<u8>> {
    let body = postcard::to_stdvec(value)?;
    Ok([Digest::of(&body).as_bytes(), &body[..]].concat())
}

/// Decodes the output of [`seal`]. Returns `None` if the bytes are damaged.
pub fn unseal<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    let (checksum, body) = bytes.split_first_chunk()?;
    if Digest::of(body).as_bytes() != checksum {
        return None;
    }
    postcard::from_bytes(body).ok()
}
