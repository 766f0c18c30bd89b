//! `queue.jsonl` in the directory of a worktree's record: each verdict on it and each fix, for `logs` and `report`.

use serde::{Deserialize, Serialize};

use super::report::{FailedCheck, Outcome, Verdict};
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::store::{Record, RecordDir, Store, lines};

const VERSION: u64 = 1;

/// Something that the queue did with a worktree.
#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub(crate) enum QueueEvent {
    Verdict(Box<PastVerdict>),
    /// Its agent was asked for one.
    Fix,
}

/// What is kept of a [`Verdict`].
#[derive(Serialize, Deserialize)]
pub(crate) struct PastVerdict {
    /// How long the worker's log was then.
    pub(crate) log_bytes: u64,
    pub(crate) outcome: Outcome,
    pub(crate) target: Branch,
    pub(crate) commit: Option<Oid>,
    pub(crate) reason: Option<String>,
    pub(crate) is_checked: bool,
    pub(crate) flaky: bool,
    pub(crate) check: Option<FailedCheck>,
}

pub(super) fn note_verdict(store: &Store, verdict: &Verdict, is_checked: bool) -> Result<()> {
    // One that never got into the queue is about the worktree at that moment, and no part of its history.
    let Some(record) =
        verdict.record.as_ref().filter(|_| verdict.tip.is_some() && verdict.outcome != Outcome::UpToDate)
    else {
        return Ok(());
    };
    let Verdict { outcome, target, commit, reason, flaky, check, .. } = verdict.clone();
    let log_bytes = store.record_dir(record.name()).log().metadata().map_or(0, |log| log.len());
    append(
        store,
        record,
        QueueEvent::Verdict(
            PastVerdict { log_bytes, outcome, target, commit, reason, is_checked, flaky, check }.into(),
        ),
    )
}

pub(super) fn note_fix(store: &Store, record: &Record) -> Result<()> {
    append(store, record, QueueEvent::Fix)
}

fn append(store: &Store, record: &Record, event: QueueEvent) -> Result<()> {
    let record_dir = store.record_dir(record.name());
    // Writing would bring back the directory of a worktree that has just been removed.
    if !record_dir.record().exists() {
        return Ok(());
    }
    lines::append(&record_dir.queue_history(), VERSION, &event)
}

/// Oldest first. A line that cannot be read is left out.
pub(crate) fn read(record_dir: &RecordDir) -> Vec<QueueEvent> {
    lines::read(&record_dir.queue_history(), VERSION)
}

impl QueueEvent {
    pub(crate) fn verdict(self) -> Option<PastVerdict> {
        if let QueueEvent::Verdict(verdict) = self { Some(*verdict) } else { None }
    }
}
