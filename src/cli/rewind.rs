//! `git boop rewind`.

use jiff::Timestamp;

use super::answer::Answer;
use super::common::{Common, DryRun};
use super::output::{BOLD, UNSURE};
use super::table::{Table, cell, styled};
use crate::error::Result;
use crate::store::CheckpointId;
use crate::text;
use crate::verbs::rewind::{self, CheckpointList, CheckpointReport, RewindReport, RewindRequest};

/// Put a worktree back to a checkpoint of its worker's
#[derive(clap::Args)]
pub(super) struct Args {
    /// A worktree whose worker has ended
    name: String,
    /// By default, the newest checkpoint that differs from the worktree
    id: Option<CheckpointId>,
    /// Show the checkpoints
    #[arg(long, conflicts_with = "id")]
    list: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let (call, name) = (common.call()?, args.name);
    if args.list {
        let list = rewind::list(&call, &name)?;
        if list.checkpoints.is_empty() {
            call.reporter
                .progress(format!("{name} has no checkpoint; a worker saves one when it has changed something"));
        }
        return Ok(Answer::new(&list, table(&list)));
    }
    let report = rewind::rewind(&call, &RewindRequest { name, checkpoint: args.id, dry_run: args.dry_run.dry_run })?;
    let RewindReport { name, restored, saved, previous_head, changed } = &report;
    if let Some(saved) = saved.filter(|saved| *saved != restored.id) {
        call.reporter.hint(format!("`git boop rewind {name} {saved}` takes this back"));
    }
    let (verb, files) = (if saved.is_some() { "is" } else { "would be" }, text::count(changed.len(), "file"));
    let branch =
        (*previous_head != restored.head).then(|| format!(" and its branch moved to {}", restored.head.short()));
    let (id, age, branch) = (restored.id, age(restored), branch.unwrap_or_default());
    let text = format!(
        "{name} {verb} at checkpoint {id} from {age}, with {files} changed{branch}
"
    );
    Ok(Answer::new(&report, text).unless_quiet(common))
}

fn age(checkpoint: &CheckpointReport) -> String {
    format!("{} ago", text::span(Timestamp::now().duration_since(checkpoint.time)))
}

fn table(list: &CheckpointList) -> String {
    if list.checkpoints.is_empty() {
        return String::new();
    }
    let mut table = Table::with_headings(&["ID", "SAVED", "FILES", "COMMITS", "UNCOMMITTED", ""]);
    for checkpoint in &list.checkpoints {
        let CheckpointReport { id, files, commits, uncommitted, left_out, .. } = checkpoint;
        let note = if *left_out > 0 { format!("without {}", text::count(*left_out, "file")) } else { String::new() };
        table.row([
            styled(BOLD, id),
            cell(age(checkpoint)),
            cell(files),
            cell(commits),
            cell(uncommitted),
            styled(UNSURE, note),
        ]);
    }
    table.render()
}
