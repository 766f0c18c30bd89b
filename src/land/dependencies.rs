//! Work that `spawn --after` has built on other work lands after that, or not at all.

use super::candidate::Submission;
use super::next_steps;
use super::report::{LandCode, Verdict};
use super::request::LandRequest;
use crate::error::Result;
use crate::text::{self, quote};
use crate::workspace::Workspace;
use crate::worktree::relations::{Dependency, Standing};

/// Puts each submission behind those that it `follows`, and keeps the order otherwise. Each has its old position.
pub(super) fn in_order(
    all: Vec<Submission>,
    follows: fn(&Submission, &Submission) -> bool,
) -> Vec<(usize, Submission)> {
    let mut left = Vec::from_iter(all.into_iter().enumerate());
    let mut ordered = Vec::new();
    while !left.is_empty() {
        let is_free = |(_, one): &(usize, Submission)| left.iter().all(|(_, other)| !follows(one, other));
        ordered.push(left.remove(left.iter().position(is_free).unwrap_or(0)));
    }
    ordered
}

/// `beside` are the submissions that go into the queue with it, as only in a dry run those that it builds on do.
pub(super) fn refusal(
    workspace: &Workspace,
    request: &LandRequest,
    submission: &Submission,
    beside: &[Submission],
) -> Result<Option<Box<Verdict>>> {
    // This refusal comes before anything is committed.
    let land_again =
        |it: &Submission| next_steps::land_again(request, it) + if request.commit { " --commit" } else { "" };
    let mut missing = Vec::new();
    for dependency @ Dependency { name, tip, .. } in &submission.after {
        let is_beside = beside.iter().any(|other| other.is(dependency));
        match dependency.standing(workspace, &submission.target, *tip)? {
            Standing::Missing if !is_beside => missing.push((name, dependency.record(&workspace.store)?.is_some())),
            Standing::Rewritten
                if let Some((own, old)) = workspace.repo.tip(&submission.branch)?.zip(*tip)
                    && workspace.repo.contains(own, old)? =>
            {
                let refusal = submission.refused(
                    LandCode::DependencyNotLanded,
                    format!("it has commits of {name} that were rewritten before that landed"),
                );
                let refusal = refusal.then(format!("git boop sync {} --rebase", quote(&submission.name)));
                return Ok(Some(refusal.then(land_again(submission)).into()));
            }
            _ => {}
        }
    }
    if missing.is_empty() {
        return Ok(None);
    }
    let names = text::list(missing.iter().map(|(name, _)| name));
    let mut refusal =
        *submission.refused(LandCode::DependencyNotLanded, format!("it builds on {names}, which has not landed"));
    for (name, is_there) in missing {
        refusal.next_steps.extend((!is_there).then(|| format!("git boop undo {}", quote(name))));
        refusal.next_steps.push(land_again(&Submission { name: name.to_string(), ..submission.clone() }));
    }
    Ok(Some(refusal.then(land_again(submission)).into()))
}
