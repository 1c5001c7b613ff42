//! Turns an action into the messages and the files that a worker gets.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use bazel_remote_apis::google::protobuf;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tonic::Status;

use super::blobs::{Content, Uploads};
use super::results::output_paths;
use super::server::Reply;
use super::tree::Tree;
use super::wire::{self, Digest};
use crate::exec::remote::{Checksums, Servers, SetupError, WorkerFile, WorkerTask};
use crate::exec::{Action, Tool};
use crate::graph::{Description, Key};

/// The start of the line with which a worker's command says why it ran nothing.
pub const REFUSAL: &str = "hackbuild-worker: ";

/// Servers refuse a timeout above their own limit, and this is NativeLink's limit. An action that
/// takes longer times out on the worker, and then runs on this machine.
const MAX_TIMEOUT_SECONDS: u64 = 20 * 60;

pub struct Job {
    /// The digest of the protocol's `Action` message.
    pub digest: Digest,
    pub timeout_seconds: u64,
    pub uploads: Uploads,
    pub tool_tree: Arc<ToolTree>,
}

/// A tool's [`WorkerSetup`](crate::exec::remote::WorkerSetup), in the protocol's form.
pub struct ToolTree {
    root: Digest,
    environment: Vec<(String, String)>,
    command: Vec<String>,
    pub uploads: Uploads,
    /// The result of uploading the tree, which is done once for all the jobs that share it.
    pub sent: OnceCell<Reply<()>>,
}

type LazyToolTree = Arc<OnceLock<Reply<Arc<ToolTree>>>>;

/// Makes the tree for each tool and task when it is first needed.
#[derive(Default)]
pub struct ToolTrees(Mutex<HashMap<(Key, WorkerTask), LazyToolTree>>);

impl ToolTrees {
    pub fn get(
        &self,
        tool: &dyn Tool,
        task: WorkerTask,
        checksums: &Checksums,
    ) -> Reply<Arc<ToolTree>> {
        let identity = tool.describe(Description::new(tool.name())).key();
        // Making a tree reads large files, so the map is not kept locked meanwhile.
        let tree = self.0.lock().entry((identity, task)).or_default().clone();
        tree.get_or_init(|| ToolTree::new(tool, task, checksums).map(Arc::new))
            .clone()
    }
}

impl ToolTree {
    fn new(tool: &dyn Tool, task: WorkerTask, checksums: &Checksums) -> Reply<Self> {
        let setup = tool.worker_setup(task, checksums).map_err(status_of)?;
        let mut uploads = Uploads::default();
        let mut tree = Tree::default();
        for (name, file) in setup.files {
            match file {
                WorkerFile::Generated(blob) => tree.add(&name, uploads.add(&blob), false)?,
                WorkerFile::Installed {
                    path,
                    checksum,
                    executable,
                } => {
                    let digest = Digest {
                        hash: checksum.sha256,
                        size_bytes: checksum.size as i64,
                    };
                    uploads.0.insert(digest.clone(), Content::File(path));
                    tree.add(&name, digest, executable)?;
                }
            }
        }
        let root = tree.seal(&mut uploads);
        Ok(Self {
            root: uploads.add_message(&root),
            environment: setup.environment,
            command: setup.command,
            uploads,
            sent: OnceCell::new(),
        })
    }
}

fn status_of(error: SetupError) -> Status {
    match error {
        SetupError::Unsupported(reason) => Status::unimplemented(reason),
        SetupError::Changed(_) => Status::aborted(error.to_string()),
        SetupError::Io(error) => error.into(),
    }
}

impl Job {
    pub fn new(action: &Action, tool_tree: Arc<ToolTree>, settings: &Servers) -> Reply<Self> {
        let mut uploads = Uploads::default();
        let root = input_root(action, &tool_tree, &mut uploads)?;
        let platform = platform(settings);
        #[expect(
            deprecated,
            reason = "servers before version 2.2 look for the platform here"
        )]
        let command = wire::Command {
            arguments: command_line(action, &tool_tree),
            output_paths: output_paths(action),
            working_directory: "work".into(),
            platform: platform.clone(),
            ..Default::default()
        };

        // The worker's command may check its tools first. An extra second keeps those checks from
        // using up a short timeout.
        let timeout_seconds = action.timeout.as_secs().saturating_add(1);
        let timeout_seconds = timeout_seconds.min(MAX_TIMEOUT_SECONDS);
        let message = wire::Action {
            command_digest: Some(uploads.add_message(&command)),
            input_root_digest: Some(uploads.add_message(&root)),
            timeout: Some(protobuf::Duration {
                seconds: timeout_seconds as i64,
                nanos: 0,
            }),
            // A server would cache crashes and refusals too, so only the client stores results.
            do_not_cache: true,
            platform,
            ..Default::default()
        };
        Ok(Self {
            digest: uploads.add_message(&message),
            timeout_seconds,
            uploads,
            tool_tree,
        })
    }
}

fn input_root(
    action: &Action,
    tool_tree: &ToolTree,
    uploads: &mut Uploads,
) -> Reply<wire::Directory> {
    let mut tree = Tree::default();
    let work = tree.folder("work");
    if let Some(executable) = action.program.executable() {
        work.add("program", uploads.add(executable), true)?;
    }
    for (name, blob) in &action.inputs {
        work.add(name, uploads.add(blob), false)?;
    }
    for (name, blob) in &action.hints {
        tree.folder("hints").add(name, uploads.add(blob), false)?;
    }
    let mut root = tree.seal(uploads);
    root.directories.push(wire::DirectoryNode {
        name: "tools".into(),
        digest: Some(tool_tree.root.clone()),
    });
    root.directories.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(root)
}

/// A worker may add variables of its own to those in the `Command` message. The variables are
/// therefore set by `env -i`, which clears all others.
fn command_line(action: &Action, tool_tree: &ToolTree) -> Vec<String> {
    let mut arguments = vec!["/usr/bin/env".to_owned(), "-i".to_owned()];
    for (name, value) in &tool_tree.environment {
        arguments.push(format!("{name}={value}"));
    }
    for (name, value) in &action.environment {
        arguments.push(format!("{name}={value}"));
    }
    arguments.extend_from_slice(&tool_tree.command);
    arguments.extend_from_slice(&action.arguments);
    arguments
}

fn platform(settings: &Servers) -> Option<wire::Platform> {
    if settings.properties.is_empty() {
        return None;
    }
    let mut properties = Vec::new();
    for (name, value) in &settings.properties {
        properties.push(wire::platform::Property {
            name: name.clone(),
            value: value.clone(),
        });
    }
    Some(wire::Platform { properties })
}
