//! Notes about the folders in which the user may expect a frontend to run, although none does.

use std::collections::BTreeSet;
use std::path::Path;

use super::serving;
use crate::course::{COMPILER_PROJECT, project_of_path};
use crate::lookup::{EntryFilter, has_extension};
use crate::passed_over::listed;
use crate::root::Project;
use crate::target::{Kind, Target};

/// Returns all the notes for the folders of `targets`.
pub fn notes(project: &Project, targets: &[Target]) -> Vec<String> {
    let mut notes = Vec::new();
    if lacks_translator(project, targets) {
        let note = "there are .vm files beside a script; `hackbuild init --frontend` has your \
                    translator run on them";
        notes.push(note.into());
    }
    notes.extend(untranslated_note(project, targets));
    notes.extend(uncompiled_note(project, targets));
    notes.extend(course_compiler_note(project, targets));
    notes
}

/// Returns whether there are `.vm` files beside a script, and no frontend takes them.
pub fn lacks_translator(project: &Project, targets: &[Target]) -> bool {
    if project
        .frontends()
        .iter()
        .any(|frontend| frontend.config.from == "vm")
    {
        return false;
    }
    script_folders(targets).into_iter().any(|folder| {
        let entries = project
            .reader
            .list(folder, EntryFilter::Tests)
            .unwrap_or_default();
        let has = |extension| {
            entries
                .iter()
                .any(|(name, _)| has_extension(name.as_ref(), extension))
        };
        // A folder of compiled Jack is meant for the VM.
        has("vm") && !has("jack")
    })
}

/// Names the folders whose scripts do not test the project's translator, because those folders have
/// no source for it. A hand-written program cannot be told from assembly whose source was deleted,
/// so the user is told in which folders the assembly runs as it is.
fn untranslated_note(project: &Project, targets: &[Target]) -> Option<String> {
    let translators: Vec<_> = project
        .frontends()
        .iter()
        .filter(|frontend| !frontend.is_assembler() && !frontend.is_analyzer())
        .collect();
    let translator = translators
        .iter()
        .find(|frontend| frontend.config.to == "asm")?;
    let mut untranslated = Vec::new();
    for folder in script_folders(targets) {
        let entries = project
            .reader
            .list(folder, EntryFilter::Visible)
            .unwrap_or_default();
        let has = |extension: &str| {
            entries
                .iter()
                .any(|(name, _)| has_extension(Path::new(name), extension))
        };
        if has("asm")
            && !translators
                .iter()
                .any(|frontend| has(&frontend.config.from))
        {
            untranslated.push(project.shown_folder(folder));
        }
    }
    if untranslated.is_empty() {
        return None;
    }
    let name = &translator.name;
    let from = &translator.config.from;
    Some(format!(
        "[frontend.{name}] is not used where there is no .{from} file: {}",
        listed(untranslated)
    ))
}

/// Names the folders in which `.vm` files run as they are, although they have Jack files that may
/// have been edited since.
fn uncompiled_note(project: &Project, targets: &[Target]) -> Option<String> {
    let mut folders = BTreeSet::new();
    for target in targets {
        if matches!(target.kind, Kind::Script | Kind::Vm { .. }) {
            folders.extend(target.real.parent());
        }
    }
    let mut uncompiled = Vec::new();
    for folder in folders {
        let entries = project
            .reader
            .list(folder, EntryFilter::Tests)
            .unwrap_or_default();
        let names = || entries.iter().map(|(name, _)| Path::new(name));
        let has_vm_file = |jack: &&Path| {
            has_extension(jack, "jack") && names().any(|name| name == jack.with_extension("vm"))
        };
        if let Some(jack) = names().find(has_vm_file) {
            let path = project.shown(&folder.join(jack));
            if serving(project.frontends(), ["jack", "vm"], &[path]).is_empty() {
                uncompiled.push(project.shown_folder(folder));
            }
        }
    }
    (!uncompiled.is_empty()).then(|| {
        format!(
            "the .vm files run as they are, even if their Jack files have changed, in {}; \
             `hackbuild init --frontend` has them compiled",
            listed(uncompiled)
        )
    })
}

/// Project 11 is tested by running its programs, which says nothing if they were compiled by the
/// course's compiler.
fn course_compiler_note(project: &Project, targets: &[Target]) -> Option<String> {
    let uses_course_compiler = |target: &Target| {
        let path = project.shown(&target.real.with_extension("jack"));
        let is_of_project = project_of_path(&path) == Some(COMPILER_PROJECT);
        let compilers = serving(project.frontends(), ["jack", "vm"], &[path]);
        is_of_project
            && compilers
                .iter()
                .any(|each| each.config.is_course_compiler())
    };
    let mut programs = targets
        .iter()
        .filter(|target| matches!(target.kind, Kind::Vm { .. }));
    if !programs.any(uses_course_compiler) {
        return None;
    }
    let note = "this does not test your Jack compiler, because the course's compiler serves this \
                folder; `hackbuild init --frontend` adds yours";
    Some(note.into())
}

/// Returns the folders of the scripts and the `.cases` files among `targets`.
fn script_folders(targets: &[Target]) -> BTreeSet<&Path> {
    let scripts = targets
        .iter()
        .filter(|target| matches!(target.kind, Kind::Script | Kind::Cases));
    scripts.filter_map(|script| script.real.parent()).collect()
}
