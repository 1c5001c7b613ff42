//! `hackbuild init`.

use std::io::ErrorKind;
use std::path::PathBuf;

use include_dir::{Dir, include_dir};
use serde_json::json;

use super::context::Context;
use crate::files;
use crate::project::{CONFIG_FILE, bundled_model_files};

static CONFORMANCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/tests/sail");

const PROGRAMS: [(&str, &str); 2] = [
    ("programs/gcd.asm", include_str!("../../programs/gcd.asm")),
    ("programs/multiply.asm", include_str!("../../programs/multiply.asm")),
];

const CONFIG: &str = "# This file marks the project's root.\n";
const MODEL_CONFIG: &str = "\
[model]
root = \".\"         # each file under it that a profile reaches is an input of that profile
projects = \"sail\"  # where hack16.sail_project and hack32.sail_project are
";

/// Start a project that passes its tests; overwrites nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild init demo --model")]
pub struct Args {
    /// [default: the current folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Also copy the Sail model and its conformance tests, to edit
    #[arg(long)]
    model: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let config = match self.model {
            true => format!("{CONFIG}\n{MODEL_CONFIG}"),
            false => format!(
                "{CONFIG}# The model is the built-in one, until `hackbuild init --model` puts a copy in sail/.\n"
            ),
        };
        let texts = [(CONFIG_FILE, config.as_str()), (".gitignore", "/.build\n")].into_iter().chain(PROGRAMS);
        let mut wanted: Vec<_> = texts.map(|(name, text)| (name.to_owned(), text.as_bytes())).collect();
        if self.model {
            wanted.extend(bundled_model_files().map(|(name, bytes)| (name, bytes as &[u8])));
            let tests = CONFORMANCE.dirs().flat_map(Dir::files);
            wanted.extend(tests.map(|file| (format!("tests/sail/{}", file.path().display()), file.contents())));
        }
        for (name, bytes) in wanted {
            let path = self.folder.clone().unwrap_or_default().join(name);
            let action = match files::write_new(&path, bytes) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => "kept",
                written => written.map(|()| "created")?,
            };
            let path = path.to_string_lossy();
            context.print("file", json!({"path": path, "action": action}), &[format!("{action:7} {path}")])?;
        }
        Ok(0)
    }
}
