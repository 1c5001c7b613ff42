//! `--trace-steps` and `--screen`: the same run again on the runner, this time leaving a trace.

use serde::Serialize;

use super::program::{TRACE, on_runner};
use super::{Context, Product, Products, Stopped, purity};
use crate::graph::Fault;
use crate::hack::profile;
use crate::hack::runner_input::{self, Capture};

const SCREEN: std::ops::Range<u16> = profile::SCREEN..profile::KEYBOARD;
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
    /// A PNG file.
    pub screen: Vec<u8>,
}

pub(super) fn run(inputs: &Products, total: u64, last: u64, context: &dyn Context) -> Result<Product, Stopped> {
    let program = inputs.program();
    let first = total.saturating_sub(last);
    let capture = Capture { steps_from: Some(first), ram: SCREEN };
    let outcome = on_runner(runner_input::program(&program.loaded, &capture), inputs, context)?;
    purity::record(&outcome)?;

    let cells = runner_input::cells(outcome.output(TRACE)?.bytes());
    let (steps, screen) = cells.split_at(cells.len().saturating_sub(SCREEN.len()));
    let text = program.source.blob.text();
    let lines: Vec<_> = crate::hack::lines(&text).collect();
    let step = |(step, &[pc, a, d, m]): (u64, &[i64; 4])| {
        let line = program.map.line_of(pc as u16).unwrap_or(1);
        Step { step, pc: pc as u16, line, source: lines[line as usize - 1].trim().into(), a, d, m }
    };
    let steps = (first + 1..).zip(steps.as_chunks().0).map(step).collect();
    let screen = png(screen).map_err(|error| Fault::Broken(format!("cannot encode the screen: {error}")))?;
    Ok(Product::Inspected(Inspection { steps, screen }))
}

/// A word's low 16 bits are 16 pixels, the lowest bit leftmost, and 1 is black.
fn png(words: &[i64]) -> Result<Vec<u8>, png::EncodingError> {
    let pixels: Vec<_> = words.iter().flat_map(|&word| (!(word as u16).reverse_bits()).to_be_bytes()).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, WIDTH, HEIGHT);
    encoder.set_depth(png::BitDepth::One);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}
