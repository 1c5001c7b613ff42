//! Lints for scripts. Most of them warn that the course's desktop tools would behave differently.
//!
//! Like the warnings of the assembler and of the script parser, these are ordinary diagnostics.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use hackbuild_formats::diagnostic::Fix;
use hackbuild_formats::script::{Command, DesktopMismatch, Findings};
use hackbuild_formats::{asm, lines};
use hackbuild_project::{Problem, Source};

use super::Script;
use super::machine::ScriptProgram;
use crate::assemble::Assembled;

/// Returns the warnings that only a run of the script brings to light.
pub(super) fn about_run<L>(
    script: &Script<L>,
    programs: &[Arc<impl ScriptProgram>],
    findings: &Findings,
) -> Vec<Problem> {
    let mut warnings = Vec::from_iter(about_layout(script, findings));
    if let Some(jump) = &findings.split_jump
        && let Some(name) = jump.loaded
    {
        let message = format!(
            "this jumps to {}, as the hardware does, but the course's desktop emulator jumps to {}",
            jump.old_a, jump.new_a
        );
        let location = programs[script.position(name)].location(jump.pc);
        let warning = location.error(message).warning();
        warnings.push(warning.hint("set A first, and jump in the next instruction"));
    }
    warnings
}

pub fn about_layout<L>(script: &Script<L>, findings: &Findings) -> Option<Problem> {
    let (name, mismatch) = findings.first_desktop_mismatch.as_ref()?;
    layout_warning(&script.runnable.comparisons[*name], mismatch)
}

/// Warns about a row of a comparison file that hackbuild accepts and the desktop emulator does not,
/// because the emulator compares character by character.
fn layout_warning(file: &Source, mismatch: &DesktopMismatch) -> Option<Problem> {
    let (line, reason, hint, fix) = match *mismatch {
        DesktopMismatch::Padding(line, ref row) => {
            let text = file.blob.text();
            let length = lines(&text).nth(line as usize - 1)?.chars().count() as u32;
            let fix = Fix {
                line,
                column: 1,
                end_line: line,
                end_column: length + 1,
                text: row.clone(),
            };
            let reason = "the spaces differ from the script's format";
            (line, reason, format!("the row should be `{row}`"), fix)
        }
        DesktopMismatch::AfterBlank(line) => {
            let fix = Fix {
                line: line - 1,
                column: 1,
                end_line: line,
                end_column: 1,
                text: String::new(),
            };
            let reason = "it takes the blank line above for a row";
            (line, reason, "delete that line".to_owned(), fix)
        }
    };
    let message = format!("the course's desktop emulator fails here: {reason}");
    let mut warning = file.problem(line, message).warning().hint(hint);
    warning.diagnostic.fix = Some(fix);
    Some(warning)
}

/// Returns the warnings about the script and its comparison files.
pub fn about_script<L>(script: &Script<L>) -> Vec<Problem> {
    let source = &script.source;
    let runnable = &script.runnable;
    let mut warnings = Problem::all_in(&source.path, runnable.script.warnings.clone());
    warnings.extend(source.encoding_warning());
    for file in runnable.comparisons.values() {
        warnings.extend(file.encoding_warning());
    }
    warnings
}

/// Returns the warnings about a script for the CPU and all the files that it names.
pub(super) fn about_files(script: &Script, programs: &[Arc<Assembled>]) -> Vec<Problem> {
    let source = &script.source;
    let runnable = &script.runnable;
    let mut warnings = about_script(script);
    warnings.extend(letter_case_warnings(script));

    for (load, program) in runnable.programs.values().zip(programs) {
        let tested = &program.source.path;
        warnings.extend(program.warnings_given(runnable.script.set_variables()));
        warnings.extend(program.refusal.clone());
        if let Some(empty) = &load.empty_source {
            let message = format!("{} has no instructions", empty.path);
            let warning = source.problem(load.line, message).warning();
            warnings.push(warning.hint(format!("{tested} is what was tested")));
        }
        if let Some(image) = &load.superseded
            && !has_same_words(image, program)
        {
            let message = format!("{} differs from what {tested} assembles to", image.path);
            let warning = source.problem(load.line, message).warning();
            warnings.push(warning.hint("the .asm file is what was tested"));
        }
    }
    warnings
}

fn has_same_words(image: &Source, program: &Assembled) -> bool {
    asm::load_any(&image.blob.text(), program.loaded.manifest.profile)
        .is_ok_and(|loaded| loaded.words == program.loaded.words)
}

/// Returns a warning for each file that the script names in another letter case than the file has.
fn letter_case_warnings(script: &Script) -> Vec<Problem> {
    let source = &script.source;
    let runnable = &script.runnable;
    let default_program = format!("{}.asm", source.stem());
    let mut reported = HashSet::new();
    let mut warnings = Vec::new();
    for statement in runnable.script.walk() {
        let (named, found) = match &statement.command {
            Command::Load(name) => {
                let program = &runnable.programs[name];
                let file = program.superseded.as_ref().or(program.file());
                (name.as_ref().unwrap_or(&default_program), file)
            }
            Command::CompareTo(name) => (name, runnable.comparisons.get(name)),
            _ => continue,
        };
        if let Some(found) = found
            && let Some(wanted) = name_in_case_of(named, &found.path)
            && reported.insert(named)
        {
            let message = format!(
                "{} differs in letter case from `{named}`, which the script names",
                found.path
            );
            let hint = format!(
                "rename it to `{wanted}`; on Linux the course's desktop tools do not find it"
            );
            let warning = source.problem(statement.place.line, message).warning();
            warnings.push(warning.hint(hint));
        }
    }
    warnings
}

/// Returns the name that the file at `path` needs for a script to find it as `named`. Returns
/// `None` unless that name differs from the present name, and only in letter case.
///
/// A source `X.asm` stands for the `X.hack` that the course's assembler makes of it.
fn name_in_case_of(named: &str, path: &str) -> Option<String> {
    let named = Path::new(named.rsplit(['/', '\\']).next()?);
    let present = Path::new(path.rsplit('/').next()?);
    let extension = present.extension()?;
    let wanted = if named.extension()?.eq_ignore_ascii_case(extension) {
        named.to_owned()
    } else {
        named.with_extension(extension)
    };
    let wanted = wanted.to_str()?;
    let present = present.to_str()?;
    if wanted != present && wanted.to_lowercase() == present.to_lowercase() {
        Some(wanted.to_owned())
    } else {
        None
    }
}
