//! A runner that stays, and answers commands on a pipe.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::MOST_OUTPUT;
use crate::digest::Blob;
use crate::store::Scratch;
use crate::sys::{self, Finished};
use crate::{files, text};

/// A runner whose input is closed ends by itself, and its copies with it. After this long it is killed.
const GRACE: Duration = Duration::from_secs(1);

pub struct Conversation {
    answers: PipeReader,
    /// Dropping these ends it.
    open: Option<(PipeWriter, Sender<()>)>,
    keeper: Option<JoinHandle<io::Result<Finished>>>,
    folder: PathBuf,
}

impl Conversation {
    pub fn start(scratch: &Scratch, runner: &Blob, input: &Blob) -> io::Result<Self> {
        let folder = scratch.fresh_path()?;
        let path = folder.join(format!("live{}", std::env::consts::EXE_SUFFIX));
        files::write_new(&path, runner.bytes())?;
        files::write_new(&folder.join("input"), input.bytes())?;
        sys::make_executable(&path)?;
        let ((stdin, mut commands), (answers, stdout)) = (io::pipe()?, io::pipe()?);
        commands.write_all(b"\n")?;
        let mut command = Command::new(path);
        command.env_clear().current_dir(&folder).stdin(stdin);
        let (alive, ended) = channel();
        let keeper = std::thread::spawn(move || {
            let deadline = std::cell::OnceCell::new();
            // It sleeps in here, so that a paused run costs nothing.
            let stop = || ended.recv().is_err() && Instant::now() > *deadline.get_or_init(|| Instant::now() + GRACE);
            let limits = sys::Limits { awaits_go: false, most_output: MOST_OUTPUT, timeout: Duration::MAX };
            sys::run_into(&mut command, stdout.into(), &limits, &stop)
        });
        Ok(Self { answers, open: Some((commands, alive)), keeper: Some(keeper), folder })
    }

    /// Sends `command`, and reads an answer of that many bytes.
    pub fn ask(&mut self, command: &[u8], bytes: usize) -> io::Result<Vec<u8>> {
        let mut answer = vec![0; bytes];
        let (commands, _) = self.open.as_mut().ok_or_else(|| io::Error::other("the runner has ended"))?;
        match commands.write_all(command).and_then(|()| self.answers.read_exact(&mut answer)) {
            Ok(()) => Ok(answer),
            Err(_) => {
                let said = self.end()?.map(|finished| text::last_lines(&text::decode(&finished.stderr)));
                Err(io::Error::other(format!("the runner has crashed{}", said.unwrap_or_default())))
            }
        }
    }

    fn end(&mut self) -> io::Result<Option<Finished>> {
        self.open = None;
        self.keeper.take().map(|keeper| keeper.join().expect("it does not panic")).transpose()
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.end();
        let _ = files::remove(&self.folder);
    }
}
