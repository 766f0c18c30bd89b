//! Ending a worker, and all that it started.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use rustix::process::Signal;

use super::observe;
use super::output::{self, OutputSummary};
use super::state::{self, transition_if_possible};
use super::supervisor::{GRACE, STOPPED_CODE};
use crate::compat::markers;
use crate::error::Result;
use crate::process::family::{self, ProcessFamily};
use crate::store::{Record, State};
use crate::workspace::Workspace;
use crate::worktree::runner;

/// Stops observed workers together. Gives their records, and how many left-over processes were ended as well.
pub(crate) fn stop(workspace: &Workspace, mut records: Vec<Record>) -> Result<(Vec<Record>, usize)> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let has_orphan: Vec<_> = records.iter().map(|record| super::busy_reason(record).is_some()).collect();
    // The supervisor of a worker that has ended lives on only for its `post-worker` hook.
    let has_ended =
        |record: &&Record| !record.worker.state.is_live() && !store.worker_lock(record.name()).is_held_by_caller();
    let in_hook = records.iter().filter(has_ended).filter_map(|record| record.worker.supervisor);
    for supervisor in in_hook.filter(|supervisor| supervisor.is_alive()) {
        family::signal(supervisor.pid, Signal::TERM);
    }
    let began = Instant::now();
    let mut asked = std::collections::HashSet::new();
    while records.iter().any(|record| record.worker.state.is_live()) {
        // Queued ones go first, or they would start in the slots that the others free.
        let any_queued = records.iter().any(|record| record.worker.state == State::Queued);
        let due = records
            .iter()
            .filter(|record| record.worker.state.is_live() && (record.worker.state == State::Queued || !any_queued));
        for supervisor in due.filter_map(|record| record.worker.supervisor).filter(|supervisor| supervisor.is_alive()) {
            if began.elapsed() > GRACE * 3 {
                family::signal(supervisor.pid, Signal::KILL);
            } else if asked.insert(supervisor) {
                family::signal(supervisor.pid, Signal::TERM);
                family::signal(supervisor.pid, Signal::CONT);
            }
        }
        if began.elapsed() > GRACE * 4 {
            crate::error::bail!("a supervisor does not answer; it may run in another container or as another user");
        }
        thread::sleep(Duration::from_millis(10));
        records =
            records.iter().map(|record| observe(repo, store, store.get(record.name())?)).collect::<Result<_>>()?;
    }
    for name in records.iter().map(Record::name) {
        let lock = store.worker_lock(name);
        while lock.is_held()? && !lock.is_held_by_caller() {
            // A `resume` was waiting for the same lock.
            if store.find(name)?.is_some_and(|record| record.worker.state.is_live()) {
                let again = records.iter().map(|record| observe(repo, store, store.get(record.name())?));
                return stop(workspace, again.collect::<Result<_>>()?);
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
    let ended = end_leftovers(workspace, &records);
    for (record, _) in
        records.iter_mut().zip(has_orphan).filter(|(record, was_busy)| *was_busy && record.worker.state == State::Lost)
    {
        workspace.reporter.warn_on_error(clear_up_after_lost(workspace, record));
        let _ = markers::write_exit(repo, &record.worktree, STOPPED_CODE);
        *record = transition_if_possible(repo, store, record.clone(), |worker| {
            (worker.state, worker.exit_code, worker.reason, worker.ended) =
                (State::Stopped, Some(STOPPED_CODE), None, Some(Timestamp::now()));
        })?;
        markers::write_done(repo, &record.worktree);
    }
    Ok((records, ended))
}

/// Ends what agents and hooks left running in the worktrees, such as servers and containers.
pub(crate) fn end_leftovers<'a>(workspace: &Workspace, records: impl IntoIterator<Item = &'a Record>) -> usize {
    let join = |family: ProcessFamily, record: &Record| {
        let family =
            family.marked(&record.worktree.id, &record.worktree.path).with(record.worker.processes.iter().copied());
        family.left_by(record.worker.supervisor.filter(|supervisor| !supervisor.is_alive()), &record.worktree.path)
    };
    let records = Vec::from_iter(records);
    let processes = records.iter().copied().fold(ProcessFamily::default(), join).end(GRACE);
    // After the engine's client, which could otherwise still start one.
    let containers =
        records.iter().filter_map(|record| Some(runner::end_containers(record.worker.container?, &record.worktree)));
    processes + containers.filter_map(|ended| workspace.reporter.warn_on_error(ended)).sum::<usize>()
}

/// Ends the agent that a lost supervisor has left, as two must never share a worktree.
pub(crate) fn end_lost(workspace: &Workspace, record: &Record) -> Result<Record> {
    end_leftovers(workspace, [record]);
    clear_up_after_lost(workspace, record)
}

/// Does what a lost supervisor no longer could: clears the agent's git locks, and reads its session and cost.
fn clear_up_after_lost(workspace: &Workspace, record: &Record) -> Result<Record> {
    if let Some(started) = record.worker.started {
        let since = SystemTime::UNIX_EPOCH + started.duration_since(Timestamp::UNIX_EPOCH).unsigned_abs();
        workspace.repo.clear_locks(&state::git_scope(&workspace.repo, record), since)?;
    }
    let Some(from) = record.worker.unread_from else { return Ok(record.clone()) };
    let record_dir = workspace.store.record_dir(record.name());
    let mut summary = OutputSummary::starting_at(from);
    summary.finish(&record_dir.log(), &output::rules_in(&workspace.store, record.name())?)?;
    workspace.store.update(record.name(), |record| {
        summary.add_to(&mut record.worker);
        record.worker.unread_from = None;
    })
}
