//! A test with all its files read. This is all that planning knows about a test.

use std::sync::Arc;

use hackbuild_formats::profile::Profile;

use crate::frontend::{Frontend, Translation};
use crate::load_error::LoadError;
use crate::script_files::{CaseFiles, LoadedProgram, ProgramText, ScriptFiles};
use crate::target::{Inputs, Kind, Test};

pub struct TestSpec {
    /// The test's name in reports, such as `hack16/gcd`.
    pub id: String,
    pub profile: Profile,
    /// The path of the test's file, from the project root.
    pub path: String,
    pub kind: Kind,
    /// The case or the property of the file that this test is, unless the test is the file itself.
    pub case: Option<CaseName>,
    /// Whether the directives in the programs that the test loads have no effect.
    pub ignores_directives: bool,
    /// The test's files, or the reason why the test cannot run.
    pub inputs: Result<Arc<Inputs>, LoadError>,
}

#[derive(Clone, Default)]
pub struct CaseName {
    /// The position among the cases of the file, starting at 0.
    pub index: usize,
    pub name: String,
}

impl Test {
    /// Reads the test's files, unless another test of the same target has read them already.
    pub fn load(&self) -> TestSpec {
        let target = &self.target;
        let inputs = match target.refusal(self.profile) {
            Some(error) => Err(error),
            None => target
                .shared_inputs()
                .cloned()
                .map_err(|why| LoadError::Unreadable(why.into())),
        };
        TestSpec {
            id: self.id.clone(),
            profile: self.profile,
            path: target.shown.clone(),
            kind: target.kind,
            case: self.case.map(|index| CaseName {
                index,
                name: target.cases()[index].clone(),
            }),
            ignores_directives: false,
            inputs,
        }
    }
}

impl TestSpec {
    /// Returns the name of the test's file without its extension.
    pub fn stem(&self) -> &str {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// Returns the programs that the test runs, apart from the test's own file.
    pub fn programs(&self) -> Vec<&LoadedProgram> {
        match self.inputs.as_deref() {
            Ok(Inputs::Script(ScriptFiles {
                runnable: Ok(runnable),
                ..
            })) => runnable.programs.values().collect(),
            Ok(Inputs::Cases(CaseFiles {
                runnable: Ok((program, _)),
                ..
            }))
            | Ok(
                Inputs::Assembler(_, Ok(program))
                | Inputs::Played(Ok(program))
                | Inputs::Translated(program),
            ) => vec![program],
            _ => Vec::new(),
        }
    }

    /// Returns each frontend that runs on the way to the test's programs.
    pub fn frontends(&self) -> Vec<&Frontend> {
        let mut pending: Vec<&Translation> = Vec::new();
        for program in self.programs() {
            if let ProgramText::Generated(translation) = &program.text {
                pending.push(translation);
            }
        }
        let mut vm_programs = Vec::new();
        match self.inputs.as_deref() {
            Ok(Inputs::VmScript(ScriptFiles {
                runnable: Ok(runnable),
                ..
            })) => vm_programs.extend(runnable.programs.values()),
            Ok(Inputs::VmProgram(Ok(program))) => vm_programs.push(program),
            Ok(Inputs::ParseTree(files)) => pending.push(&files.translation),
            Ok(Inputs::Spec(test)) => pending.push(&test.example),
            _ => {}
        }
        let compilers = vm_programs
            .iter()
            .filter_map(|program| program.compiler.as_deref());
        let mut frontends: Vec<_> = compilers.collect();
        while let Some(translation) = pending.pop() {
            frontends.push(&*translation.frontend);
            pending.extend(&translation.earlier);
        }
        frontends
    }
}
