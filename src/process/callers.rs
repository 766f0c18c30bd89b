//! Telling a child which boop threads wait for it, so that a boop which it starts never waits for their locks.

use std::cell::Cell;
use std::env;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

/// The pids of the boop processes that are waiting for this one.
const PROCESSES: &str = "BOOP_CALLERS";
/// `PID:THREAD` for those of them in which the waiting thread is known.
const THREADS: &str = "BOOP_CALLER_THREADS";

static NEXT_NUMBER: AtomicU32 = AtomicU32::new(1);
thread_local!(static NUMBER: Cell<u32> = Cell::new(NEXT_NUMBER.fetch_add(1, Ordering::Relaxed)));

/// A process, or one thread in it, that holds a lock.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Holder {
    pid: u32,
    thread: Option<u32>,
}

impl Holder {
    pub(crate) fn this_process() -> Holder {
        Holder { pid: std::process::id(), thread: None }
    }

    /// A thread of a pool works for another, which it cannot name, so it stands for the whole process.
    pub(crate) fn this_thread() -> Holder {
        let is_in_pool = rayon::current_thread_index().is_some();
        Holder { pid: std::process::id(), thread: (!is_in_pool).then(|| NUMBER.get()) }
    }

    /// Has this thread count as that holder, which waits for it.
    pub(crate) fn work_for(self) {
        if let Some(number) = self.thread {
            NUMBER.set(number);
        }
    }

    /// Always of one length, so that it overwrites the whole of an earlier holder's line.
    pub(crate) fn to_line(self) -> String {
        format!("{:<10}{:<10}", self.pid, self.thread.map(|thread| thread.to_string()).unwrap_or_default())
    }

    pub(crate) fn from_line(line: &str) -> Option<Holder> {
        let mut numbers = line.split_whitespace().filter_map(|number| number.parse().ok());
        Some(Holder { pid: numbers.next()?, thread: numbers.next() })
    }

    /// Whether it is waiting for this process to end. When in doubt about the thread, it is taken to be.
    pub(crate) fn is_caller(self) -> bool {
        let (pid, threads) = (self.pid.to_string(), env::var(THREADS).unwrap_or_default());
        let waiting = threads.split(' ').find_map(|caller| caller.strip_prefix(&format!("{pid}:"))?.parse().ok());
        let is_other_thread = self.thread.zip(waiting).is_some_and(|(holding, waiting): (u32, u32)| holding != waiting);
        env::var(PROCESSES).is_ok_and(|callers| callers.split(' ').any(|caller| caller == pid)) && !is_other_thread
    }
}

/// Tells the child that this thread waits for it.
pub(super) fn add_this_thread(command: &mut Command) {
    let Holder { pid, thread } = Holder::this_thread();
    let mut extend = |name: &str, caller: String| {
        command.env(name, format!("{} {caller}", env::var(name).unwrap_or_default()).trim());
    };
    extend(PROCESSES, pid.to_string());
    if let Some(thread) = thread {
        extend(THREADS, format!("{pid}:{thread}"));
    }
}

/// Tells the child that nobody waits for it.
pub(super) fn clear(command: &mut Command) {
    command.env_remove(PROCESSES).env_remove(THREADS);
}
