//! The tests of a chip: its course scripts, and the comparison with its specification.
//!
//! [`LinkChip`] reads the HDL. The later work is keyed by the design without its source
//! positions, so an edit of a comment reruns nothing but the linking.

pub mod facts;
pub mod script;
mod specification;

use std::collections::BTreeMap;
use std::sync::Arc;

use hackbuild_chips::{Counterexample, Design, Explanation, Roms, ShouldContinue, Unfinished};
use hackbuild_engine::digest::Digest;
use hackbuild_engine::graph::{CheckProgress, Fault, Outcome, SourceName, Stage};
use hackbuild_formats::asm;
use hackbuild_formats::profile::Profile;
use hackbuild_formats::script::Script;
use hackbuild_project::{ChipFiles, Problem, Source};
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

use self::facts::{ChipCause, ChipError, FaultyPart};
pub use self::specification::plan;
use crate::encoding::{decode, encode};
use crate::environment::{Context, Environment, StageInfo, UNCACHED_STAGE};
use crate::result::{Location, Stopped, TestError};

/// The name of the only output of each computation here.
const ANSWER: &str = "answer";

pub struct LinkedChip {
    design: Design,
    roms: Roms,
    sources: BTreeMap<String, Source>,
    warnings: Vec<Problem>,
}

#[derive(Serialize)]
struct LinkChip(ChipFiles);

impl Stage<Environment> for LinkChip {
    type Inputs = ();
    type Output = LinkedChip;

    fn info(&self) -> StageInfo {
        UNCACHED_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        let files = self.0.sources.values().chain(self.0.roms.values());
        files.map(|file| SourceName::same(&file.path)).collect()
    }

    fn run(&self, _: (), _: &Context) -> Result<LinkedChip, Stopped> {
        let ChipFiles {
            name,
            sources,
            roms,
            rules,
        } = &self.0;
        let texts: Vec<_> = sources
            .iter()
            .map(|(name, file)| (name.as_str(), file.blob.text()))
            .collect();
        let texts = texts
            .iter()
            .map(|(name, text)| (*name, text.as_ref()))
            .collect();
        let problems = |found: Vec<(String, _)>| {
            let problem = |(chip, diagnostic): (String, _)| Problem {
                file: sources[&chip].path.clone(),
                diagnostic,
            };
            Vec::from_iter(found.into_iter().map(problem))
        };
        let linked = hackbuild_chips::link(name, &texts, *rules)
            .map_err(|errors| TestError::Source(problems(errors)))?;
        let mut warnings = problems(linked.warnings);
        warnings.extend(sources.values().filter_map(Source::encoding_warning));
        let mut words = Roms::new();
        for (name, file) in roms {
            words.insert(name.clone(), rom_words(file)?);
        }
        Ok(LinkedChip {
            design: linked.design,
            roms: words,
            sources: sources.clone(),
            warnings,
        })
    }
}

fn rom_words(file: &Source) -> Result<Vec<u16>, Stopped> {
    let text = file.blob.text();
    let words = if file.is_image() {
        asm::load_any(&text, Profile::COURSE).map(|loaded| loaded.words)
    } else {
        asm::analyze(&text, &asm::Options::plain(Profile::COURSE))
            .map(|analysis| analysis.code.words)
    };
    let words = words.map_err(|errors| TestError::Source(Problem::all_in(&file.path, errors)))?;
    Ok(words.into_iter().map(|word| word as u16).collect())
}

/// Does `work`, and encodes its answer as the outcome of a computation. If a chip is too large, the
/// encoded answer is an `Err` with the name of that chip.
fn answer<T: Serialize>(
    check_progress: CheckProgress,
    work: impl FnOnce(ShouldContinue) -> Result<T, Unfinished>,
) -> Result<Outcome, Fault> {
    let answer = match work(&|| check_progress().is_ok()) {
        Ok(value) => Ok(value),
        Err(Unfinished::TooLarge(chip)) => Err(chip),
        Err(Unfinished::Stopped) => return Err(check_progress().err().unwrap_or(Fault::Cancelled)),
    };
    Ok(Outcome::new(0, [(ANSWER, encode(&answer))]))
}

/// The arguments of a computation that reads only the design. `question` tells such computations apart.
#[derive(Serialize)]
struct AboutDesign<'a> {
    question: &'static str,
    #[serde(serialize_with = "as_digest")]
    design: &'a Design,
}

/// A design enters a key as its digest, because writing a large design as JSON takes longer than
/// simulating it.
fn as_digest<S: Serializer>(design: &&Design, serializer: S) -> Result<S::Ok, S::Error> {
    Digest::of_value(design).serialize(serializer)
}

impl LinkedChip {
    /// Reads the outcome that [`answer`] has made.
    fn read<T: DeserializeOwned>(
        &self,
        outcome: &Outcome,
        context: &Context,
    ) -> Result<T, Stopped> {
        match decode::<Result<T, String>>(outcome.output(ANSWER)?)? {
            Ok(value) => Ok(value),
            Err(chip) => {
                let error = ChipError::TooLarge(self.heading(&chip), self.faulty_part(context)?);
                Err(TestError::Chip(error.into()).into())
            }
        }
    }

    fn locate(&self, chip: &str, span: &std::ops::Range<usize>) -> Location {
        let source = &self.sources[chip];
        let text = source.blob.text();
        Location::of_span(
            &source.path,
            &text,
            span.start,
            text[span.clone()].chars().count(),
        )
    }

    fn heading(&self, name: &str) -> Location {
        let chip = self.design.chip(name).expect("the chip is in the design");
        self.locate(name, &chip.span)
    }

    fn faulty_part(&self, context: &Context) -> Result<Option<FaultyPart>, Fault> {
        let arguments = AboutDesign {
            question: "faulty part",
            design: &self.design,
        };
        let outcome = context.compute(&arguments, |about, progress| {
            answer(progress, |should_continue| {
                hackbuild_chips::faulty_part(about.design, should_continue)
            })
        })?;
        let name = decode::<Result<Option<String>, String>>(outcome.output(ANSWER)?)?;
        Ok(name.unwrap_or_default().map(|name| FaultyPart {
            heading: self.heading(&name),
            is_skeleton: self
                .design
                .chip(&name)
                .is_some_and(|chip| chip.is_skeleton()),
            name,
        }))
    }

    fn cause(
        &self,
        explanation: Option<Explanation>,
        context: &Context,
    ) -> Result<ChipCause, Fault> {
        let top = self.design.top();
        let drivers = explanation
            .iter()
            .flat_map(|explanation| &explanation.drivers);
        Ok(ChipCause {
            heading: self.heading(&top.name),
            drivers: drivers
                .map(|driver| self.locate(&top.name, &top.parts[driver.part].span))
                .collect(),
            explanation,
            faulty_part: self.faulty_part(context)?,
        })
    }
}

/// A simulation that can be repeated in order to record its waveform.
pub struct ChipRun {
    chip: Arc<LinkedChip>,
    stimulus: Stimulus,
}

enum Stimulus {
    Script(Arc<Script>),
    Counterexample(Box<Counterexample>),
}

impl ChipRun {
    /// Returns the text of a VCD file, or `None` if `should_continue` has returned false.
    pub fn waveform(&self, should_continue: ShouldContinue) -> Option<String> {
        let LinkedChip { design, roms, .. } = &*self.chip;
        let waveform = match &self.stimulus {
            Stimulus::Script(script) => {
                hackbuild_chips::waveform_of_script(script, design, roms, should_continue)
            }
            Stimulus::Counterexample(inputs) => {
                hackbuild_chips::waveform_of_counterexample(design, inputs, should_continue)
            }
        };
        waveform.ok()
    }
}
