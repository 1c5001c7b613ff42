//! Holds the machine code of another assembler against hackbuild's.

use crate::assemble::Assembled;
use crate::assemble::AssemblyOptions;
use crate::assemble::Required;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::Resolved;
use crate::environment::StageInfo;
use crate::frontend::Generated;
use crate::kinds::TestContext;
use crate::result::Tested;
use hackbuild_engine::dependencies;
use hackbuild_engine::graph::Fault;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::manifest::Comments;
use hackbuild_project::Translation;
use serde::Serialize;
use std::sync::Arc;

use crate::assemble::{self, AssembleFile};
use crate::encoding::{decode, encode};
use crate::environment::Context;
use crate::frontend;
use crate::result::Stopped;
use hackbuild_engine::graph::Outcome;
use hackbuild_formats::asm;
use hackbuild_formats::profile::Profile;
use hackbuild_project::Source;
use hackbuild_project::verdict::{Judgement, Problem, Verdict};

/// Plans a test of the user's assembler, which makes `made` from `source`.
pub fn plan_for_frontend(
    test: &TestContext,
    source: &Source,
    made: &Translation,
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
        made: frontend::plan(test, made),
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

#[derive(Serialize)]
struct CompareWithFile {
    words: Source,
}

impl Stage<Environment> for CompareWithFile {
    type Inputs = Handle<Assembled>;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("compare"),
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        vec![SourceName::same(&self.words.path)]
    }

    fn run(&self, expected: Arc<Assembled>, context: &Context) -> Result<Tested, Stopped> {
        Ok(compare(&expected, &self.words, context)?.into())
    }
}

#[derive(Serialize)]
struct CompareWithFrontend;

dependencies! {
    pub struct CompareFrontendInputs in Environment {
        /// The program as hackbuild assembles it.
        expected: Handle<Assembled>,
        made: Handle<Generated>,
    }
}

impl Stage<Environment> for CompareWithFrontend {
    type Inputs = CompareFrontendInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("compare"),
            cost: 0,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(
        &self,
        inputs: Resolved<CompareFrontendInputs>,
        context: &Context,
    ) -> Result<Tested, Stopped> {
        let words = inputs.made.first_file();
        let mut judgement = compare(&inputs.expected, words, context)?;
        if judgement.verdict.is_bad() {
            judgement.notes.extend(inputs.made.provenance.clone());
        }
        // The problem points into a program that may well be right, so the message must say whose fault it is.
        if let Some(first) = judgement.problems.first_mut()
            && first.file != words.path
        {
            first
                .diagnostic
                .message
                .insert_str(0, "from your assembler, ");
        }
        Ok(judgement.into())
    }
}

fn compare(expected: &Assembled, words: &Source, context: &Context) -> Result<Judgement, Fault> {
    #[derive(Serialize)]
    struct Arguments<'a> {
        source: &'a Source,
        words: &'a Source,
        profile: Profile,
    }
    let arguments = Arguments {
        source: &expected.source,
        words,
        profile: expected.loaded.manifest.profile,
    };
    let outcome = context.compute(&arguments, |arguments, _| {
        let judgement = judge(arguments.source, arguments.words, arguments.profile);
        Ok(Outcome::new(0, [("judgement", encode(&judgement))]))
    })?;
    decode(outcome.output("judgement")?)
}

fn judge(source: &Source, theirs: &Source, profile: Profile) -> Judgement {
    let words = match asm::load_any(&theirs.blob.text(), profile) {
        Ok(loaded) => loaded.words,
        Err(mut errors) => {
            // Whatever spoils one line mostly spoils them all.
            let more = errors.split_off(1).len();
            let notes = (more > 0)
                .then(|| format!("at least {more} more lines are not words"))
                .into_iter()
                .collect();
            return Judgement {
                notes,
                ..Judgement::failure(Problem::all_in(&theirs.path, errors))
            };
        }
    };
    let text = source.blob.text();
    let differences = match asm::analyze(&text, &asm::Options::plain(profile)) {
        Ok(analysis) => asm::differences(&analysis, &words),
        Err(errors) => errors,
    };
    if differences.is_empty() {
        return Judgement::new(Verdict::Pass, "");
    }
    Judgement::failure(Problem::all_in(&source.path, differences))
}
