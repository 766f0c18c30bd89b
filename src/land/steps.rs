//! The commands that a verdict prints for a person to paste.

use std::path::Path;

use super::Request;
use super::candidate::Subject;
use crate::config::Origin;
use crate::git::{Branch, Checkout};
use crate::project::Project;
use crate::text::{self, quote};

pub(super) fn git_in(directory: &Path) -> String {
    format!("git -C {}", quote(directory.display()))
}

/// The command that lands `subject` as this one would have.
pub(super) fn land_again(project: &Project, request: &Request, subject: &Subject) -> String {
    let config = &project.config;
    let was_flag = |key| *config.origin(key) == Origin::Flag;
    let check = || config.land.check().map_or("--no-verify".to_owned(), |line| format!("--verify {}", quote(line)));
    let mut words = vec!["git boop land".to_owned(), quote(&subject.name)];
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
pub(super) fn on_branch(
    project: &Project,
    branch: &Branch,
    checkout: Option<&Checkout>,
    edit: impl FnOnce(&str) -> Vec<String>,
) -> Vec<String> {
    if let Some(checkout) = checkout {
        return edit(&git_in(&checkout.path));
    }
    let place = std::env::temp_dir().join(format!("{}-{}", project.repo.name(), text::random_hex(6)));
    let mut steps = vec![format!("git worktree add {} {}", quote(place.display()), quote(branch))];
    steps.extend(edit(&git_in(&place)));
    steps.push(format!("git worktree remove {}", quote(place.display())));
    steps
}
