//! `spawn --issue`: an issue of the forge as the task.

use super::spec::{self, SpawnSpec};
use crate::error::{Kind, Result, bail};
use crate::forge::Connection;
use crate::store::Number;
use crate::text;
use crate::workspace::Workspace;

/// `words` has the worktree's name, if the user gave one.
pub(super) fn specs(workspace: &Workspace, number: Number, words: &[String]) -> Result<Vec<SpawnSpec>> {
    if words.len() > 1 {
        bail!(
            Kind::InvalidInput
                .because("--issue is one task, and takes one name at most")
                .hint("--count N makes rivals")
        );
    }
    let forge = Connection::require(workspace, "--issue")?;
    let issue = forge.issue(number)?;
    if !issue.is_open {
        workspace.reporter.warn(format!("#{number} is closed"));
    }
    if !forge.is_by_writer(&issue)? {
        let author = text::printable(issue.author.as_ref().map_or("its author", |user| &user.login));
        workspace.reporter.warn(format!("the agent will follow the words of {author}, who has no write access"));
    }
    let name = words.first().cloned().unwrap_or(issue.name());
    spec::read_all(workspace, &[name], Some(&issue.as_task()))
}
