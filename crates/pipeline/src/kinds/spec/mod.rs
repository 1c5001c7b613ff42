//! A specification test, which runs the user's translator or assembler on a built-in program that
//! isolates one rule. A random program that fails is shrunk, so this kind's one stage may run the tool
//! several times. Each of those runs is cached by itself.

pub mod failure;
mod translator;

use std::sync::Arc;

use hackbuild_engine::dependencies;
use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::{Fault, Stage};
use hackbuild_engine::publish::{Closure, File};
use hackbuild_formats::profile::Profile;
use hackbuild_formats::spec::{PROGRAM, Program, Rule};
use hackbuild_project::{Frontend, Origin, Source, SpecTest, Translation};
use serde::Serialize;

use self::failure::BrokenRule;
use crate::artifact::Artifact;
use crate::assemble::Denied;
use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle, Needs, Resolved, StageInfo};
use crate::frontend::{self, FrontendNodes, Generated, Translate};
use crate::kinds::{TestContext, assembler};
use crate::publish::file_list;
use crate::result::{AssemblerFailure, Failure, Stopped, TestResult, Tested};

/// The most programs that are tried while a random program is shrunk.
const MOST_SHRINKS: usize = 30;

const SPEC_STAGE: StageInfo = StageInfo {
    name: Some("spec"),
    cost: 30,
    needs: Needs::FRONTEND,
};

pub fn plan(test: &TestContext, spec: &SpecTest) -> Handle<Tested> {
    let frontend = &spec.example.frontend;
    let subject = |name: &str| Subject {
        frontend: frontend.clone(),
        wanted: format!("{}/spec/{name}/{PROGRAM}", frontend.name),
        profile: test.spec.profile,
        line_ending: spec.line_ending(),
    };
    let tool = frontend::plan_tool(test, frontend);
    let mut translator = None;
    if !frontend.is_assembler() {
        let owner = frontend::common_owner(frontend);
        translator = Some(TranslatorInputs {
            always_bootstraps: Handle::new(
                &owner,
                translator::TryBootstrap(subject("trial")),
                tool.clone(),
            ),
            cpu: test.shared.runner(test.spec.profile).clone(),
            vm: test.shared.vm_runner.clone(),
        });
    }
    let stage = CheckRule {
        subject: subject(spec.rule.name),
        rule: spec.rule,
        standard: test.options.standard,
        denied: test.options.denied(),
    };
    Handle::new(&test.owner, stage, SpecInputs { tool, translator })
}

/// The tool under test, and how it is given a program.
#[derive(Serialize)]
struct Subject {
    /// A node's id covers the frontend through the node's inputs.
    #[serde(skip)]
    frontend: Arc<Frontend>,
    /// As in [`Translation::wanted`]. This includes the name of the rule.
    wanted: String,
    profile: Profile,
    line_ending: &'static str,
}

/// The result of one run of the tool.
struct Attempt {
    /// This is `None` if the tool followed the rule.
    result: Option<TestResult>,
    /// The program, and whatever the tool made of it.
    files: Vec<File>,
}

impl Subject {
    fn stage(&self, sources: Vec<Source>) -> Translate {
        Translate {
            translation: Translation::new(&self.frontend, self.wanted.clone(), sources),
            profile: self.profile,
        }
    }

    /// Runs the tool on `files`, each of which is a stem and a text. `judge` checks the
    /// tool's output.
    fn attempt(
        &self,
        files: Vec<(&str, String)>,
        tool: &Resolved<FrontendNodes>,
        context: &Context,
        judge: impl FnOnce(&Generated) -> Result<Option<TestResult>, Stopped>,
    ) -> Result<Attempt, Fault> {
        let folder = self.stage(Vec::new()).shown_folder();
        let mut sources = Vec::new();
        let mut published = Vec::new();
        for (stem, text) in files {
            let name = format!("{stem}.{}", self.frontend.config.from);
            let blob = Blob::new(text);
            sources.push(Source::new(
                Origin::Generated,
                format!("{folder}/{name}"),
                blob.clone(),
            ));
            published.push(File::plain(name, blob));
        }
        let translated = self.stage(sources).translate(&[], tool, context);
        let judged = translated.and_then(|(generated, closure)| {
            published.extend(closure.files);
            judge(&generated)
        });
        let result = match judged {
            Ok(result) => result,
            Err(Stopped::Decided(result)) => Some(result),
            Err(Stopped::Fault(fault)) => return Err(fault),
        };
        Ok(Attempt {
            result,
            files: published,
        })
    }
}

#[derive(Serialize)]
struct CheckRule {
    subject: Subject,
    /// The rule follows from its name in `subject`.
    #[serde(skip)]
    rule: &'static Rule,
    standard: bool,
    denied: Denied,
}

dependencies! {
    pub struct TranslatorInputs in Environment {
        always_bootstraps: Handle<bool>,
        cpu: Handle<Executable>,
        vm: Handle<Executable>,
    }
}

dependencies! {
    pub struct SpecInputs in Environment {
        tool: FrontendNodes,
        /// This is `None` for an assembler.
        translator: Option<TranslatorInputs>,
    }
}

impl Stage<Environment> for CheckRule {
    type Inputs = SpecInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        SPEC_STAGE
    }

    fn run(&self, inputs: Resolved<SpecInputs>, context: &Context) -> Result<Tested, Stopped> {
        let attempt = |program: &Program| self.attempt(program, &inputs, context);
        let mut last = attempt(&self.rule.program)?;
        if last.result.is_some() && self.rule.program.can_shrink {
            last = shrink(self.rule.program.clone(), last, &attempt)?;
        }
        let Attempt { result, mut files } = last;
        let Some(mut result) = result else {
            return Ok(TestResult::passed(Vec::new()).into());
        };

        let stage = self.subject.stage(Vec::new());
        files.push(file_list(&files));
        let folder = stage.destination().folder().to_owned();
        context.attach(Artifact::Generated(Closure { folder, files }.into()));
        if let TestResult::Passed(facts) = &result {
            self.denied.check(&facts.warnings)?;
            return Ok(result.into());
        }
        result.facts_mut().broken_rule = Some(BrokenRule {
            statement: self.rule.statement.into(),
            folder: stage.shown_folder(),
        });
        Ok(result.into())
    }
}

impl CheckRule {
    fn attempt(
        &self,
        program: &Program,
        inputs: &Resolved<SpecInputs>,
        context: &Context,
    ) -> Result<Attempt, Fault> {
        let subject = &self.subject;
        let Some(translator) = &inputs.translator else {
            let files = vec![(PROGRAM, program.assembly(subject.line_ending))];
            return subject.attempt(files, &inputs.tool, context, |generated| {
                let source = &generated.sources[0];
                let mismatch = assembler::mismatch(source, generated.first_file(), subject.profile);
                let made_by = Some(generated.provenance.clone());
                Ok(mismatch.map(|mismatch| {
                    Failure::Assembler(AssemblerFailure { mismatch, made_by }).into()
                }))
            });
        };
        let has_sys_init = *translator.always_bootstraps || program.has_functions();
        let files = program.vm_files(has_sys_init, subject.line_ending);
        subject.attempt(files, &inputs.tool, context, |generated| {
            translator::judge(self, generated, has_sys_init, translator, context)
        })
    }
}

/// Shrinks a program by removing consecutive parts, first many at a time and then fewer. A removal
/// is kept if the program still gets the verdict of the attempt `failed`. Returns the last attempt
/// that got that verdict.
fn shrink(
    mut program: Program,
    mut failed: Attempt,
    attempt: &dyn Fn(&Program) -> Result<Attempt, Fault>,
) -> Result<Attempt, Fault> {
    let verdict = |attempt: &Attempt| attempt.result.as_ref().map(TestResult::verdict);
    let mut length = program.parts.len().div_ceil(2);
    let mut start = 0;
    for _ in 0..MOST_SHRINKS {
        if start >= program.parts.len() {
            if length == 1 {
                break;
            }
            length = length.div_ceil(2);
            start = 0;
        }
        let mut smaller = program.clone();
        smaller
            .parts
            .drain(start..(start + length).min(program.parts.len()));
        match attempt(&smaller) {
            Ok(next) if verdict(&next) == verdict(&failed) && !smaller.parts.is_empty() => {
                program = smaller;
                failed = next;
            }
            Ok(_) => start += length,
            // Each further try could cost a whole timeout.
            Err(Fault::Timeout { .. } | Fault::Crash(_)) => break,
            Err(fault) => return Err(fault),
        }
    }
    Ok(failed)
}
