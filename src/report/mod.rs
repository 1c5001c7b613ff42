//! Everything that hackbuild says about a round of tests.
//!
//! The pipeline gives the result of a test as data. [`describe`] puts that result into words, and
//! [`Tally`] counts it and sends it on as an [`Event`]. The [`Reporter`] hands each event to every
//! [`Sink`]: [`Human`] writes text for a terminal, [`Json`] writes JSON lines, and [`Junit`] writes
//! an XML file.

mod branches;
mod course_overview;
mod coverage;
mod describe;
mod described_result;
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
pub use describe::{describe, live_fault, unlisted_note};
pub use described_result::{DescribedResult, ErrorCause, Repeat, VmCommand, WriteRecord};
pub use details::{Details, error_line, headline, paint};
pub use drawing::Drawing;
pub use event::{Annotation, Decided, Event};
pub use folds::Folds;
pub use human::{Human, Stream, Style, progress_bar};
pub use json::Json;
pub use junit::Junit;
use parking_lot::Mutex;
pub use summary::{Sample, Summary};
pub use tally::{Ending, Expected, Tally};

/// Shows events in one form.
pub trait Sink: Send {
    /// Shows the events. They have been written out by the time that this returns.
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

    /// Returns false if any sink has failed. A sink that fails is dropped, and the other sinks
    /// still get every event.
    pub fn emit(&self, events: &[Event]) -> bool {
        self.sinks
            .lock()
            .retain_mut(|sink| match sink.show(events) {
                Ok(()) => true,
                Err(error) => {
                    *self.failure.lock() = Some(error);
                    false
                }
            });
        self.failure.lock().is_none()
    }

    /// Returns the error of a sink that has failed, for example because its pipe was closed.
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
