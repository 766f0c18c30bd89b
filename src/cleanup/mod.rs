//! `cleanup` and `worktree remove`: removing what has landed, into a trash that `undo` brings it back from.
//!
//! | Step | Module |
//! |---|---|
//! | Gather facts about branches and records, and decide | `survey`, `plan` |
//! | Look inside each worktree that is to go | `inspect` |
//! | Rename it into the trash | `trash`, `slot` |
//! | Free its disk space, in the background | `sweep`, `slim` |
//! | Or reuse that space for a new worktree | `recycle`, `warm` |
//! | Bring it back, or drop it for good | `undo`, `restore`, `expire` |

pub(crate) mod decide;
mod inspect;
mod survey;

use decide::Decision;
pub(crate) use decide::NO_COMMITS;
use rayon::prelude::*;
use serde::Serialize;

use crate::config::{Hook, TrustScope};
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::store::ledger::EntryId;
use crate::trash::removal::{PendingRemoval, Removable};
use crate::trash::{expire, move_in, sweeper};
use crate::workspace::Workspace;
use crate::worktree::environment::Environment;
use crate::worktree::hooks;
use crate::{files, notice, worker};

/// Worktrees go in groups of this size, so that little time passes between the last look and the removal.
const WORKTREES_AT_ONCE: usize = 16;

#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// Worktrees or branches. With none, all are considered.
    pub(crate) names: Vec<String>,
    pub(crate) into: Option<Branch>,
    pub(crate) all_branches: bool,
    pub(crate) force: bool,
    /// `worktree remove` also takes a worktree in which nothing has happened yet.
    pub(crate) takes_unused: bool,
    pub(crate) dry_run: bool,
    pub(crate) entry: EntryId,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Item {
    pub(crate) name: String,
    pub(crate) branch: Option<Branch>,
    pub(crate) tip: Option<Oid>,
    pub(crate) reason: String,
}

#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) removed: Vec<Item>,
    pub(crate) kept: Vec<Item>,
    pub(crate) undo: Option<EntryId>,
}

impl PendingRemoval {
    fn item(&self) -> Item {
        let uncommitted = self.contents.uncommitted.join("; ");
        self.removable.item(match (uncommitted.is_empty(), self.has_unmerged) {
            (true, _) => self.reason.clone(),
            (false, true) => format!("{}; {uncommitted}", self.reason),
            (false, false) => format!("forced, with {uncommitted}"),
        })
    }
}

/// Removes what may go, as one entry of the trash. Keeping something is no error: the report has the reason.
pub(crate) fn clean(workspace: &Workspace, request: &Request) -> Result<Report> {
    clean_by(workspace, request, |group, report| remove(workspace, request, group, report))
}

/// `remove_worktrees` gets each group that has passed its last look.
pub(crate) fn clean_by(
    workspace: &Workspace,
    request: &Request,
    remove_worktrees: impl Fn(Vec<PendingRemoval>, &mut Report) -> Result<()>,
) -> Result<Report> {
    workspace.config.warn_of_ignored_cleanup();
    let mut report = Report::default();
    let (mut worktrees, mut branches) = (Vec::new(), Vec::new());
    if !request.dry_run {
        workspace.store.use_reserve_if_full();
    }
    for (removable, facts) in survey::survey(workspace, request)? {
        match decide::decide(&facts, request) {
            Decision::Keep(reason) => report.kept.push(removable.item(reason)),
            Decision::Remove { reason, deletes_branch, holds_work } => {
                let group =
                    if removable.record.is_some() || removable.path.is_some() { &mut worktrees } else { &mut branches };
                group.push(PendingRemoval {
                    removable,
                    reason,
                    deletes_branch,
                    has_unmerged: holds_work,
                    contents: Default::default(),
                    claim: None,
                    keep_commit: None,
                });
            }
        }
    }
    if !worktrees.is_empty() && !request.dry_run {
        workspace.config.require_trust(TrustScope::Remove)?;
    }
    while !worktrees.is_empty() {
        let group = worktrees.drain(..worktrees.len().min(WORKTREES_AT_ONCE)).collect();
        let cleared = clear(workspace, request, group, &mut report);
        remove_worktrees(cleared, &mut report)?;
    }
    remove(workspace, request, branches, &mut report)?;
    if !request.dry_run {
        report.undo = Some(request.entry.clone()).filter(|_| !report.removed.is_empty());
        notice::warn_on_error(expire::expire(workspace, &request.entry));
        notice::warn_on_error(sweeper::start_if_needed(workspace));
    }
    Ok(report)
}

/// Those of `group` that pass a last look, with their hook run and their processes ended.
fn clear(
    workspace: &Workspace,
    request: &Request,
    group: Vec<PendingRemoval>,
    report: &mut Report,
) -> Vec<PendingRemoval> {
    let mut sift = |looked: Vec<(PendingRemoval, Result<()>)>| -> Vec<PendingRemoval> {
        let passed = looked.into_iter().filter_map(|(pending, objection)| match objection {
            Ok(()) => Some(pending),
            Err(reason) => {
                report.kept.push(pending.removable.item(format!("{reason:#}")));
                None
            }
        });
        passed.collect()
    };
    let look_at_all = |group: Vec<PendingRemoval>| {
        let look = |mut pending: PendingRemoval| {
            let objection = inspect::last_look(workspace, request, &mut pending);
            (pending, objection)
        };
        group.into_par_iter().with_max_len(1).map(look).collect()
    };
    let mut group = sift(look_at_all(group));
    if request.dry_run {
        return group;
    }
    let has_hook = workspace.config.hooks.line(Hook::PreRemove).is_some();
    let with_hook = |pending: PendingRemoval| {
        let ran = run_pre_remove(workspace, &pending.removable);
        if request.force {
            notice::warn_on_error(ran);
            return (pending, Ok(()));
        }
        (pending, ran)
    };
    group = sift(group.into_iter().map(with_hook).collect());
    // In a copy of the repository, a record names the original's worktree and processes.
    let own = group
        .iter()
        .filter(|pending| pending.contents.has_files || !pending.removable.path.as_deref().is_some_and(files::exists));
    let ended = worker::stop::end_leftovers(own.filter_map(|pending| pending.removable.record.as_ref()));
    // A hook, or a server on its way out, may have written something.
    if has_hook || ended > 0 { sift(look_at_all(group)) } else { group }
}

fn run_pre_remove(workspace: &Workspace, removable: &Removable) -> Result<()> {
    match removable.record.as_ref().zip(removable.checkout.as_ref().filter(|checkout| checkout.is_attached())) {
        Some((record, checkout)) => hooks::run(
            workspace,
            Hook::PreRemove,
            &checkout.path,
            &Environment::of(&workspace.repo, record).marked(&record.worktree),
        ),
        None => Ok(()),
    }
}

/// Those of `group` whose commits and staged files can be kept from gc.
fn with_keep_commits(workspace: &Workspace, group: Vec<PendingRemoval>, report: &mut Report) -> Vec<PendingRemoval> {
    let with_keep_commit = |pending: PendingRemoval| match move_in::keep_commit(workspace, &pending) {
        Ok(keep_commit) => Some(PendingRemoval { keep_commit, ..pending }),
        Err(error) => {
            report.kept.push(pending.removable.item(format!("{error:#}")));
            None
        }
    };
    group.into_iter().filter_map(with_keep_commit).collect()
}

pub(crate) fn remove(
    workspace: &Workspace,
    request: &Request,
    mut group: Vec<PendingRemoval>,
    report: &mut Report,
) -> Result<()> {
    let results = if request.dry_run {
        group.iter().map(|_| Ok(())).collect()
    } else {
        group = with_keep_commits(workspace, group, report);
        move_in::take(workspace, &request.entry, &group)?
    };
    for (pending, result) in group.into_iter().zip(results) {
        match result {
            Ok(()) => {
                report.removed.push(pending.item());
                if let Some(claim) = pending.claim.filter(|_| !request.dry_run) {
                    claim.delete();
                }
            }
            Err(error) => report.kept.push(pending.removable.item(format!("{error:#}"))),
        }
    }
    Ok(())
}
