//! Gathers the facts about a frontend's command that has exited.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{MISNAMED, STDERR, STDOUT, WRITTEN};
use hackbuild_engine::graph::Outcome;
use hackbuild_project::{Frontend, Source};

use super::error_output;
use super::facts::{FailedRun, FrontendError, FrontendErrorKind, RunSymptom, TranslationStep};
use crate::result::ToolOutput;

pub(super) struct FinishedCommand<'a> {
    pub frontend: &'a Frontend,
    pub outcome: &'a Outcome,
    /// The sources that the command was given, by their paths in the working folder.
    pub sources: &'a BTreeMap<String, Source>,
}

impl FinishedCommand<'_> {
    /// Records that the command made `results`.
    pub fn translation_step(&self, results: &[Source]) -> TranslationStep {
        let messages = if self.frontend.config.prints_result() {
            self.stream(STDERR)
        } else {
            self.messages()
        };
        let path = |source: &Source| source.path.clone();
        TranslationStep {
            frontend: self.frontend.name.clone(),
            sources: self.sources.values().map(path).collect(),
            results: results.iter().map(path).collect(),
            output: ToolOutput::tail_of(&messages),
            unlisted_files: self.frontend.left_out.unlisted.clone(),
        }
    }

    /// Returns the error for a `run` command that exited with a status other than 0.
    pub fn exit_error(&self) -> FrontendError {
        self.error(RunSymptom::Exited {
            status: self.outcome.status,
            wrote_result: written_files(self.outcome).any(|(_, blob)| !blob.bytes().is_empty()),
        })
    }

    /// Returns the error for a `run` command that exited with status 0 and did not make the file
    /// `expected`. This is common, because many tools catch an error, print it and exit normally.
    pub fn missing_result_error(&self, expected: String) -> FrontendError {
        if self.frontend.config.prints_result() {
            return self.error(RunSymptom::PrintedNothing);
        }
        let mut written = Vec::new();
        for (path, blob) in written_files(self.outcome) {
            if path.ends_with(&expected) && blob.bytes().trim_ascii().is_empty() {
                return self.error(RunSymptom::EmptyResult { expected });
            }
            written.push(path.to_owned());
        }
        for name in self.outcome.outputs.keys() {
            if let Some(path) = name.strip_prefix(MISNAMED) {
                written.push(path.to_owned());
            }
        }
        self.error(RunSymptom::MissingResult { expected, written })
    }

    pub fn error(&self, symptom: RunSymptom) -> FrontendError {
        let messages = self.messages();
        // Only the project's own frontend can be given more files by editing `hackbuild.toml`.
        let is_projects_own = self.frontend.supplied_from().is_none();
        let run = FailedRun {
            symptom,
            output: ToolOutput::tail_of(&messages),
            error: error_output::find_error(&messages, &self.known_files()),
            may_lack_input: is_projects_own && error_output::mentions_missing_file(&messages),
            unlisted_files: self.frontend.left_out.unlisted.clone(),
            compiled_files: self.frontend.left_out.compiled.clone(),
        };
        FrontendError::new(self.frontend, FrontendErrorKind::Failed(Box::new(run)))
    }

    /// Returns the command's standard error, or its standard output if standard error is blank.
    fn messages(&self) -> Cow<'_, str> {
        let stderr = self.stream(STDERR);
        if stderr.trim().is_empty() {
            self.stream(STDOUT)
        } else {
            stderr
        }
    }

    fn stream(&self, name: &str) -> Cow<'_, str> {
        match self.outcome.outputs.get(name) {
            Some(blob) => blob.text(),
            None => Cow::Borrowed(""),
        }
    }

    /// Returns the frontend's own files and the sources, by their paths in the working folder.
    fn known_files(&self) -> BTreeMap<String, Source> {
        let folder = self.frontend.supplied_from().unwrap_or_default();
        let mut files = BTreeMap::new();
        for (path, blob) in self.frontend.inputs.iter().flatten() {
            let shown = format!("{folder}{path}");
            let source = Source::new(self.frontend.origin(), shown, blob.clone());
            files.insert(path.clone(), source);
        }
        files.extend(self.sources.clone());
        files
    }
}

/// Returns the files that a command wrote, by their paths in the working folder.
pub(super) fn written_files(outcome: &Outcome) -> impl Iterator<Item = (&str, &Blob)> {
    outcome
        .outputs
        .iter()
        .filter_map(|(name, blob)| Some((name.strip_prefix(WRITTEN)?, blob)))
}
