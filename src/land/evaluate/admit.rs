//! Whether a branch may enter the queue, by the state of its worktree and its history.

use std::collections::HashMap;

use rayon::prelude::*;

use super::{check_changes, gitlinks, seeded, uncommitted};
use crate::error::{Result, bail};
use crate::git::{Checkout, Head, ScratchStore};
use crate::land::candidate::{Admitted, Candidate, Submission};
use crate::land::dependencies;
use crate::land::next_steps;
use crate::land::report::{LandCode, Outcome, Verdict};
use crate::land::request::{LandMode, LandRequest};
use crate::land::terms::LandTerms;
use crate::store::Lock;
use crate::store::Record;
use crate::store::{CreationStage, State};
use crate::text::ShownPath;
use crate::text::{self, quote};
use crate::worker;
use crate::workspace::Workspace;
use crate::worktree::fix_merges::{DroppedChanges, FixMerges};
use crate::worktree::leftovers::Leftovers;
use crate::worktree::{ownership, side_effects};

/// Looks at the worktrees side by side. With `--commit`, this is also where their uncommitted work is committed.
pub(crate) fn admit_all(
    workspace: &Workspace,
    request: &LandRequest,
    submissions: Vec<Submission>,
) -> Result<Vec<Admitted>> {
    let in_use: HashMap<_, _> = workspace.repo.branches_in_use()?.into_iter().collect();
    let beside = if request.moves_targets() { Vec::new() } else { submissions.clone() };
    let admit = |submission: Submission| {
        // What could not be read is unknown, and so not fit to land.
        let refusal = dependencies::refusal(workspace, request, &submission, &beside);
        let admit = || admit(workspace, request, &submission, in_use.get(&submission.branch));
        refusal
            .and_then(|refusal| refusal.map_or_else(admit, |refusal| Ok(Err(refusal))))
            .unwrap_or_else(|error| Err(Box::new(submission.verdict(Outcome::Refused).due_to(LandCode::Error, &error))))
    };
    let locks = uncommitted::lock_all(workspace, request, &submissions)?;
    let mut admitted: Vec<_> = submissions.into_par_iter().map(admit).collect();
    locks.into_iter().for_each(Lock::delete);
    seeded::refuse(workspace, request, &mut admitted)?;
    judge_changes(workspace, request, &mut admitted)?;
    // Before the check, which may be interrupted.
    for entry in &admitted {
        workspace.reporter.warn_once_on_error(note_terms(workspace, request, entry));
    }
    Ok(admitted)
}

/// For later advice. Only a request that could land the work replaces earlier terms, and only a real check their check.
fn note_terms(workspace: &Workspace, request: &LandRequest, entry: &Admitted) -> Result<()> {
    let record = entry.as_ref().map_or_else(|refusal| &refusal.record, |candidate| &candidate.submission.record);
    let Some(record) = record.as_ref().filter(|_| request.mode != LandMode::MergeOnly) else { return Ok(()) };
    let (earlier, asked) = (LandTerms::of(&workspace.store, record.name()), request.terms());
    let terms = match entry {
        _ if earlier == LandTerms::default() => asked,
        Ok(_) if request.moves_targets() => asked,
        Ok(_) => earlier.with_check_of(asked),
        Err(_) => earlier,
    };
    terms.store(&workspace.store, record.name())
}

/// Looks at what each candidate changes, with at most one git process for all.
fn judge_changes(workspace: &Workspace, request: &LandRequest, admitted: &mut [Admitted]) -> Result<()> {
    let spans: Vec<_> = admitted.iter().flatten().map(|candidate| (candidate.fork, candidate.tip())).collect();
    for (entry, changes) in admitted.iter_mut().filter(|entry| entry.is_ok()).zip(workspace.repo.entry_changes(&spans)?)
    {
        let Ok(candidate) = entry else { continue };
        let Candidate { submission, fork, entrant, .. } = &*candidate;
        if changes.is_empty() && *fork != entrant.tip && request.must_change.contains(&submission.branch) {
            let verdict = submission.verdict(Outcome::UpToDate).because(LandCode::NoCommits, "it changes nothing");
            *entry = Err(Box::new(Verdict { tip: Some(entrant.tip), ..verdict }));
            continue;
        }
        candidate.entrant.files = changes.iter().map(|change| ShownPath(change.path.clone())).collect();
        check_changes::warn(workspace, request, candidate, &changes)?;
        if let Some(refusal) = gitlinks::refusal(workspace, request, candidate, &changes)? {
            *entry = Err(refusal);
        }
    }
    Ok(())
}

fn admit(
    workspace: &Workspace,
    request: &LandRequest,
    submission: &Submission,
    in_use: Option<&Checkout>,
) -> Result<Admitted> {
    let (repo, name) = (&workspace.repo, quote(&submission.name));
    if submission.branch == submission.target {
        return Ok(Err(submission.refused(LandCode::IsTarget, "it is the target itself")));
    }
    workspace.store.refuse_unconfirmed_fork(&submission.branch)?;
    let is_at_work = |record: &&Record| !worker::is_waiting(&workspace.store, record);
    if let Some(reason) = submission.record.as_ref().filter(is_at_work).and_then(worker::busy_reason) {
        // Nothing tells when the agent of a lost worker ends.
        let worker = submission.record.as_ref().map(|record| &record.worker);
        let way = match worker {
            Some(worker) if worker.state == State::Lost => "stop",
            Some(worker) if worker.terminal.is_some() => "attach",
            _ => "wait",
        };
        return Ok(Err(submission
            .refused(LandCode::Busy, reason)
            .then(format!("git boop {way} {name}"))
            .then(next_steps::land_again(request, submission))
            .into()));
    }
    let checkout = match &submission.record {
        // `--commit` would take the files that are not written yet for deleted ones.
        Some(record) if record.stage == CreationStage::Making => bail!(ownership::half_made(record)),
        Some(record) => Some(ownership::verify(repo, &record.worktree)?),
        None => in_use.filter(|checkout| checkout.is_attached()).cloned(),
    };
    if let Some(record) = &submission.record {
        side_effects::warn(workspace, record);
        ownership::require_no_step(repo, record)?;
        if request.moves_targets() && workspace.store.record_dir(record.name()).fix().exists() {
            let refusal = submission
                .refused(LandCode::Busy, "a fix of it is under way, or was interrupted and has been edited since");
            return Ok(Err(refusal.then(format!("{} --commit", next_steps::land_again(request, submission))).into()));
        }
    }
    if let Some(checkout) = &checkout
        && let Some(refusal) = admit_checkout(workspace, request, submission, checkout)?
    {
        return Ok(Err(refusal));
    }
    let Some(tip) = repo.tip(&submission.branch)? else {
        return Ok(Err(submission.refused(LandCode::BranchGone, format!("its branch {} is gone", submission.branch))));
    };
    let tip = match checkout.as_ref().filter(|_| request.commit && !request.moves_targets()) {
        Some(checkout) => Leftovers::find(repo, checkout, submission.record.as_ref())?
            .into_commit(&ScratchStore::lasting(repo), tip)?,
        None => tip,
    };
    let Some(target) = request.tip_of(workspace, &submission.target)? else {
        return Ok(Err(submission
            .refused(LandCode::TargetGone, format!("its target {} is gone", submission.target))
            .then(format!("git boop land {name} --into BRANCH"))
            .into()));
    };
    let Some(fork) = repo.merge_base(target, tip)? else { return Ok(Err(unrelated(workspace, request, submission))) };
    if let Some((record, checkout)) = submission.record.as_ref().zip(checkout.as_ref())
        && let Some(dropped) =
            FixMerges::of(&workspace.store.record_dir(record.name()))?.dropping_changes(repo, target, tip)?
    {
        return Ok(Err(drops_changes(request, submission, checkout, dropped)));
    }
    Candidate::new(workspace, request, submission, (fork, tip), checkout).map(Ok)
}

fn unrelated(workspace: &Workspace, request: &LandRequest, submission: &Submission) -> Box<Verdict> {
    let target = &submission.target;
    if !workspace.repo.is_shallow() {
        return submission.refused(LandCode::UnrelatedHistory, format!("its history is unrelated to {target}"));
    }
    let refusal = submission
        .refused(LandCode::ShallowHistory, format!("this shallow clone lacks the commit at which it left {target}"));
    refusal.then("git fetch --unshallow").then(next_steps::land_again(request, submission)).into()
}

/// Such a merge would take other tasks' landed work off the target, with no conflict and perhaps no failing check.
fn drops_changes(
    request: &LandRequest,
    submission: &Submission,
    checkout: &Checkout,
    DroppedChanges { merge, theirs, files }: DroppedChanges,
) -> Box<Verdict> {
    let (there, target) = (next_steps::git_in(&checkout.path), &submission.target);
    let listed = text::list_paths(&files);
    let words: Vec<_> = files.iter().map(|file| quote(file.display())).collect();
    let refusal = submission
        .refused(
            LandCode::DropsChanges,
            format!(
                "its merge {} drops changes of {target} that nobody on the branch touched: {listed}",
                merge.short()
            ),
        )
        .then(format!("{there} restore --source {} --staged --worktree -- {}", theirs.short(), words.join(" ")))
        .then(format!("{there} commit -m {}", quote(format!("Bring back the changes of {target}"))))
        .then(next_steps::land_again(request, submission));
    Box::new(refusal.with_files(files))
}

fn admit_checkout(
    workspace: &Workspace,
    request: &LandRequest,
    submission: &Submission,
    checkout: &Checkout,
) -> Result<Option<Box<Verdict>>> {
    let repo = &workspace.repo;
    let there = next_steps::git_in(&checkout.path);
    if let Some(operation) = repo.operation_in(checkout)? {
        return Ok(Some(
            submission
                .refused(LandCode::OperationInProgress, format!("a {operation} is in progress in its worktree"))
                .then(format!("{there} status"))
                .into(),
        ));
    }
    let head = repo.head(&checkout.git_dir)?;
    if head != Head::Branch(submission.branch.clone()) {
        return left_branch(workspace, request, submission, checkout, &head).map(Some);
    }
    uncommitted::refusal(workspace, request, submission, checkout)
}

/// The branch is stale, and must not land as if it were the work.
fn left_branch(
    workspace: &Workspace,
    request: &LandRequest,
    submission: &Submission,
    checkout: &Checkout,
    head: &Head,
) -> Result<Box<Verdict>> {
    let (repo, branch) = (&workspace.repo, &submission.branch);
    let (at, tip) = (repo.head_commit(checkout)?, repo.tip(branch)?);
    let stray = at.zip(tip).map(|(at, tip)| repo.commits_between(tip, at)).transpose()?.unwrap_or_default();
    let described = stray
        .iter()
        .map(|&id| Ok(format!("{} {}", id.short(), repo.commit(id)?.subject())))
        .collect::<Result<Vec<_>>>()?;
    let place = if let Head::Branch(other) = head { format!("on {other}") } else { "detached".to_owned() };
    let commits = if stray.is_empty() {
        String::new()
    } else {
        format!(", with commits that the branch lacks: {}", text::list(described))
    };
    let there = next_steps::git_in(&checkout.path);
    let mut refusal = submission
        .refused(LandCode::LeftBranch, format!("its HEAD has left {branch} and is {place}{commits}"))
        .then(format!("{there} switch {}{}", if tip.is_some() { "" } else { "--create " }, quote(branch)));
    refusal.next_steps.extend(stray.last().map(|at| format!("{there} merge --no-edit {}", at.short())));
    Ok(refusal.then(next_steps::land_again(request, submission)).into())
}
