//! Waiting for workers to end.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::observe;
use crate::error::Result;
use crate::project::Project;
use crate::store::Record;

pub(crate) struct Waited {
    pub(crate) records: Vec<Record>,
    pub(crate) timed_out: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    All,
    Any,
}

/// Blocks on the workers' locks, so an end is noticed at once and at no cost.
pub(crate) fn wait(project: &Project, records: Vec<Record>, until: Until, limit: Option<Duration>) -> Result<Waited> {
    let store = &project.store;
    let (sender, ends) = mpsc::channel();
    let mut alive = 0;
    for lock in records.iter().map(|record| store.worker_lock(record.name())) {
        // An agent that waits for all workers does not mean itself.
        if lock.is_held()? && !lock.is_held_by_caller() {
            alive += 1;
            let sender = sender.clone();
            thread::spawn(move || sender.send(lock.wait_until_free()));
        }
    }
    let needed = if until == Until::All { alive } else { usize::from(alive > 0 && alive == records.len()) };
    let began = Instant::now();
    let mut timed_out = false;
    for _ in 0..needed {
        let Ok(ended) = ends.recv_timeout(limit.map_or(Duration::MAX, |limit| limit.saturating_sub(began.elapsed())))
        else {
            timed_out = true;
            break;
        };
        ended?;
    }
    // Another command may have landed and removed a worktree meanwhile.
    let current = records.iter().filter_map(|record| store.find(record.name()).transpose());
    let records = current.map(|record| observe(&project.repo, store, record?)).collect::<Result<_>>()?;
    Ok(Waited { records, timed_out })
}
