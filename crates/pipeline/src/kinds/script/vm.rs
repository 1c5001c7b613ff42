//! A script for the VM emulator. It is run and compared in the same way as a script for the CPU.

use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::graph::{SourceName, Stage};
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{ScriptFiles, VmProgram};
use serde::Serialize;

use super::{CompareOutput, Script, ScriptRun, warnings};
use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle, RUNNER_STAGE, Resolved, StageInfo};
use crate::kinds::{COMPARE_STAGE, TestContext};
use crate::replay::vm::{VmRerun, VmRunKind};
use crate::result::{Stopped, Tested};
use crate::vm::{self, LinkedVm};
use crate::{purity, runner};

pub fn plan(test: &TestContext, files: &ScriptFiles<VmProgram>) -> Handle<Tested> {
    let script = match Script::of(test, files) {
        Ok(script) => script,
        Err(error) => return test.refuse(error),
    };
    let programs = script.runnable.programs.values();
    let programs: Vec<_> = programs.map(|program| vm::plan(test, program)).collect();
    let inputs = RunVmScriptInputs {
        programs: programs.clone(),
        runner: test.shared.vm_runner.clone(),
    };
    let run = Handle::new(&test.owner, RunVmScript(script.clone()), inputs);
    let stage = CompareOutput::new(test, script);
    Handle::new(&test.owner, stage, CompareVmInputs { programs, run })
}

#[derive(Serialize)]
struct RunVmScript(Arc<Script<VmProgram>>);

dependencies! {
    pub struct RunVmScriptInputs in Environment {
        programs: Vec<Handle<LinkedVm>>,
        runner: Handle<Executable>,
    }
}

impl Stage<Environment> for RunVmScript {
    type Inputs = RunVmScriptInputs;
    type Output = ScriptRun;

    fn info(&self) -> StageInfo {
        RUNNER_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        vec![SourceName::same(&self.0.source.path)]
    }

    fn run(
        &self,
        inputs: Resolved<RunVmScriptInputs>,
        context: &Context,
    ) -> Result<ScriptRun, Stopped> {
        let input = self.0.runner_input(&inputs.programs, None);
        Ok(ScriptRun(runner::run(&inputs.runner, input, context)?))
    }
}

dependencies! {
    pub struct CompareVmInputs in Environment {
        programs: Vec<Handle<LinkedVm>>,
        run: Handle<ScriptRun>,
    }
}

impl Stage<Environment> for CompareOutput<VmProgram> {
    type Inputs = CompareVmInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        COMPARE_STAGE
    }

    fn sources(&self) -> Vec<SourceName> {
        self.script.compared_files().collect()
    }

    fn run(&self, inputs: Resolved<CompareVmInputs>, context: &Context) -> Result<Tested, Stopped> {
        let programs = inputs.programs;
        let mut warnings = warnings::about_script(&self.script);
        warnings.extend(programs.iter().flat_map(|program| program.warnings.clone()));
        let (mut tested, point) = self.compare(&programs, &inputs.run, warnings, context)?;
        if tested.result.verdict().is_bad() {
            for program in &programs {
                tested
                    .result
                    .facts_mut()
                    .provenance
                    .extend(&program.provenance);
            }
        }
        if let Some(index) = point.program
            && tested.result.verdict() == Verdict::Fail
        {
            let end = purity::record(&inputs.run.0)?.state;
            tested.result.facts_mut().library_difference = programs[index].library_difference(&end);
        }
        if let Some(index) = point.program {
            let rerun = VmRerun {
                program: programs[index].clone(),
                kind: VmRunKind::Script(self.script.clone(), programs),
                steps: point.steps,
                cause_request: point.cause_request,
            };
            tested.rerun = Some(rerun.into());
        }
        Ok(tested)
    }
}
