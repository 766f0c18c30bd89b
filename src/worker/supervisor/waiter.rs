//! How a supervisor waits: for a child, for a slot, or to be told to stop.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;

use crate::error::Result;
use crate::process;
use crate::process::family::{ProcessFamily, ProcessId};
use crate::store::{LockFile, LockKind, Store, Worktree};
use crate::worker::job::JobLimit;

/// How long processes get to end by themselves before they are killed.
pub(in crate::worker) const GRACE: Duration = Duration::from_secs(5);

enum Wakeup {
    Stop,
    /// A child has ended, or an urgent message has come.
    Look,
    LockFreed,
}

/// How an agent or a hook under the supervisor ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ChildEnding {
    Exited(i32),
    Stopped,
    TimedOut,
    Idle,
    /// By `send --now`.
    Interrupted,
}

/// What the chores that go with a child have found.
pub(super) enum Beat {
    NextAt(Instant),
    End(ChildEnding),
}

/// Turns a supervisor's signals and locks into events that it can wait for.
pub(super) struct Waiter {
    events: Receiver<Wakeup>,
    sender: Sender<Wakeup>,
    mark: String,
    directory: PathBuf,
    adopts_orphans: bool,
    /// Set by the handler itself, so it is never behind the end of an agent that got the same signal.
    is_stopped: Arc<AtomicBool>,
}

impl Waiter {
    pub(super) fn begin(worktree: &Worktree) -> Result<Waiter> {
        let (sender, events) = mpsc::channel();
        let is_stopped = Arc::default();
        for signal in [SIGTERM, SIGINT] {
            signal_hook::flag::register(signal, Arc::clone(&is_stopped))?;
        }
        let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGCHLD, SIGUSR1])?;
        let forward = sender.clone();
        thread::spawn(move || {
            // A hang-up is caught only so that it does nothing.
            let mut caught = signals.forever().filter(|&signal| signal != SIGHUP);
            caught.try_for_each(|signal| {
                forward.send(if matches!(signal, SIGCHLD | SIGUSR1) { Wakeup::Look } else { Wakeup::Stop })
            })
        });
        let adopts_orphans = process::family::adopt_orphans();
        let (mark, directory) = (worktree.id.clone(), worktree.path.clone());
        Ok(Waiter { events, sender, mark, directory, adopts_orphans, is_stopped })
    }

    /// Everything that this worker has started.
    pub(super) fn family(&self) -> ProcessFamily {
        ProcessFamily::of_this_session(&self.mark, &self.directory)
    }

    /// The processes that are still running.
    pub(super) fn leftovers(&self) -> Vec<ProcessId> {
        // Where orphans are adopted, having no child saves a search of all processes.
        if self.adopts_orphans && !process::has_children() { Vec::new() } else { self.family().members() }
    }

    /// Runs a command until it exits, whatever becomes of its own children.
    pub(super) fn run(
        &self,
        command: &mut Command,
        has_terminal: bool,
        deadline: Option<Instant>,
        started: impl FnOnce(u32) -> Result<()>,
        mut chores: impl FnMut() -> Beat,
    ) -> Result<ChildEnding> {
        if self.is_stopped.swap(false, Ordering::SeqCst) {
            return Ok(ChildEnding::Stopped);
        }
        // In a group of its own, the agent's `kill 0` cannot reach the supervisor. A terminal brings one.
        let pid = process::start(if has_terminal { command } else { command.process_group(0) })?.id();
        started(pid)?;
        let mut verdict = None;
        let ending = loop {
            // The child's own end goes before any limit that has run out meanwhile.
            let exited = process::reap_all(pid);
            // An agent that a shutdown has cut short may exit with 0, and is not done.
            if self.is_stopped.swap(false, Ordering::SeqCst) {
                break ChildEnding::Stopped;
            }
            if let Some(code) = exited {
                return Ok(ChildEnding::Exited(code));
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                break ChildEnding::TimedOut;
            }
            if let Some(ending) = verdict {
                break ending;
            }
            match chores() {
                Beat::End(ending) => verdict = Some(ending),
                Beat::NextAt(time) => self.wait_until(deadline.map_or(time, |deadline| deadline.min(time))),
            }
        };
        let family = self.family().with(ProcessId::of(pid));
        if has_terminal {
            // An interactive shell ignores SIGTERM.
            family
                .members()
                .iter()
                .for_each(|member| process::family::signal(member.pid, rustix::process::Signal::HUP));
        }
        family.end(GRACE);
        Ok(ending)
    }

    /// Returns earlier at any event.
    fn wait_until(&self, time: Instant) {
        let _ = self.events.recv_timeout(time.saturating_duration_since(Instant::now()));
    }

    /// Waits for at most `time`. False if the worker was stopped.
    pub(super) fn sleep(&self, time: Duration) -> bool {
        self.wait_until(Instant::now() + time);
        !self.is_stopped.swap(false, Ordering::SeqCst)
    }

    /// Waits for a free slot. False if the worker was stopped first.
    pub(super) fn wait_for_slot(&self, store: &Store, queue: &JobLimit) -> Result<bool> {
        // Only the head of the queue watches the running workers; each other watches the one before it.
        if !self.until_fewer_held(Vec::from_iter(queue.ahead.last().map(|name| store.slot_lock(name))), 1)? {
            return Ok(false);
        }
        self.until_fewer_held(queue.ahead.iter().map(|name| store.worker_lock(name)).collect(), queue.jobs.get())
    }

    pub(super) fn until_fewer_held<K: LockKind>(&self, locks: Vec<LockFile<K>>, limit: usize) -> Result<bool> {
        let mut held = 0;
        for lock in locks {
            if lock.is_held()? {
                held += 1;
                let sender = self.sender.clone();
                thread::spawn(move || (lock.wait_until_free(), sender.send(Wakeup::LockFreed)));
            }
        }
        while held >= limit {
            match self.events.recv()? {
                Wakeup::Stop => return Ok(!self.is_stopped.swap(false, Ordering::SeqCst)),
                Wakeup::LockFreed => held -= 1,
                Wakeup::Look => {}
            }
        }
        Ok(true)
    }
}
