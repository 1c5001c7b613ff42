//! The command line. Each command has a file, which turns its arguments into calls to the rest of
//! the program.

mod assemble;
mod cache;
mod check;
mod context;
mod debug;
mod explain;
mod grade;
mod graph;
mod help;
mod init;
mod list;
mod logging;
mod lsp;
mod options;
mod outputs;
mod remote;
mod run;
mod test;
mod toolchain;
mod views;
mod watch;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use hackbuild_pipeline::publish::Publisher;
use hackbuild_project::{Usage, root_of};

use self::context::{Context, Global};
use crate::report::Human;

/// Builds and tests Hack (nand2tetris) programs against a formal model of the CPU, written in Sail.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "Example:\n  hackbuild init demo && cd demo && hackbuild watch"
)]
#[command(after_long_help = "\
Example:
  hackbuild init demo && cd demo && hackbuild watch

Environment:
  HACKBUILD_CACHE_DIR       Where the cache is
  HACKBUILD_CACHE_MAX_SIZE  The size that it stays under [default: 2GiB]
  HACKBUILD_TOOLCHAIN_DIR   Where Sail is installed
  HACKBUILD_SAIL_SOURCE     Where Sail comes from: official, debian, or an archive
  HACKBUILD_SAIL            A Sail executable of your own
  CC, NO_COLOR, RUST_LOG    As usual

Exit status:
  0    Something passed, and the rest passed or was skipped
  1    A test failed, did not build, crashed or timed out, or nothing passed
  2    Wrong usage or configuration
  3    hackbuild or its toolchain could not do its job, or a test was lost
  130  Interrupted")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    List(list::Args),
    Check(check::Args),
    Assemble(assemble::Args),
    Run(run::Args),
    Test(test::Args),
    Watch(watch::Args),
    Play(debug::PlayArgs),
    Grade(grade::Args),
    Lsp(lsp::Args),
    Dap(debug::DapArgs),
    /// Remove what hackbuild wrote in .build
    #[command(after_help = "Example:\n  hackbuild clean")]
    Clean,
    Explain(explain::Args),
    Graph(graph::Args),
    Cache(cache::Args),
    Toolchain(toolchain::Args),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  hackbuild completions bash > ~/.local/share/bash-completion/completions/hackbuild"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the manual page, or that of one command
    #[command(after_help = "Example:\n  hackbuild man | man -l -")]
    Man {
        command: Option<String>,
    },
}

pub fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&help::grouped(Cli::command()).get_matches())
        .unwrap_or_else(|error| error.exit());
    let error = match run(cli) {
        Ok(status) => return status.into(),
        Err(error) => error,
    };
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        // This is the status that a shell reports for a process that SIGPIPE ended.
        return 141.into();
    }
    let _ = anstream::stderr().write_all(Human::error(&format!("{error:#}")).as_bytes());
    ExitCode::from(if error.is::<Usage>() { 2 } else { 3 })
}

/// Returns the exit status.
fn run(cli: Cli) -> anyhow::Result<u8> {
    let context = &Context::new(&cli.global, matches!(cli.command, Command::Graph(_)))?;
    let trace = logging::start(&cli.global, context)?;
    let result = run_command(cli.command, context);
    // A command that was refused did no work, and the reason may be that the trace would replace
    // one of its inputs.
    let was_refused = result.as_ref().is_err_and(|error| error.is::<Usage>());
    if let Some(trace) = trace
        && !was_refused
    {
        trace.save()?;
    }
    result
}

fn run_command(command: Command, context: &Context) -> anyhow::Result<u8> {
    match command {
        Command::Init(args) => args.run(context),
        Command::List(args) => args.run(context),
        Command::Check(args) => args.run(context),
        Command::Assemble(args) => args.run(context),
        Command::Run(args) => args.run(context),
        Command::Test(args) => args.run(context),
        Command::Watch(args) => args.run(context),
        Command::Grade(args) => args.run(context),
        Command::Play(args) => args.run(context),
        Command::Lsp(args) => args.run(context),
        Command::Dap(args) => args.run(context),
        Command::Explain(args) => args.run(context),
        Command::Graph(args) => args.run(context),
        Command::Cache(args) => args.run(context),
        Command::Toolchain(args) => args.run(context),
        Command::Clean => Ok(Publisher::new(root_of(&context.here)).clean().map(|()| 0)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hackbuild", &mut script);
            Ok(std::io::stdout().write_all(&script).map(|()| 0)?)
        }
        Command::Man { command } => {
            let mut root = Cli::command().disable_help_subcommand(true);
            root.build();
            let page = match &command {
                Some(name) => root
                    .find_subcommand(name)
                    .ok_or_else(|| Usage(format!("there is no command `{name}`")))?,
                None => &root,
            };
            Ok(clap_mangen::Man::new(page.clone())
                .render(&mut std::io::stdout())
                .map(|()| 0)?)
        }
    }
}
