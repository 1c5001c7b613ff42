//! Transfers blobs to and from a server. Small blobs go in batches, and large blobs go through the
//! ByteStream service. Every download is checked against its digest.

use std::collections::HashMap;
use std::path::PathBuf;

use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use bazel_remote_apis::google::bytestream::{ReadRequest, WriteRequest};
use prost::Message;
use tonic::{Code, Status};

use super::server::{Limits, Reply, SHA_256, Server, checked};
use super::wire::content_addressable_storage_client::ContentAddressableStorageClient as Storage;
use super::wire::{self, Digest, batch_update_blobs_request};
use crate::digest::{Blob, sha256};

/// The bytes that a blob adds to a batch besides its content, for its digest, its status and their
/// framing.
const FRAMING: usize = 128;
const CHUNK: usize = 256 << 10;
/// This limit keeps a `FindMissingBlobs` request under 1 MiB.
const MAX_DIGESTS: usize = 10_000;

#[derive(Clone)]
pub enum Content {
    Memory(Blob),
    /// A file, which is read only if the server lacks its content.
    File(PathBuf),
}

/// Blobs that a server must have.
#[derive(Clone, Default)]
pub struct Uploads(pub HashMap<Digest, Content>);

impl Uploads {
    pub fn add(&mut self, blob: &Blob) -> Digest {
        let digest = digest_of(blob.bytes());
        self.0.insert(digest.clone(), Content::Memory(blob.clone()));
        digest
    }

    pub fn add_message(&mut self, message: &impl Message) -> Digest {
        self.add(&Blob::new(message.encode_to_vec()))
    }

    fn read(&self, digest: &Digest) -> Reply<Blob> {
        match &self.0[digest] {
            Content::Memory(blob) => Ok(blob.clone()),
            Content::File(path) => Ok(Blob::new(fs_err::read(path)?)),
        }
    }
}

pub fn digest_of(bytes: &[u8]) -> Digest {
    Digest {
        hash: sha256(bytes),
        size_bytes: bytes.len() as i64,
    }
}

pub fn verified(bytes: &[u8], digest: &Digest) -> Reply<Blob> {
    if digest_of(bytes) != *digest {
        return Err(Status::data_loss(
            "it sent a blob that does not match its digest",
        ));
    }
    Ok(Blob::new(bytes))
}

impl Server {
    /// Sends those blobs that the server lacks.
    pub async fn upload(&self, uploads: &Uploads) -> Reply<()> {
        // Every server has the empty blob.
        let digests: Vec<_> = uploads
            .0
            .keys()
            .filter(|digest| digest.size_bytes > 0)
            .cloned()
            .collect();
        let mut missing = Vec::new();
        for digests in digests.chunks(MAX_DIGESTS) {
            let ask = async || {
                let request = wire::FindMissingBlobsRequest {
                    digest_function: SHA_256,
                    instance_name: self.instance.clone(),
                    blob_digests: digests.to_vec(),
                };
                Storage::new(self.channel.clone())
                    .find_missing_blobs(request)
                    .await
            };
            missing.extend(self.call(0, ask).await?.into_inner().missing_blob_digests);
        }
        missing.retain(|digest| uploads.0.contains_key(digest));
        let (batches, large) = divide(missing, self.limits().await?)?;
        for batch in batches {
            self.call(size_of_all(&batch), async || {
                self.write_batch(&batch, uploads).await
            })
            .await?;
        }
        for digest in large {
            let blob = uploads.read(&digest)?;
            self.call(blob.bytes().len(), async || {
                self.write_stream(&digest, &blob).await
            })
            .await?;
        }
        Ok(())
    }

    /// Downloads blobs. The returned map has an entry for each of `digests`.
    pub async fn download(
        &self,
        digests: impl Iterator<Item = &Digest>,
    ) -> Reply<HashMap<Digest, Blob>> {
        let mut blobs = HashMap::from([(digest_of(&[]), Blob::new([]))]);
        let wanted = digests
            .filter(|digest| !blobs.contains_key(digest))
            .cloned()
            .collect();
        let (batches, large) = divide(wanted, self.limits().await?)?;
        let dropped = |status: Status| match status.code() {
            Code::NotFound => Status::not_found("it has dropped a blob of the result"),
            _ => status,
        };
        for batch in batches {
            let read = self
                .call(size_of_all(&batch), async || self.read_batch(&batch).await)
                .await;
            blobs.extend(read.map_err(dropped)?);
        }
        for digest in large {
            let read = self
                .call(digest.size_bytes as usize, async || {
                    self.read_stream(&digest).await
                })
                .await;
            blobs.insert(digest, read.map_err(dropped)?);
        }
        Ok(blobs)
    }

    async fn write_batch(&self, digests: &[Digest], uploads: &Uploads) -> Reply<()> {
        let request = |digest: &Digest| {
            let data = uploads.read(digest)?.bytes().to_vec();
            Ok(batch_update_blobs_request::Request {
                digest: Some(digest.clone()),
                data,
                ..Default::default()
            })
        };
        let instance_name = self.instance.clone();
        let requests = digests.iter().map(request).collect::<Reply<_>>()?;
        let request = wire::BatchUpdateBlobsRequest {
            digest_function: SHA_256,
            instance_name,
            requests,
        };
        let reply = Storage::new(self.channel.clone())
            .batch_update_blobs(request)
            .await?
            .into_inner();
        reply
            .responses
            .into_iter()
            .try_for_each(|response| checked(response.status))
    }

    async fn read_batch(&self, digests: &[Digest]) -> Reply<Vec<(Digest, Blob)>> {
        let instance_name = self.instance.clone();
        let request = wire::BatchReadBlobsRequest {
            digest_function: SHA_256,
            instance_name,
            digests: digests.to_vec(),
            ..Default::default()
        };
        let reply = Storage::new(self.channel.clone())
            .batch_read_blobs(request)
            .await?
            .into_inner();
        let blob = |digest: &Digest| {
            let response = reply
                .responses
                .iter()
                .find(|response| response.digest.as_ref() == Some(digest));
            let response = response.ok_or_else(|| Status::not_found(""))?;
            checked(response.status.clone())?;
            Ok((digest.clone(), verified(&response.data, digest)?))
        };
        digests.iter().map(blob).collect()
    }

    /// Uploads a large blob. Each attempt uses a new resource name, so it starts from the first
    /// byte.
    async fn write_stream(&self, digest: &Digest, blob: &Blob) -> Reply<()> {
        let id = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid();
        let mut name = self.resource(&format!("uploads/{id}/blobs"), digest);
        let size = blob.bytes().len();
        let blob = blob.clone();
        let requests = (0..size).step_by(CHUNK).map(move |offset| WriteRequest {
            resource_name: std::mem::take(&mut name),
            write_offset: offset as i64,
            finish_write: offset + CHUNK >= size,
            data: blob.bytes()[offset..size.min(offset + CHUNK)].to_vec(),
        });
        let reply = ByteStreamClient::new(self.channel.clone())
            .write(tokio_stream::iter(requests))
            .await?;
        if reply.get_ref().committed_size != digest.size_bytes {
            return Err(Status::aborted("it kept only a part of a blob"));
        }
        Ok(())
    }

    async fn read_stream(&self, digest: &Digest) -> Reply<Blob> {
        let request = ReadRequest {
            resource_name: self.resource("blobs", digest),
            ..Default::default()
        };
        let mut chunks = ByteStreamClient::new(self.channel.clone())
            .read(request)
            .await?
            .into_inner();
        let mut bytes = Vec::new();
        while bytes.len() as i64 <= digest.size_bytes
            && let Some(chunk) = chunks.message().await?
        {
            bytes.extend(chunk.data);
        }
        verified(&bytes, digest)
    }

    fn resource(&self, kind: &str, digest: &Digest) -> String {
        let slash = if self.instance.is_empty() { "" } else { "/" };
        format!(
            "{}{slash}{kind}/{}/{}",
            self.instance, digest.hash, digest.size_bytes
        )
    }
}

fn size_of_all(digests: &[Digest]) -> usize {
    digests
        .iter()
        .map(|digest| digest.size_bytes as usize)
        .sum()
}

/// Divides `digests` into batches within the server's limit, and blobs that are too large for any
/// batch.
fn divide(mut digests: Vec<Digest>, limits: Limits) -> Reply<(Vec<Vec<Digest>>, Vec<Digest>)> {
    digests.sort_by(|a, b| (a.size_bytes, &a.hash).cmp(&(b.size_bytes, &b.hash)));
    digests.dedup();
    let mut batches: Vec<Vec<Digest>> = Vec::new();
    let mut large = Vec::new();
    let mut room = 0;
    for digest in digests {
        let cost = match usize::try_from(digest.size_bytes) {
            Ok(size) if size <= limits.blob => size + FRAMING,
            _ => {
                return Err(Status::out_of_range(format!(
                    "a blob of {} bytes is outside the limit of {}",
                    digest.size_bytes, limits.blob
                )));
            }
        };
        match batches.last_mut() {
            _ if cost > limits.batch => large.push(digest),
            Some(batch) if cost <= room => {
                batch.push(digest);
                room -= cost;
            }
            _ => {
                batches.push(vec![digest]);
                room = limits.batch - cost;
            }
        }
    }
    Ok((batches, large))
}
