//! The teacher's tests, and what each is worth. A fault in them stops the grading before it starts.

mod script_check;
mod vm_program;

use std::collections::{BTreeMap, BTreeSet};

use hackbuild_engine::files::relative;
use hackbuild_formats::asm;
use hackbuild_formats::asm::InitialState;
use hackbuild_project::frontend::{Frontends, Pattern};
use hackbuild_project::{
    CONFIG_FILE, CaseFiles, Inputs, Kind, LoadError, Model, Problem, ProgramText, Project,
    Runnable, ScriptFiles, SkipReason, Source, Test, Translation, Usage,
};

pub use self::vm_program::own_compilers;
use super::settings::GradeSettings;

/// One test of the suite.
pub struct Exercise {
    pub test: Test,
    pub points: f64,
    /// Whether students are not shown the details of this test.
    pub is_hidden: bool,
    /// The number of rows that the script compares, if each correct row earns its share of the
    /// points.
    pub rows: Option<usize>,
    /// The runs of a student's own tools that the test needs.
    pub translations: Vec<Translation>,
    /// The names of the programs that the test loads, in lower case and without an extension.
    pub programs: Vec<String>,
}

impl Exercise {
    /// Returns the test's id, such as `hack16/04/mult/Mult.tst`.
    pub fn id(&self) -> &str {
        &self.test.id
    }

    /// Returns the test's path in the suite, followed by the name of its case if it is a case.
    pub fn name(&self) -> &str {
        self.test.name()
    }

    /// Returns the path of the test's file in the suite.
    pub fn file(&self) -> &str {
        &self.test.target.shown
    }

    pub fn has_frontend(&self) -> bool {
        !self.translations.is_empty()
    }

    fn add_program(&mut self, program: &ProgramText) {
        match program {
            ProgramText::File(file) => self.programs.push(file.stem().to_lowercase()),
            ProgramText::Generated(translation) => self.translations.push(translation.clone()),
        }
    }
}

/// Returns the tests, and notes on what in or around the suite is not used.
pub fn exercises(
    project: &Project,
    model: &Model,
    settings: &GradeSettings,
    compilers: &Frontends,
) -> Result<(Vec<Exercise>, Vec<String>), Usage> {
    let found = project.tests_for_supplied_programs()?;
    let mut notes = unused_configurations(project, &found.tests);
    for file in &found.self_checking_files {
        notes.push(format!(
            "the checks in {file} are not graded; only scripts and .cases files are"
        ));
    }
    if found.lacks_translator {
        notes.push(
            "the suite has .vm files and no frontend for them, so students' .asm files are graded, and not their translators; `detect = true` under [grade] finds those".into(),
        );
    }

    let initial_state = if model.root.is_none() {
        InitialState::Zero
    } else {
        InitialState::Unknown
    };
    let mut exercises = Vec::new();
    let mut skipped = BTreeMap::<_, Vec<_>>::new();
    let is_wanted = |test: &Test| settings.grade.spec || test.target.kind != Kind::Chip;
    for test in found.tests.into_iter().filter(is_wanted) {
        match examine(&test, initial_state, compilers) {
            Ok(exercise) => exercises.push(exercise),
            Err(error @ LoadError::Skipped(_)) => skipped
                .entry(message_of(error))
                .or_default()
                .push(test.target.shown.clone()),
            Err(error) => return Err(Usage(format!("in the suite, {}", message_of(error)))),
        }
    }
    for (why, files) in skipped {
        notes.push(format!("not graded, since {why}: {}", files.join(", ")));
    }
    if exercises.is_empty() {
        notes.insert(0, "the suite has no test that can be graded".into());
        return Err(Usage(notes.join("\n")));
    }
    if !settings.grade.rows {
        for exercise in &mut exercises {
            exercise.rows = None;
        }
    }
    let entries = settings.points.iter();
    let entries = entries.map(|(key, &points)| (key.get_ref().as_str(), points));
    let awarded = points_by_test(entries, &exercises).map_err(|(index, why)| {
        let key = settings
            .points
            .keys()
            .nth(index)
            .expect("the index is of a key");
        project
            .config
            .refuse(key.span().start, &format!("[points]: {why}"))
    })?;
    for (exercise, points) in exercises.iter_mut().zip(awarded) {
        exercise.points = points.unwrap_or(exercise.points);
    }
    for pattern in &settings.grade.hidden {
        let entry = [(pattern.get_ref().as_str(), 0.0)].into_iter();
        let matches = points_by_test(entry, &exercises).map_err(|(_, why)| {
            project
                .config
                .refuse(pattern.span().start, &format!("[grade] hidden: {why}"))
        })?;
        for (exercise, found) in exercises.iter_mut().zip(matches) {
            exercise.is_hidden |= found.is_some();
        }
    }
    Ok((exercises, notes))
}

/// A note for each `hackbuild.toml` above or inside the suite that has settings for grading. Only
/// the file at the top of the suite is used, because a folder above the suite may hold a student's
/// files.
fn unused_configurations(project: &Project, tests: &[Test]) -> Vec<String> {
    let inside = tests
        .iter()
        .flat_map(|test| test.target.path.ancestors().skip(1));
    let folders: BTreeSet<_> = inside
        .chain(project.root.ancestors())
        .filter(|folder| *folder != project.root)
        .collect();
    let mut notes = Vec::new();
    for path in folders.into_iter().map(|folder| folder.join(CONFIG_FILE)) {
        let Some(settings) = project
            .source(&path)
            .ok()
            .and_then(|file| file.blob.text().parse::<toml::Table>().ok())
        else {
            continue;
        };
        let tables = ["points", "grade", "student", "frontend", "model", "scripts"]
            .into_iter()
            .filter(|table| settings.contains_key(*table));
        for table in tables {
            let unused = relative(&project.here, &path);
            let used = relative(&project.here, &project.root.join(CONFIG_FILE));
            notes.push(format!(
                "[{table}] in {unused} is not used; grading reads only {used}"
            ));
        }
    }
    notes
}

/// Checks a test for the faults that would fail every student, and makes it an exercise that is
/// worth one point.
fn examine(
    test: &Test,
    initial_state: InitialState,
    compilers: &Frontends,
) -> Result<Exercise, LoadError> {
    let mut exercise = Exercise {
        test: test.clone(),
        points: 1.0,
        is_hidden: false,
        rows: None,
        translations: Vec::new(),
        programs: Vec::new(),
    };
    match test
        .target
        .inputs()
        .map_err(|why| LoadError::Unreadable(why.into()))?
    {
        Inputs::Script(ScriptFiles { source, runnable }) => {
            let runnable = runnable.as_ref().map_err(Clone::clone)?;
            exercise.rows = Some(rows_of(source, runnable)?);
            runnable
                .programs
                .values()
                .for_each(|program| exercise.add_program(&program.text));
        }
        Inputs::Cases(CaseFiles { source, runnable }) => {
            let (program, _) = runnable.as_ref().map_err(Clone::clone)?;
            // The whole file is checked along with its first case.
            if test.case.unwrap_or(0) == 0 {
                let faults =
                    asm::faults_without_program(&source.blob.text(), test.profile, initial_state);
                if !faults.is_empty() {
                    return Err(LoadError::Invalid(Problem::all_in(&source.path, faults)));
                }
            }
            exercise.add_program(&program.text);
        }
        Inputs::Assembler(source, wanted) => {
            let wanted = wanted.as_ref().map_err(Clone::clone)?;
            if let Err(errors) =
                asm::assemble(&source.blob.text(), &asm::Options::plain(test.profile))
            {
                return Err(LoadError::Invalid(Problem::all_in(&source.path, errors)));
            }
            exercise.add_program(&wanted.text);
        }
        Inputs::VmScript(ScriptFiles { source, runnable }) => {
            let runnable = runnable.as_ref().map_err(Clone::clone)?;
            for program in runnable.programs.values() {
                vm_program::add(&mut exercise, program, compilers)?;
            }
            if exercise.programs.is_empty() && exercise.translations.is_empty() {
                let why = "it runs only the suite's own VM code".into();
                return Err(LoadError::Skipped(SkipReason::UnsupportedScript(why)));
            }
            exercise.rows = Some(rows_of(source, runnable)?);
        }
        Inputs::ChipScript(ScriptFiles { source, runnable }) => {
            let runnable = runnable.as_ref().map_err(Clone::clone)?;
            exercise.rows = Some(rows_of(source, runnable)?);
            exercise.programs.extend(
                runnable
                    .programs
                    .values()
                    .map(|chip| chip.name.to_lowercase()),
            );
        }
        Inputs::Chip(chip) => exercise
            .programs
            .push(chip.as_ref().map_err(Clone::clone)?.name.to_lowercase()),
        Inputs::ParseTree(files) => exercise.translations.push(files.translation.clone()),
        Inputs::Spec(spec) => exercise.translations.push(spec.example.clone()),
        Inputs::Program(_)
        | Inputs::Played(_)
        | Inputs::VmProgram(_)
        | Inputs::Translated(_)
        | Inputs::Conformance(_) => {
            unreachable!("`tests_for_supplied_programs` returns no test of these kinds")
        }
    }
    Ok(exercise)
}

/// Checks a script's comparison files, and returns the number of rows that they compare.
fn rows_of<P>(source: &Source, runnable: &Runnable<P>) -> Result<usize, LoadError> {
    if let Some(problem) = script_check::fault(source, runnable) {
        return Err(problem.into());
    }
    let files = runnable.comparisons.values();
    Ok(files
        .map(|file| runnable.script.rows_in(&file.blob.text()))
        .sum())
}

/// Returns the points that a table gives each exercise, or the index of a faulty entry and its
/// fault. If several keys match a test, the test's own name wins, then its file's path, and then the
/// longest pattern.
pub fn points_by_test<'a>(
    entries: impl Iterator<Item = (&'a str, f64)>,
    exercises: &[Exercise],
) -> Result<Vec<Option<f64>>, (usize, String)> {
    let mut awarded = vec![None; exercises.len()];
    let mut best = vec![None; exercises.len()];
    for (index, (text, points)) in entries.enumerate() {
        if !(0.0..=1e6).contains(&points) {
            return Err((index, "points are a number from 0 to 1000000".into()));
        }
        let pattern = Pattern::new(text).ok();
        let mut is_used = false;
        for (position, exercise) in exercises.iter().enumerate() {
            let name = exercise.name();
            let file = exercise.file();
            let matches = pattern
                .as_ref()
                .is_some_and(|pattern| pattern.matches(name) || pattern.matches(file));
            let is_its_name = text == name || text == exercise.id();
            let closeness = Some((is_its_name, text == file, text.len()));
            if is_its_name || text == file || matches {
                is_used = true;
                if closeness > best[position] {
                    best[position] = closeness;
                    awarded[position] = Some(points);
                }
            }
        }
        if !is_used {
            let example = exercises[0].name();
            let why = format!(
                "`{text}` is no test of the suite; a path is from its top, as `{example}` is"
            );
            return Err((index, why));
        }
    }
    Ok(awarded)
}

fn message_of(error: LoadError) -> String {
    match error {
        LoadError::Skipped(SkipReason::OtherProfiles(names)) => {
            format!("it runs on {} only", names.join(", "))
        }
        LoadError::Skipped(SkipReason::NothingToAssemble) => {
            "it has no instructions to assemble".into()
        }
        LoadError::Invalid(problems) => problems[0].summary(),
        LoadError::MissingProgram(problem) | LoadError::EmptyProgram(problem) => problem.summary(),
        LoadError::Skipped(SkipReason::UnsupportedScript(message))
        | LoadError::Unreadable(message)
        | LoadError::NotSupplied { message, .. } => message,
    }
}
