//! `undo`, and `undo --list`.

use indexmap::IndexSet;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::call::Call;
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::store::ledger::{Entry, Landing, Move, Removal, Synced};
use crate::store::{EntryId, Name, Store};
use crate::text::{self, ShownPath};
use crate::trash::directory::{self, TrashDir};
use crate::trash::{sweeper, undo_journal};
use crate::undo::{self, UndoRequest};
use crate::workspace::Workspace;
use crate::{crash, recovery};

/// What was reversed, or in a dry run would be.
#[derive(Serialize, JsonSchema)]
pub(crate) struct UndoReport {
    pub(crate) id: EntryId,
    /// When the command ran that is reversed.
    #[schemars(with = "String")]
    pub(crate) time: Timestamp,
    pub(crate) restored: Vec<Restored>,
    pub(crate) reversed: Vec<Reversed>,
    /// What that command did, in words.
    #[serde(skip)]
    pub(crate) summary: String,
    #[serde(skip)]
    pub(crate) receipt: Option<Receipt>,
}

/// A worktree or a branch that is back from the trash.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Restored {
    pub(crate) name: String,
    pub(crate) branch: Option<Branch>,
    tip: Option<Oid>,
    pub(crate) path: Option<ShownPath>,
}

/// A target, or the branch of a synced worktree, that was moved back.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Reversed {
    pub(crate) target: Branch,
    from: Option<Oid>,
    pub(crate) to: Oid,
}

/// Until this is confirmed, the `undo` counts as interrupted: the next one repeats its report, and goes no further.
pub(crate) struct Receipt(Store);

impl Receipt {
    /// Says that the user has been given the report.
    pub(crate) fn confirm(self) -> Result<()> {
        undo_journal::close(&self.0)
    }
}

pub(crate) fn undo(call: &Call, request: &UndoRequest) -> Result<UndoReport> {
    let workspace = Workspace::read(call)?;
    let has_just_recovered = recovery::recover(&workspace);
    let entry = undo::undo(&workspace, request, has_just_recovered)?;
    crash::point("undo-done");
    let restored = |removal: &Removal| {
        let to = removal.restoring.as_ref()?;
        Some(Restored {
            name: request.rename.as_ref().map_or(removal.name.clone(), Name::to_string),
            branch: to.branch.clone(),
            tip: removal.branch.as_ref().map(|branch| branch.tip),
            path: to.path.as_ref().map(|path| ShownPath(path.under(workspace.repo.root()))),
        })
    };
    let reversed = |step: &Move| Reversed { target: step.target.clone(), from: step.before, to: step.after };
    let unsynced = |it: &Synced| Reversed { target: it.branch.clone(), from: Some(it.after), to: it.before };
    Ok(UndoReport {
        restored: entry.removals.iter().filter_map(restored).collect(),
        reversed: entry.moves.iter().map(reversed).chain(entry.syncs.iter().map(unsynced)).collect(),
        summary: summary(&entry),
        receipt: (!request.dry_run).then_some(Receipt(workspace.store)),
        id: entry.id,
        time: entry.time,
    })
}

fn summary(entry: &Entry) -> String {
    let landings = || entry.moves.iter().flat_map(|step| &step.landings);
    let landed: Vec<_> = landings().map(|landing| &landing.name).collect();
    let what = if landings().any(|landing| landing.reverts.is_some()) { "revert" } else { "landing" };
    let targets: IndexSet<_> = entry.moves.iter().map(|step| &step.target).collect();
    let mut parts = Vec::new();
    if !landed.is_empty() {
        parts.push(format!("the {what} of {} on {}", text::list(landed), text::list(targets)));
    }
    if !entry.removals.is_empty() {
        parts.push(format!("the removal of {}", text::list(entry.removals.iter().map(|removal| &removal.name))));
    }
    if !entry.syncs.is_empty() {
        parts.push(format!("the sync of {}", text::list(entry.syncs.iter().map(|synced| &synced.name))));
    }
    parts.join(" and ")
}

/// What can be undone, newest first.
#[derive(Serialize, JsonSchema)]
pub(crate) struct UndoList {
    pub(crate) entries: Vec<ListedEntry>,
    pub(crate) trash_bytes: u64,
}

/// All that one command landed and removed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ListedEntry {
    pub(crate) id: EntryId,
    #[schemars(with = "String")]
    pub(crate) time: Timestamp,
    /// The disk space that it holds.
    pub(crate) bytes: u64,
    pub(crate) removed: Vec<ListedRemoval>,
    landed: Vec<ListedLanding>,
    #[serde(skip)]
    pub(crate) summary: String,
}

/// A worktree or a branch in the trash.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ListedRemoval {
    pub(crate) name: String,
    branch: Option<Branch>,
    tip: Option<Oid>,
    /// Where its files are.
    pub(crate) files: Option<ShownPath>,
    /// It has unmerged commits or uncommitted files, and so never expires.
    pub(crate) holds_work: bool,
}

#[derive(Serialize, JsonSchema)]
struct ListedLanding {
    name: String,
    branch: Branch,
    target: Branch,
    commit: Oid,
}

pub(crate) fn list(call: &Call) -> Result<UndoList> {
    let workspace = open(call)?;
    call.reporter.warn_on_error(sweeper::start_if_needed(&workspace));
    let store = &workspace.store;
    let entries: Vec<_> = store.entries()?.iter().rev().map(|entry| listed(store, entry)).collect();
    Ok(UndoList { trash_bytes: entries.iter().map(|entry| entry.bytes).sum(), entries })
}

fn listed(store: &Store, entry: &Entry) -> ListedEntry {
    let removed = |removal: &Removal| {
        let (branch, tip) = removal.branch.as_ref().map(|branch| (branch.name.clone(), branch.tip)).unzip();
        let files = TrashDir::of(store, &entry.id, removal).files().map(ShownPath);
        ListedRemoval { name: removal.name.clone(), branch, tip, files, holds_work: removal.holds_work }
    };
    let mut landed = Vec::new();
    for step in &entry.moves {
        for Landing { name, branch, commit, .. } in step.landings.iter().cloned() {
            landed.push(ListedLanding { name, branch, target: step.target.clone(), commit });
        }
    }
    ListedEntry {
        id: entry.id.clone(),
        time: entry.time,
        bytes: directory::bytes_held(store, entry),
        removed: entry.removals.iter().map(removed).collect(),
        landed,
        summary: summary(entry),
    }
}
