//! How worktrees and their workers are shown, by every verb that shows them.

use anstyle::Style;

use super::answer::{Answer, Exit};
use super::output::{self, BAD, BOLD, BUSY, DIM, GOOD, UNSURE};
use super::table::{Cell, Table, cell, styled};
use crate::call::Call;
use crate::present;
use crate::store::{Activity, State};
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

pub(super) fn name_and_state(worktree: &WorktreeReport) -> [Cell; 2] {
    let style =
        if worktree.activity.is_some_and(|it| it != Activity::Working) { UNSURE } else { state_style(worktree.state) };
    [styled(BOLD, &worktree.name), styled(style, present::state(worktree))]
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
        let ending = [cell(present::time(worktree)), cell(present::spent(worktree)), cell(present::reason(worktree))];
        table.row([&name_and_state(worktree)[..], &ending].concat());
    }
    table.render()
}

/// The answer of a verb that has started workers, and may have waited for them.
pub(super) fn workers_answer(call: &Call, report: &WorkersReport) -> Answer {
    let text = if report.wait.is_some() { endings(&report.workers) } else { places(call, &report.workers) };
    Answer::new(report, text).exiting(exit_of(call, report))
}

/// With a hint where a worker has not ended as done.
pub(super) fn exit_of(call: &Call, report: &WorkersReport) -> Exit {
    match &report.wait {
        None | Some(WaitOutcome::Done) => Exit::Done,
        Some(WaitOutcome::TimedOut) => Exit::TimedOut,
        Some(WaitOutcome::NotDone(name, state)) => {
            if *state != State::Ready {
                call.reporter.hint(format!(
                    "`git boop logs {name}` shows what happened, and `git boop resume {name}` continues"
                ));
            }
            Exit::NeedsPerson
        }
    }
}
