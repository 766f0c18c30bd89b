//! Which branches a `land` means, and whether each may enter the queue.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use rayon::prelude::*;

use super::{Depth, Outcome, Request, Selection, Verdict};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Checkout, Head, Oid};
use crate::project::Project;
use crate::store::{Name, Record, State};
use crate::text::{self, quote};
use crate::worker;
use crate::worktree::base::{self, target_tip};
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

    fn refused(&self, reason: impl Into<String>) -> Box<Verdict> {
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

type Inspected = Result<Candidate, Box<Verdict>>;

pub(super) fn select(project: &Project, request: &Request) -> Result<Selected> {
    let repo = &project.repo;
    if let Some(into) = &request.into
        && target_tip(project, into)?.is_none()
    {
        bail!(
            Kind::NotFound
                .because(format!("there is no branch {into} to land on"))
                .hint(format!("make it first: git branch {}", quote(into)))
        );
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
        (None, Ok(branch)) if repo.tip(&branch)?.is_some() => of_branch(branch),
        _ => {
            let nearest = text::nearest(word, records.iter().map(|record| record.name().as_str()));
            let hint = nearest.map_or("`git branch` lists the branches".to_owned(), |nearest| {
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
                        .hint(NAME_ONE)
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
    refuse_seeded_files(project, &mut inspected)?;
    Ok(inspected)
}

fn inspect(project: &Project, request: &Request, subject: &Subject, in_use: Option<&Checkout>) -> Result<Inspected> {
    let (repo, name) = (&project.repo, quote(&subject.name));
    if subject.branch == subject.target {
        return Ok(Err(subject.refused("it is the target itself")));
    }
    if let Some(reason) = subject.record.as_ref().and_then(worker::busy_reason) {
        return Ok(Err(subject.refused(reason).then(format!("git boop wait {name}")).into()));
    }
    let checkout = match &subject.record {
        Some(record) => Some(proof::of_site(repo, &record.site)?),
        None => in_use.filter(|checkout| checkout.is_attached()).cloned(),
    };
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
    Ok(Ok(Candidate { subject: subject.clone(), tip, checkout }))
}

fn inspect_checkout(
    project: &Project,
    request: &Request,
    subject: &Subject,
    checkout: &Checkout,
) -> Result<Option<Box<Verdict>>> {
    let repo = &project.repo;
    let there = format!("git -C {}", quote(checkout.path.display()));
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
        return left_branch(project, subject, checkout, &head).map(Some);
    }
    let mut changes = checkout.changes()?;
    let seeded = own_files::with_seeded(subject.record.iter().map(|record| &record.site));
    // A `!` line in .gitignore outranks info/exclude, and brings boop's files back into view.
    let (own, untracked) =
        changes.untracked.into_iter().partition(|path| seeded.iter().any(|seeded| path.starts_with(seeded)));
    changes.untracked = untracked;
    if request.commit && !changes.is_clean() {
        if request.depth != Depth::Land {
            crate::notice::warn(format!(
                "{}: --commit would first commit {}",
                subject.name,
                text::count(changes.uncommitted().count(), "file")
            ));
            return Ok(None);
        }
        let own: Vec<PathBuf> = own;
        checkout.commit_all(&format!("Commit the uncommitted work of {}", subject.name), &own)?;
        changes = checkout.changes()?;
        changes.untracked.retain(|path| !own.contains(path));
    }
    Ok((!changes.is_clean()).then(|| {
        let refusal = subject.refused(format!(
            "it has uncommitted changes: {}",
            text::list(changes.uncommitted().map(|path| path.display()))
        ));
        refusal.then(format!("git boop land --commit {}", quote(&subject.name))).into()
    }))
}

/// The branch is stale, and must not land as if it were the work.
fn left_branch(project: &Project, subject: &Subject, checkout: &Checkout, head: &Head) -> Result<Box<Verdict>> {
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
    let there = format!("git -C {}", quote(checkout.path.display()));
    let mut refusal = subject
        .refused(format!("its HEAD has left {branch} and is {place}{commits}"))
        .then(format!("{there} switch {}", quote(branch)));
    refusal.next_steps.extend(stray.last().map(|at| format!("{there} merge --no-edit {}", at.short())));
    Ok(refusal.then(format!("git boop land {}", quote(&subject.name))).into())
}

/// A secret stays in the history even if a later commit removes it, so every commit counts.
fn refuse_seeded_files(project: &Project, inspected: &mut [Inspected]) -> Result<()> {
    let repo = &project.repo;
    let mut owned = Vec::new();
    for candidate in inspected.iter().flatten() {
        let start = candidate.subject.record.as_ref().filter(|record| record.owns_branch).map(|record| record.start);
        let hidden: Vec<_> = target_tip(project, &candidate.subject.target)?
            .into_iter()
            .chain(start.filter(|&start| repo.has_commit(start)))
            .collect();
        owned.push(repo.graph(&[candidate.tip], &hidden)?.reached_from(candidate.tip));
    }
    let added = seeded_additions(project, &owned.concat())?;
    for (slot, commits) in inspected.iter_mut().filter(|slot| slot.is_ok()).zip(owned) {
        let (Ok(candidate), Some((commit, paths))) =
            (&*slot, commits.iter().find_map(|commit| added.get_key_value(commit)))
        else {
            continue;
        };
        let subject = &candidate.subject;
        let mut refusal = subject.refused(seeded_reason(*commit, paths));
        refusal.files = paths.clone();
        if let Some((checkout, fork)) = candidate.checkout.as_ref().zip(
            target_tip(project, &subject.target)?
                .map(|target| repo.merge_base(target, candidate.tip))
                .transpose()?
                .flatten(),
        ) {
            let there = format!("git -C {}", quote(checkout.path.display()));
            let words: Vec<_> = paths.iter().map(|path| quote(path.display())).collect();
            refusal.next_steps = vec![
                "# make the branch one commit without it".to_owned(),
                format!("{there} reset --soft {}", fork.short()),
                format!("{there} rm -r --cached --ignore-unmatch --quiet -- {}", words.join(" ")),
                format!("{there} commit --allow-empty --reuse-message={}", candidate.tip.short()),
                format!("git boop land {}", quote(&subject.name)),
            ];
        }
        *slot = Err(refusal);
    }
    Ok(())
}

/// Those of `commits` that add a file which boop put in a worktree, with the files.
pub(super) fn seeded_additions(project: &Project, commits: &[Oid]) -> Result<HashMap<Oid, Vec<PathBuf>>> {
    let records = project.store.records()?;
    let added = project.repo.added_by(commits, &own_files::with_seeded(records.iter().map(|record| &record.site)))?;
    Ok(commits.iter().copied().zip(added).filter(|(_, paths)| !paths.is_empty()).collect())
}

pub(super) fn seeded_reason(commit: Oid, paths: &[PathBuf]) -> String {
    format!("commit {} adds {}, which boop seeded", commit.short(), text::list(paths.iter().map(|path| path.display())))
}
