//! hackbuild on a terminal, which util-linux's `script` provides, and what that terminal shows.

use std::io::Read;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use crate::support::{PATIENCE, Project};

const ROWS: usize = 40;
const COLUMNS: usize = 120;

/// Hangs up when dropped, which ends hackbuild.
pub struct Terminal {
    script: Child,
    chunks: Receiver<Vec<u8>>,
    written: Vec<u8>,
}

impl Terminal {
    pub fn start(project: &Project, arguments: &[&str]) -> Self {
        let hackbuild =
            shlex::try_join([&[env!("CARGO_BIN_EXE_hackbuild")], arguments].concat()).unwrap();
        let mut command = project.command_of("script");
        command.args([
            "-qc",
            &format!("stty rows {ROWS} cols {COLUMNS} && exec {hackbuild}"),
            "/dev/null",
        ]);
        command
            .env("TERM", "xterm")
            .env("SHELL", "/bin/sh")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut script = command
            .spawn()
            .expect("this test needs `script`, from util-linux");
        let mut output = script.stdout.take().unwrap();
        let (sender, chunks) = channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self {
            script,
            chunks,
            written: Vec::new(),
        }
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&str) -> bool) {
        while !holds(&self.screen()) {
            match self.chunks.recv_timeout(PATIENCE) {
                Ok(chunk) => self.written.extend(chunk),
                Err(_) => panic!(
                    "gave up waiting until {what}. The screen shows:\n{}",
                    self.screen().trim_end()
                ),
            }
        }
    }

    /// The text on the screen, as far as it has been read.
    pub fn screen(&self) -> String {
        let mut screen = Screen {
            cells: vec![' '; ROWS * COLUMNS],
            cursor: 0,
        };
        let written = String::from_utf8_lossy(&self.written);
        // What comes before the first control sequence is not part of a full screen.
        for piece in written.split("\x1b[").skip(1) {
            if let Some((end, command)) =
                piece.char_indices().find(|(_, c)| c.is_ascii_alphabetic())
            {
                screen.obey(command, &piece[..end]);
                screen.print(&piece[end + 1..]);
            }
        }
        screen
            .cells
            .chunks(COLUMNS)
            .map(|row| String::from_iter(row).trim_end().to_owned() + "\n")
            .collect()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.script.kill();
        let _ = self.script.wait();
    }
}

struct Screen {
    cells: Vec<char>,
    cursor: usize,
}

impl Screen {
    /// Knows how to move, and to clear the rest of a line or of the screen.
    fn obey(&mut self, command: char, arguments: &str) {
        match command {
            'H' => {
                let (row, column) = arguments.split_once(';').unwrap();
                let from_zero = |number: &str| number.parse::<usize>().unwrap() - 1;
                self.cursor = from_zero(row) * COLUMNS + from_zero(column);
            }
            'K' => self.cells[self.cursor..(self.cursor / COLUMNS + 1) * COLUMNS].fill(' '),
            'J' => self.cells[self.cursor..].fill(' '),
            _ => {}
        }
    }

    fn print(&mut self, text: &str) {
        for character in text.chars() {
            self.cells[self.cursor] = character;
            self.cursor += 1;
        }
    }
}
