//! Repeats a run for `--trace-steps` and `--screen`, and keeps its last steps and its memory.

use std::sync::Arc;

use hackbuild_engine::graph::{Fault, Stage};
use hackbuild_formats::profile;
use hackbuild_formats::runner_input::Instrumentation;
use serde::Serialize;

use super::rom_writes::RomWrites;
use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle, RUNNER_STAGE, StageInfo};
use crate::replay::{Finished, Rerun};
use crate::result::Stopped;

/// The size of the screen, in pixels.
const WIDTH: u32 = 512;
const HEIGHT: u32 = 256;

/// One instruction or one VM command, and the state after it.
#[derive(Serialize)]
pub struct Step {
    /// The number of the step, starting at 1.
    pub step: u64,
    pub pc: u16,
    pub line: u32,
    pub source: String,
    #[serde(flatten)]
    pub state: StepState,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum StepState {
    Cpu {
        a: i64,
        d: i64,
        m: i64,
    },
    /// The command's file, and the top of the stack.
    Vm {
        file: String,
        top: i16,
    },
}

pub struct Inspection {
    pub steps: Vec<Step>,
    /// The memory, up to and including the keyboard.
    pub ram: Vec<i64>,
    /// The screen, as a PNG file.
    pub screen: Vec<u8>,
}

/// Repeats a run up to its first wrong row or input, or else to its end.
#[derive(Serialize)]
pub struct Inspect {
    pub test: Finished<Rerun>,
    /// How many steps before that point are kept.
    pub last_steps: u64,
}

impl Stage<Environment> for Inspect {
    type Inputs = Handle<Executable>;
    type Output = Inspection;

    fn info(&self) -> StageInfo {
        RUNNER_STAGE
    }

    fn run(&self, runner: Arc<Executable>, context: &Context) -> Result<Inspection, Stopped> {
        let rerun = &self.test.rerun;
        let traced_after = Some(rerun.steps.saturating_sub(self.last_steps));
        let instrumentation = Instrumentation {
            last_step: rerun.last_step(),
            traced_after,
            ram_words: profile::KEYBOARD + 1,
            ..Instrumentation::default()
        };
        let observation = rerun.observe(None, instrumentation, &runner, context)?;
        let observations = observation.decode()?;
        let program = &rerun.program;

        // The steps before a script's last `load` belong to another program.
        let loaded_at = rerun.steps.saturating_sub(observation.record.state.steps);
        let rom_writes = RomWrites::of(rerun);
        let mut steps = Vec::new();
        for &[step, pc, a, d, m] in observations.steps {
            if step as u64 <= loaded_at {
                continue;
            }
            let line = program.map.line_of(pc as u16).unwrap_or(1);
            let source = match rom_writes.replacement_text(pc as u16) {
                Some(text) => text,
                None => program.source_line(line).into(),
            };
            steps.push(Step {
                step: step as u64,
                pc: pc as u16,
                line,
                source,
                state: StepState::Cpu { a, d, m },
            });
        }
        Ok(Inspection::new(steps, observations.ram)?)
    }
}

impl Inspection {
    pub(super) fn new(steps: Vec<Step>, ram: &[i64]) -> Result<Self, Fault> {
        let screen = png(&ram[profile::SCREEN.into()..profile::KEYBOARD.into()])
            .map_err(|error| Fault::Broken(format!("cannot encode the screen: {error}")))?;
        Ok(Self {
            steps,
            ram: ram.into(),
            screen,
        })
    }
}

/// Encodes the screen's memory. The low 16 bits of each word are 16 pixels. The lowest bit is the
/// leftmost pixel, and a set bit is black.
fn png(words: &[i64]) -> Result<Vec<u8>, png::EncodingError> {
    let pixels: Vec<_> = words
        .iter()
        .flat_map(|&word| (!(word as u16).reverse_bits()).to_be_bytes())
        .collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, WIDTH, HEIGHT);
    encoder.set_depth(png::BitDepth::One);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}
