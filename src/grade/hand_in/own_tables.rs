//! Takes the `[frontend]` tables of a hand-in's own `hackbuild.toml`.
//!
//! A hand-in may say which of its files make up a tool, and how that tool is built and called. It
//! can never widen the sandbox or change what is tested. Any attempt to do so needs review.

use std::path::Path;

use hackbuild_project::course;
use hackbuild_project::frontend::{FrontendConfig, Pattern, leads_out};
use hackbuild_project::{CONFIG_FILE, Frontend, Translation};

use super::choice::{CourseFolder, ambiguous};
use super::files::File;
use super::tool_choice::moved_to;
use super::{Findings, OpenHandIn};
use crate::detect::FIRST_VM_PROJECT;
use crate::grade::refusal::{Reason, Refusal};

/// The keys that are taken from a student's table. `from` and `to` only say which job it is for.
const TAKEN_KEYS: [&str; 9] = [
    "from",
    "to",
    "inputs",
    "workdir",
    "build",
    "run",
    "output",
    "without-bootstrap",
    "with-bootstrap",
];

/// A command may name a path in these folders, which every tool can read anyway.
const SYSTEM_FOLDERS: [&str; 6] = [
    "/bin",
    "/dev",
    "/usr/bin",
    "/usr/include",
    "/usr/lib",
    "/usr/share",
];

pub(super) struct OwnTable {
    name: String,
    /// The table, with paths from the top of the hand-in.
    config: FrontendConfig,
    /// The path of the `hackbuild.toml`.
    file: String,
    /// The student's patterns in `for`.
    serves: Vec<Pattern>,
    /// Whether the student uses this tool for project 7 alone.
    is_for_project_7: bool,
    has_dependencies: bool,
}

impl OpenHandIn<'_> {
    /// Returns the tool that the hand-in's own table describes, if there is a table for this job.
    pub(super) fn tool_of_own_table(
        &self,
        wanted: &Translation,
        home: &CourseFolder,
        findings: &mut Findings,
    ) -> Result<Option<Frontend>, Refusal> {
        let FrontendConfig { from, to, .. } = &wanted.frontend.config;
        let mut tables = self.own_tables(from, to)?;
        let sources = wanted.source_paths();
        let claims_source = |table: &OwnTable| {
            let mut patterns = table.serves.iter();
            patterns.any(|pattern| sources.iter().any(|path| pattern.matches(path)))
        };
        if tables.iter().any(claims_source) {
            tables.retain(claims_source);
        }
        let is_for_this_project =
            |table: &OwnTable| table.is_for_project_7 == (home.project == Some(FIRST_VM_PROJECT));
        if tables.iter().any(is_for_this_project) {
            tables.retain(is_for_this_project);
        }
        let table = match &tables[..] {
            [] => return Ok(None),
            [table] => table,
            [first, ..] => {
                let names = tables
                    .iter()
                    .map(|table| format!("[frontend.{}]", table.name));
                return Err(Refusal {
                    remedy: Some(self.propose(&first.name, &first.config, wanted)),
                    ..ambiguous("the tool", names.collect())
                });
            }
        };
        let name = &table.name;
        let frontend = self.described_tool(name, &table.config, wanted)?;
        let program = &table.config.run[0];
        let own_program = table.config.working_folder() + program.trim_start_matches("./");
        let is_handed_in = frontend
            .inputs
            .as_ref()
            .is_ok_and(|inputs| inputs.contains_key(&own_program));
        if table.config.build.is_empty()
            && program.contains('/')
            && !leads_out(program)
            && !is_handed_in
        {
            let message =
                format!("[frontend.{name}] starts `{program}`, which is not among its inputs");
            return Err(Refusal::new(Reason::NotRunnable, &message));
        }
        if table.has_dependencies {
            findings.remarks.push(format!(
                "the `dependencies` of the student's [frontend.{name}] are not used; only [grade] can give any"
            ));
            findings.is_in_doubt = true;
        }
        let is_for_other_tests = if table.is_for_project_7 {
            !is_for_this_project(table)
        } else {
            !table.serves.is_empty()
        };
        if is_for_other_tests && !claims_source(table) {
            findings.remarks.push(format!(
                "the student's [frontend.{name}] was run, although its `for` may not cover this test"
            ));
            findings.is_in_doubt = true;
        }
        let remedy = self.propose(name, &table.config, wanted);
        self.check_not_a_backup(&table.file, &remedy)?;
        findings.has_unchecked_table = true;
        findings.remedy = Some(remedy);
        Ok(Some(frontend))
    }

    /// Returns the tables that lead from the extension `from` to `to`. Only the latest attempt that
    /// has a `hackbuild.toml` counts. There are no tables if they leave a tool of the hand-in out,
    /// because only detection can weigh that tool against the others.
    pub(super) fn own_tables(&self, from: &str, to: &str) -> Result<Vec<OwnTable>, Refusal> {
        let files = || {
            self.contents
                .files
                .iter()
                .filter(|file| file.name() == CONFIG_FILE)
        };
        let latest = files().map(|file| file.attempt).max();
        let files: Vec<_> = files()
            .filter(|file| Some(file.attempt) == latest)
            .collect();
        let mut tables = Vec::new();
        if files.is_empty() || self.has_tool_beyond(&files, from, to) {
            return Ok(tables);
        }
        for file in files {
            let refuse = |why: &str| {
                Refusal::new(
                    Reason::NotRunnable,
                    &format!("{}: {why}", self.described(file)),
                )
            };
            let text = self.source(file)?.blob.text().into_owned();
            let settings = text
                .parse::<toml::Table>()
                .map_err(|error| refuse(error.message()))?;
            let frontends = settings.get("frontend").and_then(toml::Value::as_table);
            for (name, table) in frontends.into_iter().flatten() {
                let has = |key, value| table.get(key).and_then(toml::Value::as_str) == Some(value);
                if let Some(table) = table.as_table()
                    && has("from", from)
                    && has("to", to)
                {
                    let table = self.own_table(name, table, file);
                    tables.push(table.map_err(|why| refuse(&format!("[frontend.{name}]: {why}")))?);
                }
            }
        }
        Ok(tables)
    }

    fn own_table(&self, name: &str, table: &toml::Table, file: &File) -> Result<OwnTable, String> {
        let mut taken = table.clone();
        taken.retain(|key, _| TAKEN_KEYS.contains(&key));
        let config: FrontendConfig = taken
            .try_into()
            .map_err(|error: toml::de::Error| error.message().to_owned())?;
        config.check(name)?;
        let config = moved_to(&config, file.folder());
        self.check_commands(&config)?;

        // The student's `for` selects no test. It only tells two tools of the student apart.
        let patterns = table.get("for").and_then(toml::Value::as_array);
        let patterns: Vec<_> = patterns
            .into_iter()
            .flatten()
            .filter_map(toml::Value::as_str)
            .collect();
        let is_of_project_7 = |pattern: &&str| {
            let name = pattern.trim_end_matches(['*', '/']).rsplit('/').next();
            course::project_of_test(name.unwrap_or_default(), pattern) == Some(FIRST_VM_PROJECT)
        };
        let project_of_file = course::project_of_folder(
            file.folder()
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default(),
        );
        Ok(OwnTable {
            name: name.into(),
            config,
            file: file.path.clone(),
            serves: patterns
                .iter()
                .flat_map(|text| Pattern::new(text))
                .collect(),
            is_for_project_7: (!patterns.is_empty() && patterns.iter().all(is_of_project_7))
                || (project_of_file == Some(FIRST_VM_PROJECT) && self.has_other_config(file)),
            has_dependencies: table.contains_key("dependencies"),
        })
    }

    fn has_other_config(&self, file: &File) -> bool {
        let mut files = self.contents.files.iter();
        files.any(|other| other.name() == CONFIG_FILE && other.path != file.path)
    }

    /// Checks that the commands name nothing outside the hand-in but the system's own files.
    fn check_commands(&self, config: &FrontendConfig) -> Result<(), String> {
        let depth = config.working_folder().matches('/').count();
        let switches = config
            .without_bootstrap
            .iter()
            .chain(&config.with_bootstrap);
        for word in config.build.iter().chain(&config.run).chain(switches) {
            let steps_up = word.split(['/', '\\']).filter(|name| *name == "..").count();
            let is_of_system = SYSTEM_FOLDERS
                .iter()
                .any(|folder| Path::new(word).starts_with(folder));
            let is_outside = if Path::new(word).has_root() || word.starts_with("~/") {
                !is_of_system || steps_up > 0
            } else {
                steps_up > depth
            };
            if is_outside {
                return Err(format!("`{word}` is outside the hand-in"));
            }
        }
        // A program's path is also looked for in the suite, which may have a virtual environment.
        let context = self.context;
        for program in config.build.first().into_iter().chain(config.run.first()) {
            let is_relative_path = program.contains(['/', '\\']) && !Path::new(program).has_root();
            if is_relative_path
                && (leads_out(program)
                    || context
                        .reader
                        .locate(&context.suite_root, program)
                        .entry
                        .is_ok())
            {
                return Err(format!(
                    "the program `{program}` may be outside the hand-in"
                ));
            }
        }
        Ok(())
    }
}
