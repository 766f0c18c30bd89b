//! Keeping what `status` shows of pull requests fresh, without making it wait for the forge.

use std::time::Duration;

use jiff::Timestamp;

use super::refresh;
use crate::error::Result;
use crate::files::{self, Access};
use crate::git::Repo;
use crate::process;
use crate::store::PullRequest;
use crate::store::ledger::is_untouched_for;
use crate::workspace::Workspace;

/// The helper's first argument.
pub(crate) const ROLE: &str = "pull-requests";

const FRESH_FOR: Duration = Duration::from_secs(60);
/// Each look takes several requests, of which GitHub allows 5,000 an hour.
const FOR_EACH: Duration = Duration::from_secs(10);

/// Starts a helper that asks the forge, if any of those that are `shown` is stale and no helper has just tried.
pub(crate) fn start_if_stale<'a>(workspace: &Workspace, shown: impl Iterator<Item = &'a PullRequest>) {
    let open: Vec<_> = shown.filter(|pull| pull.is_open()).collect();
    let (marker, fresh_for) = (workspace.store.path("forge-asked"), FRESH_FOR.max(FOR_EACH * open.len() as u32));
    let is_stale = |pull: &&PullRequest| Timestamp::now().duration_since(pull.as_of).unsigned_abs() > fresh_for;
    if open.iter().any(is_stale) && (!marker.exists() || is_untouched_for(&marker, fresh_for)) {
        let start = || -> Result<()> {
            files::replace(&marker, b"", Access::Private)?;
            process::start(&mut process::helper(&workspace.program.path()?, ROLE, workspace.repo.common_dir())?)
                .map(process::reap_later)
        };
        if let Err(error) = start() {
            log::debug!("{error:#}");
        }
    }
}

/// The helper.
pub(crate) fn refresh(repo: &Repo) -> Result<()> {
    Workspace::around(repo).map(|workspace| refresh::refresh_all(&workspace, |_| true))
}
