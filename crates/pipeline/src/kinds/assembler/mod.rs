//! Tests a user's assembler, by comparing its machine code with the code that hackbuild makes.

use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::graph::{Fault, Outcome, SourceName, Stage};
use hackbuild_formats::asm;
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use hackbuild_project::{Problem, Source, Translation};
use serde::{Deserialize, Serialize};

use crate::assemble::{self, AssembleFile, Assembled, AssemblyOptions, Required};
use crate::encoding::{decode, encode};
use crate::environment::{Context, Environment, Handle, Resolved, StageInfo};
use crate::frontend::{self, Generated};
use crate::kinds::{COMPARE_STAGE, TestContext};
use crate::result::{Failure, Provenance, Stopped, TestResult, Tested};

/// Machine code that is not what hackbuild's assembler makes from the same source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AssemblerFailure {
    pub mismatch: Mismatch,
    /// The run of the user's assembler. This is `None` if the user supplied a finished file.
    pub made_by: Option<Provenance>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mismatch {
    /// The file cannot be parsed as machine code. A mistake in one line usually affects every line,
    /// so only the first error is kept and the others are counted.
    NotMachineCode { first: Box<Problem>, more: usize },
    /// Some words differ. Each problem points at the instruction in the source.
    Differences(Vec<Problem>),
}

/// Plans a test of the user's assembler. `translation` is the run of that assembler on `source`.
pub fn plan_for_frontend(
    test: &TestContext,
    source: &Source,
    translation: &Translation,
) -> Handle<Tested> {
    let options = AssemblyOptions {
        standard: test.options.standard,
        ..AssemblyOptions::plain(test.spec.profile)
    };
    let expected = AssembleFile {
        source: source.clone(),
        options,
        required: Required::default(),
    };
    let inputs = CompareFrontendInputs {
        expected: Handle::new(&test.owner, expected, ()),
        actual: frontend::plan(test, translation),
    };
    Handle::new(&test.owner, CompareWithFrontend, inputs)
}

/// Plans `assemble --check`, which compares `source` with the `.hack` file `words`.
pub fn plan_for_file(test: &TestContext, source: &Source, words: &Source) -> Handle<Tested> {
    let expected = assemble::plan::own_file(test, source, Comments::None);
    Handle::new(
        &test.owner,
        CompareWithFile {
            words: words.clone(),
        },
        expected,
    )
}

/// Compares a program with a `.hack` file that the user supplied.
#[derive(Serialize)]
struct CompareWithFile {
    words: Source,
}

impl Stage<Environment> for CompareWithFile {
    type Inputs = Handle<Assembled>;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        COMPARE_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        vec![SourceName::same(&self.words.path)]
    }

    fn run(&self, expected: Arc<Assembled>, context: &Context) -> Result<Tested, Stopped> {
        Ok(compare(&expected, &self.words, None, context)?.into())
    }
}

/// Compares a program with the output of the user's assembler.
#[derive(Serialize)]
struct CompareWithFrontend;

dependencies! {
    pub struct CompareFrontendInputs in Environment {
        /// The program as hackbuild assembles it.
        expected: Handle<Assembled>,
        actual: Handle<Generated>,
    }
}

impl Stage<Environment> for CompareWithFrontend {
    type Inputs = CompareFrontendInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        COMPARE_STAGE
    }

    fn run(
        &self,
        inputs: Resolved<CompareFrontendInputs>,
        context: &Context,
    ) -> Result<Tested, Stopped> {
        let words = inputs.actual.first_file();
        let made_by = Some(&inputs.actual.provenance);
        Ok(compare(&inputs.expected, words, made_by, context)?.into())
    }
}

/// Everything that a comparison reads, and therefore everything that is in its key.
#[derive(Serialize)]
struct Comparison<'a> {
    source: &'a Source,
    words: &'a Source,
    profile: Profile,
}

fn compare(
    expected: &Assembled,
    words: &Source,
    made_by: Option<&Provenance>,
    context: &Context,
) -> Result<TestResult, Fault> {
    let comparison = Comparison {
        source: &expected.source,
        words,
        profile: expected.loaded.manifest.profile,
    };
    let outcome = context.compute(&comparison, |comparison, _| {
        let found = mismatch(comparison.source, comparison.words, comparison.profile);
        Ok(Outcome::new(0, [("mismatch", encode(&found))]))
    })?;
    let Some(mismatch) = decode(outcome.output("mismatch")?)? else {
        return Ok(TestResult::passed(Vec::new()));
    };
    let made_by = made_by.cloned();
    Ok(Failure::Assembler(AssemblerFailure { mismatch, made_by }).into())
}

/// Returns how the machine code in `words` differs from what `source` assembles to, if it does.
pub(crate) fn mismatch(source: &Source, words: &Source, profile: Profile) -> Option<Mismatch> {
    let words = match asm::load_any(&words.blob.text(), profile) {
        Ok(loaded) => loaded.words,
        Err(errors) => {
            let mut errors = Problem::all_in(&words.path, errors);
            let first = Box::new(errors.remove(0));
            let more = errors.len();
            return Some(Mismatch::NotMachineCode { first, more });
        }
    };
    let text = source.blob.text();
    let differences = match asm::analyze(&text, &asm::Options::plain(profile)) {
        Ok(analysis) => asm::differences(&analysis, &words),
        Err(errors) => errors,
    };
    if differences.is_empty() {
        return None;
    }
    let problems = Problem::all_in(&source.path, differences);
    Some(Mismatch::Differences(problems))
}
