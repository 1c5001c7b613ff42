//! A class: the teacher's suite, each student's hand-in, and a test for each pair of the two.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hackbuild_formats::bundled::BundledSail;
use hackbuild_project::frontend::FrontendConfig;
use hackbuild_project::{
    Entry, Frontend, Kind, Model, Project, Reader, Snapshot, Test, TestSpec, Usage,
};
use parking_lot::Mutex;

use super::download::{self, SplitDownload};
use super::hand_in::{ClassContext, HandIn};
use super::roster::{self, Roster, assignment, matching};
use super::settings::{GradeSettings, Rules};
use super::student::{self, Student};
use super::suite::{self, Exercise};
use super::{decision, lateness};
use crate::detect::jobs::{ASSEMBLER, JOBS};
use crate::plan::TestLoader;
use crate::session::Trials;

/// The arguments that say where the hand-ins and the roster are, and which tests are graded.
pub struct ClassPaths<'a> {
    /// The folder or archive that holds the hand-ins.
    pub path: &'a Path,
    /// Whether `path` is itself a single hand-in.
    pub is_one: bool,
    pub roster: Option<&'a Path>,
    pub skips_spec: bool,
}

/// The suite and the students. The snapshot has all the tests of the first student, then all those
/// of the next student, each in the order of `exercises`.
pub struct Class {
    pub snapshot: Snapshot,
    pub hand_ins: Vec<Arc<HandIn>>,
    pub exercises: Vec<Exercise>,
    /// What the teacher should know about the suite and the download, apart from any one student.
    pub notes: Vec<String>,
    pub rules: Rules,
    pub roster: Option<Arc<Roster>>,
    /// The canonical path of the folder or archive that holds the hand-ins.
    pub download_path: PathBuf,
}

impl Class {
    /// Reads the suite and the roster, and finds the hand-ins without opening them. `here` must be
    /// canonical, and the other paths may be relative to `here`.
    pub fn read(
        reader: &Reader,
        here: &Path,
        suite: &Path,
        paths: &ClassPaths,
        sail: BundledSail,
    ) -> Result<Self, Usage> {
        let (root, root_entry) = locate(reader, here, suite)?;
        let (download_path, _) = locate(reader, here, paths.path)?;
        if root_entry != Entry::Folder {
            return Err(Usage(format!(
                "`{}` is not a folder; the suite is one of scripts and cases",
                suite.display()
            )));
        }
        let mut project = Project::with_supplied_programs(reader, &root, here, &download_path)?;
        let settings = GradeSettings::read(&project.config)?;
        let listed_frontends = project.frontends().clone();
        if settings.grade.detect {
            add_placeholders(&mut project, settings.grade.spec);
        }
        let model = Model::of(&project, sail)?;
        let compilers = suite::own_compilers(reader, &project);
        let (mut exercises, mut notes) = suite::exercises(&project, &model, &settings, &compilers)?;

        let SplitDownload {
            mut students,
            loose,
        } = split(reader, paths, &download_path, &root)?;
        if let [only] = &students[..]
            && !paths.is_one
        {
            notes.push(format!(
                "there is only one hand-in, `{}`; if that holds the class, name it as HANDINS",
                only.name
            ));
        }
        note_loose_files(&loose, &mut students, &mut notes);
        let roster = paths
            .roster
            .map(|file| read_roster(&project, file))
            .transpose()?;
        let mut roster_names = HashSet::new();
        if let Some(roster) = &roster {
            let unused = assignment::by_teacher(roster, &settings, &mut students);
            assignment::by_group(roster, &mut students);
            notes.extend(unused.into_iter().filter(|_| !paths.is_one));
            matching::apply(roster, &mut students, &loose, settings.grade.due.is_some());
            roster_names = matching::names(roster);
        }
        student::name_apart(&mut students);
        if paths.is_one {
            students.retain(|student| !student.parts.is_empty() || !student.doubts.is_empty());
        }
        let unknown = decision::apply(&project, &settings, &exercises, &mut students)?;
        if !paths.is_one {
            notes.extend(unknown);
        }
        let has_penalty = settings.grade.late_penalty > 0.0;
        notes.extend(lateness::decide(
            &mut students,
            settings.grade.due,
            has_penalty,
        ));

        if paths.skips_spec {
            let is_spec = |kind| matches!(kind, Kind::Spec | Kind::Chip);
            for student in &mut students {
                let mut kinds = exercises.iter().map(|exercise| exercise.test.target.kind);
                student
                    .given_points
                    .retain(|_| !kinds.next().is_some_and(is_spec));
            }
            exercises.retain(|exercise| !is_spec(exercise.test.target.kind));
            if exercises.is_empty() {
                let message = "the suite has only specification tests, which --no-spec leaves out";
                return Err(Usage(message.into()));
            }
        }
        let dependencies = settings.grade.dependencies.iter();
        let context = Arc::new(ClassContext {
            detects_tools: settings.grade.detect,
            dependencies: dependencies.map(|path| path.get_ref().clone()).collect(),
            reader: reader.clone(),
            suite_root: root,
            programs: exercises
                .iter()
                .flat_map(|exercise| exercise.programs.clone())
                .collect(),
            frontends: listed_frontends,
            compilers,
            roster_names,
        });
        let mut hand_ins = Vec::with_capacity(students.len());
        let mut tests = Vec::with_capacity(students.len() * exercises.len());
        for student in students {
            for exercise in &exercises {
                tests.push(Test {
                    id: format!("{}/{}", student.name, exercise.id()),
                    target: exercise.test.target.clone(),
                    ..exercise.test
                });
            }
            hand_ins.push(Arc::new(HandIn::new(student, &context)));
        }
        Ok(Self {
            snapshot: Snapshot::new(project, model, tests),
            hand_ins,
            exercises,
            notes,
            rules: settings.grade,
            roster: roster.map(Arc::new),
            download_path,
        })
    }

    /// Finds and tries the tools of each student, on `jobs` threads. If the suite has `detect`,
    /// this must be done before any test is loaded.
    pub fn detect_tools(&self, trials: &Trials, jobs: usize, on_progress: &(dyn Fn() + Sync)) {
        let exercises = self.exercises.iter();
        let wanted: Vec<_> = exercises.flat_map(|each| &each.translations).collect();
        let pending = Mutex::new(self.hand_ins.iter());
        let next = || pending.lock().next();
        std::thread::scope(|scope| {
            for _ in 0..jobs {
                scope.spawn(|| {
                    while let Some(hand_in) = next() {
                        hand_in.detect_tools(trials, &wanted);
                        on_progress();
                    }
                });
            }
        });
    }

    /// Returns the loader that a plan of [`Self::snapshot`] must use.
    pub fn loader(&self) -> Arc<dyn TestLoader> {
        Arc::new(HandInLoader {
            hand_ins: self.hand_ins.clone(),
            tests_per_student: self.exercises.len(),
        })
    }
}

/// Loads the teacher's tests with a student's programs in them. A batch belongs to one student, so
/// that the hand-in is listed only once for the batch.
struct HandInLoader {
    hand_ins: Vec<Arc<HandIn>>,
    tests_per_student: usize,
}

impl TestLoader for HandInLoader {
    fn share_files(&self, _: &[Test], first: usize, second: usize) -> bool {
        first / self.tests_per_student == second / self.tests_per_student
    }

    fn load(&self, tests: &[Test], batch: &[usize]) -> Vec<TestSpec> {
        let hand_in = self.hand_ins[batch[0] / self.tests_per_student].open();
        let is_same_file = |&first: &usize, &second: &usize| {
            Arc::ptr_eq(&tests[first].target, &tests[second].target)
        };
        let mut specs = Vec::with_capacity(batch.len());
        for tests_of_file in batch.chunk_by(is_same_file) {
            // All the cases of a file run the same program, which is chosen once.
            let mut filled = None;
            for &index in tests_of_file {
                let mut spec = tests[index].load();
                spec.ignores_directives = true;
                if let Ok(inputs) = &spec.inputs {
                    let test = &tests[index].target.shown;
                    let fill = || hand_in.fill(test, inputs).map(Arc::new);
                    spec.inputs = filled.get_or_insert_with(fill).clone();
                }
                specs.push(spec);
            }
        }
        specs
    }
}

/// The files of a suite on which a detected assembler is tested. Any other assembly may well be the
/// teacher's solution to another project.
const ASSEMBLER_INPUTS: [&str; 2] = [
    "**/{06,6,project06,project6}/**",
    "**/{Add,Max,MaxL,Pong,PongL,Rect,RectL}.asm",
];

/// Gives the suite a frontend for each tool that can be detected, unless it lists such a frontend
/// itself. The suite's tests then ask for a translation, which each hand-in supplies.
fn add_placeholders(project: &mut Project, wants_spec: bool) {
    for job in JOBS {
        let mut config = FrontendConfig {
            from: job.from.into(),
            to: job.to.into(),
            spec: wants_spec && !job.reads_jack(),
            ..FrontendConfig::default()
        };
        if job.name == ASSEMBLER.name {
            config.serves = ASSEMBLER_INPUTS.map(str::to_owned).into();
        }
        let mut listed = project.frontends().iter();
        if !listed.any(|each| job.is_done_by(&each.config) && each.config.serves.is_empty()) {
            project.add_frontend(Frontend::placeholder(job.name, &config));
        }
    }
}

/// Returns the canonical path of an argument, and what is at that path.
fn locate(reader: &Reader, here: &Path, argument: &Path) -> Result<(PathBuf, Entry), Usage> {
    let resolved = reader.locate(here, argument);
    match resolved.entry {
        Ok(entry) => Ok((resolved.path, entry)),
        Err(error) => Err(Usage(format!(
            "cannot read `{}`: {error}",
            argument.display()
        ))),
    }
}

/// Splits the download, whose canonical path is `path`, into at least one hand-in.
fn split(
    reader: &Reader,
    paths: &ClassPaths,
    path: &Path,
    suite_root: &Path,
) -> Result<SplitDownload, Usage> {
    if paths.is_one {
        return Ok(download::one(reader, path));
    }
    let shown = paths.path.display();
    let split = download::all(reader, path, suite_root)
        .map_err(|why| Usage(format!("cannot read `{shown}`: {why}")))?;
    // This is an error even with a roster. Otherwise a wrong path would make every student on the
    // roster count as missing, and give the whole class 0.
    if split.students.is_empty() {
        let advice =
            "each student is a folder or an archive in it; for a single hand-in, add --one";
        return Err(Usage(format!("`{shown}` holds no hand-in: {advice}")));
    }
    Ok(split)
}

/// Lists each file that is in no hand-in, and raises a doubt for any student whom its name
/// mentions.
fn note_loose_files(loose: &[String], students: &mut [Student], notes: &mut Vec<String>) {
    for file in loose {
        notes.push(format!(
            "{file} is in no student's folder or archive, and was left out"
        ));
        for student in students.iter_mut() {
            if matching::mentions(file, &student.name) {
                student
                    .doubts
                    .push(format!("{file}, which was left out, may be this student's"));
            }
        }
    }
}

fn read_roster(project: &Project, file: &Path) -> Result<Roster, Usage> {
    let source = project.source(file)?;
    roster::read(source.blob.bytes()).map_err(|error| {
        Usage(format!(
            "{}:{}: {}",
            file.display(),
            error.line,
            error.message
        ))
    })
}
