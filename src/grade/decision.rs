//! A `[student."NAME"]` table, in which the teacher settles what hackbuild could not tell, and the
//! lines that a report proposes for such a table.

use std::collections::{BTreeMap, HashSet};

use hackbuild_project::frontend::{FrontendConfig, leads_out};
use hackbuild_project::{Project, Usage};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::settings::GradeSettings;
use super::student::Student;
use super::suite::{self, Exercise};
use crate::detect::jobs::TRANSLATOR;

/// Every path in a decision is from the top of the hand-in.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Decision {
    /// The platform's number for the hand-in that is this student's, or that hand-in's name.
    pub hand_in: Option<String>,
    /// The part of the hand-in to grade.
    pub folder: Option<String>,
    /// The student's file for each program, by the name under which the suite loads the program.
    pub files: BTreeMap<String, String>,
    pub late: Option<bool>,
    /// The student's tools, by name.
    #[serde(deserialize_with = "one_or_several")]
    pub frontend: BTreeMap<String, FrontendConfig>,
    /// The teacher's own marks. Each key is a test's name, a file's path or a pattern.
    pub points: BTreeMap<String, f64>,
}

/// What a key of `files` stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum ProgramKind {
    Assembly,
    Chip,
    /// A class, in Jack or as VM code.
    Class,
}

impl ProgramKind {
    fn of(extension: &str) -> Option<Self> {
        match &*extension.to_lowercase() {
            "asm" | "hack" => Some(Self::Assembly),
            "hdl" => Some(Self::Chip),
            "jack" | "vm" => Some(Self::Class),
            _ => None,
        }
    }
}

/// Reads either `frontend.NAME` tables, or a single `frontend` table. The single table describes a
/// VM translator unless it has `from` and `to`.
fn one_or_several<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, FrontendConfig>, D::Error> {
    let mut table = toml::Table::deserialize(deserializer)?;
    if !table.values().all(toml::Value::is_table) {
        table.entry("from").or_insert(TRANSLATOR.from.into());
        table.entry("to").or_insert(TRANSLATOR.to.into());
        table = toml::Table::from_iter([("tool".into(), table.into())]);
    }
    table
        .try_into()
        .map_err(|error: toml::de::Error| D::Error::custom(error.message()))
}

impl Decision {
    pub fn check(&self) -> Result<(), String> {
        if let Some(path) = self
            .files
            .values()
            .chain(&self.folder)
            .find(|path| leads_out(path))
        {
            return Err(format!(
                "`{path}` leads out of the hand-in; paths are from its top"
            ));
        }
        let mut frontends = self.frontend.iter();
        frontends.try_for_each(|(name, config)| config.check(name))
    }

    /// Returns `folder` in the form of a prefix of paths, which is empty or ends in `/`.
    pub fn folder_prefix(&self) -> Option<String> {
        let names = self.folder.as_ref()?.split('/');
        let names = names.filter(|name| !matches!(*name, "" | "."));
        Some(names.flat_map(|name| [name, "/"]).collect())
    }

    /// Returns the path of the file that the teacher has chosen for the program `stem`. The kind
    /// matters because the course has both a `Memory.hdl` and a `Memory.jack`.
    pub fn file_for(&self, stem: &str, kind: ProgramKind) -> Option<&str> {
        let is_for_program = |name: &str| {
            let (own_stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
            own_stem.eq_ignore_ascii_case(stem)
                && ProgramKind::of(extension).is_none_or(|own_kind| own_kind == kind)
        };
        let (_, path) = self.files.iter().find(|(name, _)| is_for_program(name))?;
        Some(path.trim_start_matches("./"))
    }

    /// Returns whether the teacher has said where the student's work is.
    pub fn locates_work(&self) -> bool {
        self.folder.is_some() || !self.files.is_empty() || !self.frontend.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.locates_work()
            && self.hand_in.is_none()
            && self.late.is_none()
            && self.points.is_empty()
    }

    /// Adds a proposal to this decision.
    pub fn add(&mut self, remedy: &Remedy) {
        match remedy {
            Remedy::File { name, path } => {
                self.files.insert(name.clone(), path.clone());
            }
            Remedy::Folder(folder) => self.folder = Some(folder.trim_end_matches('/').into()),
            Remedy::Frontend(name, config) => self.add_frontend(name, config),
        }
    }

    /// Adds a table. If there is a table for the same tool already, that table serves more sources.
    fn add_frontend(&mut self, name: &str, config: &FrontendConfig) {
        for known in self.frontend.values_mut() {
            let mut widened = FrontendConfig {
                serves: known.serves.clone(),
                ..config.clone()
            };
            if widened == *known {
                widened.serves.extend_from_slice(&config.serves);
                widened.serves.sort();
                widened.serves.dedup();
                *known = widened;
                return;
            }
        }
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let mut names = [name.to_owned()].into_iter().chain(numbered);
        let name = names.find(|name| !self.frontend.contains_key(name));
        self.frontend
            .insert(name.expect("the names never run out"), config.clone());
    }

    /// Returns the decision as the text of the table for `student`.
    pub fn to_toml(&self, student: &str) -> String {
        let heading = format!("student.{}", toml_key(student));
        let mut text = String::new();
        if let Some(folder) = &self.folder {
            text += &format!("folder = {}\n", toml::Value::from(folder.as_str()));
        }
        if !self.files.is_empty() {
            text += &format!("files = {}\n", toml::Value::from(self.files.clone()));
        }
        for (test, points) in &self.points {
            let test = toml_key(test);
            text += &format!("points.{test} = {points}  # or the mark that you give\n");
        }
        if !text.is_empty() {
            text.insert_str(0, &format!("[{heading}]\n"));
        }
        for (name, config) in &self.frontend {
            text += &config.to_toml(&format!("{heading}.frontend.{name}"));
        }
        text
    }
}

/// Gives each student the teacher's decision about them. Returns a note for each decision that is
/// about no student of the class.
pub fn apply(
    project: &Project,
    settings: &GradeSettings,
    exercises: &[Exercise],
    students: &mut [Student],
) -> Result<Vec<String>, Usage> {
    let mut notes = Vec::new();
    let mut decided = HashSet::new();
    for (key, decision) in &settings.student {
        let name = key.get_ref();
        let refuse = |why: &str| {
            project
                .config
                .refuse(key.span().start, &format!("[student.{name:?}]: {why}"))
        };
        let entries = decision
            .points
            .iter()
            .map(|(test, &points)| (test.as_str(), points));
        let points = suite::points_by_test(entries, exercises).map_err(|(_, why)| refuse(&why))?;
        let is_loaded = |file: &str| {
            let stem = file
                .rsplit_once('.')
                .map_or(file, |(stem, _)| stem)
                .to_lowercase();
            exercises
                .iter()
                .any(|exercise| exercise.programs.contains(&stem))
        };
        if let Some(file) = decision.files.keys().find(|file| !is_loaded(file)) {
            return Err(refuse(&format!("no test of the suite loads `{file}`")));
        }
        let is_meant =
            |student: &Student| student.name == *name || student.id.as_ref() == Some(name);
        let meant: Vec<_> = (0..students.len())
            .filter(|&index| is_meant(&students[index]))
            .collect();
        match meant[..] {
            [] => notes.push(format!(
                "[student.{name:?}] is not used, because no student has that name or id"
            )),
            [index] if decided.insert(index) => {
                let student = &mut students[index];
                student.decision = decision.clone();
                student.given_points = points;
                if decision.locates_work() {
                    student.notes.append(&mut student.doubts);
                }
            }
            [_] => return Err(refuse("another table is about the same student")),
            _ => return Err(refuse("several students have that name or id")),
        }
    }
    Ok(notes)
}

/// Returns `name` as a TOML key. Unlike a value, a key cannot be a string of several lines.
fn toml_key(name: &str) -> String {
    let table = toml::Table::from_iter([(name.into(), 0.into())]);
    table.to_string().trim_end_matches(" = 0\n").into()
}

/// A line of a decision that would settle one test, if the teacher agrees with it.
#[derive(Clone)]
pub enum Remedy {
    File { name: String, path: String },
    Folder(String),
    Frontend(String, Box<FrontendConfig>),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_file_serves_only_its_own_kind_of_program() {
        let text = "files = { 'Memory.hdl' = 'a', 'Memory.jack' = 'b', 'Mult' = 'c' }";
        let decision: Decision = toml::from_str(text).unwrap();
        assert_eq!(decision.file_for("Memory", ProgramKind::Chip), Some("a"));
        assert_eq!(decision.file_for("Memory", ProgramKind::Class), Some("b"));
        assert_eq!(decision.file_for("Memory", ProgramKind::Assembly), None);
        assert_eq!(decision.file_for("mult", ProgramKind::Assembly), Some("c"));
    }
}
