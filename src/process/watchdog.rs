//! Running shell lines under a helper that ends them, and all that they started, when boop ends or lets go of it.
//!
//! The helper is in their process group. So it gets any signal that is sent to them together,
//! and can tell a line that passed from one that caught the signal and exited with 0.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::cancel::{Cancel, CriticalSection, POLL};
use super::family::{self, GRACE, ProcessFamily};
use super::{child, signals};
use crate::error::{Result, bail};

pub(crate) const ROLE: &str = "watchdog";

/// How a shell line under the watchdog ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ShellEnding {
    Exited(i32),
    Signalled(i32),
    TimedOut,
}

/// What boop sends the helper, as one line of JSON. The helper answers with one byte, the exit code.
#[derive(Serialize, Deserialize)]
struct Order {
    program: OsString,
    arguments: Vec<OsString>,
    /// A variable with no value is removed.
    variables: Vec<(OsString, Option<OsString>)>,
}

/// A running helper. What one line leaves running stays for the next, and is ended when this is dropped.
pub(crate) struct Watchdog<'a> {
    helper: Child,
    socket: UnixStream,
    cancel: &'a Cancel,
    _critical: CriticalSection,
}

impl<'a> Watchdog<'a> {
    /// The helper is boop's `program`. The lines run in `directory`, and write to `log`.
    /// `lock` is held until every process with `mark` is gone.
    pub(crate) fn start(
        program: &Path,
        directory: &Path,
        mark: &str,
        lock: File,
        log: File,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let critical = cancel.critical_section()?;
        let mut command = child::command(program, directory);
        command.args([child::HELPER_FLAG, ROLE]).env(family::MARK, mark);
        // On a terminal they stay in boop's group, so that ssh or sudo can ask for a password.
        if File::open("/dev/tty").is_err() {
            child::leave_terminal(&mut command);
        }
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL))?;
        let helper = child::start(command.stdin(OwnedFd::from(theirs)).stdout(lock).stderr(log))?;
        Ok(Watchdog { helper, socket, cancel, _critical: critical })
    }

    /// Only the program, the arguments and the environment of `command` count.
    pub(crate) fn run(&mut self, command: &Command, deadline: Option<Instant>) -> Result<ShellEnding> {
        self.cancel.check()?;
        let order = Order {
            program: command.get_program().to_owned(),
            arguments: command.get_args().map(OsString::from).collect(),
            variables: command.get_envs().map(|(name, value)| (name.into(), value.map(OsString::from))).collect(),
        };
        // If the helper has died, the read below says so.
        let _ = writeln!(self.socket, "{}", serde_json::to_string(&order)?);
        let mut code = [0];
        loop {
            match self.socket.read(&mut code) {
                Ok(1) => return self.cancel.check().map(|()| ShellEnding::Exited(code[0].into())),
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
                _ => break,
            }
            self.cancel.check()?;
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                self.end()?;
                return self.cancel.check().map(|()| ShellEnding::TimedOut);
            }
        }
        let signal = self.end()?.signal();
        signals::await_own_copy(signal.filter(|_| !self.cancel.is_cancelled()));
        self.cancel.check()?;
        match signal {
            Some(signal) => Ok(ShellEnding::Signalled(signal)),
            None => bail!("the check's watchdog has failed"),
        }
    }

    fn end(&mut self) -> io::Result<ExitStatus> {
        let _ = self.socket.shutdown(Shutdown::Write);
        self.helper.wait()
    }
}

impl Drop for Watchdog<'_> {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

enum Wakeup {
    Order(Order),
    Signal,
    BoopIsDone,
}

/// The helper's whole life. Standard input is a socket to boop, standard output the lock, and standard error the log.
pub(crate) fn watch() -> Result<()> {
    let caught = Arc::new(AtomicUsize::new(0));
    // `nohup` has a hang-up ignored, for the lines too.
    let endings = Vec::from_iter([SIGINT, SIGHUP].into_iter().filter(|&it| !signals::is_ignored(it)).chain([SIGTERM]));
    for &signal in &endings {
        signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
    }
    let caught = || Some(caught.load(Ordering::SeqCst) as i32).filter(|&signal| signal != 0);
    let wakeups = listen(Signals::new(endings.iter().chain(&[SIGCHLD]))?);
    let mut boop = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let adopts_orphans = family::adopt_orphans();

    let mut running = None;
    while caught().is_none() {
        match wakeups.recv()? {
            Wakeup::Order(order) if caught().is_none() => running = Some(start(order)?),
            Wakeup::Signal => {
                if let Some(code) = running.and_then(child::reap_all).filter(|_| caught().is_none()) {
                    running = None;
                    // If boop has died, the end of the input follows.
                    let _ = boop.write_all(&[code as u8]);
                }
            }
            Wakeup::Order(_) | Wakeup::BoopIsDone => break,
        }
    }
    let signal = caught();
    if !adopts_orphans || child::has_children() {
        let (mark, directory) = (env::var(family::MARK).unwrap_or_default(), env::current_dir().unwrap_or_default());
        ProcessFamily::of_this_session(&mark, &directory).with_own_group().end(GRACE);
    }
    if let Some(signal) = signal {
        signals::die(signal);
    }
    Ok(())
}

fn listen(mut signals: Signals) -> mpsc::Receiver<Wakeup> {
    let (sender, wakeups) = mpsc::channel();
    let of_signals = sender.clone();
    thread::spawn(move || signals.forever().try_for_each(|_| of_signals.send(Wakeup::Signal)));
    thread::spawn(move || {
        for order in io::stdin().lock().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
            let _ = sender.send(Wakeup::Order(order));
        }
        let _ = sender.send(Wakeup::BoopIsDone);
    });
    wakeups
}

fn start(Order { program, arguments, variables }: Order) -> Result<u32> {
    let mut command = Command::new(program);
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    Ok(child::start(command.args(arguments).stdin(Stdio::null()).stdout(io::stderr()))?.id())
}
