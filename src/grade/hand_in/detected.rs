//! Runs detection on a hand-in, and turns what it found into a tool, a doubt or a refusal.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hackbuild_engine::digest::Blob;
use hackbuild_project::course;
use hackbuild_project::frontend::FrontendConfig;
use hackbuild_project::{Frontend, NotBegun, Translation, listed};

use super::choice::{CourseFolder, ambiguous, first_different_names, is_course_folder};
use super::files::File;
use super::{Findings, HandIn, OpenHandIn, tool};
use crate::detect::jobs::{JOBS, Job};
use crate::detect::{
    BrokenTool, Detector, FIRST_VM_PROJECT, LANGUAGES, LAST_VM_PROJECT, Search, Tool, Workspace,
    entry_points, folder_of, is_backup, line_ending_of,
};
use crate::grade::decision::Remedy;
use crate::grade::download::Attempt;
use crate::grade::refusal::{Reason, Refusal};
use crate::report::describe;
use crate::session::Trials;

/// Parts of a folder's name that describe code, and so are not a person's name.
const CODE_WORDS: [&str; 12] = [
    "asm", "assembl", "cpp", "csharp", "golang", "js", "project", "src", "submi", "test",
    "translat", "vm",
];

struct HandInWorkspace<'a> {
    opened: &'a OpenHandIn<'a>,
    paths: Vec<String>,
    /// The latest attempt at each path.
    files: BTreeMap<&'a str, &'a File>,
    attempts: BTreeSet<Attempt>,
}

impl<'a> HandInWorkspace<'a> {
    fn new(opened: &'a OpenHandIn<'a>) -> Self {
        let mut in_order: Vec<_> = opened.contents.files.iter().collect();
        in_order.sort_by_key(|file| file.attempt);
        let files: BTreeMap<_, _> = in_order
            .iter()
            .map(|&file| (file.path.as_str(), file))
            .collect();
        Self {
            opened,
            paths: files.keys().map(|&path| path.to_owned()).collect(),
            attempts: in_order.iter().map(|file| file.attempt).collect(),
            files,
        }
    }
}

impl Workspace for HandInWorkspace<'_> {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<Blob> {
        Some(self.opened.source(self.files.get(path)?).ok()?.blob)
    }

    fn frontend(&self, name: &str, config: &FrontendConfig) -> Frontend {
        match tool::load(self.opened, name, config, "") {
            Ok(candidate) => candidate.value,
            Err(refusal) => {
                let folder = Some(self.opened.shown(""));
                Frontend::new(name.into(), config.clone(), Err(refusal.message), folder)
            }
        }
    }

    fn dependencies(&self, _usual: &[&str]) -> Vec<String> {
        self.opened.context.dependencies.clone()
    }

    fn recency(&self, path: &str) -> usize {
        self.attempts.range(..self.files[path].attempt).count()
    }
}

impl HandIn {
    /// Finds and tries the student's tools for the translations that the suite wants, unless a
    /// table already says how they are run.
    pub fn detect_tools(&self, trials: &Trials, wanted: &[&Translation]) {
        let opened = self.open();
        let workspace = HandInWorkspace::new(&opened);
        let mut found = HashMap::new();
        for job in JOBS {
            let is_undecided = |each: &&&Translation| {
                job.is_done_by(&each.frontend.config)
                    && matches!(opened.decided_tool(each), Ok(None))
            };
            let wanted: Vec<_> = wanted.iter().filter(is_undecided).collect();
            let has_no_table = opened
                .own_tables(job.from, job.to)
                .is_ok_and(|own| own.is_empty());
            if wanted.is_empty() || !has_no_table || opened.section_members.is_some() {
                continue;
            }
            let source = wanted.iter().find_map(|each| each.sources.first());
            let detector = Detector {
                workspace: &workspace,
                trials,
                line_ending: source.map_or("\n", |source| line_ending_of(source.blob.bytes())),
                needs_folders: wanted.iter().any(|each| is_folder(each)),
                tries_all: true,
            };
            if let Ok(detected) = detector.detect(job) {
                found.insert(job.name, detected);
            }
        }
        self.detected.get_or_init(|| found);
    }
}

/// Returns whether the tool is given a folder for this translation.
fn is_folder(translation: &Translation) -> bool {
    match &translation.sources[..] {
        [only] => {
            !only.stem().eq_ignore_ascii_case(translation.name()) || !translation.earlier.is_empty()
        }
        _ => true,
    }
}

impl OpenHandIn<'_> {
    pub(super) fn detected_tool(
        &self,
        wanted: &Translation,
        home: &CourseFolder,
        findings: &mut Findings,
    ) -> Result<Frontend, Refusal> {
        let from = wanted.frontend.config.from.as_str();
        let job = Job::of(&wanted.frontend.config);
        let Some((job, detected)) = job.and_then(|job| Some((job, self.detected?.get(job.name)?)))
        else {
            let message = format!("no tool for .{from} files could be looked for");
            return Err(Refusal::new(Reason::NotRunnable, &message));
        };
        let search = match &detected.project_7 {
            Some(search) if home.project == Some(FIRST_VM_PROJECT) => search,
            _ => &detected.main,
        };
        if search.is_empty() {
            let message = format!("there is no {} in the hand-in", job.noun);
            return Err(self.missing(&message, NotBegun::Missing, &self.possible_tools()));
        }
        let Some(chosen) = search.chosen() else {
            return Err(self.not_runnable(job, search, wanted));
        };
        let remedy = self.propose(job.name, &chosen.config, wanted);
        let rivals = self.rivals(job, search, wanted)?;
        if let Some(rival) = rivals.iter().find(|rival| may_be_two_people(chosen, rival)) {
            let tools = [chosen, rival].map(|tool| self.shown(&tool.main_file));
            return Err(Refusal {
                remedy: Some(remedy),
                ..ambiguous("the tool", tools.into())
            });
        }

        self.check_not_a_backup(&chosen.main_file, &remedy)?;

        let main_file = self.shown(&chosen.main_file);
        let mut others: Vec<_> = rivals.iter().map(|rival| &rival.main_file).collect();
        others.extend(&search.untried);
        // A translator that is not in project 8's folder may be meant for both projects, or for neither.
        if let Some(early) = detected.project_7.as_ref().and_then(Search::chosen)
            && let Some(late) = detected.main.chosen()
            && course::project_of_path(&late.main_file) != Some(LAST_VM_PROJECT)
        {
            let both = [&early.main_file, &late.main_file];
            others.extend(both.into_iter().filter(|path| **path != chosen.main_file));
        }
        let others = others.into_iter();
        let others: Vec<_> = others.map(|path| self.shown(path)).collect();
        if !others.is_empty() {
            findings
                .remarks
                .push(format!("{main_file} was run, and not {}", listed(others)));
            findings.is_in_doubt = true;
        }
        let (was_seen_working, input) = if is_folder(wanted) {
            (chosen.translates_folders, "folder")
        } else {
            (chosen.translates_files, "file")
        };
        if !was_seen_working {
            findings.remarks.push(format!(
                "{main_file} did not translate a tiny {input}; it is unfinished, or wants other arguments"
            ));
            findings.is_in_doubt = true;
        }
        if chosen.has_unknown_switch {
            findings.remarks.push(format!(
                "{main_file} seems to have a setting for the bootstrap, and no way to use it was found"
            ));
            findings.is_in_doubt = true;
        }
        findings.has_unchecked_table = true;
        findings.remedy = Some(remedy);
        self.described_tool(job.name, &chosen.config, wanted)
    }

    /// Refuses a tool whose `path` is named like a backup, if the present tool may be some file that
    /// detection does not know how to run. Not even a pass would then say anything about that tool.
    pub(super) fn check_not_a_backup(&self, path: &str, remedy: &Remedy) -> Result<(), Refusal> {
        let mut others = self.possible_tools();
        others.retain(|file| !is_backup(&file.path));
        if !is_backup(path) || others.is_empty() {
            return Ok(());
        }
        let paths = [path]
            .into_iter()
            .chain(others.iter().map(|file| &*file.path));
        Err(Refusal {
            remedy: Some(remedy.clone()),
            ..ambiguous("the tool", paths.map(|path| self.shown(path)).collect())
        })
    }

    /// Returns whether the hand-in has a tool that none of the `configurations` can be about, because
    /// the tool lies outside their folders or was handed in later.
    pub(super) fn has_tool_beyond(&self, configurations: &[&File], from: &str, to: &str) -> bool {
        let Some(job) = JOBS
            .into_iter()
            .find(|job| job.from == from && job.to == to)
        else {
            return false;
        };
        let workspace = HandInWorkspace::new(self);
        entry_points(&workspace, job).iter().any(|path| {
            let attempt = workspace.files[path.as_str()].attempt;
            !configurations
                .iter()
                .any(|file| path.starts_with(file.folder()) && file.attempt >= attempt)
        })
    }

    /// Returns the other tools that work, apart from copies and from earlier attempts.
    fn rivals<'s>(
        &self,
        job: &Job,
        search: &'s Search,
        wanted: &Translation,
    ) -> Result<Vec<&'s Tool>, Refusal> {
        let (chosen, others) = search.working.split_first().expect("a tool was chosen");
        let mut rivals = Vec::new();
        if others.is_empty() {
            return Ok(rivals);
        }
        let describe = |tool: &Tool| {
            let candidate = tool::load(self, job.name, &tool.config, wanted.name())?;
            let workdir = tool.config.working_folder();
            let mut files = Vec::new();
            for (path, blob) in candidate.value.inputs.iter().flatten() {
                files.push((
                    path.strip_prefix(&workdir).unwrap_or(path).to_owned(),
                    blob.digest(),
                ));
            }
            let commands = (tool.config.build.clone(), tool.config.run.clone());
            Ok::<_, Refusal>((candidate.attempt, (files, commands)))
        };
        let (attempt, content) = describe(chosen)?;
        for other in others {
            let (other_attempt, other_content) = describe(other)?;
            if other_attempt >= attempt && other_content != content {
                rivals.push(other);
            }
        }
        Ok(rivals)
    }

    /// Returns the refusal for a tool that could not be run. The fault may be the student's, but it
    /// may as well be that no recipe fits the tool.
    fn not_runnable(&self, job: &Job, search: &Search, wanted: &Translation) -> Refusal {
        let broken: &BrokenTool = &search.broken[0];
        let mut message = format!("found no way to run {}", self.shown(&broken.main_file));
        let mut refusal = Refusal::new(Reason::NotRunnable, "");
        if let Some(failure) = broken.main_failure() {
            message += &format!(": {}", failure.cause());
            if let Some(result) = &failure.result {
                refusal.notes = describe(result).notes;
            }
            if failure.lacks_program() || failure.lacks_package() {
                refusal.reason = Reason::NotInstalled;
            }
            refusal.remedy = Some(self.propose(job.name, &failure.table_to_correct(), wanted));
        }
        if let Some(other) = search.working.first() {
            message += &format!("; {} does run", self.shown(&other.main_file));
            refusal.remedy = Some(self.propose(job.name, &other.config, wanted));
        }
        Refusal { message, ..refusal }
    }
}

/// Returns whether two tools lie under folders that could be two students', as in the folder of a
/// section.
fn may_be_two_people(first: &Tool, second: &Tool) -> bool {
    let may_be_a_person = |name: &str| {
        let lower = name.to_lowercase();
        let is_language = LANGUAGES.iter().any(|language| {
            lower == language.name.to_lowercase() || language.sources.contains(&&*lower)
        });
        !is_course_folder(name)
            && !is_language
            && !CODE_WORDS.iter().any(|word| lower.contains(word))
    };
    first_different_names(folder_of(&first.main_file), folder_of(&second.main_file))
        .is_some_and(|(first, second)| may_be_a_person(first) && may_be_a_person(second))
}
