//! The git processes on this machine that may hold a lock file.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, UpdateKind};

use super::family::{self, ProcessId};
use crate::{files, text};

/// In the environment of each git that boop starts: a random word that stands for that boop process.
pub(crate) const STARTER: &str = "BOOP_GIT_STARTER";

/// The value of [`STARTER`] for this process.
pub(crate) static THIS_STARTER: LazyLock<String> = LazyLock::new(|| text::random_hex(12));
/// The git commands that may run for days, and lock nothing.
const READERS: [&str; 8] =
    ["blame", "cat-file", "credential-cache--daemon", "daemon", "fsmonitor--daemon", "help", "log", "show"];

/// A live git process.
pub(crate) struct RunningGit {
    pub(crate) identity: ProcessId,
    /// Its working directory, and the git directory that it was given. Empty for another user's process.
    pub(crate) places: Vec<PathBuf>,
    pub(crate) starter: Option<String>,
    /// `git gc` and `git maintenance`, which go on in the background under a new pid.
    pub(crate) is_housekeeping: bool,
    /// When it started, if it is waiting for this process, as for a hook or an alias.
    pub(crate) caller_since: Option<SystemTime>,
}

/// `None` if the system does not say.
pub(crate) fn running() -> Option<Vec<RunningGit>> {
    let mut system = family::look(ProcessesToUpdate::All, ProcessRefreshKind::nothing().with_exe(UpdateKind::Always))?;
    let is_git = |process: &&Process| {
        // Started through a link, it has the link's name.
        let names = [process.name()].into_iter().chain(process.exe().and_then(Path::file_name));
        let is_of_git = |name: Cow<str>| name == "git" || (name.starts_with("git-") && !name.starts_with("git-boop"));
        family::is_running(process) && names.map(OsStr::to_string_lossy).any(is_of_git)
    };
    let pids: Vec<_> = system.processes().values().filter(is_git).map(Process::pid).collect();
    let always = UpdateKind::Always;
    let details = ProcessRefreshKind::nothing().without_tasks().with_cwd(always).with_cmd(always).with_environ(always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, details);

    let (callers, identity) = (family::callers(&system), family::identifier());
    let describe = |process: &Process| {
        let words: Vec<_> = process.cmd().iter().map(|word| word.to_string_lossy()).collect();
        let is_value = |at: usize| matches!(words[at - 1].as_ref(), "-c" | "-C" | "--git-dir" | "--work-tree");
        let verb =
            (1..words.len()).find(|&at| !words[at].starts_with('-') && !is_value(at)).map_or("", |at| &words[at]);
        if verb.starts_with("boop") || READERS.contains(&verb) {
            return None;
        }
        let given = words
            .iter()
            .zip(words.iter().skip(1))
            .find_map(|(before, word)| word.strip_prefix("--git-dir=").or((before == "--git-dir").then_some(word)));
        let git_dir = given.or(family::variable_of(process, "GIT_DIR")).zip(process.cwd());
        let git_dir = git_dir.map(|(git_dir, directory)| files::resolve(&directory.join(git_dir)));
        let started = SystemTime::UNIX_EPOCH + Duration::from_secs(process.start_time());
        Some(RunningGit {
            identity: identity(process),
            places: process.cwd().map(PathBuf::from).into_iter().chain(git_dir).collect(),
            starter: family::variable_of(process, STARTER).map(str::to_owned),
            is_housekeeping: matches!(verb, "gc" | "maintenance"),
            caller_since: callers.contains(&process.pid()).then_some(started),
        })
    };
    Some(pids.iter().filter_map(|&pid| system.process(pid)).filter_map(describe).collect())
}

/// Whether any process has the file open, as libgit2 and JGit keep a lock that they hold. Only Linux tells.
pub(crate) fn is_open_anywhere(file: &Path) -> bool {
    let inside = |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut descriptors = inside("/proc".into()).flat_map(|process| inside(process.join("fd")));
    descriptors.any(|descriptor| fs::read_link(descriptor).is_ok_and(|opened| opened == file))
}
