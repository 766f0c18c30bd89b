//! Proving that a directory is still the worktree that boop made, before anything acts in it.

use crate::error::{Failure, Kind, Result, bail};
use crate::files;
use crate::git::{Checkout, Head, Repo};
use crate::store::{CreationStage, Record, Store, Worktree};
use crate::text::quote;

/// Checks the path and the git directory.
pub(crate) fn verify(repo: &Repo, worktree: &Worktree) -> Result<Checkout, Failure> {
    let fault = match repo.checkout_at(&worktree.path) {
        Some(checkout) if checkout.worktree_id().as_ref() == Some(&worktree.id) => return Ok(checkout),
        Some(_) => "is a worktree that boop did not make",
        None if !files::exists(&worktree.path) => "is missing",
        None if !files::is_real_directory(&worktree.path) => "is not a directory",
        None if files::is_missing_or_empty(&worktree.path) => "is empty",
        None if !files::exists(&worktree.path.join(".git")) => "has lost its .git file",
        None => "no longer leads to its own git directory",
    };
    let hint = format!(
        "`git boop doctor --fix` repairs what it can; `git boop worktree remove --force {}` lets it go",
        worktree.name
    );
    Err(Kind::Refused
        .because(format!("worktree {} is broken: {} {fault}", worktree.name, worktree.path.display()))
        .hint(hint))
}

pub(crate) fn half_made(record: &Record) -> Failure {
    Kind::Refused
        .because(format!("worktree {} is half made", record.name()))
        .hint("repeat the command that was making it")
}

/// Refuses a worktree whose files are between two states, and so are nobody's work.
pub(crate) fn require_no_step(repo: &Repo, record: &Record) -> Result<()> {
    if Store::of(repo).step_in(&record.worktree)?.is_some() {
        let message = format!("boop is in the middle of changing the worktree {}", record.name());
        bail!(
            Kind::Refused.because(message).hint("try again; each command first finishes what an interrupted one left")
        );
    }
    Ok(())
}

/// Checks the branch as well.
pub(crate) fn verify_on_branch(repo: &Repo, record: &Record) -> Result<Checkout> {
    let name = record.name();
    if record.stage == CreationStage::Making {
        bail!(half_made(record));
    }
    let checkout = verify(repo, &record.worktree)?;
    require_no_step(repo, record)?;
    let place = match repo.head(&checkout.git_dir)? {
        Head::Branch(branch) if branch == record.branch => return Ok(checkout),
        Head::Branch(other) => format!("on branch {other}"),
        Head::Detached(commit) => format!("on a detached HEAD at {}", commit.short()),
    };
    let there = format!("git -C {}", quote(checkout.path.display()));
    let hint = match repo.operation_in(&checkout)? {
        Some(operation) => format!("finish or abort the {operation} there; `{there} status` says how"),
        None => {
            let back = format!("go back with `{there} switch {}`", quote(&record.branch));
            match repo.head_commit(&checkout)?.zip(repo.tip(&record.branch)?) {
                Some((at, tip)) if !repo.contains(tip, at)? => {
                    format!("{back}, and bring its commits along with `{there} merge --no-edit {}`", at.short())
                }
                _ => back,
            }
        }
    };
    bail!(
        Kind::Refused
            .because(format!("worktree {name} has left its branch {} and is {place}", record.branch))
            .hint(hint)
    )
}

/// The worktree's git directory, wherever its files are now.
pub(crate) fn registration(repo: &Repo, worktree: &Worktree) -> Result<Option<Checkout>> {
    Ok(repo.checkouts()?.into_iter().find(|checkout| checkout.worktree_id().as_ref() == Some(&worktree.id)))
}

pub(crate) fn is_gone(worktree: &Worktree) -> bool {
    !files::exists(&worktree.path)
}
