//! Recognises assembly that a frontend should have made, in a folder where no frontend will run.
//!
//! Such a file is left over from a run by hand. A verdict on it would say nothing about the user's
//! translator as it is today, so the test is an error that says why the translator does not run.

use std::path::{Path, PathBuf};

use hackbuild_engine::files::relative;

use super::config::{CONFIG_FILE, Config};
use super::file_system::Entry;
use super::frontend::Folder;
use super::lookup::{EntryFilter, has_extension};
use super::reader::Reader;
use super::root::marked_root;

/// The commands with which a file of VM code can usefully start.
const FIRST_VM_COMMANDS: [&str; 2] = ["push", "function"];

/// The extensions of files that belong beside a program, and so cannot be its renamed source.
const COMPANION_EXTENSIONS: [&str; 6] = ["asm", "cases", "cmp", "hack", "out", "tst"];

/// A `hackbuild.toml` that governs a folder but is not the project's own. Its frontends are never
/// run from here.
pub(super) struct NestedConfig {
    pub folder: PathBuf,
    /// The configuration, or `None` if the file has an error.
    config: Option<Config>,
}

impl NestedConfig {
    /// Finds the nearest `hackbuild.toml` from `folder` upward, unless that is the one in `root`.
    pub fn around(reader: &Reader, root: &Path, folder: &Path) -> Option<Self> {
        let nearest = marked_root(reader, folder)?;
        if nearest == root {
            return None;
        }
        Some(Self {
            folder: nearest.into(),
            config: Config::read(reader, nearest, nearest).ok(),
        })
    }

    pub fn has_assembler(&self) -> bool {
        self.config
            .iter()
            .flat_map(|config| config.frontend.values())
            .any(|frontend| frontend.to == "hack")
    }

    /// Returns a sentence which says that this configuration is not in use, and how to use it.
    pub fn advice(&self, root: &Path) -> String {
        let file = relative(root, &self.folder.join(CONFIG_FILE));
        format!(
            "{file} is not the configuration of the project being tested; run hackbuild in the folder of that file"
        )
    }

    /// Returns whether one of its frontends would translate `file` on the way to assembly.
    fn translates(&self, file: &Path) -> bool {
        match &self.config {
            Some(config) => config.frontend.values().any(|frontend| {
                !matches!(&*frontend.to, "hack" | "xml") && has_extension(file, &frontend.from)
            }),
            // A file with an error may well be meant to name a translator.
            None => has_extension(file, "vm"),
        }
    }
}

/// Refuses a folder whose sources belong to a frontend of another `hackbuild.toml`. If an
/// `extension` is given, only such sources count.
pub(super) fn check_nested_frontends(
    folder: Folder,
    extension: Option<&str>,
) -> Result<(), String> {
    let Some(nested) = NestedConfig::around(folder.reader, folder.root, folder.folder) else {
        return Ok(());
    };
    // A project whose programs are supplied from outside takes nothing from above its root.
    if folder.programs_are_supplied && !nested.folder.starts_with(folder.root) {
        return Ok(());
    }
    match file_names(folder)
        .into_iter()
        .filter(|name| extension.is_none_or(|only| has_extension(Path::new(name), only)))
        .find(|name| nested.translates(Path::new(name)))
    {
        Some(source) => Err(format!(
            "the translator for `{source}` does not run, because {}",
            nested.advice(folder.root)
        )),
        None => Ok(()),
    }
}

/// Refuses a folder that has no source for the project's translator, but shows signs that `program`
/// once had one.
pub(super) fn check_missing_sources(folder: Folder, program: &str) -> Result<(), String> {
    let translators = folder
        .frontends
        .iter()
        .filter(|frontend| !frontend.is_assembler() && !frontend.is_analyzer());
    for frontend in translators {
        let from = &frontend.config.from;
        let is_sign = |name: &String| {
            is_renamed(name, from) || (from == "vm" && shows_vm_program(folder, name, program))
        };
        if let Some(sign) = file_names(folder)
            .into_iter()
            .find(is_sign)
            .or_else(|| moved_source(folder, program, from))
        {
            return Err(format!(
                "[frontend.{}] does not run, because this folder has no .{from} file, although `{sign}` shows that it \
                 should; restore the .{from} file, since any {program}.asm here is left over from an earlier run",
                frontend.name
            ));
        }
    }
    Ok(())
}

fn file_names(folder: Folder) -> Vec<String> {
    let entries = folder
        .reader
        .list(folder.folder, EntryFilter::Visible)
        .unwrap_or_default();
    let files = entries
        .into_iter()
        .filter(|(_, entry)| *entry != Entry::Folder);
    files
        .map(|(name, _)| name.to_string_lossy().into_owned())
        .collect()
}

/// Returns the path of the program's source, if that file has been moved into a subfolder that has
/// no script of its own.
fn moved_source(folder: Folder, program: &str, extension: &str) -> Option<String> {
    let entries = folder
        .reader
        .list(folder.folder, EntryFilter::Visible)
        .ok()?;
    for (subfolder, _) in entries.iter().filter(|(_, entry)| *entry == Entry::Folder) {
        let names = file_names(Folder {
            folder: &folder.folder.join(subfolder),
            ..folder
        });
        if names
            .iter()
            .any(|name| has_extension(Path::new(name), "tst"))
        {
            continue;
        }
        if let Some(name) = names
            .iter()
            .find(|name| name.eq_ignore_ascii_case(&format!("{program}.{extension}")))
        {
            return Some(format!("{}/{name}", subfolder.display()));
        }
    }
    None
}

fn is_companion(name: &str) -> bool {
    COMPANION_EXTENSIONS
        .iter()
        .any(|known| has_extension(Path::new(name), known))
}

/// Returns whether `name` is like `Add.vm.bak`, `Add.vm~` or `Add.vm_old`, if the extension is
/// `vm`.
fn is_renamed(name: &str, extension: &str) -> bool {
    let is_extension = |part: &str| {
        part.strip_prefix(extension)
            .is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphabetic()))
    };
    !is_companion(name) && name.to_lowercase().split('.').skip(1).any(is_extension)
}

/// Returns whether `name` is the course's script that runs `program` in the VM emulator, or is a
/// file of VM code that has the wrong extension.
fn shows_vm_program(folder: Folder, name: &str, program: &str) -> bool {
    if name.eq_ignore_ascii_case(&format!("{program}VME.tst")) {
        return true;
    }
    if is_companion(name) {
        return false;
    }
    let Ok(content) = folder
        .reader
        .read(&folder.folder.join(name), Some(folder.allowed))
    else {
        return false;
    };
    let text = content.text();
    let first_command = text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with("//"));
    let words: Vec<_> = first_command
        .unwrap_or_default()
        .split_whitespace()
        .take(3)
        .collect();
    let [command, _, number] = words[..] else {
        return false;
    };
    FIRST_VM_COMMANDS.contains(&command) && number.starts_with(|c: char| c.is_ascii_digit())
}
