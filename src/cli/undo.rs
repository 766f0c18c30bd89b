use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::common::{Common, DryRun};
use super::output::{self, Answer, BOLD, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use super::worktrees;
use crate::config::Flags;
use crate::error::Result;
use crate::store::ledger::Entry;
use crate::trash::directory::{self, TrashDir};
use crate::trash::{sweeper, undo_journal};
use crate::undo::{self, Request};
use crate::workspace::Workspace;
use crate::{notice, text};

/// Reverse a removal or a landing
#[derive(clap::Args)]
pub(super) struct Args {
    /// One command's entry, or one worktree or branch in it; by default the last entry
    #[arg(value_name = "ID|NAME")]
    which: Option<String>,
    /// Show what can be undone, and where its files are
    #[arg(long, conflicts_with_all = ["which", "rename"])]
    list: bool,
    /// Restore it under another name
    #[arg(long = "as", value_name = "NAME")]
    rename: Option<String>,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let (workspace, follows_recovery) = common.open_and_recover(Flags::default())?;
    if args.list {
        return list(&workspace);
    }
    let (rename, dry_run) = (args.rename.as_deref().map(str::parse).transpose()?, args.dry_run.dry_run);
    let entry = undo::undo(
        &workspace,
        &Request { which: args.which.as_deref(), rename: rename.as_ref(), dry_run, follows_recovery },
    )?;
    crate::crash::point("undo-done");

    let mut table = Table::default();
    let (mut restored, mut reversed) = (Vec::new(), Vec::new());
    for step in &entry.moves {
        table.row([styled(BOLD, &step.target), styled(GOOD, "reset"), cell(format!("to {}", step.after.short()))]);
        reversed.push(json!({ "target": step.target, "from": step.before, "to": step.after }));
    }
    for (removal, to) in entry.removals.iter().filter_map(|removal| Some((removal, removal.restoring.as_ref()?))) {
        let name = rename.as_ref().map_or(removal.name.clone(), ToString::to_string);
        let path = to.path.as_ref().map(|path| path.under(workspace.repo.root()));
        let shown = path.as_ref().map(|path| worktrees::near(&workspace, path)).unwrap_or_default();
        table.row([styled(BOLD, &name), styled(GOOD, "restored"), cell(shown), cell(text::list(&to.branch))]);
        restored.push(json!({ "name": name, "branch": to.branch, "tip": removal.branch.as_ref().map(|branch| branch.tip), "path": path }));
    }
    let heading =
        format!("{} {}, from {}\n", if dry_run { "would undo" } else { "undid" }, summary(&entry), when(entry.time));
    let json = json!({ "id": entry.id, "time": entry.time, "restored": restored, "reversed": reversed });
    let mut answer =
        Answer::new(json, heading + &if dry_run { String::new() } else { table.render() }).unless_quiet(common);
    if !dry_run {
        answer.once_printed = Some(Box::new(move || undo_journal::close(&workspace.store)));
    }
    Ok(answer)
}

fn when(time: Timestamp) -> String {
    format!(
        "{} ({} ago)",
        time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M"),
        output::span(Timestamp::now().duration_since(time))
    )
}

fn summary(entry: &Entry) -> String {
    let landed: Vec<_> = entry.moves.iter().flat_map(|step| &step.landings).map(|landing| &landing.name).collect();
    let targets: indexmap::IndexSet<_> = entry.moves.iter().map(|step| &step.target).collect();
    let landing =
        (!landed.is_empty()).then(|| format!("the landing of {} on {}", text::list(landed), text::list(targets)));
    let removal = (!entry.removals.is_empty())
        .then(|| format!("the removal of {}", text::list(entry.removals.iter().map(|removal| &removal.name))));
    landing.into_iter().chain(removal).collect::<Vec<_>>().join(" and ")
}

fn list(workspace: &Workspace) -> Result<Answer> {
    notice::warn_on_error(sweeper::start_if_needed(workspace));
    let (mut table, mut entries, mut total) = (Table::default(), Vec::new(), 0);
    for entry in workspace.store.entries()?.iter().rev() {
        let bytes = directory::bytes_held(&workspace.store, entry);
        total += bytes;
        let (mut details, mut removed) = (String::new(), Vec::new());
        for removal in &entry.removals {
            let files = TrashDir::of(&workspace.store, &entry.id, removal).files();
            if removal.holds_work {
                let place = files
                    .as_ref()
                    .map(|files| format!("; its uncommitted files are in {}", worktrees::near(workspace, files)))
                    .unwrap_or_default();
                details += &format!(
                    "  {}\n",
                    output::paint(UNSURE, format!("{} holds work, and stays until --purge{place}", removal.name))
                );
            }
            let (branch, tip) = removal.branch.as_ref().map(|branch| (&branch.name, branch.tip)).unzip();
            removed.push(json!({ "name": removal.name, "branch": branch, "tip": tip, "files": files, "holds_work": removal.holds_work }));
        }
        let size = if bytes == 0 { String::new() } else { output::bytes(bytes) };
        table.row_with_details(
            [styled(BOLD, &entry.id), cell(when(entry.time)), cell(size), cell(summary(entry))],
            details,
        );
        let landings = entry.moves.iter().flat_map(|step| step.landings.iter().map(move |landing| (step, landing)));
        let landed: Vec<Value> = landings.map(|(step, landing)| json!({ "name": landing.name, "branch": landing.branch, "target": step.target, "commit": landing.commit })).collect();
        entries
            .push(json!({ "id": entry.id, "time": entry.time, "bytes": bytes, "removed": removed, "landed": landed }));
    }
    let closing = if entries.is_empty() {
        "there is nothing to undo\n".to_owned()
    } else {
        format!("the trash holds {}\n", output::bytes(total))
    };
    Ok(Answer::new(json!({ "entries": entries, "trash_bytes": total }), table.render() + &closing))
}
