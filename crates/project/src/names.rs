//! Turns targets into tests, and gives each test a unique name.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use hackbuild_formats::profile::Profile;

use super::lookup::SourceSummary;
use super::root::Project;
use super::target::{Kind, Target, Test};

/// Returns the tests of `targets`. Tests that would share a name are named by their whole paths
/// instead. `are_named` says whether the user chose the `profiles` explicitly.
pub(super) fn tests_of(
    project: &Project,
    mut targets: Vec<Target>,
    profiles: &[Profile],
    are_named: bool,
) -> Vec<Test> {
    distinguish_paths(project, &mut targets);
    let tests = targets.into_iter().flat_map(|target| {
        let is_for_course =
            |summary: &SourceSummary| summary.is_standard && summary.profiles.is_none();
        let is_for_course =
            target.kind == Kind::Assembly && target.summary.as_ref().is_some_and(is_for_course);
        let for_scripts = [project.config.profiles.for_scripts];
        Arc::new(target).tests_with(
            &project.reader,
            if is_for_course && !are_named {
                &for_scripts
            } else {
                profiles
            },
        )
    });
    let mut tests: Vec<_> = tests.collect();
    for position in repeated(tests.iter().map(|test| test.id.as_str())) {
        let test = &mut tests[position];
        test.id = test.target.id(test.profile, &test.target.shown, test.case);
    }
    tests
}

/// Makes the shown paths unique. Two paths are shown alike if they differ only in bytes that are
/// not UTF-8.
fn distinguish_paths(project: &Project, targets: &mut [Target]) {
    let alike = repeated(targets.iter().map(|target| target.shown.as_str()));
    if alike.is_empty() {
        return;
    }
    let mut taken: HashSet<_> = targets.iter().map(|target| target.shown.clone()).collect();
    for position in alike {
        let target = &mut targets[position];
        let mut shown = spelled_out(&project.root, &target.path);
        if target.shown.ends_with('/') {
            shown.push('/');
        }
        if shown != target.shown {
            // Another file may really have a backslash and those digits in its name.
            while taken.contains(&shown) {
                shown = shown.replacen("\\x", "\\\\x", 1);
            }
            taken.insert(shown.clone());
            target.shown = shown;
        }
    }
}

/// Returns the path from `root` to `path`, in which each byte that is not UTF-8 is written like
/// `\xFF`.
fn spelled_out(root: &Path, path: &Path) -> String {
    let way = pathdiff::diff_paths(path, root).unwrap_or(path.into());
    let mut text = String::new();
    for chunk in way.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}

/// Returns the positions of all the names that occur more than once, in ascending order.
fn repeated<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Vec<usize> {
    let mut firsts = HashMap::with_capacity(names.len());
    let mut positions = Vec::new();
    for (position, name) in names.enumerate() {
        let first = *firsts.entry(name).or_insert(position);
        if first != position {
            positions.extend([first, position]);
        }
    }
    positions.sort_unstable();
    positions.dedup();
    positions
}
