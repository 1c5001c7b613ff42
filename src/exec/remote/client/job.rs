//! An action as a worker gets it. Sail and z3 travel with it; of the C toolchain, only the checksums do.
//! The input root has `work/` with the inputs, `hints/`, and `kit/` with `worker.sh` and what that needs.

use std::sync::OnceLock;

use bazel_remote_apis::google::protobuf;
use tokio::sync::OnceCell;
use tonic::Status;

use super::blobs::{Content, Parcel, digest_of};
use super::results::output_paths;
use super::server::Reply;
use super::tree::Tree;
use super::wire::{self, Digest};
use crate::digest::Blob;
use crate::exec::remote::Settings;
use crate::exec::{Action, Program};
use crate::toolchain::{Tool, Toolchain};

const WORKER: &str = include_str!("worker.sh");

/// How `worker.sh` begins the line that says why it ran nothing.
pub const REFUSAL: &str = "hackbuild-worker: ";

/// Servers refuse a timeout above their own limit, which is seldom lower. Longer work times out there and runs here.
const LONGEST_SECONDS: u64 = 3600;

pub struct Job<'a> {
    pub digest: Digest,
    pub seconds: u64,
    pub parcel: Parcel,
    pub kit: &'a Kit,
}

/// The part of the input root that all actions of one program share.
pub struct Kit {
    root: Digest,
    pub parcel: Parcel,
    pub sent: OnceCell<Reply<()>>,
}

/// Each kit is made when first needed.
pub struct Kits<'a> {
    tools: &'a Toolchain,
    settings: &'a Settings,
    made: [OnceLock<Reply<Kit>>; 3],
}

impl<'a> Kits<'a> {
    pub fn new(tools: &'a Toolchain, settings: &'a Settings) -> Self {
        Self { tools, settings, made: Default::default() }
    }

    pub fn job(&self, action: &Action) -> Reply<Job<'_>> {
        let (mut parcel, mut tree) = (Parcel::default(), Tree::default());
        let work = tree.folder("work");
        let (mode, kit, tool) = match &action.program {
            Program::Sail => ("sail", self.made[0].get_or_init(|| self.sail()), Some(&self.tools.sail.tool)),
            Program::Cc => ("cc", self.made[1].get_or_init(|| self.cc(|_| true)), Some(&self.tools.cc.tool)),
            Program::Built(executable) => {
                work.add("program", parcel.add(executable), true)?;
                let is_loaded = |role: &str| role.starts_with("link/") && role.contains(".so");
                ("run", self.made[2].get_or_init(|| self.cc(is_loaded)), None)
            }
        };
        let kit = kit.as_ref().map_err(Status::clone)?;
        for (folder, files) in [("work", &action.inputs), ("hints", &action.hints)] {
            files.iter().try_for_each(|(name, blob)| tree.folder(folder).add(name, parcel.add(blob), false))?;
        }
        let mut root = tree.seal(&mut parcel);
        root.directories.push(wire::DirectoryNode { name: "kit".into(), digest: Some(kit.root.clone()) });
        root.directories.sort_by(|a, b| a.name.cmp(&b.name));

        // A worker may add variables of its own to the command's, so `env -i` sets them. The script sets the paths.
        let fixed =
            tool.iter().flat_map(|tool| &tool.env).filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let fixed = fixed.filter(|(name, _)| *name != "PATH" && !name.starts_with("SAIL_"));
        let variables = fixed.chain(action.environment.iter().copied()).map(|(name, value)| format!("{name}={value}"));
        let mut arguments = vec!["/usr/bin/env".to_owned(), "-i".to_owned()];
        arguments.extend(variables.chain(["/bin/sh", "../kit/worker.sh", mode].map(str::to_owned)));
        arguments.extend_from_slice(&action.arguments);
        let (output_paths, working_directory) = (output_paths(action), "work".into());
        let command = wire::Command { arguments, output_paths, working_directory, ..Default::default() };

        // The script's checks get a second on top, or a short timeout would be spent on them.
        let seconds = action.timeout.as_secs().saturating_add(1).min(LONGEST_SECONDS);
        let message = wire::Action {
            command_digest: Some(parcel.add_message(&command)),
            input_root_digest: Some(parcel.add_message(&root)),
            timeout: Some(protobuf::Duration { seconds: seconds as i64, nanos: 0 }),
            // A server would keep crashes and refusals too.
            do_not_cache: true,
            ..Default::default()
        };
        Ok(Job { digest: parcel.add_message(&message), seconds, parcel, kit })
    }

    /// Lays Sail and z3 out as hackbuild installs them.
    fn sail(&self) -> Reply<Kit> {
        let (tool, mut parcel, mut tree) = (&self.tools.sail.tool, Parcel::default(), Tree::default());
        for file in &tool.files {
            let (path, executable) = match file.role.split_once('/').unwrap_or((&file.role, "")) {
                ("lib", name) => (format!("sail/share/sail/lib/{name}"), false),
                ("plugin", "") => ("sail/plugins/sail_plugin_c.cmxs".into(), false),
                ("z3-command", "") => ("z3/bin/z3".into(), true),
                ("z3", "") if tool.file("z3-command").is_none() => ("z3/bin/z3".into(), true),
                (program @ ("sail" | "z3"), "") => (format!("{program}/libexec/{program}"), true),
                (program @ ("sail" | "z3"), name) => (format!("{program}/libexec/{name}"), true),
                _ => return Err(Status::unimplemented("the Sail that HACKBUILD_SAIL names cannot be sent to workers")),
            };
            let digest = self.checksum(tool, &file.role)?;
            parcel.0.insert(digest.clone(), Content::File(file.path.clone()));
            tree.add(&path, digest, executable)?;
        }
        Kit::new(tree, parcel)
    }

    /// Lists the checksums of the files whose role is `wanted`.
    fn cc(&self, wanted: impl Fn(&str) -> bool) -> Reply<Kit> {
        let (tool, mut parcel, mut tree) = (&self.tools.cc.tool, Parcel::default(), Tree::default());
        let options: Option<Vec<_>> = tool.args.iter().map(|option| option.to_str()).collect();
        let options = options.and_then(|options| shlex::try_join(options).ok());
        let options = options.filter(|_| tool.file("cc-word2").is_none());
        let options = options.ok_or_else(|| Status::unimplemented("workers cannot use the wrapper that CC names"))?;
        // It is as large as the compiler proper, and runs only for link-time optimisation.
        let is_idle = |role: &str| role == "lto1" && !options.contains("-flto");
        let mut checksums = String::new();
        for role in tool.files.iter().map(|file| file.role.as_str()) {
            if role == "cc" || wanted(role) && !is_idle(role) {
                checksums += &format!("{} {role}\n", self.checksum(tool, role)?.hash);
            }
        }
        tree.add("checksums", parcel.add(&Blob::new(checksums)), false)?;
        tree.add("options", parcel.add(&Blob::new(options + "\n")), false)?;
        Kit::new(tree, parcel)
    }

    /// The SHA-256 of the very content that is in the tool's identity.
    fn checksum(&self, tool: &Tool, role: &str) -> Reply<Digest> {
        let file = tool.file(role).expect("a role of this tool");
        if let Some((hash, size_bytes)) = self.settings.checksums.lock().get(&file.digest).cloned() {
            return Ok(Digest { hash, size_bytes });
        }
        let bytes = fs_err::read(&file.path)?;
        if crate::digest::Digest::of(&bytes) != file.digest {
            return Err(Status::aborted(format!("{} changed while hackbuild was running", file.path.display())));
        }
        let digest = digest_of(&bytes);
        self.settings.checksums.lock().insert(file.digest, (digest.hash.clone(), digest.size_bytes));
        Ok(digest)
    }
}

impl Kit {
    fn new(mut tree: Tree, mut parcel: Parcel) -> Reply<Self> {
        tree.add("worker.sh", parcel.add(&Blob::new(WORKER)), false)?;
        let root = tree.seal(&mut parcel);
        Ok(Self { root: parcel.add_message(&root), parcel, sent: OnceCell::new() })
    }
}
