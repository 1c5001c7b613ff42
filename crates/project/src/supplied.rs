//! Finds the tests of a project whose programs are supplied from outside.
//!
//! In such a project, a loaded test only names its programs and frontends. The caller puts the real
//! files in their place before the test is planned.

use crate::finder::Finder;
use crate::names::tests_of;
use crate::walk::Located;
use crate::{Kind, Project, Test, Usage, frontend};

pub struct TestsForSuppliedPrograms {
    /// The scripts, the cases and the inputs of an assembler. A folder that cannot be searched is
    /// also among them, as a test that fails to load.
    pub tests: Vec<Test>,
    /// The paths of the files that have checks of their own, and so cannot test another program.
    pub self_checking_files: Vec<String>,
    /// Whether there are `.vm` files beside a script, and no frontend takes them.
    pub lacks_translator: bool,
}

impl Project {
    /// Searches the whole root, apart from the supplied folder, for tests that load a program.
    pub fn tests_for_supplied_programs(&self) -> Result<TestsForSuppliedPrograms, Usage> {
        let profiles = [self.config.profiles.for_scripts];
        let mut found = Finder::new(self, &profiles).folder(Located::at(self.root.clone()))?;
        if let Some(supplied) = self.supplied_folder()
            && !self.root.starts_with(supplied)
        {
            found.retain(|target| !target.real.starts_with(supplied));
        }
        let mut targets = Vec::new();
        let mut self_checking_files = Vec::new();
        for target in found {
            let loads_program = matches!(
                target.kind,
                Kind::Script | Kind::Cases | Kind::AssemblerInput | Kind::ParseTree | Kind::Chip
            );
            if loads_program || target.obstacle.is_some() {
                targets.push(target);
            } else if target.may_have_checks() {
                self_checking_files.push(target.shown);
            }
        }
        targets.extend(self.spec_targets(&targets));
        Ok(TestsForSuppliedPrograms {
            lacks_translator: frontend::lacks_translator(self, &targets),
            tests: tests_of(self, targets, &profiles, true),
            self_checking_files,
        })
    }
}
