//! `hackbuild dap` and `hackbuild play`.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use hackbuild_project::verdict::Engine;
use hackbuild_project::{Purpose, Selection, Snapshot, Usage};
use serde_json::json;

use super::context::Context;
use crate::debug::{dap, play};
use crate::plan::{Assertions, Options};
use crate::report::Reporter;
use crate::session::{Session, Settings};

/// Serve the Debug Adapter Protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild dap   # started by an editor")]
pub struct DapArgs {}

/// Show a program's screen and keyboard on a page, and reload it after every save
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild play Fill.asm")]
pub struct PlayArgs {
    /// A program's name, a file, or a folder of .vm or .jack files
    target: PathBuf,
    /// The port on loopback [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The machine, by name [default: that of scripts, or else the first that the program runs on]
    #[arg(long)]
    profile: Option<String>,
    /// Run a VM program on the VM's model, even if there is a translator
    #[arg(long)]
    vm: bool,
    /// A folder of .vm files that supplies the classes which a VM program lacks [default: tools/OS]
    #[arg(long, value_name = "DIR")]
    library: Option<PathBuf>,
}

fn quiet_session(context: &Context) -> Result<Session, Usage> {
    Ok(Session::new(
        Settings::from_env(&context.here)?,
        Reporter::new(Vec::new()),
    ))
}

impl DapArgs {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        dap::serve(&quiet_session(context)?, &context.here).map(|()| 0)
    }
}

impl PlayArgs {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let profiles = self.profile.into_iter().collect();
        let selection = Selection {
            purpose: Purpose::Playing,
            forces_vm: self.vm,
            library: self.library,
            ..Selection::new(vec![self.target], profiles)
        };
        // A mistake on the command line cannot be fixed by saving a file, so it is fatal.
        Snapshot::take(&context.here, &selection, crate::embedded::SAIL)?;
        let port = self.port.unwrap_or(0);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener =
            listener.map_err(|error| Usage(format!("cannot listen on port {port}: {error}")))?;
        let url = format!("http://{}/", listener.local_addr()?);
        context.print("listening", json!({"url": url}), std::slice::from_ref(&url))?;
        let options = Options::new(Engine::Runner, Assertions::Optional);
        play::serve(
            &quiet_session(context)?,
            &context.here,
            selection,
            &options,
            listener,
        )
        .map(|()| 130)
    }
}
