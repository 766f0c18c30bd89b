//! Which branches a `land` means, and whether each may enter the queue.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::{Depth, Outcome, Request, Selection, Verdict, seeded, steps};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Checkout, Head, Oid};
use crate::project::Project;
use crate::store::{Name, Record, Stage, State};
use crate::text::{self, quote};
use crate::worker;
use crate::worktree::base::{self, target_tip};
use crate::worktree::merges::{DroppedChanges, Merges};
use crate::worktree::{own_files, proof};

/// A branch that was asked for.
#[derive(Debug, Clone)]
pub(super) struct Subject {
    /// The worktree's, or else the branch's.
    pub(super) name: String,
    pub(super) branch: Branch,
    pub(super) target: Branch,
    pub(super) record: Option<Record>,
}

impl Subject {
    pub(super) fn verdict(&self, outcome: Outcome) -> Verdict {
        Verdict { record: self.record.clone(), ..Verdict::new(&self.name, &self.branch, &self.target, outcome) }
    }

    pub(super) fn refused(&self, reason: impl Into<String>) -> Box<Verdict> {
        Box::new(self.verdict(Outcome::Refused).because(reason))
    }
}

/// A subject that may land, pinned at one commit.
#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub(super) subject: Subject,
    pub(super) tip: Oid,
    pub(super) checkout: Option<Checkout>,
}

pub(super) struct Selected {
    pub(super) subjects: Vec<Subject>,
    pub(super) passed_over: Vec<(Name, State)>,
}

pub(super) type Inspected = Result<Candidate, Box<Verdict>>;

pub(super) fn select(project: &Project, request: &Request) -> Result<Selected> {
    let repo = &project.repo;
    if let Some(into) = &request.into
        && target_tip(project, into)?.is_none()
    {
        bail!(Kind::NotFound.because(format!("there is no branch {into} to land on")).hint(
            match repo.read_ref(&format!("refs/remotes/{into}"))? {
                Some(_) => "name the local branch, and add --push to land on the remote".to_owned(),
                None => format!("make it first: git branch {}", quote(into)),
            }
        ));
    }
    let records = worker::observe_all(project, &[])?;
    let of_record = |record: &Record| Subject {
        name: record.name().to_string(),
        branch: record.branch.clone(),
        target: request.into.clone().unwrap_or_else(|| record.target.clone()),
        record: Some(record.clone()),
    };
    let of_branch = |branch: Branch| -> Result<Subject> {
        if let Some(record) = records.iter().find(|record| record.branch == branch) {
            return Ok(of_record(record));
        }
        let target = request.into.clone().map_or_else(|| base::default_target(project), Ok)?;
        Ok(Subject { name: branch.to_string(), branch, target, record: None })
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
    let mut subjects = match &request.selection {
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
                .and_then(|checkout| checkout.mark());
            let subject = match (
                records.iter().find(|record| Some(&record.site.mark) == mark.as_ref()),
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
            match subject.branch == subject.target {
                true if request.push => Vec::new(),
                true => bail!(
                    Kind::Refused
                        .because(format!("the current branch, {}, is the target itself", subject.branch))
                        .hint(format!("{NAME_ONE}; --into names another target"))
                ),
                false => vec![subject],
            }
        }
    };
    let mut seen = HashSet::new();
    subjects.retain(|subject| seen.insert(subject.branch.clone()));
    Ok(Selected { subjects, passed_over })
}

const NAME_ONE: &str = "name a worktree or a branch, or take every finished worker with --all";

pub(super) fn inspect_all(project: &Project, request: &Request, subjects: Vec<Subject>) -> Result<Vec<Inspected>> {
    let in_use: HashMap<_, _> = project.repo.branches_in_use()?.into_iter().collect();
    let inspect = |subject: Subject| {
        // What could not be read is unknown, and so not fit to land.
        inspect(project, request, &subject, in_use.get(&subject.branch))
            .unwrap_or_else(|error| Err(Box::new(subject.verdict(Outcome::Refused).due_to(&error))))
    };
    let mut inspected: Vec<_> = subjects.into_par_iter().map(inspect).collect();
    seeded::refuse(project, request, &mut inspected)?;
    Ok(inspected)
}

fn inspect(project: &Project, request: &Request, subject: &Subject, in_use: Option<&Checkout>) -> Result<Inspected> {
    let (repo, name) = (&project.repo, quote(&subject.name));
    if subject.branch == subject.target {
        return Ok(Err(subject.refused("it is the target itself")));
    }
    if let Some(reason) = subject.record.as_ref().and_then(worker::busy_reason) {
        // Nothing tells when the agent of a lost worker ends.
        let is_lost = subject.record.as_ref().is_some_and(|record| record.worker.state == State::Lost);
        return Ok(Err(subject
            .refused(reason)
            .then(format!("git boop {} {name}", if is_lost { "stop" } else { "wait" }))
            .then(steps::land_again(project, request, subject))
            .into()));
    }
    let checkout = match &subject.record {
        // `--commit` would take the files that are not written yet for deleted ones.
        Some(record) if record.stage == Stage::Making => bail!(proof::half_made(record)),
        Some(record) => Some(proof::of_site(repo, &record.site)?),
        None => in_use.filter(|checkout| checkout.is_attached()).cloned(),
    };
    if let Some(record) = &subject.record {
        proof::require_no_step(repo, record)?;
        if request.depth == Depth::Land && project.store.folder(record.name()).fix().exists() {
            let refusal = subject.refused("a fix of it is under way, or was interrupted and has been edited since");
            return Ok(Err(refusal.then(format!("{} --commit", steps::land_again(project, request, subject))).into()));
        }
    }
    if let Some(checkout) = &checkout
        && let Some(refusal) = inspect_checkout(project, request, subject, checkout)?
    {
        return Ok(Err(refusal));
    }
    let Some(tip) = repo.tip(&subject.branch)? else {
        return Ok(Err(subject.refused(format!("its branch {} is gone", subject.branch))));
    };
    let Some(target) = target_tip(project, &subject.target)? else {
        return Ok(Err(subject
            .refused(format!("its target {} is gone", subject.target))
            .then(format!("git boop land {name} --into BRANCH"))
            .into()));
    };
    if repo.merge_base(target, tip)?.is_none() {
        return Ok(Err(subject.refused(format!("its history is unrelated to {}", subject.target))));
    }
    if let Some((record, checkout)) = subject.record.as_ref().zip(checkout.as_ref())
        && let Some(dropped) = Merges::of(&project.store.folder(record.name()))?.dropping_changes(repo, target, tip)?
    {
        return Ok(Err(drops_changes(project, request, subject, checkout, dropped)));
    }
    Ok(Ok(Candidate { subject: subject.clone(), tip, checkout }))
}

/// Such a merge would take other tasks' landed work off the target, with no conflict and perhaps no failing check.
fn drops_changes(
    project: &Project,
    request: &Request,
    subject: &Subject,
    checkout: &Checkout,
    DroppedChanges { merge, theirs, files }: DroppedChanges,
) -> Box<Verdict> {
    let (there, target) = (steps::git_in(&checkout.path), &subject.target);
    let listed = text::list(files.iter().map(|file| file.display()));
    let words: Vec<_> = files.iter().map(|file| quote(file.display())).collect();
    let refusal = subject
        .refused(format!(
            "its merge {} drops changes of {target} that nobody on the branch touched: {listed}",
            merge.short()
        ))
        .then(format!("{there} restore --source {} --staged --worktree -- {}", theirs.short(), words.join(" ")))
        .then(format!("{there} commit -m {}", quote(format!("Bring back the changes of {target}"))))
        .then(steps::land_again(project, request, subject));
    Box::new(Verdict { files, ..refusal })
}

fn inspect_checkout(
    project: &Project,
    request: &Request,
    subject: &Subject,
    checkout: &Checkout,
) -> Result<Option<Box<Verdict>>> {
    let repo = &project.repo;
    let there = steps::git_in(&checkout.path);
    if let Some(operation) = repo.operation_in(checkout)? {
        return Ok(Some(
            subject
                .refused(format!("a {operation} is in progress in its worktree"))
                .then(format!("{there} status"))
                .into(),
        ));
    }
    let head = repo.head(&checkout.git_dir)?;
    if head != Head::Branch(subject.branch.clone()) {
        return left_branch(project, request, subject, checkout, &head).map(Some);
    }
    let mut changes = checkout.changes()?;
    let seeded = own_files::with_seeded(subject.record.iter().map(|record| &record.site));
    let own = changes.set_aside(&seeded);
    if request.commit && !changes.is_clean() {
        // A `git stash pop` leaves them with no operation in progress, and `git add` would take the markers.
        let conflicts = checkout.unmerged()?;
        if !conflicts.is_empty() {
            let files = text::list(conflicts.iter().map(|path| path.display()));
            let refusal = subject.refused(format!("it has unresolved conflicts: {files}"));
            let again = format!("{} --commit", steps::land_again(project, request, subject));
            return Ok(Some(refusal.then("# resolve them, then").then(format!("{there} add -u")).then(again).into()));
        }
        if request.depth != Depth::Land {
            crate::notice::warn(format!(
                "{}: --commit would first commit {}",
                subject.name,
                text::count(changes.uncommitted().count(), "file")
            ));
            return Ok(None);
        }
        repo.commit_all(checkout, &format!("Commit the uncommitted work of {}", subject.name), &own)?;
        changes = checkout.changes()?;
        changes.set_aside(&seeded);
    }
    Ok((!changes.is_clean()).then(|| {
        let refusal = subject.refused(format!(
            "it has uncommitted changes: {}",
            text::list(changes.uncommitted().map(|path| path.display()))
        ));
        refusal.then(format!("{} --commit", steps::land_again(project, request, subject))).into()
    }))
}

/// The branch is stale, and must not land as if it were the work.
fn left_branch(
    project: &Project,
    request: &Request,
    subject: &Subject,
    checkout: &Checkout,
    head: &Head,
) -> Result<Box<Verdict>> {
    let (repo, branch) = (&project.repo, &subject.branch);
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
    let there = steps::git_in(&checkout.path);
    let mut refusal = subject.refused(format!("its HEAD has left {branch} and is {place}{commits}")).then(format!(
        "{there} switch {}{}",
        if tip.is_some() { "" } else { "--create " },
        quote(branch)
    ));
    refusal.next_steps.extend(stray.last().map(|at| format!("{there} merge --no-edit {}", at.short())));
    Ok(refusal.then(steps::land_again(project, request, subject)).into())
}
