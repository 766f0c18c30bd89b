//! `compare` and `report`.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use super::task::open_with_drafts;
use crate::call::Call;
use crate::error::Result;
use crate::land::LandOptions;
use crate::land::propose::refresh;
use crate::review::compare::{self, Rival};
use crate::review::report::{self, Item, Report};
use crate::schedule::TaskReport;
use crate::schedule::files::{TaskFolder, locate};
use crate::status::WorkOutcome;
use crate::store::TaskState;
use crate::text;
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
    let since = Timestamp::now().checked_sub(period).unwrap_or(Timestamp::UNIX_EPOCH);
    let workspace = open_with_drafts(call)?;
    refresh::refresh_all(&workspace, |_| true);
    let mut items = report::items(&workspace, since)?;
    let is_held_up = items.iter().any(|item| item.needs_attention);
    for folder in call.reporter.warn_on_error(locate::remembered_folders(&workspace)).unwrap_or_default() {
        items.extend(call.reporter.warn_on_error(waiting_tasks(&workspace, &folder, is_held_up)).unwrap_or_default());
    }
    let timeline = workspace.store.timeline().into_iter().filter(|entry| entry.time >= since).collect();
    Ok(Report { timeline, ..Report::new(since, items) })
}

/// These have no worktree. A skipped one is news for as long as what holds it up is.
fn waiting_tasks(workspace: &Workspace, folder: &TaskFolder, is_held_up: bool) -> Result<Vec<Item>> {
    let item = |task: TaskReport| match task.state {
        TaskState::Skipped if is_held_up => {
            Some(Item { reason: task.reason, ..Item::new(task.id.to_string(), WorkOutcome::Skipped) })
        }
        TaskState::Draft => {
            let word = text::quote(folder.name.join(&task.id.0).display());
            let next_steps = ["show", "accept"].map(|verb| format!("git boop task {verb} {word}")).into();
            Some(Item { summary: task.title, next_steps, ..Item::new(task.id.to_string(), WorkOutcome::Draft) })
        }
        _ => None,
    };
    Ok(folder.list(workspace)?.into_iter().filter_map(item).collect())
}
