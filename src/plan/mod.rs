//! From a snapshot to the graph: the only place that knows which stages a test has.
//!
//! Planning starts no process and reads no cache. It is lazy: a test's files are read, and its nodes made, when
//! someone asks for that test.

mod shared;
mod test;
#[cfg(test)]
mod tests;
mod whole;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::shared::Shared;
use self::whole::Whole;
use hackbuild_engine::graph::{self, Owner};
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use hackbuild_pipeline::publish::{BUILD, File};
use hackbuild_pipeline::stages::{Assemble, CompareWords, Denied, Destination, FollowUp, Product, Products, Stage};
use hackbuild_project::verdict::{Engine, Roster};
use hackbuild_project::{BUILT_IN, HandIn, Kind, Snapshot, Source, Test};

pub type Node = graph::Node<Stage>;

/// What the user can choose that bears on a verdict.
#[derive(Clone)]
pub struct Options {
    pub goal: Goal,
    pub comments: Comments,
    pub max_steps: Option<u64>,
    pub assertions: Assertions,
    pub deny_warnings: bool,
    /// Whether programs are held to what the course's tools read.
    pub standard: bool,
    /// The arguments of `--set`.
    pub sets: Vec<String>,
    /// If not, a test that would run the project's own code is skipped.
    pub is_trusted: bool,
}

/// How far each test is taken.
#[derive(Clone, PartialEq)]
pub enum Goal {
    /// To the verdict of this engine, where the test has a choice.
    Verdict(Engine),
    /// To its image. Needs no tool.
    Image { plain: bool },
    /// To whether its words are those of this `.hack` file. Needs no tool.
    Words(Source),
    /// Through Sail's type checker. The models of these profiles are checked too, as tests that come first.
    Check(Vec<Profile>),
}

/// Which programs must have an assertion.
#[derive(Clone, Copy, PartialEq)]
pub enum Assertions {
    Optional,
    InPrograms,
    Required,
}

/// A test is known by its position in the roster. Its last node is its *root*.
#[derive(Clone)]
pub struct Plan {
    pub snapshot: Snapshot,
    pub options: Options,
    pub roster: Roster,
    shared: Arc<Shared>,
    /// Every root, if the plan is to be compared with another.
    whole: Option<Whole>,
}

pub fn plan(snapshot: &Snapshot, options: &Options) -> Plan {
    let models = options.checked_models().iter().map(|profile| (format!("{profile}/model"), Engine::Driver));
    let tests = snapshot.tests.iter().map(|test| (test.id.clone(), test::engine(test, &options.goal)));
    let shared = Arc::new(Shared::new(&snapshot.model, snapshot.project.frontends()));
    let roster = models.chain(tests).collect();
    Plan { snapshot: snapshot.clone(), options: options.clone(), roster, shared, whole: None }
}

/// Whether the result of `node` can depend on Sail or on the C compiler.
pub fn needs_tools(node: &Node) -> bool {
    node.stage.needs_tools() || node.inputs.iter().any(|input| needs_tools(input))
}

/// How the programs that `node` rests on were chosen among the files of a hand-in.
pub fn remarks(node: &Node) -> &[String] {
    match &node.stage {
        Stage::Assemble(Assemble { remarks, .. }) | Stage::CompareWords(CompareWords { remarks, .. }) => remarks,
        _ => node
            .inputs
            .iter()
            .filter(|input| !input.owner.is_shared())
            .map(|input| remarks(input))
            .find(|found| !found.is_empty())
            .unwrap_or(&[]),
    }
}

/// Whether a frontend runs on the way to `node`.
pub fn has_frontend(node: &Node) -> bool {
    let is_own = |input: &&Arc<Node>| !input.owner.is_shared();
    matches!(node.stage, Stage::Translate(_) | Stage::FrontendBuild)
        || node.inputs.iter().filter(is_own).any(|input| has_frontend(input))
}

impl Goal {
    pub fn only_assembles(&self) -> bool {
        matches!(self, Self::Image { .. } | Self::Words(_))
    }
}

impl Options {
    pub fn new(engine: Engine, assertions: Assertions) -> Self {
        let (goal, comments) = (Goal::Verdict(engine), Comments::Summary);
        Self {
            goal,
            comments,
            max_steps: None,
            assertions,
            deny_warnings: false,
            standard: false,
            sets: Vec::new(),
            is_trusted: true,
        }
    }

    fn denied(&self) -> Denied {
        if self.deny_warnings { Denied::All } else { Denied::None }
    }

    fn checked_models(&self) -> &[Profile] {
        if let Goal::Check(profiles) = &self.goal { profiles } else { &[] }
    }
}

impl Plan {
    /// `None` for the check of a model.
    fn test(&self, position: usize) -> Option<&Test> {
        self.snapshot.tests.get(position.checked_sub(self.options.checked_models().len())?)
    }

    /// Splits `positions` into runs of tests of one file or one hand-in, which [`Self::roots`] reads once for all of them.
    pub fn batches<'a>(&'a self, positions: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
        positions
            .chunk_by(|&a, &b| self.test(a).zip(self.test(b)).is_some_and(|(a, b)| a.target.is_read_with(&b.target)))
    }

    /// The root of each test of a batch. Unless the plan is whole, the sources are held by these nodes alone, so that
    /// memory follows the tests in flight.
    pub fn roots(&self, batch: &[usize]) -> Vec<Arc<Node>> {
        if let Some(whole) = &self.whole {
            return batch.iter().map(|&position| whole.roots[position].clone()).collect();
        }
        let Some(first) = self.test(batch[0]) else {
            let owner = Owner::Test(self.roster[batch[0]].0.as_str().into());
            let profile = self.options.checked_models()[batch[0]];
            let mnemonics = self.snapshot.project.config.mnemonics(profile);
            return vec![self.shared.check_model(&owner, profile, mnemonics, self.options.denied())];
        };
        let _listed = first.target.hand_in().map(HandIn::open);
        let tests: Vec<_> = batch.iter().filter_map(|&position| self.test(position)).collect();
        let mut roots = Vec::new();
        for of_one_file in tests.chunk_by(|a, b| Arc::ptr_eq(&a.target, &b.target)) {
            let target = Arc::new(of_one_file[0].target.afresh());
            roots.extend(of_one_file.iter().map(|test| self.planner(test, &target).root(&self.options.goal)));
        }
        roots
    }

    /// The root that gives the runner's verdict on a test, if the runner can judge it.
    pub fn on_runner(&self, position: usize) -> Option<Arc<Node>> {
        let test = self.test(position)?;
        match self.roster[position].1 {
            Engine::Runner => self.roots(&[position]).pop(),
            Engine::Driver => {
                let goal = Goal::Verdict(Engine::Runner);
                (test::engine(test, &goal) == Engine::Runner).then(|| self.planner(test, &test.target).root(&goal))
            }
        }
    }

    /// A node that runs a failed test again, and gives its result with the cause added.
    pub fn cause(&self, position: usize, root: &Node, result: &Arc<Product>) -> Option<Arc<Node>> {
        let failure = FollowUp::of(root.id, result).filter(FollowUp::has_question)?;
        self.follow_up(position, root, Stage::Cause(failure))
    }

    /// A node that runs a test again, keeping the `last` few of its steps, and the screen.
    pub fn inspection(&self, position: usize, root: &Node, result: &Arc<Product>, last: u64) -> Option<Arc<Node>> {
        self.follow_up(position, root, Stage::Inspect(FollowUp::of(root.id, result)?, last))
    }

    /// A node that tells how to start a test's run again as a live one.
    pub fn launch(&self, position: usize, root: &Node, result: &Arc<Product>) -> Option<Arc<Node>> {
        self.follow_up(position, root, Stage::Launch(FollowUp::of(root.id, result)?))
    }

    /// The nodes that run a test again, counting each word.
    pub fn coverage(&self, position: usize, root: &Node, result: &Arc<Product>) -> Vec<Arc<Node>> {
        let Some(result) = FollowUp::of(root.id, result) else { return Vec::new() };
        let node = |part| self.follow_up(position, root, Stage::Cover(result.clone(), part));
        result.parts().into_iter().filter_map(node).collect()
    }

    /// The nodes that run a test again to see which branches of the project's own model it takes.
    pub fn branches(&self, position: usize, root: &Node, result: &Arc<Product>) -> Vec<Arc<Node>> {
        let Some(test) = self.test(position).filter(|_| self.has_own_model()) else { return Vec::new() };
        let Some(result) = FollowUp::of(root.id, result) else {
            return self.planner(test, &test.target).branches_of_main().into_iter().collect();
        };
        let covered = self.shared.covered(test.profile, None);
        let node = |part| Node::new(&root.owner, Stage::Branches(Some((result.clone(), part))), &covered);
        result.parts().into_iter().map(node).collect()
    }

    /// The file that a report calls `shown`. `None` for one that a frontend made or that is built in.
    pub fn file_shown_as(&self, shown: &str) -> Option<PathBuf> {
        let is_on_disk = !Path::new(shown).starts_with(BUILD) && !shown.starts_with(BUILT_IN);
        is_on_disk.then(|| self.snapshot.project.root.join(shown))
    }

    pub fn has_own_model(&self) -> bool {
        self.snapshot.model.root.is_some()
    }

    /// The runner of a test's profile, if that has to be compiled.
    pub fn compiled_runner(&self, position: usize) -> Option<&Arc<Node>> {
        let profile = self.test(position)?.profile;
        self.shared.is_edited(profile).then(|| self.shared.runner(profile))
    }

    pub fn is_proof(&self, position: usize) -> bool {
        self.tests_model(position) && self.test(position).is_some_and(|test| test.case.is_some())
    }

    /// Whether it is a conformance test or a proof.
    pub fn tests_model(&self, position: usize) -> bool {
        self.test(position).is_some_and(|test| matches!(test.target.kind, Kind::Conformance(_)))
    }

    /// The files among `products`, which a test's nodes were given or gave.
    pub fn files_made(&self, position: usize, products: &[Arc<Product>]) -> Vec<File> {
        self.test(position).map(|test| Destination::of(test).made(&Products(products.to_vec()))).unwrap_or_default()
    }

    fn follow_up(&self, position: usize, root: &Node, stage: Stage) -> Option<Arc<Node>> {
        Some(Node::new(&root.owner, stage, [self.shared.runner(self.test(position)?.profile)]))
    }

    /// Whether Sail and the C compiler may be needed for any test's verdict. No test is planned to tell.
    pub fn may_need_tools(&self) -> bool {
        let has_driver = self.roster.iter().any(|(_, engine)| *engine == Engine::Driver);
        self.options.is_trusted && !self.options.goal.only_assembles() && (has_driver || self.compiles_runner())
    }

    /// Whether any test's profile has a model for which no runner is built in.
    pub fn compiles_runner(&self) -> bool {
        let runs = |test: &&Test| test.target.kind != Kind::AssemblerInput;
        let is_used = |profile| self.snapshot.tests.iter().filter(runs).any(|test| test.profile == profile);
        self.options.is_trusted
            && self.snapshot.model.profiles().any(|profile| self.shared.is_edited(profile) && is_used(profile))
    }

    /// Whether some test takes the chain, and a built-in runner could judge it instead.
    pub fn has_quick_alternative(&self) -> bool {
        let has_choice =
            |test| test::engine(test, &self.options.goal) != test::engine(test, &Goal::Verdict(Engine::Runner));
        matches!(self.options.goal, Goal::Verdict(_))
            && !self.compiles_runner()
            && self.snapshot.tests.iter().any(has_choice)
    }

    /// The nodes that tests share, whether or not one of these tests needs them.
    pub fn shared(&self) -> &[Arc<Node>] {
        &self.shared.all
    }

    fn planner<'a>(&'a self, test: &'a Test, target: &'a Arc<hackbuild_project::Target>) -> test::Planner<'a> {
        let owner = Owner::Test(test.id.as_str().into());
        test::Planner { test, target, owner, options: &self.options, shared: &self.shared }
    }
}
