//! How worktrees and their workers are shown, by every verb that shows them.

use anstyle::Style;
use jiff::Timestamp;

use super::answer::{Answer, Exit};
use super::output::{self, BAD, BOLD, BUSY, DIM, GOOD, UNSURE};
use super::table::{Cell, Table, cell, styled};
use crate::call::Call;
use crate::store::State;
use crate::text::ShownPath;
use crate::verbs::workers::{WaitOutcome, WorkersReport};
use crate::verbs::worktree_report::{WorktreeReport, Worktrees};

pub(super) fn state_style(state: State) -> Style {
    match state {
        State::Ready | State::Queued => DIM,
        State::Planning | State::Running => BUSY,
        State::Done => GOOD,
        State::Blocked | State::Limited | State::Stopped | State::Newer => UNSURE,
        State::Failed | State::Lost => BAD,
    }
}

pub(super) fn cost(cost: Option<f64>) -> String {
    cost.map(|cost| format!("${cost:.2}")).unwrap_or_default()
}

pub(super) fn first_line(reason: Option<&String>) -> &str {
    reason.and_then(|reason| reason.lines().next()).unwrap_or_default()
}

pub(super) fn name_and_state(worktree: &WorktreeReport) -> [Cell; 2] {
    [styled(BOLD, &worktree.name), styled(state_style(worktree.state), worktree.state)]
}

/// How long its worker has run. A lost worker's end is not known.
pub(super) fn time(worktree: &WorktreeReport) -> String {
    let until = worktree.ended.or(worktree.state.is_live().then(Timestamp::now));
    worktree.started.zip(until).map(|(started, until)| output::span(until.duration_since(started))).unwrap_or_default()
}

/// The path, made short if it is at or below where the user stands.
pub(super) fn near(call: &Call, ShownPath(path): &ShownPath) -> String {
    match path.strip_prefix(&call.directory) {
        Ok(below) if below.as_os_str().is_empty() => ".".to_owned(),
        below => below.unwrap_or(path).display().to_string(),
    }
}

/// Each worktree's path, branch and ports.
pub(super) fn places(call: &Call, report: &Worktrees) -> String {
    let mut table = Table::default();
    for worktree in &report.worktrees {
        let ports: Vec<_> = worktree.ports.iter().map(|(key, port)| format!("{key}={port}")).collect();
        let details =
            if ports.is_empty() { String::new() } else { format!("  {}\n", output::paint(DIM, ports.join(" "))) };
        let place = [cell(near(call, &worktree.path)), cell(&worktree.branch)];
        table.row_with_details([name_and_state(worktree), place].concat(), details);
    }
    table.render()
}

/// Each worker's time, cost and reason.
pub(super) fn endings(report: &Worktrees) -> String {
    let mut table = Table::default();
    for worktree in &report.worktrees {
        let ending = [cell(time(worktree)), cell(cost(worktree.cost)), cell(first_line(worktree.reason.as_ref()))];
        table.row([&name_and_state(worktree)[..], &ending].concat());
    }
    table.render()
}

/// The answer of a verb that has started workers, and may have waited for them.
pub(super) fn workers_answer(call: &Call, report: &WorkersReport) -> Answer {
    let exit = match &report.wait {
        None => return Answer::new(report, places(call, &report.workers)),
        Some(WaitOutcome::Done) => Exit::Done,
        Some(WaitOutcome::TimedOut) => Exit::TimedOut,
        Some(WaitOutcome::NotDone(name, state)) => {
            if *state != State::Ready {
                call.reporter.hint(format!(
                    "`git boop logs {name}` shows what happened, and `git boop resume {name}` continues"
                ));
            }
            Exit::NeedsPerson
        }
    };
    Answer::new(report, endings(&report.workers)).exiting(exit)
}
