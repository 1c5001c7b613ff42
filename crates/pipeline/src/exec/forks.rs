//! Runs of the built-in runner, each in a copy of a process that stays. Copying takes a fifth of the time of starting one.
//! That runner opens no file, so it needs no folder of its own. `runner/forking.h` has the protocol.

use std::io;
use std::time::Duration;

use parking_lot::Mutex;

use super::Conversation;
use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_engine::store::Scratch;
use hackbuild_engine::sys::{End, Finished, Stopwatch, TICK};

/// Those that are idle, each with the digest of its executable.
#[derive(Default)]
pub struct ForkServers(Mutex<Vec<(Digest, Conversation)>>);

pub(super) struct Run<'a> {
    pub runner: &'a Blob,
    pub input: &'a Blob,
    pub timeout: Duration,
    pub stop: &'a dyn Fn() -> bool,
}

impl ForkServers {
    /// Also gives the trace. A server whose copy does not answer is ended, and the next run starts another.
    pub(super) fn run(&self, scratch: &Scratch, run: &Run) -> io::Result<(Finished, Vec<u8>)> {
        let mut server = self
            .take(run.runner)
            .map_or_else(|| Conversation::forking(scratch, run.runner), Ok)?;
        match ask(&mut server, run) {
            Ok(Ok(answer)) => {
                self.0.lock().push((run.runner.digest(), server));
                Ok(answer)
            }
            Ok(Err(end)) => Ok((
                Finished {
                    end,
                    ..server.kill()?
                },
                Vec::new(),
            )),
            // The pipes close only when the server has died.
            Err(_) => Ok((server.wait()?, Vec::new())),
        }
    }

    fn take(&self, runner: &Blob) -> Option<Conversation> {
        let mut idle = self.0.lock();
        let position = idle
            .iter()
            .rposition(|(digest, _)| *digest == runner.digest())?;
        let (_, server) = idle.remove(position);
        drop(idle);
        // One that was killed while it was idle must not cost a test.
        matches!(server.speaks_within(Duration::ZERO), Ok(false)).then_some(server)
    }
}

/// The answer, or why it was not waited for.
fn ask(server: &mut Conversation, run: &Run) -> io::Result<Result<(Finished, Vec<u8>), End>> {
    let (stopwatch, input) = (Stopwatch::start(), run.input.bytes());
    server.send(&[&(input.len() as u64).to_ne_bytes(), input].concat())?;
    while !server.speaks_within(TICK)? {
        if (run.stop)() {
            return Ok(Err(End::Stopped));
        } else if stopwatch.elapsed() > run.timeout {
            return Ok(Err(End::TimedOut));
        }
    }
    let head = server.receive(4 * size_of::<u64>())?;
    let number = |at: usize| u64::from_ne_bytes(head.as_chunks().0[at]);
    let stdout = server.receive(number(1) as usize)?;
    let stderr = server.receive(number(2) as usize)?;
    let trace = server.receive(number(3) as usize)?;
    Ok(Ok((
        Finished {
            end: End::Exited(number(0) as i32),
            stdout,
            stderr,
        },
        trace,
    )))
}
