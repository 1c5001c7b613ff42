//! `hackbuild assemble`.

use std::path::PathBuf;

use super::context::{Context, Format, one_round};
use super::options::Build;
use super::run::one_file;
use crate::plan::{Assertions, Goal, Options, plan};
use crate::report::{Stream, Style};
use crate::session::Delivery;
use hackbuild_engine::text::decode;
use hackbuild_formats::image;
use hackbuild_pipeline::publish::FileKind;
use hackbuild_project::{Kind, Usage};

const IMAGE: FileKind = FileKind {
    name: "a .hack image",
    recognizes: is_image,
};

/// Write a program's .hack image, without running it; needs no Sail
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hackbuild assemble Mult.asm --plain -o Mult.hack")]
pub struct Args {
    /// A program's name, or an .asm or .hack file
    target: PathBuf,
    /// Where to write the image; - is standard output [default: under .build]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write bare words, as the course's tools read them
    #[arg(long)]
    plain: bool,
    /// Write nothing, and compare the words with those of this .hack file; exit 1 if they differ
    #[arg(long, value_name = "FILE", conflicts_with_all = ["output", "plain"])]
    check: Option<PathBuf>,
    #[command(flatten)]
    build: Build,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let snapshot = one_file(context, &self.target, &self.build.what)?;
        let target = &snapshot.tests[0].target;
        context.protect_input(&target.path)?;
        let delivery = match self.output {
            None => Delivery::Publish,
            Some(file) if file.as_os_str() == "-" => Delivery::ImageToStdout,
            Some(file) => Delivery::ImageTo(context.output_file("-o", &file, IMAGE)?),
        };
        let refusal = match &delivery {
            _ if !matches!(target.kind, Kind::Program | Kind::Assembly | Kind::Image) => {
                "only an .asm or a .hack file can be assembled"
            }
            _ if self.check.is_some() && target.kind == Kind::Image => {
                "--check needs an .asm file to compare with"
            }
            Delivery::ImageTo(_) | Delivery::ImageToStdout if snapshot.tests.len() > 1 => {
                "-o writes one file, so it needs one profile"
            }
            Delivery::ImageToStdout if context.format == Format::Json => {
                "`-o -` and `--format json` would both write to standard output"
            }
            _ => {
                let style = if self.check.is_some() {
                    Style::Tests
                } else {
                    Style::Files
                };
                let mut session = self
                    .build
                    .session(context, context.sink(Stream::Stderr, style))?;
                session.settings.delivery = delivery;
                let goal = match &self.check {
                    Some(file) => Goal::Words(snapshot.project.source(file)?),
                    None => Goal::Image { plain: self.plain },
                };
                let options = Options {
                    goal,
                    ..self.build.what.options(Assertions::Optional)
                };
                return one_round(&session, &plan(&snapshot, &options));
            }
        };
        Err(Usage(refusal.into()).into())
    }
}

/// An image either has a manifest, or is nothing but words in binary.
fn is_image(start: &[u8]) -> bool {
    let text = decode(start);
    let is_word = |word: &str| word.bytes().all(|digit| matches!(digit, b'0' | b'1'));
    let is_bare_words = text.split_whitespace().all(is_word) && image::profile_of(&text).is_some();
    image::declared_profile(&text).is_some() || is_bare_words
}
