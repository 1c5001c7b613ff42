//! Rewrites the generated files in this crate's `runner` folder, and the circuits of the `chips` crate,
//! from the repository's `sail` folder. Sail is installed first if it is missing.

use std::path::Path;
use std::sync::Arc;

use hackbuild_engine::graph::Evaluator;
use hackbuild_formats::bundled::BundledSail;
use hackbuild_pipeline::{Environment, RunnerGenerator};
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

    let cache = tempfile::tempdir()?;
    let client = Environment::temporary_client(SAIL, Some(tools.clone()), cache.path());
    let evaluator = Evaluator::new(1, 0)?;

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("runner");
    let generator = RunnerGenerator {
        sail: SAIL,
        sail_version: &tools.sail.tool.version,
        evaluator: &evaluator,
        client: &client,
    };
    for (name, text) in generator.circuits()? {
        let path = folder.join(format!("../../chips/src/generated/{name}.aag"));
        std::fs::write(&path, text)?;
        println!("wrote {}", path.display());
    }
    for (name, source) in generator.generate()? {
        let path = folder.join(name).with_extension("c");
        std::fs::write(&path, source.c)?;
        std::fs::write(path.with_extension("digest"), source.digest)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
