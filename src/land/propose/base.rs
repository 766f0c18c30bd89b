//! The branch of the remote that a pull request is for.

use super::publish::Remotes;
use crate::error::Result;
use crate::git::Oid;
use crate::land::candidate::{Candidate, Submission};
use crate::land::report::{LandCode, Verdict};
use crate::text::{self, quote};
use crate::workspace::Workspace;
use crate::worktree::relations::Standing;

/// Gives the remote's tip of the branch that it is to be merged into, which is its target from here on.
pub(super) fn find(
    workspace: &Workspace,
    remotes: &mut Remotes,
    submission: &mut Submission,
) -> Result<Result<Oid, Box<Verdict>>> {
    let upstream = remotes.upstream.clone();
    let mut base = remotes.fetch(&upstream, &submission.target)?;
    let mut missing = Vec::new();
    for dependency in &submission.after {
        if dependency.standing(workspace, &submission.target, dependency.tip)? == Standing::Missing {
            missing.push(dependency.clone());
        }
    }
    // Work that builds on one other's is stacked on that, if the forge has it there to be a base.
    if let [only] = &missing[..]
        && let Some(tip) = remotes.fetch(&upstream, &only.branch)?
        && only.tip.map_or(Ok(false), |built_on| workspace.repo.contains(tip, built_on))?
    {
        (submission.target, submission.after, base) = (only.branch.clone(), Vec::new(), Some(tip));
    }
    let target = &submission.target;
    let parent = workspace.store.records()?.into_iter().find(|record| record.branch == *target);
    let refusal = match (base, parent) {
        (Some(base), _) => return Ok(Ok(base)),
        (None, Some(parent)) if remotes.push_remote(target)? != upstream => submission.refused(
            LandCode::DependencyNotLanded,
            format!(
                "it is stacked on {}, which has to be merged first: a fork's branch cannot be a base",
                parent.name()
            ),
        ),
        (None, Some(parent)) => {
            let refusal = submission.refused(
                LandCode::DependencyNotLanded,
                format!("it is stacked on {}, which has no pull request", parent.name()),
            );
            refusal.then(format!("git boop land {} {} --pr", quote(parent.name()), quote(&submission.name))).into()
        }
        (None, None) => {
            let refusal = submission.refused(LandCode::TargetGone, format!("{upstream} has no branch {target}"));
            refusal.then("# push that, or name another target with --into").into()
        }
    };
    Ok(Err(refusal))
}

pub(super) fn warn_of_unpushed_target(workspace: &Workspace, candidate: &Candidate, base: Oid) -> Result<()> {
    let (repo, Submission { name, target, .. }) = (&workspace.repo, &candidate.submission);
    let shared = repo.tip(target)?.map(|local| repo.merge_base(local, candidate.tip())).transpose()?.flatten();
    let unpushed = shared.map_or(Ok(0), |shared| repo.commits_between(base, shared).map(|commits| commits.len()))?;
    if unpushed > 0 {
        let commits = text::count(unpushed, "commit");
        workspace.reporter.warn_once(format!("{name} takes along {commits} of {target} that the remote lacks"));
    }
    Ok(())
}
