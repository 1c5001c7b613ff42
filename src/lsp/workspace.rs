//! A folder that the editor has open, with the latest verdicts of its tests.
//!
//! The tests run in rounds on a background thread, exactly as they do in `hackbuild watch`. That
//! thread reports [`WorkspaceEvent`]s, which the server's event loop passes to
//! [`Workspace::apply`].

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::JoinHandle;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::graph::Cancel;
use hackbuild_pipeline::Handle;
use hackbuild_project::verdict::Engine;
use hackbuild_project::{CONFIG_FILE, Selection, Test, root_of};

use super::generated::{self, Copies, GeneratedFiles};
use crate::plan::{Assertions, Options, Plan};
use crate::report::{DescribedResult, Event, Reporter, Sink, Summary};
use crate::session::{EventLoop, Message, Mode, Session, Settings};

pub enum WorkspaceEvent {
    RoundStarted(Box<Plan>),
    /// The sources of the tests with these ids have changed, so their verdicts no longer hold.
    VerdictsOutdated(Vec<String>),
    Verdict {
        test: String,
        described: Box<DescribedResult>,
    },
    RoundFinished(Summary),
    /// hackbuild itself had a problem during a round.
    RoundError(String),
    /// The project cannot be loaded, so nothing is tested until the user fixes it.
    LoadFailed(String),
    Warning(String),
    /// Advice on how the project was read.
    Note(String),
    /// The files that these tests generated in the round with this number have been copied.
    Copied {
        round: u64,
        tests: Vec<(String, Copies)>,
    },
    /// Every verdict that the edits up to this number invalidate has been reported as outdated.
    EditsApplied(u64),
}

type Listener = Arc<dyn Fn(WorkspaceEvent) + Send + Sync>;

/// Turns the session's report events into workspace events.
struct ListenerSink(Listener);

impl Sink for ListenerSink {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        for event in events {
            let event = match *event {
                Event::Stale { tests } => WorkspaceEvent::VerdictsOutdated(tests.into()),
                Event::Verdict(decided) => WorkspaceEvent::Verdict {
                    test: decided.test.into(),
                    described: Box::new(decided.described.clone()),
                },
                Event::Summary(summary) if !summary.superseded => {
                    WorkspaceEvent::RoundFinished(summary.clone())
                }
                Event::Error { message } => WorkspaceEvent::RoundError(message.into()),
                Event::Warning { message } => WorkspaceEvent::Warning(message.into()),
                Event::Note { message } => WorkspaceEvent::Note(message.into()),
                _ => continue,
            };
            (self.0)(event);
        }
        Ok(())
    }
}

pub struct Workspace {
    /// The plan of the latest round, or `None` if the project has not been loaded.
    pub plan: Option<Plan>,
    /// The verdicts by test id. They may be about an older text until [`Self::has_caught_up`].
    pub verdicts: BTreeMap<String, DescribedResult>,
    /// Runs single tests again for hovers and coverage. The rounds have a session of their own,
    /// because a round cancels all the work of its session when it is stopped or the tools change.
    pub replay_session: Arc<Session>,
    pub generated: Arc<GeneratedFiles>,
    /// The copies of the generated files that each test's bad verdict points into.
    pub copies: HashMap<String, Copies>,
    /// The notes of the latest round.
    pub notes: Vec<String>,
    /// The tests whose verdicts have changed since the client was told.
    pub changed_tests: HashSet<String>,
    /// Whether tests have been added or removed since the client was told.
    pub has_new_list: bool,
    /// The folder as the client names it.
    client_folder: PathBuf,
    /// The same folder with symbolic links resolved.
    pub real_folder: PathBuf,
    /// The latest error of any kind since the current round started.
    pub error: Option<String>,
    /// The number of the last edit to each file, until the background thread has applied it.
    pending_edits: HashMap<PathBuf, u64>,
    /// The files whose diagnostics have to be published again once no edit is pending.
    changed_files: HashSet<PathBuf>,
    is_in_round: bool,
    /// Whether a round has started, and has yet to say which verdicts are outdated.
    awaits_outdated_tests: bool,
    round_count: u64,
    /// The summary of the last round that ended.
    summary: Summary,
    /// Stops the thread that is copying generated files, if there is such a thread.
    copying: Option<Cancel>,
    listener: Listener,
    to_rounds: Sender<Message>,
    rounds_thread: Option<JoinHandle<()>>,
}

impl Workspace {
    /// Starts to test `folder` in the background. The project's own programs and models are run
    /// only if `is_trusted` is set.
    pub fn open(
        folder: &Path,
        is_trusted: bool,
        listener: impl Fn(WorkspaceEvent) + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let real_folder = dunce::canonicalize(folder)?;
        let listener: Listener = Arc::new(listener);
        let sink = Box::new(ListenerSink(listener.clone()));
        let session = editor_session(&real_folder, Reporter::new(vec![sink]))?;
        let mut replay_session = editor_session(&real_folder, Reporter::new(Vec::new()))?;
        replay_session.programs = session.programs.clone();

        let options = Options {
            is_trusted,
            ..Options::new(Engine::Runner, Assertions::InPrograms)
        };
        let everything = Selection::new(vec![".".into()], Vec::new());
        let mut event_loop = EventLoop::new(&real_folder, everything, options, false)?;
        let to_rounds = event_loop.sender();
        let plan_listener = listener.clone();
        event_loop.on_plan = Box::new(move |plan| {
            plan_listener(match plan {
                Ok(plan) => WorkspaceEvent::RoundStarted(Box::new(plan.clone())),
                Err(error) => WorkspaceEvent::LoadFailed(error.to_string()),
            });
        });
        let error_listener = listener.clone();
        let rounds_thread = std::thread::spawn(move || {
            if let Err(error) = event_loop.run(&session, || ()) {
                error_listener(WorkspaceEvent::LoadFailed(format!("{error:#}")));
            }
        });

        Ok(Self {
            plan: None,
            verdicts: BTreeMap::new(),
            replay_session: Arc::new(replay_session),
            client_folder: folder.into(),
            real_folder,
            error: None,
            pending_edits: HashMap::new(),
            changed_files: HashSet::new(),
            is_in_round: true,
            awaits_outdated_tests: false,
            round_count: 0,
            summary: Summary::default(),
            copying: None,
            generated: Arc::default(),
            copies: HashMap::new(),
            notes: Vec::new(),
            changed_tests: HashSet::new(),
            has_new_list: false,
            listener,
            to_rounds,
            rounds_thread: Some(rounds_thread),
        })
    }

    /// Makes the tests use `text` as the content of `path`, or the disk again if `text` is `None`.
    /// `number` must be greater than that of every earlier edit.
    pub fn edit(&mut self, path: &Path, text: Option<&str>, number: u64) {
        self.pending_edits.insert(path.into(), number);
        let listener = self.listener.clone();
        let _ = self.to_rounds.send(Message::Edited {
            path: path.into(),
            content: text.map(Blob::new),
            then: Box::new(move || listener(WorkspaceEvent::EditsApplied(number))),
        });
    }

    /// Whether every edit has been applied, so that all remaining verdicts are about the current
    /// text.
    pub fn has_caught_up(&self) -> bool {
        self.pending_edits.is_empty() && !self.awaits_outdated_tests
    }

    /// Whether the workspace has caught up and its round has ended.
    pub fn is_settled(&self) -> bool {
        self.has_caught_up() && !self.is_in_round
    }

    pub fn has_failed_to_load(&self) -> bool {
        self.plan.is_none() && self.error.is_some()
    }

    /// Whether the workspace has settled, and every file that its verdicts point into can be opened.
    pub fn is_complete(&self) -> bool {
        self.is_settled() && self.copying.is_none()
    }

    /// Counts the verdicts that hold now. While a round runs, they are fewer than `expected`.
    pub fn summary(&self) -> Summary {
        if !self.is_in_round {
            return self.summary.clone();
        }
        let mut summary = Summary {
            expected: self.plan.as_ref().map_or(0, |plan| plan.test_list.len()),
            ..Summary::default()
        };
        self.verdicts
            .values()
            .for_each(|described| summary.count(described.verdict));
        summary
    }

    /// Updates the workspace, and returns the files whose diagnostics have to be published again.
    pub fn apply(&mut self, event: WorkspaceEvent) -> Vec<PathBuf> {
        match event {
            WorkspaceEvent::RoundStarted(plan) => {
                self.remove_verdicts(|test| plan.position(test).is_none());
                if self.error.take().is_some() {
                    self.changed_files.insert(self.config_file());
                }
                let has_same_tests = |earlier: &Plan| {
                    let mut pairs = earlier.test_list.iter().zip(plan.test_list.iter());
                    earlier.test_list.len() == plan.test_list.len()
                        && pairs.all(|(old, new)| old.name == new.name)
                };
                self.has_new_list |= !self.plan.as_ref().is_some_and(has_same_tests);
                self.plan = Some(*plan);
                self.is_in_round = true;
                self.awaits_outdated_tests = true;
                self.round_count += 1;
                self.notes.clear();
                self.stop_copying();
            }
            WorkspaceEvent::VerdictsOutdated(tests) => {
                for test in &tests {
                    self.remove_verdict(test);
                }
                self.awaits_outdated_tests = false;
            }
            WorkspaceEvent::Verdict { test, described } => self.set_verdict(test, *described),
            WorkspaceEvent::RoundFinished(summary) => {
                self.is_in_round = false;
                self.summary = summary;
                self.copy_generated_files();
            }
            WorkspaceEvent::Copied { round, tests } if round == self.round_count => {
                self.copying = None;
                for (test, copies) in tests {
                    if let Some(described) = self.verdicts.get(&test).cloned() {
                        self.mark_changed(&test, &described);
                        self.copies.insert(test, copies);
                    }
                }
            }
            WorkspaceEvent::Note(message) => self.notes.push(message),
            WorkspaceEvent::RoundError(message) => self.error = Some(message),
            WorkspaceEvent::LoadFailed(message) => {
                self.remove_verdicts(|_| true);
                self.changed_files.insert(self.config_file());
                self.summary = Summary::default();
                self.has_new_list = true;
                self.awaits_outdated_tests = false;
                self.stop_copying();
                self.error = Some(message);
                self.plan = None;
                self.is_in_round = false;
            }
            WorkspaceEvent::EditsApplied(number) => {
                for (path, _) in self.pending_edits.extract_if(|_, edit| *edit <= number) {
                    self.changed_files.insert(path);
                }
            }
            // The server has logged the warning. Copies from an earlier round are outdated.
            WorkspaceEvent::Warning(_) | WorkspaceEvent::Copied { .. } => {}
        }
        if self.has_caught_up() {
            self.changed_files.drain().collect()
        } else {
            Vec::new()
        }
    }

    /// Runs the failed tests that point into generated files again, on another thread, to get those
    /// files. The frontends' results are usually in the cache by now.
    fn copy_generated_files(&mut self) {
        let lacks_copies = |(test, described): &(&String, &DescribedResult)| {
            !generated::places(described).is_empty() && !self.copies.contains_key(*test)
        };
        let wanted: Vec<_> = self
            .verdicts
            .iter()
            .filter(lacks_copies)
            .map(|(test, _)| test.clone())
            .collect();
        if wanted.is_empty() {
            return;
        }
        let Some(plan) = self.plan.clone() else {
            return;
        };
        let cancel = self.copying.insert(Cancel::default()).clone();
        let (session, generated) = (self.replay_session.clone(), self.generated.clone());
        let (listener, round) = (self.listener.clone(), self.round_count);
        std::thread::spawn(move || {
            // A verdict is still useful if its files cannot be copied.
            let copy = |test: String| {
                let no_replays = |_: &_| Vec::<Handle<()>>::new();
                let replayed = session
                    .replay(&plan, plan.position(&test)?, &cancel, no_replays)
                    .ok()?;
                Some((test, generated.copy(&session, &replayed.generated).ok()?))
            };
            let tests = wanted.into_iter().filter_map(copy).collect();
            listener(WorkspaceEvent::Copied { round, tests });
        });
    }

    fn stop_copying(&mut self) {
        if let Some(cancel) = self.copying.take() {
            cancel.cancel();
        }
    }

    /// Replaces the path of each generated file of `test` in `text` with the file's name. The path
    /// is in `.build`, where the server publishes nothing.
    pub fn with_short_names(&self, test: &str, mut text: String) -> String {
        for shown in self.copies.get(test).into_iter().flat_map(Copies::keys) {
            text = text.replace(
                shown,
                &format!("(generated) {}", generated::file_name(shown)),
            );
        }
        text
    }

    fn set_verdict(&mut self, test: String, described: DescribedResult) {
        if self.verdicts.get(&test) == Some(&described) {
            return;
        }
        self.remove_verdict(&test);
        self.mark_changed(&test, &described);
        self.verdicts.insert(test, described);
    }

    fn remove_verdict(&mut self, test: &str) {
        if let Some(described) = self.verdicts.remove(test) {
            self.mark_changed(test, &described);
        }
    }

    fn remove_verdicts(&mut self, should_remove: impl Fn(&str) -> bool) {
        let removed = self.verdicts.extract_if(.., |test, _| should_remove(test));
        for (test, described) in removed.collect::<Vec<_>>() {
            self.mark_changed(&test, &described);
        }
    }

    /// Records a change to the test, and to the diagnostics of every file in which this verdict may
    /// be shown.
    fn mark_changed(&mut self, test: &str, described: &DescribedResult) {
        self.changed_tests.insert(test.into());
        self.copies.remove(test);
        for problem in &described.problems {
            if let Some(path) = self.file(&problem.file) {
                self.changed_files.insert(path);
            }
        }
        if described.verdict.is_bad()
            && let Some(test) = self.test(test)
        {
            self.changed_files.insert(test.target.file_to_open());
        }
    }

    pub fn test(&self, id: &str) -> Option<&Test> {
        let plan = self.plan.as_ref()?;
        plan.snapshot.tests.get(plan.position(id)?)
    }

    /// Returns the path of the file that reports call `shown`, if the editor can open that file.
    pub fn file(&self, shown: &str) -> Option<PathBuf> {
        self.plan.as_ref()?.file_shown_as(shown)
    }

    fn config_file(&self) -> PathBuf {
        root_of(&self.real_folder).join(CONFIG_FILE)
    }

    /// Returns the path by which the client knows a file. It differs from the real path if the
    /// editor opened the folder through a symbolic link.
    pub fn client_path(&self, real_path: &Path) -> PathBuf {
        match real_path.strip_prefix(&self.real_folder) {
            Ok(relative) => self.client_folder.join(relative),
            Err(_) => real_path.into(),
        }
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = self.to_rounds.send(Message::Quit(0));
        self.stop_copying();
        self.replay_session.stop_work();
        if let Some(thread) = self.rounds_thread.take() {
            let _ = thread.join();
        }
    }
}

fn editor_session(folder: &Path, reporter: Reporter) -> anyhow::Result<Session> {
    let mut settings = Settings::from_env(folder)?;
    settings.mode = Mode::Editor;
    Ok(Session::new(settings, reporter))
}
