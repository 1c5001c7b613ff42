//! The messages that `gen_lsp_types` does not provide.
//!
//! The methods that start with `hackbuild/` are hackbuild's own. They are documented in
//! `docs/editors.md`, and the VS Code extension uses them.

use gen_lsp_types::{
    GeneralClientCapabilities, InlayHintWorkspaceClientCapabilities, Location, Uri, WorkspaceFolder,
};
use hackbuild_project::verdict::Verdict;
use serde::{Deserialize, Serialize};

use super::document::Encoding;
use crate::report::Summary;

/// A notification with a [`Status`], sent whenever the status changes.
pub const STATUS: &str = "hackbuild/status";
/// A notification with [`TestChanges`], for a client that has asked for them.
pub const TESTS_CHANGED: &str = "hackbuild/testsChanged";
/// A request without parameters, answered with a list of [`TestItem`].
pub const TESTS: &str = "hackbuild/tests";
/// A request with [`CoverageParams`], answered with a list of [`FileCoverage`].
pub const COVERAGE: &str = "hackbuild/coverage";

/// The parts of the `initialize` request that the server uses. The library's full type is not used,
/// so that a client is not rejected for a malformed capability that does not matter here.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InitializeParams {
    capabilities: ClientCapabilities,
    workspace_folders: Option<Vec<WorkspaceFolder>>,
    root_uri: Option<Uri>,
    initialization_options: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClientCapabilities {
    general: Option<GeneralClientCapabilities>,
    workspace: Option<WorkspaceCapabilities>,
    #[serde(rename = "textDocument")]
    text_document: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WorkspaceCapabilities {
    inlay_hint: Option<InlayHintWorkspaceClientCapabilities>,
}

impl InitializeParams {
    /// Returns the folders that the editor has open.
    pub fn folders(&self) -> Vec<&Uri> {
        match self.workspace_folders.as_deref() {
            Some(folders @ [_, ..]) => folders.iter().map(|folder| &folder.uri).collect(),
            _ => self.root_uri.iter().collect(),
        }
    }

    pub fn wants_test_changes(&self) -> bool {
        self.initialization_options["testsChanged"] == true
    }

    pub fn supports_snippets(&self) -> bool {
        self.capabilities.text_document["completion"]["completionItem"]["snippetSupport"] == true
    }

    pub fn encoding(&self) -> Encoding {
        let general = self.capabilities.general.as_ref();
        let offered = general.and_then(|general| general.position_encodings.as_deref());
        Encoding::negotiate(offered.unwrap_or_default())
    }

    pub fn can_refresh_inlay_hints(&self) -> bool {
        let workspace = self.capabilities.workspace.as_ref();
        let hints = workspace.and_then(|workspace| workspace.inlay_hint.as_ref());
        hints.is_some_and(|hints| hints.refresh_support == Some(true))
    }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The text for the editor's status bar.
    pub text: String,
    /// Counts only the verdicts that hold now. This is left out if no project could be loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// How many tests have no verdict on the current sources yet.
    pub running: usize,
    /// How many of the summary's errors are for work that has not been begun.
    pub not_begun: usize,
    /// Whether every round has ended.
    pub finished: bool,
    pub error: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct TestChanges {
    pub tests: Vec<TestItem>,
    /// Whether `tests` is the whole list, so that any other test has been removed.
    pub all: bool,
}

/// Everything that an editor needs to list a test, show its result and debug it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestItem {
    pub id: String,
    /// The test's file, as reports name it.
    pub file: String,
    /// The name of the case, if the test is one of its file's cases.
    pub case: Option<String>,
    pub profile: &'static str,
    pub uri: Uri,
    /// The line on which the test is written, starting at 0.
    pub line: u32,
    /// The `target` with which the debug adapter launches this test.
    pub target: String,
    /// This and the following fields are `None` while the test has no verdict.
    pub verdict: Option<Verdict>,
    pub steps: Option<u64>,
    /// The full report, as a terminal would show it.
    pub report: Option<String>,
    /// A short form of the report.
    pub message: Option<String>,
    /// Where the test's first error is.
    pub location: Option<Location>,
    /// The places in generated files, such as a translator's assembly, that the report points to.
    pub generated: Vec<Location>,
    /// Whether the verdict is `error` only because the work has not been begun.
    pub not_begun: bool,
}

#[derive(Deserialize)]
pub struct CoverageParams {
    /// The ids of the tests whose coverage is added up.
    pub tests: Vec<String>,
}

#[derive(Serialize)]
pub struct FileCoverage {
    pub uri: Uri,
    pub lines: Vec<LineCoverage>,
}

#[derive(Serialize)]
pub struct LineCoverage {
    /// The line's number, starting at 0.
    pub line: u32,
    pub runs: u64,
    /// For a conditional jump, how often it was taken and how often it was not.
    pub ways: Option<[u64; 2]>,
}
