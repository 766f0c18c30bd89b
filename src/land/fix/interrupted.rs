//! Judging the fixes that a killed command had begun, by their journals and by how their workers ended.

use super::attempt::{self, FixAttempt};
use super::journal::FixJournal;
use super::take_back;
use crate::branch::resolve;
use crate::error::{Context, Result};
use crate::files;
use crate::git::Oid;
use crate::land::request::{LandRequest, Selection};
use crate::store::{Record, State, Step, document};
use crate::worker::wait::{self, Until};
use crate::worker::{self, stop};
use crate::workspace::Workspace;
use crate::worktree::fix_merges::FixMerges;
use crate::worktree::ownership;

/// Commits or takes back each one that the request selects. With `--fix`, it waits for agents that still work.
pub(crate) fn conclude_all(workspace: &Workspace, request: &LandRequest) -> Result<()> {
    let is_selected = |record: &Record| match &request.selection {
        Selection::Named(words) => {
            words.iter().any(|word| word == record.name().as_str() || resolve::names_branch(word, &record.branch))
        }
        Selection::All => true,
        Selection::Revert(_) => false,
        Selection::Current => workspace.directory.starts_with(&record.worktree.path),
    };
    let (repo, store) = (&workspace.repo, &workspace.store);
    let with_steps = store.names_with_steps()?;
    let mut attempts = Vec::new();
    for name in store.names()?.iter().filter(|name| store.record_dir(name).fix().exists() || with_steps.contains(name))
    {
        // Whoever has the claim is seeing to the fix.
        let Some(claim) = store.try_claim(name)? else { continue };
        let Some(record) = store.find(name)?.filter(is_selected) else { continue };
        if let Some(step @ (Step::Merge { .. } | Step::TakeBack { .. })) = store.step_in(&record.worktree)? {
            workspace.reporter.warn_on_error(take_back::finish(workspace, &claim, &record, &step));
        }
        let Some(journal) = document::read_or_report::<FixJournal>(&store.record_dir(name).fix(), &workspace.reporter)?
        else {
            continue;
        };
        let record = worker::observe(repo, store, record)?;
        let Ok(checkout) = ownership::verify(repo, &record.worktree) else { continue };
        if record.worker.state.is_live() {
            if request.options.fix_rounds == 0 {
                continue;
            }
            workspace.reporter.progress(format!("{name}: waiting for the fix that an interrupted command began"));
        }
        attempts.push(FixAttempt { record, checkout, journal, claim });
    }
    wait::wait(workspace, attempts.iter().map(|attempt| attempt.record.clone()).collect(), Until::All, None)?;
    for attempt in &attempts {
        let name = attempt.record.name();
        workspace.reporter.warn_on_error(
            conclude(workspace, request, attempt).with_context(|| format!("cannot settle the fix of {name}")),
        );
    }
    Ok(())
}

fn conclude(
    workspace: &Workspace,
    request: &LandRequest,
    attempt @ FixAttempt { journal, .. }: &FixAttempt,
) -> Result<()> {
    let (repo, store, name) = (&workspace.repo, &workspace.store, attempt.record.name());
    let record = worker::observe(repo, store, store.get(name)?)?;
    if record.worker.state == State::Lost {
        stop::end_lost(workspace, &record)?;
    }
    if record.worker.state == State::Newer {
        return Ok(());
    }
    let has_begun = match &journal.worker {
        Some(earlier) => earlier.started != record.worker.started,
        // The first release kept the attempt under such a ref just before it began to take the fix back.
        None => repo.refs_under(&format!("refs/boop/fixes/{name}/"))?.is_empty(),
    };
    let merges = FixMerges::of(&store.record_dir(name))?;
    let last_merge = merges.last().filter(|_| has_begun);
    if has_person_committed(workspace, attempt, last_merge.and_then(|merge| merge.left_at))? {
        if attempt.checkout.files_with_new_markers(journal.tip, &journal.conflicts)?.is_empty() {
            return files::remove(&store.record_dir(name).fix());
        }
        workspace.reporter.warn(format!("an interrupted fix of {name} was committed with conflict markers"));
    } else if has_begun && record.worker.state == State::Done {
        // The journal stays, and the queue's refusal names `--commit`.
        if !request.commit && last_merge.map_or(Ok(false), |merge| merge.is_edited_since(&attempt.checkout))? {
            return Ok(());
        }
        let Err(error) = attempt::commit(workspace, attempt) else { return Ok(()) };
        workspace.reporter.warn(format!("an interrupted fix of {name} failed: {error:#}"));
    }
    take_back::take_back_interrupted(workspace, &attempt.claim, &record, journal.tip, journal.worker.as_ref())
}

/// `left_at` is where the supervisor saw the fixer leave the branch. If it died too, the reflog says who moved it.
fn has_person_committed(workspace: &Workspace, attempt: &FixAttempt, left_at: Option<Oid>) -> Result<bool> {
    let (repo, branch, journal) = (&workspace.repo, &attempt.record.branch, &attempt.journal);
    let now = repo.tip(branch)?;
    Ok(match left_at {
        Some(_) => now != left_at,
        // The first release did not sign its merge, nor have its fixers sign.
        None if journal.worker.is_none() => now != Some(journal.tip) && attempt.record.worker.state != State::Done,
        None => now != journal.merged_tip && !repo.was_moved_for_fix(branch)?,
    })
}
