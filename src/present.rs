//! The words and figures in which every front end shows a worktree.

use jiff::SignedDuration;

use crate::error::{Error, hint_of};
use crate::git::LineCounts;
use crate::store::{Phase, State};
use crate::text;
use crate::verbs::worktree_report::WorktreeReport;

/// Its worker's state, or what an interactive agent is doing.
pub(crate) fn state(worktree: &WorktreeReport) -> String {
    match worktree.activity {
        Some(activity) => activity.to_string(),
        None if worktree.state == State::Queued => worktree.state.to_string(),
        None if worktree.phase == Some(Phase::Setup) => format!("{} (setup)", worktree.state),
        None if worktree.interactive => format!("{} (terminal)", worktree.state),
        None => worktree.state.to_string(),
    }
}

pub(crate) fn cost(cost: Option<f64>) -> String {
    cost.map(|cost| format!("${cost:.2}")).unwrap_or_default()
}

pub(crate) fn first_line(reason: Option<&String>) -> &str {
    reason.and_then(|reason| reason.lines().next()).unwrap_or_default()
}

/// How long its workers have been at work.
pub(crate) fn time(worktree: &WorktreeReport) -> String {
    seconds(worktree.total_seconds)
}

/// Its cost, or else its tokens.
pub(crate) fn spent(worktree: &WorktreeReport) -> String {
    cost_or_tokens(worktree.total_cost, worktree.tokens)
}

pub(crate) fn seconds(seconds: Option<i64>) -> String {
    seconds.map(|seconds| text::span(SignedDuration::from_secs(seconds))).unwrap_or_default()
}

pub(crate) fn lines(lines: Option<LineCounts>) -> String {
    lines
        .filter(|lines| lines.added + lines.removed > 0)
        .map(|it| format!("+{} -{}", it.added, it.removed))
        .unwrap_or_default()
}

pub(crate) fn cost_or_tokens(dollars: Option<f64>, tokens: Option<u64>) -> String {
    // A model whose price the agent does not know costs it nothing.
    match tokens.filter(|tokens| *tokens > 0 && dollars.is_none_or(|cost| cost == 0.0)) {
        Some(tokens @ 1_000_000..) => format!("{:.1}M tok", tokens as f64 / 1e6),
        Some(tokens @ 1000..) => format!("{}k tok", tokens / 1000),
        Some(tokens) => format!("{tokens} tok"),
        None => cost(dollars),
    }
}

/// The first line of its reason, after the time until which it waits.
pub(crate) fn reason(worktree: &WorktreeReport) -> String {
    let until = worktree.resumes_at.map(|time| format!("until {}: ", text::local_time(time)));
    until.unwrap_or_default() + first_line(worktree.reason.as_ref())
}

/// An error with its hint, on one line.
pub(crate) fn error(error: &Error) -> String {
    format!("{error:#}{}", hint_of(error).map(|hint| format!("; {hint}")).unwrap_or_default())
}
