//! Which branches a request means.

use std::collections::HashSet;

use super::candidate::Submission;
use super::report::PassedOver;
use super::request::{LandRequest, Selection};
use crate::branch::base::{self, target_tip};
use crate::branch::resolve::{self, Named};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Head};
use crate::store::{CreatedBy, Name, Record, State};
use crate::text::{self, quote};
use crate::worker;
use crate::workspace::Workspace;
use crate::worktree::relations::{self, Relations, Rivalry};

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
    let of_record = |record: &Record| -> Result<Submission> {
        Ok(Submission {
            name: record.name().to_string(),
            branch: record.branch.clone(),
            target: request.into.clone().unwrap_or_else(|| record.target.clone()),
            record: Some(record.clone()),
            after: Relations::of(&workspace.store, record)?.after.into_iter().filter(|it| it.tip.is_some()).collect(),
        })
    };
    let of_branch = |branch: Branch| -> Result<Submission> {
        if let Some(record) = records.iter().find(|record| record.branch == branch) {
            return of_record(record);
        }
        let target = default_target(workspace, request)?;
        Ok(Submission { name: branch.to_string(), branch, target, record: None, after: Vec::new() })
    };
    let named = |word: &String| match resolve::worktree_or_branch(&records, word, |branch| repo.tip(branch))? {
        Some(Named::Worktree(record)) => of_record(record),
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
            let mut done = Vec::new();
            for record in records.iter().filter(|record| record.mode != CreatedBy::Design) {
                let (name, state, cancelled) = (record.name().clone(), record.worker.state, record.is_cancelled);
                match rivalry(workspace, record)?.filter(|_| state == State::Done) {
                    None if state == State::Done && !cancelled => done.push(of_record(record)?),
                    rival_of => passed_over.push(PassedOver { name, state, rival_of, cancelled }),
                }
            }
            done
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
                (Some(record), _) => of_record(record)?,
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

/// The name of its rivalry, if landing it would be a choice. It is none for the last one left, or for the winner.
fn rivalry(workspace: &Workspace, record: &Record) -> Result<Option<Name>> {
    let Some(rivalry) = Relations::of(&workspace.store, record)?.rivals else { return Ok(None) };
    let is_choice = match rivalry.winner(workspace, &record.target)? {
        Some(winner) => winner.name != record.name().as_str(),
        None => {
            !relations::rivals_of(&workspace.store, record)?.is_empty()
                || has_merged_rival(workspace, record, &rivalry)?
        }
    };
    Ok(is_choice.then_some(rivalry.name))
}

/// Whether one was cleaned up after it had been merged by hand or on a forge, of which boop has no landing.
fn has_merged_rival(workspace: &Workspace, record: &Record, rivalry: &Rivalry) -> Result<bool> {
    // What was removed earlier only had the same name.
    let entries = workspace.store.entries()?.into_iter().filter(|entry| entry.time >= record.created);
    let merged = entries.flat_map(|entry| entry.removals).filter(|it| rivalry.has_member(&it.name) && !it.holds_work);
    Ok(merged.filter_map(|removal| removal.branch).any(|branch| branch.tip != rivalry.start))
}

const NAME_ONE: &str = "name a worktree or a branch, or take every finished worker with --all";

/// The target of a branch that has no worktree of boop's.
pub(super) fn default_target(workspace: &Workspace, request: &LandRequest) -> Result<Branch> {
    request.into.clone().map_or_else(|| base::default_target(workspace), Ok)
}
