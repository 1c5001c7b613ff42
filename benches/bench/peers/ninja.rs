//! Drives ninja in a project of its own, and checks which edges it ran.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::ninja_file::{self, Compiler};
use crate::hackbuild::{Project, write_programs};
use crate::lab::{Lab, published_driver, remove, write_if_changed};
use crate::process::{Finished, bare, run};
use crate::programs::{self, PROFILES};

pub struct Ninja {
    pub root: PathBuf,
}

impl Ninja {
    /// A project with the model and `count` small programs. What it built in an earlier case or run is still there.
    pub fn new(lab: &Lab, name: &str, count: usize, compiler: Compiler) -> Result<Self> {
        let root = lab.root.join(format!("ninja-{name}-{count}"));
        for (path, text) in lab.model() {
            // Undoing an edit of the model would cost a whole build, so a file is replaced only if
            // the bundled model has changed.
            let original = root.join("original").join(path);
            if !fs_err::read_to_string(&original).is_ok_and(|present| present == *text) {
                write_if_changed(&original, text)?;
                write_if_changed(&root.join(path), text)?;
            }
        }
        for profile in PROFILES {
            write_if_changed(
                &root.join(format!("{profile}.driver.sail")),
                &lab.published_driver(profile)?,
            )?;
            let module = format!(
                "hackbuild_driver {{\n  requires {profile}_profile\n  files \"driver.sail\"\n}}\n"
            );
            write_if_changed(&root.join(format!("{profile}.main.sail_project")), &module)?;
        }
        write_programs(&root, count, 0)?;
        // hackbuild starts from these answers of z3, so ninja does too.
        fs_err::create_dir_all(root.join("known"))?;
        fs_err::write(
            root.join("known/sail_smt_cache"),
            include_bytes!("../../../sail/harness/z3-answers"),
        )?;
        write_if_changed(
            &root.join("build.ninja"),
            &ninja_file::text(lab, count, compiler)?,
        )?;
        Ok(Self { root })
    }

    /// The project of `count` small programs that several cases share, with nothing left to build.
    pub fn built(lab: &Lab, count: usize) -> Result<Self> {
        let ninja = Self::new(lab, "shared", count, Compiler::Direct)?;
        lab.say(&format!("ninja: bringing {count} programs up to date"));
        ninja.build(&[])?;
        Ok(ninja)
    }

    /// Runs ninja with one job for each core, like hackbuild, unless `arguments` say otherwise.
    pub fn build(&self, arguments: &[&str]) -> Result<Finished> {
        let jobs = std::thread::available_parallelism()?;
        run(self
            .command("ninja")
            .arg(format!("-j{jobs}"))
            .args(arguments))
    }

    /// The seconds of a build in which each of `rules` ran `count` times.
    pub fn time(&self, arguments: &[&str], rules: &[&str], count: usize) -> Result<f64> {
        let finished = self.build(arguments)?;
        for rule in rules {
            let ran = finished.stdout.lines().filter(|line| line == rule).count();
            ensure!(ran == count, "ninja ran {ran} `{rule}` edges, not {count}");
        }
        Ok(finished.seconds)
    }

    pub fn time_doing_nothing(&self) -> Result<f64> {
        let finished = self.build(&[])?;
        ensure!(
            finished.stdout.trim() == "ninja: no work to do.",
            "ninja had work to do"
        );
        Ok(finished.seconds)
    }

    pub fn forget_everything(&self) -> Result<()> {
        remove(&self.root.join("out"))
    }

    pub fn ccache_hits(&self) -> Result<usize> {
        let statistics = run(self.command("ccache").arg("--print-stats"))?.stdout;
        let counters = statistics.lines().filter_map(|line| line.split_once('\t'));
        let hits = counters
            .filter(|(name, _)| ["direct_cache_hit", "preprocessed_cache_hit"].contains(name));
        hits.map(|(_, count)| Ok(count.parse::<usize>()?)).sum()
    }

    /// Checks that both sides gave Sail the same code for the program at `index`.
    pub fn check_driver(&self, project: &Project, profile: &str, index: usize) -> Result<()> {
        let own = self.root.join(format!(
            "out/{profile}/{}/driver.sail",
            programs::name(index)
        ));
        let (own, published) = (
            fs_err::read_to_string(own)?,
            published_driver(project, profile, index)?,
        );
        ensure!(
            code(&own).eq(code(&published)),
            "ninja's {profile} driver differs from hackbuild's"
        );
        Ok(())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = bare(program, &self.root);
        command
            .env("NINJA_STATUS", "")
            .env("HACKBUILD_CACHE_DIR", self.root.join("out/assembler"));
        // By default ccache distrusts a header that was written a moment ago, and runs the preprocessor.
        command.env("CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime");
        command.env("CCACHE_DIR", self.root.join("out/ccache"));
        command
    }
}

fn code(driver: &str) -> impl Iterator<Item = &str> {
    driver
        .lines()
        .map(|line| line.split("//").next().unwrap_or_default().trim())
        .filter(|line| !line.is_empty())
}
