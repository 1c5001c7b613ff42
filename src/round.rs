//! Runs a round of tests, as `hackbuild test` does.
//!
//! ```
//! use hackbuild::round::{Event, Request, Verdict};
//!
//! let (project, cache) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let request = Request::new(project.path())
//!     .unsaved("seven.asm", "SET R0, 7\nHALT\n.assert R0 == 7\n")
//!     .profile("hack16")
//!     .quick(true)
//!     .cache(cache.path());
//!
//! let mut verdicts = Vec::new();
//! let summary = request.run(|event| {
//!     if let Event::Verdict { test, verdict, .. } = event {
//!         verdicts.push((test, verdict));
//!     }
//! })?;
//! assert_eq!(verdicts, [("hack16/seven.asm".to_owned(), Verdict::Pass)]);
//! assert_eq!((summary.expected, summary.exit_status()), (1, 0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};

use hackbuild_engine::store::Layout;
use hackbuild_project::verdict::Engine;
pub use hackbuild_project::verdict::Verdict;
use hackbuild_project::{Selection, Snapshot, Usage};

use crate::plan::{Assertions, Options, plan};
pub use crate::report::Summary;
use crate::report::{self, Reporter, Sink};
use crate::session::{Round, Session, Settings};

/// Says which tests to run, and how. The environment is read as the command reads it, but no remote
/// server is used.
#[derive(Clone, Debug)]
pub struct Request {
    folder: PathBuf,
    targets: Vec<PathBuf>,
    profiles: Vec<String>,
    is_quick: bool,
    unsaved: Vec<(PathBuf, Vec<u8>)>,
    cache: Option<PathBuf>,
}

/// Something that happens during a round. Messages are meant for people, and their wording may
/// change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The first event. Exactly this many verdicts follow.
    #[non_exhaustive]
    Plan { expected: usize },
    #[non_exhaustive]
    Verdict {
        test: String,
        verdict: Verdict,
        message: String,
        cached: bool,
    },
    /// The test's files have been written to `path`, which is relative to the project root.
    #[non_exhaustive]
    Published { test: String, path: String },
    #[non_exhaustive]
    Note { message: String },
    #[non_exhaustive]
    Warning { message: String },
    /// Something kept hackbuild from doing part of its job.
    #[non_exhaustive]
    Error { message: String },
}

/// The reason why a round could not begin: the request, the environment or `hackbuild.toml` is
/// wrong.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Request {
    /// Requests all the tests that `hackbuild test` would run in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self {
            folder,
            targets: Vec::new(),
            profiles: Vec::new(),
            is_quick: false,
            unsaved: Vec::new(),
            cache: None,
        }
    }

    /// Adds a TARGET: a program's name, a file or a folder.
    pub fn target(mut self, target: impl Into<PathBuf>) -> Self {
        self.targets.push(target.into());
        self
    }

    /// Adds a profile to those that are run, by its name.
    pub fn profile(mut self, name: impl Into<String>) -> Self {
        self.profiles.push(name.into());
        self
    }

    /// Takes the verdicts from the runner alone and publishes nothing, as `--quick` does.
    pub fn quick(self, is_quick: bool) -> Self {
        Self { is_quick, ..self }
    }

    /// Tests the project as if the file at `path` had been saved with this content. A relative path
    /// is resolved against the request's folder.
    pub fn unsaved(mut self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.unsaved.push((path.into(), content.into()));
        self
    }

    /// Keeps the cache in `folder`, whatever `HACKBUILD_CACHE_DIR` says.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            cache: Some(folder.into()),
            ..self
        }
    }

    /// Runs the round to its end. `listener` is called on this thread.
    pub fn run(&self, listener: impl FnMut(Event)) -> Result<Summary, Error> {
        let here = dunce::canonicalize(&self.folder)
            .map_err(|error| Error(format!("{}: {error}", self.folder.display())))?;
        let refused = |Usage(message)| Error(message);
        let settings = self.settings(&here).map_err(refused)?;
        let selection = Selection::new(self.targets.clone(), self.profiles.clone());
        let plan = plan(
            &Snapshot::read(&here, &selection, crate::embedded::SAIL, &self.unsaved)
                .map_err(refused)?,
            &self.options(),
        );

        let (sender, events) = channel();
        std::thread::scope(|scope| {
            let round = scope.spawn(|| {
                let session = Session::new(
                    settings,
                    Reporter::new(vec![Box::new(ChannelSink(Some(sender)))]),
                );
                Round::new(&session, &plan, &session.begin(&plan)).run()
            });
            events.into_iter().for_each(listener);
            Ok(round
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn settings(&self, here: &Path) -> Result<Settings, Usage> {
        let settings = Settings::from_env(here)?;
        Ok(match &self.cache {
            Some(folder) => Settings {
                cache: Layout::under(&here.join(folder)),
                ..settings
            },
            None => settings,
        })
    }

    fn options(&self) -> Options {
        let engine = if self.is_quick {
            Engine::Runner
        } else {
            Engine::Driver
        };
        Options::new(engine, Assertions::InPrograms)
    }
}

/// Sends the events to the caller's thread, and closes the channel after the summary.
struct ChannelSink(Option<Sender<Event>>);

impl Sink for ChannelSink {
    fn show(&mut self, events: &[report::Event]) -> io::Result<()> {
        for event in events {
            if let Some(sender) = &self.0
                && let Some(event) = to_public_event(event)
            {
                sender.send(event).map_err(io::Error::other)?;
            } else if let report::Event::Summary(_) = event {
                self.0 = None;
            }
        }
        Ok(())
    }
}

/// Returns `None` for an event that is not part of the public API.
fn to_public_event(event: &report::Event) -> Option<Event> {
    Some(match *event {
        report::Event::Plan { expected, .. } => Event::Plan { expected },
        report::Event::Verdict(report::Decided {
            test,
            described,
            cached,
            ..
        }) => Event::Verdict {
            test: test.into(),
            verdict: described.verdict,
            message: described.message.clone(),
            cached,
        },
        report::Event::Published { test, path } => Event::Published {
            test: test.into(),
            path: path.into(),
        },
        report::Event::Note { message } => Event::Note {
            message: message.into(),
        },
        report::Event::Warning { message } => Event::Warning {
            message: message.into(),
        },
        report::Event::Error { message } => Event::Error {
            message: message.into(),
        },
        _ => return None,
    })
}
