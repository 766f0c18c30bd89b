//! Putting a worktree on another branch, so that its files, its HEAD and its record never stay at odds.

use super::ownership;
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Head, Oid};
use crate::store::{Claim, Record, Step};
use crate::text;
use crate::workspace::Workspace;

/// Makes the branch at `start` if there is none.
pub(crate) fn switch(
    workspace: &Workspace,
    claim: &Claim,
    record: &Record,
    branch: &Branch,
    start: Oid,
) -> Result<Record> {
    let repo = &workspace.repo;
    let checkout = ownership::verify_on_branch(repo, record)?;
    let (from, existing) = (repo.head_commit(&checkout)?.context("its branch is gone")?, repo.tip(branch)?);
    let to = existing.unwrap_or(start);
    let in_the_way = repo.in_the_way(&checkout, from, to)?;
    if !in_the_way.is_empty() {
        let files = text::list_paths(&in_the_way);
        let message = format!("switching {} to {branch} would overwrite {files}", record.name());
        bail!(Kind::Refused.because(message).hint("move them out of the way, and try again"));
    }
    let step = Step::Switch { from, to, branch: branch.clone(), start };
    workspace.store.begin_step(&record.worktree, step.clone())?;
    let switched = repo.switch_branch(&checkout, branch, existing.is_none().then_some(start));
    crate::crash::point("switch-made");
    let settled = finish_or_roll_back(workspace, claim, record, &step);
    switched.and(settled)
}

/// Git moves HEAD last. If it has, the record follows; if not, the files go back.
pub(crate) fn finish_or_roll_back(
    workspace: &Workspace,
    _claim: &Claim,
    record: &Record,
    step: &Step,
) -> Result<Record> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let Step::Switch { from, to, branch, start } = step else { bail!("it is not a switch of branches") };
    let checkout = ownership::verify(repo, &record.worktree)?;
    let record = if repo.head(&checkout.git_dir)? == Head::Branch(branch.clone()) {
        store.update(record.name(), |record| (record.branch, record.start) = (branch.clone(), *start))?
    } else {
        repo.roll_back(&checkout, *from, *to)?;
        record.clone()
    };
    store.end_step(record.name()).map(|()| record)
}
