//! The nodes that all the runs of one frontend have in common: its files, and its build.

use std::collections::BTreeMap;
use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::graph::{Id, Owner, SourceName, Stage};
use hackbuild_project::Frontend;
use serde::Serialize;

use super::command;
use super::facts::{FrontendError, FrontendErrorKind, RunSymptom};
use super::finished::FinishedCommand;
use crate::environment::{
    Context, Environment, Handle, Needs, RunActions, StageInfo, UNCACHED_STAGE, file_output,
};
use crate::result::Stopped;

pub const BUILD_STAGE: &str = "frontend-build";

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
        let build = if frontend.config.build.is_empty() {
            None
        } else {
            Some(Handle::restorable(owner, BuildFrontend, files.clone()))
        };
        Self { files, build }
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

impl Stage<Environment> for BuildFrontend {
    type Inputs = Handle<FrontendFiles>;
    type Output = BuiltFiles;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some(BUILD_STAGE),
            cost: 600,
            needs: Needs::FRONTEND,
        }
    }

    fn run(&self, tool: Arc<FrontendFiles>, context: &Context) -> Result<BuiltFiles, Stopped> {
        let frontend = &*tool.frontend;
        let files = frontend.inputs.clone().unwrap_or_default();
        let action = command::action(frontend, frontend.config.build.clone(), files, context)?;
        let outcome = context.perform_for_frontend(tool.id, action)?;
        if outcome.status != 0 {
            let build = FinishedCommand {
                frontend,
                outcome: &outcome,
                sources: &BTreeMap::new(),
            };
            return Err(build.error(RunSymptom::BuildFailed).into());
        }
        Ok(BuiltFiles(outcome))
    }
}
