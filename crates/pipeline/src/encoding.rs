//! Encodes cached outputs that only hackbuild reads. Their format may change freely, because the code is part of the key.

use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Fault;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn encode(value: &impl Serialize) -> Blob {
    Blob::new(postcard::to_stdvec(value).expect("an output is plain data"))
}

pub fn decode<T: DeserializeOwned>(blob: &Blob) -> Result<T, Fault> {
    postcard::from_bytes(blob.bytes())
        .map_err(|error| Fault::Broken(format!("a result cannot be read back: {error}")))
}
