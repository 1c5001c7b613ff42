//! What tests share: the tools, the model, and the things made once from them.

use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;
use std::time::Duration;

use super::cc::Speed;
use super::{Observer, Options, Stopped, Walk, cc, rust_stage, sail};
use crate::digest::Blob;
use crate::exec::remote::Remote;
use crate::exec::{Action, Local, Program};
use crate::graph::{Computed, Engine, Fault, Key, Outcome};
use crate::hack::profile::Profile;
use crate::hack::runner_input;

use crate::project::{Model, SailFiles};
use crate::toolchain::Toolchain;
use crate::verdict::{Judgement, Verdict};

/// A `--timeout` chosen for one small program must not cut short the work that all of them wait for.
const LEAST_SHARED_TIMEOUT: Duration = Duration::from_secs(60);

/// Each profile's runner, kept between the rounds of `watch` with the key of what it was made from.
#[derive(Default)]
pub struct Runners(Mutex<HashMap<Profile, (Key, Blob)>>);

impl Runners {
    pub fn get(&self, profile: Profile, key: Key) -> Option<Blob> {
        self.0.lock().get(&profile).filter(|kept| kept.0 == key).map(|kept| kept.1.clone())
    }

    pub fn keep(&self, profile: Profile, key: Key, runner: Blob) {
        self.0.lock().insert(profile, (key, runner));
    }
}

pub struct Workshop<'a> {
    pub engine: &'a Engine<'a>,
    pub model: &'a Model,
    pub tools: &'a Toolchain,
    pub options: &'a Options,
    pub local: &'a Local<'a>,
    remote: Option<&'a Remote<'a>>,
    observer: Observer<'a>,
    kept_runners: &'a Runners,
    runtime: OnceLock<Result<BTreeMap<String, Blob>, Fault>>,
    base_memo: OnceLock<Result<Blob, Fault>>,
    memos: [OnceLock<Result<Outcome, Fault>>; Profile::ALL.len()],
    runners: [OnceLock<Result<Blob, Stopped>>; Profile::ALL.len()],
}

impl<'a> Workshop<'a> {
    /// `observer` hears of the shared nodes.
    pub fn new(
        engine: &'a Engine<'a>,
        (local, remote): (&'a Local<'a>, Option<&'a Remote<'a>>),
        (model, tools, options): (&'a Model, &'a Toolchain, &'a Options),
        observer: Observer<'a>,
        kept_runners: &'a Runners,
    ) -> Self {
        let (runtime, base_memo, memos, runners) = Default::default();
        Self {
            engine,
            model,
            tools,
            options,
            local,
            remote,
            observer,
            kept_runners,
            runtime,
            base_memo,
            memos,
            runners,
        }
    }

    pub(super) fn model_files(&self, profile: Profile) -> Result<&SailFiles, Stopped> {
        self.model.files(profile).map_err(|why| Judgement::new(Verdict::Error, &format!("in the model, {why}")).into())
    }

    /// An action with nothing in its folder yet.
    pub(super) fn action(&self, stage: &'static str, program: Program, is_pure: fn(&Outcome) -> bool) -> Action {
        let (arguments, inputs, hints, outputs) = Default::default();
        let (environment, timeout) = (vec![("TMPDIR", ".")], self.options.timeout);
        Action { stage, program, arguments, environment, inputs, hints, outputs, is_pure, timeout, awaits_go: false }
    }

    pub(super) fn perform(&self, walk: &Walk, action: &Action) -> Result<Outcome, Fault> {
        self.perform_with(walk, action, &|| self.execute(action))
    }

    /// Evaluates the node of `action`, calling `run` if it is cached neither here nor on a server.
    pub(super) fn perform_with(
        &self,
        walk: &Walk,
        action: &Action,
        run: &dyn Fn() -> Result<Computed, Fault>,
    ) -> Result<Outcome, Fault> {
        let shared = || self.remote_for(action).map_or_else(run, |remote| remote.share(action, run));
        walk.external(action.describe(self.tools), &shared)
    }

    pub(super) fn execute(&self, action: &Action) -> Result<Computed, Fault> {
        let here = || self.local.execute(action, self.tools);
        self.remote_for(action).map_or_else(here, |remote| remote.execute(action, &here))
    }

    /// The runner gives its verdict sooner than a network would.
    fn remote_for(&self, action: &Action) -> Option<&Remote<'a>> {
        self.remote.filter(|_| action.stage != "runner")
    }

    fn perform_shared(&self, name: &str, action: Action) -> Result<Outcome, Fault> {
        self.perform(&Walk::new(self.engine, self.observer, name), &patient(action))
    }

    /// The headers and objects of Sail's C runtime. Made once for each toolchain.
    pub(super) fn runtime(&self) -> Result<&BTreeMap<String, Blob>, Fault> {
        let make = || {
            let mut files = cc::runtime_headers(self.tools)?;
            let object = |unit| {
                let outcome =
                    self.perform_shared(&format!("(toolchain) {unit}.c"), cc::runtime_action(self, unit, &files)?)?;
                cc::runtime_object(unit, &outcome)
            };
            let objects = std::thread::scope(|scope| {
                cc::RUNTIME_UNITS
                    .map(|unit| scope.spawn(move || object(unit)))
                    .map(|thread| thread.join().expect("no panic"))
            });
            files.extend(objects.into_iter().collect::<Result<Vec<_>, Fault>>()?);
            Ok(files)
        };
        self.runtime.get_or_init(make).as_ref().map_err(Fault::clone)
    }

    /// z3's answers about Sail's own library, so that a new or edited model asks only its own questions.
    pub(super) fn base_memo(&self) -> Result<Blob, Fault> {
        let make = || {
            // The stage's name keeps it apart from the bundled model's own memo, which waits for this one.
            let action = Action { stage: "base-memo", ..sail::memo_action(self, &Model::bundled(), Profile::Hack16)? };
            sail::memo_of(
                &self.perform_shared("(toolchain)", sail::with_memo(&action, Blob::new(sail::KNOWN_ANSWERS)))?,
            )
        };
        self.base_memo.get_or_init(make).clone()
    }

    /// What Sail makes of a typical driver on this model: z3's answers, or an error.
    pub(super) fn memo(&self, profile: Profile) -> Result<Outcome, Fault> {
        let make = || {
            let action = patient(sail::memo_action(self, self.model, profile)?);
            let name = format!("({profile} model)");
            let run = || self.execute(&sail::with_memo(&action, self.base_memo()?));
            self.perform_with(&Walk::new(self.engine, self.observer, &name), &action, &run)
        };
        std::thread::scope(|scope| {
            let make_both = || {
                // Whoever needs this needs the runtime next, and a second core would otherwise stand idle.
                scope.spawn(|| self.runtime().is_ok());
                make()
            };
            self.memos[profile as usize].get_or_init(make_both).clone()
        })
    }

    /// Stands for everything that the runner is made from.
    pub fn runner_key(&self, profile: Profile) -> Result<Key, Stopped> {
        let tools = [("<Sail>", self.tools.sail.tool.identity), ("<C toolchain>", self.tools.cc.tool.identity)];
        let description = rust_stage("runner").parameter("project", self.model.project_file(profile));
        Ok(description.inputs(self.model_files(profile)?.digests()).inputs(tools).key())
    }

    /// The model, compiled to take its program at run time.
    pub(super) fn runner(&self, profile: Profile) -> Result<Blob, Stopped> {
        let make = || {
            let key = self.runner_key(profile)?;
            if let Some(runner) = self.kept_runners.get(profile, key) {
                return Ok(runner);
            }
            let name = format!("({profile} runner)");
            let walk = Walk::new(self.engine, self.observer, &name);
            let (header, text) = runner_input::RUNNER_HEADER;
            let files = SailFiles {
                sources: [("runner.sail".into(), Blob::new(runner_input::runner(profile)))].into(),
                headers: [(header.into(), Blob::new(text))].into(),
                ..SailFiles::default()
            };
            let unit = sail::Unit { profile, files: &files, main: "runner.sail", folder: "", shared: true };
            let c = sail::compile(&walk, self, &unit)?;
            let runner = cc::compile(&walk, self, &unit, &c, &Speed::Runner)?;
            self.kept_runners.keep(profile, key, runner.clone());
            Ok(runner)
        };
        self.runners[profile as usize].get_or_init(make).clone()
    }
}

pub(super) fn patient(action: Action) -> Action {
    Action { timeout: action.timeout.max(LEAST_SHARED_TIMEOUT), ..action }
}
