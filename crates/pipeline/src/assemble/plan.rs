//! Plans the assembly of the programs that a test runs.

use hackbuild_formats::manifest::Comments;
use hackbuild_project::{Kind, LoadedProgram, ProgramText, Source};

use super::{AssembleFile, AssembleGenerated, Assembled, AssemblyOptions, Required};
use crate::environment::Handle;
use crate::frontend;
use crate::kinds::TestContext;
use crate::options::Assertions;

/// Returns the stage that assembles the test's own file. The stage also checks that the file has
/// whatever the options and the file's folder require.
pub fn own_file_stage(test: &TestContext, source: &Source, comments: Comments) -> AssembleFile {
    let is_in_programs = test.spec.kind == Kind::Program;
    let needs_assertions = match test.options.assertions {
        Assertions::Optional => false,
        Assertions::InPrograms => is_in_programs,
        Assertions::Required => true,
    };
    let required = Required {
        description: is_in_programs,
        assertions: needs_assertions,
        denied: test.options.denied(),
    };
    let options = AssemblyOptions {
        comments,
        max_steps: test.options.max_steps,
        standard: test.options.standard,
        ..AssemblyOptions::plain(test.spec.profile)
    };
    AssembleFile {
        source: source.clone(),
        options,
        required,
    }
}

/// Plans the assembly of the test's own file.
pub fn own_file(test: &TestContext, source: &Source, comments: Comments) -> Handle<Assembled> {
    Handle::new(&test.owner, own_file_stage(test, source, comments), ())
}

/// Plans the assembly of a program that another file tests. Such a program needs neither a
/// description nor an assertion.
pub fn loaded_program(
    test: &TestContext,
    program: &LoadedProgram,
    max_steps: Option<u64>,
) -> Handle<Assembled> {
    let options = AssemblyOptions {
        max_steps,
        standard: test.options.standard,
        ignores_directives: test.spec.ignores_directives,
        ..AssemblyOptions::plain(test.spec.profile)
    };
    match &program.text {
        ProgramText::File(source) => {
            let stage = AssembleFile {
                source: source.clone(),
                options,
                required: Required::default(),
            };
            Handle::new(&test.owner, stage, ())
        }
        ProgramText::Generated(translation) => Handle::new(
            &test.owner,
            AssembleGenerated { options },
            frontend::plan(test, translation),
        ),
    }
}
