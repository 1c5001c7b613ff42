//! A clock that is passed in, so that tests can set the time.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Milliseconds since 1970.
pub type Time = u64;

#[derive(Clone)]
pub struct Clock(pub(super) Arc<dyn Fn() -> Time + Send + Sync>);

impl Clock {
    pub fn system() -> Self {
        Self(Arc::new(|| time(SystemTime::now())))
    }

    pub fn now(&self) -> Time {
        self.0()
    }
}

pub fn time(moment: SystemTime) -> Time {
    moment
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as Time)
}

pub fn moment(time: Time) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(time)
}
