//! The tests of one round. Each test is loaded and planned only when the round asks for it, except
//! in `watch` and the language server, which plan every test in advance (`whole.rs`).

mod loader;
#[cfg(test)]
mod tests;
mod whole;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hackbuild_engine::publish::BUILD;
pub use hackbuild_pipeline::{Assertions, Goal, Options};
use hackbuild_pipeline::{PlannedTest, Planner};
use hackbuild_project::verdict::{Engine, ListedTest, TestList};
use hackbuild_project::{BUILT_IN, Kind, Snapshot, Test};

use self::loader::ProjectLoader;
pub use self::loader::TestLoader;
use self::whole::Whole;

/// The tests of a snapshot with one set of options. A test is identified by its position in the
/// plan's list of tests, in which any checks of a model come first.
#[derive(Clone)]
pub struct Plan {
    pub snapshot: Snapshot,
    pub options: Options,
    pub test_list: TestList,
    pub planner: Arc<Planner>,
    loader: Arc<dyn TestLoader>,
    /// Every test, already planned, if this plan is to be compared with another plan.
    whole: Option<Whole>,
}

pub fn plan(snapshot: &Snapshot, options: &Options) -> Plan {
    let models = options.checked_models().iter().map(|profile| ListedTest {
        name: format!("{profile}/model"),
        engine: Engine::Driver,
    });
    let tests = snapshot.tests.iter().map(|test| ListedTest {
        name: test.id.clone(),
        engine: Planner::engine(test, &options.goal),
    });
    Plan {
        snapshot: snapshot.clone(),
        options: options.clone(),
        test_list: models.chain(tests).collect(),
        planner: Arc::new(Planner::new(
            &snapshot.model,
            snapshot.project.frontends(),
            options,
        )),
        loader: Arc::new(ProjectLoader),
        whole: None,
    }
}

impl Plan {
    /// Makes the plan get its tests from `loader`, and not from the project's files.
    pub fn with_loader(self, loader: Arc<dyn TestLoader>) -> Self {
        Self { loader, ..self }
    }

    /// Returns the index of a test in the snapshot, or `None` for the check of a model.
    fn index_in_snapshot(&self, position: usize) -> Option<usize> {
        position.checked_sub(self.options.checked_models().len())
    }

    /// Returns `None` for the check of a model.
    fn test(&self, position: usize) -> Option<&Test> {
        self.snapshot.tests.get(self.index_in_snapshot(position)?)
    }

    /// Splits `positions` into batches of tests whose files [`Self::load_batch`] reads only once.
    pub fn batches<'a>(&'a self, positions: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
        positions.chunk_by(|&first, &second| {
            match (
                self.index_in_snapshot(first),
                self.index_in_snapshot(second),
            ) {
                (Some(first), Some(second)) => {
                    self.loader.share_files(&self.snapshot.tests, first, second)
                }
                _ => false,
            }
        })
    }

    /// Loads and plans each test of a batch. Unless the plan is whole, only the returned tests hold
    /// their sources, so the memory in use is proportional to the tests in flight.
    pub fn load_batch(&self, batch: &[usize]) -> Vec<PlannedTest> {
        if let Some(whole) = &self.whole {
            return batch
                .iter()
                .map(|&position| whole.tests[position].clone())
                .collect();
        }
        if self.test(batch[0]).is_none() {
            let profile = self.options.checked_models()[batch[0]];
            let mnemonics = self.snapshot.project.config.mnemonics(profile);
            return vec![self.planner.plan_model_check(
                &self.test_list[batch[0]].name,
                profile,
                &mnemonics,
            )];
        }
        let indices: Vec<_> = batch
            .iter()
            .filter_map(|&position| self.index_in_snapshot(position))
            .collect();
        let mut planned = Vec::with_capacity(batch.len());
        for spec in self.loader.load(&self.snapshot.tests, &indices) {
            planned.push(self.planner.plan(&Arc::new(spec), &self.options.goal));
        }
        planned
    }

    /// Loads and plans one test.
    pub fn load(&self, position: usize) -> PlannedTest {
        self.load_batch(&[position]).remove(0)
    }

    /// Plans the runner's verdict on a test. Returns `None` if the runner cannot judge the test.
    pub fn on_runner(&self, position: usize) -> Option<PlannedTest> {
        let test = self.test(position)?;
        let goal = Goal::Verdict(Engine::Runner);
        match (
            self.test_list[position].engine,
            Planner::engine(test, &goal),
        ) {
            (Engine::Runner, _) => Some(self.load(position)),
            (Engine::Driver, Engine::Runner) => {
                Some(self.planner.plan(&Arc::new(test.load()), &goal))
            }
            (Engine::Driver, Engine::Driver) => None,
        }
    }

    /// Returns the file that a report calls `shown`, or `None` if a frontend made that file or if
    /// the file is built in.
    pub fn file_shown_as(&self, shown: &str) -> Option<PathBuf> {
        if Path::new(shown).starts_with(BUILD) || shown.starts_with(BUILT_IN) {
            return None;
        }
        Some(self.snapshot.project.root.join(shown))
    }

    pub fn has_own_model(&self) -> bool {
        self.snapshot.model.root.is_some()
    }

    /// Returns the node that compiles the runner of a test's profile, unless that runner is built
    /// in.
    pub fn compiled_runner(
        &self,
        position: usize,
    ) -> Option<&hackbuild_pipeline::Handle<hackbuild_pipeline::Executable>> {
        self.planner.compiled_runner(self.test(position)?.profile)
    }

    pub fn is_proof(&self, position: usize) -> bool {
        self.tests_model(position) && self.test(position).is_some_and(|test| test.case.is_some())
    }

    /// Returns whether the test is a conformance test or a proof.
    pub fn tests_model(&self, position: usize) -> bool {
        self.test(position)
            .is_some_and(|test| matches!(test.target.kind, Kind::Conformance(_)))
    }

    /// Returns whether the test runs the user's assembler on an `.asm` file.
    pub fn tests_assembler(&self, position: usize) -> bool {
        self.test(position)
            .is_some_and(|test| test.target.kind == Kind::AssemblerInput)
    }

    /// Returns whether any test may need Sail and the C compiler. No test is loaded in order to
    /// tell.
    pub fn may_need_tools(&self) -> bool {
        let has_driver = self
            .test_list
            .iter()
            .any(|test| test.engine == Engine::Driver);
        self.options.is_trusted
            && !self.options.goal.only_assembles()
            && (has_driver || self.compiles_runner())
    }

    /// Returns whether any test runs on a model for which no runner is built in.
    pub fn compiles_runner(&self) -> bool {
        let runs_program = |test: &&Test| {
            !matches!(
                test.target.kind,
                Kind::AssemblerInput | Kind::ParseTree | Kind::Chip
            )
        };
        let is_used = |profile| {
            self.snapshot
                .tests
                .iter()
                .filter(runs_program)
                .any(|test| test.profile == profile)
        };
        let mut profiles = self.snapshot.model.profiles();
        self.options.is_trusted
            && profiles.any(|profile| self.planner.is_edited(profile) && is_used(profile))
    }

    /// Returns whether some test takes the full build although a built-in runner could judge that
    /// test.
    pub fn has_quick_alternative(&self) -> bool {
        let has_choice = |test| {
            Planner::engine(test, &self.options.goal)
                != Planner::engine(test, &Goal::Verdict(Engine::Runner))
        };
        matches!(self.options.goal, Goal::Verdict(_))
            && !self.compiles_runner()
            && self.snapshot.tests.iter().any(has_choice)
    }
}
