//! A worktree's work, as it may be pushed for another machine to go on from.

use crate::error::Result;
use crate::git::{Oid, ScratchStore};
use crate::land::Additions;
use crate::schedule::task::PushedWork;
use crate::store::{Record, State};
use crate::workspace::Workspace;
use crate::worktree::leftovers::Leftovers;
use crate::worktree::ownership;

/// `None` if it has none. It is `pushed` again if nothing has changed since.
pub(super) fn of(
    workspace: &Workspace,
    record: &Record,
    target: Oid,
    pushed: Option<&PushedWork>,
) -> Result<Option<PushedWork>> {
    let repo = &workspace.repo;
    let (checkout, Some(mut head)) = (ownership::verify(repo, &record.worktree)?, repo.tip(&record.branch)?) else {
        return Ok(None);
    };
    // In the middle of a merge, the files may hold conflict markers.
    let is_settled = repo.operation_in(&checkout)?.is_none() && repo.head_commit(&checkout)? == Some(head);
    let mut latest = if is_settled {
        Leftovers::find(repo, &checkout, Some(record))?.into_commit(&ScratchStore::lasting(repo), head)?
    } else {
        head
    };
    let commits = repo.graph(&[latest], &[target, record.start])?.reached_from(latest);
    if commits.is_empty() {
        return Ok(None);
    }
    // A secret stays in the history though a later commit removes it, so none of those commits may go out.
    if let Some((_, seeded)) = Additions::among(workspace, &commits)?.objection(&commits) {
        head = repo.merge_base(target, latest)?.unwrap_or(record.start);
        let tree = repo.tree_with(latest, &Vec::from_iter(seeded.into_iter().map(|path| (path, None))))?;
        latest = repo.private_commit(tree, &[head], "Unfinished work\n")?;
    }
    let tree = |commit| repo.commit(commit).ok().map(|commit| commit.tree);
    let same = pushed.filter(|pushed| pushed.head == head && tree(pushed.latest) == tree(latest));
    let (latest, is_finished) = (same.map_or(latest, |same| same.latest), record.worker.state == State::Done);
    // A worktree that has taken finished work over has had no worker.
    let is_finished = is_finished || (record.worker.state == State::Ready && pushed.is_some_and(|it| it.is_finished));
    Ok(Some(PushedWork { branch: record.branch.clone(), head, latest, is_finished }))
}
