//! The worktrees that one task has had, be they still there or in the trash.

use crate::branch::resolve;
use crate::error::Result;
use crate::store::{CreatedBy, Record, RecordDir};
use crate::trash::removed::{self, Removed};
use crate::workspace::Workspace;

/// One of them.
pub(crate) struct Attempt {
    pub(crate) record: Record,
    pub(crate) record_dir: RecordDir,
    pub(crate) is_removed: bool,
}

impl From<Removed> for Attempt {
    fn from(Removed { record, record_dir, .. }: Removed) -> Attempt {
        Attempt { record, record_dir, is_removed: true }
    }
}

/// The task of a `run` or `loop`, whose attempts each have a branch `boop/task/ID-UNIQUE`.
pub(super) fn task_of(record: &Record) -> Option<&str> {
    let is_scheduled = !matches!(record.mode, CreatedBy::Spawn | CreatedBy::Worktree);
    Some(record.branch.as_str().strip_prefix("boop/task/").filter(|_| is_scheduled)?.rsplit_once('-')?.0)
}

/// The worktree that `word` names, or else the one last removed, after the earlier attempts at its task.
pub(crate) fn find(workspace: &Workspace, word: &str) -> Result<Vec<Attempt>> {
    let live = match resolve::find_worktree(workspace, word)? {
        None => workspace.store.records()?.into_iter().rfind(|record| task_of(record) == Some(word)),
        found => found,
    };
    let live =
        live.map(|record| Attempt { record_dir: workspace.store.record_dir(record.name()), record, is_removed: false });
    let latest = match live {
        Some(live) => live,
        None => match removed::list(workspace, |it, _| removed::is_named(workspace, word, it))?.pop() {
            Some(gone) => gone.into(),
            None => return resolve::worktree(workspace, word).map(|_| Vec::new()),
        },
    };
    let Some(task) = task_of(&latest.record) else { return Ok(vec![latest]) };
    let file = |record: &Record| record.task.as_ref().and_then(|task| task.file.clone());
    let is_earlier = |other: &Record| {
        task_of(other) == Some(task) && file(other) == file(&latest.record) && other.created < latest.record.created
    };
    let candidates = removed::list(workspace, |removal, _| removal.name.starts_with(task))?;
    let mut attempts: Vec<_> = candidates.into_iter().filter(|it| is_earlier(&it.record)).map(Attempt::from).collect();
    attempts.push(latest);
    Ok(attempts)
}
