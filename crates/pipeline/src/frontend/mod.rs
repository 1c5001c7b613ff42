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

use hackbuild_engine::graph::Owner;
use hackbuild_project::{Problem, Source, Translation};

use self::facts::Provenance;
pub use self::tool::{BUILD_STAGE, BuiltFiles, FrontendNodes, WARM_UP_STAGE};
use self::translate::{Translate, TranslateInputs};
use crate::environment::Handle;
use crate::kinds::TestContext;

/// The result of running a frontend on the sources of one program.
pub struct Generated {
    /// The files that the frontend made, each with the path at which it is published. A frontend
    /// that makes assembly or machine code makes exactly one file.
    pub files: Vec<Source>,
    pub provenance: Provenance,
    /// Warnings about the behaviour of this frontend and of the frontends that ran before it.
    pub warnings: Vec<Problem>,
}

impl Generated {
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
    let frontend = &translation.frontend;
    let tool = match frontend.supplied_from() {
        None => test.shared.frontends[&frontend.name].clone(),
        // A shared node stays in memory until the round ends. There can be hundreds of frontends
        // from outside the project, so only the project's own frontends are shared nodes.
        Some(folder) => {
            let owner = Owner::Test(format!("({} frontend in {folder})", frontend.name).into());
            FrontendNodes::plan(&owner, frontend)
        }
    };
    let stage = Translate {
        translation: translation.clone(),
        profile: test.spec.profile,
    };
    Handle::new(&test.owner, stage, TranslateInputs { earlier, tool })
}
