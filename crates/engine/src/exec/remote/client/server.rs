//! The connection to one server, with its TLS settings, headers, deadlines, retries and
//! capabilities.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bazel_remote_apis::google::{protobuf, rpc};
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::OnceCell;
use tonic::metadata::MetadataMap;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Code, Request, Status};

use super::wire::capabilities_client::CapabilitiesClient;
use super::wire::{GetCapabilitiesRequest, ServerCapabilities};
use crate::exec::remote::{Address, Headers, Servers};

pub type Reply<T> = Result<T, Status>;

/// The digest function. Every request states it, because a server may otherwise assume a default of
/// its own.
pub const SHA_256: i32 = super::wire::digest_function::Value::Sha256 as i32;

/// How many times a request is made, including the first time.
pub const MAX_ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// The limit on a batch is well under the 4 MiB that gRPC allows a message by default.
const LARGEST_BATCH: usize = 2 << 20;

/// The limit on a blob is many times the size of any executable or tool. It bounds the memory that
/// a server can make this process use.
const LARGEST_BLOB: usize = 256 << 20;

pub struct Server {
    pub channel: InterceptedService<Channel, Headers>,
    pub instance: String,
    pub request_timeout: Duration,
    /// The time at which an execution last ended.
    pub last_progress: Mutex<Instant>,
    /// Whether this server has turned out not to see the cache server's blobs.
    pub has_separate_storage: AtomicBool,
    limits: OnceCell<Reply<Limits>>,
    down: AtomicBool,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub batch: usize,
    pub blob: usize,
    pub takes_results: bool,
    pub executes: bool,
}

impl Server {
    /// Prepares a connection, which is opened on first use.
    pub fn new(address: &Address, settings: &Servers) -> Reply<Self> {
        let endpoint = || {
            let scheme = if address.tls { "https" } else { "http" };
            let endpoint =
                Endpoint::from_shared(format!("{scheme}://{}:{}", address.host, address.port))?
                    .user_agent(concat!("hackbuild/", env!("CARGO_PKG_VERSION")))?
                    .connect_timeout(settings.patience);
            let tls = ClientTlsConfig::new().domain_name(address.bare_host());
            match &settings.authorities {
                _ if !address.tls => Ok(endpoint),
                Some(pem) => endpoint.tls_config(tls.ca_certificate(Certificate::from_pem(pem))),
                None => endpoint.tls_config(tls.with_native_roots()),
            }
        };
        let channel = endpoint()
            .map_err(|error| Status::from_error(error.into()))?
            .connect_lazy();
        Ok(Self {
            channel: InterceptedService::new(channel, settings.headers.clone()),
            instance: settings.instance.clone(),
            request_timeout: settings.patience,
            last_progress: Mutex::new(Instant::now()),
            has_separate_storage: AtomicBool::new(false),
            limits: OnceCell::new(),
            down: AtomicBool::new(false),
        })
    }

    pub fn is_down(&self) -> bool {
        self.down.load(Ordering::Relaxed)
    }

    /// Records a failure that retrying did not fix. If the failure shows that the server cannot be
    /// used, the server is marked as down.
    pub fn record_failure(&self, failure: &Status) {
        let unreachable = matches!(
            failure.code(),
            Code::Unavailable | Code::DeadlineExceeded | Code::Unknown | Code::Cancelled
        );
        if unreachable || matches!(self.limits.get(), Some(Err(_))) {
            self.down.store(true, Ordering::Relaxed);
        }
    }

    pub async fn limits(&self) -> Reply<Limits> {
        let ask = async || {
            let request = GetCapabilitiesRequest {
                instance_name: self.instance.clone(),
            };
            Ok(CapabilitiesClient::new(self.channel.clone())
                .get_capabilities(request)
                .await?
                .into_inner())
        };
        self.limits
            .get_or_init(async || Limits::of(self.call(0, ask).await?))
            .await
            .clone()
    }

    /// Makes a request that transfers about `bytes`, and retries it after a transient failure. A
    /// request that times out is not retried.
    pub async fn call<T>(&self, bytes: usize, request: impl AsyncFn() -> Reply<T>) -> Reply<T> {
        let limit = self
            .request_timeout
            .saturating_mul(1 + (bytes >> 20) as u32);
        let mut failures = 0;
        loop {
            match tokio::time::timeout(limit, request())
                .await
                .map_err(|_| too_slow(limit))?
            {
                Err(status) => self.back_off(&mut failures, status).await?,
                reply => return reply,
            }
        }
    }

    /// Counts a failure, and waits until it is time to retry. Returns the failure instead if a
    /// retry would be pointless.
    pub async fn back_off(&self, failures: &mut u32, status: Status) -> Reply<()> {
        use Code::{Aborted, Cancelled, Internal, ResourceExhausted, Unavailable, Unknown};
        *failures += 1;
        let is_transient = matches!(
            status.code(),
            Unavailable | ResourceExhausted | Aborted | Internal | Unknown | Cancelled
        );
        let asked = requested_pause(&status).unwrap_or_default();
        if !is_transient || *failures >= MAX_ATTEMPTS || asked > self.request_timeout {
            return Err(status);
        }
        tracing::debug!(code = ?status.code(), "trying again");
        let pause = (FIRST_PAUSE * 4u32.pow(*failures - 1)).mul_f32(0.5 + fastrand::f32());
        tokio::time::sleep(pause.max(asked)).await;
        Ok(())
    }
}

impl Limits {
    fn of(capabilities: ServerCapabilities) -> Reply<Self> {
        let cache = capabilities.cache_capabilities.unwrap_or_default();
        let executes = capabilities
            .execution_capabilities
            .is_some_and(|execution| execution.exec_enabled);
        let only_executes = executes && cache.digest_functions.is_empty();
        if !cache.digest_functions.contains(&SHA_256) && !only_executes {
            return Err(Status::unimplemented("it has no cache that takes SHA-256"));
        }
        // A stated limit of zero means that there is no limit.
        let within = |stated, ours: usize| {
            usize::try_from(stated)
                .ok()
                .filter(|&n| n > 0)
                .map_or(ours, |n| n.min(ours))
        };
        Ok(Self {
            batch: within(cache.max_batch_total_size_bytes, LARGEST_BATCH),
            blob: within(cache.max_cas_blob_size_bytes, LARGEST_BLOB),
            takes_results: cache
                .action_cache_update_capabilities
                .is_none_or(|update| update.update_enabled),
            executes,
        })
    }
}

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Reply<Request<()>> {
        let mut headers = std::mem::take(request.metadata_mut()).into_headers();
        headers.extend(self.0.clone());
        *request.metadata_mut() = MetadataMap::from_headers(headers);
        Ok(request)
    }
}

pub fn too_slow(limit: Duration) -> Status {
    Status::deadline_exceeded(format!(
        "no answer within {}",
        humantime::format_duration(limit)
    ))
}

/// Converts a status that came inside a message to a `Result`.
pub fn checked(status: Option<rpc::Status>) -> Reply<()> {
    match status {
        Some(status) if status.code != 0 => Err(Status::with_details(
            status.code.into(),
            &status.message,
            status.encode_to_vec().into(),
        )),
        _ => Ok(()),
    }
}

/// Describes a failure in one line, for a warning.
pub fn explain(status: &Status) -> String {
    let cause = std::iter::successors(status.source(), |&error| error.source()).last();
    let text = cause.map_or_else(|| status.message().to_owned(), ToString::to_string);
    format!(
        "{} ({:?})",
        text.lines().next().unwrap_or("no reason given"),
        status.code()
    )
}

/// The message `google.rpc.RetryInfo`, which the generated bindings lack.
#[derive(Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    retry_delay: Option<protobuf::Duration>,
}

fn requested_pause(status: &Status) -> Option<Duration> {
    let details = rpc::Status::decode(status.details()).ok()?.details;
    let detail = details
        .iter()
        .find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))?;
    let delay = RetryInfo::decode(detail.value.as_slice())
        .ok()?
        .retry_delay?;
    Duration::try_from_secs_f64(delay.seconds as f64 + f64::from(delay.nanos) / 1e9).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_that_the_server_asks_for_is_read_from_the_details() {
        let value = RetryInfo {
            retry_delay: Some(protobuf::Duration {
                seconds: 1,
                nanos: 500_000_000,
            }),
        }
        .encode_to_vec();
        let details = vec![protobuf::Any {
            type_url: "type.googleapis.com/google.rpc.RetryInfo".into(),
            value,
        }];
        let status = checked(Some(rpc::Status {
            code: Code::Unavailable as i32,
            details,
            ..Default::default()
        }));
        assert_eq!(
            requested_pause(&status.unwrap_err()),
            Some(Duration::from_millis(1500))
        );
        assert_eq!(requested_pause(&Status::unavailable("")), None);
    }
}
