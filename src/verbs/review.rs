//! `compare` and `report`.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::folders;
use super::open::open;
use super::task::open_with_drafts;
use crate::branch::base;
use crate::call::Call;
use crate::error::Result;
use crate::git::Oid;
use crate::land::LandOptions;
use crate::land::propose::refresh;
use crate::review::compare::{self, Rival};
use crate::review::report::{self, Item, Report};
use crate::schedule::TaskReport;
use crate::schedule::files::locate;
use crate::schedule::fleet::tasks::SharedFolders;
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
    let (shared, own) = (SharedFolders::fetch(&workspace)?, locate::remembered_folders(&workspace));
    let folders = folders::all(&workspace, &shared, call.reporter.warn_on_error(own).unwrap_or_default());
    let folders =
        Vec::from_iter(folders.into_iter().filter_map(|(name, it)| Some((name, call.reporter.warn_on_error(it)?))));
    for (folder, tasks) in &folders {
        items.extend(tasks.iter().filter_map(|task| task_elsewhere(task, shared.landing(folder, &task.id), since)));
        let emptied = Vec::from_iter(tasks.iter().filter_map(|task| emptied_task(&workspace, task, &items)));
        items.extend(emptied);
    }
    let is_held_up = items.iter().any(|item| item.needs_attention);
    for (folder, tasks) in folders {
        items.extend(tasks.into_iter().filter_map(|task| waiting_task(&folder, task, is_held_up)));
    }
    let timeline = workspace.store.timeline().into_iter().filter(|entry| entry.time >= since).collect();
    Ok(Report { timeline, ..Report::new(since, items) })
}

/// A task that another machine of the fleet has, or has landed.
fn task_elsewhere(task: &TaskReport, landing: Option<(Timestamp, Option<Oid>)>, since: Timestamp) -> Option<Item> {
    let machine = task.machine.as_ref().filter(|_| task.worktree.is_none())?;
    let outcome = match task.state {
        TaskState::Landed if landing?.0 >= since => WorkOutcome::Landed,
        TaskState::Running => WorkOutcome::Running,
        TaskState::InReview => WorkOutcome::InReview,
        TaskState::Failed => WorkOutcome::Failed,
        TaskState::Blocked => WorkOutcome::Blocked,
        TaskState::Stopped => WorkOutcome::Stopped,
        TaskState::Conflict => WorkOutcome::Conflict,
        TaskState::VerifyFailed => WorkOutcome::VerifyFailed,
        _ => return None,
    };
    let needs_attention = task.next_step_in_fleet().is_some();
    let next_steps =
        task.fetch_command.clone().into_iter().chain([format!("git boop task retry {}", text::quote(&task.id))]);
    Some(Item {
        needs_attention,
        reason: Some(format!("on {machine}{}", task.reason.iter().map(|it| format!(": {it}")).collect::<String>())),
        commit: landing.and_then(|(_, commit)| commit),
        cost: task.total_cost,
        seconds: task.total_seconds,
        next_steps: next_steps.filter(|_| needs_attention).collect(),
        ..Item::new(task.id.to_string(), outcome)
    })
}

/// A failed task whose commits cancel out looks merged, so its worktree is not among the `items`.
fn emptied_task(workspace: &Workspace, task: &TaskReport, items: &[Item]) -> Option<Item> {
    let name = task.worktree.as_ref().filter(|_| task.state == TaskState::Failed)?;
    let record = workspace.store.find(name).ok()?.filter(|_| items.iter().all(|item| item.name != name.as_str()))?;
    let (repo, target) = (&workspace.repo, base::target_tip(workspace, &record.target).ok()??);
    let tip = repo.tip(&record.branch).ok()??;
    repo.fork_if_unchanged(target, tip).ok()?.map(|_| Item {
        needs_attention: true,
        reason: task.reason.clone(),
        cost: task.total_cost,
        seconds: task.total_seconds,
        next_steps: vec![format!("git boop logs {}", text::quote(name))],
        ..Item::new(name.to_string(), WorkOutcome::Failed)
    })
}

/// These have no worktree. A skipped one is news for as long as what holds it up is.
fn waiting_task(folder: &Path, task: TaskReport, is_held_up: bool) -> Option<Item> {
    match task.state {
        TaskState::Skipped if is_held_up => {
            Some(Item { reason: task.reason, ..Item::new(task.id.to_string(), WorkOutcome::Skipped) })
        }
        TaskState::Draft => {
            let word = text::quote(folder.join(&task.id.0).display());
            let next_steps = ["show", "accept"].map(|verb| format!("git boop task {verb} {word}")).into();
            Some(Item { summary: task.title, next_steps, ..Item::new(task.id.to_string(), WorkOutcome::Draft) })
        }
        _ => None,
    }
}
