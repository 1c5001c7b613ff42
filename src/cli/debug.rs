//! `hackbuild dap` and `hackbuild play`.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use hackbuild_formats::text::printable;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Inputs, LoadError, Purpose, Selection, Snapshot, Test, Usage};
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

/// Run a program on a page with its screen, listing and memory, and reload it after every save
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hackbuild play Fill.asm\n  hackbuild play Mult.tst   # starts at the failure"
)]
pub struct PlayArgs {
    /// A program's name, a file, a folder of .vm or .jack files, a script, or a case as FILE#NAME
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

/// Returns whether the target is a case, or a script that can be run. An interactive script, such
/// as the course's `Fill.tst`, stands for its program.
fn names_test(selection: &Selection, context: &Context) -> bool {
    let target = &selection.targets[0];
    let has_extension = |wanted| {
        target
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case(wanted))
    };
    if !has_extension("tst") {
        let names_case =
            target.to_string_lossy().contains('#') && !context.here.join(target).exists();
        return names_case || has_extension("cases");
    }
    let is_skipped = |test: &Test| match test.target.inputs() {
        Ok(Inputs::Script(script)) => matches!(script.runnable, Err(LoadError::Skipped(_))),
        _ => false,
    };
    let snapshot = Snapshot::take(&context.here, selection, crate::embedded::SAIL);
    snapshot.is_ok_and(|snapshot| !snapshot.tests.iter().all(is_skipped))
}

impl PlayArgs {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let profiles = self.profile.into_iter().collect();
        let mut selection = Selection {
            skips_spec: true,
            forces_vm: self.vm,
            library: self.library,
            ..Selection::new(vec![self.target], profiles)
        };
        if !names_test(&selection, context) {
            selection.purpose = Purpose::Playing;
        }
        // A mistake on the command line cannot be fixed by saving a file, so it is fatal.
        let snapshot = Snapshot::take(&context.here, &selection, crate::embedded::SAIL)?;
        // Standard output holds only the address, which a script may read.
        for note in snapshot.notes.iter() {
            anstream::eprintln!("{}", printable(note));
        }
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
