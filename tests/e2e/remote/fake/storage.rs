//! The fake's blobs, in batches and by ByteStream.

use bazel_remote_apis::google::bytestream;
use bazel_remote_apis::google::bytestream::byte_stream_server::ByteStream;
use bazel_remote_apis::google::rpc;
use tonic::{Code, Request, Response, Status, Streaming};

use super::wire::content_addressable_storage_server::ContentAddressableStorage;
use super::{Reply, Service, State, Stream, wire};

impl State {
    fn admits(&self, instance: &str, sizes: impl Iterator<Item = i64>) -> Result<(), Status> {
        let too_large = self.batch_limit > 0 && sizes.sum::<i64>() > self.batch_limit as i64;
        if too_large {
            Err(Status::invalid_argument("the batch is too large"))
        } else {
            self.serves(instance)
        }
    }

    /// The digest in `INSTANCE/blobs/HASH/SIZE` or `INSTANCE/uploads/UUID/blobs/HASH/SIZE`.
    fn named(&self, resource: &str, upload: bool) -> Result<wire::Digest, Status> {
        let parts: Vec<_> = resource.split('/').collect();
        let (instance, hash, size) = match &parts[..] {
            [instance @ .., "uploads", id, "blobs", hash, size] if upload && id.len() == 36 => {
                (instance, hash, size)
            }
            [instance @ .., "blobs", hash, size] if !upload => (instance, hash, size),
            _ => return Err(Status::invalid_argument("a malformed name")),
        };
        assert!(!instance.contains(&""));
        self.serves(&instance.join("/"))?;
        Ok(wire::Digest {
            hash: hash.to_string(),
            size_bytes: size.parse().unwrap(),
        })
    }
}

fn unsupported<T>() -> Reply<T> {
    Err(Status::unimplemented("the client has no use for this"))
}

#[tonic::async_trait]
impl ContentAddressableStorage for Service {
    async fn find_missing_blobs(
        &self,
        request: Request<wire::FindMissingBlobsRequest>,
    ) -> Reply<wire::FindMissingBlobsResponse> {
        let mut request = self.enter("FindMissingBlobs", request).await?;
        let state = self.0.lock();
        state.serves(&request.instance_name)?;
        request
            .blob_digests
            .retain(|digest| !state.blobs.contains_key(digest));
        Ok(Response::new(wire::FindMissingBlobsResponse {
            missing_blob_digests: request.blob_digests,
        }))
    }

    async fn batch_update_blobs(
        &self,
        request: Request<wire::BatchUpdateBlobsRequest>,
    ) -> Reply<wire::BatchUpdateBlobsResponse> {
        let request = self.enter("BatchUpdateBlobs", request).await?;
        let mut state = self.0.lock();
        state.admits(
            &request.instance_name,
            request.requests.iter().map(|blob| blob.data.len() as i64),
        )?;
        let store = |blob: wire::batch_update_blobs_request::Request| {
            assert_eq!(Some(state.store(blob.data)), blob.digest);
            wire::batch_update_blobs_response::Response {
                digest: blob.digest,
                status: None,
            }
        };
        Ok(Response::new(wire::BatchUpdateBlobsResponse {
            responses: request.requests.into_iter().map(store).collect(),
        }))
    }

    async fn batch_read_blobs(
        &self,
        request: Request<wire::BatchReadBlobsRequest>,
    ) -> Reply<wire::BatchReadBlobsResponse> {
        let request = self.enter("BatchReadBlobs", request).await?;
        let state = self.0.lock();
        state.admits(
            &request.instance_name,
            request.digests.iter().map(|digest| digest.size_bytes),
        )?;
        let read = |digest| {
            let data = state.blobs.get(&digest).cloned();
            let status = data.is_none().then(|| rpc::Status {
                code: Code::NotFound as i32,
                ..Default::default()
            });
            let (digest, data) = (Some(digest), data.unwrap_or_default());
            wire::batch_read_blobs_response::Response {
                digest,
                data,
                status,
                ..Default::default()
            }
        };
        // The protocol promises no order.
        Ok(Response::new(wire::BatchReadBlobsResponse {
            responses: request.digests.into_iter().rev().map(read).collect(),
        }))
    }

    type GetTreeStream = Stream<wire::GetTreeResponse>;
    type GetChunkMappingStream = Stream<wire::GetChunkMappingResponse>;

    async fn get_tree(&self, _: Request<wire::GetTreeRequest>) -> Reply<Self::GetTreeStream> {
        unsupported()
    }

    async fn split_blob(
        &self,
        _: Request<wire::SplitBlobRequest>,
    ) -> Reply<wire::SplitBlobResponse> {
        unsupported()
    }

    async fn splice_blob(
        &self,
        _: Request<wire::SpliceBlobRequest>,
    ) -> Reply<wire::SpliceBlobResponse> {
        unsupported()
    }

    async fn get_chunk_mapping(
        &self,
        _: Request<wire::GetChunkMappingRequest>,
    ) -> Reply<Self::GetChunkMappingStream> {
        unsupported()
    }

    async fn register_chunk_mapping(
        &self,
        _: Request<Streaming<wire::RegisterChunkMappingRequest>>,
    ) -> Reply<wire::RegisterChunkMappingResponse> {
        unsupported()
    }
}

#[tonic::async_trait]
impl ByteStream for Service {
    type ReadStream = Stream<bytestream::ReadResponse>;

    async fn read(&self, request: Request<bytestream::ReadRequest>) -> Reply<Self::ReadStream> {
        let request = self.enter("Read", request).await?;
        let state = self.0.lock();
        let blob = state
            .blobs
            .get(&state.named(&request.resource_name, false)?)
            .ok_or(Status::not_found(""))?;
        let chunks: Vec<_> = blob
            .chunks(5000)
            .map(|data| Ok(bytestream::ReadResponse { data: data.into() }))
            .collect();
        Ok(Response::new(Box::pin(tokio_stream::iter(chunks))))
    }

    async fn write(
        &self,
        request: Request<Streaming<bytestream::WriteRequest>>,
    ) -> Reply<bytestream::WriteResponse> {
        let mut chunks = self.enter("Write", request).await?;
        let first = chunks.message().await?.unwrap();
        let digest = self.0.lock().named(&first.resource_name, true)?;
        let (mut bytes, mut finished) = (first.data, first.finish_write);
        while !finished {
            let chunk = chunks
                .message()
                .await?
                .ok_or(Status::invalid_argument("an unfinished write"))?;
            assert_eq!(chunk.write_offset, bytes.len() as i64);
            bytes.extend(chunk.data);
            finished = chunk.finish_write;
        }
        assert_eq!(self.0.lock().store(bytes), digest);
        Ok(Response::new(bytestream::WriteResponse {
            committed_size: digest.size_bytes,
        }))
    }

    async fn query_write_status(
        &self,
        _: Request<bytestream::QueryWriteStatusRequest>,
    ) -> Reply<bytestream::QueryWriteStatusResponse> {
        unsupported()
    }
}
