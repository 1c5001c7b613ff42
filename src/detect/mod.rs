//! Finds a user's own tools among their files, and works out how each is built and called.
//!
//! `init --frontend` and `grade` both use this module, so that a teacher gets what works for the
//! student. Nothing is guessed without being tried:
//!
//! 1. [`survey`] finds the files that have an entry point, and ranks those that may be the tool.
//! 2. [`recipe`] turns the data in [`languages`] into `[frontend]` tables for one of those files.
//! 3. [`attempt`] builds each table in the sandbox, until the tool starts.
//! 4. [`convention`] runs the tool on the tiny programs of [`jobs`], with each usual list of
//!    arguments, until the result shows that the tool has read them.

mod attempt;
mod convention;
mod course_compiler;
pub mod jobs;
mod languages;
mod recipe;
mod survey;

use std::cmp::Reverse;

use hackbuild_engine::digest::Blob;
use hackbuild_project::Frontend;
use hackbuild_project::frontend::FrontendConfig;

use self::attempt::Attempt;
pub use self::attempt::Failure;
use self::convention::Evidence;
use self::jobs::{JOBS, Job, Sample};
pub use self::languages::LANGUAGES;
use self::recipe::Candidate;
pub use self::recipe::escaped;
use self::survey::{CodeFile, Survey};
pub use self::survey::{IGNORED_FOLDERS, folder_of, folders_above, is_backup};
use crate::session::Trials;

/// The most entry points that are tried for one tool.
const MOST_CANDIDATES: usize = 4;

/// The project whose translator may be a separate tool from the finished translator.
pub const FIRST_VM_PROJECT: u32 = 7;
pub const LAST_VM_PROJECT: u32 = 8;

/// The files among which tools are looked for.
pub trait Workspace {
    /// Returns the sorted paths of the files.
    fn paths(&self) -> &[String];

    fn read(&self, path: &str) -> Option<Blob>;

    /// Loads the frontend that `config` describes, exactly as a test would.
    fn frontend(&self, name: &str, config: &FrontendConfig) -> Frontend;

    /// Returns the dependencies to give a tool whose packages are normally in the `usual` places.
    fn dependencies(&self, usual: &[&str]) -> Vec<String>;

    /// Returns a number that is greater for a file which is known to replace other files.
    fn recency(&self, _path: &str) -> usize {
        0
    }
}

/// The work was cancelled.
#[derive(Debug, thiserror::Error)]
#[error("it was interrupted")]
pub struct Interrupted;

pub struct Detector<'a> {
    pub workspace: &'a dyn Workspace,
    pub trials: &'a Trials,
    /// The line ending of the real sources, since some tools understand only one kind.
    pub line_ending: &'static str,
    /// Whether any test gives the tool a folder with several files.
    pub needs_folders: bool,
    /// Whether the less likely candidates are tried even after a tool has been found.
    pub tries_all: bool,
}

/// The tools for one job.
pub struct Detected {
    /// The search for the tool that serves everything that `project_7` does not.
    pub main: Search,
    /// The search for a separate translator for project 7, if there seems to be one.
    pub project_7: Option<Search>,
}

#[derive(Default)]
pub struct Search {
    /// The candidates that work, with the likeliest first.
    pub working: Vec<Tool>,
    /// The candidates that failed, and are likelier than any that works. The first is the candidate
    /// whose failure is shown to the user.
    pub broken: Vec<BrokenTool>,
    /// The main files of the candidates that were not tried.
    pub untried: Vec<String>,
}

pub struct Tool {
    pub main_file: String,
    pub config: FrontendConfig,
    /// Whether the tool was seen to translate a single file, and a folder. Otherwise the tool is
    /// unfinished, or wants to be called in a way that was not found.
    pub translates_files: bool,
    pub translates_folders: bool,
    /// Whether the tool was wrong about the bootstrap, and its source has a setting for the
    /// bootstrap whose use was not found.
    pub has_unknown_switch: bool,
}

pub struct BrokenTool {
    pub main_file: String,
    pub failures: Vec<Failure>,
}

impl BrokenTool {
    /// Returns the failure that says most about the tool. That is a failure of the running tool, or
    /// else the first that is not merely about a build system which this machine lacks.
    pub fn main_failure(&self) -> Option<&Failure> {
        self.failures.iter().min_by_key(|failure| {
            (
                !failure.has_run,
                failure.lacks_program() || failure.result.is_none(),
            )
        })
    }
}

impl Search {
    /// Returns the tool to use. A backup or a rival never stands in for a likelier tool that is
    /// broken, because its passes would say nothing about the user's present work.
    pub fn chosen(&self) -> Option<&Tool> {
        self.working.first().filter(|_| self.broken.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.working.is_empty() && self.broken.is_empty()
    }
}

/// Returns the line ending that `text` uses.
pub fn line_ending_of(text: &[u8]) -> &'static str {
    if text.contains(&b'\r') { "\r\n" } else { "\n" }
}

/// Returns the paths of the programs that may be the tool for `job`. Copies are left out.
pub fn entry_points(workspace: &dyn Workspace, job: &Job) -> Vec<String> {
    let survey = Survey::of(workspace);
    let mut candidates = survey.candidates(job, workspace);
    candidates.retain(|file| !file.is_copy());
    candidates.iter().map(|file| file.path.clone()).collect()
}

impl Detector<'_> {
    pub fn detect(&self, job: &'static Job) -> Result<Detected, Interrupted> {
        let survey = Survey::of(self.workspace);
        let candidates = survey.candidates(job, self.workspace);
        let samples = if self.needs_folders {
            job.samples
        } else {
            &job.samples[..1]
        };
        let (early, late): (Vec<&CodeFile>, Vec<&CodeFile>) = candidates.iter().partition(|file| {
            job.projects.contains(&FIRST_VM_PROJECT) && file.project() == Some(FIRST_VM_PROJECT)
        });
        let is_deliberate = |file: &&CodeFile| !file.is_copy();
        // A newer translator that is not in project 8's folder replaces the translator of project 7.
        let is_replaced = early
            .first()
            .zip(late.first())
            .is_some_and(|(early, late)| {
                late.project() != Some(LAST_VM_PROJECT)
                    && self.workspace.recency(&late.path) > self.workspace.recency(&early.path)
            });
        if is_replaced || !early.iter().any(is_deliberate) || !late.iter().any(is_deliberate) {
            return Ok(Detected {
                main: self.search(job, &survey, &candidates, samples)?,
                project_7: None,
            });
        }
        let main = self.search(job, &survey, &late, samples)?;
        let is_named = |file: &&CodeFile| file.is_named_for(job).is_some();
        if main.working.is_empty() && !late.iter().any(is_named) {
            // None of the other programs is a translator after all.
            return Ok(Detected {
                main: self.search(job, &survey, &early, samples)?,
                project_7: None,
            });
        }
        let project_7 = self.search(job, &survey, &early, &job.samples[..1])?;
        Ok(Detected {
            main,
            project_7: Some(project_7).filter(|search| !search.is_empty()),
        })
    }

    fn search(
        &self,
        job: &'static Job,
        survey: &Survey,
        candidates: &[&CodeFile],
        samples: &'static [Sample],
    ) -> Result<Search, Interrupted> {
        let mut search = Search::default();
        let mut failed = Vec::new();
        let mut chosen: Option<&CodeFile> = None;
        for (index, &main) in candidates.iter().enumerate() {
            if chosen.is_some_and(|chosen| survey.is_part_of(main, chosen)) {
                continue;
            }
            if index >= MOST_CANDIDATES || (chosen.is_some() && !self.tries_all) {
                search.untried.push(main.path.clone());
                continue;
            }
            let candidate = Candidate {
                job,
                main,
                survey,
                paths: self.workspace.paths(),
            };
            let attempt = Attempt {
                detector: self,
                candidate,
                samples,
            };
            match attempt.run()? {
                Ok(tried) => {
                    chosen.get_or_insert(main);
                    let translates =
                        |sample| tried.evidence.get(sample) == Some(&Evidence::Translated);
                    search.working.push(Tool {
                        main_file: main.path.clone(),
                        translates_files: translates(0),
                        translates_folders: translates(1) || samples.len() == 1,
                        has_unknown_switch: tried.has_unknown_switch,
                        config: tried.config,
                    });
                }
                Err(failures) if chosen.is_none() => failed.push((main, failures)),
                Err(_) => {}
            }
        }
        self.rank_failed(job, survey, &mut failed);
        for (main, failures) in failed {
            // Two kinds of failed candidate do not count against the chosen tool. The first is a
            // module of that tool, which may have a `main` for debugging. The second is a program
            // that runs, and whose path names no tool. It is taken to have some other purpose,
            // unless the chosen tool is a copy or differs from it in age.
            let is_irrelevant = chosen.is_some_and(|chosen| {
                let recency = |file: &CodeFile| self.workspace.recency(&file.path);
                let is_other_tool = main.is_named_for(job).is_none()
                    && failures.iter().any(|failure| failure.has_run)
                    && !chosen.is_copy()
                    && recency(chosen) == recency(main);
                is_other_tool || survey.is_part_of(main, chosen)
            });
            if !is_irrelevant {
                search.broken.push(BrokenTool {
                    main_file: main.path.clone(),
                    failures,
                });
            }
        }
        Ok(search)
    }

    /// Sorts the candidates that failed, so that the broken tool comes before the programs that
    /// were never meant to do `job`. Otherwise the candidates keep the order of the survey.
    fn rank_failed(&self, job: &Job, survey: &Survey, failed: &mut [(&CodeFile, Vec<Failure>)]) {
        let mains: Vec<&CodeFile> = failed.iter().map(|(main, _)| *main).collect();
        failed.sort_by_cached_key(|(main, failures)| {
            // A module may have a `main` for debugging.
            let is_module = !main.has_usual_name(job)
                && mains.iter().any(|other| survey.is_part_of(main, other));
            // A compiler and an analyzer often share a folder, so each is a candidate for both jobs.
            // A working tool that is tried for the other job just ends without the expected file.
            let may_do_other_job = job.reads_jack() && !main.has_name_part_of(job);
            let ended_normally = failures.iter().any(Failure::ended_without_error);
            let is_named_for_other_job = JOBS
                .iter()
                .any(|other| other.reads_jack() && main.has_name_part_of(other));
            (
                Reverse(self.workspace.recency(&main.path)),
                main.is_copy() || main.is_test(""),
                is_module,
                may_do_other_job && ended_normally,
                may_do_other_job && is_named_for_other_job,
            )
        });
    }
}
