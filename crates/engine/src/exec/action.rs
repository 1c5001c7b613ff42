//! One run of an external program, as plain data.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::{Tool, UserTool};
use crate::digest::{Blob, Digest};
use crate::graph::{Description, Outcome};

#[derive(Clone)]
pub enum Program {
    /// A trusted program that is installed on this machine.
    Installed(Arc<dyn Tool>),
    /// An executable that an earlier node made. It loads the shared libraries of the tool that
    /// built it, so that tool's identity is in the key too.
    Built {
        executable: Blob,
        built_by: Arc<dyn Tool>,
    },
    /// An executable that is embedded in hackbuild, and so depends on no tool. Where the system
    /// can fork, it must be able to act as a [fork server](super::ForkServers).
    BuiltIn(Blob),
    /// An untrusted program of the user's own, which runs in the sandbox. Messages call such a
    /// program a frontend.
    User(UserTool),
}

impl Program {
    /// Returns the program's name for messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Installed(tool) => tool.name(),
            Self::Built { .. } | Self::BuiltIn(_) => "the program",
            Self::User(_) => "the frontend",
        }
    }

    /// Returns the content of the executable, or `None` if the program is started from a path.
    pub(super) fn executable(&self) -> Option<&Blob> {
        match self {
            Self::Installed(_) | Self::User(_) => None,
            Self::Built { executable, .. } | Self::BuiltIn(executable) => Some(executable),
        }
    }
}

/// A process to run in a fresh folder that holds only `inputs` and `hints`.
///
/// An action's key does not depend on where the project or the tools are, so results can be shared
/// between machines.
#[derive(Clone)]
pub struct Action {
    pub stage: &'static str,
    pub program: Program,
    pub arguments: Vec<String>,
    /// Variables that are added to the program's own fixed environment.
    pub environment: Vec<(&'static str, &'static str)>,
    pub inputs: BTreeMap<String, Blob>,
    /// Files that only make the program faster. They are not part of the key.
    pub hints: BTreeMap<String, Blob>,
    /// The files that the program must write if it exits with status 0.
    pub outputs: Vec<&'static str>,
    /// Returns whether the inputs alone caused an outcome. Only such an outcome may be cached,
    /// whether on this machine or on a server.
    pub is_pure: fn(&Outcome) -> bool,
    /// Identifies the code of `is_pure` and of the executors. When a faulty rule is fixed, this
    /// digest changes, so the outcomes that the rule let into a cache are never found again.
    pub purity_rules: Digest,
    pub timeout: Duration,
    /// Whether the program waits for a byte on its standard input before it does anything. Such a
    /// program is quicker to start, because its limits can be set after it has been spawned.
    pub waits_for_start_byte: bool,
    /// Whether running the action is quicker than a request to a server would be.
    pub stays_local: bool,
}

impl Action {
    /// Returns an action with no arguments, inputs or outputs.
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
            waits_for_start_byte: false,
            stays_local: false,
        }
    }

    pub fn add_arguments(&mut self, arguments: impl IntoIterator<Item = impl Into<String>>) {
        self.arguments.extend(arguments.into_iter().map(Into::into));
    }

    /// Returns everything that can change the action's outcome. This one description is both
    /// hashed into the key and compared by `explain`.
    pub fn describe(&self) -> Description {
        // Angle brackets keep the names of other inputs apart from the names of files.
        let description = Description::new(self.stage)
            .parameter("arguments", serde_json::json!(self.arguments))
            .parameter("environment", serde_json::json!(self.environment))
            .parameter("outputs", serde_json::json!(self.outputs))
            .input("<purity rules>", self.purity_rules);
        let description = match self.program.executable() {
            Some(executable) => description.input("<executable>", executable.digest()),
            None => description,
        };
        let files = self.inputs.iter().map(|(name, blob)| (name, blob.digest()));
        let description = description.inputs(files);

        match &self.program {
            Program::Installed(tool) | Program::Built { built_by: tool, .. } => {
                tool.describe(description)
            }
            Program::BuiltIn(_) => description,
            Program::User(tool) => {
                let identities = tool.programs.identities().into_iter();
                description
                    .parameter("its result", serde_json::json!(tool.wanted))
                    .parameter("its working folder", &tool.workdir)
                    .inputs(identities.map(|(name, identity)| (format!("<{name}>"), identity)))
            }
        }
    }

    /// Returns whether a result from a server, whose output files have these names, can be used.
    /// Every file that a user's tool wrote is part of its result, so none may be left out. The
    /// undeclared files of any other program are ignored.
    #[cfg(feature = "remote")]
    pub(super) fn accepts_files<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> bool {
        !matches!(self.program, Program::User(_)) || names.all(|name| self.may_write(name))
    }

    /// Returns whether a result from a server may have an output with this name. The outputs of a
    /// user's tool are not known in advance, so any path that stays inside its folder is allowed.
    #[cfg(feature = "remote")]
    pub(super) fn may_write(&self, name: &str) -> bool {
        use super::{MISNAMED, WRITTEN};

        if !matches!(self.program, Program::User(_)) {
            return self.outputs.contains(&name);
        }
        let Some(path) = name.strip_prefix(WRITTEN).or(name.strip_prefix(MISNAMED)) else {
            return false;
        };
        path.split('/')
            .all(|part| !["", ".", ".."].contains(&part) && !part.contains(['\\', ':']))
    }

    /// Returns whether an output file with this content counts as written. An installed tool never
    /// has a reason to write an empty file, so an empty file from such a tool counts as missing.
    pub(super) fn is_written(&self, bytes: &[u8]) -> bool {
        !bytes.is_empty() || self.program.executable().is_some()
    }

    /// Returns the words with which a message about this action names the program.
    pub fn subject(&self) -> String {
        match self.program {
            Program::User(_) => format!("`{}`", self.arguments.join(" ")),
            _ => self.program.name().into(),
        }
    }
}

#[cfg(all(test, feature = "remote"))]
mod tests {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use super::*;
    use crate::exec::{InstalledPrograms, OutputFilter};

    struct NoPrograms;

    impl InstalledPrograms for NoPrograms {
        fn path_of(&self, _: &str) -> Option<&Path> {
            None
        }

        fn search_path(&self) -> anyhow::Result<OsString> {
            Ok(OsString::new())
        }

        fn location_variables(&self) -> Vec<(&'static str, PathBuf)> {
            Vec::new()
        }

        fn readable_paths(&self) -> Vec<PathBuf> {
            Vec::new()
        }

        fn hidden_paths(&self) -> &[PathBuf] {
            &[]
        }

        fn identities(&self) -> Vec<(String, Digest)> {
            Vec::new()
        }

        fn is_current(&self) -> bool {
            true
        }
    }

    #[test]
    fn the_result_of_a_users_tool_is_taken_from_a_server_whole_or_not_at_all() {
        let tool = UserTool {
            programs: Arc::new(NoPrograms),
            wanted: OutputFilter::All,
            workdir: String::new(),
            build_cache: BTreeMap::new(),
        };
        let action = Action::new("build", Program::User(tool), |_| true);
        assert!(action.accepts_files(["written/a", "misnamed/b/c"].into_iter()));
        for name in ["written/a:b", "written/a\\b", "written/../a", "other"] {
            let names = ["written/a", name].into_iter();
            assert!(!action.accepts_files(names), "{name}");
        }
    }
}
