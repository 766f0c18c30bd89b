//! Which branches a request means.

use std::collections::HashSet;

use super::candidate::Submission;
use super::report::PassedOver;
use super::request::{LandRequest, Selection};
use crate::branch::base::{self, target_tip};
use crate::branch::resolve::{self, Named};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Head};
use crate::store::{Record, State};
use crate::text::{self, quote};
use crate::worker;
use crate::workspace::Workspace;

/// The branches to land, in order.
pub(crate) struct Selected {
    pub(crate) submissions: Vec<Submission>,
    pub(crate) passed_over: Vec<PassedOver>,
}

pub(crate) fn select(workspace: &Workspace, request: &LandRequest) -> Result<Selected> {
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
        let target = default_target(workspace, request)?;
        Ok(Submission { name: branch.to_string(), branch, target, record: None })
    };
    let named = |word: &String| match resolve::worktree_or_branch(&records, word, |branch| repo.tip(branch))? {
        Some(Named::Worktree(record)) => Ok(of_record(record)),
        Some(Named::Branch(branch, _)) => of_branch(branch),
        None => bail!(resolve::not_found(word).hint(
            match text::similar(word, records.iter().map(|record| record.name().as_str())) {
                Some(nearest) => format!("the nearest worktree is {nearest}"),
                None => "`git boop status` and `git branch` list them".to_owned(),
            }
        )),
    };
    let mut passed_over = Vec::new();
    let mut submissions = match &request.selection {
        Selection::Named(words) => words.iter().map(named).collect::<Result<_>>()?,
        Selection::Revert(_) => Vec::new(),
        Selection::All => {
            let (done, others): (Vec<_>, Vec<_>) =
                records.iter().partition(|record| record.worker.state == State::Done);
            passed_over.extend(
                others.iter().map(|record| PassedOver { name: record.name().clone(), state: record.worker.state }),
            );
            done.into_iter().map(of_record).collect()
        }
        Selection::Current => {
            let worktree_id = repo
                .checkouts()?
                .into_iter()
                .find(|checkout| checkout.git_dir == repo.current_git_dir())
                .and_then(|checkout| checkout.worktree_id());
            let submission = match (
                records.iter().find(|record| Some(&record.worktree.id) == worktree_id.as_ref()),
                repo.head(repo.current_git_dir())?,
            ) {
                (Some(record), _) => of_record(record),
                (None, Head::Branch(_)) if worktree_id.is_some() => bail!(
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
                true if request.options.push => Vec::new(),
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

/// The target of a branch that has no worktree of boop's.
pub(super) fn default_target(workspace: &Workspace, request: &LandRequest) -> Result<Branch> {
    request.into.clone().map_or_else(|| base::default_target(workspace), Ok)
}
