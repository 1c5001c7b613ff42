//! Measures time for timeouts, without counting the time for which the process was suspended.
//!
//! A process cannot catch SIGSTOP, and can only notice afterwards that time has passed. So while
//! any stopwatch exists, a thread reads the clock at short intervals, and a long gap between two
//! readings is treated as a suspension.

use std::sync::Once;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

const BEAT: Duration = Duration::from_millis(20);
/// The time between two readings counts for at most this much.
const LONGEST_GAP: Duration = Duration::from_millis(100);

static CLOCK: Mutex<RunningTime> = Mutex::new(RunningTime::new());
static FIRST_STARTED: Condvar = Condvar::new();

/// Counts the time in which hackbuild was able to run. A suspension adds a tenth of a second at
/// most.
pub struct Stopwatch {
    started: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        static BEATING: Once = Once::new();
        BEATING.call_once(|| drop(std::thread::spawn(beat)));
        let mut clock = CLOCK.lock();
        clock.stopwatches += 1;
        if clock.stopwatches == 1 {
            FIRST_STARTED.notify_one();
        }
        Self {
            started: clock.read(Instant::now()),
        }
    }

    pub fn elapsed(&self) -> Duration {
        CLOCK.lock().read(Instant::now()) - self.started
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        CLOCK.lock().stopwatches -= 1;
    }
}

/// Reads the clock at every beat. The thread blocks while there is no stopwatch, so an idle `watch`
/// uses no CPU time.
fn beat() {
    loop {
        std::thread::sleep(BEAT);
        let mut clock = CLOCK.lock();
        FIRST_STARTED.wait_while(&mut clock, |clock| clock.stopwatches == 0);
        clock.read(Instant::now());
    }
}

struct RunningTime {
    counted: Duration,
    last_read: Option<Instant>,
    stopwatches: usize,
}

impl RunningTime {
    const fn new() -> Self {
        Self {
            counted: Duration::ZERO,
            last_read: None,
            stopwatches: 0,
        }
    }

    fn read(&mut self, now: Instant) -> Duration {
        if let Some(last_read) = self.last_read.replace(now) {
            self.counted += (now - last_read).min(LONGEST_GAP);
        }
        self.counted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beats_count_in_full_and_a_suspension_hardly() {
        let mut clock = RunningTime::new();
        let start = Instant::now();
        let hour = Duration::from_hours(1);
        let readings = [Duration::ZERO, BEAT, BEAT * 2, hour, hour + BEAT]
            .map(|time| clock.read(start + time));
        assert_eq!(
            readings,
            [
                Duration::ZERO,
                BEAT,
                BEAT * 2,
                BEAT * 2 + LONGEST_GAP,
                BEAT * 3 + LONGEST_GAP
            ]
        );
    }

    #[test]
    fn the_clock_runs_while_nobody_reads_a_stopwatch() {
        let stopwatch = Stopwatch::start();
        let started = Instant::now();
        while CLOCK.lock().counted < stopwatch.started + LONGEST_GAP * 2 {
            assert!(
                started.elapsed() < Duration::from_mins(2),
                "nothing reads the clock"
            );
            std::thread::sleep(BEAT);
        }
        assert!(stopwatch.elapsed() >= LONGEST_GAP * 2);
    }
}
