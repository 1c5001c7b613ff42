//! Running one external step. An [`Action`] says what to run; where it runs is decided here.

mod conversation;
mod forks;
mod frontend;
mod local;
pub mod remote;
mod slots;

use std::collections::BTreeMap;
use std::time::Duration;

pub use conversation::Conversation;
pub use forks::ForkServers;
pub use frontend::{MISNAMED, UserTool, WRITTEN, Wanted};
pub use local::Local;
pub use slots::Slots;

use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_engine::graph::{Computed, Description, Fault, Outcome};
use hackbuild_toolchain::Toolchain;

/// The outputs that every action has besides its files.
pub const STDOUT: &str = "stdout";
pub const STDERR: &str = "stderr";

/// The files through which a runner talks.
pub const INPUT: &str = "input";
pub const TRACE: &str = "trace";

/// Standard output and error of one process together. The most assertions allowed, all failing, take under 1 MiB.
pub const MOST_OUTPUT: usize = 4 << 20;

/// A way to get an action's result.
pub type Run<'a> = &'a dyn Fn() -> Result<Computed, Fault>;

#[derive(Clone)]
pub enum Program {
    Sail,
    /// The z3 that Sail uses.
    Solver,
    Cc,
    /// An executable that an earlier node made.
    Built(Blob),
    /// A runner that came with hackbuild.
    BuiltIn(Blob),
    User(UserTool),
}

impl Program {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Sail => "Sail",
            Self::Solver => "the solver",
            Self::Cc => "the C compiler",
            Self::Built(_) | Self::BuiltIn(_) => "the program",
            Self::User(_) => "the frontend",
        }
    }

    /// Whether it is Sail or the C compiler, or was made by them.
    pub fn needs_tools(&self) -> bool {
        matches!(self, Self::Sail | Self::Solver | Self::Cc | Self::Built(_))
    }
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
    /// Identifies the code of `is_pure` and of the executors, so that what a faulty rule once cached is never found again.
    pub purity_rules: Digest,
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
            purity_rules: Digest::of(b""),
            timeout: Duration::MAX,
            awaits_go: false,
            stays_local: false,
        }
    }

    pub fn add_arguments(&mut self, arguments: impl IntoIterator<Item = impl Into<String>>) {
        self.arguments.extend(arguments.into_iter().map(Into::into));
    }

    /// `tools` may be left out if the program does not need them.
    pub fn describe(&self, tools: Option<&Toolchain>) -> Description {
        // The brackets keep these apart from the names of files.
        let description = Description::new(self.stage)
            .parameter("arguments", serde_json::json!(self.arguments))
            .parameter("environment", serde_json::json!(self.environment))
            .parameter("outputs", serde_json::json!(self.outputs))
            .input("<purity rules>", self.purity_rules)
            .inputs(
                self.executable()
                    .map(|executable| ("<executable>", executable.digest())),
            )
            .inputs(self.inputs.iter().map(|(name, blob)| (name, blob.digest())));
        if let Program::User(tool) = &self.program {
            let programs = tool
                .programs
                .identities()
                .into_iter()
                .map(|(name, identity)| (format!("<{name}>"), identity));
            return description
                .parameter("its result", serde_json::json!(tool.wanted))
                .inputs(programs);
        } else if !self.program.needs_tools() {
            return description;
        }
        let Toolchain { sail, cc, .. } = tools.expect("the program needs tools");
        let description = description.parameter("the Sail version", &sail.tool.version);
        match self.program {
            Program::Sail | Program::Solver => description.input("<Sail>", sail.tool.identity),
            // What the compiler made loads libc and GMP.
            _ => description.input("<C toolchain>", cc.tool.identity),
        }
    }

    /// `None` if the program is a tool.
    fn executable(&self) -> Option<&Blob> {
        match &self.program {
            Program::Sail | Program::Solver | Program::Cc | Program::User(_) => None,
            Program::Built(executable) | Program::BuiltIn(executable) => Some(executable),
        }
    }

    /// Whether `name` can be one of its outputs. A frontend's are not known beforehand, and stay inside its folder.
    #[cfg(feature = "remote")]
    fn may_write(&self, name: &str) -> bool {
        let is_inside = |path: &str| {
            path.split('/')
                .all(|part| !["", ".", ".."].contains(&part) && !part.contains(['\\', ':']))
        };
        match self.program {
            Program::User(_) => name
                .strip_prefix(WRITTEN)
                .or(name.strip_prefix(MISNAMED))
                .is_some_and(is_inside),
            _ => self.outputs.contains(&name),
        }
    }

    /// Whether a file counts as one of the outputs. Nothing that Sail or the compiler writes is ever rightly empty.
    fn is_written(&self, bytes: &[u8]) -> bool {
        !bytes.is_empty() || self.executable().is_some()
    }

    /// The program, as a message names it.
    pub fn subject(&self) -> String {
        match self.program {
            Program::User(_) => format!("`{}`", self.arguments.join(" ")),
            _ => self.program.kind().into(),
        }
    }
}
