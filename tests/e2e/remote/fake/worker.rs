//! The fake's execution service. It runs commands for real, in a temporary folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use bazel_remote_apis::google::longrunning::{Operation, operation};
use bazel_remote_apis::google::{protobuf, rpc};
use prost::Message;
use tonic::{Code, Request, Response, Status};

use super::{Reply, Service, State, Stream, wire};

#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    /// The stream breaks once the operation has a name.
    BrokenStream,
    /// The same, and the server forgets the operation.
    LostOperation,
    /// Every blob is dropped just before the action starts.
    LostInputs,
    Timeout,
    Crash,
}

impl State {
    fn blob(&self, digest: &wire::Digest) -> Result<&[u8], Status> {
        let blob = self
            .blobs
            .get(digest)
            .map(Vec::as_slice)
            .or((digest.size_bytes == 0).then_some(&[]));
        blob.ok_or(Status::failed_precondition("an input is missing"))
    }

    pub(super) fn message<T: Message + Default>(&self, digest: &wire::Digest) -> Result<T, Status> {
        Ok(T::decode(self.blob(digest)?).unwrap())
    }

    fn stage(&self, digest: &wire::Digest, folder: &Path) -> Result<(), Status> {
        let directory: wire::Directory = self.message(digest)?;
        assert!(directory.files.is_sorted_by(|a, b| a.name < b.name));
        assert!(directory.directories.is_sorted_by(|a, b| a.name < b.name));
        fs::create_dir_all(folder)?;
        for file in directory.files {
            let (path, mode) = (
                folder.join(file.name),
                if file.is_executable { 0o555 } else { 0o444 },
            );
            fs::write(&path, self.blob(&file.digest.unwrap())?)?;
            fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
        }
        directory
            .directories
            .into_iter()
            .try_for_each(|child| self.stage(&child.digest.unwrap(), &folder.join(child.name)))
    }

    fn run(&mut self, digest: &wire::Digest) -> Result<wire::ActionResult, Status> {
        let action: wire::Action = self.message(digest)?;
        let command: wire::Command = self.message(&action.command_digest.unwrap())?;
        assert!(
            action.do_not_cache
                && action.timeout.unwrap().seconds <= 1200
                && command.output_paths.is_sorted_by(|a, b| a < b)
        );
        if action.platform.unwrap_or_default().properties != self.properties {
            return Err(Status::failed_precondition(
                "no workers exist for this platform",
            ));
        }
        let root = tempfile::tempdir()?;
        self.stage(&action.input_root_digest.unwrap(), root.path())?;
        let folder = root.path().join(command.working_directory);
        let output = Command::new(&command.arguments[0])
            .args(&command.arguments[1..])
            .current_dir(&folder)
            .output()?;
        let file = |path: String| {
            let digest = Some(self.store(fs::read(folder.join(&path)).ok()?));
            Some(wire::OutputFile {
                path,
                digest,
                ..Default::default()
            })
        };
        Ok(wire::ActionResult {
            output_files: command
                .output_paths
                .into_iter()
                .rev()
                .filter_map(file)
                .collect(),
            exit_code: output.status.code().unwrap(),
            stdout_digest: Some(self.store(output.stdout)),
            stderr_raw: output.stderr,
            ..Default::default()
        })
    }
}

fn done(name: String, response: &wire::ExecuteResponse) -> Operation {
    let type_url = "type.googleapis.com/build.bazel.remote.execution.v2.ExecuteResponse".into();
    let result = Some(operation::Result::Response(protobuf::Any {
        type_url,
        value: response.encode_to_vec(),
    }));
    Operation {
        name,
        done: true,
        result,
        ..Default::default()
    }
}

#[tonic::async_trait]
impl wire::execution_server::Execution for Service {
    type ExecuteStream = Stream<Operation>;
    type WaitExecutionStream = Stream<Operation>;

    async fn execute(&self, request: Request<wire::ExecuteRequest>) -> Reply<Stream<Operation>> {
        let request = self.enter("Execute", request).await?;
        let mut state = self.0.lock();
        state.serves(&request.instance_name)?;
        assert_eq!(
            request.digest_function(),
            wire::digest_function::Value::Sha256
        );
        let (mishap, name) = (
            state.mishaps.pop_front(),
            format!("operations/{}", state.calls.len()),
        );
        if mishap == Some(Mishap::LostInputs) {
            state.blobs.clear();
        }
        let result = match mishap {
            Some(Mishap::Timeout | Mishap::LostOperation) => {
                Err(Status::new(Code::DeadlineExceeded, ""))
            }
            Some(Mishap::Crash) => Ok(wire::ActionResult {
                exit_code: 137,
                ..Default::default()
            }),
            _ => state.run(&request.action_digest.unwrap()),
        };
        let status = result.as_ref().err().map(|error| rpc::Status {
            code: error.code() as i32,
            message: error.message().into(),
            ..Default::default()
        });
        let response = wire::ExecuteResponse {
            result: result.ok(),
            status,
            ..Default::default()
        };
        let mut updates = vec![Ok(Operation {
            name: name.clone(),
            ..Default::default()
        })];
        match mishap {
            Some(Mishap::BrokenStream) => drop(state.operations.insert(name, response)),
            Some(Mishap::LostOperation) => {}
            _ => updates.push(Ok(done(name, &response))),
        }
        Ok(Response::new(Box::pin(tokio_stream::iter(updates))))
    }

    async fn wait_execution(
        &self,
        request: Request<wire::WaitExecutionRequest>,
    ) -> Reply<Stream<Operation>> {
        let name = self.enter("WaitExecution", request).await?.name;
        let response = self
            .0
            .lock()
            .operations
            .remove(&name)
            .ok_or(Status::not_found(""))?;
        Ok(Response::new(Box::pin(tokio_stream::once(Ok(done(
            name, &response,
        ))))))
    }
}
