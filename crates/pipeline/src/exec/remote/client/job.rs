//! An action as a worker gets it. Sail and z3 travel with it; of the C toolchain, only the checksums do.
//! The input root has `work/` with the inputs, `hints/`, and `tools/` with `worker.sh` and what that needs.

use std::sync::{Arc, OnceLock};

use bazel_remote_apis::google::protobuf;
use tokio::sync::OnceCell;
use tonic::Status;

use super::blobs::{Content, Uploads, digest_of};
use super::results::output_paths;
use super::server::Reply;
use super::tree::Tree;
use super::wire::{self, Digest};
use crate::exec::remote::Servers;
use crate::exec::{Action, Program};
use hackbuild_engine::digest::Blob;
use hackbuild_toolchain::{Tool, Toolchain};

const WORKER: &str = include_str!("worker.sh");

/// How `worker.sh` begins the line that says why it ran nothing.
pub const REFUSAL: &str = "hackbuild-worker: ";

/// Servers refuse a timeout above their own limit, and this is NativeLink's. Longer work times out there and runs here.
const LONGEST_SECONDS: u64 = 20 * 60;

pub struct Job<'a> {
    pub digest: Digest,
    pub seconds: u64,
    pub uploads: Uploads,
    pub tool_tree: &'a ToolTree,
}

/// The part of the input root that all actions of one program share.
pub struct ToolTree {
    root: Digest,
    pub uploads: Uploads,
    pub sent: OnceCell<Reply<()>>,
}

/// Each tree is made when first needed.
pub struct ToolTrees {
    tools: Arc<Toolchain>,
    settings: Arc<Servers>,
    made: [OnceLock<Reply<ToolTree>>; 3],
}

impl ToolTrees {
    pub fn new(tools: Arc<Toolchain>, settings: Arc<Servers>) -> Self {
        Self {
            tools,
            settings,
            made: Default::default(),
        }
    }

    pub fn job(&self, action: &Action) -> Reply<Job<'_>> {
        let (mut uploads, mut tree) = (Uploads::default(), Tree::default());
        let work = tree.folder("work");
        let (mode, tool_tree, tool) = match &action.program {
            Program::Sail => (
                "sail",
                self.made[0].get_or_init(|| self.sail()),
                Some(&self.tools.sail.tool),
            ),
            Program::Cc => (
                "cc",
                self.made[1].get_or_init(|| self.cc(|_| true)),
                Some(&self.tools.cc.tool),
            ),
            Program::User(_) | Program::Solver => {
                unreachable!("a frontend and the solver stay local")
            }
            Program::Built(executable) | Program::BuiltIn(executable) => {
                work.add("program", uploads.add(executable), true)?;
                let is_loaded = |role: &str| role.starts_with("link/") && role.contains(".so");
                ("run", self.made[2].get_or_init(|| self.cc(is_loaded)), None)
            }
        };
        let tool_tree = tool_tree.as_ref().map_err(Status::clone)?;
        for (folder, files) in [("work", &action.inputs), ("hints", &action.hints)] {
            files.iter().try_for_each(|(name, blob)| {
                tree.folder(folder).add(name, uploads.add(blob), false)
            })?;
        }
        let mut root = tree.seal(&mut uploads);
        root.directories.push(wire::DirectoryNode {
            name: "tools".into(),
            digest: Some(tool_tree.root.clone()),
        });
        root.directories.sort_by(|a, b| a.name.cmp(&b.name));

        // A worker may add variables of its own to the command's, so `env -i` sets them. The script sets the paths.
        let fixed = tool
            .iter()
            .flat_map(|tool| &tool.env)
            .filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let fixed = fixed.filter(|(name, _)| *name != "PATH" && !name.starts_with("SAIL_"));
        let variables = fixed
            .chain(action.environment.iter().copied())
            .map(|(name, value)| format!("{name}={value}"));
        let mut arguments = vec!["/usr/bin/env".to_owned(), "-i".to_owned()];
        arguments
            .extend(variables.chain(["/bin/sh", "../tools/worker.sh", mode].map(str::to_owned)));
        arguments.extend_from_slice(&action.arguments);
        let (output_paths, working_directory) = (output_paths(action), "work".into());
        let property = |(name, value): &(String, String)| wire::platform::Property {
            name: name.clone(),
            value: value.clone(),
        };
        let platform = wire::Platform {
            properties: self.settings.properties.iter().map(property).collect(),
        };
        let platform = Some(platform).filter(|platform| !platform.properties.is_empty());
        #[expect(
            deprecated,
            reason = "servers before version 2.2 look for the platform here"
        )]
        let command = wire::Command {
            arguments,
            output_paths,
            working_directory,
            platform: platform.clone(),
            ..Default::default()
        };

        // The script's checks get a second on top, or a short timeout would be spent on them.
        let seconds = action
            .timeout
            .as_secs()
            .saturating_add(1)
            .min(LONGEST_SECONDS);
        let message = wire::Action {
            command_digest: Some(uploads.add_message(&command)),
            input_root_digest: Some(uploads.add_message(&root)),
            timeout: Some(protobuf::Duration {
                seconds: seconds as i64,
                nanos: 0,
            }),
            // A server would keep crashes and refusals too.
            do_not_cache: true,
            platform,
            ..Default::default()
        };
        Ok(Job {
            digest: uploads.add_message(&message),
            seconds,
            uploads,
            tool_tree,
        })
    }

    /// Lays Sail and z3 out as hackbuild installs them.
    fn sail(&self) -> Reply<ToolTree> {
        let (tool, mut uploads, mut tree) =
            (&self.tools.sail.tool, Uploads::default(), Tree::default());
        for file in &tool.files {
            let (path, executable) = match file.role.split_once('/').unwrap_or((&file.role, "")) {
                ("lib", name) => (format!("sail/share/sail/lib/{name}"), false),
                ("plugin", "") => ("sail/plugins/sail_plugin_c.cmxs".into(), false),
                // A proof has it among its inputs.
                ("smt-plugin", "") => continue,
                ("z3-command", "") => ("z3/bin/z3".into(), true),
                ("z3", "") if tool.file("z3-command").is_none() => ("z3/bin/z3".into(), true),
                (program @ ("sail" | "z3"), "") => (format!("{program}/libexec/{program}"), true),
                (program @ ("sail" | "z3"), name) => (format!("{program}/libexec/{name}"), true),
                _ => {
                    return Err(Status::unimplemented(
                        "the Sail that HACKBUILD_SAIL names cannot be sent to workers",
                    ));
                }
            };
            let digest = self.checksum(tool, &file.role)?;
            uploads
                .0
                .insert(digest.clone(), Content::File(file.path.clone()));
            tree.add(&path, digest, executable)?;
        }
        ToolTree::new(tree, uploads)
    }

    /// Lists the checksums of the files whose role is `wanted`.
    fn cc(&self, wanted: impl Fn(&str) -> bool) -> Reply<ToolTree> {
        let (tool, mut uploads, mut tree) =
            (&self.tools.cc.tool, Uploads::default(), Tree::default());
        let options: Option<Vec<_>> = tool.args.iter().map(|option| option.to_str()).collect();
        let options = options.and_then(|options| shlex::try_join(options).ok());
        let options = options.filter(|_| tool.file("cc-word2").is_none());
        let options = options
            .ok_or_else(|| Status::unimplemented("workers cannot use the wrapper that CC names"))?;
        // It is as large as the compiler proper, and runs only for link-time optimisation.
        let is_idle = |role: &str| role == "lto1" && !options.contains("-flto");
        let mut checksums = String::new();
        for role in tool.files.iter().map(|file| file.role.as_str()) {
            if role == "cc" || wanted(role) && !is_idle(role) {
                checksums += &format!("{} {role}\n", self.checksum(tool, role)?.hash);
            }
        }
        tree.add("checksums", uploads.add(&Blob::new(checksums)), false)?;
        tree.add("options", uploads.add(&Blob::new(options + "\n")), false)?;
        ToolTree::new(tree, uploads)
    }

    /// The SHA-256 of the very content that is in the tool's identity.
    fn checksum(&self, tool: &Tool, role: &str) -> Reply<Digest> {
        let file = tool.file(role).expect("a role of this tool");
        if let Some((hash, size_bytes)) = self.settings.checksums.lock().get(&file.digest).cloned()
        {
            return Ok(Digest { hash, size_bytes });
        }
        let bytes = fs_err::read(&file.path)?;
        if hackbuild_engine::digest::Digest::of(&bytes) != file.digest {
            return Err(Status::aborted(format!(
                "{} changed while hackbuild was running",
                file.path.display()
            )));
        }
        let digest = digest_of(&bytes);
        self.settings
            .checksums
            .lock()
            .insert(file.digest, (digest.hash.clone(), digest.size_bytes));
        Ok(digest)
    }
}

impl ToolTree {
    fn new(mut tree: Tree, mut uploads: Uploads) -> Reply<Self> {
        tree.add("worker.sh", uploads.add(&Blob::new(WORKER)), false)?;
        let root = tree.seal(&mut uploads);
        Ok(Self {
            root: uploads.add_message(&root),
            uploads,
            sent: OnceCell::new(),
        })
    }
}
