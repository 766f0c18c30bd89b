//! A worktree's work, as it may be pushed for another machine to go on from.

use crate::error::Result;
use crate::git::{Oid, ScratchStore, TreeEntry};
use crate::land::Additions;
use crate::schedule::task::PushedWork;
use crate::store::{Record, State};
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::leftovers::Leftovers;
use crate::worktree::ownership;
use crate::worktree::secrets::Secrets;

const MESSAGE: &str = "Unfinished work\n";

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
    let is_done = record.worker.state == State::Done;
    if !is_done && latest != head {
        latest = without_secrets(workspace, record, head, latest)?;
    }
    let commits = repo.graph(&[latest], &[target, record.start])?.reached_from(latest);
    if commits.is_empty() {
        return Ok(None);
    }
    let fork = repo.merge_base(target, latest)?.unwrap_or(record.start);
    // A secret stays in the history though a later commit removes it, so none of those commits may go out.
    if let Some((_, seeded)) = Additions::among(workspace, &commits)?.objection(&commits) {
        head = fork;
        let tree = repo.tree_with(latest, &Vec::from_iter(seeded.into_iter().map(|path| (path, None))))?;
        latest = repo.private_commit(tree, &[head], MESSAGE)?;
    }
    let tree = |commit| repo.commit(commit).ok().map(|commit| commit.tree);
    let same = pushed.filter(|pushed| pushed.head == head && tree(pushed.latest) == tree(latest));
    let latest = same.map_or(latest, |same| same.latest);
    // A worktree that has taken finished work over has had no worker.
    let is_finished = is_done || (record.worker.state == State::Ready && pushed.is_some_and(|it| it.is_finished));
    Ok(Some(PushedWork { branch: record.branch.clone(), fork, head, latest, is_finished }))
}

/// Leaves out the uncommitted changes that put a secret into a file, such as a log that the agent is about to delete.
fn without_secrets(workspace: &Workspace, record: &Record, head: Oid, latest: Oid) -> Result<Oid> {
    let (repo, secrets) = (&workspace.repo, Secrets::of(workspace, &record.worktree));
    let has_secret = |entry: Option<TreeEntry>| match entry.filter(|entry| entry.is_file()) {
        Some(file) => Ok(secrets.is_any_in(&String::from_utf8_lossy(&repo.content_of(file)?))),
        None => Result::<bool>::Ok(false),
    };
    let mut left_out = Vec::new();
    for change in repo.entry_changes(&[(head, latest)])?.concat() {
        if has_secret(change.new)? && !has_secret(change.old)? {
            let (file, name) = (text::list_paths([&change.path]), record.name());
            workspace.reporter.warn_once(format!("{file} in {name} holds a secret, and is not pushed"));
            left_out.push((change.path, change.old));
        }
    }
    if left_out.is_empty() {
        return Ok(latest);
    }
    let tree = repo.tree_with(latest, &left_out)?;
    if tree == repo.commit(head)?.tree { Ok(head) } else { repo.private_commit(tree, &[head], MESSAGE) }
}
