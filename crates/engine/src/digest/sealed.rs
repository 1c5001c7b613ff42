//! Files that show their own damage.

use serde::{Deserialize, Serialize};

use super::name::Digest;

/// `value` in postcard's encoding, after a checksum, for a file that may come back damaged.
pub fn seal(value: &impl Serialize) -> postcard::Result<Vec<u8>> {
    let body = postcard::to_stdvec(value)?;
    Ok([Digest::of(&body).as_bytes(), &body[..]].concat())
}

/// What [`seal`] was given. `None` if the bytes are damaged.
pub fn unseal<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    let (checksum, body) = bytes.split_first_chunk()?;
    (Digest::of(body).as_bytes() == checksum).then(|| postcard::from_bytes(body).ok())?
}
