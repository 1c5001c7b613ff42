//! The options of `run` and `test` that show more of a run than its verdict.

use std::path::PathBuf;

use hackbuild_engine::publish::FileKind;
use hackbuild_project::{Kind, Test, Usage};

use super::context::Context;
use crate::report::LCOV_FILE;
use crate::session::Views;

/// The number of steps is limited because a trace is held in memory.
const MAX_TRACED_STEPS: u64 = 1_000_000;

const SCREEN_PICTURE: FileKind = FileKind {
    name: "a picture of the screen",
    recognizes: is_screen_picture,
};

const WAVEFORM: FileKind = FileKind {
    name: "a waveform",
    recognizes: |start| start.starts_with(b"$version hackbuild"),
};

#[derive(clap::Args)]
#[command(next_help_heading = "Looking at a run")]
pub struct ViewArgs {
    /// List the last N steps, up to the first wrong row or input, each with its source line and the
    /// registers after it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=MAX_TRACED_STEPS))]
    trace_steps: Option<u64>,
    /// Write the screen memory at that point as a 512x256 PNG
    #[arg(long, value_name = "FILE")]
    screen: Option<PathBuf>,
    /// Write an lcov file, and list the lines never run and the jumps that went one way only
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    /// Write the waveform of a chip's script or counterexample
    #[arg(long, value_name = "FILE")]
    vcd: Option<PathBuf>,
}

impl ViewArgs {
    /// Checks the options against the selected tests. Unless `may_trace_many` is set,
    /// `--trace-steps` requires that exactly one test is selected.
    pub fn views(
        &self,
        context: &Context,
        tests: &[Test],
        may_trace_many: bool,
    ) -> Result<Views, Usage> {
        let traces = self.trace_steps.is_some();
        let runs_no_program = |test: &Test| {
            matches!(
                test.target.kind,
                Kind::Conformance(_)
                    | Kind::AssemblerInput
                    | Kind::ParseTree
                    | Kind::Spec
                    | Kind::Chip
            )
        };
        if self.vcd.is_some() {
            require_one_test("--vcd", tests)?;
        }
        if self.screen.is_some() {
            require_one_test("--screen", tests)?;
        } else if traces && !may_trace_many {
            require_one_test("--trace-steps", tests)?;
        }
        if (traces || self.screen.is_some()) && tests.iter().any(runs_no_program) {
            return Err(Usage(
                "--trace-steps and --screen need a program, a script or a case".into(),
            ));
        }
        let output = |option, file: &Option<PathBuf>, kind| match file {
            Some(file) => context.output_file(option, file, kind).map(Some),
            None => Ok(None),
        };
        Ok(Views {
            last_steps: self.trace_steps.unwrap_or(0),
            screen: output("--screen", &self.screen, SCREEN_PICTURE)?,
            coverage: output("--coverage", &self.coverage, LCOV_FILE)?,
            waveform: output("--vcd", &self.vcd, WAVEFORM)?,
            emit: None,
        })
    }
}

/// Refuses `option` if more than one test is selected, and says how to narrow the selection.
pub fn require_one_test(option: &str, tests: &[Test]) -> Result<(), Usage> {
    let advice = match tests {
        [] | [_] => return Ok(()),
        [first, rest @ ..]
            if rest
                .iter()
                .any(|test| test.target.path != first.target.path) =>
        {
            "name one file"
        }
        [first, rest @ ..] if rest.iter().any(|test| test.case != first.case) => {
            "name one case, as in `FILE#1`"
        }
        _ => "it needs one profile",
    };
    Err(Usage(format!(
        "{option} is for one test, and there are {}; {advice}",
        tests.len()
    )))
}

/// The screen is a black-and-white PNG of 512 by 256 pixels.
fn is_screen_picture(start: &[u8]) -> bool {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(start));
    decoder
        .read_header_info()
        .is_ok_and(|info| info.size() == (512, 256) && info.bit_depth == png::BitDepth::One)
}
