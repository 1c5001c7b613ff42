//! The nodes that all the runs of one frontend have in common: its files, and its build.

use std::collections::BTreeMap;
use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{Action, OutputFilter, Program};
use hackbuild_engine::graph::{Id, Outcome, Owner, SourceName, Stage};
use hackbuild_project::Frontend;
use serde::Serialize;

use super::command;
use super::facts::{FrontendError, FrontendErrorKind, RunSymptom};
use super::finished::{FinishedCommand, written_files};
use crate::environment::{
    Context, Environment, Handle, Needs, Node, Resolved, RunActions, StageInfo, UNCACHED_STAGE,
    file_output,
};
use crate::result::Stopped;

pub const BUILD_STAGE: &str = "frontend-build";
pub const WARM_UP_STAGE: &str = "frontend-warm-up";

dependencies! {
    /// The nodes that every run of a frontend depends on.
    pub struct FrontendNodes in Environment {
        files: Handle<FrontendFiles>,
        /// This is `None` if the frontend has no `build` command.
        build: Option<Handle<BuiltFiles>>,
    }
}

impl FrontendNodes {
    pub fn plan(owner: &Owner, frontend: &Arc<Frontend>) -> Self {
        let files = Handle::new(owner, ReadFrontend(frontend.clone()), ());
        let warm_up = if WarmUp::is_useful_for(frontend) {
            Some(Handle::new(owner, WarmUp, files.clone()))
        } else {
            None
        };
        let build = if frontend.config.build.is_empty() {
            None
        } else {
            let inputs = BuildInputs {
                files: files.clone(),
                warm_up,
            };
            Some(Handle::restorable(owner, BuildFrontend, inputs))
        };
        Self { files, build }
    }

    /// Returns every node that the runs of the frontend have in common.
    pub fn all(&self) -> Vec<Arc<Node>> {
        let mut nodes = vec![self.files.node().clone()];
        nodes.extend(self.build.iter().map(|build| build.node().clone()));
        nodes
    }
}

/// A frontend whose files could all be read.
pub struct FrontendFiles {
    pub(super) frontend: Arc<Frontend>,
    /// The id of the node that gave this output, which identifies this version of the frontend.
    pub(super) id: Id,
}

/// Passes on the files that a frontend is made of, or fails if they could not be loaded.
#[derive(Serialize)]
struct ReadFrontend(Arc<Frontend>);

impl Stage<Environment> for ReadFrontend {
    type Inputs = ();
    type Output = FrontendFiles;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        match &self.0.inputs {
            Ok(files) => files.keys().map(|path| SourceName::same(path)).collect(),
            Err(_) => Vec::new(),
        }
    }

    fn run(&self, _: (), context: &Context) -> Result<FrontendFiles, Stopped> {
        let frontend = &self.0;
        if let Err(cause) = &frontend.inputs {
            let kind = FrontendErrorKind::UnreadableInputs(cause.clone());
            return Err(FrontendError::new(frontend, kind).into());
        }
        Ok(FrontendFiles {
            frontend: frontend.clone(),
            id: context.node().id,
        })
    }
}

file_output! {
    /// The files that a frontend's `build` command wrote.
    BuiltFiles
}

/// Runs a frontend's `build` command.
#[derive(Serialize)]
struct BuildFrontend;

dependencies! {
    pub struct BuildInputs in Environment {
        files: Handle<FrontendFiles>,
        warm_up: Option<Handle<BuildCache>>,
    }
}

impl Stage<Environment> for BuildFrontend {
    type Inputs = BuildInputs;
    type Output = BuiltFiles;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some(BUILD_STAGE),
            cost: 600,
            needs: Needs::FRONTEND,
        }
    }

    fn run(&self, inputs: Resolved<BuildInputs>, context: &Context) -> Result<BuiltFiles, Stopped> {
        let mut action = inputs.files.build_action(OutputFilter::All, context)?;
        if let (Program::User(tool), Some(cache)) = (&mut action.program, &inputs.warm_up) {
            for (path, blob) in written_files(&cache.0) {
                tool.build_cache.insert(path.into(), blob.clone());
            }
        }
        Ok(BuiltFiles(inputs.files.build(action, context)?))
    }
}

impl BuiltFiles {
    /// Returns the files by their paths from the top of the frontend's files.
    pub fn files(&self) -> impl Iterator<Item = (&str, &Blob)> {
        written_files(&self.0)
    }
}

/// What Cargo or Go kept in its build cache during a warm-up.
pub struct BuildCache(Outcome);

/// Builds a frontend in order to fill the build cache of Cargo or Go with its dependencies.
///
/// The key covers the manifests and none of the source, so an edit to the source finds the cache of
/// an earlier version. That is safe because the cache cannot change the result of a build.
#[derive(Serialize)]
struct WarmUp;

impl WarmUp {
    const MANIFESTS: [&str; 4] = ["Cargo.lock", "Cargo.toml", "go.mod", "go.sum"];

    /// A supplied frontend is built only once, and must share nothing with any other frontend.
    fn is_useful_for(frontend: &Frontend) -> bool {
        let programs = &frontend.requirements.programs;
        let has_dependencies = !frontend.config.dependencies.is_empty();
        // Go has to compile its standard library too.
        frontend.supplied_from().is_none()
            && (programs.contains("go") || (programs.contains("cargo") && has_dependencies))
    }
}

impl Stage<Environment> for WarmUp {
    type Inputs = Handle<FrontendFiles>;
    type Output = BuildCache;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some(WARM_UP_STAGE),
            cost: 600,
            needs: Needs::FRONTEND,
        }
    }

    fn run(&self, files: Arc<FrontendFiles>, context: &Context) -> Result<BuildCache, Stopped> {
        let mut action = files.build_action(OutputFilter::BuildCache, context)?;
        let is_manifest = |(path, _): &(String, Blob)| {
            Self::MANIFESTS.contains(&path.rsplit('/').next().unwrap_or_default())
        };
        (action.inputs, action.hints) = action.inputs.into_iter().partition(is_manifest);
        action.stays_local = true;
        Ok(BuildCache(files.build(action, context)?))
    }
}

impl FrontendFiles {
    fn build_action(
        &self,
        wanted: OutputFilter,
        context: &Context,
    ) -> Result<Action, FrontendError> {
        let frontend = &*self.frontend;
        let files = frontend.inputs.clone().unwrap_or_default();
        command::action(frontend, frontend.build_command(), files, wanted, context)
    }

    fn build(&self, action: Action, context: &Context) -> Result<Outcome, Stopped> {
        let outcome = context.perform_for_frontend(self.id, action)?;
        if outcome.status != 0 {
            let build = FinishedCommand {
                frontend: &self.frontend,
                command: &self.frontend.config.build,
                outcome: &outcome,
                sources: &BTreeMap::new(),
            };
            return Err(build.error(RunSymptom::BuildFailed).into());
        }
        Ok(outcome)
    }
}
