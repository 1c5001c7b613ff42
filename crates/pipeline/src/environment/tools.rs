//! Describes Sail, z3, the C compiler and the programs of frontends to the engine.
//!
//! The root package's `build.rs` hashes this file into the key of every process, because
//! `is_current` helps to decide which outcomes are cached.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use hackbuild_engine::digest::Digest;
use hackbuild_engine::exec;
use hackbuild_engine::exec::remote::{Checksums, SetupError, WorkerSetup, WorkerTask};
use hackbuild_engine::graph::Description;
use hackbuild_engine::sys::Sandbox;
use hackbuild_toolchain::{Programs, Tool, Toolchain};

use super::worker;

#[derive(Clone, Copy)]
pub(crate) enum ToolKind {
    Sail,
    /// The z3 that Sail uses.
    Solver,
    CCompiler,
}

pub(super) struct ToolchainTool {
    pub kind: ToolKind,
    pub toolchain: Arc<Toolchain>,
}

impl exec::Tool for ToolchainTool {
    fn name(&self) -> &'static str {
        match self.kind {
            ToolKind::Sail => "Sail",
            ToolKind::Solver => "the solver",
            ToolKind::CCompiler => "the C compiler",
        }
    }

    fn describe(&self, description: Description) -> Description {
        let Toolchain { sail, cc, .. } = &*self.toolchain;
        let description = description.parameter("the Sail version", &sail.tool.version);
        match self.kind {
            ToolKind::Sail | ToolKind::Solver => description.input("<Sail>", sail.tool.identity),
            // This identity also covers libc and GMP, which the compiled programs load.
            ToolKind::CCompiler => description.input("<C toolchain>", cc.tool.identity),
        }
    }

    fn command(&self) -> Command {
        match self.kind {
            ToolKind::Sail => command_for(&self.toolchain.sail.tool),
            ToolKind::Solver => command_for(&self.toolchain.sail.solver()),
            ToolKind::CCompiler => command_for(&self.toolchain.cc.tool),
        }
    }

    fn is_current(&self) -> bool {
        self.toolchain.is_current()
    }

    fn worker_setup(
        &self,
        task: WorkerTask,
        checksums: &Checksums,
    ) -> Result<WorkerSetup, SetupError> {
        match self.kind {
            ToolKind::Sail => worker::sail_setup("sail", &self.toolchain.sail.tool, checksums),
            ToolKind::Solver => worker::sail_setup("z3", &self.toolchain.sail.tool, checksums),
            ToolKind::CCompiler => worker::c_setup(&self.toolchain.cc.tool, task, checksums),
        }
    }
}

fn command_for(tool: &Tool) -> Command {
    let mut command = Command::new(&tool.program);
    command
        .args(&tool.args)
        .env_clear()
        .envs(tool.env.iter().cloned());
    command
}

/// The installed programs that a frontend may start inside its sandbox.
pub(crate) struct SandboxedPrograms(pub Arc<Programs>);

impl exec::InstalledPrograms for SandboxedPrograms {
    fn path_of(&self, name: &str) -> Option<&Path> {
        self.0.path_of(name)
    }

    fn search_path(&self) -> anyhow::Result<OsString> {
        self.0.search_path()
    }

    fn location_variables(&self) -> Vec<(&'static str, PathBuf)> {
        self.0.dependencies.variables.clone()
    }

    fn readable_paths(&self) -> Vec<PathBuf> {
        let mut readable: Vec<PathBuf> = self.0.readable().cloned().collect();
        if !Sandbox::is_available() {
            // Without the whole sandbox, the install folders are in no key, so `readable` leaves
            // them out. Landlock may still be in force, and the programs need those folders.
            readable.extend(self.0.install_paths());
        }
        readable
    }

    fn hidden_paths(&self) -> &[PathBuf] {
        &self.0.hidden
    }

    fn identities(&self) -> Vec<(String, Digest)> {
        self.0.identities()
    }

    fn is_current(&self) -> bool {
        self.0.is_current()
    }
}
