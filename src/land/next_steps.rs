//! The commands that a verdict prints for a person to paste.

use std::path::Path;

use super::candidate::Submission;
use crate::config::Origin;
use crate::git::{Branch, Checkout};
use crate::land::Request;
use crate::text::{self, quote};
use crate::workspace::Workspace;

pub(crate) fn git_in(directory: &Path) -> String {
    format!("git -C {}", quote(directory.display()))
}

/// The command that lands `submission` as this one would have.
pub(crate) fn land_again(workspace: &Workspace, request: &Request, submission: &Submission) -> String {
    let config = &workspace.config;
    let was_flag = |key| *config.origin(key) == Origin::Flag;
    let check = || config.land.check().map_or("--no-verify".to_owned(), |line| format!("--verify {}", quote(line)));
    let mut words = vec!["git boop land".to_owned(), quote(&submission.name)];
    words.extend(request.into.as_ref().map(|into| format!("--into {}", quote(into))));
    words.extend(was_flag("land.strategy").then(|| format!("--strategy {}", config.land.strategy)));
    words.extend(was_flag("land.verify").then(check));
    words.extend(request.push.then(|| "--push".to_owned()));
    words.join(" ")
}

/// The commands that `edit` gives, run where `branch` is checked out.
///
/// A branch that is nowhere gets a worktree for the while: switching the user's checkout to it
/// would mix their edits into it, and could overwrite their ignored files.
pub(crate) fn on_branch(
    workspace: &Workspace,
    branch: &Branch,
    checkout: Option<&Checkout>,
    edit: impl FnOnce(&str) -> Vec<String>,
) -> Vec<String> {
    if let Some(checkout) = checkout {
        return edit(&git_in(&checkout.path));
    }
    let place = std::env::temp_dir().join(format!("{}-{}", workspace.repo.name(), text::random_hex(6)));
    let mut steps = vec![format!("git worktree add {} {}", quote(place.display()), quote(branch))];
    steps.extend(edit(&git_in(&place)));
    steps.push(format!("git worktree remove {}", quote(place.display())));
    steps
}
