//! How worktrees and their workers are shown, by every verb that shows them.

use std::path::Path;

use anstyle::Style;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::output::{self, Answer, BAD, BOLD, BUSY, DIM, Exit, GOOD, UNSURE};
use super::table::{Cell, Table, cell, styled};
use crate::store::{PlanStatus, Record, State, Worker};
use crate::worker::wait::Waited;
use crate::workspace::Workspace;
use crate::{notice, text};

pub(super) fn to_json(record: &Record) -> Value {
    let (worktree, worker) = (&record.worktree, &record.worker);
    json!({
        "name": worktree.name,
        "path": worktree.path,
        "branch": record.branch,
        "target": record.target,
        "start": record.start,
        "offset": worktree.offset,
        "ports": worktree.ports,
        "state": worker.state,
        "pid": worker.pid,
        "exit_code": worker.exit_code,
        "reason": worker.reason,
        "agent": worker.agent,
        "model": worker.model,
        "budget": worker.budget,
        "cost": worker.cost,
        "session": worker.session,
        "plan": worker.plan,
        "started": worker.started,
        "ended": worker.ended,
    })
}

pub(super) fn all_to_json(records: &[Record]) -> Value {
    json!({ "worktrees": records.iter().map(to_json).collect::<Vec<_>>() })
}

pub(super) fn state_style(state: State) -> Style {
    match state {
        State::Ready | State::Queued => DIM,
        State::Planning | State::Running => BUSY,
        State::Done => GOOD,
        State::Blocked | State::Limited | State::Stopped | State::Newer => UNSURE,
        State::Failed | State::Lost => BAD,
    }
}

pub(super) fn name_and_state(record: &Record) -> [Cell; 2] {
    [styled(BOLD, record.name()), styled(state_style(record.worker.state), record.worker.state)]
}

/// A lost worker's end is not known.
pub(super) fn time(worker: &Worker) -> String {
    let until = worker.ended.or(worker.state.is_live().then(Timestamp::now));
    worker.started.zip(until).map(|(started, until)| output::span(until.duration_since(started))).unwrap_or_default()
}

pub(super) fn cost(cost: Option<f64>) -> String {
    cost.map(|cost| format!("${cost:.2}")).unwrap_or_default()
}

pub(super) fn first_line(reason: Option<&String>) -> &str {
    reason.and_then(|reason| reason.lines().next()).unwrap_or_default()
}

/// Short when the path is at or below where the user stands.
pub(super) fn near(workspace: &Workspace, path: &Path) -> String {
    match path.strip_prefix(&workspace.directory) {
        Ok(below) if below.as_os_str().is_empty() => ".".to_owned(),
        below => below.unwrap_or(path).display().to_string(),
    }
}

/// Each worktree's path, branch and ports.
pub(super) fn places(workspace: &Workspace, records: &[Record]) -> String {
    let mut table = Table::default();
    for record in records {
        let ports: Vec<_> = record.worktree.ports.iter().map(|(key, port)| format!("{key}={port}")).collect();
        let details =
            if ports.is_empty() { String::new() } else { format!("  {}\n", output::paint(DIM, ports.join(" "))) };
        let place = [cell(near(workspace, &record.worktree.path)), cell(&record.branch)];
        table.row_with_details([name_and_state(record), place].concat(), details);
    }
    table.render()
}

pub(super) fn endings(records: &[Record]) -> String {
    let mut table = Table::default();
    for record in records {
        let worker = &record.worker;
        table.row(
            [
                &name_and_state(record)[..],
                &[cell(time(worker)), cell(cost(worker.cost)), cell(first_line(worker.reason.as_ref()))],
            ]
            .concat(),
        );
    }
    table.render()
}

/// The answer of whatever has waited for workers.
pub(super) fn after_waiting(waited: &Waited) -> Answer {
    let records = &waited.records;
    for record in
        records.iter().filter(|record| matches!(record.worker.plan, Some(PlanStatus::Failed | PlanStatus::Empty)))
    {
        notice::warn(format!(
            "{}: planning gave no plan ({}), so it worked without one",
            record.name(),
            text::list(record.worker.plan)
        ));
    }
    let troubled = records.iter().find(|record| !record.worker.state.is_live() && record.worker.state != State::Done);
    if let Some(record) = troubled.filter(|record| record.worker.state != State::Ready) {
        notice::hint(format!(
            "`git boop logs {0}` shows what happened, and `git boop resume {0}` continues",
            record.name()
        ));
    }
    let exit = match (waited.timed_out, troubled) {
        (true, _) => Exit::TimedOut,
        (false, Some(_)) => Exit::NeedsPerson,
        (false, None) => Exit::Done,
    };
    Answer::new(all_to_json(records), endings(records)).exiting(exit)
}
