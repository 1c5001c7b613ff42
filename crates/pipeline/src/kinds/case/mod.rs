//! A case sets inputs, runs a program on each combination of them, and checks the results.
//!
//! The graph of a case has three layers. [`ReadCase`] resolves the case against its program. The
//! runs are then divided into parts, and one [`RunPart`] node runs each part. Finally,
//! [`JudgeCase`] combines the parts into the result.

pub mod failure;
mod judge;
mod read;
mod run;

use hackbuild_formats::manifest::Comments;
use hackbuild_project::{CaseFiles, CaseName, Source};

use self::judge::{JudgeCase, JudgeCaseInputs};
use self::read::ReadCase;
pub use self::read::ResolvedCase;
pub use self::run::Part;
use self::run::{RunPart, RunPartInputs};
use crate::assemble::{self, Assembled, Required};
use crate::environment::Handle;
use crate::kinds::TestContext;
use crate::result::Tested;

/// Plans a case that is written in the program itself.
pub fn plan_in_program(test: &TestContext, source: &Source, case: &CaseName) -> Handle<Tested> {
    let mut stage = assemble::plan::own_file_stage(test, source, Comments::None);
    // A case needs no assertion. Warnings are denied later, by `ReadCase`, because a warning about
    // a cell that nothing writes does not apply if the case sets that cell.
    stage.required = Required {
        description: stage.required.description,
        ..Required::default()
    };
    plan(test, source, case, Handle::new(&test.owner, stage, ()))
}

/// Plans a case of a `.cases` file.
pub fn plan_in_cases_file(test: &TestContext, files: &CaseFiles) -> Handle<Tested> {
    let (program, file_max_steps) = match &files.runnable {
        Ok(runnable) => runnable,
        Err(error) => return test.refuse(error),
    };
    let max_steps = test.options.max_steps.or(*file_max_steps);
    let program = assemble::plan::loaded_program(test, program, max_steps);
    let case = test.spec.case.clone().unwrap_or_default();
    plan(test, &files.source, &case, program)
}

fn plan(
    test: &TestContext,
    file: &Source,
    case: &CaseName,
    program: Handle<Assembled>,
) -> Handle<Tested> {
    let profile = test.spec.profile;
    let stage = ReadCase {
        file: file.clone(),
        index: case.index,
        name: case.name.clone(),
        sets: test.options.sets.clone(),
        max_steps: test.options.max_steps,
        denied: test.options.denied(),
    };
    let division = run::divide(&stage, profile);
    let case = Handle::new(&test.owner, stage, program);
    let mut parts = Vec::new();
    for part in division {
        let inputs = RunPartInputs {
            case: case.clone(),
            runner: test.shared.runner_inputs(profile),
        };
        parts.push(Handle::new(&test.owner, RunPart(part), inputs));
    }
    Handle::new(&test.owner, JudgeCase, JudgeCaseInputs { parts, case })
}
