//! The nodes of one test. Its own inputs come before shared ones, so its own error is the one that is reported.

use std::sync::Arc;

use super::shared::Shared;
use super::{Assertions, Goal, Node, Options, has_frontend, needs_tools};
use hackbuild_engine::graph::Owner;
use hackbuild_formats::limits::WHILE_STEPS;
use hackbuild_formats::manifest::Comments;
use hackbuild_pipeline::stages::{
    Assemble, CompareWords, Destination, ReadCase, Required, SailUnit, Script, Speed, Stage,
};
use hackbuild_project::verdict::{Engine, Judgement, Verdict};
use hackbuild_project::{
    CaseFiles, Inputs, Kind, LoadedProgram, ProgramText, Runnable, SailFiles, Source, Target, Test,
};

/// The engine whose verdict on `test` counts.
pub fn engine(test: &Test, goal: &Goal) -> Engine {
    match (test.target.kind, goal) {
        (Kind::Conformance(_), _) => Engine::Driver,
        _ if test.case.is_some() => Engine::Runner,
        (Kind::Script | Kind::Cases | Kind::Played | Kind::AssemblerInput, _) => Engine::Runner,
        (Kind::Program | Kind::Assembly | Kind::Image, Goal::Verdict(wanted)) => *wanted,
        _ => Engine::Driver,
    }
}

pub struct Planner<'a> {
    pub test: &'a Test,
    /// The test's target, or a copy of it to read the files through.
    pub target: &'a Arc<Target>,
    pub owner: Owner,
    pub options: &'a Options,
    pub shared: &'a Shared,
}

impl Planner<'_> {
    pub fn root(&self, goal: &Goal) -> Arc<Node> {
        let root = self.trusted_root(goal);
        if !self.options.is_trusted && (has_frontend(&root) || needs_tools(&root)) {
            return self.refuse(Judgement::new(
                Verdict::Skip,
                "it runs the project's own code, and the project is not trusted",
            ));
        }
        let has_warnings = self.shared.is_edited(self.test.profile) && matches!(goal, Goal::Verdict(_));
        if has_warnings && needs_tools(&root) {
            return self.shared.warned(self.test.profile, &root, self.options.denied());
        }
        root
    }

    /// The node that tells which of the model's branches a conformance test takes. A proof takes none.
    pub fn branches_of_main(&self) -> Option<Arc<Node>> {
        let Ok(Inputs::Conformance(files)) = self.target.inputs() else { return None };
        let covered = || self.shared.covered(self.test.profile, Some(&self.sail_sources(files)));
        self.test.case.is_none().then(|| Node::new(&self.owner, Stage::Branches(None), &covered()))
    }

    fn trusted_root(&self, goal: &Goal) -> Arc<Node> {
        if let Some(judgement) = self.target.refusal(self.test.profile) {
            return self.refuse(judgement);
        }
        match (self.target.inputs(), goal) {
            (Err(why), _) => self.refuse(Judgement::new(Verdict::Error, why)),
            (Ok(Inputs::Assembler(source, Ok(theirs))), _) => self.assembler(source, theirs),
            (Ok(Inputs::Played(Ok(program))), _) => Node::new(
                &self.owner,
                Stage::Unjudged,
                [&self.loaded(program, None), self.shared.runner(self.test.profile)],
            ),
            (Ok(Inputs::Assembler(_, Err(judgement)) | Inputs::Played(Err(judgement))), _) => {
                self.refuse((**judgement).clone())
            }
            (Ok(Inputs::Program(source)), Goal::Verdict(_)) if let Some(index) = self.test.case => {
                let stage = self.assembly_of_own(source, Comments::None);
                let required = Required { description: stage.required.description, ..Required::default() };
                self.case(source, index, Node::new(&self.owner, Stage::Assemble(Assemble { required, ..stage }), []))
            }
            (Ok(Inputs::Cases(CaseFiles { source, runnable })), _) => match runnable {
                Ok((program, max_steps)) => {
                    let program = self.loaded(program, self.options.max_steps.or(*max_steps));
                    self.case(source, self.test.case.unwrap_or(0), program)
                }
                Err(judgement) => self.refuse((**judgement).clone()),
            },
            (Ok(Inputs::Program(source)), Goal::Words(theirs)) => {
                let compare = Stage::CompareWords(CompareWords { theirs: Some(theirs.clone()), remarks: Vec::new() });
                Node::new(&self.owner, compare, [&self.assemble(source, Comments::None)])
            }
            (Ok(Inputs::Program(source)), Goal::Image { plain }) => self.image(source, *plain),
            (Ok(Inputs::Program(source)), Goal::Verdict(Engine::Runner)) => self.on_runner(source),
            (Ok(Inputs::Program(source)), _) => self.chain(source),
            (Ok(Inputs::Script(files)), _) => match &files.runnable {
                Ok(runnable) => self.script(runnable, goal),
                Err(judgement) => self.refuse((**judgement).clone()),
            },
            (Ok(Inputs::Conformance(files)), Goal::Check(_)) => self.shared.check(
                &self.owner,
                self.test.profile,
                Some(&self.sail_sources(files)),
                self.options.denied(),
            ),
            (Ok(Inputs::Conformance(files)), _) => self.conformance(files),
        }
    }

    fn chain(&self, source: &Source) -> Arc<Node> {
        let (owner, profile) = (&self.owner, self.test.profile);
        let program = self.assemble(source, self.options.comments);
        let driver = Node::new(owner, Stage::Driver, [&program]);
        let c = self.shared.sail(owner, profile, &driver, false);
        let executable = self.shared.cc(owner, profile, Speed::Driver, &[&program, &c]);
        let run = Stage::RunDriver(Destination::of(self.test));
        Node::new(owner, run, [&program, &driver, &c, &executable, self.shared.model(profile)])
    }

    fn on_runner(&self, source: &Source) -> Arc<Node> {
        // The runner publishes nothing, so it has no use for comments.
        let program = self.assemble(source, Comments::None);
        let run = Stage::RunProgram(self.options.sets.clone());
        Node::new(
            &self.owner,
            run,
            [&program, self.shared.runner(self.test.profile)].into_iter().chain(self.fallible_model()),
        )
    }

    fn case(&self, file: &Source, index: usize, program: Arc<Node>) -> Arc<Node> {
        let (owner, profile) = (&self.owner, self.test.profile);
        let case = ReadCase {
            file: file.clone(),
            index,
            name: self.target.cases().get(index).cloned().unwrap_or_default(),
            sets: self.options.sets.clone(),
            max_steps: self.options.max_steps,
            denied: self.options.denied(),
        };
        let parts = case.parts(profile);
        let case = Node::new(owner, Stage::ReadCase(case), [&program]);
        let run = |part| {
            Node::new(
                owner,
                Stage::RunCase(part),
                [&case, self.shared.runner(profile)].into_iter().chain(self.fallible_model()),
            )
        };
        Node::new(owner, Stage::JudgeCase, parts.map(run).collect::<Vec<_>>().iter().chain([&case]))
    }

    fn image(&self, source: &Source, plain: bool) -> Arc<Node> {
        let program = self.assemble(source, self.options.comments);
        Node::new(&self.owner, Stage::Image { plain, to: Destination::of(self.test) }, [&program])
    }

    /// The user's assembler against hackbuild's.
    fn assembler(&self, source: &Source, theirs: &LoadedProgram) -> Arc<Node> {
        let ProgramText::Generated(translation) = &theirs.text else { unreachable!("an assembler is a frontend") };
        let ours =
            Assemble { standard: self.options.standard, ..Assemble::new(Some(source.clone()), self.test.profile) };
        let ours = Node::new(&self.owner, Stage::Assemble(ours), []);
        let made = self.shared.translate(&self.owner, self.test.profile, translation);
        let compare = CompareWords { theirs: None, remarks: theirs.remarks.clone() };
        Node::new(&self.owner, Stage::CompareWords(compare), [&ours, &made])
    }

    fn script(&self, runnable: &Runnable, goal: &Goal) -> Arc<Node> {
        let (owner, profile) = (&self.owner, self.test.profile);
        let programs: Vec<_> = runnable.programs.values().map(|program| self.loaded(program, None)).collect();
        let script = Script {
            target: self.target.clone(),
            while_steps: self.options.max_steps.unwrap_or(WHILE_STEPS),
            denied: self.options.denied(),
        };
        let run = Stage::RunScript(script.clone());
        let run = Node::new(owner, run, programs.iter().chain([self.shared.runner(profile)]));
        let to = (*goal == Goal::Verdict(Engine::Driver)).then(|| Destination::of(self.test));
        Node::new(owner, Stage::Compare(script, to), programs.iter().chain([&run]).chain(self.fallible_model()))
    }

    fn conformance(&self, files: &SailFiles) -> Arc<Node> {
        let (owner, profile, main) = (&self.owner, self.test.profile, self.sail_sources(files));
        match self.test.case {
            Some(index) => self.shared.prove(owner, profile, &main, &self.target.cases()[index]),
            None => self.shared.run_main(owner, profile, &main),
        }
    }

    fn fallible_model(&self) -> Option<&Arc<Node>> {
        self.shared.fallible_model(self.test.profile)
    }

    fn assemble(&self, source: &Source, comments: Comments) -> Arc<Node> {
        Node::new(&self.owner, Stage::Assemble(self.assembly_of_own(source, comments)), [])
    }

    /// Holds the test's own file to what the options and its folder require.
    fn assembly_of_own(&self, source: &Source, comments: Comments) -> Assemble {
        let Options { max_steps, assertions, standard, .. } = *self.options;
        let is_listed = self.target.kind == Kind::Program;
        let required = Required {
            description: is_listed,
            assertions: assertions == Assertions::Required || (assertions == Assertions::InPrograms && is_listed),
            denied: self.options.denied(),
        };
        Assemble { comments, max_steps, standard, required, ..Assemble::new(Some(source.clone()), self.test.profile) }
    }

    /// Assembles a program that another file tests, and requires nothing of it.
    fn loaded(&self, program: &LoadedProgram, max_steps: Option<u64>) -> Arc<Node> {
        let profile = self.test.profile;
        let (source, frontend) = match &program.text {
            ProgramText::File(source) => (Some(source.clone()), None),
            ProgramText::Generated(translation) => {
                (None, Some(self.shared.translate(&self.owner, profile, translation)))
            }
        };
        let stage = Assemble {
            max_steps,
            standard: self.options.standard,
            is_handed_in: self.target.hand_in().is_some(),
            remarks: program.remarks.clone(),
            ..Assemble::new(source, profile)
        };
        Node::new(&self.owner, Stage::Assemble(stage), &frontend)
    }

    fn sail_sources(&self, files: &SailFiles) -> Arc<Node> {
        Node::new(&self.owner, Stage::Sources(SailUnit::conformance(self.test.profile, files)), [])
    }

    fn refuse(&self, judgement: Judgement) -> Arc<Node> {
        Node::new(&self.owner, Stage::Refuse(judgement.into()), [])
    }
}
