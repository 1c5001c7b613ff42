//! What a report can say about a frontend: what it made, or why it made nothing.

use hackbuild_project::{Frontend, Problem};
use serde::{Deserialize, Serialize};

use crate::result::{Location, TestError, TestResult, ToolOutput};

/// The runs of frontends that led to a program, in the order in which they ran. There are none if
/// the user wrote the program directly.
///
/// A failing test reports these runs, because many tools complain about a command that they do not
/// know and then carry on without it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    pub steps: Vec<TranslationStep>,
}

impl Provenance {
    /// Appends the runs of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.steps.extend_from_slice(&other.steps);
    }
}

/// One successful run of a frontend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TranslationStep {
    /// The frontend's name in `hackbuild.toml`.
    pub frontend: String,
    /// The paths of the files that the frontend was given.
    pub sources: Vec<String>,
    /// The paths of the files that the frontend made.
    pub results: Vec<String>,
    /// What the frontend printed, apart from its result.
    pub output: ToolOutput,
    /// The files beside the frontend that its `inputs` do not list, and that it therefore lacked.
    pub unlisted_files: Vec<String>,
    /// The place at which the assembly calls `Sys.init`, if the VM program has no such function.
    pub unwanted_bootstrap: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrontendError {
    /// The frontend's name in `hackbuild.toml`.
    pub frontend: String,
    pub kind: FrontendErrorKind,
}

impl FrontendError {
    pub(super) fn new(frontend: &Frontend, kind: FrontendErrorKind) -> Self {
        Self {
            frontend: frontend.name.clone(),
            kind,
        }
    }
}

impl From<FrontendError> for TestResult {
    fn from(error: FrontendError) -> Self {
        TestError::Frontend(error).into()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FrontendErrorKind {
    /// The frontend's own files could not be loaded. The text is the loader's error.
    UnreadableInputs(String),
    /// One of the frontend's own files is where the source or the result has to go.
    NameClash { own_file: String, source: String },
    /// The first word of the `build` or `run` command is not a program that can be started.
    CannotStart { program: String, reason: StartError },
    /// The command ran, but gave no usable result.
    Failed(Box<FailedRun>),
    /// The result of this name is larger than any source file may be.
    ResultTooLarge(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StartError {
    /// The frontend's installed programs could not be identified. The text is the lookup's error.
    LookupFailed(String),
    /// The command names a program that should be installed on this machine, and is not.
    NotInstalled,
    /// The command names a file of the frontend's own, and there is no such file.
    NoSuchFile,
    /// The file is left over from an earlier build, so it was not given to the frontend.
    LeftOverBinary,
    /// The script's `#!` line ends in a carriage return, so its interpreter would not be found.
    CarriageReturnInShebang,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedRun {
    pub symptom: RunSymptom,
    pub output: ToolOutput,
    /// The tool's own error message, if its output names a line in one of the user's files.
    pub error: Option<Problem>,
    /// What the tool could not find, if its output says so.
    pub missing: Option<MissingThing>,
    /// Whether the frontend comes from outside the project, so that its author cannot edit the table.
    pub is_supplied: bool,
    /// The files beside the frontend that its `inputs` do not list.
    pub unlisted_files: Vec<String>,
    /// The files that `inputs` lists, but that were left out because an earlier build made them.
    pub compiled_files: Vec<String>,
}

/// Something that a tool said it could not find.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MissingThing {
    /// A program that a script or a Makefile starts by this name.
    Program(String),
    /// A file of the project that the command names, and that `inputs` does not list.
    UnlistedArgument(String),
    /// A word of the command that names nothing in the project.
    WrongArgument(String),
    /// A path that the tool derived from its argument, which was this text.
    DerivedFromSource(String),
    /// An absolute path that is closed to the tool.
    OutsidePath(String),
    /// A package that a build tool would have to download.
    Package,
    /// Some other file, which may be in the project.
    File,
}

/// The sign by which hackbuild knew that a frontend's command had failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunSymptom {
    /// The `build` command exited with a status other than 0.
    BuildFailed,
    /// The `run` command exited with a status other than 0.
    Exited { status: i32, wrote_result: bool },
    /// The frontend is configured to print its result, and printed nothing.
    PrintedNothing,
    /// The frontend wrote the expected file, but the file is blank.
    EmptyResult { expected: String },
    /// The frontend did not write the expected file.
    MissingResult {
        expected: String,
        /// The files that the frontend wrote instead, by their paths from its working folder.
        written: Vec<String>,
    },
}
