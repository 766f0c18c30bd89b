//! How worktrees and their workers are shown, by every verb that shows them.

use anstyle::Style;
use jiff::SignedDuration;

use super::answer::{Answer, Exit};
use super::output::{self, BAD, BOLD, BUSY, DIM, GOOD, UNSURE};
use super::table::{Cell, Table, cell, styled};
use crate::call::Call;
use crate::git::LineCounts;
use crate::store::{Phase, State};
use crate::text::{self, ShownPath};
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
    let is_in_setup = worktree.phase == Some(Phase::Setup) && worktree.state != State::Queued;
    let state = format!("{}{}", worktree.state, if is_in_setup { " (setup)" } else { "" });
    [styled(BOLD, &worktree.name), styled(state_style(worktree.state), state)]
}

/// How long its workers have been at work.
pub(super) fn time(worktree: &WorktreeReport) -> String {
    seconds(worktree.total_seconds)
}

/// Its cost, or else its tokens.
pub(super) fn spent(worktree: &WorktreeReport) -> String {
    cost_or_tokens(worktree.total_cost, worktree.tokens)
}

pub(super) fn seconds(seconds: Option<i64>) -> String {
    seconds.map(|seconds| text::span(SignedDuration::from_secs(seconds))).unwrap_or_default()
}

pub(super) fn lines(lines: Option<LineCounts>) -> String {
    lines
        .filter(|lines| lines.added + lines.removed > 0)
        .map(|it| format!("+{} -{}", it.added, it.removed))
        .unwrap_or_default()
}

pub(super) fn cost_or_tokens(dollars: Option<f64>, tokens: Option<u64>) -> String {
    // A model whose price the agent does not know costs it nothing.
    match tokens.filter(|tokens| *tokens > 0 && dollars.is_none_or(|cost| cost == 0.0)) {
        Some(tokens @ 1_000_000..) => format!("{:.1}M tok", tokens as f64 / 1e6),
        Some(tokens @ 1000..) => format!("{}k tok", tokens / 1000),
        Some(tokens) => format!("{tokens} tok"),
        None => cost(dollars),
    }
}

/// The first line of its reason, after the time until which it waits.
pub(super) fn reason(worktree: &WorktreeReport) -> String {
    let until = worktree.resumes_at.map(|time| format!("until {}: ", text::local_time(time)));
    until.unwrap_or_default() + first_line(worktree.reason.as_ref())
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
        let ending = [cell(time(worktree)), cell(spent(worktree)), cell(reason(worktree))];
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
