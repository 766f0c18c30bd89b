//! `--fix`: handing a conflict or a failed check back to the agent whose work it is.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Outcome, Verdict};
use crate::error::{Context, Result, bail};
use crate::git::{Checkout, Oid};
use crate::project::Project;
use crate::store::{Lock, Name, Phase, Record, State, document};
use crate::worker::job::Job;
use crate::worker::wait::{self, Until};
use crate::worker::{self, launch, resume};
use crate::worktree::{make, own_files, proof};
use crate::{files, notice, text};

/// A fix under way.
struct Attempt {
    record: Record,
    checkout: Checkout,
    before: Before,
    _claim: Vec<Lock>,
}

/// Stored while the agent works, so that a fix is judged even if this command is killed.
#[derive(Serialize, Deserialize)]
struct Before {
    tip: Oid,
    conflicts: Vec<PathBuf>,
}

impl document::Document for Before {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

fn note_file(project: &Project, name: &Name) -> PathBuf {
    project.store.folder(name).0.join("fix.json")
}

/// Judges the fixes that a killed command left, for the worktrees that `is_selected` holds for.
pub(super) fn conclude_interrupted(project: &Project, is_selected: impl Fn(&Record) -> bool) -> Result<()> {
    for name in project.store.names()? {
        let Some(before) = document::read_or_report::<Before>(&note_file(project, &name))? else { continue };
        let Some(claim) = project.store.claim_lock(&name).try_acquire()? else { continue };
        let record = worker::observe(&project.repo, &project.store, project.store.get(&name)?)?;
        let Ok(checkout) = proof::of_site(&project.repo, &record.site) else { continue };
        if !is_selected(&record) || worker::busy_reason(&record).is_some() {
            continue;
        }
        // Unless the agent finished, a person may have taken over; then only committed markers are taken back.
        let has_markers = !checkout.files_with_new_markers(before.tip, &before.conflicts)?.is_empty();
        if record.worker.state == State::Done || (has_markers && checkout.changes()?.is_clean()) {
            let attempt = Attempt { record, checkout, before, _claim: vec![claim] };
            notice::warn_on_error(
                conclude(project, &attempt).with_context(|| format!("an interrupted fix of {name} failed")),
            );
        } else if !has_markers {
            files::remove(&note_file(project, &name))?;
        }
    }
    Ok(())
}

/// Runs the agents side by side, outside the queue. Gives the names that are worth landing again.
pub(super) fn hand_back(project: &Project, verdicts: &mut [Verdict]) -> Result<Vec<String>> {
    let mut fixable: Vec<_> = verdicts
        .iter_mut()
        .filter(|verdict| matches!(verdict.outcome, Outcome::Conflict | Outcome::VerifyFailed))
        .collect();
    // Claims are taken in the order of their names everywhere.
    fixable.sort_by(|one, other| one.name.cmp(&other.name));
    let attempts: Vec<_> = fixable.iter().map(|verdict| begin(project, verdict)).collect();
    wait::wait(project, attempts.iter().flatten().map(|attempt| attempt.record.clone()).collect(), Until::All, None)?;
    let mut fixed = Vec::new();
    for (verdict, attempt) in fixable.into_iter().zip(attempts) {
        match attempt.and_then(|attempt| conclude(project, &attempt)) {
            Ok(()) => fixed.push(verdict.name.clone()),
            Err(error) => {
                let earlier = verdict.reason.take().unwrap_or_default();
                verdict.reason =
                    Some(format!("{}; not fixed: {error:#}", earlier.split("; not fixed").next().unwrap_or_default()));
            }
        }
    }
    Ok(fixed)
}

fn begin(project: &Project, verdict: &Verdict) -> Result<Attempt> {
    let repo = &project.repo;
    let name = verdict
        .record
        .as_ref()
        .filter(|record| record.task.is_some())
        .map(Record::name)
        .context("no agent has worked on it")?;
    let claim = make::claim(project, [name])?;
    let (record, job) = resume::prepare(project, name, Phase::Fix, false)?;
    if matches!(record.worker.state, State::Blocked | State::Limited) {
        bail!("its worker is {}, and only `git boop resume` continues that", record.worker.state);
    }
    let checkout = proof::of(repo, &record)?;
    let tip = repo.tip(&record.branch)?.context("its branch is gone")?;
    if !checkout.changes()?.edited.is_empty() {
        bail!("it has uncommitted changes");
    }
    // Later landings of the same command are part of what it has to go together with.
    let onto = verdict.onto.context("it was never merged")?;
    let latest =
        repo.tip(&verdict.target)?.filter(|&latest| repo.contains(latest, onto).unwrap_or(false)).unwrap_or(onto);
    let in_the_way = repo.in_the_way_of_merge(&checkout, tip, latest)?;
    if !in_the_way.is_empty() {
        bail!(
            "merging {} would overwrite {}",
            verdict.target,
            text::list(in_the_way.iter().map(|path| path.display()))
        );
    }
    // Noted first, so that a kill cannot leave a half-done merge that nobody takes back.
    let note = note_file(project, record.name());
    document::write(&note, &Before { tip, conflicts: Vec::new() })?;
    let conflicts = checkout
        .merge_in(latest, &format!("Merge branch '{}' into {}", verdict.target, record.branch))
        .inspect_err(|_| notice::warn_on_error(files::remove(&note)).unwrap_or_default())?;
    crate::crash::point("fix-merged");
    notice::progress(format!(
        "{name}: asking {} to fix it ({})",
        job.agent_name,
        verdict.reason.as_deref().unwrap_or_default()
    ));
    let job = Job { message: Some(message(project, verdict, &conflicts)), ..job };
    let before = Before { tip, conflicts };
    document::write(&note, &before)?;
    let attempt = Attempt { record, checkout, before, _claim: claim };
    if let Err(error) = launch::launch(project, &attempt.record, &job) {
        return Err(error.context(take_back(project, &attempt)?));
    }
    Ok(attempt)
}

fn message(project: &Project, verdict: &Verdict, conflicts: &[PathBuf]) -> String {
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
        let line = project.config.land.check().unwrap_or_default();
        message += &format!(
            "\n\nThe check `{line}` {}. Its output ended with:\n\n```\n{}\n```\n\nMend the cause, without weakening the check.",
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
fn conclude(project: &Project, attempt: &Attempt) -> Result<()> {
    commit_fix(project, attempt).or_else(|error| bail!("{error:#}; {}", take_back(project, attempt)?))?;
    files::remove(&note_file(project, attempt.record.name()))
}

fn commit_fix(project: &Project, attempt: &Attempt) -> Result<()> {
    let (repo, checkout) = (&project.repo, &attempt.checkout);
    let record = project.store.get(attempt.record.name())?;
    let worker = &record.worker;
    if worker.state != State::Done {
        bail!(
            "the agent ended as {}{}",
            worker.state,
            worker.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default()
        );
    }
    proof::of(repo, &record)?;
    if !repo.tip(&record.branch)?.map_or(Ok(false), |tip| repo.contains(tip, attempt.before.tip))? {
        bail!("the agent dropped or rewrote the branch's earlier commits");
    }
    let unresolved = checkout.untouched_conflicts()?;
    // The note lacks the conflicts of a merge that the agent began, or that a kill followed.
    let conflicts = [attempt.before.conflicts.clone(), checkout.unmerged()?].concat();
    let marked = checkout.files_with_new_markers(attempt.before.tip, &conflicts)?;
    if !marked.is_empty() || !unresolved.is_empty() {
        let files: std::collections::BTreeSet<_> =
            marked.iter().chain(&unresolved).map(|file| file.display().to_string()).collect();
        bail!("conflict markers or unresolved conflicts remain in {}", text::list(files));
    }
    own_files::commit_all_but_these(checkout, &record.site, &format!("Make {} fit {}", record.name(), record.target))
}

/// Keeps the failed attempt under a ref, and puts the worktree back as it was. Says where the attempt is.
fn take_back(project: &Project, attempt: &Attempt) -> Result<String> {
    let record = project.store.get(attempt.record.name())?;
    proof::of_site(&project.repo, &record.site)?;
    let kept = format!("refs/boop/fixes/{}/{}", record.name(), text::random_hex(6));
    let own = own_files::visible(&attempt.checkout, &record.site)?;
    project.repo.shelve_and_reset(&attempt.checkout, &own, &kept, (&record.branch, attempt.before.tip))?;
    files::remove(&note_file(project, record.name()))?;
    Ok(format!("the branch is as it was, and the attempt is in {kept}"))
}
