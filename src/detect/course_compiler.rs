//! Finds the Jack compiler that comes with the course's software.

use std::collections::BTreeSet;

use hackbuild_project::course::COMPILER_CLASS;
use hackbuild_project::frontend::FrontendConfig;

use super::attempt::Failure;
use super::convention::{Conventions, Evidence};
use super::jobs::COMPILER;
use super::{BrokenTool, Detector, Interrupted, Search, Tool, escaped, folder_of};

/// The compiler is in the first of these files, and needs the second.
const JARS: [&str; 2] = ["Compilers.jar", "Hack.jar"];

impl Detector<'_> {
    /// Tries the copy of the course's compiler that is nearest to the top of the workspace.
    pub fn course_compiler(&self) -> Result<Search, Interrupted> {
        let mut search = Search::default();
        let paths = self.workspace.paths();
        let copies = paths
            .iter()
            .filter(|path| path.ends_with(&format!("bin/lib/{}", JARS[0])));
        let Some(main_file) = copies.min_by_key(|path| path.len()).cloned() else {
            return Ok(search);
        };
        let jars = JARS.map(|name| format!("{}{name}", folder_of(&main_file)));
        let class_path = jars.join(if cfg!(windows) { ";" } else { ":" });
        let config = FrontendConfig {
            from: COMPILER.from.into(),
            to: COMPILER.to.into(),
            inputs: vec![escaped(folder_of(&main_file)) + "*.jar"],
            run: ["java", "-cp", &class_path, COMPILER_CLASS, "{folder}"]
                .map(str::to_owned)
                .into(),
            ..FrontendConfig::default()
        };
        let conventions = Conventions {
            detector: self,
            job: &COMPILER,
            samples: COMPILER.samples,
            base: &config,
            literals: &BTreeSet::new(),
        };
        let tried = conventions.try_table(config.clone())?;
        if tried.best_evidence() == Evidence::Translated {
            search.working.push(Tool {
                main_file,
                config,
                translates_files: true,
                translates_folders: true,
                has_unknown_switch: false,
            });
        } else {
            let failures = vec![Failure {
                config,
                result: tried.failure,
                has_run: false,
            }];
            search.broken.push(BrokenTool {
                main_file,
                failures,
            });
        }
        Ok(search)
    }
}
