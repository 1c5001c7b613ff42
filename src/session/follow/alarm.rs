//! Makes an event of the passing of time, so that nobody has to wait for a moment at which nothing may be due.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Instant;

/// Dropping it ends its thread.
pub struct Alarm(Sender<Instant>);

impl Alarm {
    pub fn new(ring: impl Fn() + Send + 'static) -> Self {
        let (sender, settings) = channel::<Instant>();
        std::thread::spawn(move || {
            while let Ok(mut moment) = settings.recv() {
                loop {
                    match settings.recv_timeout(moment.saturating_duration_since(Instant::now())) {
                        Ok(another) => moment = another,
                        Err(RecvTimeoutError::Timeout) => break ring(),
                        Err(RecvTimeoutError::Disconnected) => return,
                    }
                }
            }
        });
        Self(sender)
    }

    /// It rings once, at `moment`, and not at any moment that was set before.
    pub fn set(&self, moment: Instant) {
        let _ = self.0.send(moment);
    }
}
