//! A timer that calls a function on its own thread. The follower's periodic checks arrive as
//! ordinary events this way, so the owner of the follower needs no timeout for them.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Instant;

/// Dropping the timer ends its thread.
pub struct Timer(Sender<Instant>);

impl Timer {
    pub fn new(on_expiry: impl Fn() + Send + 'static) -> Self {
        let (sender, deadlines) = channel::<Instant>();
        std::thread::spawn(move || {
            while let Ok(mut moment) = deadlines.recv() {
                loop {
                    match deadlines.recv_timeout(moment.saturating_duration_since(Instant::now())) {
                        Ok(new_moment) => moment = new_moment,
                        Err(RecvTimeoutError::Timeout) => break on_expiry(),
                        Err(RecvTimeoutError::Disconnected) => return,
                    }
                }
            }
        });
        Self(sender)
    }

    /// Makes the timer expire once, at `moment`. This replaces any time that was set before.
    pub fn set(&self, moment: Instant) {
        let _ = self.0.send(moment);
    }
}
