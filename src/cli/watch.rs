//! `hackbuild watch`.

use std::io::IsTerminal;

use super::context::{Context, Format};
use super::test::TestArgs;
use crate::plan::Assertions;
use crate::report::{Stream, Style};
use crate::session::{EventLoop, Message, Mode};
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
        let options = self.tests.plan.options(Assertions::InPrograms);
        let event_loop = EventLoop::new(&context.here, self.tests.selection(), options, self.poll)?;
        let dashboard = if self.uses_dashboard(context) {
            let sender = event_loop.sender();
            Some(Dashboard::open(
                context.details(),
                context.is_verbose,
                sender,
            )?)
        } else {
            None
        };
        let sink = match &dashboard {
            Some(dashboard) => dashboard.sink(),
            None => context.sink(Stream::Stdout, Style::Changes),
        };
        let session = self
            .tests
            .round
            .session(context, sink, |settings| settings.mode = Mode::Watch)?;
        let sender = event_loop.sender();
        ctrlc::set_handler(move || drop(sender.send(Message::Quit(130))))?;
        event_loop.run(&session, || drop(dashboard))
    }

    fn uses_dashboard(&self, context: &Context) -> bool {
        let is_terminal = std::io::stdout().is_terminal() && std::io::stdin().is_terminal();
        let is_dumb = std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
        context.format == Format::Human && !self.plain && is_terminal && !is_dumb
    }
}
