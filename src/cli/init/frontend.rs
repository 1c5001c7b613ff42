//! `hackbuild init --frontend`, which adds a table for each of the user's tools that it can run.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use hackbuild_engine::files::relative;
use hackbuild_project::course::{self, COMPILER_PROJECT};
use hackbuild_project::frontend::FrontendConfig;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{CONFIG_FILE, Model, Project, Snapshot, Usage};
use indicatif::ProgressBar;
use serde_json::json;

use super::add_to_config;
use super::workspace::CourseFolder;
use crate::cli::context::Context;
use crate::detect::jobs::{ANALYZER, COMPILER, JOBS, Job, TRANSLATOR};
use crate::detect::{
    BrokenTool, Detector, FIRST_VM_PROJECT, Failure, LANGUAGES, Search, Workspace, escaped,
    folder_of, folders_above, line_ending_of,
};
use crate::plan::{Assertions, Options, plan};
use crate::report::{Details, Reporter, describe};
use crate::session::{Session, Settings};

/// The time that a tool has for a program of a few commands.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The tables that a job still lacks.
#[derive(Clone, Copy, PartialEq)]
enum Missing {
    None,
    Project7,
    Project8,
    Every,
}

impl Missing {
    /// Returns what is missing if `table` is the job's only table. If projects 7 and 8 each have a
    /// translator and only one of them ran, an earlier command has left a table for that one alone.
    fn beside(name: &str, table: &FrontendConfig, job: &Job, workspace: &dyn Workspace) -> Self {
        let folders = |is_inside| project_folders(workspace, job, FIRST_VM_PROJECT, is_inside);
        if job.name != TRANSLATOR.name {
            Self::None
        } else if name != job.name && table.serves == folders(true) {
            Self::Project8
        } else if name == job.name && table.serves == folders(false) {
            Self::Project7
        } else {
            Self::None
        }
    }
}

/// Returns the exit status, which is 1 if a tool was found and could not be run.
pub fn add_tables(context: &Context, folder: &Path) -> anyhow::Result<u8> {
    let folder = dunce::canonicalize(folder)
        .map_err(|error| Usage(format!("{}: {error}", folder.display())))?;
    let model = Model::bundled(crate::embedded::SAIL);
    let snapshot = Snapshot::new(Project::find(&folder)?, model, Vec::new());
    let project = &snapshot.project;
    let mut settings = Settings::from_env(&context.here)?;
    settings.timeout = TIMEOUT;
    let session = Session::new(settings, Reporter::new(Vec::new()));
    let options = Options::new(Engine::Runner, Assertions::Optional);
    let trials = session.trials(&plan(&snapshot, &options))?;
    let workspace = CourseFolder::list(&project.root);

    let mut writer = Writer {
        context,
        project,
        has_found_any: !project.config.frontend.is_empty(),
        has_failed: false,
    };
    let has_jack = workspace.paths().iter().any(|path| path.ends_with(".jack"));
    let mut compilers = Vec::new();
    let mut broken_compiler = None;
    for job in JOBS {
        // The course's compiler is no reason to stop looking for the user's own.
        let tables = project.config.frontend.iter();
        let (of_course, of_user): (Vec<_>, Vec<_>) = tables
            .filter(|(name, table)| job.is_done_by(table) || name.get_ref() == job.name)
            .partition(|(_, table)| table.is_course_compiler());
        if !of_user.is_empty() {
            writer.print(&[format!(
                "kept    the frontend from .{} to .{} files",
                job.from, job.to
            )])?;
        }
        let missing = match of_user[..] {
            [] => Missing::Every,
            [(name, table)] => Missing::beside(name.get_ref(), table, job, &workspace),
            _ => Missing::None,
        };
        if missing == Missing::None || (job.reads_jack() && !has_jack) {
            continue;
        }
        let detector = Detector {
            workspace: &workspace,
            trials: &trials,
            line_ending: line_ending(&workspace, job),
            needs_folders: true,
            tries_all: false,
        };
        let spinner = ProgressBar::new_spinner().with_message(format!("trying your {}", job.noun));
        spinner.enable_steady_tick(Duration::from_millis(120));
        let mut detected = detector.detect(job)?;
        spinner.finish_and_clear();
        let mut serves = Vec::new();
        let mut name = job.name.to_owned();
        if job.name == COMPILER.name {
            compilers.extend(
                detected
                    .main
                    .working
                    .iter()
                    .map(|tool| tool.main_file.clone()),
            );
            if let Some(tool) = detected.main.broken.first() {
                broken_compiler = Some(tool.main_file.clone());
            }
            // The course's compiler serves every project except the one in which the user writes a
            // compiler.
            let mut has_course_compiler = !of_course.is_empty();
            if has_course_compiler {
                writer.print(&["kept    the course's Jack compiler".into()])?;
            } else {
                let search = detector.course_compiler()?;
                // If the user's compiler was found and does not run, the course's compiler must
                // not serve project 11, where it would silently stand in for the user's.
                let mut others = Vec::new();
                if !detected.main.is_empty() && detected.main.chosen().is_none() {
                    others = project_folders(&workspace, job, COMPILER_PROJECT, false);
                }
                writer.add(job, &name, &search, others)?;
                has_course_compiler = search.chosen().is_some();
            }
            if has_course_compiler {
                name += &COMPILER_PROJECT.to_string();
                serves = project_folders(&workspace, job, COMPILER_PROJECT, true);
            }
        } else if job.name == ANALYZER.name {
            // A finished compiler often still has the code that once wrote XML.
            detected
                .main
                .broken
                .retain(|tool| !compilers.contains(&tool.main_file));
            // A failure that has been shown as the compiler's is not shown again.
            if detected.main.working.is_empty()
                && let Some(tool) = detected.main.broken.first()
                && broken_compiler.as_ref() == Some(&tool.main_file)
            {
                continue;
            }
        } else if let Some(search) = &detected.project_7 {
            if missing != Missing::Project8 {
                let name = format!("{}{FIRST_VM_PROJECT}", job.name);
                let serves = project_folders(&workspace, job, FIRST_VM_PROJECT, true);
                writer.add(job, &name, search, serves)?;
            }
            if missing == Missing::Project7 {
                continue;
            }
            // Otherwise project 7's tests would silently run the other translator.
            if search.chosen().is_none() && missing == Missing::Every {
                serves = project_folders(&workspace, job, FIRST_VM_PROJECT, false);
            }
        } else if missing != Missing::Every {
            continue;
        }
        writer.add(job, &name, &detected.main, serves)?;
    }
    if !writer.has_found_any {
        return Err(nothing_found().into());
    }
    Ok(writer.has_failed.into())
}

fn nothing_found() -> Usage {
    let languages: Vec<_> = LANGUAGES.iter().map(|language| language.name).collect();
    Usage(format!(
        "found no VM translator, assembler, Jack compiler or syntax analyzer. It looked for a program with a main function or a use \
         of its arguments, in {}, whose path or text suggests such a tool. For any other tool, write \
         a [frontend.vm] table in {CONFIG_FILE}",
        languages.join(", ")
    ))
}

/// Returns the line ending of the first file that the tool for `job` will have to read.
fn line_ending(workspace: &dyn Workspace, job: &Job) -> &'static str {
    let ending = format!(".{}", job.from);
    let is_of_course = |path: &&String| {
        let stem = path[folder_of(path).len()..].strip_suffix(&ending);
        stem.and_then(course::project_of_program)
            .is_some_and(|project| job.projects.contains(&project))
    };
    let is_jack = |path: &&String| job.reads_jack() && path.ends_with(&ending);
    let first = workspace
        .paths()
        .iter()
        .find(|path| is_of_course(path) || is_jack(path));
    let content = first.and_then(|path| workspace.read(path));
    content.map_or("\n", |blob| line_ending_of(blob.bytes()))
}

/// Returns patterns for the sources of `job` that are in `project`. If `is_inside` is false, the
/// patterns are for the sources outside that project instead.
fn project_folders(
    workspace: &dyn Workspace,
    job: &Job,
    project: u32,
    is_inside: bool,
) -> Vec<String> {
    let ending = format!(".{}", job.from);
    let programs = workspace
        .paths()
        .iter()
        .filter(|path| path.ends_with(&ending));
    let folders: BTreeSet<_> = programs.map(|path| folder_of(path)).collect();
    let is_wanted = |folder: &str| {
        let name = folder
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or_default();
        (course::project_of_test(name, folder) == Some(project)) == is_inside
    };
    let mut patterns = BTreeSet::new();
    for folder in folders.iter().filter(|folder| is_wanted(folder)) {
        let holds_no_other = |top: &&str| {
            !top.is_empty()
                && folders
                    .iter()
                    .all(|other| !other.starts_with(top) || is_wanted(other))
        };
        patterns.insert(
            match folders_above(folder).take_while(holds_no_other).last() {
                Some(top) => escaped(top) + "**",
                None => escaped(folder) + "*",
            },
        );
    }
    // An empty list would make the frontend serve every source.
    if patterns.is_empty() {
        return vec![format!(
            "**/{:02}/**",
            if is_inside { project } else { project + 1 }
        )];
    }
    patterns.into_iter().collect()
}

struct Writer<'a> {
    context: &'a Context,
    project: &'a Project,
    has_found_any: bool,
    has_failed: bool,
}

impl Writer<'_> {
    fn print(&self, lines: &[String]) -> std::io::Result<()> {
        self.context
            .print("note", json!({"message": lines.join("\n")}), lines)
    }

    /// Adds the table of the tool that `search` has found, or says why there is no table.
    fn add(
        &mut self,
        job: &Job,
        name: &str,
        search: &Search,
        serves: Vec<String>,
    ) -> anyhow::Result<()> {
        if search.is_empty() {
            return Ok(());
        }
        self.has_found_any = true;
        let heading = format!("frontend.{name}");
        let mut lines = Vec::new();
        if let Some(tool) = search.chosen() {
            let table = FrontendConfig {
                serves,
                spec: !job.reads_jack(),
                ..tool.config.clone()
            }
            .to_toml(&heading);
            add_to_config(&self.project.root, &format!("\n{table}"))?;
            let file = relative(&self.context.here, &self.project.root.join(CONFIG_FILE));
            lines.push(format!("added   to {file}, for {}:", tool.main_file));
            lines.extend(indented(&table));
            if !tool.translates_files {
                lines.push(
                    "note    it did not translate a single tiny file; it may be unfinished".into(),
                );
            } else if !tool.translates_folders {
                lines.push(
                    "note    it did not translate a tiny folder, which project 8 needs".into(),
                );
            }
            if tool.has_unknown_switch {
                lines.push(
                    "note    found no way to switch its bootstrap; set `without-bootstrap` or `with-bootstrap`".into(),
                );
            }
        } else {
            self.has_failed = true;
            lines.extend(explain(job, &search.broken[0]));
            let others = search.broken[1..].iter();
            lines.extend(others.map(|other| format!("failed  to run {} too", other.main_file)));
            let nearest = search.broken[0]
                .main_failure()
                .map(Failure::table_to_correct);
            let (advice, config) = match search.working.first() {
                Some(other) => (
                    format!(
                        "{} works; if that is the tool to test, add",
                        other.main_file
                    ),
                    Some(other.config.clone()),
                ),
                None => (
                    "fix the tool and run this again, or correct and add".into(),
                    nearest,
                ),
            };
            if let Some(config) = config {
                lines.push(format!("{advice} this table to {CONFIG_FILE}:"));
                lines.extend(indented(
                    &FrontendConfig { serves, ..config }.to_toml(&heading),
                ));
            }
        }
        lines.extend(
            search
                .untried
                .iter()
                .map(|path| format!("passed over {path} in looking for your {}", job.noun)),
        );
        Ok(self.print(&lines)?)
    }
}

fn indented(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| format!("  {line}"))
}

/// Says what was tried with a tool, and shows the tool's own error.
fn explain(job: &Job, tool: &BrokenTool) -> Vec<String> {
    let mut lines = vec![format!(
        "failed  to run {}, which seems to be your {}",
        tool.main_file, job.noun
    )];
    for failure in &tool.failures {
        lines.push(format!(
            "  tried {}: {}",
            failure.summary(),
            failure.cause()
        ));
    }
    if let Some(result) = tool
        .main_failure()
        .and_then(|failure| failure.result.as_ref())
    {
        lines.extend(indented(&Details::default().plain(&describe(result))));
    }
    lines
}
