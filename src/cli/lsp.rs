//! `hackbuild lsp`.

use super::context::Context;

/// Serve the Language Server Protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild lsp --trusted   # started by an editor")]
pub struct Args {
    /// Also run the project's frontends, its own model and its conformance tests
    #[arg(long)]
    trusted: bool,
    /// Some clients add this, and it changes nothing
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        crate::lsp::serve(&context.here, self.trusted)
    }
}
