//! Encodes the runner's input for one run of a program, and for many runs of a program.

use super::{Instrumentation, JobCode, RunnerInput};
use crate::ending;
use crate::image::LoadedHack;
use crate::manifest::{Manifest, Reading, Target};
use crate::state::Variable;

/// How one of the runs of [`ManyRuns`] ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// The run reached a `HALT`, an idle loop, or the address after the program's last word.
    Halt,
    Limit,
    Outside,
    Illegal,
}

pub(super) const ENDINGS: [(&str, i64); 4] = [
    ("ending_Halt", Ending::Halt as i64),
    ("ending_Limit", Ending::Limit as i64),
    ("ending_Outside", Ending::Outside as i64),
    ("ending_Illegal", Ending::Illegal as i64),
];

/// The positions in the input of [`ManyRuns`] at which the runner keeps its progress. The program
/// follows these cells.
pub(super) const CASES_CELLS: [(&str, i64); 8] = [
    ("cases_runs", 2),
    ("cases_patience", 3),
    ("cases_is_bounded", 4),
    ("cases_values", 5),
    ("cases_is_repeat", 6),
    ("cases_has_marks", 7),
    ("cases_observed_steps", 8),
    ("cases_program", 9),
];

impl Ending {
    pub fn of(cell: i64) -> Option<Self> {
        [Self::Halt, Self::Limit, Self::Outside, Self::Illegal]
            .into_iter()
            .find(|&ending| ending as i64 == cell)
    }
}

/// Returns the input for one run of `image`, which starts by setting `inputs`. The trace is empty
/// unless the run is instrumented.
pub fn program(
    image: &LoadedHack,
    inputs: &[(Variable, i64)],
    max_steps: u64,
    instrumentation: Option<&Instrumentation>,
) -> Vec<u8> {
    let manifest = &image.manifest;
    let mut input = RunnerInput::new(JobCode::Program);
    let values = input.blank();
    let words = input.start_of_program(manifest, max_steps);
    input.variables(inputs.iter().map(|&(variable, _)| variable));
    input.text(ending::success(manifest));
    input.text(ending::at_limit(manifest).unwrap_or_default());
    input.put([manifest.assertions.len() as u64]);
    for assertion in &manifest.assertions {
        input.variable(Variable::first_of(assertion.target));
        let more = if let Target::Range(first, last) = assertion.target {
            last - first
        } else {
            0
        };
        let mask = if assertion.reading == Reading::Signed {
            u64::MAX
        } else {
            manifest.profile.word_mask().into()
        };
        input.put([
            more.into(),
            mask,
            assertion.op as u64,
            assertion.value.cast_unsigned(),
        ]);
        input.text(&ending::plain_ascii(&assertion.failure(manifest.profile)));
    }
    input.fill(values);
    input.put(inputs.iter().map(|(_, value)| value.cast_unsigned()));
    input.0[words] = input.images(&[&image.words], instrumentation)[0] as u64;
    input.bytes()
}

/// Many runs of one program, each on a fresh machine. Each run adds to the trace the variables
/// `before`, its [`Ending`], its number of steps, and the variables `after`.
pub struct ManyRuns<'a> {
    pub image: &'a LoadedHack,
    pub inputs: &'a [Variable],
    pub runs: u64,
    /// The values of the inputs for the first run, then for the second run, and so on.
    pub values: &'a [i64],
    pub before: &'a [Variable],
    pub after: &'a [Variable],
    /// Once this many runs have reached the step limit, the remaining runs are skipped.
    pub patience: u64,
}

impl ManyRuns<'_> {
    /// Returns the runner's input. With instrumentation, the trace instead holds the observations
    /// of all the runs together.
    pub fn input(&self, instrumentation: Option<&Instrumentation>) -> Vec<u8> {
        let mut input = RunnerInput::new(JobCode::Cases);
        let manifest = &self.image.manifest;
        input.put([self.runs, self.patience, manifest.is_bounded().into()]);
        let values = input.blank();
        input.put([0; 3]);
        let words = input.start_of_program(manifest, manifest.max_steps);
        for variables in [self.inputs, self.before, self.after] {
            input.variables(variables.iter().copied());
        }
        input.fill(values);
        input.put(self.values.iter().map(|value| value.cast_unsigned()));
        input.0[words] = input.images(&[&self.image.words], instrumentation)[0] as u64;
        input.bytes()
    }
}

impl RunnerInput {
    /// Appends the HALT addresses and the step limit. Returns the reserved cell for the position of
    /// the image.
    fn start_of_program(&mut self, manifest: &Manifest, max_steps: u64) -> usize {
        let words = self.blank();
        self.put([manifest.halts.len() as u64]);
        self.put(manifest.halts.iter().map(|&halt| halt.into()));
        self.put([max_steps]);
        words
    }
}
