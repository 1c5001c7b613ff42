//! A small server in the test's own process. It holds the client to the protocol, and misbehaves on request.

mod storage;
mod worker;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

pub use bazel_remote_apis::build::bazel::remote::execution::v2 as wire;
use bazel_remote_apis::google::bytestream::byte_stream_server::ByteStreamServer;
use parking_lot::{Mutex, MutexGuard};
use sha2::{Digest as _, Sha256};
use tokio::runtime::Runtime;
use tonic::metadata::MetadataMap;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, Server, ServerTlsConfig};
use tonic::{Request, Response, Status};
pub use worker::Mishap;

type Reply<T> = Result<Response<T>, Status>;
type Stream<T> = std::pin::Pin<Box<dyn tokio_stream::Stream<Item = Result<T, Status>> + Send>>;

#[derive(Default)]
pub struct State {
    pub blobs: HashMap<wire::Digest, Vec<u8>>,
    pub results: HashMap<wire::Digest, wire::ActionResult>,
    /// The method and headers of each request.
    pub calls: Vec<(&'static str, MetadataMap)>,
    /// The only one that it serves.
    pub instance: String,
    /// Zero for none.
    pub batch_limit: usize,
    /// Zero for none.
    pub blob_limit: usize,
    /// Whether it says that clients may not file results.
    pub closed: bool,
    /// A method, and the error that its next call gets.
    pub errors: Vec<(&'static str, Status)>,
    /// A method that never answers.
    pub silent: Option<&'static str>,
    /// What befalls the next executions.
    pub mishaps: VecDeque<Mishap>,
    /// What an action must ask for, in order.
    pub properties: Vec<wire::platform::Property>,
    operations: HashMap<String, wire::ExecuteResponse>,
}

impl State {
    pub fn count(&self, method: &str) -> usize {
        self.calls.iter().filter(|call| call.0 == method).count()
    }

    fn store(&mut self, bytes: Vec<u8>) -> wire::Digest {
        let hash = Sha256::digest(&bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let digest = wire::Digest {
            hash,
            size_bytes: bytes.len() as i64,
        };
        self.blobs.insert(digest.clone(), bytes);
        digest
    }

    fn serves(&self, instance: &str) -> Result<(), Status> {
        if instance == self.instance {
            Ok(())
        } else {
            Err(Status::invalid_argument("no such instance"))
        }
    }
}

#[derive(Clone, Default)]
struct Service(Arc<Mutex<State>>);

impl Service {
    async fn enter<T>(&self, method: &'static str, request: Request<T>) -> Result<T, Status> {
        let (headers, _, message) = request.into_parts();
        self.0.lock().calls.push((method, headers));
        if self.0.lock().silent == Some(method) {
            std::future::pending::<()>().await;
        }
        let mut state = self.0.lock();
        let error = state.errors.iter().position(|error| error.0 == method);
        error.map_or(Ok(message), |index| Err(state.errors.remove(index).1))
    }
}

/// Stops when dropped.
pub struct Fake {
    pub url: String,
    service: Service,
    runtime: Runtime,
}

impl Fake {
    pub fn start() -> Self {
        Self::serve("grpc", Server::builder())
    }

    /// The URL of a second port, which executes from the same blobs and has no storage service.
    pub fn port_for_execution(&self) -> String {
        let incoming = self
            .runtime
            .block_on(async { TcpIncoming::bind(([127, 0, 0, 1], 0).into()) })
            .unwrap();
        let url = format!("grpc://{}", incoming.local_addr().unwrap());
        let router = Server::builder()
            .add_service(wire::capabilities_server::CapabilitiesServer::new(
                self.service.clone(),
            ))
            .add_service(wire::execution_server::ExecutionServer::new(
                self.service.clone(),
            ));
        self.runtime
            .spawn(router.serve_with_incoming(incoming.with_nodelay(Some(true))));
        url
    }

    /// With its certificate, which it has signed itself.
    pub fn start_with_tls() -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let identity = Identity::from_pem(made.cert.pem(), made.signing_key.serialize_pem());
        let server = Server::builder()
            .tls_config(ServerTlsConfig::new().identity(identity))
            .unwrap();
        (Self::serve("grpcs", server), made.cert.pem())
    }

    fn serve(scheme: &str, mut server: Server) -> Self {
        let (runtime, service) = (Runtime::new().unwrap(), Service::default());
        let incoming = runtime
            .block_on(async { TcpIncoming::bind(([127, 0, 0, 1], 0).into()) })
            .unwrap();
        let url = format!("{scheme}://{}", incoming.local_addr().unwrap());
        let router = server
            .add_service(wire::capabilities_server::CapabilitiesServer::new(
                service.clone(),
            ))
            .add_service(wire::action_cache_server::ActionCacheServer::new(
                service.clone(),
            ))
            .add_service(
                wire::content_addressable_storage_server::ContentAddressableStorageServer::new(
                    service.clone(),
                ),
            )
            .add_service(wire::execution_server::ExecutionServer::new(
                service.clone(),
            ))
            .add_service(ByteStreamServer::new(service.clone()));
        runtime.spawn(router.serve_with_incoming(incoming.with_nodelay(Some(true))));
        Self {
            url,
            service,
            runtime,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.service.0.lock()
    }
}

#[tonic::async_trait]
impl wire::capabilities_server::Capabilities for Service {
    async fn get_capabilities(
        &self,
        request: Request<wire::GetCapabilitiesRequest>,
    ) -> Reply<wire::ServerCapabilities> {
        let request = self.enter("GetCapabilities", request).await?;
        let state = self.0.lock();
        state.serves(&request.instance_name)?;
        Ok(Response::new(wire::ServerCapabilities {
            cache_capabilities: Some(wire::CacheCapabilities {
                digest_functions: vec![wire::digest_function::Value::Sha256.into()],
                max_batch_total_size_bytes: state.batch_limit as i64,
                max_cas_blob_size_bytes: state.blob_limit as i64,
                action_cache_update_capabilities: Some(wire::ActionCacheUpdateCapabilities {
                    update_enabled: !state.closed,
                }),
                ..Default::default()
            }),
            execution_capabilities: Some(wire::ExecutionCapabilities {
                exec_enabled: true,
                ..Default::default()
            }),
            ..Default::default()
        }))
    }
}

#[tonic::async_trait]
impl wire::action_cache_server::ActionCache for Service {
    async fn get_action_result(
        &self,
        request: Request<wire::GetActionResultRequest>,
    ) -> Reply<wire::ActionResult> {
        let request = self.enter("GetActionResult", request).await?;
        let state = self.0.lock();
        state.serves(&request.instance_name)?;
        assert_eq!(
            request.digest_function(),
            wire::digest_function::Value::Sha256
        );
        state
            .results
            .get(&request.action_digest.unwrap())
            .cloned()
            .map(Response::new)
            .ok_or(Status::not_found(""))
    }

    async fn update_action_result(
        &self,
        request: Request<wire::UpdateActionResultRequest>,
    ) -> Reply<wire::ActionResult> {
        let request = self.enter("UpdateActionResult", request).await?;
        let (mut state, digest, result) = (
            self.0.lock(),
            request.action_digest.unwrap(),
            request.action_result.unwrap(),
        );
        state.serves(&request.instance_name)?;
        let action: wire::Action = state.message(&digest)?;
        state.message::<wire::Command>(&action.command_digest.unwrap())?;
        state.results.insert(digest, result.clone());
        Ok(Response::new(result))
    }
}
