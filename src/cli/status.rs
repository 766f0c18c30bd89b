//! `git boop status`.

use std::io::{self, BufWriter, Write};

use jiff::{SignedDuration, Timestamp};

use super::answer::Answer;
use super::common::{self, Common};
use super::output::{self, BAD, DIM, GOOD, UNSURE};
use super::table::{self, Cell, Table, cell, styled};
use super::worktrees;
use crate::call::Call;
use crate::cli::answer::Exit;
use crate::error::Result;
use crate::git::LineCounts;
use crate::land::LandOptions;
use crate::land::Outcome;
use crate::status::Breakage;
use crate::text;
use crate::verbs::status::ShownVerdict;
use crate::verbs::status::{self, Conflict, StatusReport, StatusRequest, WorktreeStatus};

/// A model often thinks for less than this.
const NOTABLE_SILENCE: SignedDuration = SignedDuration::from_mins(2);

/// Show workers, changes, ports, cost and coming conflicts
#[derive(clap::Args)]
pub(super) struct Args {
    /// By default, every worktree
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Run the check on all unfinished work together, and name what only fails together
    #[arg(long, conflicts_with_all = ["events", "watch"])]
    check: bool,
    /// With --check, this shell line in place of land.verify
    #[arg(long, value_name = "COMMAND", requires = "check")]
    verify: Option<String>,
    /// Keep the table up to date until Ctrl-C
    #[arg(long, conflicts_with_all = ["events", "json"])]
    watch: bool,
    /// Print every change of state, as JSON lines
    #[arg(long)]
    events: bool,
    /// With --events, wait for more until Ctrl-C
    #[arg(short, long, requires = "events")]
    follow: bool,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let check = args.check.then(|| LandOptions { check: args.verify, ..LandOptions::default() });
    let (call, request) = (common.call()?, StatusRequest { names: common::names(&args.names)?, check });
    if args.events {
        return status::events(&call, &request, args.follow, &mut BufWriter::new(io::stdout().lock()))
            .map(|()| Answer::nothing());
    }
    // The parser sees no conflict with a --json before the verb.
    if args.watch && !common.json {
        return watch(&call, &request).map(|()| Answer::nothing());
    }
    let report = status::status(&call, &request)?;
    if report.worktrees.is_empty() {
        call.reporter.progress("there are no worktrees; `git boop spawn` makes some");
    }
    if report.worktrees.iter().any(|row| row.problem.is_some()) {
        call.reporter.hint("`git boop doctor` says how to repair a worktree");
    }
    let mut text = render(&report.worktrees);
    if report.spares > 0 {
        text += &format!("{} ready\n", text::count(report.spares, "spare"));
    }
    let has_found_breakage = args.check && report.worktrees.iter().any(|row| !row.breaks.is_empty());
    Ok(Answer::new(&report, text).exiting(if has_found_breakage { Exit::NeedsPerson } else { Exit::Done }))
}

/// On a terminal the table is redrawn in place. Elsewhere it is printed again whenever more than its times changed.
fn watch(call: &Call, request: &StatusRequest) -> Result<()> {
    let (mut drawn_lines, mut last) = (0, None);
    status::watch(call, request, |StatusReport { worktrees: mut rows, .. }| {
        let table = if rows.is_empty() { "there are no worktrees\n".to_owned() } else { render(&rows) };
        for row in &mut rows {
            (row.worktree.total_seconds, row.silent_since) = (None, None);
        }
        if let Some((_, height)) = table::terminal_size() {
            let visible: String = table.split_inclusive('\n').take(height.max(2) - 1).collect();
            // Up to the table's first line, and clear from there. The colour filter of `to_stdout` would drop these codes.
            write!(io::stdout(), "{}\r\x1b[J", "\x1b[A".repeat(drawn_lines))?;
            output::to_stdout(&visible)?;
            drawn_lines = visible.lines().count();
        } else if last.as_ref() != Some(&rows) {
            output::to_stdout(&(table + "\n"))?;
            last = Some(rows);
        }
        Ok(())
    })
}

fn render(rows: &[WorktreeStatus]) -> String {
    let width = table::terminal_size().map_or(usize::MAX, |(columns, _)| columns);
    let mut table =
        Table::with_headings(&["NAME", "STATE", "TIME", "COST", "COMMITS", "LINES", "DIRTY", "PORTS", "ACTIVITY"]);
    for row in rows {
        let worktree = &row.worktree;
        let ports: Vec<_> = worktree.ports.values().map(u16::to_string).collect();
        let activity = match &worktree.reason {
            Some(_) => styled(worktrees::state_style(worktree.state), worktrees::reason(worktree)),
            None => styled(DIM, row.last_activity.as_deref().unwrap_or_default()),
        };
        let spent = [cell(worktrees::time(worktree)), cell(worktrees::spent(worktree))];
        let cells = [
            &worktrees::name_and_state(worktree)[..],
            &spent,
            &changes(row),
            &[styled(DIM, ports.join(",")), activity],
        ]
        .concat();
        table.row_with_details(cells, warnings(row, width));
    }
    table.fitted(width, &["PORTS", "LINES", "TIME", "COST"])
}

fn changes(row: &WorktreeStatus) -> [Cell; 3] {
    let (Some(ahead), Some(behind), Some(LineCounts { added, removed })) = (row.ahead, row.behind, row.lines) else {
        return [cell("?"), cell("?"), cell("?")];
    };
    let commits = match (row.merged, behind) {
        (Some(true), _) => styled(GOOD, "merged"),
        (_, 0) => cell(ahead),
        _ => cell(format!("{ahead} ({behind} behind)")),
    };
    let lines = if added + removed == 0 { String::new() } else { format!("+{added} -{removed}") };
    let dirty = match row.uncommitted_files {
        None => "?".to_owned(),
        Some(0) => String::new(),
        Some(files) => text::count(files, "file"),
    };
    [commits, cell(lines), styled(UNSURE, dirty)]
}

/// The lines below a worktree's row.
fn warnings(row: &WorktreeStatus, width: usize) -> String {
    let mut lines = Vec::from_iter(row.problem.clone().map(|problem| (BAD, problem)));
    for Conflict { with, files } in &row.conflicts {
        lines.push((UNSURE, format!("would conflict with {with} in {}", text::list(files))));
    }
    for Breakage { with, log } in &row.breaks {
        lines.push((BAD, format!("fails the check together with {}; see {log}", text::list(with))));
    }
    // The forecast has said that it conflicts.
    let is_news = |verdict: &&ShownVerdict| verdict.outcome != Outcome::Conflict || row.conflicts.is_empty();
    if let Some(ShownVerdict { outcome, reason: Some(reason), .. }) = row.verdict.as_ref().filter(is_news) {
        lines.push((UNSURE, format!("{outcome}: {}", reason.lines().next().unwrap_or_default())));
    }
    if let Some(plan) = row.worktree.failed_plan() {
        lines.push((UNSURE, format!("planning gave no plan ({plan})")));
    }
    if row.worktree.denied > 0 {
        let (calls, name) = (text::count(row.worktree.denied, "call"), &row.worktree.name);
        lines.push((UNSURE, format!("{calls} denied; see `git boop logs {name}`")));
    }
    let silence = row.silent_since.map(|since| Timestamp::now().duration_since(since));
    if let Some(silence) = silence.filter(|silence| *silence >= NOTABLE_SILENCE) {
        lines.push((UNSURE, format!("silent for {}", output::span(silence))));
    }
    let fitted = |line| text::shortened(&text::printable(line), width.saturating_sub(2));
    lines.into_iter().map(|(style, line)| format!("  {}\n", output::paint(style, fitted(line)))).collect()
}
