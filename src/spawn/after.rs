//! `spawn --after`: which worktrees a batch is to wait for.

use super::spec::SpawnSpec;
use crate::branch::resolve;
use crate::error::{Kind, Result, bail};
use crate::store::{Record, State};
use crate::text;
use crate::trash::removed;
use crate::workspace::Workspace;

/// The worktrees that `words` name. One that has landed and is gone needs no waiting, and only gives its target.
pub(super) fn find(workspace: &Workspace, words: &[String], specs: &[SpawnSpec]) -> Result<Vec<Record>> {
    let mut found: Vec<Record> = Vec::new();
    for word in words {
        if specs.iter().any(|spec| spec.name.as_str() == word) {
            let message = format!("{} is in this batch, and cannot come after itself", text::printable(word));
            bail!(Kind::InvalidInput.because(message).hint("spawn it first, and then those that come after it"));
        }
        let record = match resolve::find_worktree(workspace, word)? {
            Some(record) => record,
            None => match removed::list(workspace, |it, _| removed::is_named(workspace, word, it))?.pop() {
                Some(gone) if !gone.removal.holds_work => gone.record,
                _ => resolve::worktree(workspace, word)?,
            },
        };
        let name = record.name();
        if record.worker.state == State::Ready {
            let hint = format!("--base {name} starts from its branch at once");
            bail!(Kind::Refused.because(format!("{name} has no worker to wait for")).hint(hint));
        }
        if let Some(other) = found.iter().find(|other| other.target != record.target) {
            let targets = format!("{name} lands on {}, and {} on {}", record.target, other.name(), other.target);
            bail!(Kind::Refused.because(format!("--after needs one target, but {targets}")));
        }
        if found.iter().all(|other| other.name() != name) {
            found.push(record);
        }
    }
    Ok(found)
}

/// Only `run` reads a task's front matter.
pub(super) fn warn_of_needs(workspace: &Workspace, specs: &[SpawnSpec]) {
    for (task, content) in specs.iter().filter_map(|spec| spec.task.as_ref()) {
        let content = String::from_utf8_lossy(&text::unix_text(content)).into_owned();
        let front = content.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
        let is_needs = |line: &str| ["needs:", "depends_on:", "blocked_by:"].iter().any(|key| line.starts_with(key));
        if let Some(file) = task.file.as_ref().filter(|_| front.is_some_and(|(front, _)| front.lines().any(is_needs))) {
            let warning =
                format!("spawn ignores the `needs:` of {}; use --after NAME, or `git boop run`", file.display());
            workspace.reporter.warn_once(warning);
        }
    }
}
