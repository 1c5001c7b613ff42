//! Digests, which identify content, and blobs, which carry content together with its digest.

mod blob;
mod name;
mod sealed;
mod sha256;

pub use blob::Blob;
pub use name::Digest;
pub use sealed::{seal, unseal};
pub use sha256::sha256;
