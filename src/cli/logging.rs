//! `-v`, `RUST_LOG` and `--trace`.

use std::io::IsTerminal;

use tracing_chrome::{ChromeLayerBuilder, FlushGuard};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

use super::context::{Context, Global};

/// The trace is complete once the guard is dropped.
pub fn start(global: &Global, context: &Context) -> anyhow::Result<Option<FlushGuard>> {
    let filter = match global.verbose {
        0 => std::env::var("RUST_LOG").ok(),
        1 => Some("hackbuild=info".into()),
        _ => Some("hackbuild=debug".into()),
    };
    let log = filter.map(|filter| {
        let colour = std::io::stderr().is_terminal()
            && anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
        fmt::layer().with_writer(std::io::stderr).with_ansi(colour).with_filter(EnvFilter::new(filter))
    });
    let path = global.trace.as_ref().map(|file| context.output("--trace", file)).transpose()?;
    let file = path.map(fs_err::File::create).transpose()?;
    let (chrome, guard) = file
        .map(|file| ChromeLayerBuilder::new().writer(file).include_args(true).include_locations(false).build())
        .unzip();
    if log.is_some() || chrome.is_some() {
        let chrome = chrome.map(|chrome| chrome.with_filter(EnvFilter::new("hackbuild=debug")));
        tracing_subscriber::registry().with(log).with(chrome).init();
    }
    Ok(guard)
}
