//! Runs a built-in executable by forking a long-lived server process, which takes a fifth of the
//! time of starting a new process. Such an executable opens no file, so a run needs no folder of
//! its own.
//!
//! A request is the length of the input, followed by the input. An answer is the exit status, the
//! lengths of standard output, standard error and the trace, and then those three. Each number is a
//! `u64` in the machine's byte order.

use std::io;
use std::time::Duration;

use parking_lot::Mutex;

use super::InteractiveProcess;
use crate::digest::{Blob, Digest};
use crate::store::Scratch;
use crate::sys::{End, Finished, Stopwatch, TICK};

/// The idle fork servers, each with the digest of its executable.
#[derive(Default)]
pub struct ForkServers(Mutex<Vec<(Digest, InteractiveProcess)>>);

pub(super) struct ForkRequest<'a> {
    pub runner: &'a Blob,
    pub input: &'a Blob,
    pub timeout: Duration,
    pub stop: &'a dyn Fn() -> bool,
}

impl ForkServers {
    /// Returns the finished process and its trace. If the forked child does not answer, its server
    /// is killed, and the next run starts a new server.
    pub(super) fn run(
        &self,
        scratch: &Scratch,
        request: &ForkRequest,
    ) -> io::Result<(Finished, Vec<u8>)> {
        let mut server = match self.take(request.runner) {
            Some(server) => server,
            None => InteractiveProcess::fork_server(scratch, request.runner)?,
        };
        match ask(&mut server, request) {
            Ok(Ok(answer)) => {
                self.0.lock().push((request.runner.digest(), server));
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

    fn take(&self, runner: &Blob) -> Option<InteractiveProcess> {
        let mut idle = self.0.lock();
        let position = idle
            .iter()
            .rposition(|(digest, _)| *digest == runner.digest())?;
        let (_, server) = idle.remove(position);
        drop(idle);
        // An idle server is readable only if it has died. It is discarded, so that its death does
        // not fail the next run.
        match server.is_readable_within(Duration::ZERO) {
            Ok(false) => Some(server),
            Ok(true) | Err(_) => None,
        }
    }
}

/// Sends a request, and returns either the answer or the reason for giving up on it.
fn ask(
    server: &mut InteractiveProcess,
    request: &ForkRequest,
) -> io::Result<Result<(Finished, Vec<u8>), End>> {
    let stopwatch = Stopwatch::start();
    let input = request.input.bytes();
    server.send(&[&(input.len() as u64).to_ne_bytes(), input].concat())?;
    while !server.is_readable_within(TICK)? {
        if (request.stop)() {
            return Ok(Err(End::Stopped));
        } else if stopwatch.elapsed() > request.timeout {
            return Ok(Err(End::TimedOut));
        }
    }
    let header = server.receive(4 * size_of::<u64>())?;
    let number = |at: usize| u64::from_ne_bytes(header.as_chunks().0[at]);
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
