//! Running one external step. An [`Action`] says what to run; where it runs is decided here.

mod local;
pub mod remote;
mod slots;

use std::collections::BTreeMap;
use std::time::Duration;

pub use local::Local;
pub use slots::Slots;

use crate::digest::{Blob, Digest};
use crate::graph::{Computed, Description, Fault, Outcome};
use crate::toolchain::Toolchain;

/// The outputs that every action has besides its files.
pub const STDOUT: &str = "stdout";
pub const STDERR: &str = "stderr";

/// Standard output and error of one process together. The most assertions allowed, all failing, take under 1 MiB.
pub const MOST_OUTPUT: usize = 4 << 20;

/// A way to get an action's result.
pub type Run<'a> = &'a dyn Fn() -> Result<Computed, Fault>;

#[derive(Clone)]
pub enum Program {
    Sail,
    Cc,
    /// An executable that an earlier node made.
    Built(Blob),
}

/// A process to run in an empty folder that holds `inputs`. Nothing in it depends on where the project or the tools are.
#[derive(Clone)]
pub struct Action {
    pub stage: &'static str,
    pub program: Program,
    pub arguments: Vec<String>,
    /// Added to the tool's own fixed environment.
    pub environment: Vec<(&'static str, &'static str)>,
    pub inputs: BTreeMap<String, Blob>,
    /// Files that only make the tool faster, and so are no part of the key.
    pub hints: BTreeMap<String, Blob>,
    /// Files that it must write if it exits 0.
    pub outputs: Vec<&'static str>,
    /// Whether the inputs alone caused this outcome. Only then may it be cached, here or anywhere.
    pub is_pure: fn(&Outcome) -> bool,
    pub timeout: Duration,
    /// Whether the program does nothing until a byte comes on its standard input, which makes it quicker to start.
    pub awaits_go: bool,
    /// Whether it gives its result sooner than a network would.
    pub stays_local: bool,
}

impl Action {
    /// An action with nothing in its folder yet.
    pub fn new(stage: &'static str, program: Program, is_pure: fn(&Outcome) -> bool) -> Self {
        Self {
            stage,
            program,
            arguments: Vec::new(),
            environment: vec![("TMPDIR", ".")],
            inputs: BTreeMap::new(),
            hints: BTreeMap::new(),
            outputs: Vec::new(),
            is_pure,
            timeout: Duration::MAX,
            awaits_go: false,
            stays_local: false,
        }
    }

    pub fn add_arguments(&mut self, arguments: impl IntoIterator<Item = impl Into<String>>) {
        self.arguments.extend(arguments.into_iter().map(Into::into));
    }

    pub fn describe(&self, tools: &Toolchain) -> Description {
        let description = Description::new(self.stage)
            .parameter("arguments", serde_json::json!(self.arguments))
            .parameter("environment", serde_json::json!(self.environment))
            .parameter("outputs", serde_json::json!(self.outputs))
            .parameter("the Sail version", &tools.sail.tool.version)
            .input("<purity rules>", Digest::of(env!("HACKBUILD_PURITY").as_bytes()))
            .inputs(self.inputs.iter().map(|(name, blob)| (name, blob.digest())));
        // The brackets keep these apart from the names of files.
        match &self.program {
            Program::Sail => description.input("<Sail>", tools.sail.tool.identity),
            Program::Cc => description.input("<C toolchain>", tools.cc.tool.identity),
            // The executable loads libc and GMP.
            Program::Built(executable) => {
                description.input("<executable>", executable.digest()).input("<C toolchain>", tools.cc.tool.identity)
            }
        }
    }

    /// Whether a file counts as one of the outputs. Nothing that Sail or the compiler writes is ever rightly empty.
    fn is_written(&self, bytes: &[u8]) -> bool {
        !bytes.is_empty() || matches!(self.program, Program::Built(_))
    }

    /// The program, as a message names it.
    pub fn subject(&self) -> &'static str {
        match self.program {
            Program::Sail => "Sail",
            Program::Cc => "the C compiler",
            Program::Built(_) => "the program",
        }
    }
}
