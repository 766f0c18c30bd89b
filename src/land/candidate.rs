//! Which branches a `land` means, and whether each may enter the queue.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::{LandMode, Outcome, Request, Selection, Verdict, next_steps, seeded};
use crate::branch::base::{self, target_tip};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Checkout, Head, Oid};
use crate::store::{CreationStage, Name, Record, State};
use crate::text::{self, quote};
use crate::worker;
use crate::workspace::Workspace;
use crate::worktree::fix_merges::{DroppedChanges, FixMerges};
use crate::worktree::{managed_files, ownership};

/// A branch that was asked for.
#[derive(Debug, Clone)]
pub(crate) struct Submission {
    /// The worktree's, or else the branch's.
    pub(crate) name: String,
    pub(crate) branch: Branch,
    pub(crate) target: Branch,
    pub(crate) record: Option<Record>,
}

impl Submission {
    pub(crate) fn verdict(&self, outcome: Outcome) -> Verdict {
        Verdict { record: self.record.clone(), ..Verdict::new(&self.name, &self.branch, &self.target, outcome) }
    }

    pub(crate) fn refused(&self, reason: impl Into<String>) -> Box<Verdict> {
        Box::new(self.verdict(Outcome::Refused).because(reason))
    }
}

/// A subject that may land, pinned at one commit.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub(crate) submission: Submission,
    pub(crate) tip: Oid,
    pub(crate) checkout: Option<Checkout>,
}

pub(crate) struct Selected {
    pub(crate) submissions: Vec<Submission>,
    pub(crate) passed_over: Vec<(Name, State)>,
}

pub(crate) type Inspected = Result<Candidate, Box<Verdict>>;

pub(crate) fn select(workspace: &Workspace, request: &Request) -> Result<Selected> {
    let repo = &workspace.repo;
    if let Some(into) = &request.into
        && target_tip(workspace, into)?.is_none()
    {
        bail!(Kind::NotFound.because(format!("there is no branch {into} to land on")).hint(
            match repo.read_ref(&format!("refs/remotes/{into}"))? {
                Some(_) => "name the local branch, and add --push to land on the remote".to_owned(),
                None => format!("make it first: git branch {}", quote(into)),
            }
        ));
    }
    let records = worker::observe_all(workspace, &[])?;
    let of_record = |record: &Record| Submission {
        name: record.name().to_string(),
        branch: record.branch.clone(),
        target: request.into.clone().unwrap_or_else(|| record.target.clone()),
        record: Some(record.clone()),
    };
    let of_branch = |branch: Branch| -> Result<Submission> {
        if let Some(record) = records.iter().find(|record| record.branch == branch) {
            return Ok(of_record(record));
        }
        let target = request.into.clone().map_or_else(|| base::default_target(workspace), Ok)?;
        Ok(Submission { name: branch.to_string(), branch, target, record: None })
    };
    let named = |word: &String| match (
        records.iter().find(|record| record.name().as_str() == word),
        word.trim_start_matches("refs/heads/").parse(),
    ) {
        (Some(record), _) => Ok(of_record(record)),
        (None, Ok(branch)) if records.iter().any(|record| record.branch == branch) || repo.tip(&branch)?.is_some() => {
            of_branch(branch)
        }
        _ => {
            let nearest = text::similar(word, records.iter().map(|record| record.name().as_str()));
            let hint = nearest.map_or("`git boop status` and `git branch` list them".to_owned(), |nearest| {
                format!("the nearest worktree is {nearest}")
            });
            bail!(
                Kind::NotFound
                    .because(format!("there is no worktree or branch called '{}'", text::printable(word)))
                    .hint(hint)
            )
        }
    };
    let mut passed_over = Vec::new();
    let mut submissions = match &request.selection {
        Selection::Named(words) => words.iter().map(named).collect::<Result<_>>()?,
        Selection::All => {
            let (done, others): (Vec<_>, Vec<_>) =
                records.iter().partition(|record| record.worker.state == State::Done);
            passed_over.extend(others.iter().map(|record| (record.name().clone(), record.worker.state)));
            done.into_iter().map(of_record).collect()
        }
        Selection::Current => {
            let mark = repo
                .checkouts()?
                .into_iter()
                .find(|checkout| checkout.git_dir == repo.current_git_dir())
                .and_then(|checkout| checkout.worktree_id());
            let submission = match (
                records.iter().find(|record| Some(&record.worktree.id) == mark.as_ref()),
                repo.head(repo.current_git_dir())?,
            ) {
                (Some(record), _) => of_record(record),
                (None, Head::Branch(_)) if mark.is_some() => bail!(
                    Kind::Damaged
                        .because("boop's record of this worktree cannot be read, so its target is unknown")
                        .hint("run `git boop doctor --fix`, or name the branch and give --into")
                ),
                (None, Head::Branch(branch)) => of_branch(branch)?,
                (None, Head::Detached(_)) => bail!(
                    Kind::Refused.because("HEAD is detached, so there is no current branch to land").hint(NAME_ONE)
                ),
            };
            match submission.branch == submission.target {
                true if request.push => Vec::new(),
                true => bail!(
                    Kind::Refused
                        .because(format!("the current branch, {}, is the target itself", submission.branch))
                        .hint(format!("{NAME_ONE}; --into names another target"))
                ),
                false => vec![submission],
            }
        }
    };
    let mut seen = HashSet::new();
    submissions.retain(|submission| seen.insert(submission.branch.clone()));
    Ok(Selected { submissions, passed_over })
}

const NAME_ONE: &str = "name a worktree or a branch, or take every finished worker with --all";

pub(crate) fn inspect_all(
    workspace: &Workspace,
    request: &Request,
    submissions: Vec<Submission>,
) -> Result<Vec<Inspected>> {
    let in_use: HashMap<_, _> = workspace.repo.branches_in_use()?.into_iter().collect();
    let inspect = |submission: Submission| {
        // What could not be read is unknown, and so not fit to land.
        inspect(workspace, request, &submission, in_use.get(&submission.branch))
            .unwrap_or_else(|error| Err(Box::new(submission.verdict(Outcome::Refused).due_to(&error))))
    };
    let mut inspected: Vec<_> = submissions.into_par_iter().map(inspect).collect();
    seeded::refuse(workspace, request, &mut inspected)?;
    Ok(inspected)
}

fn inspect(
    workspace: &Workspace,
    request: &Request,
    submission: &Submission,
    in_use: Option<&Checkout>,
) -> Result<Inspected> {
    let (repo, name) = (&workspace.repo, quote(&submission.name));
    if submission.branch == submission.target {
        return Ok(Err(submission.refused("it is the target itself")));
    }
    if let Some(reason) = submission.record.as_ref().and_then(worker::busy_reason) {
        // Nothing tells when the agent of a lost worker ends.
        let is_lost = submission.record.as_ref().is_some_and(|record| record.worker.state == State::Lost);
        return Ok(Err(submission
            .refused(reason)
            .then(format!("git boop {} {name}", if is_lost { "stop" } else { "wait" }))
            .then(next_steps::land_again(workspace, request, submission))
            .into()));
    }
    let checkout = match &submission.record {
        // `--commit` would take the files that are not written yet for deleted ones.
        Some(record) if record.stage == CreationStage::Making => bail!(ownership::half_made(record)),
        Some(record) => Some(ownership::verify(repo, &record.worktree)?),
        None => in_use.filter(|checkout| checkout.is_attached()).cloned(),
    };
    if let Some(record) = &submission.record {
        ownership::require_no_step(repo, record)?;
        if request.mode == LandMode::Land && workspace.store.folder(record.name()).fix().exists() {
            let refusal = submission.refused("a fix of it is under way, or was interrupted and has been edited since");
            return Ok(Err(refusal
                .then(format!("{} --commit", next_steps::land_again(workspace, request, submission)))
                .into()));
        }
    }
    if let Some(checkout) = &checkout
        && let Some(refusal) = inspect_checkout(workspace, request, submission, checkout)?
    {
        return Ok(Err(refusal));
    }
    let Some(tip) = repo.tip(&submission.branch)? else {
        return Ok(Err(submission.refused(format!("its branch {} is gone", submission.branch))));
    };
    let Some(target) = target_tip(workspace, &submission.target)? else {
        return Ok(Err(submission
            .refused(format!("its target {} is gone", submission.target))
            .then(format!("git boop land {name} --into BRANCH"))
            .into()));
    };
    if repo.merge_base(target, tip)?.is_none() {
        return Ok(Err(submission.refused(format!("its history is unrelated to {}", submission.target))));
    }
    if let Some((record, checkout)) = submission.record.as_ref().zip(checkout.as_ref())
        && let Some(dropped) =
            FixMerges::of(&workspace.store.folder(record.name()))?.dropping_changes(repo, target, tip)?
    {
        return Ok(Err(drops_changes(workspace, request, submission, checkout, dropped)));
    }
    Ok(Ok(Candidate { submission: submission.clone(), tip, checkout }))
}

/// Such a merge would take other tasks' landed work off the target, with no conflict and perhaps no failing check.
fn drops_changes(
    workspace: &Workspace,
    request: &Request,
    submission: &Submission,
    checkout: &Checkout,
    DroppedChanges { merge, theirs, files }: DroppedChanges,
) -> Box<Verdict> {
    let (there, target) = (next_steps::git_in(&checkout.path), &submission.target);
    let listed = text::list(files.iter().map(|file| file.display()));
    let words: Vec<_> = files.iter().map(|file| quote(file.display())).collect();
    let refusal = submission
        .refused(format!(
            "its merge {} drops changes of {target} that nobody on the branch touched: {listed}",
            merge.short()
        ))
        .then(format!("{there} restore --source {} --staged --worktree -- {}", theirs.short(), words.join(" ")))
        .then(format!("{there} commit -m {}", quote(format!("Bring back the changes of {target}"))))
        .then(next_steps::land_again(workspace, request, submission));
    Box::new(Verdict { files, ..refusal })
}

fn inspect_checkout(
    workspace: &Workspace,
    request: &Request,
    submission: &Submission,
    checkout: &Checkout,
) -> Result<Option<Box<Verdict>>> {
    let repo = &workspace.repo;
    let there = next_steps::git_in(&checkout.path);
    if let Some(operation) = repo.operation_in(checkout)? {
        return Ok(Some(
            submission
                .refused(format!("a {operation} is in progress in its worktree"))
                .then(format!("{there} status"))
                .into(),
        ));
    }
    let head = repo.head(&checkout.git_dir)?;
    if head != Head::Branch(submission.branch.clone()) {
        return left_branch(workspace, request, submission, checkout, &head).map(Some);
    }
    let mut changes = checkout.changes()?;
    let seeded = managed_files::with_seeded(submission.record.iter().map(|record| &record.worktree));
    let own = changes.set_aside(&seeded);
    if request.commit && !changes.is_clean() {
        // A `git stash pop` leaves them with no operation in progress, and `git add` would take the markers.
        let conflicts = checkout.unmerged()?;
        if !conflicts.is_empty() {
            let files = text::list(conflicts.iter().map(|path| path.display()));
            let refusal = submission.refused(format!("it has unresolved conflicts: {files}"));
            let again = format!("{} --commit", next_steps::land_again(workspace, request, submission));
            return Ok(Some(refusal.then("# resolve them, then").then(format!("{there} add -u")).then(again).into()));
        }
        if request.mode != LandMode::Land {
            crate::notice::warn(format!(
                "{}: --commit would first commit {}",
                submission.name,
                text::count(changes.uncommitted().count(), "file")
            ));
            return Ok(None);
        }
        repo.commit_all(checkout, &format!("Commit the uncommitted work of {}", submission.name), &own)?;
        changes = checkout.changes()?;
        changes.set_aside(&seeded);
    }
    Ok((!changes.is_clean()).then(|| {
        let refusal = submission.refused(format!(
            "it has uncommitted changes: {}",
            text::list(changes.uncommitted().map(|path| path.display()))
        ));
        refusal.then(format!("{} --commit", next_steps::land_again(workspace, request, submission))).into()
    }))
}

/// The branch is stale, and must not land as if it were the work.
fn left_branch(
    workspace: &Workspace,
    request: &Request,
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
    let mut refusal = submission.refused(format!("its HEAD has left {branch} and is {place}{commits}")).then(format!(
        "{there} switch {}{}",
        if tip.is_some() { "" } else { "--create " },
        quote(branch)
    ));
    refusal.next_steps.extend(stray.last().map(|at| format!("{there} merge --no-edit {}", at.short())));
    Ok(refusal.then(next_steps::land_again(workspace, request, submission)).into())
}
