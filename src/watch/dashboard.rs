//! The terminal under `watch`: takes it over, draws the [`Screen`], reads keys, and gives it back.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use crossterm::event::{self, KeyCode, KeyModifiers};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use parking_lot::Mutex;

use super::screen::{Key, Screen};
use crate::report::{Details, Event, Sink};
use crate::session::Message;
use hackbuild_engine::sys::{self, Suspension};

/// The pause after a few pictures in a row, so that a thousand verdicts do not make a thousand of them.
const FRAME: Duration = Duration::from_millis(15);
/// Enough for one save's verdicts to be marked as stale and then replaced, with no pause between.
const PICTURES_AT_ONCE: u32 = 3;

/// Restores the terminal when dropped.
pub struct Dashboard(Handle);

#[derive(Clone)]
struct Handle {
    /// `None` once the terminal is given back.
    screen: Arc<Mutex<Option<Screen>>>,
    /// Whether the terminal is taken over. It changes only under the lock of `screen`.
    is_shown: Arc<AtomicBool>,
    redraw: SyncSender<()>,
}

impl Dashboard {
    pub fn open(details: Details, lists_all: bool, messages: Sender<Message>) -> io::Result<Self> {
        let (redraw, redraws) = sync_channel(1);
        let screen = Arc::new(Mutex::new(Some(Screen::new(details, lists_all))));
        let handle = Handle {
            screen,
            is_shown: Arc::default(),
            redraw,
        };
        let dashboard = Self(handle.clone());
        let listener = handle.clone();
        sys::on_suspension(move |suspension| match suspension {
            Suspension::Begins => listener.leave_terminal(),
            // If the terminal has gone, reading a key says so.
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

impl Handle {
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
            in_a_row = if last.elapsed() > FRAME * 2 {
                1
            } else {
                in_a_row + 1
            };
            last = Instant::now();
            if in_a_row >= PICTURES_AT_ONCE {
                std::thread::sleep(FRAME);
            }
        }
    }

    /// Returns whether there may be more pictures.
    fn paint(&self) -> bool {
        match self.screen.lock().as_mut() {
            Some(screen) if self.is_shown.load(Ordering::Relaxed) => draw(screen).is_ok(),
            Some(_) => true,
            None => false,
        }
    }
}

impl Sink for Handle {
    fn show(&mut self, events: &[Event]) -> io::Result<()> {
        let mut has_changed = false;
        if let Some(screen) = self.screen.lock().as_mut() {
            events
                .iter()
                .for_each(|event| has_changed |= screen.update(event));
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
    let mut picture = Vec::new();
    // One column is kept free: a line that fills the last would be cut by the clearing after it.
    for (row, line) in (0..height).zip(screen.lines(usize::from(width) - 1, height.into())) {
        queue!(picture, cursor::MoveTo(0, row))?;
        let line = if plain {
            anstream::adapter::strip_str(&line).to_string()
        } else {
            line
        };
        picture.extend(line.as_bytes());
        queue!(picture, Clear(ClearType::UntilNewLine))?;
    }
    queue!(picture, Clear(ClearType::FromCursorDown))?;
    let mut stdout = io::stdout().lock();
    stdout.write_all(&picture)?;
    stdout.flush()
}

fn read_keys(handle: &Handle, messages: &Sender<Message>) {
    loop {
        let message = match event::read() {
            Ok(event::Event::Key(key)) if key.is_press() => {
                match (key.code, key.modifiers == KeyModifiers::CONTROL) {
                    // In raw mode, Ctrl-C and Ctrl-Z are keys like any other.
                    (KeyCode::Char('c'), true) => Message::Quit(130),
                    (KeyCode::Char('z'), true) if cfg!(unix) => {
                        // First, because the shell takes the terminal as soon as a script around hackbuild stops.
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
            // The terminal has gone.
            Err(_) => return drop(messages.send(Message::Quit(130))),
        };
        let _ = messages.send(message);
    }
}
