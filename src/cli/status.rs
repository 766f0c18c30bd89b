use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::common::{self, Common};
use super::output::{self, Answer, BAD, DIM, GOOD, UNSURE};
use super::table::{self, Cell, Table, cell, styled};
use super::{logs, worktrees};
use crate::config::Flags;
use crate::error::Result;
use crate::status::{self, Row};
use crate::store::{Name, PlanStatus};
use crate::workspace::Workspace;
use crate::{notice, text};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// Show workers, changes, ports, cost and coming conflicts
#[derive(clap::Args)]
pub(super) struct Args {
    /// By default, every worktree
    #[arg(value_name = "NAME")]
    names: Vec<String>,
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
    let workspace = common.open(Flags::default())?;
    let names = common::names(&args.names)?;
    if args.events {
        let is_wanted = |line: &[u8]| {
            names.is_empty()
                || serde_json::from_slice::<Value>(line)
                    .is_ok_and(|event| names.iter().any(|name| event["name"] == name.as_str()))
        };
        logs::stream(
            &workspace.store.events_file(),
            || Ok(args.follow),
            |line, out| if is_wanted(line) { out.write_all(line) } else { Ok(()) },
        )?;
        return Ok(Answer::nothing());
    }
    // The parser sees no conflict with a --json before the verb.
    if args.watch && !common.json {
        return watch(&workspace, &names);
    }
    let rows = status::survey(&workspace, &names)?;
    if rows.is_empty() {
        notice::progress("there are no worktrees; `git boop spawn` makes some");
    }
    if rows.iter().any(|row| row.problem.is_some()) {
        notice::hint("`git boop doctor` says how to mend a worktree");
    }
    let spares = crate::worktree::spare::count(&workspace.store)?;
    let footer = if spares == 0 { String::new() } else { format!("{} ready\n", text::count(spares, "spare")) };
    Ok(Answer::new(
        json!({ "worktrees": rows.iter().map(to_json).collect::<Vec<_>>(), "spares": spares }),
        render(&rows) + &footer,
    ))
}

/// On a terminal the table is redrawn in place. Elsewhere it is printed again whenever more than its times changed.
fn watch(workspace: &Workspace, names: &[Name]) -> Result<Answer> {
    use std::io::Write;
    let (mut drawn_lines, mut last) = (0, None);
    loop {
        let rows = status::survey(workspace, names)?;
        let table = if rows.is_empty() { "there are no worktrees\n".to_owned() } else { render(&rows) };
        if let Some((_, height)) = table::terminal_size() {
            let visible: String = table.split_inclusive('\n').take(height.max(2) - 1).collect();
            // Not through the colour filter, which would drop it: up to the table's first line, and clear from there.
            write!(std::io::stdout(), "{}\r\x1b[J", "\x1b[A".repeat(drawn_lines))?;
            output::to_stdout(&visible)?;
            drawn_lines = visible.lines().count();
        } else {
            let now = Some(rows.iter().map(to_json).collect::<Vec<_>>());
            if now != last {
                output::to_stdout(&(table + "\n"))?;
            }
            last = now;
        }
        thread::sleep(WATCH_INTERVAL);
    }
}

fn to_json(row: &Row) -> Value {
    let work = row.work.as_ref();
    let files =
        |files: &[std::path::PathBuf]| files.iter().map(|file| file.to_string_lossy().into_owned()).collect::<Vec<_>>();
    let mut object = worktrees::to_json(&row.record);
    for (key, value) in [
        ("ahead", json!(work.map(|work| work.ahead))),
        ("behind", json!(work.map(|work| work.behind))),
        ("dirty", json!(work.and_then(|work| work.uncommitted).map(|files| files > 0))),
        ("merged", json!(work.map(|work| work.merged))),
        ("lines", json!(work.map(|work| work.lines))),
        ("conflicts_with", json!(row.conflicts.keys().collect::<Vec<_>>())),
        (
            "conflicts",
            row.conflicts.iter().map(|(other, paths)| json!({ "with": other, "files": files(paths) })).collect(),
        ),
        ("last_activity", json!(row.last_activity)),
        ("problem", json!(row.problem)),
    ] {
        object[key] = value;
    }
    object
}

fn render(rows: &[Row]) -> String {
    let width = table::terminal_size().map_or(usize::MAX, |(columns, _)| columns);
    let mut table =
        Table::with_headings(&["NAME", "STATE", "TIME", "COST", "COMMITS", "LINES", "DIRTY", "PORTS", "ACTIVITY"]);
    for row in rows {
        let (record, worker) = (&row.record, &row.record.worker);
        let ports: Vec<_> = record.worktree.ports.values().map(u16::to_string).collect();
        let activity = match &worker.reason {
            Some(_) => styled(worktrees::state_style(worker.state), worktrees::first_line(worker.reason.as_ref())),
            None => styled(DIM, row.last_activity.as_deref().unwrap_or_default()),
        };
        let spent = [cell(worktrees::time(worker)), cell(worktrees::cost(worker.cost))];
        let cells =
            [&worktrees::name_and_state(record)[..], &spent, &changes(row), &[styled(DIM, ports.join(",")), activity]]
                .concat();
        table.row_with_details(cells, warnings(row, width));
    }
    table.fitted(width, &["PORTS", "LINES", "TIME", "COST"])
}

fn changes(row: &Row) -> [Cell; 3] {
    let Some(work) = &row.work else { return [cell("?"), cell("?"), cell("?")] };
    let commits = match (work.merged, work.behind) {
        (true, _) => styled(GOOD, "merged"),
        (false, 0) => cell(work.ahead),
        (false, behind) => cell(format!("{} ({behind} behind)", work.ahead)),
    };
    let lines = if work.lines.added + work.lines.removed == 0 {
        String::new()
    } else {
        format!("+{} -{}", work.lines.added, work.lines.removed)
    };
    let dirty = work
        .uncommitted
        .map_or("?".to_owned(), |files| if files == 0 { String::new() } else { text::count(files, "file") });
    [commits, cell(lines), styled(UNSURE, dirty)]
}

fn warnings(row: &Row, width: usize) -> String {
    let conflicts = row.conflicts.iter().map(|(other, files)| {
        (UNSURE, format!("would conflict with {other} in {}", text::list(files.iter().map(|file| file.display()))))
    });
    let no_plan = row.record.worker.plan.filter(|plan| matches!(plan, PlanStatus::Failed | PlanStatus::Empty));
    let all = row
        .problem
        .iter()
        .map(|problem| (BAD, problem.clone()))
        .chain(conflicts)
        .chain(no_plan.map(|plan| (UNSURE, format!("planning gave no plan ({plan})"))));
    all.map(|(style, line)| {
        format!("  {}\n", output::paint(style, text::shortened(&text::printable(line), width.saturating_sub(2))))
    })
    .collect()
}
