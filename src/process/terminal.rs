//! Terminals: a new one for a child, and the user's own without its line editing.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{self, OpenptFlags};
use rustix::stdio::stdout;
use rustix::termios::{self, OptionalActions, Termios, Winsize};
use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};

/// In characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Size {
    pub(crate) columns: u16,
    pub(crate) rows: u16,
}

impl Size {
    /// The usual size, if `terminal` is none or does not tell.
    pub(crate) fn of(terminal: impl AsFd) -> Size {
        let known = termios::tcgetwinsize(terminal).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
        known.map_or(Size { columns: 80, rows: 24 }, |size| Size { columns: size.ws_col, rows: size.ws_row })
    }
}

/// A pseudo-terminal. Holding the child's side too keeps it open between two children.
pub(crate) struct Pty {
    /// Reads what the child shows, and takes what is typed.
    pub(crate) outside: File,
    inside: OwnedFd,
}

fn is_readable(end: impl AsFd, within: Option<&Timespec>) -> bool {
    poll(&mut [PollFd::new(&end, PollFlags::IN)], within).is_ok_and(|ready| ready > 0)
}

impl Pty {
    pub(crate) fn open(size: Size) -> Result<Pty> {
        let open = || -> io::Result<Pty> {
            let outside = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
            fcntl_setfd(&outside, FdFlags::CLOEXEC)?;
            pty::grantpt(&outside).and_then(|()| pty::unlockpt(&outside))?;
            let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
            let inside = rustix::fs::open(pty::ptsname(&outside, Vec::new())?, flags, Mode::empty())?;
            Ok(Pty { outside: outside.into(), inside })
        };
        open().context("cannot open a terminal").inspect(|pty| pty.resize(size))
    }

    pub(crate) fn resize(&self, size: Size) {
        let size = Winsize { ws_col: size.columns, ws_row: size.rows, ws_xpixel: 0, ws_ypixel: 0 };
        let _ = termios::tcsetwinsize(&self.inside, size);
    }

    pub(crate) fn show(&self, text: &str) {
        let _ = rustix::io::write(&self.inside, text.as_bytes());
    }

    /// Whether the child gets whole lines, and not each key.
    pub(crate) fn collects_lines(&self) -> bool {
        termios::tcgetattr(&self.inside).is_ok_and(|modes| modes.local_modes.contains(termios::LocalModes::ICANON))
    }

    /// Whether something was typed that the child could read, and has not.
    pub(crate) fn has_unread_keys(&self) -> bool {
        is_readable(&self.inside, Some(&Timespec::default()))
    }

    /// Waits up to `within` for the child to show something, or with `None` for as long as that takes.
    pub(crate) fn has_output(&self, within: Option<&Timespec>) -> bool {
        is_readable(&self.outside, within)
    }

    /// Makes it the child's own terminal, in a new session.
    pub(crate) fn give_to(&self, command: &mut Command, as_input_too: bool) -> Result<()> {
        command.stdout(self.inside.try_clone()?).stderr(self.inside.try_clone()?);
        if as_input_too {
            command.stdin(self.inside.try_clone()?);
        }
        let take = || rustix::process::setsid().and_then(|_| rustix::process::ioctl_tiocsctty(stdout()));
        // SAFETY: both calls are async-signal-safe, and the closure allocates nothing.
        unsafe { command.pre_exec(move || take().map_err(io::Error::from)) };
        Ok(())
    }
}

/// Until this is dropped, each key reaches this process as it is pressed, Ctrl-C too.
pub(crate) struct RawMode(Termios);

impl RawMode {
    pub(crate) fn begin() -> Result<RawMode> {
        let before = termios::tcgetattr(rustix::stdio::stdin()).context("standard input is no terminal")?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(rustix::stdio::stdin(), OptionalActions::Now, &raw)?;
        Ok(RawMode(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(rustix::stdio::stdin(), OptionalActions::Flush, &self.0);
    }
}
