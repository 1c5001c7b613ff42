//! Turns the `build` or `run` command of a frontend into an action, if the command can be started.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::path::Path;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::{Action, OutputFilter, Program, UserTool};
use hackbuild_project::Frontend;

use super::facts::{FrontendError, FrontendErrorKind, StartError};
use crate::environment::Context;
use crate::purity;

/// Tells `make` to build every target. The files in the working folder have no meaningful
/// modification times, so `make` could otherwise decide that a library, a jar or a generated source
/// among the inputs is up to date.
const ALWAYS_MAKE: (&str, &str) = ("MAKEFLAGS", "-B");

/// Returns an action that runs `command` in a folder that holds `files`, and keeps the `wanted`
/// files that the command writes.
pub(super) fn action(
    frontend: &Frontend,
    command: Vec<String>,
    files: BTreeMap<String, Blob>,
    wanted: OutputFilter,
    context: &Context,
) -> Result<Action, FrontendError> {
    let first_word = &command[0];
    let cannot_start = |reason| {
        let program = first_word.clone();
        FrontendError::new(frontend, FrontendErrorKind::CannotStart { program, reason })
    };
    let programs = match context.environment().programs.of(frontend) {
        Ok(programs) => programs,
        Err(cause) => return Err(cannot_start(StartError::LookupFailed(cause.to_string()))),
    };

    let workdir = frontend.config.working_folder();
    let path = &resolve(&workdir, first_word);
    let is_installed = programs.path_of(first_word).is_some();
    let is_own_file =
        files.contains_key(path) || files.contains_key(&format!("{path}{EXE_SUFFIX}"));
    if !is_installed && !is_own_file {
        let reason = if frontend.left_out.compiled.iter().any(|file| file == path) {
            StartError::LeftOverBinary
        } else if !first_word.contains('/') || Path::new(first_word).is_absolute() {
            StartError::NotInstalled
        } else {
            StartError::NoSuchFile
        };
        return Err(cannot_start(reason));
    }
    if files.get(path).is_some_and(has_carriage_return_in_shebang) {
        return Err(cannot_start(StartError::CarriageReturnInShebang));
    }

    let program = Program::User(UserTool {
        programs,
        wanted,
        workdir,
        build_cache: BTreeMap::new(),
    });
    Ok(Action {
        arguments: command,
        inputs: files,
        environment: vec![ALWAYS_MAKE],
        ..Action::new(context.stage_name(), program, purity::of_build)
    })
}

/// Returns where `path` leads from `folder`, which is empty or ends in `/`. Both `folder` and the
/// result are paths from the top of the frontend's files.
pub(super) fn resolve(folder: &str, path: &str) -> String {
    let mut names = Vec::new();
    for name in folder.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.join("/")
}

fn has_carriage_return_in_shebang(file: &Blob) -> bool {
    let mut lines = file.bytes().split(|&byte| byte == b'\n');
    let first_line = lines.next().unwrap_or_default();
    first_line.starts_with(b"#!") && first_line.ends_with(b"\r")
}
