//! Notes about the tests that a search leaves out, so that no test is omitted silently.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use hackbuild_engine::files::relative;

use super::left_over::NestedConfig;
use super::root::Project;

/// The most files and folders that a search visits merely to count what it left out.
pub(super) const COUNTED_ENTRIES: usize = 2000;

/// The most places that one note names.
const PLACES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Omission {
    /// No target was named, and the project has a `programs/`.
    NotListed,
    /// The file is below a folder that is marked as a cache.
    Tagged,
    /// The file is a Sail test in `tests/sail/`, but is not directly in the folder of a profile.
    NoProfile,
    /// Conformance tests can only be built from inside the root.
    Outside,
    /// The file is a script beside a named program that has checks of its own.
    OwnChecks,
}

#[derive(Default)]
pub(super) struct PassedOver {
    pub files: BTreeMap<Omission, Files>,
    /// The links to folders that were not followed.
    pub links: Vec<PathBuf>,
    /// Arguments that were taken for the name of a program, though they name a folder too.
    pub namesakes: Vec<String>,
    /// Programs that have no checks of their own.
    pub untested: Vec<PathBuf>,
    /// Folders that were named as targets, and hold no test.
    pub empty_folders: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Files {
    pub paths: Vec<PathBuf>,
    /// Whether counting stopped before the end.
    pub may_be_more: bool,
}

impl PassedOver {
    /// Returns the notes for the user. `is_tested` identifies the files that another argument
    /// selected after all.
    pub fn notes(
        self,
        project: &Project,
        has_no_tests: bool,
        is_tested: impl Fn(&PathBuf) -> bool,
    ) -> Vec<String> {
        let mut notes = self.empty_folder_notes(project);
        notes.extend(self.nested_assembler_notes(project));
        for (reason, mut files) in self.files {
            files.paths.retain(|path| !is_tested(path));
            files.paths.sort();
            files.paths.dedup();
            if !files.paths.is_empty() {
                notes.push(files.note(project, reason));
            }
        }
        if !self.links.is_empty() {
            let links = listed(self.links.iter().map(|link| project.shown(link)).collect());
            notes.push(format!(
                "a search does not follow links to folders: {links}; name one to test it"
            ));
        }
        if let Some(first) = self.untested.iter().min().filter(|_| has_no_tests) {
            let first = relative(&project.here, first);
            let first = shlex::try_quote(&first).unwrap_or_default();
            let others = if self.untested.len() > 1 {
                format!(" and {} more", self.untested.len() - 1)
            } else {
                String::new()
            };
            notes.push(format!(
                "no script and no assertion tests {first}{others}. With a program like that you can:\n\
                 - run it, and see its registers: hackbuild run {first} --quick\n\
                 - assemble it: hackbuild assemble {first} --plain -o FILE\n\
                 - make it a test, with a comment such as: //! .assert R0 == 5\n\
                 - test your own assembler on it: hackbuild init --frontend"
            ));
        }
        for name in self.namesakes {
            notes.push(format!(
                "`{name}` is taken for the program; for the folder, write `./{name}`"
            ));
        }
        notes
    }

    fn empty_folder_notes(&self, project: &Project) -> Vec<String> {
        let mut notes = Vec::new();
        for folder in BTreeSet::from_iter(&self.empty_folders) {
            let mut note = format!("{} holds no test", project.shown_folder(folder));
            if self
                .untested
                .iter()
                .any(|program| program.starts_with(folder))
            {
                note += "; its .asm files have no script and no assertion, and no assembler of yours is tested on them";
            }
            notes.push(note);
        }
        notes
    }

    /// Plain programs are tests of the user's assembler, but only in the project that names the
    /// assembler.
    fn nested_assembler_notes(&self, project: &Project) -> BTreeSet<String> {
        let folders: BTreeSet<_> = self
            .untested
            .iter()
            .filter_map(|program| program.parent())
            .collect();
        let mut notes = BTreeSet::new();
        for folder in folders {
            let nested =
                NestedConfig::around(&project.reader, &project.root, &project.real_folder(folder));
            if let Some(nested) = nested.filter(NestedConfig::has_assembler) {
                notes.insert(format!(
                    "an assembler is not tested, because {}",
                    nested.advice(&project.root)
                ));
            }
        }
        notes
    }
}

impl Files {
    fn note(&self, project: &Project, reason: Omission) -> String {
        let mut folders = BTreeMap::<_, usize>::new();
        for folder in self.paths.iter().filter_map(|path| path.parent()) {
            *folders.entry(project.shown_folder(folder)).or_default() += 1;
        }
        let places = listed(
            folders
                .iter()
                .map(|(folder, count)| format!("{folder} ({count})"))
                .collect(),
        );
        let (why, advice) = match reason {
            Omission::NotListed => ("not directly in programs/", "name a folder to test it"),
            Omission::Tagged => ("under a CACHEDIR.TAG", "name a folder to test it"),
            Omission::NoProfile => (
                "in no profile's folder",
                "conformance tests go directly in tests/sail/<profile>/",
            ),
            Omission::Outside => (
                "outside the project",
                "use -C to run conformance tests from their own project",
            ),
            Omission::OwnChecks => (
                "beside a program with checks of its own",
                "name the folder to run those too",
            ),
        };
        let at_least = if self.may_be_more { "at least " } else { "" };
        let files = if self.paths.len() == 1 {
            "file"
        } else {
            "files"
        };
        format!(
            "passed over {at_least}{} test {files} {why}: {places}; {advice}",
            self.paths.len()
        )
    }
}

/// Joins the first few of `places` with commas, and says how many more there are.
pub fn listed(places: Vec<String>) -> String {
    match places.len().saturating_sub(PLACES) {
        0 => places.join(", "),
        more => format!("{} and {more} more", places[..PLACES].join(", ")),
    }
}
