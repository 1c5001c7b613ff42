//! Runs *frontends*, which are the user's own tools, such as a VM translator or an assembler.
//!
//! A frontend is built once, by the `frontend-build` stage in [`tool`]. It is then run on the
//! sources of each program, by the `frontend` stage in [`translate`]. The result of one frontend
//! can be the source of another, as when a compiler feeds a VM translator.

pub mod bootstrap;
mod command;
mod error_output;
pub mod facts;
mod finished;
mod layout;
mod missing;
pub mod programs;
mod tool;
mod translate;
pub mod trial;

use std::sync::Arc;

use hackbuild_engine::graph::Owner;
use hackbuild_project::{Frontend, Problem, Source, Translation};

use self::facts::Provenance;
pub use self::tool::{BUILD_STAGE, BuiltFiles, FrontendNodes, WARM_UP_STAGE};
pub(crate) use self::translate::Translate;
use self::translate::TranslateInputs;
use crate::environment::Handle;
use crate::kinds::TestContext;

/// The result of running a frontend on the sources of one program.
pub struct Generated {
    /// The files that the frontend made, each with the path at which it is published. A frontend
    /// that makes assembly or machine code makes exactly one file.
    pub files: Vec<Source>,
    /// The files that the frontend was given.
    pub sources: Vec<Source>,
    pub provenance: Provenance,
    /// Warnings about the behaviour of this frontend and of the frontends that ran before it.
    pub warnings: Vec<Problem>,
}

impl Generated {
    pub(crate) fn vm_sources(&self) -> Vec<Source> {
        let is_vm_code = |source: &&Source| source.path.to_lowercase().ends_with(".vm");
        self.sources.iter().filter(is_vm_code).cloned().collect()
    }

    /// Returns the only file of a frontend that makes assembly or machine code.
    pub fn first_file(&self) -> &Source {
        self.files
            .first()
            .expect("a frontend that makes no file is an error")
    }
}

/// Plans one run of a frontend, after the runs that make its sources.
pub fn plan(test: &TestContext, translation: &Translation) -> Handle<Generated> {
    let mut earlier = Vec::new();
    for earlier_translation in &translation.earlier {
        earlier.push(plan(test, earlier_translation));
    }
    let tool = plan_tool(test, &translation.frontend);
    let stage = Translate {
        translation: translation.clone(),
        profile: test.spec.profile,
    };
    Handle::new(&test.owner, stage, TranslateInputs { earlier, tool })
}

/// Plans the nodes that every run of `frontend` depends on.
pub fn plan_tool(test: &TestContext, frontend: &Arc<Frontend>) -> FrontendNodes {
    match frontend.supplied_from() {
        None => test.shared.frontends[&frontend.name].clone(),
        // A shared node stays in memory until the round ends. There can be hundreds of frontends
        // from outside the project, so only the project's own frontends are shared nodes.
        Some(_) => FrontendNodes::plan(&common_owner(frontend), frontend),
    }
}

/// Returns an owner for nodes that all the tests of `frontend` plan alike, and that are kept only
/// while some test needs them.
pub fn common_owner(frontend: &Frontend) -> Owner {
    Owner::Test(match frontend.supplied_from() {
        Some(folder) => format!("({} frontend in {folder})", frontend.name).into(),
        None => format!("({} frontend)", frontend.name).into(),
    })
}
