//! `hackbuild assemble`.

use std::path::PathBuf;

use hackbuild_engine::publish::FileKind;
use hackbuild_engine::text::decode;
use hackbuild_formats::image;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{Kind, Snapshot, Usage};

use super::context::{Context, Format, one_round};
use super::options::{AssemblyArgs, reporter};
use super::run::one_file;
use crate::plan::{Assertions, Goal, Options, plan};
use crate::report::{Stream, Style};
use crate::session::{Delivery, Session, Settings};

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
    assembly: AssemblyArgs,
    /// Assemble even if the image is cached, and report it if the two differ
    #[arg(long, help_heading = "How it runs")]
    force: bool,
    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "How it runs")]
    junit: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let snapshot = one_file(context, self.assembly.selection(vec![self.target.clone()]))?;
        let target = &snapshot.tests[0].target;
        context.protect_input(&target.path)?;
        let delivery = match &self.output {
            None => Delivery::Publish,
            Some(file) if file.as_os_str() == "-" => Delivery::ImageToStdout,
            Some(file) => Delivery::ImageTo(context.output_file("-o", file, IMAGE)?),
        };
        if let Some(message) = self.usage_error(context, &snapshot, &delivery) {
            return Err(Usage(message.into()).into());
        }

        let style = match self.check {
            Some(_) => Style::Tests,
            None => Style::Files,
        };
        let settings = Settings {
            force: self.force,
            delivery,
            ..Settings::from_env(&context.here)?
        };
        let sink = context.sink(Stream::Stderr, style);
        let reporter = reporter(
            context,
            Some(&snapshot.project),
            self.junit.as_deref(),
            sink,
        )?;
        let goal = match &self.check {
            Some(file) => Goal::Words(snapshot.project.source(file)?),
            None => Goal::Image { plain: self.plain },
        };
        let options = Options {
            goal,
            ..self.assembly.options(Engine::Driver, Assertions::Optional)
        };
        one_round(
            &Session::new(settings, reporter),
            &plan(&snapshot, &options),
        )
    }

    /// Says what is wrong, if the options do not fit the target or each other.
    fn usage_error(
        &self,
        context: &Context,
        snapshot: &Snapshot,
        delivery: &Delivery,
    ) -> Option<&'static str> {
        let kind = snapshot.tests[0].target.kind;
        if !matches!(kind, Kind::Program | Kind::Assembly | Kind::Image) {
            Some("only an .asm or a .hack file can be assembled")
        } else if self.check.is_some() && kind == Kind::Image {
            Some("--check needs an .asm file to compare with")
        } else if self.output.is_some() && snapshot.tests.len() > 1 {
            Some("-o writes one file, so it needs one profile")
        } else if matches!(delivery, Delivery::ImageToStdout) && context.format == Format::Json {
            Some("`-o -` and `--format json` would both write to standard output")
        } else {
            None
        }
    }
}

/// An image either has a manifest, or is nothing but words in binary.
fn is_image(start: &[u8]) -> bool {
    let text = decode(start);
    let is_word = |word: &str| word.bytes().all(|digit| matches!(digit, b'0' | b'1'));
    let is_bare_words = text.split_whitespace().all(is_word) && image::profile_of(&text).is_some();
    image::declared_profile(&text).is_some() || is_bare_words
}
