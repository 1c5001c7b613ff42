//! Drives the terminal for `watch`: enters the alternate screen, draws the [`Screen`], reads keys,
//! and restores the terminal on exit.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use crossterm::event::{self, KeyCode, KeyModifiers};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use hackbuild_engine::sys::{self, Suspension};
use parking_lot::Mutex;

use super::screen::{Key, Screen};
use crate::report::{Details, Event, Sink};
use crate::session::Message;

/// The pause after a few frames in a row, so that a thousand verdicts do not cause a thousand
/// redraws.
const FRAME_PAUSE: Duration = Duration::from_millis(15);
/// This many frames are drawn with no pause between them. That is enough for the verdicts of one
/// save to be marked as stale and then replaced.
const FRAMES_WITHOUT_PAUSE: u32 = 3;

/// Restores the terminal when dropped.
pub struct Dashboard(SharedScreen);

#[derive(Clone)]
struct SharedScreen {
    /// This is `None` once the dashboard has been dropped.
    screen: Arc<Mutex<Option<Screen>>>,
    /// Whether the alternate screen is shown. This changes only while `screen` is locked.
    is_shown: Arc<AtomicBool>,
    redraw: SyncSender<()>,
}

impl Dashboard {
    pub fn open(details: Details, lists_all: bool, messages: Sender<Message>) -> io::Result<Self> {
        let (redraw, redraws) = sync_channel(1);
        let screen = Arc::new(Mutex::new(Some(Screen::new(details, lists_all))));
        let handle = SharedScreen {
            screen,
            is_shown: Arc::default(),
            redraw,
        };
        let dashboard = Self(handle.clone());
        let listener = handle.clone();
        sys::on_suspension(move |suspension| match suspension {
            Suspension::Begins => listener.leave_terminal(),
            // An error is ignored here. If the terminal has been closed, reading a key fails too,
            // and that ends `watch`.
            Suspension::Ended => drop(listener.take_terminal()),
        });
        handle.take_terminal()?;
        let painter = handle.clone();
        std::thread::spawn(move || painter.paint_on_request(&redraws));
        std::thread::spawn(move || read_keys(&handle, &messages));
        Ok(dashboard)
    }

    pub fn sink(&self) -> Box<dyn Sink> {
        Box::new(self.0.clone())
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let screen = self.0.screen.lock().take();
        self.0.leave_terminal();
        if let Some(summary) = screen.as_ref().and_then(Screen::last_summary) {
            let _ = writeln!(anstream::stdout(), "{}", summary.painted());
        }
    }
}

impl SharedScreen {
    fn take_terminal(&self) -> io::Result<()> {
        let screen = self.screen.lock();
        if screen.is_some() && !self.is_shown.swap(true, Ordering::Relaxed) {
            terminal::enable_raw_mode()?;
            execute!(io::stdout(), EnterAlternateScreen, cursor::Hide)?;
            let _ = self.redraw.try_send(());
        }
        Ok(())
    }

    fn leave_terminal(&self) {
        let _nothing_is_drawn = self.screen.lock();
        if self.is_shown.swap(false, Ordering::Relaxed) {
            let _ = execute!(io::stdout(), cursor::Show, LeaveAlternateScreen);
            let _ = terminal::disable_raw_mode();
        }
    }

    fn press(&self, code: KeyCode) {
        let key = match code {
            KeyCode::Up | KeyCode::Char('k') => Key::Up,
            KeyCode::Down | KeyCode::Char('j') => Key::Down,
            KeyCode::PageUp => Key::PageUp,
            KeyCode::PageDown | KeyCode::Char(' ') => Key::PageDown,
            KeyCode::Home => Key::Home,
            KeyCode::End => Key::End,
            KeyCode::Char('v') => Key::ListAll,
            _ => return,
        };
        if let Some(screen) = self.screen.lock().as_mut() {
            screen.press(key);
        }
        let _ = self.redraw.try_send(());
    }

    fn paint_on_request(&self, redraws: &Receiver<()>) {
        let mut in_a_row = 0;
        let mut last = Instant::now();
        while redraws.recv().is_ok() && self.paint() {
            in_a_row = if last.elapsed() > FRAME_PAUSE * 2 {
                1
            } else {
                in_a_row + 1
            };
            last = Instant::now();
            if in_a_row >= FRAMES_WITHOUT_PAUSE {
                std::thread::sleep(FRAME_PAUSE);
            }
        }
    }

    /// Draws one frame, and returns whether drawing should go on.
    fn paint(&self) -> bool {
        match self.screen.lock().as_mut() {
            Some(screen) if self.is_shown.load(Ordering::Relaxed) => draw(screen).is_ok(),
            Some(_) => true,
            None => false,
        }
    }
}

impl Sink for SharedScreen {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        let mut has_changed = false;
        if let Some(screen) = self.screen.lock().as_mut() {
            for event in events {
                has_changed |= screen.update(event);
            }
        }
        if has_changed {
            // If this fails, a redraw is waiting already.
            let _ = self.redraw.try_send(());
        }
        Ok(())
    }
}

fn draw(screen: &mut Screen) -> io::Result<()> {
    let (width, height) = terminal::size()
        .ok()
        .filter(|size| size.0 > 0)
        .unwrap_or((80, 24));
    let plain = anstream::AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never;
    let mut frame = Vec::new();
    // The last column is kept free, because clearing the rest of a full line would erase its last
    // character.
    for (row, line) in (0..height).zip(screen.lines(usize::from(width) - 1, height.into())) {
        queue!(frame, cursor::MoveTo(0, row))?;
        let line = if plain {
            anstream::adapter::strip_str(&line).to_string()
        } else {
            line
        };
        frame.extend(line.as_bytes());
        queue!(frame, Clear(ClearType::UntilNewLine))?;
    }
    queue!(frame, Clear(ClearType::FromCursorDown))?;
    let mut stdout = io::stdout().lock();
    stdout.write_all(&frame)?;
    stdout.flush()
}

fn read_keys(handle: &SharedScreen, messages: &Sender<Message>) {
    loop {
        let message = match event::read() {
            Ok(event::Event::Key(key)) if key.is_press() => {
                match (key.code, key.modifiers == KeyModifiers::CONTROL) {
                    // In raw mode, Ctrl-C and Ctrl-Z are keys like any other.
                    (KeyCode::Char('c'), true) => Message::Quit(130),
                    (KeyCode::Char('z'), true) if cfg!(unix) => {
                        // The terminal is restored first, because the shell takes it back as soon
                        // as a script that wraps hackbuild stops.
                        handle.leave_terminal();
                        sys::suspend_job();
                        continue;
                    }
                    (KeyCode::Char('q'), false) | (KeyCode::Char('d'), true) => Message::Quit(0),
                    (KeyCode::Char('r') | KeyCode::Enter, false) => Message::Rerun,
                    (code, _) => {
                        handle.press(code);
                        continue;
                    }
                }
            }
            Ok(_) => {
                let _ = handle.redraw.try_send(());
                continue;
            }
            // The terminal has been closed.
            Err(_) => return drop(messages.send(Message::Quit(130))),
        };
        let _ = messages.send(message);
    }
}
