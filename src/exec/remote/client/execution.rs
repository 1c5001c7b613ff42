//! Has a server run a job, and follows the operation through broken streams and lost inputs.

use std::time::{Duration, Instant};

use bazel_remote_apis::google::longrunning::{Operation, operation};
use prost::Message;
use tonic::{Code, Status};

use super::job::{Job, REFUSAL};
use super::server::{Reply, Server, TRIES, checked, too_slow};
use super::wire::execution_client::ExecutionClient;
use super::wire::{ActionResult, ExecuteRequest, ExecuteResponse, WaitExecutionRequest};
use crate::exec::{Action, STDERR};
use crate::graph::Outcome;

impl Server {
    /// `None` if the process timed out or flooded its output.
    pub async fn execute(&self, job: &Job<'_>, action: &Action) -> Reply<Option<Outcome>> {
        if !self.limits().await?.executes {
            return Err(Status::unimplemented("it does not execute actions"));
        }
        job.tool_tree.sent.get_or_init(|| self.upload(&job.tool_tree.uploads)).await.clone()?;
        self.upload(&job.uploads).await?;
        let result = tokio::select! {
            result = self.run(job) => result?,
            limit = self.stall(job) => return Err(too_slow(limit)),
        };
        *self.progress.lock() = Instant::now();
        let Some(result) = result else { return Ok(None) };
        let outcome = self.fetch(result, action).await?;
        let said = outcome.as_ref().filter(|outcome| outcome.status != 0).map(|outcome| outcome.outputs[STDERR].text());
        if let Some(why) = said.as_ref().and_then(|said| said.strip_prefix(REFUSAL)) {
            return Err(Status::failed_precondition(why));
        }
        Ok(outcome)
    }

    /// Ends when no job at all has ended for longer than this one may take. A long queue that moves is no fault.
    async fn stall(&self, job: &Job<'_>) -> Duration {
        let (started, limit) = (Instant::now(), self.patience.saturating_add(Duration::from_secs(job.seconds)));
        loop {
            let quiet = started.max(*self.progress.lock()).elapsed();
            match limit.checked_sub(quiet) {
                Some(left) => tokio::time::sleep(left).await,
                None => return limit,
            }
        }
    }

    async fn run(&self, job: &Job<'_>) -> Reply<Option<ActionResult>> {
        let mut failures = 0;
        loop {
            let status = match self.operate(job).await {
                Ok(response) => match checked(response.status) {
                    Ok(()) => return response.result.map(Some).ok_or_else(|| Status::internal("it sent no result")),
                    Err(status) if status.code() == Code::DeadlineExceeded => return Ok(None),
                    Err(status) => status,
                },
                Err(status) => status,
            };
            match status.code() {
                // It has lost an input, or the operation. Asking what is missing serves with or without the details.
                Code::FailedPrecondition | Code::NotFound if failures + 1 < TRIES => {
                    failures += 1;
                    self.upload(&job.tool_tree.uploads).await?;
                    self.upload(&job.uploads).await?;
                }
                _ => self.pause(&mut failures, status).await?,
            }
        }
    }

    /// Starts one operation and waits for its end, on as many streams as that takes.
    async fn operate(&self, job: &Job<'_>) -> Reply<ExecuteResponse> {
        let mut client = ExecutionClient::new(self.channel.clone());
        let (instance_name, action_digest) = (self.instance.clone(), Some(job.digest.clone()));
        let request = ExecuteRequest { instance_name, action_digest, skip_cache_lookup: true, ..Default::default() };
        let (mut opened, mut name, mut failures) = (client.execute(request).await, String::new(), 0);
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
            opened = client.wait_execution(WaitExecutionRequest { name: name.clone() }).await;
        }
    }
}

fn response_of(operation: Operation) -> Reply<ExecuteResponse> {
    match operation.result {
        Some(operation::Result::Response(any)) => {
            ExecuteResponse::decode(any.value.as_slice()).map_err(|error| Status::internal(error.to_string()))
        }
        // The protocol forbids this place for an error, but its meaning is plain.
        Some(operation::Result::Error(status)) => Ok(ExecuteResponse { status: Some(status), ..Default::default() }),
        None => Ok(ExecuteResponse::default()),
    }
}
