//! The `frontend` stage, which runs a frontend's `run` command on the sources of one program.

use std::collections::BTreeMap;
use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{Action, OutputFilter, Program, STDOUT};
use hackbuild_engine::graph::{Outcome, SourceName, Stage};
use hackbuild_engine::publish::BUILD;
use hackbuild_formats::limits::SOURCE_BYTES;
use hackbuild_formats::profile::Profile;
use hackbuild_project::{Frontend, Origin, Problem, Source, Translation};
use serde::Serialize;

use super::facts::{FrontendError, FrontendErrorKind, Provenance};
use super::finished::{FinishedCommand, written_files};
use super::tool::BuiltFiles;
use super::{FrontendNodes, Generated, command};
use crate::artifact::Artifact;
use crate::destination::Destination;
use crate::environment::{Context, Environment, Handle, Needs, Resolved, RunActions, StageInfo};
use crate::publish::file_list;
use crate::purity;
use crate::result::Stopped;

#[derive(Serialize)]
pub(super) struct Translate {
    pub translation: Translation,
    pub profile: Profile,
}

dependencies! {
    pub struct TranslateInputs in Environment {
        /// The runs of other frontends that make some of the sources.
        earlier: Vec<Handle<Generated>>,
        tool: FrontendNodes,
    }
}

/// Where a program's sources are put in the frontend's working folder.
struct SourceLayout {
    /// The text that replaces `{source}` in the command. It names the only source, or else a folder
    /// that holds all the sources.
    argument: String,
    /// The sources, by their paths in the working folder.
    sources: BTreeMap<String, Source>,
}

impl Stage<Environment> for Translate {
    type Inputs = TranslateInputs;
    type Output = Generated;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("frontend"),
            cost: 30,
            needs: Needs::FRONTEND,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        let mut names = Vec::new();
        for (in_key, source) in self.lay_out(&[]).sources {
            let shown = source.path;
            names.push(SourceName { in_key, shown });
        }
        names
    }

    fn run(
        &self,
        inputs: Resolved<TranslateInputs>,
        context: &Context,
    ) -> Result<Generated, Stopped> {
        let layout = self.lay_out(&inputs.earlier);
        let action = self.action(&layout, inputs.tool.build.as_deref(), context)?;
        let outcome = context.perform_for_frontend(inputs.tool.files.id, action)?;
        let run = FinishedCommand {
            frontend: self.frontend(),
            outcome: &outcome,
            sources: &layout.sources,
        };
        let results = self.checked_results(&run)?;
        let files = self.publish(results, context);

        let mut provenance = Provenance::default();
        let mut warnings = Vec::new();
        for earlier in &inputs.earlier {
            provenance.extend(&earlier.provenance);
            warnings.extend_from_slice(&earlier.warnings);
        }
        provenance.steps.push(run.translation_step(&files));
        let was_given_a_folder = layout.argument == self.translation.name();
        if was_given_a_folder {
            warnings.extend(self.misplaced_result(&outcome, &files));
        }
        Ok(Generated {
            files,
            provenance,
            warnings,
        })
    }
}

impl Translate {
    fn frontend(&self) -> &Frontend {
        &self.translation.frontend
    }

    /// Returns the name of the file that the frontend should make, which replaces `{output}`.
    fn result_name(&self) -> String {
        format!("{}.{}", self.translation.name(), self.frontend().config.to)
    }

    /// Returns whether the frontend makes one file for the whole program. A compiler that feeds
    /// another frontend instead makes one file for each source.
    fn makes_one_file(&self) -> bool {
        matches!(&*self.frontend().config.to, "asm" | "hack")
    }

    /// Lays out the sources as the course's tools expect them. A file that an earlier frontend made
    /// replaces a source that has the same stem.
    fn lay_out(&self, earlier: &[Arc<Generated>]) -> SourceLayout {
        let name = self.translation.name();
        let extension = &self.frontend().config.from;
        let generated = earlier.iter().flat_map(|generated| &generated.files);
        let mut by_stem = BTreeMap::new();
        for source in self.translation.sources.iter().chain(generated) {
            by_stem.insert(source.stem(), source);
        }

        let is_single_file =
            by_stem.len() == 1 && by_stem.keys().all(|stem| stem.eq_ignore_ascii_case(name));
        let argument = if is_single_file {
            format!("{name}.{extension}")
        } else {
            name.to_owned()
        };
        let mut sources = BTreeMap::new();
        for (stem, source) in by_stem {
            let path = if is_single_file {
                argument.clone()
            } else {
                format!("{name}/{stem}.{extension}")
            };
            sources.insert(path, source.clone());
        }
        SourceLayout { argument, sources }
    }

    /// Returns the action that runs the frontend in a folder that holds its own files, the files
    /// that its build wrote, and the sources.
    fn action(
        &self,
        layout: &SourceLayout,
        built: Option<&BuiltFiles>,
        context: &Context,
    ) -> Result<Action, FrontendError> {
        let frontend = self.frontend();
        let result_name = self.result_name();
        let mut files = frontend.inputs.clone().unwrap_or_default();
        if let Some(built) = built {
            for (path, blob) in written_files(&built.0) {
                files.insert(path.to_owned(), blob.clone());
            }
        }
        for path in files.keys() {
            if path.split('/').next() == Some(&layout.argument) || *path == result_name {
                let clash = FrontendErrorKind::NameClash {
                    own_file: path.clone(),
                    source: layout.argument.clone(),
                };
                return Err(FrontendError::new(frontend, clash));
            }
        }
        for (path, source) in &layout.sources {
            files.insert(path.clone(), source.blob.clone());
        }

        let mut words = Vec::new();
        for word in &frontend.config.run {
            let word = word.replace("{source}", &layout.argument);
            words.push(word.replace("{output}", &result_name));
        }
        let mut action = command::action(frontend, words, files, context)?;
        if let Program::User(tool) = &mut action.program {
            tool.wanted = if self.makes_one_file() {
                OutputFilter::Name(result_name)
            } else {
                OutputFilter::Extension(frontend.config.to.clone())
            };
        }
        action.is_pure = if frontend.config.prints_result() {
            purity::of_printing_tool
        } else {
            purity::of_user_tool
        };
        Ok(action)
    }

    /// Returns the files that the frontend made, by name, if it succeeded and they can be used.
    fn checked_results(&self, run: &FinishedCommand) -> Result<BTreeMap<String, Blob>, Stopped> {
        if run.outcome.status != 0 {
            return Err(run.exit_error().into());
        }
        let results = self.results(run.outcome)?;
        let is_blank = |blob: &Blob| blob.bytes().trim_ascii().is_empty();
        if results.values().all(is_blank) {
            return Err(run.missing_result_error(self.result_name()).into());
        }
        for (name, blob) in &results {
            if blob.bytes().len() > SOURCE_BYTES {
                let kind = FrontendErrorKind::ResultTooLarge(name.clone());
                return Err(FrontendError::new(self.frontend(), kind).into());
            }
        }
        Ok(results)
    }

    /// Collects the results from the working folder and from the folder of the sources. If both
    /// have a file of the same name, the file beside the sources wins.
    fn results(&self, outcome: &Outcome) -> Result<BTreeMap<String, Blob>, Stopped> {
        let mut results = BTreeMap::new();
        if self.frontend().config.prints_result() {
            results.insert(self.result_name(), outcome.output(STDOUT)?.clone());
            return Ok(results);
        }
        let source_folder = format!("{}/", self.translation.name());
        for folder in ["", &source_folder] {
            for (path, blob) in written_files(outcome) {
                if let Some(name) = path.strip_prefix(folder)
                    && !name.contains('/')
                {
                    results.insert(name.to_owned(), blob.clone());
                }
            }
        }
        Ok(results)
    }

    /// Offers the results for publishing, and returns them as sources for the next stage.
    fn publish(&self, results: BTreeMap<String, Blob>, context: &Context) -> Vec<Source> {
        let destination = Destination::of_translation(&self.translation, self.profile);
        let mut closure = destination.files(results);
        let shown_folder = match self.frontend().supplied_from() {
            None => format!("{BUILD}/{}", closure.folder),
            // The results of a frontend from outside the project are never written to disk.
            Some(folder) => format!("{folder}(made)"),
        };
        let mut sources = Vec::new();
        for file in &closure.files {
            let path = format!("{shown_folder}/{}", file.name);
            sources.push(Source::new(Origin::Generated, path, file.blob.clone()));
        }
        if !self.makes_one_file() {
            closure.files.push(file_list(&closure.files));
        }
        context.attach(Artifact::Generated(closure.into()));
        sources
    }

    /// Returns a warning if a frontend that was given a folder wrote one of its `results` beside
    /// that folder. hackbuild accepts such a result, but the course's tools would not find it.
    fn misplaced_result(&self, outcome: &Outcome, results: &[Source]) -> Option<Problem> {
        let config = &self.frontend().config;
        let is_told_where = config.run.iter().any(|word| word.contains("{output}"));
        if config.prints_result() || is_told_where {
            return None;
        }
        let folder = self.translation.name();
        for result in results {
            let name = result.path.rsplit('/').next().unwrap_or_default();
            let expected = format!("{folder}/{name}");
            if !written_files(outcome).any(|(path, _)| path == expected) {
                let message = format!(
                    "[frontend.{}] wrote {name} beside the folder {folder}, and not in it",
                    self.frontend().name
                );
                let hint = format!("the course's tools look for {expected}");
                return Some(result.problem(1, message).warning().hint(hint));
            }
        }
        None
    }
}
