//! The table of `status`: a line for each worktree, those that need a person first, and below it the conflicts.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;
use indexmap::IndexSet;
use jiff::{SignedDuration, Timestamp};

use super::output::{self, BAD, DIM, GOOD, PLAIN, UNSURE};
use super::table::{self, Cell, Table, cell, styled};
use super::worktrees;
use crate::land::Outcome;
use crate::present;
use crate::status::{Breakage, WorkOutcome};
use crate::store::{PullState, State};
use crate::text;
use crate::verbs::status::{Conflict, ShownVerdict, WorktreeStatus};

/// A model often thinks for less than this.
const NOTABLE_SILENCE: SignedDuration = SignedDuration::from_mins(2);
const MOST_CONFLICT_LINES: usize = 5;

/// At most `height` lines, the last of which says what is left out.
pub(super) fn render(rows: &[WorktreeStatus], in_detail: bool, height: usize) -> String {
    let width = table::terminal_size().map_or(usize::MAX, |(columns, _)| columns);
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| (row.attention.is_none(), !row.worktree.state.is_live(), row.merged == Some(true)));
    let mut table =
        Table::with_headings(&["NAME", "STATE", "TIME", "COST", "COMMITS", "LINES", "DIRTY", "LISTENING", "ACTIVITY"]);
    for row in &rows {
        let worktree = &row.worktree;
        let spent = [cell(present::time(worktree)), cell(present::spent(worktree))];
        let listening: Vec<_> = row.listening.iter().map(u16::to_string).collect();
        let ends = [styled(GOOD, listening.join(",")), activity(row)];
        let cells = [&worktrees::name_and_state(worktree)[..], &spent, &changes(row), &ends].concat();
        table.row_with_details(cells, if in_detail { fitted(details(row), "  ", width) } else { String::new() });
    }
    let table = table.fitted(width, &["LINES", "TIME", "COST", "LISTENING"]);
    let mut summary = if in_detail { Vec::new() } else { [breakages(&rows), conflicts(&rows)].concat() };
    if table.lines().count() + summary.len() <= height {
        return table + &fitted(summary, "", width);
    }
    summary.truncate(height / 4);
    let shown: Vec<_> = table.split_inclusive('\n').take(height - summary.len() - 1).collect();
    let hidden = &rows[shown.iter().skip(1).filter(|line| !line.starts_with(' ')).count()..];
    let needy = hidden.iter().filter(|row| row.attention.is_some()).count();
    let among = if needy > 0 { format!(", of which {needy} need a person") } else { String::new() };
    let left_out = if hidden.is_empty() { "more lines".to_owned() } else { format!("{} more{among}", hidden.len()) };
    summary.push((UNSURE, format!("… and {left_out}; `git boop status` shows all")));
    shown.concat() + &fitted(summary, "", width)
}

fn fitted(lines: Vec<(Style, String)>, margin: &str, width: usize) -> String {
    let fit = |line| text::shortened(&text::printable(line), width.saturating_sub(margin.len()));
    lines.into_iter().map(|(style, line)| format!("{margin}{}\n", output::paint(style, fit(line)))).collect()
}

/// Why it needs a person, or else what is unusual about it, and the last thing that its agent did.
fn activity(row: &WorktreeStatus) -> Cell {
    let worktree = &row.worktree;
    match &row.attention {
        Some(attention) => {
            let is_bad = !matches!(
                attention.outcome,
                WorkOutcome::Blocked
                    | WorkOutcome::Limited
                    | WorkOutcome::Silent
                    | WorkOutcome::Waiting
                    | WorkOutcome::Unchanged
                    | WorkOutcome::NeedsApproval
                    | WorkOutcome::ChangesRequested
            );
            styled(if is_bad { BAD } else { UNSURE }, present::first_line(Some(&attention.reason)))
        }
        None if let Some(pull) = row.pull_request.as_ref().filter(|_| !worktree.state.is_live()) => {
            styled(if pull.state == PullState::Merged { DIM } else { PLAIN }, present::pull_request(pull))
        }
        None if worktree.reason.is_some() => styled(worktrees::state_style(worktree.state), present::reason(worktree)),
        None => {
            let remarks = remarks(row);
            let style = if remarks.is_empty() { DIM } else { UNSURE };
            styled(style, Vec::from_iter(remarks.into_iter().chain(row.last_activity.clone())).join("; "))
        }
    }
}

fn remarks(row: &WorktreeStatus) -> Vec<String> {
    let silence = row.silent_since.map(|since| Timestamp::now().duration_since(since));
    let remarks = [
        row.problem.clone(),
        silence
            .filter(|silence| *silence >= NOTABLE_SILENCE)
            .map(|silence| format!("silent for {}", text::span(silence))),
        (row.worktree.denied > 0).then(|| format!("{} denied", text::count(row.worktree.denied, "call"))),
        (row.unread_messages > 0).then(|| text::count(row.unread_messages, "unread message")),
        row.worktree.failed_plan().map(|plan| format!("planning gave no plan ({plan})")),
    ];
    remarks.into_iter().flatten().collect()
}

fn changes(row: &WorktreeStatus) -> [Cell; 3] {
    let (Some(ahead), Some(behind), Some(_)) = (row.ahead, row.behind, row.lines) else {
        // A watch shows a row before it has looked at its work.
        return if row.problem.is_some() {
            [cell("?"), cell("?"), cell("?")]
        } else {
            [cell("…"), cell(""), cell("")]
        };
    };
    let commits = match (row.merged, behind) {
        (Some(true), _) => styled(GOOD, "merged"),
        (_, 0) => cell(ahead),
        _ => cell(format!("{ahead} ({behind} behind)")),
    };
    let dirty = match row.uncommitted_files {
        None => "?".to_owned(),
        Some(0) => String::new(),
        Some(files) => text::count(files, "file"),
    };
    [commits, cell(present::lines(row.lines)), styled(UNSURE, dirty)]
}

/// The lines below a worktree that was asked for by name.
fn details(row: &WorktreeStatus) -> Vec<(Style, String)> {
    let worktree = &row.worktree;
    let mut lines = vec![(DIM, format!("{} on {}, to land on {}", worktree.path, worktree.branch, worktree.target))];
    let ports = worktree.ports.iter().map(|(key, port)| format!("{key}={port}"));
    lines.extend(Some(Vec::from_iter(ports).join(" ")).filter(|ports| !ports.is_empty()).map(|ports| (DIM, ports)));
    for (what, names) in [("comes after", &row.after), ("has the same task as", &row.rivals)] {
        lines.extend((!names.is_empty()).then(|| (DIM, format!("{what} {}", text::list(names)))));
    }
    lines.extend(row.pull_request.iter().map(|pull| (PLAIN, format!("{}: {}", present::pull_request(pull), pull.url))));
    let reason = worktree.reason.as_deref().filter(|_| worktree.state != State::Queued).unwrap_or_default();
    lines.extend(reason.lines().map(|line| (worktrees::state_style(worktree.state), line.to_owned())));
    lines.extend(remarks(row).into_iter().map(|remark| (UNSURE, remark)));
    for Conflict { with, files } in &row.conflicts {
        lines.push((UNSURE, format!("would conflict with {with} in {}", text::list(files))));
    }
    for Breakage { with, log } in &row.breaks {
        lines.push((BAD, format!("fails the check together with {}; see {log}", text::list(with))));
    }
    // The forecast has said that it conflicts.
    let is_news = |verdict: &&ShownVerdict| verdict.outcome != Outcome::Conflict || row.conflicts.is_empty();
    if let Some(ShownVerdict { outcome, reason: Some(reason), .. }) = row.verdict.as_ref().filter(is_news) {
        lines.push((UNSURE, format!("{outcome}: {}", present::first_line(Some(reason)))));
    }
    lines.extend(row.attention.iter().flat_map(|attention| &attention.next_steps).map(|step| (PLAIN, step.clone())));
    lines
}

/// One line for the files in which the same worktrees would conflict, those of the most worktrees first.
fn conflicts(rows: &[&WorktreeStatus]) -> Vec<(Style, String)> {
    let mut by_file: BTreeMap<String, IndexSet<&str>> = BTreeMap::new();
    for (row, Conflict { with, files }) in rows.iter().flat_map(|row| row.conflicts.iter().map(move |it| (row, it))) {
        // git names no file when, say, a directory was split and the branch adds to it.
        for file in files.iter().map(ToString::to_string).chain(files.is_empty().then(|| "a moved directory".into())) {
            by_file.entry(file).or_default().extend([row.worktree.name.as_str(), with]);
        }
    }
    let mut by_names: BTreeMap<Vec<&str>, Vec<String>> = BTreeMap::new();
    for (file, mut names) in by_file {
        names.sort();
        by_names.entry(names.into_iter().collect()).or_default().push(file);
    }
    let mut groups = Vec::from_iter(by_names);
    groups.sort_by_key(|(names, _)| std::cmp::Reverse(names.len()));
    let more: usize = groups.iter().skip(MOST_CONFLICT_LINES).map(|(_, files)| files.len()).sum();
    let describe = |(names, files)| (UNSURE, format!("would conflict in {}: {}", text::list(files), text::list(names)));
    let rest = (more > 0)
        .then(|| (UNSURE, format!("and in {}; `git boop status NAME` lists them", text::count(more, "more file"))));
    groups.into_iter().take(MOST_CONFLICT_LINES).map(describe).chain(rest).collect()
}

/// One line for each set of worktrees that `status --check` found to fail only together.
fn breakages(rows: &[&WorktreeStatus]) -> Vec<(Style, String)> {
    let mut logs = BTreeMap::new();
    for (row, Breakage { with, log }) in rows.iter().flat_map(|row| row.breaks.iter().map(move |it| (row, it))) {
        let names = with.iter().map(|name| name.as_str()).chain([row.worktree.name.as_str()]);
        logs.insert(BTreeSet::from_iter(names), log);
    }
    logs.into_iter()
        .map(|(names, log)| (BAD, format!("fail the check together: {}; see {log}", text::list(names))))
        .collect()
}
