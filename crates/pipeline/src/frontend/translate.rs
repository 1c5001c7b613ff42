//! The `frontend` stage, which runs a frontend's `run` command on the sources of one program.

use std::collections::BTreeMap;
use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{Action, OutputFilter, STDOUT};
use hackbuild_engine::graph::{Outcome, SourceName, Stage};
use hackbuild_engine::publish::{BUILD, Closure};
use hackbuild_formats::limits::SOURCE_BYTES;
use hackbuild_formats::profile::Profile;
use hackbuild_formats::vm;
use hackbuild_project::{Frontend, Origin, Problem, Source, Translation};
use serde::Serialize;

use super::facts::{FrontendError, FrontendErrorKind, Provenance};
use super::finished::{FinishedCommand, written_files};
use super::layout::SourceLayout;
use super::tool::BuiltFiles;
use super::{FrontendNodes, Generated, bootstrap, command};
use crate::artifact::Artifact;
use crate::destination::Destination;
use crate::environment::{Context, Environment, Handle, Needs, Resolved, RunActions, StageInfo};
use crate::publish::file_list;
use crate::purity;
use crate::result::{Location, Stopped};
use crate::vm::with_texts;

#[derive(Serialize)]
pub(crate) struct Translate {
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
        for (in_key, source) in SourceLayout::new(&self.translation, &[]).sources {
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
        let (generated, closure) = self.translate(&inputs.earlier, &inputs.tool, context)?;
        context.attach(Artifact::Generated(closure.into()));
        Ok(generated)
    }
}

impl Translate {
    /// Runs the frontend. Returns what it made, and the same files in the form to publish.
    pub fn translate(
        &self,
        earlier: &[Arc<Generated>],
        tool: &Resolved<FrontendNodes>,
        context: &Context,
    ) -> Result<(Generated, Closure), Stopped> {
        let mut more_sources: Vec<_> = earlier.iter().flat_map(|run| &run.files).collect();
        more_sources.extend(self.needed_library(&more_sources));
        let layout = SourceLayout::new(&self.translation, &more_sources);
        let action = self.action(&layout, tool.build.as_deref(), context)?;
        let command = action.arguments.clone();
        let outcome = context.perform_for_frontend(tool.files.id, action)?;
        let run = FinishedCommand {
            frontend: self.frontend(),
            command: &command,
            outcome: &outcome,
            sources: &layout.sources,
        };
        let results = self.checked_results(&layout, &run)?;
        let (files, closure) = self.as_published(results);

        let mut provenance = Provenance::default();
        let mut warnings = Vec::new();
        for earlier in earlier {
            provenance.extend(&earlier.provenance);
            warnings.extend_from_slice(&earlier.warnings);
        }
        let mut step = run.translation_step(&files);
        step.unwanted_bootstrap = unwanted_bootstrap(&layout, &files[0]);
        provenance.steps.push(step);
        if layout.argument == self.translation.name() {
            warnings.extend(self.misplaced_result(&layout, &outcome, &files));
        }
        let generated = Generated {
            files,
            sources: layout.sources.into_values().collect(),
            provenance,
            warnings,
        };
        Ok((generated, closure))
    }

    /// Returns the classes of the library that the program calls and lacks.
    fn needed_library(&self, generated: &[&Source]) -> Vec<&Source> {
        let Translation {
            sources, library, ..
        } = &self.translation;
        if library.is_empty() {
            return Vec::new();
        }
        let mut files: Vec<_> = sources
            .iter()
            .chain(generated.iter().copied())
            .cloned()
            .collect();
        let own_count = files.len();
        files.extend_from_slice(library);
        let needed = with_texts(&files, |texts| {
            let (own, library) = texts.split_at(own_count);
            vm::needed_classes(own, library)
        });
        needed
            .into_iter()
            .map(|position| &library[position])
            .collect()
    }

    fn frontend(&self) -> &Frontend {
        &self.translation.frontend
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
        let config = &frontend.config;
        let result_path = layout.result_path();
        let mut files = frontend.inputs.clone().unwrap_or_default();
        for (path, blob) in built.into_iter().flat_map(BuiltFiles::files) {
            files.insert(path.to_owned(), blob.clone());
        }
        let workdir = config.working_folder();
        if config.result_path().is_some()
            && let Some(old_result) = files.get_mut(&format!("{workdir}{result_path}"))
        {
            // The file is left over from a run by hand. It is emptied rather than removed, because
            // some tools insist that it exists.
            *old_result = Blob::new("");
        } else {
            files.remove(&format!("{workdir}{}", layout.result_name()));
        }
        if frontend.is_analyzer() {
            // Files of these names may be the expected results, which the tool must not see.
            let name = self.translation.name();
            let expected = [format!("{name}.xml"), format!("{name}T.xml")];
            files.retain(|path, _| {
                !expected
                    .iter()
                    .any(|name| path.rsplit('/').next() == Some(name))
            });
        }
        let top_of_sources = layout
            .folder
            .split_once('/')
            .map_or(&*layout.argument, |(top, _)| top);
        for own_file in files.keys() {
            if let Some(path) = own_file.strip_prefix(&workdir)
                && path.split('/').next() == Some(top_of_sources)
            {
                let clash = FrontendErrorKind::NameClash {
                    own_file: own_file.clone(),
                    source: layout.argument.clone(),
                };
                return Err(FrontendError::new(frontend, clash));
            }
        }
        for (path, source) in &layout.sources {
            files.insert(path.clone(), source.blob.clone());
        }

        let wanted = if config.makes_one_file() {
            OutputFilter::Name(result_path)
        } else {
            OutputFilter::Extension(config.to.clone())
        };
        let mut action = command::action(frontend, layout.command(), files, wanted, context)?;
        action.is_pure = if config.prints_result() {
            purity::of_printing_tool
        } else {
            purity::of_user_tool
        };
        Ok(action)
    }

    /// Returns the files that the frontend made, by name, if it succeeded and they can be used.
    fn checked_results(
        &self,
        layout: &SourceLayout,
        run: &FinishedCommand,
    ) -> Result<BTreeMap<String, Blob>, Stopped> {
        if run.outcome.status != 0 {
            return Err(run.exit_error().into());
        }
        let results = self.results(layout, run.outcome)?;
        if let Some(expected) = self.absent_result(layout, &results) {
            return Err(run.missing_result_error(expected).into());
        }
        for (name, blob) in &results {
            if blob.bytes().len() > SOURCE_BYTES {
                let kind = FrontendErrorKind::ResultTooLarge(name.clone());
                return Err(FrontendError::new(self.frontend(), kind).into());
            }
        }
        Ok(results)
    }

    /// Returns the name of a file that the frontend should have made and has not.
    fn absent_result(
        &self,
        layout: &SourceLayout,
        results: &BTreeMap<String, Blob>,
    ) -> Option<String> {
        let config = &self.frontend().config;
        let is_blank = |blob: &Blob| blob.bytes().trim_ascii().is_empty();
        let has_nothing = results.values().all(is_blank);
        if config.makes_one_file() || config.prints_result() {
            return has_nothing.then(|| layout.result_path());
        }
        let sources = layout.sources.values();
        let mut expected = sources.map(|source| format!("{}.{}", source.stem(), config.to));
        if has_nothing {
            expected.next()
        } else if config.job() == ["jack", "vm"] {
            // Each Jack file is one class, and each class has a file of VM code.
            expected.find(|name| !results.keys().any(|own| own.eq_ignore_ascii_case(name)))
        } else {
            None
        }
    }

    /// Collects the results from the working folder and from the folder of the sources. If both
    /// have a file of the same name, the file beside the sources wins.
    fn results(
        &self,
        layout: &SourceLayout,
        outcome: &Outcome,
    ) -> Result<BTreeMap<String, Blob>, Stopped> {
        let config = &self.frontend().config;
        let mut results = BTreeMap::new();
        if config.prints_result() {
            results.insert(layout.result_name(), outcome.output(STDOUT)?.clone());
            return Ok(results);
        }
        let workdir = config.working_folder();
        let result_path = layout.result_path();
        let folders = match config.result_path() {
            Some(_) => vec![result_path.trim_end_matches(|c| c != '/').to_owned()],
            None => {
                let name = format!("{}/", self.translation.name());
                let parent = layout.folder.strip_suffix(&name).unwrap_or_default();
                vec![String::new(), parent.to_owned(), layout.folder.clone()]
            }
        };
        for folder in folders {
            for (path, blob) in written_files(outcome) {
                if let Some(name) = path.strip_prefix(&format!("{workdir}{folder}"))
                    && !name.contains('/')
                {
                    let is_at_given_path =
                        config.result_path().is_some() && path == format!("{workdir}{result_path}");
                    let name = if config.makes_one_file() || is_at_given_path {
                        layout.result_name()
                    } else {
                        name.to_owned()
                    };
                    results.insert(name, blob.clone());
                }
            }
        }
        Ok(results)
    }

    /// Returns the folder in which reports show the results.
    pub fn shown_folder(&self) -> String {
        match self.frontend().supplied_from() {
            None => format!("{BUILD}/{}", self.destination().folder()),
            // The results of a frontend from outside the project are never written to disk.
            Some(folder) => format!("{folder}(made)"),
        }
    }

    pub fn destination(&self) -> Destination {
        Destination::of_translation(&self.translation, self.profile)
    }

    /// Returns the results as sources for the next stage, and in the form to publish.
    fn as_published(&self, results: BTreeMap<String, Blob>) -> (Vec<Source>, Closure) {
        let mut closure = self.destination().files(results);
        let shown_folder = self.shown_folder();
        let mut sources = Vec::new();
        for file in &closure.files {
            let path = format!("{shown_folder}/{}", file.name);
            sources.push(Source::new(Origin::Generated, path, file.blob.clone()));
        }
        if !self.frontend().config.makes_one_file() {
            closure.files.push(file_list(&closure.files));
        }
        (sources, closure)
    }

    /// Returns a warning if a frontend that was given a folder wrote one of its `results` beside
    /// that folder. hackbuild accepts such a result, but the course's tools would not find it.
    fn misplaced_result(
        &self,
        layout: &SourceLayout,
        outcome: &Outcome,
        results: &[Source],
    ) -> Option<Problem> {
        let config = &self.frontend().config;
        if config.output.is_some() || config.uses("{output}") {
            return None;
        }
        let folder = self.translation.name();
        for result in results {
            let name = result.path.rsplit('/').next().unwrap_or_default();
            let expected = format!("{folder}/{name}");
            let full_path = format!("{}{}{name}", config.working_folder(), layout.folder);
            if !written_files(outcome).any(|(path, _)| path == full_path) {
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

/// Returns the place at which `assembly` calls `Sys.init`, if the VM program has no such function
/// and does not call it either.
fn unwanted_bootstrap(layout: &SourceLayout, assembly: &Source) -> Option<Location> {
    let calls_sys_init = |source: &Source| source.blob.text().contains("call Sys.init");
    if !layout.wants_no_bootstrap() || layout.sources.values().any(calls_sys_init) {
        return None;
    }
    let line = bootstrap::call_of_sys_init(&assembly.blob.text())?;
    Some(Location::of_line(assembly, line))
}
