//! Taking the terminal over, and giving it back whatever happens.

use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event, KeyEventKind, MouseEventKind};
use ratatui::crossterm::{cursor, execute, terminal};
use rustix::stdio::{stderr, stdout};

use crate::error::Result;
use crate::process;

/// How long a wait for a key may keep news from being shown.
const INTERVAL: Duration = Duration::from_millis(50);

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The whole terminal, until this is dropped.
pub(super) struct Screen(Terminal<CrosstermBackend<BufWriter<File>>>);

/// The picker's standard output may be a pipe that waits for its answer.
fn display() -> io::Result<File> {
    Ok(if rustix::termios::isatty(stdout()) { stdout() } else { stderr() }.try_clone_to_owned()?.into())
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst)
        && let Ok(mut display) = display()
    {
        let _ = execute!(
            display,
            event::DisableMouseCapture,
            event::DisableBracketedPaste,
            terminal::LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}

impl Screen {
    pub(super) fn take() -> Result<Screen> {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| {
            process::before_hang_up_or_quit(give_back);
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                give_back();
                report(panic);
                // Otherwise, after a panic in another thread, this one would go on drawing.
                std::process::abort();
            }));
        });
        let screen = Screen(Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, display()?)))?);
        IS_TAKEN.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()?;
        let clear = terminal::Clear(terminal::ClearType::All);
        execute!(
            display()?,
            terminal::EnterAlternateScreen,
            clear,
            event::EnableMouseCapture,
            event::EnableBracketedPaste
        )?;
        Ok(screen)
    }

    pub(super) fn draw(&mut self, draw: impl FnOnce(&mut ratatui::Frame)) -> Result<()> {
        Ok(self.0.draw(draw).map(drop)?)
    }

    /// Waits a moment for something that the user has done.
    pub(super) fn next_event(&self) -> Result<Option<Event>> {
        let is_noise = |event: &Event| match event {
            Event::Key(key) => key.kind == KeyEventKind::Release,
            Event::Mouse(mouse) => {
                matches!(mouse.kind, MouseEventKind::Moved | MouseEventKind::Drag(_) | MouseEventKind::Up(_))
            }
            _ => false,
        };
        Ok(if event::poll(INTERVAL)? { Some(event::read()?).filter(|event| !is_noise(event)) } else { None })
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}
