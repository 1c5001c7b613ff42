//! One stream of events, shown as terminal text, JSON or JUnit.

mod branches;
mod coverage;
mod describe;
mod details;
mod drawing;
mod event;
mod folds;
mod human;
mod json;
mod junit;
mod summary;
mod tally;

use std::io;

pub use branches::{Unreached, lcov_of_model};
pub use coverage::{Gaps, LCOV_FILE, lcov};
pub use describe::{describe, unlisted_note};
// TEMPORARY ALIAS
pub use details::{Details, error_line, headline, paint};
pub use drawing::Drawing;
pub use event::{Decided, Event, Mark};
pub use folds::Folds;
#[allow(unused_imports)]
pub use hackbuild_project::verdict::Judgement as Description;
pub use human::{Human, Stream, Style, progress_bar};
pub use json::Json;
pub use junit::Junit;
use parking_lot::Mutex;
pub use summary::{Sample, Summary};
pub use tally::{Ending, Expected, Tally};

/// Shows events in one form.
pub trait Sink: Send {
    /// The events are written out before this returns.
    fn show(&mut self, events: &[Event]) -> io::Result<()>;
}

/// Hands each event to every sink, one thread at a time.
pub struct Reporter {
    sinks: Mutex<Vec<Box<dyn Sink>>>,
    failure: Mutex<Option<io::Error>>,
}

impl Reporter {
    pub fn new(sinks: Vec<Box<dyn Sink>>) -> Self {
        Self {
            sinks: Mutex::new(sinks),
            failure: Mutex::default(),
        }
    }

    /// Returns false once a sink has failed. The others still get everything.
    pub fn emit(&self, events: &[Event]) -> bool {
        self.sinks.lock().retain_mut(|sink| {
            sink.show(events)
                .map_err(|error| *self.failure.lock() = Some(error))
                .is_ok()
        });
        self.failure.lock().is_none()
    }

    /// The error of a sink that failed, such as a closed pipe.
    pub fn check(&self) -> io::Result<()> {
        self.failure.lock().take().map_or(Ok(()), Err)
    }
}

impl hackbuild_toolchain::Progress for Reporter {
    fn note(&self, message: &str) {
        self.emit(&[Event::Note { message }]);
    }

    fn process_started(&self) {}
}
