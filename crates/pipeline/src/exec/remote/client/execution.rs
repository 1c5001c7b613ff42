//! Has a server run a job, and follows the operation through broken streams and lost inputs.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bazel_remote_apis::google::longrunning::{Operation, operation};
use prost::Message;
use tonic::{Code, Status};

use super::job::{Job, REFUSAL};
use super::server::{Reply, SHA_256, Server, TRIES, checked, too_slow};
use super::wire::execution_client::ExecutionClient;
use super::wire::{ActionResult, ExecuteRequest, ExecuteResponse, WaitExecutionRequest};
use crate::exec::{Action, STDERR};
use hackbuild_engine::graph::Outcome;

impl Server {
    /// `None` if the process timed out or flooded its output. Blobs go through `cache`, unless it turns out that this
    /// server does not see them there, and has storage of its own.
    pub async fn execute(
        &self,
        cache: &Self,
        job: &Job<'_>,
        action: &Action,
    ) -> Reply<Option<Outcome>> {
        if !self.limits().await?.executes {
            return Err(Status::unimplemented("it does not execute actions"));
        }
        let storage = if self.stores_apart.load(Ordering::Relaxed) {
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
            Err(status) if is_loss(&status) && !std::ptr::eq(storage, self) => {
                self.send_inputs(job).await.map_err(|_| status)?;
                self.stores_apart.store(true, Ordering::Relaxed);
                self.execute_from(self, job, action).await
            }
            reply => reply,
        }
    }

    async fn send_inputs(&self, job: &Job<'_>) -> Reply<()> {
        self.upload(&job.tool_tree.uploads).await?;
        self.upload(&job.uploads).await
    }

    async fn execute_from(
        &self,
        storage: &Self,
        job: &Job<'_>,
        action: &Action,
    ) -> Reply<Option<Outcome>> {
        let result = tokio::select! {
            result = self.run(storage, job) => result?,
            limit = self.stall(job) => return Err(too_slow(limit)),
        };
        *self.progress.lock() = Instant::now();
        let Some(result) = result else {
            return Ok(None);
        };
        let outcome = storage.fetch(result, action).await?;
        let said = outcome
            .as_ref()
            .filter(|outcome| outcome.status != 0)
            .map(|outcome| outcome.outputs[STDERR].text());
        if let Some(why) = said.as_ref().and_then(|said| said.strip_prefix(REFUSAL)) {
            return Err(Status::failed_precondition(why));
        }
        Ok(outcome)
    }

    /// Ends when no job at all has ended for longer than this one may take. A long queue that moves is no fault.
    async fn stall(&self, job: &Job<'_>) -> Duration {
        let (started, limit) = (
            Instant::now(),
            self.patience
                .saturating_add(Duration::from_secs(job.seconds)),
        );
        loop {
            let quiet = started.max(*self.progress.lock()).elapsed();
            match limit.checked_sub(quiet) {
                Some(left) => tokio::time::sleep(left).await,
                None => return limit,
            }
        }
    }

    async fn run(&self, storage: &Self, job: &Job<'_>) -> Reply<Option<ActionResult>> {
        let mut failures = 0;
        loop {
            let status = match self.operate(job).await {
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
            if is_loss(&status) && failures + 1 < TRIES {
                failures += 1;
                storage.send_inputs(job).await?;
            } else {
                self.pause(&mut failures, status).await?;
            }
        }
    }

    /// Starts one operation and waits for its end, on as many streams as that takes.
    async fn operate(&self, job: &Job<'_>) -> Reply<ExecuteResponse> {
        let mut client = ExecutionClient::new(self.channel.clone());
        let (instance_name, action_digest) = (self.instance.clone(), Some(job.digest.clone()));
        let request = ExecuteRequest {
            digest_function: SHA_256,
            instance_name,
            action_digest,
            skip_cache_lookup: true,
            ..Default::default()
        };
        let (mut opened, mut name, mut failures) =
            (client.execute(request).await, String::new(), 0);
        loop {
            let broken = match opened.map(tonic::Response::into_inner) {
                Ok(mut updates) => loop {
                    match updates.message().await {
                        Ok(Some(operation)) if operation.done => return response_of(operation),
                        Ok(Some(operation)) => (name, failures) = (operation.name, 0),
                        Ok(None) => break Status::unavailable("it did not finish an operation"),
                        Err(status) => break status,
                    }
                },
                Err(status) => status,
            };
            if name.is_empty() {
                return Err(broken);
            }
            self.pause(&mut failures, broken).await?;
            opened = client
                .wait_execution(WaitExecutionRequest { name: name.clone() })
                .await;
        }
    }
}

/// Whether the server may have lost an input, or the operation. Asking what is missing serves with or without details.
fn is_loss(status: &Status) -> bool {
    matches!(status.code(), Code::FailedPrecondition | Code::NotFound)
}

fn response_of(operation: Operation) -> Reply<ExecuteResponse> {
    match operation.result {
        Some(operation::Result::Response(any)) => ExecuteResponse::decode(any.value.as_slice())
            .map_err(|error| Status::internal(error.to_string())),
        // The protocol forbids this place for an error, but its meaning is plain.
        Some(operation::Result::Error(status)) => Ok(ExecuteResponse {
            status: Some(status),
            ..Default::default()
        }),
        None => Ok(ExecuteResponse::default()),
    }
}
