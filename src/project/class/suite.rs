//! The teacher's tests, and what each is worth. A fault in them stops the grading before it starts.

use std::collections::BTreeMap;

use crate::hack::asm;
use crate::project::finder::Finder;
use crate::project::frontend::{self, Pattern};
use crate::project::names::tests_of;
use crate::project::passed_over::listed;
use crate::project::script_files::{CaseFiles, ProgramText, ScriptFiles};
use crate::project::walk::Located;
use crate::project::{Inputs, Kind, Project, Test, Usage};
use crate::verdict::{Judgement, Problem, Verdict};

/// One test of the suite.
pub struct Exercise {
    pub(super) test: Test,
    pub points: f64,
    /// How many rows it compares, if each right one earns its share of the points.
    pub rows: Option<usize>,
    /// Whether it runs a student's own tool.
    pub has_frontend: bool,
}

impl Exercise {
    /// Such as `hack16/04/mult/Mult.tst`.
    pub fn id(&self) -> &str {
        &self.test.id
    }

    /// Its path in the suite, and its case.
    pub fn name(&self) -> &str {
        self.test.name()
    }
}

/// With notes on what was left out.
pub(super) fn exercises(project: &Project) -> Result<(Vec<Exercise>, Vec<String>), Usage> {
    let profiles = [project.config.profiles.for_scripts];
    let mut targets = Finder::new(project, &profiles).folder(Located::at(project.root.clone()))?;
    targets.retain(|target| {
        let is_handed_in = project
            .hand_ins
            .as_ref()
            .is_some_and(|place| target.real.starts_with(place) && !project.root.starts_with(place));
        let is_test =
            matches!(target.kind, Kind::Script | Kind::Cases | Kind::AssemblerInput) || target.obstacle.is_some();
        is_test && !is_handed_in
    });
    let lacks_translator = frontend::lacks_translator(&project.reader, project.frontends(), &targets).then(|| {
        "the suite has .vm files and no frontend for them, so students' .asm files are graded, and not their translators".into()
    });
    let by_rows = project.config.grade.as_ref().is_some_and(|grade| grade.rows);
    let (mut exercises, mut skipped) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for test in tests_of(project, targets, &profiles, true) {
        match examine(&test) {
            Ok((rows, has_frontend)) => {
                exercises.push(Exercise { test, points: 1.0, rows: rows.filter(|_| by_rows), has_frontend });
            }
            Err(skip) if skip.verdict == Verdict::Skip => {
                skipped.entry(skip.message).or_default().push(test.target.shown.clone())
            }
            Err(error) => return Err(Usage(format!("in the suite, {}", error.message))),
        }
    }
    if exercises.is_empty() {
        return Err(Usage("the suite has no CPU script and no case".into()));
    }
    award(project, &mut exercises)?;
    let note = |(why, files)| format!("not graded, since {why}: {}", listed(files));
    Ok((exercises, skipped.into_iter().map(note).chain(lacks_translator).collect()))
}

/// Its rows if it is a script, and whether it has a frontend.
fn examine(test: &Test) -> Result<(Option<usize>, bool), Box<Judgement>> {
    let is_generated = |text: &ProgramText| matches!(text, ProgramText::Generated(_));
    match test.target.inputs().map_err(|why| Judgement::new(Verdict::Error, why))? {
        Inputs::Script(ScriptFiles { runnable, .. }) => {
            let runnable = runnable.as_ref().map_err(Clone::clone)?;
            let rows = runnable.comparisons.values().map(|file| runnable.script.rows_in(&file.blob.text())).sum();
            Ok((Some(rows), runnable.programs.values().any(|program| is_generated(&program.text))))
        }
        Inputs::Cases(CaseFiles { source, runnable }) => {
            let (program, _) = runnable.as_ref().map_err(Clone::clone)?;
            match asm::read_case(&source.blob.text(), test.case.unwrap_or(0), test.profile, None) {
                Some((_, Err(error))) => Err(Judgement::error(Problem::all_in(&source.path, vec![error])).into()),
                _ => Ok((None, is_generated(&program.text))),
            }
        }
        Inputs::Assembler(source, wanted) => {
            wanted.as_ref().map_err(Clone::clone)?;
            let errors = asm::assemble(&source.blob.text(), &asm::Options::plain(test.profile)).err();
            errors
                .map_or(Ok((None, true)), |errors| Err(Judgement::error(Problem::all_in(&source.path, errors)).into()))
        }
        Inputs::Program(_) | Inputs::Played(_) | Inputs::Conformance(_) => unreachable!("those are left out"),
    }
}

/// A test's own name counts before its file's path, and that before the longest pattern.
fn award(project: &Project, exercises: &mut [Exercise]) -> Result<(), Usage> {
    let mut best = vec![None; exercises.len()];
    for (key, &points) in &project.config.points {
        let refuse = |why: &str| project.config.refuse(key.span().start, &format!("[points]: {why}"));
        let text = key.get_ref().as_str();
        if !(0.0..=1e6).contains(&points) {
            return Err(refuse("points are a number from 0 to 1000000"));
        }
        let (pattern, mut is_used) = (Pattern::new(text).ok(), false);
        for (exercise, best) in exercises.iter_mut().zip(&mut best) {
            let (name, file) = (exercise.name(), &exercise.test.target.shown);
            let matches = pattern.as_ref().is_some_and(|pattern| pattern.matches(name) || pattern.matches(file));
            let closeness = (text == name || text == exercise.id(), text == file, text.len());
            if closeness.0 || closeness.1 || matches {
                is_used = true;
                if best.is_none_or(|best| closeness > best) {
                    *best = Some(closeness);
                    exercise.points = points;
                }
            }
        }
        if !is_used {
            return Err(refuse(&format!(
                "`{text}` is no test of the suite; a path is from its top, as `{}` is",
                exercises[0].name()
            )));
        }
    }
    Ok(())
}
