//! Sets up the log that `-v` and `RUST_LOG` turn on, and the Chrome trace that `--trace` records.

use std::fs::File;
use std::io::{self, IsTerminal, Seek};

use hackbuild_engine::publish::{FileKind, OutputFile};
use tracing_chrome::{ChromeLayerBuilder, FlushGuard};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

use super::context::{Context, Global};

/// The filter for a single `-v`. That option asks for a fuller report, which a log of every node
/// would bury, so it logs only the failures of a remote server.
const REMOTE_FAILURES: &str = "hackbuild_engine::exec::remote=info";

const CHROME_TRACE: FileKind = FileKind {
    name: "a Chrome trace",
    recognizes: is_chrome_trace,
};

/// A Chrome trace that is being recorded. It goes to an unnamed temporary file until the command
/// has ended.
pub struct Trace {
    destination: OutputFile,
    recording: File,
    guard: FlushGuard,
}

impl Trace {
    /// Ends the recording and writes it to the file that the user named.
    pub fn save(mut self) -> io::Result<()> {
        drop(self.guard);
        self.recording.rewind()?;
        self.destination.write_from(self.recording)
    }
}

/// Starts logging, and returns the trace if the user asked for one.
pub fn start(global: &Global, context: &Context) -> anyhow::Result<Option<Trace>> {
    let from_environment = std::env::var("RUST_LOG").ok();
    let filter = match global.verbose {
        0 => from_environment,
        1 => from_environment.or(Some(REMOTE_FAILURES.into())),
        _ => Some("hackbuild=debug".into()),
    };
    let log = filter.map(|filter| {
        let colour = std::io::stderr().is_terminal()
            && anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
        fmt::layer()
            .with_writer(std::io::stderr)
            .with_ansi(colour)
            .with_filter(EnvFilter::new(filter))
    });
    let mut chrome = None;
    let mut trace = None;
    if let Some(path) = &global.trace {
        let destination = context.output_file("--trace", path, CHROME_TRACE)?;
        let recording = tempfile::tempfile()?;
        let builder = ChromeLayerBuilder::new().writer(recording.try_clone()?);
        let (layer, guard) = builder.include_args(true).include_locations(false).build();
        chrome = Some(layer.with_filter(EnvFilter::new("hackbuild=debug")));
        trace = Some(Trace {
            destination,
            recording,
            guard,
        });
    }
    if log.is_some() || chrome.is_some() {
        tracing_subscriber::registry().with(log).with(chrome).init();
    }
    Ok(trace)
}

/// A trace is a JSON array with one event on each line, and every event has a phase, `ph`.
fn is_chrome_trace(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let Some(events) = text.strip_prefix('[') else {
        return false;
    };
    let first = events.trim_start().lines().next().unwrap_or_default();
    first == "]" || (first.starts_with('{') && first.contains("\"ph\":"))
}
