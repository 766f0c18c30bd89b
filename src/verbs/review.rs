//! `compare` and `report`.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::call::Call;
use crate::error::Result;
use crate::land::LandOptions;
use crate::land::propose::refresh;
use crate::review::compare::{self, Rival};
use crate::review::report::{self, Item, Report};
use crate::schedule::files::edit;
use crate::status::WorkOutcome;
use crate::store::TaskState;
use crate::workspace::Workspace;

/// The worktrees with the same task, side by side.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Comparison {
    pub(crate) rivals: Vec<Rival>,
}

pub(crate) fn compare(call: &Call, word: &str, options: &LandOptions) -> Result<Comparison> {
    Ok(Comparison { rivals: compare::compare(&open(call)?, word, options)? })
}

pub(crate) fn report(call: &Call, period: Duration) -> Result<Report> {
    let (workspace, since) = (open(call)?, Timestamp::now().checked_sub(period).unwrap_or(Timestamp::UNIX_EPOCH));
    refresh::refresh_all(&workspace, |_| true);
    let mut items = report::items(&workspace, since)?;
    // A task that is held up has no worktree. It is news for as long as what holds it up is.
    if items.iter().any(|item| item.needs_attention) {
        items.extend(call.reporter.warn_on_error(skipped_tasks(&workspace)).unwrap_or_default());
    }
    Ok(Report::new(since, items))
}

fn skipped_tasks(workspace: &Workspace) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for folder in edit::folders_that_have_run(workspace)? {
        let skipped = folder.list(workspace)?.into_iter().filter(|task| task.state == TaskState::Skipped);
        items.extend(
            skipped.map(|task| Item { reason: task.reason, ..Item::new(task.id.to_string(), WorkOutcome::Skipped) }),
        );
    }
    Ok(items)
}
