//! `git boop status`.

use std::io::{self, BufWriter, Write};

use super::answer::Answer;
use super::common::Common;
use super::output::{self, DIM};
use super::status_table;
use super::table::{self, Table, cell, styled};
use super::worktrees;
use crate::call::Call;
use crate::cli::answer::Exit;
use crate::error::Result;
use crate::land::LandOptions;
use crate::text;
use crate::verbs::status::{self, StatusRequest, WorktreeStatus};

/// Show workers, changes, ports, cost and coming conflicts
#[derive(clap::Args)]
pub(super) struct Args {
    /// Show these in detail; by default every worktree gets one line
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Run the check on all unfinished work together, and name what only fails together
    #[arg(long, conflicts_with_all = ["events", "watch"])]
    check: bool,
    /// With --check, this shell line in place of land.verify
    #[arg(long, value_name = "COMMAND", requires = "check")]
    verify: Option<String>,
    /// Also list the worktrees that boop did not make
    #[arg(long, conflicts_with_all = ["events", "watch"])]
    all: bool,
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
    let (call, request) = (common.call()?, StatusRequest { names: args.names, check });
    if args.events {
        return status::events(&call, &request, args.follow, &mut BufWriter::new(io::stdout().lock()))
            .map(|()| Answer::nothing());
    }
    // The parser sees no conflict with a --json before the verb.
    if args.watch && !common.json {
        return watch(&call, &request).map(|()| Answer::nothing());
    }
    let report = status::status(&call, &request)?;
    if report.worktrees.is_empty() && report.others.is_empty() {
        call.reporter.progress("there are no worktrees; `git boop spawn` makes some");
    }
    if report.worktrees.iter().any(|row| row.problem.is_some()) {
        call.reporter.hint("`git boop doctor` says how to repair a worktree");
    }
    let mut text = status_table::render(&report.worktrees, !request.names.is_empty(), usize::MAX);
    if report.spares > 0 {
        text += &format!("{} ready\n", text::count(report.spares, "spare"));
    }
    if args.all {
        let mut table = Table::default();
        for other in &report.others {
            let branch = other.branch.as_ref().map_or("(detached)".to_owned(), ToString::to_string);
            table.row([cell(worktrees::near(&call, &other.path)), cell(branch), styled(DIM, "not boop's")]);
        }
        text += &table.render();
    }
    if !report.others.is_empty() && request.names.is_empty() {
        let listing = if args.all { "" } else { "--all lists them, and " };
        let count = text::count(report.others.len(), "other worktree");
        text += &format!("{count}; {listing}`git boop worktree adopt --all` takes them over\n");
    }
    let has_found_breakage = args.check && report.worktrees.iter().any(|row| !row.breaks.is_empty());
    Ok(Answer::new(&report, text).exiting(if has_found_breakage { Exit::NeedsPerson } else { Exit::Done }))
}

/// On a terminal the table is redrawn in place. Elsewhere it is printed again whenever more than its times changed.
fn watch(call: &Call, request: &StatusRequest) -> Result<()> {
    let (mut drawn, mut last) = (String::new(), None);
    status::watch(call, request, |mut rows| {
        let height = table::terminal_size().map(|(_, height)| height);
        let table = if rows.is_empty() {
            "there are no worktrees\n".to_owned()
        } else {
            status_table::render(
                &rows,
                !request.names.is_empty(),
                height.map_or(usize::MAX, |height| height.max(4) - 1),
            )
        };
        for row in &mut rows {
            (row.worktree.total_seconds, row.silent_since, row.attention) = (None, None, None);
            row.pull_request.iter_mut().for_each(|pull| pull.as_of = jiff::Timestamp::UNIX_EPOCH);
        }
        let is_looked_at = |row: &WorktreeStatus| row.ahead.is_some() || row.problem.is_some();
        if height.is_some() && table != drawn {
            // Up to the table's first line, and clear from there. The colour filter of `to_stdout` would drop these codes.
            write!(io::stdout(), "{}\r\x1b[J", "\x1b[A".repeat(drawn.lines().count()))?;
            output::to_stdout(&table)?;
            drawn = table;
        } else if height.is_none() && last.as_ref() != Some(&rows) && rows.iter().all(is_looked_at) {
            output::to_stdout(&(table + "\n"))?;
            last = Some(rows);
        }
        Ok(())
    })
}
