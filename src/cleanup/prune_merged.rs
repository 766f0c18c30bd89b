//! Pruning merged worktrees and branches: judge each, look inside it one last time, and move it to the trash.

use rayon::prelude::*;

use super::decide::{self, Decision};
use super::report::{Cleaned, CleanupCode, CleanupRequest, Item, Reason};
use super::{inspect, survey};
use crate::config::{Hook, TrustScope};
use crate::error::Result;
use crate::reporter::Reporter;
use crate::trash::removal::{PendingRemoval, Removable};
use crate::trash::{expire, move_in, sweeper};
use crate::workspace::Workspace;
use crate::worktree::checkpoints::Saver;
use crate::worktree::runner::Runner;
use crate::worktree::{hooks, info_exclude, side_effects};
use crate::{files, worker};

/// Worktrees go in groups of this size, so that little time passes between the last look and the removal.
const WORKTREES_AT_ONCE: usize = 16;

/// A worktree or a branch that is to go, with the reason.
pub(crate) struct Chosen {
    removal: PendingRemoval,
    reason: Reason,
}

impl Chosen {
    fn item(&self) -> Item {
        let uncommitted = self.removal.contents.uncommitted.join("; ");
        let reason = match (uncommitted.is_empty(), self.removal.has_unmerged) {
            (true, _) => self.reason.clone(),
            (false, true) => CleanupCode::Forced.because(format!("{}; {uncommitted}", self.reason.text)),
            (false, false) => CleanupCode::Forced.because(format!("forced, with {uncommitted}")),
        };
        Item::new(&self.removal.removable, reason)
    }
}

/// Removes what may go, as one entry of the trash. Keeping something is no error: the report has the reason.
pub(crate) fn clean(workspace: &Workspace, request: &CleanupRequest) -> Result<Cleaned> {
    clean_by(workspace, request, |group, report| remove(workspace, request, group, report))
}

/// `remove_worktrees` gets each group that has passed its last look.
pub(crate) fn clean_by(
    workspace: &Workspace,
    request: &CleanupRequest,
    remove_worktrees: impl Fn(Vec<Chosen>, &mut Cleaned) -> Result<()>,
) -> Result<Cleaned> {
    workspace.config.warn_of_ignored_cleanup(&workspace.reporter);
    let mut report = Cleaned::default();
    let (mut worktrees, mut branches) = (Vec::new(), Vec::new());
    if !request.dry_run {
        workspace.store.use_reserve_if_full();
    }
    for (removable, facts) in survey::survey(workspace, request)? {
        match decide::decide(&facts, request) {
            Decision::Keep(reason) if reason.code == CleanupCode::NoCommits && !request.is_quiet => {
                let reason = inspect::uncommitted_work(workspace, &removable).unwrap_or(reason);
                report.kept.push(Item::new(&removable, reason));
            }
            Decision::Keep(reason) => report.kept.push(Item::new(&removable, reason)),
            Decision::Remove { reason, deletes_branch, holds_work } => {
                let group =
                    if removable.record.is_some() || removable.path.is_some() { &mut worktrees } else { &mut branches };
                let removal = PendingRemoval {
                    removable,
                    deletes_branch,
                    has_unmerged: holds_work,
                    contents: Default::default(),
                    claim: None,
                    keep_commit: None,
                };
                group.push(Chosen { removal, reason });
            }
        }
    }
    if !worktrees.is_empty() && !request.dry_run && !request.skips_untrusted_hook {
        workspace.config.require_trust(TrustScope::Remove)?;
    }
    while !worktrees.is_empty() {
        let group = worktrees.drain(..worktrees.len().min(WORKTREES_AT_ONCE)).collect();
        let cleared = prepare(workspace, request, group, &mut report);
        remove_worktrees(cleared, &mut report)?;
    }
    remove(workspace, request, branches, &mut report)?;
    if !request.dry_run {
        report.entry = Some(request.entry.clone()).filter(|_| !report.removed.is_empty());
        if report.entry.is_some() {
            workspace.reporter.warn_on_error(info_exclude::prune(workspace));
        }
        workspace.reporter.warn_on_error(expire::expire(workspace, &request.entry));
        workspace.reporter.warn_on_error(sweeper::start_if_needed(workspace));
    }
    Ok(report)
}

/// Those of `group` that pass a last look, with their hook run and their processes ended.
fn prepare(workspace: &Workspace, request: &CleanupRequest, group: Vec<Chosen>, report: &mut Cleaned) -> Vec<Chosen> {
    let look_at_all = |mut group: Vec<Chosen>, report: &mut Cleaned| {
        let look = |chosen: &mut Chosen| {
            inspect::last_look(workspace, request, chosen.reason.code == CleanupCode::Rival, &mut chosen.removal)
        };
        let results = group.par_iter_mut().with_max_len(1).map(look).collect();
        keep_failed(group, results, report)
    };
    let group = look_at_all(group, report);
    let shared = workspace.repo.shared_files();
    for record in group.iter().filter_map(|chosen| chosen.removal.removable.record.as_ref()) {
        workspace.reporter.warn_on_error(side_effects::warn_of_dependants(&workspace.repo, &shared, &record.worktree));
    }
    if request.dry_run {
        return group;
    }
    let run_hook = |chosen: &Chosen| {
        let Removable { name, .. } = &chosen.removal.removable;
        match run_pre_remove(workspace, &chosen.removal.removable) {
            Err(error) if request.force => workspace.reporter.warn(format!("{name}: {error:#}")),
            Err(error) => return Err(CleanupCode::HookFailed.because(format!("{error:#}"))),
            Ok(()) => {}
        }
        Ok(())
    };
    let results = group.iter().map(run_hook).collect();
    let group = keep_failed(group, results, report);
    // In a copy of the repository, a record names the original's worktree and processes.
    let is_ours = |removal: &&PendingRemoval| {
        removal.contents.has_files || !removal.removable.path.as_deref().is_some_and(files::exists)
    };
    let ours = group.iter().map(|chosen| &chosen.removal).filter(is_ours);
    let ended = worker::stop::end_leftovers(workspace, ours.filter_map(|removal| removal.removable.record.as_ref()));
    // A hook, or a server on its way out, may have written something.
    let has_hook = workspace.config.hooks.line(Hook::PreRemove).is_some();
    if has_hook || ended > 0 { look_at_all(group, report) } else { group }
}

/// Reports those of `group` whose result is an error as kept, and gives the others.
fn keep_failed(group: Vec<Chosen>, results: Vec<Result<(), Reason>>, report: &mut Cleaned) -> Vec<Chosen> {
    let mut passed = Vec::new();
    for (chosen, result) in group.into_iter().zip(results) {
        match result {
            Ok(()) => passed.push(chosen),
            Err(reason) => report.kept.push(Item::new(&chosen.removal.removable, reason)),
        }
    }
    passed
}

fn run_pre_remove(workspace: &Workspace, removable: &Removable) -> Result<()> {
    workspace.config.require_trust(TrustScope::Remove)?;
    match removable.record.as_ref().zip(removable.checkout.as_ref().filter(|checkout| checkout.is_attached())) {
        Some((record, _)) if workspace.store.is_unconfirmed_fork(&record.branch)? => Ok(()),
        Some((record, checkout)) => hooks::run_in(workspace, Hook::PreRemove, &Runner::Process, record, checkout),
        None => Ok(()),
    }
}

/// So that `diff` can show it later. The trash keeps the files themselves, so a failure loses nothing.
fn save_uncommitted(workspace: &Workspace, removal: &PendingRemoval) {
    if let Some(record) = removal.removable.record.as_ref().filter(|_| !removal.contents.uncommitted.is_empty()) {
        let quiet = workspace.repo.for_part(&Reporter::silent(), &workspace.cancel);
        let _ = Saver::new(&quiet, record).save();
    }
}

/// Moves a group that has passed its last look to the trash.
pub(crate) fn remove(
    workspace: &Workspace,
    request: &CleanupRequest,
    mut group: Vec<Chosen>,
    report: &mut Cleaned,
) -> Result<()> {
    if request.dry_run {
        report.removed.extend(group.iter().map(Chosen::item));
        return Ok(());
    }
    let add_keep_commit = |Chosen { removal, .. }: &mut Chosen| {
        save_uncommitted(workspace, removal);
        removal.keep_commit = move_in::keep_commit(workspace, removal)?;
        Ok(())
    };
    let results = group.iter_mut().map(add_keep_commit).collect();
    let group = keep_failed(group, results, report);
    let removals: Vec<_> = group.iter().map(|chosen| &chosen.removal).collect();
    let results = move_in::take(workspace, &request.entry, &removals)?;
    for chosen in keep_failed(group, results.into_iter().map(|result| Ok(result?)).collect(), report) {
        report.removed.push(chosen.item());
        if let Some(claim) = chosen.removal.claim {
            claim.delete();
        }
    }
    Ok(())
}
