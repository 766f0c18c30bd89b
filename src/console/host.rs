//! The supervisor's side: it owns the terminal, passes keys in and output out, and keeps the screen meanwhile.

use std::fs::File;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::Timespec;
use tempfile::TempDir;

use super::frames::Frame;
use super::screen::Screen;
use crate::error::{Context, Result};
use crate::process::terminal::{Pty, Size};
use crate::{files, process, text};

/// A viewer that takes no output for so long is dropped, so that it does not hold the agent up.
const VIEWER_PATIENCE: Duration = Duration::from_secs(5);
/// An Enter that follows text at once is taken for a part of it, and a key that follows Escape for Alt.
const BETWEEN_KEYS: Duration = Duration::from_millis(300);
/// How long an agent may take to read and show boop's keys. A person's keys wait for that too.
const ECHO_PATIENCE: Duration = Duration::from_secs(4);
/// How much is still read once the agent has ended. What it left running may never stop printing.
const LAST_READS: usize = 64;

/// What a terminal that collects lines can hold. On Linux it is four times as much.
const LONGEST_LINE: usize = 1000;

/// A terminal that outlives its viewers.
pub(crate) struct Host {
    shared: Arc<Shared>,
    /// Only for the user, and not in the store: a socket's path has to be short, and a sandbox may read the store.
    directory: TempDir,
}

struct Shared {
    pty: Pty,
    /// Typing blocks while the agent does not read, so one thread does it for all.
    typist: Sender<Typing>,
    is_typing_message: AtomicBool,
    state: Mutex<State>,
}

enum Typing {
    Keys(Vec<u8>),
    /// The agent has to get each part by itself, and then Enter.
    Message(Vec<String>),
}

struct State {
    screen: Screen,
    log: File,
    viewers: Vec<UnixStream>,
    title: String,
    times: Times,
}

/// When each last happened.
#[derive(Clone, Copy, Default)]
pub(crate) struct Times {
    pub(crate) output: Option<Instant>,
    pub(crate) key: Option<Instant>,
    pub(crate) enter: Option<Instant>,
    /// The last key of a text that has not been submitted.
    pub(crate) draft: Option<Instant>,
}

impl Times {
    fn note(&mut self, keys: &[u8]) {
        const CTRL_C_AND_U: [u8; 2] = [3, 21];
        self.key = Some(Instant::now());
        // Any other code is a cursor key, the mouse, or the terminal's own answer.
        let is_code = keys.starts_with(b"\x1b") && !keys.starts_with(b"\x1b[200~");
        for key in keys.iter().filter(|_| !is_code) {
            match key {
                b'\r' => (self.enter, self.draft) = (self.key, None),
                _ if CTRL_C_AND_U.contains(key) => self.draft = None,
                _ if !key.is_ascii_control() => self.draft = self.key,
                _ => {}
            }
        }
    }
}

impl Host {
    /// The lines that leave the screen go to `log`.
    pub(crate) fn open(size: Size, log: File, title: String) -> Result<Host> {
        let (directory, (typist, to_type)) = (files::scratch_directory()?, mpsc::channel());
        files::set_mode(directory.path(), 0o700)?;
        let state = State { screen: Screen::new(size)?, log, viewers: Vec::new(), title, times: Times::default() };
        let shared = Shared { pty: Pty::open(size)?, typist, is_typing_message: false.into(), state: state.into() };
        let host = Host { shared: Arc::new(shared), directory };
        let listener = UnixListener::bind(host.socket())
            .with_context(|| format!("cannot listen on {}", host.socket().display()))?;

        let shared = Arc::clone(&host.shared);
        thread::spawn(move || {
            for typing in to_type {
                match typing {
                    Typing::Keys(keys) => shared.write(&keys),
                    Typing::Message(parts) => shared.type_message(&parts),
                }
            }
        });
        let shared = Arc::clone(&host.shared);
        thread::spawn(move || while !shared.pty.has_output(None) || shared.pass_output() {});
        let shared = Arc::clone(&host.shared);
        thread::spawn(move || {
            for (viewer, shared) in listener.incoming().map_while(Result::ok).zip(std::iter::repeat(shared)) {
                thread::spawn(move || shared.serve(&viewer));
            }
        });
        Ok(host)
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.directory.path().join("console")
    }

    pub(crate) fn give_to(&self, command: &mut Command, as_input_too: bool) -> Result<()> {
        self.shared.pty.give_to(command, as_input_too)
    }

    pub(crate) fn has_viewer(&self) -> bool {
        !self.shared.state().viewers.is_empty()
    }

    pub(crate) fn times(&self) -> Times {
        self.shared.state().times
    }

    pub(crate) fn text(&self) -> String {
        self.shared.state().screen.text()
    }

    pub(crate) fn set_title(&self, title: String) {
        let mut state = self.shared.state();
        state.send(&Frame::Title(title.clone()));
        state.title = title;
    }

    /// Whether the terminal would cut a line of `message` short.
    pub(crate) fn would_cut(&self, message: &str) -> bool {
        !self.shared.state().screen.takes_pastes() && message.lines().any(|line| line.len() > LONGEST_LINE)
    }

    /// Shows a line of boop's own, while no program runs.
    pub(crate) fn announce(&self, line: &str) {
        self.shared.pty.show(&format!("boop: {}\n", text::printable(line)));
    }

    /// Types `keys`, then `message` as text, then Enter.
    pub(crate) fn enter(&self, keys: &str, message: &str) {
        let mut message = text::printable_lines(message.trim_end());
        self.shared.state().times.note(b"\r");
        if self.shared.state().screen.takes_pastes() {
            message = format!("\x1b[200~{message}\x1b[201~");
        }
        self.shared.is_typing_message.store(true, Ordering::Relaxed);
        let _ = self.shared.typist.send(Typing::Message(vec![keys.to_owned(), message]));
    }

    pub(crate) fn is_typing_message(&self) -> bool {
        self.shared.is_typing_message.load(Ordering::Relaxed)
    }

    /// Once a program has ended: shows the last of its output, and moves its screen to the log.
    pub(crate) fn finish_program(&self) {
        for _ in (0..LAST_READS).take_while(|_| self.shared.pty.has_output(Some(&Timespec::default()))) {
            self.shared.pass_output();
        }
        let mut state = self.shared.state();
        let rest = state.screen.take_rest();
        state.write_log(rest);
    }

    /// Sends the viewers away.
    pub(crate) fn close(&self) {
        self.shared.state().send(&Frame::End);
        files::remove_file(&self.socket());
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self, keys: &[u8]) {
        let _ = (&self.pty.outside).write_all(keys);
    }

    fn type_message(&self, parts: &[String]) {
        for part in parts.iter().filter(|part| !part.is_empty()) {
            let typed_at = Instant::now();
            self.write(part.as_bytes());
            // A busy agent would read the next keys together with these, so the pause begins once it has shown them.
            let is_shown = || !self.pty.has_unread_keys() && self.state().times.output > Some(typed_at);
            while !self.pty.collects_lines() && !is_shown() && typed_at.elapsed() < ECHO_PATIENCE {
                thread::sleep(process::POLL);
            }
            thread::sleep(BETWEEN_KEYS);
        }
        self.state().times.enter = Some(Instant::now());
        self.write(b"\r");
        thread::sleep(BETWEEN_KEYS);
        self.is_typing_message.store(false, Ordering::Relaxed);
    }

    /// False if the terminal is gone.
    fn pass_output(&self) -> bool {
        let (mut state, mut buffer) = (self.state(), [0; 1 << 14]);
        // Another thread may have read it meanwhile, and a read must not wait with the lock.
        if !self.pty.has_output(Some(&Timespec::default())) {
            return true;
        }
        let Ok(length @ 1..) = (&self.pty.outside).read(&mut buffer) else { return false };
        let scrolled = state.screen.feed(&buffer[..length]);
        state.write_log(scrolled);
        state.send(&Frame::Bytes(buffer[..length].to_vec()));
        state.times.output = Some(Instant::now());
        let answers = state.screen.take_answers();
        if state.viewers.is_empty() && !answers.is_empty() {
            let _ = self.typist.send(Typing::Keys(answers.into()));
        }
        true
    }

    /// A viewer begins with its size. The terminal has that of whichever last told it.
    fn serve(&self, viewer: &UnixStream) -> Result<()> {
        viewer.set_write_timeout(Some(VIEWER_PATIENCE))?;
        let mut is_new = true;
        loop {
            let (frame, mut state) = (Frame::read(viewer)?, self.state());
            match frame {
                Frame::Size(size) => {
                    let scrolled = state.screen.resize(size);
                    state.write_log(scrolled);
                    self.pty.resize(size);
                    if std::mem::take(&mut is_new) {
                        Frame::Bytes(state.screen.redraw().into()).write(viewer)?;
                        Frame::Title(state.title.clone()).write(viewer)?;
                        state.viewers.push(viewer.try_clone()?);
                    }
                }
                Frame::Bytes(keys) => {
                    state.times.note(&keys);
                    self.typist.send(Typing::Keys(keys))?;
                }
                Frame::Title(_) | Frame::End | Frame::Unknown => {}
            }
        }
    }
}

impl State {
    fn send(&mut self, frame: &Frame) {
        self.viewers
            .retain(|viewer| frame.write(viewer).inspect_err(|_| drop(viewer.shutdown(Shutdown::Both))).is_ok());
    }

    fn write_log(&mut self, lines: Vec<String>) {
        let text: String = lines.iter().map(|line| format!("{}\n", line.trim_end())).collect();
        let _ = self.log.write_all(text.as_bytes());
    }
}
