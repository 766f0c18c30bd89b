//! Running shell lines under a helper that ends them, and all that they started, when boop ends or tells it to.
//!
//! The helper is in their process group. So it gets any signal that is sent to them together,
//! and can tell a line that passed from one that caught the signal and exited with 0.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::Signal;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::cancel::{Cancel, POLL};
use super::family::{self, GRACE, ProcessFamily};
use super::{child, signals};
use crate::error::Result;

pub(crate) const ROLE: &str = "watchdog";

/// How a shell line under the watchdog ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ShellEnding {
    Exited(i32),
    Signalled(i32),
    TimedOut,
}

/// The command that runs `lines` in `directory` until one fails. The caller adds their environment.
pub(crate) fn command(lines: &[&str], directory: &Path) -> Result<Command> {
    let mut command = child::command(child::this_program()?, directory);
    command.args([child::HELPER_FLAG, ROLE]).args(lines);
    // On a terminal they stay in boop's group, so that ssh or sudo can ask for a password.
    if File::open("/dev/tty").is_err() {
        child::leave_terminal(&mut command);
    }
    Ok(command)
}

/// Gives the position of the last line that began, and its ending. `lock` is held until all of them are gone.
pub(crate) fn run(
    mut command: Command,
    lock: File,
    log: File,
    limit: Duration,
    cancel: &Cancel,
) -> Result<(usize, ShellEnding)> {
    let _critical = cancel.critical_section()?;
    let (mut ours, theirs) = UnixStream::pair()?;
    let mut helper = child::start(command.stdin(OwnedFd::from(theirs)).stdout(lock).stderr(log))?;
    drop(command);
    ours.set_read_timeout(Some(POLL))?;
    let (began, mut begun, mut has_timed_out) = (Instant::now(), 0, false);
    loop {
        match ours.read(&mut [0]) {
            Ok(0) => break,
            Ok(_) => begun += 1,
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            Err(_) => break,
        }
        has_timed_out = began.elapsed() > limit;
        if has_timed_out || cancel.is_cancelled() {
            let _ = ours.shutdown(Shutdown::Write);
            break;
        }
    }
    let status = helper.wait()?;
    if !has_timed_out {
        signals::await_own_copy(status.signal().filter(|_| !cancel.is_cancelled()));
    }
    cancel.check()?;
    let ending = match status.signal() {
        _ if has_timed_out => ShellEnding::TimedOut,
        Some(signal) => ShellEnding::Signalled(signal),
        None => ShellEnding::Exited(child::exit_code(status)),
    };
    Ok((usize::saturating_sub(begun, 1), ending))
}

/// The helper's whole life. Standard input is a socket to boop, standard output the lock, and standard error the log.
pub(crate) fn watch(lines: &[OsString]) -> Result<i32> {
    let caught = Arc::new(AtomicUsize::new(0));
    // `nohup` has a hang-up ignored, for the lines too.
    let endings = Vec::from_iter([SIGINT, SIGHUP].into_iter().filter(|&it| !signals::is_ignored(it)).chain([SIGTERM]));
    for &signal in &endings {
        signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
    }
    let mut wakings = Signals::new(endings.iter().chain(&[SIGCHLD]))?;
    let mut boop = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        family::signal(std::process::id(), Signal::TERM);
    });
    let adopts_orphans = family::adopt_orphans();
    let caught = || Some(caught.load(Ordering::SeqCst) as i32).filter(|&signal| signal != 0);

    let mut code = 0;
    for line in lines {
        if code != 0 || caught().is_some() || boop.write_all(&[0]).is_err() {
            break;
        }
        // The watchdog's own environment is the one that the line needs.
        let mut command = Command::new(child::SHELL);
        let pid = child::start(command.arg("-c").arg(line).stdin(Stdio::null()).stdout(io::stderr()))?.id();
        while caught().is_none() {
            if let Some(exited) = child::reap_all(pid) {
                code = exited;
                break;
            }
            wakings.wait().for_each(drop);
        }
    }
    let signal = caught();
    if !adopts_orphans || child::has_children() {
        let mark = env::var(family::MARK).unwrap_or_default();
        ProcessFamily::of_this_session(&mark).with_own_group_in(env::current_dir().ok()).end(GRACE);
    }
    if let Some(signal) = signal {
        signals::die(signal);
    }
    Ok(code)
}
