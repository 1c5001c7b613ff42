//! Builds and runs the plain C interpreter, and checks that it ends where hackbuild did.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use crate::lab::{Lab, write_if_changed};
use crate::process::{bare, run};

pub struct Interpreter {
    folder: PathBuf,
}

impl Interpreter {
    pub fn new(lab: &Lab) -> Result<Self> {
        let folder = lab.root.join("interpreter");
        write_if_changed(&folder.join("interpreter.c"), include_str!("interpreter.c"))?;
        run(bare(&lab.tools.cc, &folder).args(["-O2", "interpreter.c", "-o", "interpreter"]))?;
        Ok(Self { folder })
    }

    /// The seconds that `steps` steps of the bare words in `image` take. `state` is from hackbuild's verdict.
    pub fn time(&self, image: &Path, steps: u64, state: &Value) -> Result<f64> {
        let finished = run(bare(self.folder.join("interpreter"), &self.folder)
            .arg(image)
            .arg(steps.to_string()))?;
        let own: Map<String, Value> = serde_json::from_str(&finished.stdout)?;
        let agrees = own.iter().all(|(field, value)| state[field] == *value);
        ensure!(
            agrees && state["steps"] == steps,
            "hackbuild ended in {state}, the interpreter in {}",
            finished.stdout
        );
        Ok(finished.seconds)
    }
}
