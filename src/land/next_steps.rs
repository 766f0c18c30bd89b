//! The commands that a verdict prints for a person to paste.

use std::path::Path;

use super::candidate::Submission;
use super::request::LandRequest;
use crate::git::{Branch, Checkout};
use crate::text::{self, quote};
use crate::workspace::Workspace;

pub(crate) fn git_in(directory: &Path) -> String {
    format!("git -C {}", quote(directory.display()))
}

/// The command that lands `submission` as this request would have.
pub(crate) fn land_again(request: &LandRequest, submission: &Submission) -> String {
    let mut words = vec![format!("git boop land {}{}", quote(&submission.name), request.terms().flags())];
    words.extend(request.options.retries.map(|retries| format!("--retries {}", retries.get())));
    words.extend(request.message.as_ref().map(|message| format!("-m {}", quote(message))));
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
