//! Looks up and stores results in a server's action cache, and converts an [`Outcome`] to and from
//! the protocol's messages.

use tonic::{Code, Status};

use super::blobs::{Uploads, digest_of, verified};
use super::server::{Reply, SHA_256, Server};
use super::wire::action_cache_client::ActionCacheClient;
use super::wire::{self, ActionResult, Digest};
use crate::exec::{Action, MAX_OUTPUT, STDERR, STDOUT};
use crate::graph::Outcome;

/// The key of a result in the action cache. It is an `Action` message that stands for a local key
/// and is never executed. It therefore depends on no hint, timeout or path, and needs no SHA-256 of
/// any tool. Only a client that has judged a result to be pure stores it under this key.
pub struct Entry {
    digest: Digest,
    /// The message and the messages that it refers to, which a server may insist on having.
    uploads: Uploads,
}

impl Entry {
    pub fn new(action: &Action) -> Self {
        let mut uploads = Uploads::default();
        let arguments = ["false", "hackbuild-result-v1", action.stage]
            .map(str::to_owned)
            .into();
        let command = wire::Command {
            arguments,
            output_paths: output_paths(action),
            ..Default::default()
        };
        let message = wire::Action {
            command_digest: Some(uploads.add_message(&command)),
            input_root_digest: Some(digest_of(&[])),
            salt: action
                .describe()
                .key()
                .description_digest()
                .as_bytes()
                .to_vec(),
            ..Default::default()
        };
        Self {
            digest: uploads.add_message(&message),
            uploads,
        }
    }
}

pub fn output_paths(action: &Action) -> Vec<String> {
    let sorted: std::collections::BTreeSet<_> = action.outputs.iter().collect();
    sorted.into_iter().map(|&name| name.to_owned()).collect()
}

impl Server {
    pub async fn look_up(&self, entry: &Entry, action: &Action) -> Reply<Option<Outcome>> {
        self.limits().await?;
        let ask = async || {
            let request = wire::GetActionResultRequest {
                digest_function: SHA_256,
                instance_name: self.instance.clone(),
                action_digest: Some(entry.digest.clone()),
                ..Default::default()
            };
            ActionCacheClient::new(self.channel.clone())
                .get_action_result(request)
                .await
        };
        match self.call(0, ask).await {
            Err(status) if status.code() == Code::NotFound => Ok(None),
            reply => self.fetch(reply?.into_inner(), action).await,
        }
    }

    /// Stores a result, unless the server says that it accepts no results from this client.
    pub async fn store(&self, entry: &Entry, outcome: &Outcome) -> Reply<()> {
        if !self.limits().await?.takes_results {
            return Ok(());
        }
        let mut uploads = entry.uploads.clone();
        let mut result = ActionResult {
            exit_code: outcome.status,
            ..Default::default()
        };
        for (name, blob) in &outcome.outputs {
            let digest = Some(uploads.add(blob));
            match name.as_str() {
                STDOUT => result.stdout_digest = digest,
                STDERR => result.stderr_digest = digest,
                _ => result.output_files.push(wire::OutputFile {
                    path: name.clone(),
                    digest,
                    ..Default::default()
                }),
            }
        }
        self.upload(&uploads).await?;
        let update = async || {
            let request = wire::UpdateActionResultRequest {
                digest_function: SHA_256,
                instance_name: self.instance.clone(),
                action_digest: Some(entry.digest.clone()),
                action_result: Some(result.clone()),
                ..Default::default()
            };
            ActionCacheClient::new(self.channel.clone())
                .update_action_result(request)
                .await
        };
        self.call(0, update).await.map(drop)
    }

    /// Downloads the outputs that `action` may write, and no others. Returns `None` if the process
    /// printed more than a local process is allowed to, or if the result would be incomplete.
    pub async fn fetch(&self, result: ActionResult, action: &Action) -> Reply<Option<Outcome>> {
        let stdout = RemoteOutput::of_stream(STDOUT, result.stdout_digest, result.stdout_raw);
        let stderr = RemoteOutput::of_stream(STDERR, result.stderr_digest, result.stderr_raw);
        let printed = i64::saturating_add(stdout.digest.size_bytes, stderr.digest.size_bytes);
        let names = result.output_files.iter().map(|file| file.path.as_str());
        if printed > MAX_OUTPUT as i64 || !action.accepts_files(names) {
            return Ok(None);
        }

        let mut outputs = vec![stdout, stderr];
        for file in result.output_files {
            if !action.may_write(&file.path) {
                continue;
            }
            let Some(digest) = file.digest else {
                return Err(Status::data_loss("it sent a file with no digest"));
            };
            outputs.push(RemoteOutput {
                name: file.path,
                digest,
                inline: file.contents,
            });
        }
        let missing = outputs.iter().filter(|output| output.inline.is_empty());
        let blobs = self.download(missing.map(|output| &output.digest)).await?;

        let mut outcome = Outcome::new(result.exit_code, []);
        for output in outputs {
            let blob = if output.inline.is_empty() {
                blobs[&output.digest].clone()
            } else {
                verified(&output.inline, &output.digest)?
            };
            outcome.outputs.insert(output.name, blob);
        }
        Ok(Some(outcome))
    }
}

/// One output of a result, as a server describes it.
struct RemoteOutput {
    name: String,
    digest: Digest,
    /// The content if the server sent it with the result, and otherwise empty.
    inline: Vec<u8>,
}

impl RemoteOutput {
    /// A server may send the content of a standard stream without a digest.
    fn of_stream(name: &str, digest: Option<Digest>, inline: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            digest: digest.unwrap_or_else(|| digest_of(&inline)),
            inline,
        }
    }
}
