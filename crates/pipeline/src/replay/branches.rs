//! Measures the coverage of a project's own model. The model is compiled to C that prints each
//! branch that it takes, and the test's runs are repeated on that C.

use std::collections::{BTreeMap, HashSet};

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::exec::STDOUT;
use hackbuild_engine::graph::{Outcome, Stage};
use hackbuild_formats::runner_input::Instrumentation;
use hackbuild_project::{Inputs, sail_outline};
use serde::Serialize;

use crate::cc::{CompileConformanceTest, CompileRunner, Executable};
use crate::environment::{Context, Environment, Handle, Needs, Resolved, StageInfo};
use crate::kinds::case::Part;
use crate::kinds::{TestContext, conformance};
use crate::replay::{Finished, Rerun};
use crate::result::Stopped;
use crate::runner;
use crate::sail::unit::{MODEL, SailUnit};
use crate::sail::{self, CSources, messages as sail_messages};
use crate::shared::{BranchCoverage, SharedNodes, shared_owner};

/// The first line, the first column, the last line and the last column of a piece of Sail.
type Span = [u32; 4];

/// Whether each function, and each arm of each branch, was reached. The keys are the file's path
/// and then the span of the function or the arm.
#[derive(Clone, Default)]
pub struct Branches(pub BTreeMap<String, BTreeMap<Span, bool>>);

impl Branches {
    pub fn add(&mut self, other: &Self) {
        for (file, arms) in &other.0 {
            let own = self.0.entry(file.clone()).or_default();
            for (&span, &is_reached) in arms {
                *own.entry(span).or_default() |= is_reached;
            }
        }
    }
}

/// Plans the nodes that repeat a program's run on a runner that reports its branches.
pub fn plan_for_program(shared: &SharedNodes, test: &Finished<Rerun>) -> Vec<Handle<Branches>> {
    let profile = test.profile;
    let owner = shared_owner(format!("({profile} covered runner)"));
    let harness = SailUnit::runner(profile, shared.sail).plan(&owner);
    let c = shared.compile_to_c(&owner, profile, &harness, BranchCoverage::On);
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

/// Plans the node that repeats a conformance test. Returns `None` for any other kind of test, and
/// for a proof, which runs nothing.
pub fn plan_for_conformance_test(test: &TestContext) -> Option<Handle<Branches>> {
    let (Ok(Inputs::Conformance(files)), None) = (test.spec.inputs.as_deref(), &test.spec.case)
    else {
        return None;
    };
    let profile = test.spec.profile;
    let main = conformance::plan_sources(test, files);
    let c = test
        .shared
        .compile_to_c(&test.owner, profile, &main, BranchCoverage::On);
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
    test: Finished<Rerun>,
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

    fn run(&self, inputs: Resolved<BranchInputs>, context: &Context) -> Result<Branches, Stopped> {
        let input = self
            .test
            .rerun
            .runner_input(self.part, &Instrumentation::default());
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

    fn run(&self, inputs: Resolved<BranchInputs>, context: &Context) -> Result<Branches, Stopped> {
        read_branches(
            &conformance::run(&inputs.executable, context)?,
            &inputs.c,
            &inputs.model,
        )
    }
}

/// Matches the branches that a run printed against Sail's list of all the branches in its C.
///
/// In that list, a line that starts with `T` is an arm of a branch, and a line that starts with `F`
/// is a function. The run prints a line that starts with `R` for each of them that it reaches.
fn read_branches(run: &Outcome, c: &CSources, model: &SailUnit) -> Result<Branches, Stopped> {
    let mut reached = HashSet::new();
    for line in run.output(STDOUT)?.text().lines() {
        if line.starts_with("R \"") {
            reached.extend(parse_place(line));
        }
    }

    // The Sail body of a function that is bound to C never runs, so it is not counted as missed.
    let texts: Vec<_> = model.sources.values().map(Blob::text).collect();
    let bound_to_c: Vec<_> = texts
        .iter()
        .flat_map(|text| sail_outline::bound_functions(text))
        .collect();

    let mut branches = Branches::default();
    for line in c.0.output(sail::BRANCHES)?.text().lines() {
        let can_run = if line.starts_with('F') {
            let name = line.split('"').nth(1);
            name.is_some_and(|name| !bound_to_c.contains(&name))
        } else {
            line.starts_with('T')
        };
        if can_run
            && let Some(place) = parse_place(line)
            && place.0.starts_with(MODEL)
        {
            let is_reached = reached.contains(&place);
            let (file, span) = place;
            let path = sail_messages::shown(&file, &[model]);
            branches.0.entry(path).or_default().insert(span, is_reached);
        }
    }
    Ok(branches)
}

/// Reads the file and the span from a line that ends like `"file", 1, 2, 3, 4`.
fn parse_place(line: &str) -> Option<(String, Span)> {
    let (rest, numbers) = line.rsplit_once("\", ")?;
    let (_, file) = rest.rsplit_once('"')?;
    let numbers: Vec<_> = numbers
        .split(", ")
        .filter_map(|number| number.parse().ok())
        .collect();
    Some((sail_messages::staged(file)?, numbers.try_into().ok()?))
}
