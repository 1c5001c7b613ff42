//! The action cache: the name under which a result is filed, and an [`Outcome`] to and from the wire.

use tonic::{Code, Status};

use super::blobs::{Uploads, digest_of, verified};
use super::server::{Reply, SHA_256, Server};
use super::wire::action_cache_client::ActionCacheClient;
use super::wire::{self, ActionResult, Digest};
use crate::exec::{Action, MOST_OUTPUT, STDERR, STDOUT};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Outcome;
use hackbuild_toolchain::Toolchain;

/// A wire action that stands for a local key, and is never executed. So it depends on no hint, timeout or path, no tool
/// is hashed to name it, and only a client that has judged a result files it.
pub struct Entry {
    digest: Digest,
    /// The action and what it refers to, which a server may insist on having.
    uploads: Uploads,
}

impl Entry {
    pub fn new(action: &Action, tools: Option<&Toolchain>) -> Self {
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
                .describe(tools)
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
            let (instance_name, action_digest) =
                (self.instance.clone(), Some(entry.digest.clone()));
            let request = wire::GetActionResultRequest {
                digest_function: SHA_256,
                instance_name,
                action_digest,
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

    /// Does nothing if the server says that it takes no results from us.
    pub async fn file(&self, entry: &Entry, outcome: &Outcome) -> Reply<()> {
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

    /// Takes only the outputs that `action` declares. `None` if the process wrote more than one may here.
    pub async fn fetch(&self, result: ActionResult, action: &Action) -> Reply<Option<Outcome>> {
        let stream = |name, digest: Option<Digest>, raw: Vec<u8>| {
            (name, digest.unwrap_or_else(|| digest_of(&raw)), raw)
        };
        let mut parts = vec![
            stream(STDOUT, result.stdout_digest, result.stdout_raw),
            stream(STDERR, result.stderr_digest, result.stderr_raw),
        ];
        if parts[0].1.size_bytes.saturating_add(parts[1].1.size_bytes) > MOST_OUTPUT as i64 {
            return Ok(None);
        }
        for file in result
            .output_files
            .iter()
            .filter(|file| action.may_write(&file.path))
        {
            let digest = file
                .digest
                .clone()
                .ok_or_else(|| Status::data_loss("it sent a file with no digest"))?;
            parts.push((&file.path, digest, file.contents.clone()));
        }
        let blobs = self
            .download(
                parts
                    .iter()
                    .filter(|(.., inline)| inline.is_empty())
                    .map(|part| &part.1),
            )
            .await?;
        let output = |(name, digest, inline): &(&str, Digest, Vec<u8>)| -> Reply<(String, Blob)> {
            Ok((
                name.to_string(),
                if inline.is_empty() {
                    blobs[digest].clone()
                } else {
                    verified(inline, digest)?
                },
            ))
        };
        Ok(Some(Outcome {
            status: result.exit_code,
            outputs: parts.iter().map(output).collect::<Reply<_>>()?,
        }))
    }
}
