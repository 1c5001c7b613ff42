//! `hackbuild grade`.

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hackbuild_engine::publish::OutputFile;
use hackbuild_engine::sys::Sandbox;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Reader, Usage};

use super::context::{self, Context, one_round_after};
use super::options::ExecutionArgs;
use crate::grade::{
    Class, ClassPaths, FeedbackFiles, Format, GradebookFile, Grader, PassMark, Reports, Table,
    entered_by_hand, other_student,
};
use crate::plan::{Assertions, Options, plan};
use crate::report::{Details, Human, Json, Reporter, Sink, Stream, Style, progress_bar};
use crate::session::{Mode, Session};

/// The default timeout. It is short, because a student's tool that hangs costs this much time for
/// each test.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Run the teacher's tests on each student's hand-in, and give marks
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hackbuild grade projects/04 download.zip --csv marks.csv --html marks.html\n  \
                        hackbuild grade suite download.zip --roster export.csv --gradebook import.csv --column \"HW 4\" --feedback feedback\n  \
                        hackbuild grade suite submission --one --gradescope results.json"
)]
pub struct Args {
    /// The teacher's folder of scripts and cases
    suite: PathBuf,
    /// A folder or an archive, in which each folder or archive is a student
    #[arg(value_name = "HANDINS")]
    hand_ins: PathBuf,
    /// Take HANDINS itself as the one hand-in
    #[arg(long)]
    one: bool,
    /// A CSV file that names who is expected
    #[arg(long, value_name = "FILE")]
    roster: Option<PathBuf>,
    /// Leave out the specification tests
    #[arg(long)]
    no_spec: bool,
    /// Run students' own tools even where there is no sandbox
    #[arg(long)]
    no_sandbox: bool,
    /// Write the marks for a spreadsheet
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    csv: Option<PathBuf>,
    /// Write one page with the class grid and each failure's cause
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    html: Option<PathBuf>,
    /// Write Gradescope's results.json, for one hand-in
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    gradescope: Option<PathBuf>,
    /// Write JUnit XML, with a suite for each student
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    junit: Option<PathBuf>,
    /// Write a copy of the roster with the marks in --column, to import into the platform
    #[arg(long, value_name = "FILE", requires_all = ["roster", "column"], help_heading = "Reports")]
    gradebook: Option<PathBuf>,
    /// The roster's column for the marks
    #[arg(
        long,
        value_name = "NAME",
        requires = "gradebook",
        help_heading = "Reports"
    )]
    column: Option<String>,
    /// Write a page for each student into this folder
    #[arg(long, value_name = "DIR", help_heading = "Reports")]
    feedback: Option<PathBuf>,
    /// Exit with status 1 if any student has less than this share of the points
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
    #[command(flatten)]
    how: ExecutionArgs,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    match text.strip_suffix('%').unwrap_or(text).parse() {
        Ok(percent @ 0.0..=100.0) => Ok(percent),
        _ => Err("it must be a number from 0 to 100"),
    }
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let paths = ClassPaths {
            path: &self.hand_ins,
            is_one: self.one,
            roster: self.roster.as_deref(),
            skips_spec: self.no_spec,
        };
        let class = ManuallyDrop::new(Class::read(
            &Reader::of_disk(),
            &context.here,
            &self.suite,
            &paths,
            crate::embedded::SAIL,
        )?);
        if class
            .exercises
            .iter()
            .any(|exercise| exercise.has_frontend())
            && !Sandbox::is_available()
            && !self.no_sandbox
        {
            let advice = "grade in a throwaway container or virtual machine, with --no-sandbox";
            return Err(Usage(format!(
                "this suite runs students' own code, and there is no sandbox here; {advice}"
            ))
            .into());
        } else if self.gradescope.is_some() && class.hand_ins.len() > 1 {
            let count = class.hand_ins.len();
            return Err(Usage(format!(
                "--gradescope is for one hand-in, and there are {count}; name one of them, with --one"
            ))
            .into());
        }
        let project = &class.snapshot.project;
        let mut settings = self.how.settings(context, TIMEOUT, Some(&project.config))?;
        settings.mode = Mode::Isolated;
        let pass_mark = self.fail_under.map(PassMark::new);
        let grader = self.grader(context, &class, pass_mark.clone())?;
        let session = Session::new(settings, Reporter::new(vec![Box::new(grader)]));
        let options = Options {
            standard: class.rules.standard,
            ..Options::new(Engine::Runner, Assertions::Optional)
        };
        let plan = plan(&class.snapshot, &options).with_loader(class.loader());
        let status = one_round_after(&session, &plan, || {
            if class.rules.detect {
                let bar = progress_bar(class.hand_ins.len());
                class.detect_tools(&session.trials(&plan)?, session.settings.jobs, &|| {
                    bar.inc(1)
                });
                bar.finish_and_clear();
            }
            Ok(())
        })?;
        // A failed test is an ordinary mark, so it does not by itself make the command fail.
        Ok(match status {
            0 | 1 => pass_mark
                .is_some_and(|pass_mark| !pass_mark.is_reached())
                .into(),
            _ => status,
        })
    }

    /// Returns the reports to write. A report is refused if it would replace an input, marks that
    /// were entered by hand, or, with `--one`, the marks of other students.
    fn reports(&self, context: &Context, class: &Class) -> anyhow::Result<Reports> {
        for input in self.roster.iter().chain([&self.hand_ins]) {
            context.protect_input(input)?;
        }
        let mut reports = Reports::default();
        for (option, format, path) in [
            ("--csv", Format::Csv, &self.csv),
            ("--html", Format::Html, &self.html),
            ("--gradescope", Format::Gradescope, &self.gradescope),
            ("--junit", Format::Junit, &self.junit),
        ] {
            let Some(path) = path else { continue };
            let file = context.output_file(option, path, format.kind())?;
            let refuse = |why: String| refusal(option, path, &why);
            check_is_no_hand_in(context, class, &file).map_err(refuse)?;
            let student = &class.hand_ins[0].student;
            if self.one
                && let Some(other) =
                    other_student(format, &file, &student.name, student.id.as_deref())?
            {
                return Err(refuse(format!(
                    "holds the marks of other students, such as {other}, and --one would replace them"
                ))
                .into());
            }
            if format == Format::Csv
                && let Some(entry) = entered_by_hand(&file)?
            {
                return Err(refuse(format!(
                    "has {entry}, which was entered by hand and would be lost"
                ))
                .into());
            }
            reports.files.push((format, file));
        }
        if let Some((path, column)) = self.gradebook.as_ref().zip(self.column.as_ref()) {
            let file = context.output_file("--gradebook", path, GradebookFile::KIND)?;
            check_is_no_hand_in(context, class, &file)
                .map_err(|why| refusal("--gradebook", path, &why))?;
            let gradebook = GradebookFile::new(class, column, file)
                .map_err(|why| Usage(format!("--gradebook: {why}")))?;
            reports.gradebook = Some(gradebook);
        }
        if let Some(folder) = &self.feedback {
            let feedback = FeedbackFiles::new(class, &context.here.join(folder))
                .map_err(|why| Usage(format!("--feedback: {why}")))?;
            // With `--one .`, the hand-in is the user's own folder.
            let is_own_folder = self.one && context.here.starts_with(&class.download_path);
            let is_handed_in = |file: &OutputFile| file.path().starts_with(&class.download_path);
            if !is_own_folder && feedback.files().iter().any(is_handed_in) {
                return Err(Usage(format!(
                    "--feedback: `{}` is inside HANDINS, where the pages would be taken for students' work; name another folder",
                    folder.display()
                ))
                .into());
            }
            reports.feedback = Some(feedback);
        }
        Ok(reports)
    }

    fn grader(
        &self,
        context: &Context,
        class: &Class,
        pass_mark: Option<PassMark>,
    ) -> anyhow::Result<Grader> {
        let reports = self.reports(context, class)?;
        let mut sinks = Vec::<Box<dyn Sink>>::new();
        let mut table = None;
        if context.format == context::Format::Json {
            sinks.push(Box::new(Json));
        } else {
            table = Some(Table::new(
                Human::new(Stream::Stdout, Details::default(), Style::Tests, false),
                context.is_verbose,
            ));
        }
        Ok(Grader::new(class, sinks, table, reports, pass_mark))
    }
}

fn refusal(option: &str, path: &Path, why: &str) -> Usage {
    Usage(format!(
        "{option}: `{}` {why}; name another file",
        path.display()
    ))
}

fn check_is_no_hand_in(context: &Context, class: &Class, file: &OutputFile) -> Result<(), String> {
    let mut students = class.hand_ins.iter().map(|hand_in| &hand_in.student);
    match students.find(|student| student.has_file(file.path(), &context.here)) {
        Some(owner) => Err(format!("is part of the hand-in of {}", owner.name)),
        None => Ok(()),
    }
}
