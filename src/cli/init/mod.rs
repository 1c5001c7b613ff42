//! `hackbuild init`.

mod frontend;
mod shift;
mod workspace;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hackbuild_engine::files;
use hackbuild_project::{CONFIG_FILE, Project, bundled_model_files};
use include_dir::{Dir, include_dir};
use serde_json::json;

use super::context::Context;

static CONFORMANCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/tests/sail");

const PROGRAMS: [(&str, &str); 2] = [
    (
        "programs/gcd.asm",
        include_str!("../../../programs/gcd.asm"),
    ),
    (
        "programs/multiply.asm",
        include_str!("../../../programs/multiply.asm"),
    ),
];

const CONFIG: &str = "# This file marks the project's root.\n";
const MODEL_CONFIG: &str = "\
[model]
root = \".\"         # each file under it that a profile reaches is an input of that profile
projects = \"sail\"  # where each profile's .sail_project file is
";

/// Start a project that passes its tests; overwrites nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hackbuild init demo --model\n  hackbuild init --frontend")]
pub struct Args {
    /// [default: the current folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Also copy the Sail model and its conformance tests, to edit
    #[arg(long)]
    model: bool,
    /// As --model, with a profile that has the shift instructions; the course's scripts then run on
    /// it
    #[arg(long)]
    shift: bool,
    /// Instead, find your assembler, VM translator, Jack analyzer and compiler in a course folder,
    /// try them, and add what works to hackbuild.toml
    #[arg(long, conflicts_with_all = ["model", "shift"])]
    frontend: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        if self.frontend {
            return frontend::add_tables(context, &self.folder.unwrap_or(".".into()));
        }
        let folder = self.folder.unwrap_or_default();
        let has_model = self.model || self.shift;
        let config = match has_model {
            true => format!("{CONFIG}\n{MODEL_CONFIG}"),
            false => format!(
                "{CONFIG}# The model is the built-in one, until `hackbuild init --model` puts a copy in sail/.\n"
            ),
        };
        let mut texts = vec![(CONFIG_FILE, config.as_str()), (".gitignore", "/.build\n")];
        // A course folder gets no example programs, because `test` would then run those in place of
        // the scripts.
        if !self.shift || !has_scripts(&context.here.join(&folder)) {
            texts.extend(PROGRAMS);
            if self.shift {
                texts.push(shift::PROGRAM);
            }
        }
        if self.shift {
            texts.extend(shift::FILES);
        }
        let mut wanted: Vec<_> = texts
            .into_iter()
            .map(|(name, text)| (name.to_owned(), text.as_bytes()))
            .collect();
        if has_model {
            wanted.extend(
                bundled_model_files(crate::embedded::SAIL)
                    .map(|(name, bytes)| (name, bytes as &[u8])),
            );
            let tests = CONFORMANCE.dirs().flat_map(Dir::files);
            wanted.extend(tests.map(|file| {
                (
                    format!("tests/sail/{}", file.path().display()),
                    file.contents(),
                )
            }));
        }
        for (name, bytes) in wanted {
            let path = folder.join(name);
            let action = match files::write_new(&path, bytes) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => "kept",
                written => written.map(|()| "created")?,
            };
            let path = path.to_string_lossy();
            context.print(
                "file",
                json!({"path": path, "action": action}),
                &[format!("{action:7} {path}")],
            )?;
        }
        if self.shift {
            let Project { root, config, .. } =
                Project::find(&dunce::canonicalize(context.here.join(folder))?)?;
            if config.profiles.named(shift::NAME).is_err() {
                add_to_config(&root, shift::CONFIG)?;
            }
        }
        Ok(0)
    }
}

/// Appends `tables` to the project's configuration, which is created if there is none.
fn add_to_config(root: &Path, tables: &str) -> io::Result<()> {
    let path = root.join(CONFIG_FILE);
    // A link is followed, so that the file that it leads to is replaced and the link itself stays.
    let path = files::if_present(dunce::canonicalize(&path))?.unwrap_or(path);
    let old = files::if_present(fs_err::read(&path))?.unwrap_or_else(|| CONFIG.into());
    let text = format!("{}{tables}", hackbuild_engine::text::decode(&old));
    if let Err(error) = text.parse::<toml::Table>() {
        return Err(io::Error::other(format!(
            "cannot add to {}: {}; add this yourself:{tables}",
            path.display(),
            error.message()
        )));
    }
    // UTF-8 appended to a file in UTF-16 would leave that file unreadable. Any other file keeps its
    // bytes, even those that are not UTF-8.
    if old.contains(&0) {
        files::replace(&path, text.as_bytes())
    } else {
        files::replace(&path, &*[&old, tables.as_bytes()].concat())
    }
}

fn has_scripts(folder: &Path) -> bool {
    let mut entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.any(|entry| {
        entry
            .path()
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("tst"))
    })
}
