//! Finding and ending all the processes that descend from one piece of work.

use super::shared_servers;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process};
use serde::{Deserialize, Serialize};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Inherited through `setsid` and double forks, which hide a process from its parent.
pub(crate) const MARK: &str = "BOOP_PROCESS_MARK";

/// How long the processes of a hook or a check get to end by themselves before they are killed.
pub(crate) const GRACE: Duration = Duration::from_secs(2);

/// A pid with its start time, which tells it from a stranger that reused the pid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ProcessId {
    pub(crate) pid: u32,
    /// When it started, only for comparing: on Linux this is not a date.
    started: u64,
}

impl ProcessId {
    pub(crate) fn of(pid: u32) -> Option<ProcessId> {
        let pid = sysinfo::Pid::from_u32(pid);
        let system = look(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing())?;
        system.process(pid).filter(|process| is_running(process)).map(identifier())
    }

    pub(crate) fn is_alive(self) -> bool {
        ProcessId::of(self.pid) == Some(self)
    }
}

/// A description of some processes, by which they and their descendants are found.
#[derive(Default)]
pub(crate) struct ProcessFamily {
    marks: HashSet<String>,
    known: HashSet<ProcessId>,
    sessions: Vec<Session>,
    /// The worktrees that the marks stand for.
    directories: Vec<PathBuf>,
    /// Whether the members of this process's group count, if they work in those.
    has_own_group: bool,
}

/// Where the system adopts no orphans and hides marks, as macOS does, their session still tells whose they are.
struct Session {
    leader: ProcessId,
    /// Once the leader has ended its pid may be reused, so then only the processes in this directory count.
    directory: Option<PathBuf>,
}

impl ProcessFamily {
    /// A process and its descendants.
    pub(crate) fn below(pid: u32) -> ProcessFamily {
        ProcessFamily::default().with(ProcessId::of(pid))
    }

    /// All that this process has started with `mark`, and the session that it leads, if it leads one.
    pub(crate) fn of_this_session(mark: &str, directory: &Path) -> ProcessFamily {
        let leader = ProcessId::of(std::process::id());
        let sessions = Vec::from_iter(leader.map(|leader| Session { leader, directory: None }));
        ProcessFamily { sessions, ..ProcessFamily::default() }.with(leader).marked(mark, directory)
    }

    /// Adds what a session's leader, which may have ended, has left running in `directory`.
    pub(crate) fn left_by(mut self, leader: Option<ProcessId>, directory: &Path) -> ProcessFamily {
        self.sessions.extend(leader.map(|leader| Session { leader, directory: Some(directory.to_owned()) }));
        self
    }

    pub(crate) fn with_own_group(self) -> ProcessFamily {
        ProcessFamily { has_own_group: true, ..self }
    }

    /// Adds the processes of the worktree in `directory`, which have `mark`.
    pub(crate) fn marked(mut self, mark: &str, directory: &Path) -> ProcessFamily {
        self.marks.insert(mark.to_owned());
        self.directories.push(directory.to_owned());
        self
    }

    pub(crate) fn with(mut self, known: impl IntoIterator<Item = ProcessId>) -> ProcessFamily {
        self.known.extend(known);
        self
    }

    /// The living members, leaving out this process, those that wait for it, and servers that others may use.
    ///
    /// Parents come first: a script whose command was ended before it would go on to its next line.
    pub(crate) fn members(&self) -> Vec<ProcessId> {
        if self.marks.is_empty() && self.known.is_empty() {
            return Vec::new();
        }
        let details = ProcessRefreshKind::nothing()
            .with_environ(UpdateKind::Always)
            .with_cwd(UpdateKind::Always)
            .with_cmd(UpdateKind::Always);
        let Some(system) = look(ProcessesToUpdate::All, details) else { return Vec::new() };
        let identity = identifier();
        let is_in = |process: &Process, id: sysinfo::Pid, Session { leader, directory }: &Session| {
            let is_reused = || system.process(id).is_some_and(|holder| identity(holder) != *leader);
            let is_there = |directory: &PathBuf| process.cwd().is_some_and(|cwd| cwd.starts_with(directory));
            id.as_u32() == leader.pid && !is_reused() && directory.as_ref().is_none_or(is_there)
        };
        let is_in_session = |process: &Process| {
            process.session_id().is_some_and(|id| self.sessions.iter().any(|session| is_in(process, id, session)))
        };
        let is_in_own_group = |process: &Process| {
            self.has_own_group
                && self.works_here(process)
                && getpgid(Pid::from_raw(process.pid().as_u32().cast_signed())) == Ok(getpgrp())
        };
        // Another mark means another worker, which a nested boop started and which lives its own life.
        let is_foreign = |process| {
            let has_other_mark =
                !self.marks.is_empty() && mark_of(process).is_some_and(|mark| !self.marks.contains(mark));
            has_other_mark && !self.known.contains(&identity(process))
        };
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        let mut unvisited = Vec::new();
        for process in system.processes().values().filter(|process| is_running(process) && !is_foreign(process)) {
            if self.known.contains(&identity(process))
                || mark_of(process).is_some_and(|mark| self.marks.contains(mark))
                || is_in_session(process)
                || is_in_own_group(process)
            {
                unvisited.push(process);
            } else {
                children.entry(process.parent()).or_default().push(process);
            }
        }
        let mut members = Vec::new();
        while let Some(process) = unvisited.pop() {
            unvisited.extend(children.remove(&Some(process.pid())).unwrap_or_default());
            members.push(process);
        }
        let callers = callers(&system);
        members.retain(|member| !callers.contains(&member.pid()));
        members.sort_by_cached_key(|member| lineage(&system, Some(member.pid())).count());
        let servers = shared_servers::among(&members);
        // All that such a server starts for other people inherits the mark from it.
        let is_for_others =
            |member: &Process| shared_servers::is_served(&system, member, &servers) && !self.works_here(member);
        members
            .into_iter()
            .filter(|member| !servers.contains(&member.pid()) && !is_for_others(member))
            .map(identity)
            .collect()
    }

    fn works_here(&self, process: &Process) -> bool {
        process.cwd().is_some_and(|cwd| self.directories.iter().any(|top| cwd.starts_with(top)))
    }

    /// Asks each member to end, waits up to `grace`, then kills. Returns how many there were.
    pub(crate) fn end(mut self, grace: Duration) -> usize {
        let began = Instant::now();
        let mut asked = HashSet::new();
        loop {
            let members = self.members();
            // A process in uninterruptible sleep can outlast even SIGKILL.
            if members.is_empty() || began.elapsed() > grace + Duration::from_secs(5) {
                return asked.len();
            }
            for member in &members {
                if asked.insert(*member) {
                    signal(member.pid, Signal::TERM);
                    signal(member.pid, Signal::CONT);
                } else if began.elapsed() > grace {
                    signal(member.pid, Signal::KILL);
                }
            }
            // Orphans lose the parent by which they were found.
            self.known.extend(members);
            thread::sleep(Duration::from_millis(20));
        }
    }
}

pub(crate) fn signal(pid: u32, signal: Signal) {
    if let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        // The process may have ended by itself.
        let _ = kill_process(pid, signal);
    }
}

/// Makes orphaned descendants children of this process. False where the system cannot.
pub(crate) fn adopt_orphans() -> bool {
    #[cfg(target_os = "linux")]
    return !acts_like_macos() && rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok();
    #[cfg(not(target_os = "linux"))]
    false
}

/// Lets the tests see on Linux what macOS does to processes. A release build never does.
fn acts_like_macos() -> bool {
    cfg!(debug_assertions) && std::env::var_os("BOOP_TEST_LIKE_MACOS").is_some()
}

/// This process, its parent, and so on.
pub(super) fn callers(system: &System) -> Vec<sysinfo::Pid> {
    lineage(system, sysinfo::get_current_pid().ok()).collect()
}

/// The processes are read one after another, so a reused pid can close a circle.
fn lineage(system: &System, pid: Option<sysinfo::Pid>) -> impl Iterator<Item = sysinfo::Pid> {
    std::iter::successors(pid, |pid| system.process(*pid)?.parent()).take(system.processes().len())
}

pub(super) fn look(which: ProcessesToUpdate, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, details.without_tasks());
    Some(system)
}

pub(super) fn is_running(process: &Process) -> bool {
    !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
}

/// Linux counts from a boot time that moves whenever the clock is set, so the boot's id takes its place.
pub(super) fn identifier() -> impl Fn(&Process) -> ProcessId {
    let boot_id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let boot_id = boot_id.get(..8).and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let (boot_id, boot_time) = boot_id.zip(System::boot_time().ok()).unwrap_or_default();
    move |process| ProcessId {
        pid: process.pid().as_u32(),
        started: (boot_id + process.start_time()).saturating_sub(boot_time),
    }
}

fn mark_of(process: &Process) -> Option<&str> {
    // macOS hides the environment of its own programs.
    let is_hidden = || acts_like_macos() && ["sh", "sleep"].iter().any(|name| process.name() == *name);
    variable_of(process, MARK).filter(|_| !is_hidden())
}

pub(super) fn variable_of<'a>(process: &'a Process, name: &str) -> Option<&'a str> {
    process.environ().iter().find_map(|pair| pair.to_str()?.strip_prefix(name)?.strip_prefix('='))
}
