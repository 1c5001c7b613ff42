//! From targets to tests, no two of which have one name.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::lookup::Traits;
use super::root::Project;
use super::target::{Kind, Target, Test};
use hackbuild_formats::profile::Profile;

/// Tests that would share a name are called by their whole paths instead. `are_named` if the user chose the `profiles`.
pub(super) fn tests_of(
    project: &Project,
    mut targets: Vec<Target>,
    profiles: &[Profile],
    are_named: bool,
) -> Vec<Test> {
    distinguish_paths(project, &mut targets);
    let tests = targets.into_iter().flat_map(|target| {
        let is_for_course = |traits: &Traits| traits.is_standard && traits.profiles.is_none();
        let is_for_course =
            target.kind == Kind::Assembly && target.traits.as_ref().is_some_and(is_for_course);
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

/// Paths read alike if they differ only in bytes that are not UTF-8.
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

/// The way from `root` to `path`, with each byte that is not UTF-8 written as in `\xFF`.
fn spelled_out(root: &Path, path: &Path) -> String {
    let way = pathdiff::diff_paths(path, root).unwrap_or(path.into());
    let mut text = String::new();
    for chunk in way.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}

/// The positions of the names that come more than once, in order.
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
