//! The user's side: this process's terminal shows the worker's, until that ends or the user leaves.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::{stdin, stdout};

use super::frames::Frame;
use super::screen::Screen;
use crate::error::{Context, Result, bail};
use crate::process::Cancel;
use crate::process::terminal::{RawMode, Size};

/// Ctrl-Z, also as kitty's protocol and xterm's spell it. An agent would suspend itself, with no shell to wake it.
const LEAVING: [&[u8]; 4] = [b"\x1a", b"\x1b[122;5u", b"\x1b[122;5:1u", b"\x1b[27;5;122~"];
/// How soon a new size or a signal is noticed.
const INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

/// Why a viewer has returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parting {
    Left,
    WorkerEnded,
}

pub(crate) fn has_terminal() -> bool {
    rustix::termios::isatty(stdin()) && rustix::termios::isatty(stdout())
}

pub(crate) fn view(socket: &Path, cancel: &Cancel, on_title: impl FnMut(&str)) -> Result<Parting> {
    let host = match UnixStream::connect(socket) {
        Err(_) if !socket.exists() => return Ok(Parting::WorkerEnded),
        connected => connected.context("cannot reach the worker's terminal")?,
    };
    let (_critical, _raw) = (cancel.critical_section()?, RawMode::begin()?);
    let size = Size::of(stdout());
    let mut viewer = Viewer { host, size, screen: Screen::new(size)?, display: stdout().try_clone_to_owned()?.into() };
    // What the terminal has shown so far goes into its history.
    write!(viewer.display, "\x1b[0m{}\x1b[H", "\r\n".repeat(size.rows.into()))?;
    let parting = viewer.relay(cancel, on_title);
    viewer.display.write_all(viewer.screen.leave().as_bytes())?;
    parting
}

struct Viewer {
    host: UnixStream,
    size: Size,
    /// Follows the output, so that leaving can undo what that has switched on.
    screen: Screen,
    display: File,
}

impl Viewer {
    fn relay(&mut self, cancel: &Cancel, mut on_title: impl FnMut(&str)) -> Result<Parting> {
        let (mut keyboard, mut keys) = (File::from(stdin().try_clone_to_owned()?), [0; 4096]);
        // A write fails once the host is gone, and then the next read says so.
        let _ = Frame::Size(self.size).write(&self.host);
        while !cancel.is_cancelled() {
            let mut sources = [PollFd::new(&keyboard, PollFlags::IN), PollFd::new(&self.host, PollFlags::IN)];
            let _ = poll(&mut sources, Some(&INTERVAL));
            let [has_keys, has_frame] = sources.map(|source| !source.revents().is_empty());
            if self.size != Size::of(stdout()) {
                self.size = Size::of(stdout());
                self.screen.resize(self.size);
                let _ = Frame::Size(self.size).write(&self.host);
            }
            if has_keys {
                let length = keyboard.read(&mut keys)?;
                let leaves_at = (0..length).find(|&at| LEAVING.iter().any(|key| keys[at..length].starts_with(key)));
                let _ = Frame::Bytes(keys[..leaves_at.unwrap_or(length)].to_vec()).write(&self.host);
                if length == 0 || leaves_at.is_some() {
                    break;
                }
            }
            match has_frame.then(|| Frame::read(&self.host)) {
                Some(Ok(Frame::Bytes(output))) => {
                    self.display.write_all(&output)?;
                    self.screen.feed(&output);
                    self.screen.take_answers();
                }
                Some(Ok(Frame::Title(title))) => on_title(&title),
                Some(Ok(Frame::End)) => return Ok(Parting::WorkerEnded),
                Some(Err(_)) if self.host.peer_addr().is_ok_and(|it| it.as_pathname().is_some_and(Path::exists)) => {
                    bail!("the connection to the worker's terminal is lost");
                }
                Some(Err(_)) => return Ok(Parting::WorkerEnded),
                Some(Ok(Frame::Size(_) | Frame::Unknown)) | None => {}
            }
        }
        Ok(Parting::Left)
    }
}
