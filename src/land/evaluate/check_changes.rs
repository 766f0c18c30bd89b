//! Warning of a branch that changes the check which is about to judge it.

use std::path::Path;

use crate::error::Result;
use crate::files::Patterns;
use crate::git::EntryChange;
use crate::land::candidate::Candidate;
use crate::land::request::LandRequest;
use crate::text;
use crate::workspace::Workspace;

/// Programs, and the file that each runs though the line does not name it.
const IMPLIED: [(&str, &str); 3] = [("make", "Makefile"), ("just", "justfile"), ("tox", "tox.ini")];

pub(super) fn warn(
    workspace: &Workspace,
    request: &LandRequest,
    candidate: &Candidate,
    changes: &[EntryChange],
) -> Result<()> {
    let Some(line) = request.options.check(&workspace.config).filter(|_| !request.approve) else { return Ok(()) };
    let implied = |word: &str| IMPLIED.iter().find(|(program, _)| *program == word).map(|(_, file)| *file);
    let named: Vec<_> = text::words_of(line).map(|word| Path::new(implied(word).unwrap_or(word))).collect();
    let guard = Patterns::new(workspace.config.land.guard.clone(), "land.guard")?;
    // A file that the target lacks is no part of its check.
    let is_unguarded = |change: &&EntryChange| {
        change.old.is_some() && named.contains(&change.path.as_path()) && !guard.picks(&change.path, false)
    };
    let paths = text::list_paths(changes.iter().filter(is_unguarded).map(|change| &change.path));
    if !paths.is_empty() {
        workspace.reporter.warn_once(format!(
            "{} changes {paths}, which its own check runs; land.guard would have it checked with the target's too",
            candidate.submission.name
        ));
    }
    Ok(())
}
