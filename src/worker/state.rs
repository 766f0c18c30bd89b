//! A worker's true state, and changing it.

use super::inbox;
use crate::compat::state_file;
use crate::error::{Kind, Result};
use crate::git::{LockScope, Repo};
use crate::store::{Activity, Name, Record, State, Store, Worker};
use crate::workspace::Workspace;
use crate::worktree::{ownership, renames};

/// The record with its true state: a worker is alive only while its supervisor holds its lock.
pub(crate) fn observe(repo: &Repo, store: &Store, record: Record) -> Result<Record> {
    let lock = store.worker_lock(record.name());
    if !record.worker.state.is_live() || lock.is_held()? {
        return Ok(record);
    }
    // The worker may have ended well since the record was read. Writing that back could undo its removal.
    let record = store.get(record.name())?;
    if !record.worker.state.is_live() {
        return Ok(record);
    }
    // The lock is looked at again, as the worker may have been resumed meanwhile.
    transition_if_possible(repo, store, record, |worker| {
        if worker.state.is_live() && lock.is_held().is_ok_and(|held| !held) {
            worker.state = State::Lost;
            worker.reason = Some("its supervisor died".to_owned());
        }
    })
}

/// Like [`transition`], for looking and stopping, which must work on a full disk. The change may then not be stored.
pub(super) fn transition_if_possible(
    repo: &Repo,
    store: &Store,
    mut record: Record,
    change: impl Fn(&mut Worker),
) -> Result<Record> {
    match transition(repo, store, record.name(), &change) {
        Err(error) if error.chain().any(|cause| cause.is::<std::io::Error>()) => {
            repo.reporter.warn_once(format!("cannot store the state of {}: {}", record.name(), error.root_cause()));
            change(&mut record.worker);
            Ok(record)
        }
        changed => changed,
    }
}

/// The named records, or all of them, with their true states.
pub(crate) fn observe_all(workspace: &Workspace, names: &[Name]) -> Result<Vec<Record>> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let observed =
        store.select(names)?.into_iter().map(|record| observe(repo, store, renames::follow(repo, store, record)?));
    let was_just_removed = |result: &Result<_>| result.as_ref().is_err_and(|error| Kind::of(error) == Kind::NotFound);
    observed.filter(|result| !names.is_empty() || !was_just_removed(result)).collect()
}

/// Changes a worker's record, and the views of it.
pub(crate) fn transition(repo: &Repo, store: &Store, name: &Name, change: impl FnOnce(&mut Worker)) -> Result<Record> {
    let mut before = None;
    let record = store.update(name, |record| {
        before = Some(record.clone());
        change(&mut record.worker);
    })?;
    state_file::update_if_changed(repo, store, before.as_ref().unwrap_or(&record), &record);
    Ok(record)
}

/// What a worker's git commands write to.
pub(super) fn git_scope(repo: &Repo, record: &Record) -> LockScope {
    let scope = ownership::verify(repo, &record.worktree)
        .map_or(LockScope::default(), |checkout| LockScope::of(&checkout.git_dir));
    scope.with_refs([record.branch.to_ref(), "refs/stash".to_owned()])
}

/// Why nothing else may act in the worktree now, given an observed record.
pub(crate) fn busy_reason(record: &Record) -> Option<String> {
    let worker = &record.worker;
    if worker.state.is_live() {
        let doing =
            worker.activity().map_or(worker.state.to_string(), |activity| format!("{activity} in its terminal"));
        return Some(format!("its worker is {doing}"));
    }
    if worker.state == State::Newer {
        return Some("its worker is in a state that only a newer git boop knows".to_owned());
    }
    let is_in_container = || worker.container.is_some_and(|engine| engine.is_running(&record.worktree.id));
    let has_orphan =
        worker.state == State::Lost && (worker.processes.iter().any(|process| process.is_alive()) || is_in_container());
    has_orphan.then(|| "its agent is still running, though the supervisor is lost".to_owned())
}

/// Whether an interactive agent has ended its turn, and no message is about to begin another.
pub(crate) fn is_waiting(store: &Store, record: &Record) -> bool {
    let waits = |record: &Record| record.worker.activity() == Some(Activity::Waiting);
    let has_no_message =
        || inbox::waiting(&store.record_dir(record.name()), &store.reporter).is_ok_and(|all| all.is_empty());
    // A message leaves the inbox only once the record says that the agent works.
    waits(record) && has_no_message() && store.get(record.name()).is_ok_and(|now| waits(&now))
}
