//! `hackbuild grade`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::time::Duration;

use super::context::{self, Context, one_round};
use super::options::How;
use crate::build::{Delivery, Session};
use crate::grade::{Format, Grader, Table};
use crate::plan::{Assertions, Options, plan};
use crate::project::{Class, Download, Usage};
use crate::report::{Details, Human, Json, Junit, Reporter, Sink, Stream, Style};
use crate::sys::Sandbox;
use crate::verdict::Engine;

/// A student whose tool hangs costs this for each test.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Run the teacher's tests on each student's hand-in, and give marks
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hackbuild grade projects/04 download.zip --csv marks.csv --html marks.html\n  \
                        hackbuild grade suite submission --one --gradescope results.json")]
pub struct Args {
    /// The teacher's folder of scripts and cases
    suite: PathBuf,
    /// A folder or a zip, in which each folder or zip is a student
    #[arg(value_name = "HANDINS")]
    hand_ins: PathBuf,
    /// Take HANDINS itself as the one hand-in
    #[arg(long)]
    one: bool,
    /// A CSV file that names who is expected
    #[arg(long, value_name = "FILE")]
    roster: Option<PathBuf>,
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
    #[command(flatten)]
    how: How,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let download = Download { path: &self.hand_ins, is_one: self.one, roster: self.roster.as_deref() };
        let class = ManuallyDrop::new(Class::read(&context.here, &self.suite, &download)?);
        if class.exercises.iter().any(|exercise| exercise.has_frontend) && !Sandbox::is_available() && !self.no_sandbox
        {
            let advice = "grade in a throwaway container or virtual machine, with --no-sandbox";
            return Err(
                Usage(format!("this suite runs students' own code, and there is no sandbox here; {advice}")).into()
            );
        } else if self.gradescope.is_some() && class.students.len() > 1 {
            let count = class.students.len();
            return Err(Usage(format!(
                "--gradescope is for one hand-in, and there are {count}; name one of them, with --one"
            ))
            .into());
        }
        let project = &class.snapshot.project;
        let mut settings = self.how.settings(context, TIMEOUT, Some(&project.config))?;
        settings.delivery = Delivery::Nothing;
        let session = Session::new(settings, Reporter::new(vec![Box::new(self.grader(context, &class)?)]));
        let options = Options {
            standard: project.config.grade.as_ref().is_none_or(|grade| grade.standard),
            ..Options::new(Engine::Runner, Assertions::Optional)
        };
        let status = one_round(&session, &plan(&class.snapshot, &options))?;
        // A bad verdict is a mark like any other.
        Ok(if status == 1 { 0 } else { status })
    }

    fn grader(&self, context: &Context, class: &Class) -> Result<Grader, Usage> {
        let output = |option: &str, file: &PathBuf| {
            let real = |path: &PathBuf| path.canonicalize().ok();
            if real(file).is_some() && self.roster.iter().chain([&self.hand_ins]).any(|input| real(input) == real(file))
            {
                return Err(Usage(format!("{option} names a file to write, and `{}` would be lost", file.display())));
            }
            context.output(option, file)
        };
        let mut reports = Vec::new();
        for (option, format, file) in [
            ("--csv", Format::Csv, &self.csv),
            ("--html", Format::Html, &self.html),
            ("--gradescope", Format::Gradescope, &self.gradescope),
        ] {
            reports.extend(file.as_ref().map(|file| output(option, file)).transpose()?.map(|path| (format, path)));
        }
        let mut sinks = Vec::<Box<dyn Sink>>::new();
        if let Some(file) = &self.junit {
            sinks.push(Box::new(Junit::new(output("--junit", file)?)));
        }
        let mut table = None;
        if context.format == context::Format::Json {
            sinks.push(Box::new(Json));
        } else {
            table = Some(Table::new(
                Human::new(Stream::Stdout, Details::default(), Style::Tests, false),
                context.is_verbose,
            ));
        }
        Ok(Grader::new(class, sinks, table, reports))
    }
}
