//! Keeping links to commits that nobody else has off the target. No clone could check such a target out.

use crate::error::Result;
use crate::git::{self, EntryChange, TreeEntry};
use crate::land::candidate::Candidate;
use crate::land::next_steps;
use crate::land::report::{LandCode, Verdict};
use crate::land::request::LandRequest;
use crate::text;
use crate::workspace::Workspace;

/// The refusal for a candidate that makes these `changes`, if one of them is such a link.
pub(super) fn refusal(
    workspace: &Workspace,
    request: &LandRequest,
    candidate: &Candidate,
    changes: &[EntryChange],
) -> Result<Option<Box<Verdict>>> {
    let (repo, Candidate { submission, checkout, .. }) = (&workspace.repo, candidate);
    for EntryChange { path, old, new } in changes {
        let Some(link) = new.filter(|entry| entry.is_gitlink()) else { continue };
        let (shown, quoted) = (path.display(), text::quote(path.display()));
        let again = next_steps::land_again(request, submission);
        let refused =
            |reason: String| submission.refused(LandCode::UnresolvableSubmodule, reason).with_files(vec![path.clone()]);
        let refusal = if !repo.declared_submodules(candidate.tip())?.contains(path) {
            // The target has such a link already, so its users have their own way to fill it.
            if old.is_some_and(TreeEntry::is_gitlink) {
                continue;
            }
            let refusal =
                refused(format!("it commits the repository {shown} as a link, which .gitmodules does not explain"));
            match checkout {
                Some(checkout) if git::is_scaffold(&checkout.path.join(path)) => {
                    refusal.then("# to commit its files instead").then(format!("{again} --commit"))
                }
                _ => refusal
                    .then(format!(
                        "# take it out with `git rm --cached {quoted}`, or add it with `git submodule add`, then"
                    ))
                    .then(again),
            }
        } else if repo.is_unpublished(checkout.as_ref(), path, link.id, request.options.is_remote())? {
            // A commit that not even the main worktree's copy has fails the check, which its agent can then fix.
            let is_checked =
                request.check(&workspace.config).is_some() && repo.main_or_root().join(path).join(".git").exists();
            if is_checked && repo.is_unpublished(checkout.as_ref(), path, link.id, false)? {
                continue;
            }
            let refusal =
                refused(format!("it takes the submodule {shown} to {}, which has not been pushed", link.id.short()));
            refusal.then(format!("# push that commit from {quoted}, or fetch it in the main worktree's {quoted} if it is pushed, then")).then(again)
        } else {
            continue;
        };
        return Ok(Some(Box::new(refusal)));
    }
    Ok(None)
}
