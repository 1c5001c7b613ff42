//! The folder that the editor has open: its rounds, on a thread of their own, and their latest verdicts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::JoinHandle;

use serde_json::{Value, json};

use super::document::uri_of;
use crate::build::{Delivery, Session, Settings};
use crate::follow::{Message, Watch};
use crate::plan::{Assertions, Options, Plan};
use crate::report::{Event, Reporter, Sink, Summary};
use hackbuild_engine::digest::Blob;
use hackbuild_project::verdict::{Engine, Judgement};
use hackbuild_project::{CONFIG_FILE, Selection, Test, root_of};

pub enum News {
    /// A round begins.
    Plan(Box<Plan>),
    Stale(Vec<String>),
    Verdict(String, Box<Judgement>),
    Summary(Summary),
    /// Nothing can be tested until this is mended.
    NoPlan(String),
    /// A round could not do its job.
    Error(String),
    Said(String),
    /// The edits up to this one have outdated all that they will.
    CaughtUp(u64),
}

pub struct Workspace {
    /// As the client knows it, and with no link in it.
    folder: PathBuf,
    real_folder: PathBuf,
    pub plan: Option<Plan>,
    /// Of the present sources only, once it has caught up.
    pub verdicts: BTreeMap<String, Judgement>,
    pub error: Option<String>,
    /// For looking at one run, beside the rounds.
    pub views: Arc<Session>,
    /// The last edit of each file that the rounds have yet to hear of.
    pending: HashMap<PathBuf, u64>,
    /// Files whose diagnostics wait for that.
    held: HashSet<PathBuf>,
    is_in_round: bool,
    /// What has not been told to the client.
    status: Option<Value>,
    tell: Arc<dyn Fn(News) + Send + Sync>,
    rounds: Sender<Message>,
    thread: Option<JoinHandle<()>>,
}

struct Listener(Arc<dyn Fn(News) + Send + Sync>);

impl Sink for Listener {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        for event in events {
            match *event {
                Event::Stale { tests } => self.0(News::Stale(tests.into())),
                Event::Verdict(decided) => self.0(News::Verdict(
                    decided.test.into(),
                    decided.judgement.clone().into(),
                )),
                Event::Summary(summary) if !summary.superseded => {
                    self.0(News::Summary(summary.clone()))
                }
                Event::Error { message } => self.0(News::Error(message.into())),
                Event::Warning { message } => self.0(News::Said(message.into())),
                _ => {}
            }
        }
        Ok(())
    }
}

impl Workspace {
    pub fn open(
        folder: &Path,
        is_trusted: bool,
        tell: impl Fn(News) + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let (real_folder, tell) = (
            dunce::canonicalize(folder)?,
            Arc::new(tell) as Arc<dyn Fn(News) + Send + Sync>,
        );
        let settings = || {
            Settings::from_env(&real_folder).map(|settings| Settings {
                delivery: Delivery::Nothing,
                is_watching: true,
                ..settings
            })
        };
        let session = Session::new(
            settings()?,
            Reporter::new(vec![Box::new(Listener(tell.clone()))]),
        );
        let mut views = Session::new(settings()?, Reporter::new(Vec::new()));
        views.programs = session.programs.clone();
        let options = Options {
            is_trusted,
            ..Options::new(Engine::Runner, Assertions::InPrograms)
        };
        let mut watch = Watch::new(
            &real_folder,
            Selection::new(vec![".".into()], Vec::new()),
            options,
            false,
        )?;
        let (rounds, for_plans, for_errors) = (watch.sender(), tell.clone(), tell.clone());
        watch.on_plan = Box::new(move |plan| match plan {
            Ok(plan) => for_plans(News::Plan(plan.clone().into())),
            Err(message) => for_plans(News::NoPlan(message.into())),
        });
        let thread = std::thread::spawn(move || {
            if let Err(error) = watch.run(&session, || ()) {
                for_errors(News::NoPlan(format!("{error:#}")));
            }
        });
        let (verdicts, pending, held) = Default::default();
        Ok(Self {
            folder: folder.into(),
            real_folder,
            plan: None,
            verdicts,
            error: None,
            views: views.into(),
            pending,
            held,
            is_in_round: true,
            status: None,
            tell,
            rounds,
            thread: Some(thread),
        })
    }

    /// With no `text`, the file is as the disk has it again.
    pub fn edit(&mut self, path: &Path, text: Option<&str>, number: u64) {
        self.pending.insert(path.into(), number);
        let tell = self.tell.clone();
        let then = Box::new(move || tell(News::CaughtUp(number)));
        let _ = self.rounds.send(Message::Edited {
            path: path.into(),
            content: text.map(Blob::new),
            then,
        });
    }

    pub fn has_caught_up(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn is_settled(&self) -> bool {
        self.has_caught_up() && !self.is_in_round
    }

    pub fn take_status(&mut self) -> Option<Value> {
        self.status.take()
    }

    /// Returns the files whose diagnostics are to be published again.
    pub fn take_in(&mut self, news: News) -> Vec<PathBuf> {
        match news {
            News::Plan(plan) => {
                let gone: Vec<_> = self
                    .verdicts
                    .keys()
                    .filter(|test| plan.position(test).is_none())
                    .cloned()
                    .collect();
                gone.iter().for_each(|test| self.set(test, None));
                self.held
                    .extend(self.error.take().map(|_| self.config_file()));
                self.plan = Some(*plan);
                self.is_in_round = true;
            }
            News::Stale(tests) => tests.iter().for_each(|test| self.set(test, None)),
            News::Verdict(test, judgement) => self.set(&test, Some(*judgement)),
            News::Summary(summary) => {
                self.is_in_round = false;
                self.status = Some(
                    json!({"text": summary.to_string(), "summary": summary, "error": self.error}),
                );
            }
            News::Error(message) => self.error = Some(message),
            News::NoPlan(message) => {
                self.verdicts
                    .keys()
                    .cloned()
                    .collect::<Vec<_>>()
                    .iter()
                    .for_each(|test| self.set(test, None));
                self.held.insert(self.config_file());
                self.status = Some(json!({"text": message, "error": message}));
                self.error = Some(message);
                self.plan = None;
                self.is_in_round = false;
            }
            News::CaughtUp(number) => self.held.extend(
                self.pending
                    .extract_if(|_, edit| *edit <= number)
                    .map(|(path, _)| path),
            ),
            News::Said(_) => {}
        }
        if self.has_caught_up() {
            self.held.drain().collect()
        } else {
            Vec::new()
        }
    }

    fn set(&mut self, test: &str, judgement: Option<Judgement>) {
        if self.verdicts.get(test) == judgement.as_ref() {
            return;
        }
        let old = self.verdicts.remove(test);
        let files: Vec<_> = old
            .iter()
            .chain(&judgement)
            .flat_map(|judgement| self.files_of(test, judgement))
            .collect();
        self.held.extend(files);
        self.verdicts
            .extend(judgement.map(|judgement| (test.into(), judgement)));
    }

    /// Those in which a verdict may be shown.
    fn files_of(&self, test: &str, judgement: &Judgement) -> Vec<PathBuf> {
        let own = self
            .test(test)
            .filter(|_| judgement.verdict.is_bad())
            .map(|test| test.target.path.clone());
        judgement
            .problems
            .iter()
            .filter_map(|problem| self.file(&problem.file))
            .chain(own)
            .collect()
    }

    pub fn test(&self, id: &str) -> Option<&Test> {
        let plan = self.plan.as_ref()?;
        plan.snapshot.tests.get(plan.position(id)?)
    }

    /// The file that a report calls `shown`.
    pub fn file(&self, shown: &str) -> Option<PathBuf> {
        self.plan.as_ref()?.file_shown_as(shown)
    }

    pub fn config_file(&self) -> PathBuf {
        root_of(&self.real_folder).join(CONFIG_FILE)
    }

    pub fn uri_of(&self, path: &Path) -> String {
        uri_of(
            &path
                .strip_prefix(&self.real_folder)
                .map_or(path.into(), |way| self.folder.join(way)),
        )
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = self.rounds.send(Message::Quit(0));
        self.views.stop_work();
        self.thread.take().map(JoinHandle::join);
    }
}
