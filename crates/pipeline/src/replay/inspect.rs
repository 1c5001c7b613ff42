//! `--trace-steps` and `--screen`: the same run again on the runner, this time leaving a trace.

use crate::cc::Executable;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::StageInfo;
use crate::replay::FinishedTest;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use serde::Serialize;
use std::sync::Arc;

use crate::environment::Context;
use crate::result::Stopped;
use hackbuild_engine::graph::Fault;
use hackbuild_formats::profile;
use hackbuild_formats::runner_input::Look;

const WIDTH: u32 = 512;
const HEIGHT: u32 = 256;

/// One instruction, and the registers after it.
#[derive(Serialize)]
pub struct Step {
    /// From 1.
    pub step: u64,
    pub pc: u16,
    pub line: u32,
    pub source: String,
    pub a: i64,
    pub d: i64,
    pub m: i64,
}

pub struct Inspection {
    pub steps: Vec<Step>,
    /// Up to the keyboard.
    pub ram: Vec<i64>,
    /// A PNG file.
    pub screen: Vec<u8>,
}

/// Repeats a run up to its first wrong row or input, or else to its end.
#[derive(Serialize)]
pub struct Inspect {
    pub test: FinishedTest,
    /// How many steps before that point are kept.
    pub last_steps: u64,
}

impl Stage<Environment> for Inspect {
    type Inputs = Handle<Executable>;
    type Output = Inspection;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("runner"),
            cost: 1,
            needs: Needs::NOTHING,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, runner: Arc<Executable>, context: &Context) -> Result<Inspection, Stopped> {
        let rerun = &self.test.rerun;
        let traced_after = Some(rerun.steps.saturating_sub(self.last_steps));
        let look = Look {
            last_step: rerun.last_step(),
            traced_after,
            ram_words: profile::KEYBOARD + 1,
            ..Look::default()
        };
        let looked = rerun.look(None, look, &runner, context)?;
        let (seen, program) = (looked.seen()?, &rerun.program);

        let step = |&[step, pc, a, d, m]: &[i64; 5]| {
            let line = program.map.line_of(pc as u16).unwrap_or(1);
            Step {
                step: step as u64,
                pc: pc as u16,
                line,
                source: program.source_line(line).into(),
                a,
                d,
                m,
            }
        };
        // Those before a script's last `load` are another program's.
        let loaded_at = rerun.steps.saturating_sub(looked.record.state.steps);
        let steps = seen
            .steps
            .iter()
            .map(step)
            .filter(|step| step.step > loaded_at)
            .collect();
        let screen = &seen.ram[profile::SCREEN.into()..profile::KEYBOARD.into()];
        let screen = png(screen)
            .map_err(|error| Fault::Broken(format!("cannot encode the screen: {error}")))?;
        Ok(Inspection {
            steps,
            ram: seen.ram.into(),
            screen,
        })
    }
}

/// A word's low 16 bits are 16 pixels, the lowest bit leftmost, and 1 is black.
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
