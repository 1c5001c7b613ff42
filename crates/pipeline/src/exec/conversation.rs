//! A runner that stays, and answers commands on a pipe.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::{INPUT, MOST_OUTPUT};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::files;
use hackbuild_engine::store::Scratch;
use hackbuild_engine::sys::{self, Finished};
use hackbuild_engine::text;

/// A runner whose input is closed ends by itself, and its copies with it. After this long it is killed.
const GRACE: Duration = Duration::from_secs(1);

pub struct Conversation {
    answers: PipeReader,
    /// Dropping these ends it, and a message kills it.
    open: Option<(PipeWriter, Sender<()>)>,
    keeper: Option<JoinHandle<io::Result<Finished>>>,
    folder: PathBuf,
}

impl Conversation {
    /// A live run of `input`.
    pub fn start(scratch: &Scratch, runner: &Blob, input: &Blob) -> io::Result<Self> {
        let folder = scratch.fresh_path()?;
        files::write_new(&folder.join(INPUT), input.bytes())?;
        Self::start_in(folder, runner, b'\n')
    }

    /// The built-in runner, as a fork server.
    pub(super) fn forking(scratch: &Scratch, runner: &Blob) -> io::Result<Self> {
        Self::start_in(scratch.fresh_path()?, runner, b'f')
    }

    fn start_in(folder: PathBuf, runner: &Blob, first_byte: u8) -> io::Result<Self> {
        let path = folder.join(format!("runner{}", std::env::consts::EXE_SUFFIX));
        files::write_new(&path, runner.bytes())?;
        sys::make_executable(&path)?;
        let ((stdin, mut commands), (answers, stdout)) = (io::pipe()?, io::pipe()?);
        commands.write_all(&[first_byte])?;
        let mut command = Command::new(path);
        command.env_clear().current_dir(&folder).stdin(stdin);
        let (alive, ended) = channel();
        let keeper = std::thread::spawn(move || {
            let deadline = std::cell::OnceCell::new();
            // It sleeps in here, so that a paused run costs nothing.
            let stop = || {
                ended.recv().is_ok()
                    || Instant::now() > *deadline.get_or_init(|| Instant::now() + GRACE)
            };
            let limits = sys::Limits {
                awaits_go: false,
                most_output: MOST_OUTPUT,
                timeout: Duration::MAX,
            };
            sys::run_into(&mut command, stdout.into(), &limits, &stop)
        });
        Ok(Self {
            answers,
            open: Some((commands, alive)),
            keeper: Some(keeper),
            folder,
        })
    }

    /// Sends `command`, and reads an answer of that many bytes.
    pub fn ask(&mut self, command: &[u8], bytes: usize) -> io::Result<Vec<u8>> {
        self.send(command)
            .and_then(|()| self.receive(bytes))
            .or_else(|_| {
                let said = self
                    .end()?
                    .map(|finished| text::last_lines(&text::decode(&finished.stderr)));
                Err(io::Error::other(format!(
                    "the runner has crashed{}",
                    said.unwrap_or_default()
                )))
            })
    }

    pub(super) fn send(&mut self, command: &[u8]) -> io::Result<()> {
        let (commands, _) = self.open.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        commands.write_all(command)
    }

    pub(super) fn receive(&mut self, bytes: usize) -> io::Result<Vec<u8>> {
        let mut answer = vec![0; bytes];
        self.answers.read_exact(&mut answer).map(|()| answer)
    }

    /// Whether an answer begins in that time, or the runner ends.
    pub(super) fn speaks_within(&self, patience: Duration) -> io::Result<bool> {
        sys::is_readable_within(&self.answers, patience)
    }

    pub(super) fn kill(self) -> io::Result<Finished> {
        if let Some((_, keeper)) = &self.open {
            // The only error is that the runner has ended already.
            let _ = keeper.send(());
        }
        self.wait()
    }

    pub(super) fn wait(mut self) -> io::Result<Finished> {
        self.end()?
            .ok_or_else(|| io::Error::other("the runner has ended"))
    }

    fn end(&mut self) -> io::Result<Option<Finished>> {
        self.open = None;
        self.keeper
            .take()
            .map(|keeper| keeper.join().expect("it does not panic"))
            .transpose()
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.end();
        let _ = files::remove(&self.folder);
    }
}
