//! Holds the machine code of another assembler against hackbuild's.

use serde::Serialize;

use super::context::{decode, encode};
use super::{Context, Product, Products, Stopped};
use hackbuild_engine::graph::Outcome;
use hackbuild_formats::asm;
use hackbuild_formats::profile::Profile;
use hackbuild_project::Source;
use hackbuild_project::verdict::{Judgement, Problem, Verdict};

/// Its first input is the program, as hackbuild assembles it.
#[derive(Serialize)]
pub struct CompareWords {
    /// `None` if a frontend among the inputs makes it.
    pub theirs: Option<Source>,
    /// On how that frontend was chosen.
    pub remarks: Vec<String>,
}

impl CompareWords {
    pub(super) fn run(&self, inputs: &Products, context: &dyn Context) -> Result<Product, Stopped> {
        let (ours, theirs) = (inputs.program(), inputs.source_or_generated(&self.theirs));
        let profile = ours.loaded.manifest.profile;
        let sources = [&ours.source, theirs].map(|source| (&source.path, source.blob.digest()));
        let description = context.description().parameter("profile", profile).inputs(sources);
        // The source alone does not tell what the project's own mnemonics stand for.
        let description = description.input("<image>", ours.image.digest());
        let outcome = context.compute(description, &|| {
            Ok(Outcome::new(0, [("judgement", encode(&judge(&ours.source, theirs, profile)))]))
        })?;
        let mut judgement: Judgement = decode(outcome.output("judgement")?)?;
        if judgement.verdict.is_bad() {
            judgement.notes.extend(inputs.provenance());
        }
        // The place is in a program that may well be right.
        if let Some(first) =
            judgement.problems.first_mut().filter(|first| self.theirs.is_none() && first.file != theirs.path)
        {
            first.diagnostic.message.insert_str(0, "from your assembler, ");
        }
        Ok(Product::Tested(judgement.into()))
    }
}

fn judge(source: &Source, theirs: &Source, profile: Profile) -> Judgement {
    let words = match asm::load_any(&theirs.blob.text(), profile) {
        Ok(loaded) => loaded.words,
        Err(mut errors) => {
            // Whatever spoils one line mostly spoils them all.
            let more = errors.split_off(1).len();
            let notes = (more > 0).then(|| format!("at least {more} more lines are not words")).into_iter().collect();
            return Judgement { notes, ..Judgement::failure(Problem::all_in(&theirs.path, errors)) };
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
