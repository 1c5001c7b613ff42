//! Keeps the files that one command writes apart from each other, and from the files that the
//! command reads.

use std::path::{Path, PathBuf};

use hackbuild_engine::publish::{FileKind, OutputFile};
use hackbuild_project::Usage;
use parking_lot::Mutex;

/// Each method checks its file against all that are known so far, so the order of the calls does
/// not matter.
#[derive(Default)]
pub struct Outputs {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each output, with the option that named it.
    outputs: Vec<(&'static str, OutputFile)>,
    inputs: Vec<PathBuf>,
}

impl Outputs {
    /// Reserves the absolute `path` for the file that `option` writes.
    pub fn claim(
        &self,
        option: &'static str,
        path: &Path,
        kind: FileKind,
    ) -> Result<OutputFile, Usage> {
        let file = OutputFile::new(path, kind)
            .map_err(|why| Usage(format!("{option} names a file to write, but {why}")))?;
        let mut state = self.state.lock();
        if let Some((other, _)) = state
            .outputs
            .iter()
            .find(|(_, other)| other.would_replace(path))
        {
            return Err(Usage(format!(
                "{other} and {option} both name `{}`; give each its own file",
                path.display()
            )));
        }
        for input in &state.inputs {
            check_apart(option, &file, input)?;
        }
        state.outputs.push((option, file.clone()));
        Ok(file)
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().outputs.is_empty()
    }

    /// Refuses any output that would replace the absolute `input`, which the command reads.
    pub fn protect(&self, input: PathBuf) -> Result<(), Usage> {
        let mut state = self.state.lock();
        for (option, file) in &state.outputs {
            check_apart(option, file, &input)?;
        }
        state.inputs.push(input);
        Ok(())
    }
}

fn check_apart(option: &str, output: &OutputFile, input: &Path) -> Result<(), Usage> {
    if output.would_replace(input) {
        let path = input.display();
        return Err(Usage(format!(
            "{option} names a file to write, but this command reads `{path}`, which would be lost"
        )));
    }
    Ok(())
}
