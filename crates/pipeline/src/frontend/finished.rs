//! Gathers the facts about a frontend's command that has exited.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{MISNAMED, STDERR, STDOUT, WRITTEN};
use hackbuild_engine::files::relative;
use hackbuild_engine::graph::Outcome;
use hackbuild_project::{Frontend, Source};

use super::command::resolve;
use super::error_output;
use super::facts::{
    FailedRun, FrontendError, FrontendErrorKind, MissingThing, RunSymptom, TranslationStep,
};
use super::missing::{self, FailedCommand};
use crate::result::ToolOutput;

pub(super) struct FinishedCommand<'a> {
    pub frontend: &'a Frontend,
    /// The command, with its placeholders filled in.
    pub command: &'a [String],
    pub outcome: &'a Outcome,
    /// The sources that the command was given, by their paths from the top of the frontend's files.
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
            unwanted_bootstrap: None,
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
        let workdir = self.frontend.config.working_folder();
        for path in &mut written {
            *path = relative(Path::new(&workdir), Path::new(path));
        }
        self.error(RunSymptom::MissingResult { expected, written })
    }

    pub fn error(&self, symptom: RunSymptom) -> FrontendError {
        let files = self.known_files();
        let workdir = self.frontend.config.working_folder();
        let find_error = |text: &str| error_output::find_error(text, &files, &workdir);
        let mut messages = self.stream(STDERR);
        let mut error = find_error(&messages);
        // Some tools print their errors on standard output, and only noise on standard error.
        if error.is_none() {
            error = find_error(&self.stream(STDOUT));
            messages = self.messages();
        }
        let run = FailedRun {
            symptom,
            output: ToolOutput::tail_of(&messages),
            error,
            is_supplied: self.frontend.supplied_from().is_some(),
            missing: self.missing_thing(&messages, &files),
            unlisted_files: self.frontend.left_out.unlisted.clone(),
            compiled_files: self.frontend.left_out.compiled.clone(),
        };
        FrontendError::new(self.frontend, FrontendErrorKind::Failed(Box::new(run)))
    }

    fn missing_thing(
        &self,
        messages: &str,
        files: &BTreeMap<String, Source>,
    ) -> Option<MissingThing> {
        let workdir = self.frontend.config.working_folder();
        let names_sources = |word: &&String| {
            let path = resolve(&workdir, word);
            path.len() > workdir.len()
                && self
                    .sources
                    .keys()
                    .any(|source| Path::new(source).starts_with(&path))
        };
        let command = FailedCommand {
            words: self.command,
            unlisted_words: &self.frontend.left_out.named,
            is_given: &|word| files.contains_key(&resolve(&workdir, word)),
            source_argument: self.command.iter().find(names_sources).map(String::as_str),
        };
        missing::find(messages, &command)
    }

    /// Returns the command's standard output, followed by its standard error.
    fn messages(&self) -> Cow<'_, str> {
        format!("{}\n{}", self.stream(STDOUT), self.stream(STDERR)).into()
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
            let source = Source::new(self.frontend.origin, shown, blob.clone());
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
