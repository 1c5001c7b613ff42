//! `hackbuild assemble`.

use std::path::PathBuf;

use super::context::{Context, one_round};
use super::options::Build;
use super::run::one_file;
use crate::project::{Kind, Usage};
use crate::report::Stream;
use crate::stages::Assertions;

/// Write a program's .hack image, without running it; needs no Sail
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild assemble Mult.asm --plain -o Mult.hack")]
pub struct Args {
    /// A program's name, or an .asm or .hack file
    target: PathBuf,
    /// Where to write the image [default: under .build]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write bare words, as the course's tools read them
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    build: Build,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let snapshot = one_file(context, &self.target, &self.build.what)?;
        let target = &snapshot.tests[0].target;
        let is_source = |output: &PathBuf| output.canonicalize().ok() == target.path.canonicalize().ok();
        let refusal = if !matches!(target.kind, Kind::Program | Kind::Assembly | Kind::Image) {
            "only an .asm or a .hack file can be assembled"
        } else if self.output.is_some() && snapshot.tests.len() > 1 {
            "-o writes one file, so it needs one profile"
        } else if self.output.as_ref().is_some_and(is_source) {
            "-o names the source itself, which would be lost"
        } else {
            let session = self.build.session(context, Assertions::Optional, context.sink(Stream::Stderr, false))?;
            let assemble = |round: &crate::build::Round| round.assemble(self.output.as_deref(), self.plain);
            return one_round(&session, &snapshot, || session.begin(&snapshot), assemble);
        };
        Err(Usage(refusal.into()).into())
    }
}
