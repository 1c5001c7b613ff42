//! Rewrites the generated files in this crate's `runner` folder from the repository's `sail` folder.
//! Sail is installed first if it is missing.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hackbuild_engine::digest::Digest;
use hackbuild_engine::exec::Slots;
use hackbuild_engine::graph::{CacheMode, Client, Engine, NodeCache};
use hackbuild_engine::store::{Clock, Layout, Store};
use hackbuild_formats::bundled::BundledSail;
use hackbuild_formats::profile::Profile;
use hackbuild_pipeline::{Environment, Executors, RunnerSource};
use hackbuild_toolchain::{Progress, Toolchain};

const SAIL: BundledSail =
    BundledSail::new(&include_dir::include_dir!("$CARGO_MANIFEST_DIR/../../sail"));

struct PrintProgress;

impl Progress for PrintProgress {
    fn note(&self, message: &str) {
        eprintln!("{message}");
    }

    fn process_started(&self) {}
}

fn main() -> anyhow::Result<()> {
    let settings = hackbuild_toolchain::Environment::from_env()?;
    let tools = Arc::new(Toolchain::resolve(&settings, SAIL, &PrintProgress)?);

    // The cache is empty and is deleted afterwards, so the identities in its keys do not matter.
    let cache_folder = tempfile::tempdir()?;
    let identity = Digest::of(b"regenerate-runners");
    let layout = Layout::under(cache_folder.path());
    let store = Arc::new(Store::open(&layout, Clock::system()));
    let environment = Environment {
        sail: SAIL,
        purity_rules: identity,
        tools: Some(tools.clone()),
        programs: Arc::default(),
        timeout: Duration::from_secs(600),
        isolates_tests: false,
        executors: Arc::new(Executors::new(Slots::new(1))),
        store: store.clone(),
        remote: Arc::default(),
        processes: Arc::default(),
    };
    let cache = NodeCache::new(store, CacheMode::Normal);
    let client = Arc::new(Client::new(environment, cache, identity));
    let engine = Engine::new(1, 0)?;

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("runner");
    for profile in Profile::STANDARD {
        let version = &tools.sail.tool.version;
        let source = RunnerSource::generate(profile, SAIL, version, &engine, &client)?;
        let path = folder.join(profile.name()).with_extension("c");
        std::fs::write(&path, source.c)?;
        std::fs::write(path.with_extension("digest"), source.digest)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
