//! Costs, times and sizes, as they are shown.

use jiff::SignedDuration;

use crate::git::LineCounts;
use crate::text;

pub(crate) fn cost(cost: Option<f64>) -> String {
    cost.map(|cost| format!("${cost:.2}")).unwrap_or_default()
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
