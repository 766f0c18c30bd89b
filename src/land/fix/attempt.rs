//! One fix: merging the target into a worktree, running its agent, and committing the result or taking it back.

use std::path::PathBuf;

use super::fixer;
use super::journal::FixJournal;
use super::take_back::{self, take_back};
use crate::config::Resolution;
use crate::error::{Context, Result, bail};
use crate::git::{Checkout, Keep, Merger, Oid};
use crate::land::report::{Outcome, Verdict};
use crate::land::request::LandRequest;
use crate::land::resolve_rules::ResolveRules;
use crate::store::{Claim, Record, Step, document};
use crate::worker::job::Job;
use crate::worker::launch;
use crate::workspace::Workspace;
use crate::worktree::fix_merges::FixMerges;
use crate::worktree::leftovers::{self, Leftovers};
use crate::worktree::ownership;
use crate::{crash, files, text};

/// A fix under way.
pub(crate) struct FixAttempt {
    pub(crate) record: Record,
    pub(crate) checkout: Checkout,
    pub(crate) journal: FixJournal,
    pub(crate) claim: Claim,
}

pub(super) fn begin(workspace: &Workspace, request: &LandRequest, verdict: &Verdict) -> Result<FixAttempt> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let (claim, record, job) = fixer::prepare(workspace, request, verdict)?;
    let name = &record.name().clone();
    let checkout = ownership::verify_on_branch(repo, &record)?;
    let tip = repo.tip(&record.branch)?.context("its branch is gone")?;
    if !Leftovers::find(repo, &checkout, Some(&record))?.committable()?.work.is_clean() {
        bail!("it has uncommitted changes");
    }
    // Later landings of the same command are part of what it has to go together with.
    let onto = verdict.onto.context("it was never merged")?;
    // With `--verify-only`, `onto` may be a commit that was only pretended, and that no branch must get.
    let is_usable = |&latest: &Oid| !request.moves_targets() || repo.contains(latest, onto).unwrap_or(false);
    let latest = request.tip_of(workspace, &verdict.target)?.filter(is_usable);
    // What the forge says is about the branch as it is.
    let latest = latest.filter(|_| verdict.feedback.is_none()).unwrap_or(onto);
    let in_the_way = repo.in_the_way_of_merge(&checkout, tip, latest)?;
    if !in_the_way.is_empty() {
        bail!("merging {} would overwrite {}", verdict.target, text::list_paths(&in_the_way));
    }
    let record_dir = store.record_dir(name);
    FixMerges::add(&record_dir, latest)?;
    store.begin_step(&record.worktree, Step::Merge { tip, theirs: latest })?;
    let merge = || {
        let subject = format!("Merge branch '{}' into {}", verdict.target, record.branch);
        let conflicts = repo.merge_into(&checkout, latest, &subject)?;
        let conflicts = settle_unions(workspace, &checkout, (latest, tip), conflicts)?;
        crash::point("fix-merged");
        let journal =
            FixJournal { tip, conflicts, merged_tip: repo.tip(&record.branch)?, worker: Some(record.worker.clone()) };
        document::write_anew(&record_dir.fix(), &journal).map(|()| journal)
    };
    let journal = merge().inspect_err(|_| {
        workspace.reporter.warn_on_error(take_back::take_back_merge(workspace, &claim, &record, tip, latest));
    })?;
    store.end_step(name)?;
    crash::point("fix-noted");
    workspace.reporter.progress(format!("{name}: asking {} to fix it ({})", job.agent_name, verdict.cause));
    let job =
        Job { message: Some(message(request.options.check(&workspace.config), verdict, &journal.conflicts)), ..job };
    let attempt = FixAttempt { record, checkout, journal, claim };
    if let Err(error) = launch::launch(workspace, &attempt.claim, &attempt.record, &job) {
        return Err(error.context(take_back(
            workspace,
            &attempt.claim,
            &attempt.record,
            tip,
            attempt.journal.worker.as_ref(),
        )?));
    }
    if verdict.feedback.is_some() {
        workspace.reporter.warn_on_error(store.update_proposal(&verdict.branch, |proposal| proposal.fixes += 1));
    }
    Ok(attempt)
}

/// Resolves what has a `union` rule, as the queue would. Gives the conflicts that are left for the agent.
fn settle_unions(
    workspace: &Workspace,
    checkout: &Checkout,
    (target, tip): (Oid, Oid),
    mut conflicts: Vec<PathBuf>,
) -> Result<Vec<PathBuf>> {
    let (repo, rules) = (&workspace.repo, ResolveRules::of(&workspace.config)?);
    let mut unions = conflicts.clone();
    unions.retain(|file| matches!(rules.find(file), Some(Resolution::ByLines(_))));
    if !unions.is_empty()
        && let Some((_, found)) = Merger::new(repo).content_conflicts(target, tip)?
    {
        for conflict in found.iter().filter(|conflict| unions.contains(&conflict.path)) {
            if let Some(entry) = repo.merge_lines(conflict, Keep::Both)? {
                repo.resolve_as(checkout, &conflict.path, entry)?;
                conflicts.retain(|file| *file != conflict.path);
            }
        }
    }
    Ok(conflicts)
}

/// What the agent is told. `check_line` is the check.
fn message(check_line: Option<&str>, verdict: &Verdict, conflicts: &[PathBuf]) -> String {
    if let Some(feedback) = &verdict.feedback {
        return feedback.message.clone();
    }
    let mut message = format!(
        "Your work could not land: it {}.\n\nThe branch {} has been merged into this worktree.",
        summary(verdict),
        verdict.target
    );
    if !conflicts.is_empty() {
        message += " That merge stopped at conflicts in these files:\n\n";
        message.extend(conflicts.iter().map(|file| format!("- {}\n", file.display())));
        message += "\nResolve them so that the intent of both sides survives, and leave no conflict marker. Do not abort the merge.";
    }
    if let Some(check) = &verdict.check {
        let line = check_line.unwrap_or_default();
        message += &format!(
            "\n\nThe check `{line}` {}. Its output ended with:\n\n```\n{}\n```\n\nFix the cause, without weakening the check.",
            check.how, check.tail
        );
    }
    message + "\n\nThen commit."
}

fn summary(verdict: &Verdict) -> &'static str {
    if verdict.outcome == Outcome::Conflict {
        "conflicts with work that landed first"
    } else {
        "fails the check once it is merged"
    }
}

/// Commits what the agent left, or takes the whole fix back.
pub(super) fn conclude(workspace: &Workspace, attempt: &FixAttempt) -> Result<()> {
    let FixAttempt { record, journal, claim, .. } = attempt;
    commit(workspace, attempt).or_else(|error| {
        bail!("{error:#}; {}", take_back(workspace, claim, record, journal.tip, journal.worker.as_ref())?)
    })
}

/// Commits a finished fix and closes its journal. The error says why it is no good. It can be repeated.
pub(crate) fn commit(workspace: &Workspace, attempt: &FixAttempt) -> Result<()> {
    workspace.cancel.check()?;
    let (repo, checkout) = (&workspace.repo, &attempt.checkout);
    let record = workspace.store.get(attempt.record.name())?;
    fixer::require_done(&record)?;
    ownership::verify_on_branch(repo, &record)?;
    if !repo.tip(&record.branch)?.map_or(Ok(false), |tip| repo.contains(tip, attempt.journal.tip))? {
        bail!("the agent dropped or rewrote the branch's earlier commits");
    }
    let unresolved = checkout.untouched_conflicts()?;
    // The note lacks the conflicts of a merge that the agent began, or that a kill followed.
    let conflicts = [attempt.journal.conflicts.clone(), checkout.unmerged()?].concat();
    let marked = checkout.files_with_new_markers(attempt.journal.tip, &conflicts)?;
    if !marked.is_empty() || !unresolved.is_empty() {
        let files: std::collections::BTreeSet<_> =
            marked.iter().chain(&unresolved).map(|file| file.display().to_string()).collect();
        bail!("conflict markers or unresolved conflicts remain in {}", text::list(files));
    }
    leftovers::commit(workspace, checkout, &record)?;
    crash::point("fix-committed");

    let (record_dir, tip) =
        (workspace.store.record_dir(record.name()), repo.tip(&record.branch)?.context("its branch is gone")?);
    if attempt.journal.worker.is_none() {
        // The first release did not note which commit it merged.
        let made = repo.graph(&[tip], &[attempt.journal.tip])?;
        let merges = made.commits().filter(|&commit| made.parents(commit).first() == Some(&attempt.journal.tip));
        merges
            .filter_map(|commit| made.parents(commit).get(1))
            .try_for_each(|&theirs| FixMerges::add(&record_dir, theirs))?;
    }
    if let Some(dropped) = FixMerges::of(&record_dir)?.dropping_changes(repo, attempt.journal.tip, tip)? {
        bail!("the merge drops the changes of {} to {}", record.target, text::list_paths(&dropped.files));
    }
    files::remove(&record_dir.fix())
}
