//! `compare` and `report`.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::call::Call;
use crate::error::Result;
use crate::land::LandOptions;
use crate::review::compare::{self, Rival};
use crate::review::report::{self, Item};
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

/// What has happened, and what it cost.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Report {
    #[schemars(with = "String")]
    pub(crate) since: Timestamp,
    /// Those that need a person come first.
    pub(crate) items: Vec<Item>,
    /// In US dollars, of all items.
    pub(crate) cost: Option<f64>,
    pub(crate) seconds: Option<i64>,
}

pub(crate) fn report(call: &Call, period: Duration) -> Result<Report> {
    let (workspace, since) = (open(call)?, Timestamp::now().checked_sub(period).unwrap_or(Timestamp::UNIX_EPOCH));
    let mut items = report::items(&workspace, since)?;
    // A task that is held up has no worktree. It is news for as long as what holds it up is.
    if items.iter().any(|item| item.needs_attention) {
        items.extend(call.reporter.warn_on_error(skipped_tasks(&workspace)).unwrap_or_default());
    }
    items.sort_by_key(|item| !item.needs_attention);
    let cost = items.iter().filter_map(|item| item.cost).reduce(|sum, cost| sum + cost);
    let seconds = items.iter().filter_map(|item| item.seconds).reduce(|sum, seconds| sum + seconds);
    Ok(Report { since, items, cost, seconds })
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
