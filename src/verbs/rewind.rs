//! `rewind`: listing a worktree's checkpoints, and putting one back.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::call::Call;
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Checkout, Oid, ScratchStore};
use crate::store::{Name, Record};
use crate::text::{self, ShownPath};
use crate::worker;
use crate::workspace::Workspace;
use crate::worktree::checkpoints::{self, Checkpoint, CheckpointId, Present, Saver};
use crate::worktree::{ownership, renames};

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

pub(crate) fn list(call: &Call, name: &Name) -> Result<CheckpointList> {
    let store = open(call)?.store;
    store.get(name)?;
    Ok(CheckpointList { checkpoints: checkpoints::list(&store, name)?.iter().map(CheckpointReport::from).collect() })
}

/// What `rewind` is asked to do.
pub(crate) struct RewindRequest {
    pub(crate) name: Name,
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
    let (repo, store, name) = (&workspace.repo, &workspace.store, &request.name);
    store.get(name)?;
    let _claim = store.claim(name)?;
    let record = worker::observe(repo, store, renames::follow(repo, store, store.get(name)?)?)?;
    let (present, scratch) = (Present::look(repo, require_at_rest(&workspace, &record)?)?, ScratchStore::new(repo));
    let capture = present.capture(&scratch)?;

    let all = checkpoints::list(store, name)?;
    let is_wanted = |it: &&Checkpoint| request.checkpoint.map_or(it.work != capture.work, |id| it.id == id);
    let Some(wanted) = all.iter().rfind(is_wanted) else {
        let which = request.checkpoint.map_or("that differs from it".to_owned(), |id| id.to_string());
        let hint = format!("`git boop rewind {name} --list` shows those that it has");
        bail!(Kind::NotFound.because(format!("{name} has no checkpoint {which}")).hint(hint));
    };
    let pack = wanted.id.pack(&store.record_dir(name).checkpoints());
    let (changes, unsaved) =
        capture.compare(wanted.work, &pack).with_context(|| format!("cannot open checkpoint {}", wanted.id))?;
    let too_large = present.left_out.iter().filter(|path| changes.iter().any(|change| change.path == **path));
    let in_the_way = BTreeSet::from_iter(unsaved.iter().chain(too_large));
    if !in_the_way.is_empty() {
        let message = format!("rewinding would overwrite what no checkpoint holds: {}", text::list_paths(in_the_way));
        bail!(Kind::Refused.because(message).hint("move that away, and try again"));
    }
    let mut saved = None;
    if !request.dry_run {
        let _critical = workspace.cancel.critical_section()?;
        saved = Some(Saver::new(repo, &record).store(&present, &capture, &scratch, Some(wanted.id))?);
        capture.put_back(
            wanted.work,
            &changes,
            &record.branch,
            &format!("boop: rewind to checkpoint {}", wanted.id),
        )?;
    }
    let changed = changes.into_iter().map(|change| ShownPath(change.path)).collect();
    Ok(RewindReport { name: name.clone(), restored: wanted.into(), saved, previous_head: capture.work.head, changed })
}

fn require_at_rest(workspace: &Workspace, record: &Record) -> Result<Checkout> {
    let name = record.name();
    let refuse = |why: &str, hint: String| Kind::Refused.because(format!("cannot rewind {name}: {why}")).hint(hint);
    if let Some(reason) = worker::busy_reason(record) {
        bail!(refuse(&reason, format!("end it with `git boop stop {name}`")));
    }
    if workspace.store.record_dir(name).fix().exists() {
        bail!(refuse("a fix is open there", format!("`git boop land {name}` finishes it or takes it back")));
    }
    let checkout = ownership::verify_on_branch(&workspace.repo, record)?;
    if let Some(operation) = workspace.repo.operation_in(&checkout)? {
        bail!(refuse(&format!("a {operation} is under way there"), "finish or abort it first".to_owned()));
    }
    Ok(checkout)
}
