//! Plans the build and the run of a frontend outside any test, in order to find out whether a
//! `[frontend]` table works. These are the nodes that a test would use, so a later test finds the
//! build in the cache.

use hackbuild_engine::graph::Owner;
use hackbuild_formats::profile::Profile;
use hackbuild_project::Translation;

use super::translate::{Translate, TranslateInputs};
use super::{BuiltFiles, FrontendNodes, Generated};
use crate::environment::Handle;

pub struct Trial {
    /// This is `None` if the frontend has no `build` command.
    pub build: Option<Handle<BuiltFiles>>,
    pub run: Handle<Generated>,
}

impl Trial {
    /// `translation` must have no earlier steps.
    pub fn plan(translation: Translation) -> Self {
        let owner = Owner::Test("(trial of a frontend)".into());
        let tool = FrontendNodes::plan(&owner, &translation.frontend);
        let build = tool.build.clone();
        let stage = Translate {
            translation,
            profile: Profile::COURSE,
        };
        let inputs = TranslateInputs {
            earlier: Vec::new(),
            tool,
        };
        Self {
            build,
            run: Handle::new(&owner, stage, inputs),
        }
    }
}
