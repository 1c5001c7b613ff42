//! Compiles Sail's C runtime, which every executable of a model is linked with.

use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Outcome, Stage};
use hackbuild_engine::text::last_lines;
use serde::Serialize;

use super::{RUNTIME, action};
use crate::environment::{Context, Environment, Handle, Needs, RunActions, StageInfo, file_output};
use crate::purity;
use crate::result::Stopped;

pub const RUNTIME_UNITS: [&str; 6] = ["sail", "cJSON", "rts", "elf", "sail_config", "sail_failure"];

file_output! {
    /// Headers or object files of the runtime, by their paths in a scratch folder.
    RuntimeFiles
}

/// Reads the runtime's headers from the installed Sail.
#[derive(Serialize)]
pub struct RuntimeHeaders;

impl Stage<Environment> for RuntimeHeaders {
    type Inputs = ();
    type Output = RuntimeFiles;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: None,
            cost: 0,
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, _: (), context: &Context) -> Result<RuntimeFiles, Stopped> {
        let headers = RUNTIME_UNITS
            .into_iter()
            .map(|unit| runtime_file(&format!("{unit}.h"), context));
        Ok(RuntimeFiles(Outcome {
            status: 0,
            outputs: headers.collect::<Result<_, _>>()?,
        }))
    }
}

/// Compiles one file of the runtime to an object file.
#[derive(Serialize)]
pub struct CompileRuntimeUnit {
    pub unit: &'static str,
}

impl Stage<Environment> for CompileRuntimeUnit {
    type Inputs = Handle<RuntimeFiles>;
    type Output = RuntimeFiles;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("runtime"),
            cost: if self.unit == "sail" { 600 } else { 80 },
            needs: Needs::TOOLS,
        }
    }

    fn run(&self, headers: Arc<RuntimeFiles>, context: &Context) -> Result<RuntimeFiles, Stopped> {
        let unit = self.unit;
        // Only sail.c is optimised, because a model's steps spend no time in the runtime's other
        // files.
        let mut action = action(
            if unit == "sail" { "-O1" } else { "-O0" },
            "runtime.o",
            &[headers],
            context,
        )?;
        let (name, source) = runtime_file(&format!("{unit}.c"), context)?;
        action.add_arguments(["-ffunction-sections", "-c", &name]);
        action.inputs.insert(name, source);
        let outcome = context.perform(action)?;
        if outcome.status != 0 {
            let stderr = last_lines(&purity::stderr(&outcome));
            return Err(Fault::Broken(format!(
                "the C compiler cannot compile {unit}.c of Sail's runtime{stderr}"
            ))
            .into());
        }
        Ok(RuntimeFiles(Outcome::new(
            0,
            [(
                &format!("{RUNTIME}{unit}.o"),
                outcome.output("runtime.o")?.clone(),
            )],
        )))
    }
}

fn runtime_file(name: &str, context: &Context) -> Result<(String, Blob), Fault> {
    Ok((
        format!("{RUNTIME}{name}"),
        context.tools()?.sail.runtime_file(name)?,
    ))
}
