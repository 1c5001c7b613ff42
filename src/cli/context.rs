//! The state that every command starts with: the working folder, the output format, and the files
//! that the command may write.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hackbuild_engine::files::relative;
use hackbuild_engine::publish::{FileKind, OutputFile};
use hackbuild_formats::text::printable;
use hackbuild_project::{Project, Usage, root_of};
use serde::Serialize;

use super::outputs::Outputs;
use crate::plan::Plan;
use crate::report::{Details, Human, Json, Sink, Stream, Style, Tally};
use crate::session::{Round, Session, interrupt};

/// An empty file may normally be replaced, since it has no content that could show its kind. An
/// empty file with one of these extensions is taken to be a source, and is protected.
const SOURCE_EXTENSIONS: [&str; 11] = [
    "asm",
    "cases",
    "cmp",
    "h",
    "hdl",
    "jack",
    "sail",
    "sail_project",
    "toml",
    "tst",
    "vm",
];

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// Act as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    start_in: Option<PathBuf>,
    /// How to print; dot and mermaid are for `graph`
    #[arg(long, global = true, default_value = "human")]
    format: Format,
    /// Write a Chrome trace of the build
    #[arg(long, global = true, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// List each test, or for `grade` each failure; twice, also log each node and process
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    Dot,
    Mermaid,
}

pub struct Context {
    /// The working folder, as a canonical path.
    pub here: PathBuf,
    pub format: Format,
    pub is_verbose: bool,
    outputs: Outputs,
}

impl Context {
    pub fn new(global: &Global, is_graph_command: bool) -> Result<Self, Usage> {
        if !is_graph_command && matches!(global.format, Format::Dot | Format::Mermaid) {
            return Err(Usage("only `graph` has the formats dot and mermaid".into()));
        }
        let folder = global.start_in.clone().unwrap_or(".".into());
        let here = std::env::set_current_dir(&folder).and_then(|()| dunce::canonicalize("."));
        let here =
            here.map_err(|error| Usage(format!("cannot work in `{}`: {error}", folder.display())))?;
        Ok(Self {
            here,
            format: global.format,
            is_verbose: global.verbose > 0,
            outputs: Outputs::default(),
        })
    }

    /// Returns the file that `option` is to write, or refuses if writing it would lose anything.
    pub fn output_file(
        &self,
        option: &'static str,
        file: &Path,
        kind: FileKind,
    ) -> Result<OutputFile, Usage> {
        let output = self.outputs.claim(option, &self.here.join(file), kind)?;
        let is_empty = output
            .path()
            .metadata()
            .is_ok_and(|metadata| metadata.len() == 0);
        let extension = output.path().extension().unwrap_or_default();
        if is_empty
            && SOURCE_EXTENSIONS
                .iter()
                .any(|source| extension.eq_ignore_ascii_case(source))
        {
            self.protect_input(file)?;
        }
        Ok(output)
    }

    /// Declares that the command reads `file`, so that no option may replace it, even with a file
    /// of the same kind.
    pub fn protect_input(&self, file: &Path) -> Result<(), Usage> {
        self.outputs.protect(self.here.join(file))
    }

    /// Protects the files that the project's frontends are made of. Call this after every output
    /// has been named.
    pub fn protect_frontend_inputs(&self, project: &Project) -> Result<(), Usage> {
        if self.outputs.is_empty() {
            return Ok(());
        }
        for frontend in project.frontends().iter() {
            for (name, _) in frontend.inputs.iter().flatten() {
                self.protect_input(&project.root.join(name))?;
            }
        }
        Ok(())
    }

    pub fn details(&self) -> Details {
        let as_prefix = |path: String| if path.is_empty() { path } else { path + "/" };
        let root = root_of(&self.here);
        Details {
            to_root: as_prefix(relative(&self.here, root)),
            from_root: as_prefix(relative(root, &self.here)),
        }
    }

    pub fn sink(&self, stream: Stream, style: Style) -> Box<dyn Sink> {
        match self.format {
            Format::Json => Box::new(Json),
            _ => Box::new(Human::new(stream, self.details(), style, self.is_verbose)),
        }
    }

    /// With `--format json`, prints `fields` as an event called `event`. Otherwise, prints `lines`.
    pub fn print(&self, event: &str, fields: impl Serialize, lines: &[String]) -> io::Result<()> {
        #[derive(Serialize)]
        struct Tagged<'a, T> {
            event: &'a str,
            #[serde(flatten)]
            fields: T,
        }
        match self.format {
            Format::Json => Json::print([Tagged { event, fields }]),
            _ => lines
                .iter()
                .try_for_each(|line| writeln!(io::stdout(), "{}", printable(line))),
        }
    }
}

/// Runs one round and returns the exit status. The round ends with a summary even if the user
/// presses Ctrl-C.
pub fn one_round(session: &Session, plan: &Plan) -> anyhow::Result<u8> {
    one_round_after(session, plan, || Ok(()))
}

/// This is like [`one_round`], but calls `prepare` once the plan has been announced.
pub fn one_round_after(
    session: &Session,
    plan: &Plan,
    prepare: impl FnOnce() -> anyhow::Result<()>,
) -> anyhow::Result<u8> {
    // The handler is installed before the plan is announced, so that every announced plan gets a
    // summary.
    let tally_slot = Arc::new(std::sync::OnceLock::<Arc<Tally>>::new());
    let slot_for_handler = tally_slot.clone();
    ctrlc::set_handler(move || interrupt(slot_for_handler.wait()))?;
    let tally = tally_slot.get_or_init(|| session.begin(plan));
    let summary = match prepare() {
        Ok(()) => Round::new(session, plan, tally).run(),
        Err(error) => {
            tally.fault(&format!("{error:#}"));
            tally.close()
        }
    };
    session.reporter.check()?;
    Ok(summary.exit_status())
}
