//! Starting a child: its environment, its session and how long it may take.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Resource, WaitOptions, getrlimit, setrlimit, wait};
use rustix::stdio::{dup2_stdin, dup2_stdout, stderr, stdin, stdout};

use super::cancel::{Cancel, POLL};
use super::{callers, family, gits, signals};
use crate::error::{Context, Result};

/// What git exports to hooks and aliases to pin one repository. The user's `git -c` settings stay.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// These stand for flags of one `spawn`; a nested boop must not take them for its own.
const ORCHESTRATOR_VARIABLES: &[&str] = &["TARGET_REPO", "PLAN_FIRST", "SPAWN_MODEL", "HEADLESSCODE_BASE_BRANCH"];

pub(crate) const SHELL: &str = "/bin/sh";

/// The first argument that turns any of the binaries into a background helper.
pub(crate) const HELPER_FLAG: &str = "--boop-helper";

/// Names the directory in which the shell function `boop` looks for where to go. It is for this process alone.
pub(crate) const SHELL_NOTES: &str = "BOOP_SHELL_NOTES";

/// A command that runs in `directory`, knows it, and is tied to no repository.
pub(crate) fn command(program: impl AsRef<OsStr>, directory: &Path) -> Command {
    let mut command = Command::new(program);
    for name in REPOSITORY_VARIABLES.iter().chain(ORCHESTRATOR_VARIABLES).chain(&[gits::STARTER, SHELL_NOTES]) {
        command.env_remove(name);
    }
    callers::add_this_thread(&mut command);
    command.current_dir(directory).env("PWD", directory).stdin(Stdio::null());
    command
}

pub(crate) fn shell(line: &str, directory: &Path) -> Command {
    let mut command = command(SHELL, directory);
    command.arg("-c").arg(line);
    command
}

pub(crate) fn start(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| cannot_start(command))
}

pub(super) fn cannot_start(command: &Command) -> String {
    match command.get_current_dir() {
        Some(directory) if !directory.is_dir() => format!("cannot enter {}", directory.display()),
        _ => format!("cannot start {}", command.get_program().display()),
    }
}

/// Runs to the end. Past `limit` the child and its descendants are ended, and the result is `None`.
///
/// Cancelling the call ends them too, be they in another session.
pub(crate) fn run_within(command: &mut Command, limit: Duration, cancel: &Cancel) -> Result<Option<ExitStatus>> {
    let _critical = cancel.critical_section()?;
    let mut child = start(command)?;
    let (pid, began) = (child.id(), Instant::now());
    let (sender, exit) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    while began.elapsed() < limit && !cancel.is_cancelled() {
        if let Ok(status) = exit.recv_timeout(POLL) {
            let status = status?;
            signals::await_own_copy(status.signal());
            return Ok(Some(status));
        }
    }
    family::ProcessFamily::below(pid).end(family::GRACE);
    cancel.check().map(|()| None)
}

/// Runs a hook to its end. One that an interrupt has reached does not count as passed, whatever it exits with.
pub(crate) fn run(command: &mut Command, cancel: &Cancel) -> Result<ExitStatus> {
    let status = run_within(command, Duration::MAX, cancel)?;
    cancel.check()?;
    status.context("it ran out of time")
}

/// Collects every child that has ended, adopted orphans too. Gives the exit code of `pid` if it is among them.
pub(crate) fn reap_all(pid: u32) -> Option<i32> {
    let mut code = None;
    while let Ok(Some((ended, status))) = wait(WaitOptions::NOHANG) {
        if ended.as_raw_nonzero().get().unsigned_abs() == pid {
            code = Some(status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0)));
        }
    }
    code
}

pub(crate) fn has_children() -> bool {
    wait(WaitOptions::NOHANG).is_ok()
}

/// Replaces this process. Returns only when that failed.
pub(crate) fn become_program(command: &mut Command) -> crate::error::Error {
    let error = command.stdin(Stdio::inherit()).exec();
    crate::error::Error::new(error).context(format!("cannot start {}", command.get_program().display()))
}

/// The code that a shell would report.
pub(crate) fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

/// Takes the child out of reach of the terminal: no Ctrl-C, no hang-up and no prompt.
pub(crate) fn leave_terminal(command: &mut Command) -> &mut Command {
    // SAFETY: setsid is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(|| rustix::process::setsid().map(drop).map_err(io::Error::from)) }
}

/// A command that may start a server for the user's other programs, and so inherits nothing of this call.
pub(crate) fn detached(program: &str) -> Command {
    let mut command = command(program, Path::new("/"));
    callers::clear(command.env_remove(family::MARK));
    command
}

/// boop's `program`, as a helper that outlives its caller and its terminal.
pub(crate) fn helper(program: &Path, role: &str, directory: &Path) -> Result<Command> {
    let mut command = command(program, directory);
    command.args([HELPER_FLAG, role]).env(family::MARK, "helper").stdout(Stdio::null()).stderr(Stdio::null());
    callers::clear(&mut command);
    leave_terminal(&mut command);
    Ok(command)
}

/// Makes room for `count` open files besides the usual ones. macOS starts a program with room for 256.
pub(crate) fn allow_open_files(count: usize) {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = (count as u64 + 512).min(limit.maximum.unwrap_or(u64::MAX));
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted);
        // If there is no more room, opening says so.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

/// Leaves no zombie behind a caller that lives longer than `child`.
pub(crate) fn reap_later(mut child: Child) {
    thread::spawn(move || child.wait());
}

/// Closes what a helper's caller leaked to it. An open pipe would keep the caller's reader waiting.
///
/// Call it before anything is opened.
pub(crate) fn close_inherited_files() {
    let listed = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<i32> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for number in numbers.into_iter().filter(|&number| number > 2) {
        // The listing's own descriptor is among the numbers, and is closed by now.
        if Path::new(&format!("/dev/fd/{number}")).exists() {
            // SAFETY: it is open, and nothing in this process owns it.
            unsafe { rustix::io::close(number) };
        }
    }
}

/// Takes standard input and output for a protocol, so that no child reads from it or prints into it.
pub(crate) fn take_standard_streams() -> Result<(File, File)> {
    let streams = (stdin().try_clone_to_owned()?.into(), stdout().try_clone_to_owned()?.into());
    dup2_stdin(File::open("/dev/null")?)?;
    dup2_stdout(stderr())?;
    Ok(streams)
}

/// Whether no child gets this variable as boop has it.
pub(crate) fn is_kept_from_children(name: &str) -> bool {
    REPOSITORY_VARIABLES.contains(&name) || ORCHESTRATOR_VARIABLES.contains(&name)
}
