//! The words and figures in which every front end shows a worktree.

use jiff::{SignedDuration, Timestamp};

use crate::error::{Error, hint_of};
pub(crate) use crate::review::figures::{cost, cost_or_tokens, lines, seconds};
use crate::store::{Phase, PullRequest, State};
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

/// The first line of its reason, after the time until which it waits.
pub(crate) fn reason(worktree: &WorktreeReport) -> String {
    let until = worktree.resumes_at.map(|time| format!("until {}: ", text::local_time(time)));
    until.unwrap_or_default() + first_line(worktree.reason.as_ref())
}

/// With its age, once that matters.
pub(crate) fn pull_request(pull: &PullRequest) -> String {
    let age = Timestamp::now().duration_since(pull.as_of);
    let is_stale = pull.is_open() && age >= SignedDuration::from_mins(10);
    pull.summary() + &if is_stale { format!(" ({} ago)", text::span(age)) } else { String::new() }
}

/// An error with its hint, on one line.
pub(crate) fn error(error: &Error) -> String {
    format!("{error:#}{}", hint_of(error).map(|hint| format!("; {hint}")).unwrap_or_default())
}
