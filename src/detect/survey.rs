//! Looks through a user's files for the entry points of their tools, and ranks them.

use std::cmp::Reverse;

use hackbuild_project::course;

use super::Workspace;
use super::jobs::{JACK_PARTS, JOBS, Job, OTHER_TOOLS};
use super::languages::Language;

/// The projects of the course in which a tool is written.
const TOOL_PROJECTS: [u32; 5] = [6, 7, 8, 10, 11];

const MAX_FILES: usize = 5_000;
const MAX_FILE_BYTES: usize = 1 << 20;

/// These folders hold other people's code or the output of a build.
pub const IGNORED_FOLDERS: [&str; 7] = [
    "CMakeFiles",
    "__pycache__",
    "node_modules",
    "obj",
    "site-packages",
    "target",
    "venv",
];

/// Words in a path that say that the file has been replaced by another, or was made from another.
const SIGNS_OF_A_BACKUP: [&str; 9] = [
    "backup", "bak", "build", "copy", "dist", "draft", "old", "orig", "tmp",
];

/// Words in a path that say that the file was copied in order to be handed in.
const SIGNS_OF_A_SUBMISSION: [&str; 2] = ["submission", "submit"];

/// Signs of the source of the course's own tools, which many repositories hold.
const COURSE_TOOLS: [&str; 2] = ["import Hack.", "package Hack."];

/// Signs of a program that runs unit tests.
const TEST_RUNNERS: [&str; 4] = [
    "#include <gtest/",
    "#include <gmock/",
    "import unittest",
    "org.junit",
];

const IMPORT_STARTS: [&str; 5] = ["#include", "from ", "import ", "mod ", "use "];

pub struct CodeFile {
    pub path: String,
    pub language: &'static Language,
    pub text: String,
}

/// The source files of a workspace, in the order of their paths.
pub struct Survey {
    pub files: Vec<CodeFile>,
}

/// Returns the folder of `path`, which is empty or ends in `/`.
pub fn folder_of(path: &str) -> &str {
    path.trim_end_matches(|c| c != '/')
}

/// Returns `folder` and each folder above it, ending with the empty path.
pub fn folders_above(folder: &str) -> impl Iterator<Item = &str> {
    let ends = folder.rmatch_indices('/');
    ends.map(|(end, _)| &folder[..=end]).chain([""])
}

pub fn is_ignored(path: &str) -> bool {
    folder_of(path)
        .split('/')
        .any(|name| IGNORED_FOLDERS.contains(&name))
}

/// Returns whether `path` is named like an older version of a file, or like the output of a build.
pub fn is_backup(path: &str) -> bool {
    has_word(path, &SIGNS_OF_A_BACKUP)
}

fn has_word(path: &str, wanted: &[&str]) -> bool {
    path.to_lowercase()
        .split(|c: char| !c.is_alphabetic())
        .any(|word| wanted.contains(&word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

impl CodeFile {
    pub fn folder(&self) -> &str {
        folder_of(&self.path)
    }

    pub fn stem(&self) -> &str {
        let name = &self.path[self.folder().len()..];
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    pub fn has_usual_name(&self, job: &Job) -> bool {
        job.usual_names.contains(&&*self.stem().to_lowercase())
    }

    /// Returns whether the file's own name contains one of the [`Job::name_parts`] of `job`.
    pub fn has_name_part_of(&self, job: &Job) -> bool {
        let stem = self.stem().to_lowercase();
        job.name_parts.iter().any(|part| stem.contains(part))
    }

    /// Returns whether the file is a unit test, judging by its path below the folder `top`.
    pub fn is_test(&self, top: &str) -> bool {
        let is_of_tests = |name: &str| {
            let lower = name.to_lowercase();
            let mut parts = lower.split(['_', '-', '.']);
            parts.any(|part| matches!(part, "test" | "tests" | "spec" | "unittest"))
                || name.ends_with("Test")
                || name.ends_with("Tests")
        };
        let below = self.folder().strip_prefix(top).unwrap_or_default();
        below.split('/').chain([self.stem()]).any(is_of_tests)
    }

    pub fn has_main(&self) -> bool {
        let mut signs = self.language.signs_of_main.iter();
        signs.any(|sign| self.text.contains(sign))
    }

    pub fn is_copy(&self) -> bool {
        is_backup(&self.path) || has_word(&self.path, &SIGNS_OF_A_SUBMISSION)
    }

    /// Returns whether the file imports the module `name`, or uses the class of that name.
    fn refers_to(&self, name: &str) -> bool {
        let needs_no_import = matches!(self.language.name, "Java" | "C#");
        self.text.lines().map(str::trim).any(|line| {
            let is_import = line.contains("require(")
                || IMPORT_STARTS.iter().any(|start| line.starts_with(start));
            let is_code = !line.starts_with(['/', '*']);
            (is_import || (needs_no_import && is_code)) && words(line).any(|word| word == name)
        })
    }

    /// Returns the course's project that the file's folder is named after.
    pub fn project(&self) -> Option<u32> {
        course::project_of_path(self.folder())
    }

    /// Returns whether the file's path says that it belongs to the tool for `job`. The innermost
    /// name that means any tool decides. Returns `None` if no name does.
    pub fn is_named_for(&self, job: &Job) -> Option<bool> {
        let names = [self.stem()].into_iter().chain(self.folder().rsplit('/'));
        names.into_iter().find_map(|name| names_job(name, job))
    }
}

/// Returns whether `name` means the tool for `job`, or `None` if it means no tool at all.
pub fn names_job(name: &str, job: &Job) -> Option<bool> {
    let name = name.to_lowercase();
    let has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if has_any(&OTHER_TOOLS) {
        Some(false)
    } else if has_any(&JACK_PARTS) {
        Some(job.reads_jack())
    } else if let Some(named) = JOBS.iter().find(|each| has_any(each.name_parts)) {
        Some(named.from == job.from)
    } else {
        // Any other number may as well count the assignments of a course, or a student's attempts.
        let project = course::project_of_path(&name).filter(|each| TOOL_PROJECTS.contains(each))?;
        Some(job.projects.contains(&project))
    }
}

impl Survey {
    pub fn of(workspace: &dyn Workspace) -> Self {
        let mut files = Vec::new();
        for path in workspace.paths() {
            if files.len() < MAX_FILES
                && !is_ignored(path)
                && let Some(language) = Language::of(path)
                && let Some(blob) = workspace.read(path)
                && blob.bytes().len() <= MAX_FILE_BYTES
            {
                files.push(CodeFile {
                    path: path.clone(),
                    language,
                    text: blob.text().into_owned(),
                });
            }
        }
        Self { files }
    }

    /// Returns the files in the language of `main` that lie at any depth in `folder`.
    pub fn below<'a>(
        &'a self,
        folder: &'a str,
        main: &'a CodeFile,
    ) -> impl Iterator<Item = &'a CodeFile> {
        self.files.iter().filter(move |file| {
            file.path.starts_with(folder) && file.language.name == main.language.name
        })
    }

    /// Returns whether `file` is a part of the tool that starts at `main`, because it lies with
    /// that tool and another of the tool's files refers to it by name.
    pub fn is_part_of(&self, file: &CodeFile, main: &CodeFile) -> bool {
        let refers_to_it = |other: &CodeFile| {
            other.stem() != file.stem()
                && (other.path == main.path || !other.has_main())
                && other.refers_to(file.stem())
        };
        file.path.starts_with(main.folder())
            && file.stem() != main.stem()
            && !file.stem().eq_ignore_ascii_case("main")
            && self.below(main.folder(), main).any(refers_to_it)
    }

    /// Returns the entry points that may be the tool for `job`, with the likeliest first.
    pub fn candidates(&self, job: &Job, workspace: &dyn Workspace) -> Vec<&CodeFile> {
        let mut found: Vec<_> = self
            .files
            .iter()
            .filter(|file| self.may_start(file, job))
            .collect();
        found.sort_by_cached_key(|file| {
            Reverse((
                workspace.recency(&file.path),
                !file.is_copy() && !file.is_test(""),
                file.is_named_for(job) == Some(true),
                has_word(file.folder(), &["final"]),
                // The course's project 8 extends project 7.
                file.project() == job.projects.last().copied(),
                file.has_usual_name(job),
                names_job(file.stem(), job) == Some(true),
                Reverse(file.path.matches('/').count()),
                file.path.clone(),
            ))
        });
        found
    }

    fn may_start(&self, file: &CodeFile, job: &Job) -> bool {
        let has_any = |signs: &[&str]| signs.iter().any(|sign| file.text.contains(sign));
        let is_other = has_any(&COURSE_TOOLS)
            || (has_any(&TEST_RUNNERS) && names_job(file.stem(), job) != Some(true));
        let is_named = file.is_named_for(job);
        if !file.has_main() || file.is_test(file.folder()) || is_other || is_named == Some(false) {
            return false;
        }
        let has_telling_name = names_job(file.stem(), job) == Some(true)
            || (file.has_usual_name(job) && is_named.is_some());
        if has_telling_name && !job.reads_jack() {
            return true;
        }
        // The main file is often in a small folder beside the rest of the tool.
        let mut names = file.folder().rsplit('/').skip(1).take(2);
        let aside = names.position(|name| ["app", "bin", "cmd", "main"].contains(&name));
        let levels = aside.map_or(0, |position| position + 1);
        let top = folders_above(file.folder()).nth(levels).unwrap_or_default();
        let has_word = |word: &&str| self.below(top, file).any(|near| near.text.contains(word));
        job.vocabulary
            .iter()
            .any(|words| words.iter().all(has_word))
    }
}

/// Returns the short pieces of `text` that stand between quotes.
pub fn quoted(text: &str) -> impl Iterator<Item = &str> {
    let is_quote = |c| matches!(c, '"' | '\'' | '`');
    text.lines().flat_map(move |line| {
        let inside = line.find(is_quote).zip(line.rfind(is_quote));
        let inside = inside.map_or("", |(first, last)| &line[first..last]);
        inside
            .split(is_quote)
            .filter(|piece| (1..200).contains(&piece.len()))
    })
}
