//! A long-lived process that reads commands from one pipe and answers on another.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::{INPUT, MAX_OUTPUT};
use crate::digest::Blob;
use crate::store::Scratch;
use crate::sys::{self, Finished};
use crate::{files, text};

/// A process whose input is closed exits by itself, and so do the children that it forked. If it
/// has not exited after this long, it is killed.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

pub struct InteractiveProcess {
    answers: PipeReader,
    /// The process's standard input, and a channel to the supervisor thread. Dropping both asks the
    /// process to exit. A message on the channel kills it at once.
    open: Option<(PipeWriter, Sender<()>)>,
    supervisor: Option<JoinHandle<io::Result<Finished>>>,
    folder: PathBuf,
}

impl InteractiveProcess {
    /// Starts the executable `runner` in a fresh folder that holds `input` as the file [`INPUT`].
    /// The first byte on its standard input is a newline.
    pub fn start(scratch: &Scratch, runner: &Blob, input: &Blob) -> io::Result<Self> {
        let folder = scratch.fresh_path()?;
        files::write_new(&folder.join(INPUT), input.bytes())?;
        Self::start_in(folder, &scratch.runner(runner)?, b'\n')
    }

    /// Starts a built-in executable as a fork server, which the first byte `f` asks for.
    pub(super) fn fork_server(scratch: &Scratch, runner: &Blob) -> io::Result<Self> {
        let folder = scratch.fresh_path()?;
        fs_err::create_dir_all(&folder)?;
        Self::start_in(folder, &scratch.runner(runner)?, b'f')
    }

    fn start_in(folder: PathBuf, runner: &Path, first_byte: u8) -> io::Result<Self> {
        let (stdin, mut commands) = io::pipe()?;
        let (answers, stdout) = io::pipe()?;
        commands.write_all(&[first_byte])?;
        let mut command = Command::new(runner);
        command.env_clear().current_dir(&folder).stdin(stdin);
        let (kill_sender, kill_receiver) = channel();
        let supervisor = std::thread::spawn(move || {
            let deadline = std::cell::OnceCell::new();
            // The supervisor blocks in this callback, so an idle process costs no CPU time.
            let stop = || {
                kill_receiver.recv().is_ok()
                    || Instant::now() > *deadline.get_or_init(|| Instant::now() + GRACE_PERIOD)
            };
            let limits = sys::Limits {
                waits_for_start_byte: false,
                max_output: MAX_OUTPUT,
                timeout: Duration::MAX,
            };
            sys::run_into(&mut command, stdout.into(), &limits, &stop)
        });
        Ok(Self {
            answers,
            open: Some((commands, kill_sender)),
            supervisor: Some(supervisor),
            folder,
        })
    }

    /// Sends `command`, and reads an answer that is `bytes` long.
    pub fn ask(&mut self, command: &[u8], bytes: usize) -> io::Result<Vec<u8>> {
        if self.send(command).is_ok()
            && let Ok(answer) = self.receive(bytes)
        {
            return Ok(answer);
        }
        let mut message = "the runner has crashed".to_owned();
        if let Some(finished) = self.end()? {
            message += &text::last_lines(&text::decode(&finished.stderr));
        }
        Err(io::Error::other(message))
    }

    pub(super) fn send(&mut self, command: &[u8]) -> io::Result<()> {
        let (commands, _) = self.open.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        commands.write_all(command)
    }

    pub(super) fn receive(&mut self, bytes: usize) -> io::Result<Vec<u8>> {
        let mut answer = vec![0; bytes];
        self.answers.read_exact(&mut answer).map(|()| answer)
    }

    /// Returns whether an answer starts to arrive, or the process exits, within `timeout`.
    pub(super) fn is_readable_within(&self, timeout: Duration) -> io::Result<bool> {
        sys::is_readable_within(&self.answers, timeout)
    }

    pub(super) fn kill(self) -> io::Result<Finished> {
        if let Some((_, kill_sender)) = &self.open {
            // Sending fails only if the process has already exited.
            let _ = kill_sender.send(());
        }
        self.wait()
    }

    pub(super) fn wait(mut self) -> io::Result<Finished> {
        self.end()?
            .ok_or_else(|| io::Error::other("the runner has ended"))
    }

    fn end(&mut self) -> io::Result<Option<Finished>> {
        self.open = None;
        self.supervisor
            .take()
            .map(|supervisor| supervisor.join().expect("the supervisor does not panic"))
            .transpose()
    }
}

impl Drop for InteractiveProcess {
    fn drop(&mut self) {
        let _ = self.end();
        let _ = files::remove(&self.folder);
    }
}
