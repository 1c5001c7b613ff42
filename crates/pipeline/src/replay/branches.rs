//! `--coverage` of a project's own model: the same runs again, on C that tells which branches it takes.

use crate::cc::CompileConformanceTest;
use crate::cc::CompileRunner;
use crate::cc::Executable;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::environment::Needs;
use crate::environment::Resolved;
use crate::environment::StageInfo;
use crate::kinds::TestContext;
use crate::replay::FinishedTest;
use crate::sail::CSources;
use crate::sail::unit::SailUnit;
use crate::shared::SharedNodes;
use hackbuild_engine::dependencies;
use hackbuild_engine::graph::Outcome;
use hackbuild_engine::graph::SourceName;
use hackbuild_engine::graph::Stage;
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};

use crate::environment::Context;
use crate::exec::STDOUT;
use crate::kinds::case::Part;
use crate::kinds::conformance;
use crate::result::Stopped;
use crate::runner;
use crate::sail;
use crate::sail::messages as sail_messages;
use crate::sail::unit::MODEL;
use crate::shared::shared_owner;
use hackbuild_engine::digest::Blob;
use hackbuild_formats::runner_input::Look;
use hackbuild_project::Inputs;
use hackbuild_project::sail_outline;

/// Whether each function and each arm of a branch was reached. By file, then by its first and last line and column.
#[derive(Clone, Default)]
pub struct Branches(pub BTreeMap<String, BTreeMap<[u32; 4], bool>>);

impl Branches {
    pub fn add(&mut self, other: &Self) {
        for (file, arms) in &other.0 {
            let own = self.0.entry(file.clone()).or_default();
            arms.iter()
                .for_each(|(&span, &is_reached)| *own.entry(span).or_default() |= is_reached);
        }
    }
}

/// Plans the nodes that repeat a program's run on a runner that reports its branches.
pub fn plan_for_program(shared: &SharedNodes, test: &FinishedTest) -> Vec<Handle<Branches>> {
    let profile = test.profile;
    let owner = shared_owner(format!("({profile} covered runner)"));
    let harness = SailUnit::runner(profile, shared.sail).plan(&owner);
    let c = shared.compile_to_c(&owner, profile, &harness, true);
    let executable = Handle::restorable(
        &owner,
        CompileRunner,
        shared.link_inputs(profile, Some(&harness), &c),
    );
    let inputs = BranchInputs {
        executable,
        c,
        model: shared.model(profile).clone(),
    };
    let plan = |part| {
        Handle::new(
            &test.owner,
            ProgramBranches {
                test: test.clone(),
                part,
            },
            inputs.clone(),
        )
    };
    test.parts().into_iter().map(plan).collect()
}

/// Plans the node that repeats a conformance test. Returns `None` for any other test, and for a proof, which runs nothing.
pub fn plan_for_conformance_test(test: &TestContext) -> Option<Handle<Branches>> {
    let (Ok(Inputs::Conformance(files)), None) = (test.spec.inputs.as_deref(), &test.spec.case)
    else {
        return None;
    };
    let profile = test.spec.profile;
    let main = conformance::plan_sources(test, files);
    let c = test.shared.compile_to_c(&test.owner, profile, &main, true);
    let executable = Handle::new(
        &test.owner,
        CompileConformanceTest,
        test.shared.link_inputs(profile, Some(&main), &c),
    );
    let inputs = BranchInputs {
        executable,
        c,
        model: test.shared.model(profile).clone(),
    };
    Some(Handle::new(&test.owner, ConformanceBranches, inputs))
}

dependencies! {
    pub struct BranchInputs in Environment {
        executable: Handle<Executable>,
        c: Handle<CSources>,
        model: Handle<SailUnit>,
    }
}

#[derive(Serialize)]
struct ProgramBranches {
    test: FinishedTest,
    /// The part to repeat, if the test is a case.
    part: Option<Part>,
}

impl Stage<Environment> for ProgramBranches {
    type Inputs = BranchInputs;
    type Output = Branches;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("runner"),
            cost: 1,
            needs: Needs::TOOLS,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, inputs: Resolved<BranchInputs>, context: &Context) -> Result<Branches, Stopped> {
        let input = self.test.rerun.input(self.part, &Look::default());
        read_branches(
            &runner::run(&inputs.executable, input, context)?,
            &inputs.c,
            &inputs.model,
        )
    }
}

#[derive(Serialize)]
struct ConformanceBranches;

impl Stage<Environment> for ConformanceBranches {
    type Inputs = BranchInputs;
    type Output = Branches;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("run"),
            cost: 1,
            needs: Needs::TOOLS,
        }
    }

    fn sources(&self) -> Vec<SourceName> {
        Vec::new()
    }

    fn run(&self, inputs: Resolved<BranchInputs>, context: &Context) -> Result<Branches, Stopped> {
        read_branches(
            &conformance::run(&inputs.executable, context)?,
            &inputs.c,
            &inputs.model,
        )
    }
}

/// Matches the branches that a run printed with the list of all branches in its C.
fn read_branches(run: &Outcome, c: &CSources, model: &SailUnit) -> Result<Branches, Stopped> {
    let all = c.0.output(sail::BRANCHES)?.text();
    let printed = run.output(STDOUT)?.text();
    let reached: HashSet<_> = printed
        .lines()
        .filter(|line| line.starts_with("R \""))
        .filter_map(place)
        .collect();

    let texts: Vec<_> = model.sources.values().map(Blob::text).collect();
    let bound: Vec<_> = texts
        .iter()
        .flat_map(|text| sail_outline::bound_functions(text))
        .collect();
    let can_run = |line: &&str| {
        line.starts_with('T')
            || (line.starts_with('F')
                && line
                    .split('"')
                    .nth(1)
                    .is_some_and(|name| !bound.contains(&name)))
    };
    let mut branches = Branches::default();
    for place in all
        .lines()
        .filter(can_run)
        .filter_map(place)
        .filter(|(file, _)| file.starts_with(MODEL))
    {
        let arms = branches
            .0
            .entry(sail_messages::shown(&place.0, &[model]))
            .or_default();
        arms.insert(place.1, reached.contains(&place));
    }
    Ok(branches)
}

/// From a line that ends `"file", 1, 2, 3, 4`.
fn place(line: &str) -> Option<(String, [u32; 4])> {
    let (rest, numbers) = line.rsplit_once("\", ")?;
    let numbers: Vec<_> = numbers
        .split(", ")
        .filter_map(|number| number.parse().ok())
        .collect();
    Some((
        sail_messages::staged(rest.rsplit_once('"')?.1)?,
        numbers.try_into().ok()?,
    ))
}
