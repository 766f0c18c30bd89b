//! Waiting for workers to end.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::observe;
use crate::error::Result;
use crate::store::Record;
use crate::workspace::Workspace;

/// A wait may last all night, so it looks for a cancellation less often than others do.
const CANCEL_INTERVAL: Duration = Duration::from_millis(250);

/// The workers as they were when the wait ended.
pub(crate) struct Waited {
    pub(crate) records: Vec<Record>,
    pub(crate) timed_out: bool,
}

/// How many workers a wait needs to end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    All,
    Any,
}

/// Blocks on the workers' locks, so an end is noticed at once and at no cost.
pub(crate) fn wait(
    workspace: &Workspace,
    records: Vec<Record>,
    until: Until,
    limit: Option<Duration>,
) -> Result<Waited> {
    let store = &workspace.store;
    let (sender, ends) = mpsc::channel();
    let (mut alive, mut has_one_ended) = (0, false);
    for lock in records.iter().map(|record| store.worker_lock(record.name())) {
        if !lock.is_held()? {
            has_one_ended = true;
        } else if !lock.is_held_by_caller() {
            // An agent that waits for workers does not mean itself.
            alive += 1;
            let sender = sender.clone();
            thread::spawn(move || sender.send(lock.wait_until_free()));
        }
    }
    let needed = if until == Until::All { alive } else { usize::from(alive > 0 && !has_one_ended) };
    let began = Instant::now();
    let mut timed_out = false;
    let mut ended = 0;
    while ended < needed && !timed_out {
        workspace.cancel.check()?;
        let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(began.elapsed()));
        match ends.recv_timeout(left.min(CANCEL_INTERVAL)) {
            Ok(freed) => {
                freed?;
                ended += 1;
            }
            Err(_) => timed_out = left <= CANCEL_INTERVAL,
        }
    }
    // Another command may have landed and removed a worktree meanwhile.
    let current = records.iter().filter_map(|record| store.find(record.name()).transpose());
    let records = current.map(|record| observe(&workspace.repo, store, record?)).collect::<Result<_>>()?;
    Ok(Waited { records, timed_out })
}
