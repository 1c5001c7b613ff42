//! Discovers the specification tests of the frontends that have `spec = true`.
//!
//! A frontend gets these tests if a search has found a test that the frontend serves. Which rules
//! apply follows from those tests alone, and is never guessed from the tool.

use std::collections::BTreeMap;
use std::sync::Arc;

use hackbuild_formats::script::{Emulator, emulator_of};
use hackbuild_formats::spec::{Rule, rules_for};
use hackbuild_formats::vm;

use crate::frontend::{Translation, serving};
use crate::root::Project;
use crate::source::Source;
use crate::target::{Kind, Scope, Target};
use crate::walk::Located;

/// The second part of the name of each specification test, after the frontend's name.
pub(crate) const SPEC: &str = "spec";

#[derive(Clone)]
pub struct SpecTest {
    pub rule: &'static Rule,
    /// A run of the frontend for one of the project's own tests. If the frontend serves project 8,
    /// this run is of that project.
    pub example: Translation,
}

impl SpecTest {
    /// Returns the line ending of the project's own sources. Some tools understand only one kind.
    pub fn line_ending(&self) -> &'static str {
        let first = self.example.sources.first();
        if first.is_some_and(|source| source.blob.bytes().contains(&b'\r')) {
            "\r\n"
        } else {
            "\n"
        }
    }
}

impl Project {
    /// Returns the specification tests that go with the `found` targets.
    pub(crate) fn spec_targets(&self, found: &[Target]) -> Vec<Target> {
        let mut targets = Vec::new();
        if !self.frontends().iter().any(|each| each.config.spec) {
            return targets;
        }
        let mut examples = BTreeMap::<_, (Translation, bool)>::new();
        for example in found
            .iter()
            .filter_map(|target| self.translation_for(target))
        {
            let name = example.frontend.name.clone();
            if example.frontend.config.spec && examples.get(&name).is_none_or(|known| !known.1) {
                let is_of_project_8 = is_of_project_8(&example);
                examples.insert(name, (example, is_of_project_8));
            }
        }
        let scope = Scope::found_in(self, &self.root);
        for (name, (example, serves_project_8)) in examples {
            let rules = rules_for(&example.frontend.config.from).iter();
            for rule in rules.filter(|rule| serves_project_8 || !rule.is_of_project_8) {
                let path = self.root.join(&name).join(SPEC).join(rule.name);
                let mut target = Target::of_kind(self, Located::at(path), Kind::Spec, &scope);
                target.spec_test = Some(Arc::new(SpecTest {
                    rule,
                    example: example.clone(),
                }));
                targets.push(target);
            }
        }
        targets
    }

    /// Returns the run of a translator or an assembler that `target` needs, if it needs one.
    fn translation_for(&self, target: &Target) -> Option<Translation> {
        let read = || Source::read(&self.reader, &target.real, target.shown.clone(), None).ok();
        match target.kind {
            _ if !target.was_found_by_search() || target.obstacle.is_some() => None,
            Kind::AssemblerInput => {
                let paths = [target.shown.clone()];
                let assembler = *serving(self.frontends(), ["asm", "hack"], &paths).first()?;
                Some(Translation::of_file(assembler, &read()?))
            }
            Kind::Script | Kind::Cases => {
                let translation = target.translation(&self.reader)?;
                let is_for_cpu = target.kind == Kind::Cases
                    || emulator_of(&read()?.blob.text()) == Emulator::Cpu;
                is_for_cpu.then_some(translation)
            }
            _ => None,
        }
    }
}

fn is_of_project_8(translation: &Translation) -> bool {
    let has_such_a_command = |source: &Source| {
        let statements = vm::parse(&source.blob.text()).map(|class| class.statements);
        statements.is_ok_and(|all| all.iter().any(|each| each.command.is_of_project_8()))
    };
    // Compiled Jack always has functions.
    !translation.earlier.is_empty() || translation.sources.iter().any(has_such_a_command)
}
