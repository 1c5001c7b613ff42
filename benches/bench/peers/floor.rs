//! The floor: Sail with a warm memo, the C compiler with a prebuilt runtime, and the executable, on a 24-word program.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::tools::RUNTIME;
use super::{Compiler, Ninja};
use crate::lab::Lab;
use crate::process::{bare, run};

pub struct Floor<'a> {
    lab: &'a Lab,
    folder: PathBuf,
    /// Samples taken before any case: the seconds of Sail, of the compiler and of the executable.
    pub first: Vec<[f64; 3]>,
}

impl<'a> Floor<'a> {
    pub fn new(lab: &'a Lab) -> Result<Self> {
        lab.say("the floor");
        // This leaves the runtime's objects, and a folder with the published driver and its memo.
        let ninja = Ninja::new(lab, "floor", 1, Compiler::Direct)?;
        ninja.build(&["without-model"])?;
        let mut floor = Self {
            lab,
            folder: ninja.root.join("out/base/memo"),
            first: Vec::new(),
        };
        floor.steps()?;
        floor.first = (0..lab.sizes.fast)
            .map(|_| floor.steps())
            .collect::<Result<_>>()?;
        Ok(floor)
    }

    pub fn sample(&self) -> Result<f64> {
        Ok(self.steps()?.iter().sum())
    }

    /// Takes `count` samples, or none if the floor is not being measured.
    pub fn samples(floor: Option<&Self>, count: usize) -> Result<Vec<f64>> {
        floor
            .into_iter()
            .flat_map(|floor| (0..count).map(|_| floor.sample()))
            .collect()
    }

    pub fn first_totals(&self) -> Vec<f64> {
        self.first.iter().map(|steps| steps.iter().sum()).collect()
    }

    /// Times the same steps as a person would run them, with the runtime compiled each time. Only
    /// Sail's memo is kept.
    pub fn without_cache(&self) -> Result<f64> {
        let library = &self.lab.tools.sail_library;
        Ok(self
            .steps_with(RUNTIME.map(|(unit, _)| format!("{library}/{unit}.c")))?
            .iter()
            .sum())
    }

    fn steps(&self) -> Result<[f64; 3]> {
        self.steps_with(RUNTIME.map(|(unit, _)| format!("../../runtime/{unit}.o")))
    }

    fn steps_with(&self, runtime: [String; RUNTIME.len()]) -> Result<[f64; 3]> {
        let (tools, folder) = (&self.lab.tools, &self.folder);
        let projects = [
            "--project",
            "../../../sail/hack16.sail_project",
            "--project",
            "hack16.main.sail_project",
        ];
        let sail = run(bare(&tools.sail, folder)
            .args(tools.sail_flags.split(' '))
            .args(projects))?;
        let cc = run(bare(&tools.cc, folder)
            .args([
                "-O0",
                "-w",
                "-I../../../sail",
                "-I",
                &tools.sail_library,
                "program.c",
            ])
            .args(runtime)
            .args(["-lgmp", "-o", "program"]))?;
        let program = run(&mut bare(folder.join("program"), folder))?;
        ensure!(
            program.stdout.starts_with("ASSERT PASS"),
            "the floor's program printed {}",
            program.stdout
        );
        ["program.c", "program"]
            .iter()
            .try_for_each(|made| fs_err::remove_file(folder.join(made)))?;
        Ok([sail.seconds, cc.seconds, program.seconds])
    }
}
