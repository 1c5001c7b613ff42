//! `hackbuild cache`.

use bytesize::ByteSize;
use hackbuild_engine::store::{Budget, Clock, Store};
use serde_json::json;

use super::context::Context;
use crate::session::Settings;

/// These commands can do nothing without the index, so they wait for it longer than a build does.
const INDEX_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

/// Measure, check, trim or empty the cache
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild cache gc --max-size 500MiB --max-age 30days")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show where the cache is, and how large
    #[command(after_help = "Example:\n  hackbuild cache stats")]
    Stats,
    /// Check every entry and blob; remove what is damaged, and exit 1 if anything was
    #[command(after_help = "Example:\n  hackbuild cache verify")]
    Verify,
    /// Remove what was used longest ago
    #[command(after_help = "Example:\n  hackbuild cache gc --max-size 500MiB --max-age 30days")]
    Gc {
        /// Such as 500MiB [default: the cache's own limit]
        #[arg(long, value_name = "SIZE")]
        max_size: Option<ByteSize>,
        /// Such as 30days or 12h
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
        max_age: Option<std::time::Duration>,
    },
    /// Remove everything in the cache; the toolchain stays
    #[command(after_help = "Example:\n  hackbuild cache clear")]
    Clear,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let Settings {
            cache: layout,
            cache_bytes: limit,
            ..
        } = Settings::from_env(&context.here)?;
        let store = Store::open(&layout, Clock::system());
        let budget = match self.action {
            Action::Stats => {
                let stats = store.stats(INDEX_TIMEOUT)?;
                let path = layout.root().to_string_lossy();
                let lines = [
                    format!("folder   {path}"),
                    format!("entries  {}", stats.entries),
                    format!("blobs    {}", stats.blobs),
                    format!("size     {} of {}", ByteSize(stats.bytes), ByteSize(limit)),
                ];
                let fields = json!({
                    "path": path,
                    "entries": stats.entries,
                    "blobs": stats.blobs,
                    "bytes": stats.bytes,
                    "limit": limit,
                });
                return Ok(context.print("cache", fields, &lines).map(|()| 0)?);
            }
            Action::Verify => {
                let damage = store.verify(INDEX_TIMEOUT)?;
                let last = if damage.is_empty() {
                    "the cache is sound"
                } else {
                    "what was damaged has been removed"
                };
                context.print(
                    "verified",
                    json!({"damage": damage}),
                    &[&damage[..], &[last.into()]].concat(),
                )?;
                return Ok(u8::from(!damage.is_empty()));
            }
            Action::Gc { max_size, max_age } => Budget {
                bytes: max_size.map_or(limit, |size| size.as_u64()),
                age: max_age,
            },
            Action::Clear => Budget {
                bytes: 0,
                age: None,
            },
        };
        let before = store.collect(budget, INDEX_TIMEOUT)?;
        let after = store.stats(INDEX_TIMEOUT)?;
        let entries = before.entries.saturating_sub(after.entries);
        let bytes = before.bytes.saturating_sub(after.bytes);
        let line = format!(
            "removed {entries} entries ({}); {} remain ({})",
            ByteSize(bytes),
            after.entries,
            ByteSize(after.bytes)
        );
        let fields = json!({
            "removed_entries": entries,
            "removed_bytes": bytes,
            "entries": after.entries,
            "bytes": after.bytes,
        });
        Ok(context.print("collected", fields, &[line]).map(|()| 0)?)
    }
}
