//! `rewind`: listing a worktree's checkpoints, and putting one back.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::branch::resolve;
use crate::call::Call;
use crate::error::{Kind, Result, bail};
use crate::git::Oid;
use crate::store::CheckpointId;
use crate::store::Name;
use crate::text::ShownPath;
use crate::worker;
use crate::worktree::checkpoints::{self, Checkpoint};
use crate::worktree::moving::{self, Move};
use crate::worktree::renames;

/// A worktree's checkpoints, oldest first.
#[derive(Serialize, JsonSchema)]
pub(crate) struct CheckpointList {
    pub(crate) checkpoints: Vec<CheckpointReport>,
}

/// One saved state of a worktree.
#[derive(Serialize, JsonSchema)]
pub(crate) struct CheckpointReport {
    pub(crate) id: CheckpointId,
    #[schemars(with = "String")]
    pub(crate) time: Timestamp,
    /// How many differ from where the branch left its target, committed or not.
    pub(crate) files: usize,
    /// The commit that the worktree was on.
    pub(crate) head: Oid,
    /// Beyond the target.
    pub(crate) commits: usize,
    pub(crate) uncommitted: usize,
    /// Uncommitted files that it lacks, as they were too large or too many.
    pub(crate) left_out: usize,
}

impl From<&Checkpoint> for CheckpointReport {
    fn from(&Checkpoint { id, time, work, commits, files, uncommitted, left_out, .. }: &Checkpoint) -> Self {
        CheckpointReport { id, time, files, head: work.head, commits, uncommitted, left_out }
    }
}

pub(crate) fn list(call: &Call, word: &str) -> Result<CheckpointList> {
    let workspace = open(call)?;
    let all = checkpoints::list(&workspace.store.record_dir(&resolve::name(&workspace, word)?), &call.reporter)?;
    Ok(CheckpointList { checkpoints: all.iter().map(CheckpointReport::from).collect() })
}

/// What `rewind` is asked to do.
pub(crate) struct RewindRequest {
    pub(crate) name: String,
    /// With none, the newest that differs from the worktree.
    pub(crate) checkpoint: Option<CheckpointId>,
    pub(crate) dry_run: bool,
}

/// What a rewind has done, or would do.
#[derive(Serialize, JsonSchema)]
pub(crate) struct RewindReport {
    pub(crate) name: Name,
    pub(crate) restored: CheckpointReport,
    /// The checkpoint that has the state from before. Null in a dry run.
    pub(crate) saved: Option<CheckpointId>,
    /// The commit that the worktree was on.
    pub(crate) previous_head: Oid,
    /// The files that it changes.
    pub(crate) changed: Vec<ShownPath>,
}

pub(crate) fn rewind(call: &Call, request: &RewindRequest) -> Result<RewindReport> {
    let workspace = open(call)?;
    let (repo, store, name) = (&workspace.repo, &workspace.store, resolve::name(&workspace, &request.name)?);
    let _claim = store.claim(&name)?;
    let record = &worker::observe(repo, store, renames::follow(repo, store, store.get(&name)?)?)?;
    if let Some(reason) = worker::busy_reason(record) {
        let hint = format!("end it with `git boop stop {name}`");
        bail!(Kind::Refused.because(format!("cannot rewind {name}: {reason}")).hint(hint));
    }
    let rewind = Move { repo, record, reason: "boop: rewind".into(), start: record.start, dry_run: request.dry_run };
    let is_wanted = |it: &Checkpoint, now| request.checkpoint.map_or(it.work != now, |id| it.id == id);
    let Some((wanted, previous_head, moved)) =
        rewind.to_checkpoint(moving::require_at_rest(repo, record)?, is_wanted)?
    else {
        let which = request.checkpoint.map_or("that differs from it".to_owned(), |id| id.to_string());
        let hint = format!("`git boop rewind {name} --list` shows those that it has");
        bail!(Kind::NotFound.because(format!("{name} has no checkpoint {which}")).hint(hint));
    };
    let changed = moved.changed.into_iter().map(ShownPath).collect();
    Ok(RewindReport { name, restored: (&wanted).into(), saved: moved.saved, previous_head, changed })
}
