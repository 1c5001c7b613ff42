//! `hackbuild watch`.

use std::io::IsTerminal;

use super::context::{Context, Format};
use super::test::TestArgs;
use crate::plan::Assertions;
use crate::report::{Stream, Style};
use crate::session::{Message, Mode, Watch};
use crate::watch::Dashboard;

/// Test, and again after every save; on a terminal, r reruns and q quits
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hackbuild watch\n  hackbuild watch mult --profile hack16")]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    tests: TestArgs,
    /// Print lines even on a terminal, as an editor's problem matcher wants them
    #[arg(long)]
    plain: bool,
    /// Look for changes four times a second, where the system does not report them
    #[arg(long)]
    poll: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let options = self.tests.build.what.options(Assertions::InPrograms);
        let watch = Watch::new(&context.here, self.tests.selection(), options, self.poll)?;
        let is_terminal = std::io::stdout().is_terminal() && std::io::stdin().is_terminal();
        let is_capable = std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb");
        let wanted = context.format == Format::Human && !self.plain && is_terminal && is_capable;
        let dashboard = wanted
            .then(|| Dashboard::open(context.details(), context.is_verbose, watch.sender()))
            .transpose()?;
        let sink = dashboard.as_ref().map_or_else(
            || context.sink(Stream::Stdout, Style::News),
            Dashboard::sink,
        );
        let mut session = self.tests.build.session(context, sink)?;
        session.settings.mode = Mode::Watch;
        let sender = watch.sender();
        ctrlc::set_handler(move || drop(sender.send(Message::Quit(130))))?;
        watch.run(&session, || drop(dashboard))
    }
}
