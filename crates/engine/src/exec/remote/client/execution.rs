//! Runs a job on a server, and recovers from broken streams and from inputs that the server has
//! lost.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bazel_remote_apis::google::longrunning::{Operation, operation};
use prost::Message;
use tonic::{Code, Status};

use super::job::{Job, REFUSAL};
use super::server::{MAX_ATTEMPTS, Reply, SHA_256, Server, checked, too_slow};
use super::wire::execution_client::ExecutionClient;
use super::wire::{ActionResult, ExecuteRequest, ExecuteResponse, WaitExecutionRequest};
use crate::exec::{Action, STDERR};
use crate::graph::Outcome;

impl Server {
    /// Runs `job`. Returns `None` if the process timed out or printed too much. Blobs are sent
    /// through `cache`, unless this server turns out to have separate storage.
    pub async fn execute(
        &self,
        cache: &Self,
        job: &Job,
        action: &Action,
    ) -> Reply<Option<Outcome>> {
        if !self.limits().await?.executes {
            return Err(Status::unimplemented("it does not execute actions"));
        }
        let storage = if self.has_separate_storage.load(Ordering::Relaxed) {
            self
        } else {
            cache
        };
        job.tool_tree
            .sent
            .get_or_init(|| storage.upload(&job.tool_tree.uploads))
            .await
            .clone()?;
        storage.upload(&job.uploads).await?;
        match self.execute_from(storage, job, action).await {
            Err(status) if may_be_lost(&status) && !std::ptr::eq(storage, self) => {
                self.send_inputs(job).await.map_err(|_| status)?;
                self.has_separate_storage.store(true, Ordering::Relaxed);
                self.execute_from(self, job, action).await
            }
            reply => reply,
        }
    }

    async fn send_inputs(&self, job: &Job) -> Reply<()> {
        self.upload(&job.tool_tree.uploads).await?;
        self.upload(&job.uploads).await
    }

    async fn execute_from(
        &self,
        storage: &Self,
        job: &Job,
        action: &Action,
    ) -> Reply<Option<Outcome>> {
        let result = tokio::select! {
            result = self.run(storage, job) => result?,
            limit = self.wait_for_stall(job) => return Err(too_slow(limit)),
        };
        *self.last_progress.lock() = Instant::now();
        let Some(result) = result else {
            return Ok(None);
        };
        let outcome = storage.fetch(result, action).await?;
        if let Some(outcome) = &outcome
            && outcome.status != 0
            && let Some(reason) = outcome.outputs[STDERR].text().strip_prefix(REFUSAL)
        {
            return Err(Status::failed_precondition(reason));
        }
        Ok(outcome)
    }

    /// Returns once no job at all has finished for longer than this job may take. A long queue is
    /// not a fault as long as it is moving.
    async fn wait_for_stall(&self, job: &Job) -> Duration {
        let started = Instant::now();
        let job_timeout = Duration::from_secs(job.timeout_seconds);
        let limit = self.request_timeout.saturating_add(job_timeout);
        loop {
            let quiet = started.max(*self.last_progress.lock()).elapsed();
            match limit.checked_sub(quiet) {
                Some(left) => tokio::time::sleep(left).await,
                None => return limit,
            }
        }
    }

    async fn run(&self, storage: &Self, job: &Job) -> Reply<Option<ActionResult>> {
        let mut failures = 0;
        loop {
            let status = match self.run_operation(job).await {
                Ok(response) => match checked(response.status) {
                    Ok(()) => {
                        return response
                            .result
                            .map(Some)
                            .ok_or_else(|| Status::internal("it sent no result"));
                    }
                    Err(status) if status.code() == Code::DeadlineExceeded => return Ok(None),
                    Err(status) => status,
                },
                Err(status) => status,
            };
            if may_be_lost(&status) && failures + 1 < MAX_ATTEMPTS {
                failures += 1;
                storage.send_inputs(job).await?;
            } else {
                self.back_off(&mut failures, status).await?;
            }
        }
    }

    /// Starts one operation and waits until it ends, reconnecting whenever its stream breaks.
    async fn run_operation(&self, job: &Job) -> Reply<ExecuteResponse> {
        let mut client = ExecutionClient::new(self.channel.clone());
        let request = ExecuteRequest {
            digest_function: SHA_256,
            instance_name: self.instance.clone(),
            action_digest: Some(job.digest.clone()),
            skip_cache_lookup: true,
            ..Default::default()
        };
        let mut opened = client.execute(request).await;
        let mut name = String::new();
        let mut failures = 0;
        loop {
            let broken = match opened.map(tonic::Response::into_inner) {
                Ok(mut updates) => loop {
                    match updates.message().await {
                        Ok(Some(operation)) if operation.done => return response_of(operation),
                        Ok(Some(operation)) => {
                            name = operation.name;
                            failures = 0;
                        }
                        Ok(None) => break Status::unavailable("it did not finish an operation"),
                        Err(status) => break status,
                    }
                },
                Err(status) => status,
            };
            if name.is_empty() {
                return Err(broken);
            }
            self.back_off(&mut failures, broken).await?;
            opened = client
                .wait_execution(WaitExecutionRequest { name: name.clone() })
                .await;
        }
    }
}

/// Returns whether the server may have lost an input or the operation. The status's details are not
/// needed, because the next upload asks the server which blobs are missing.
fn may_be_lost(status: &Status) -> bool {
    matches!(status.code(), Code::FailedPrecondition | Code::NotFound)
}

fn response_of(operation: Operation) -> Reply<ExecuteResponse> {
    match operation.result {
        Some(operation::Result::Response(any)) => ExecuteResponse::decode(any.value.as_slice())
            .map_err(|error| Status::internal(error.to_string())),
        // The protocol forbids an error in this field, but its meaning is clear.
        Some(operation::Result::Error(status)) => Ok(ExecuteResponse {
            status: Some(status),
            ..Default::default()
        }),
        None => Ok(ExecuteResponse::default()),
    }
}
