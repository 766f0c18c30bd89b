//! `cleanup`, `cleanup --purge` and `worktree remove`.

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::branch::resolve;
use crate::call::Call;
use crate::cleanup::{self, Cleaned, CleanupRequest};
use crate::error::Result;
use crate::git::Branch;
use crate::land::propose::refresh;
use crate::store::{EntryId, Store};
use crate::trash::directory::{self, TrashSize};
use crate::trash::expire::{self, Purged};
use crate::worktree::spare;
use crate::{land, recycle, text};

/// Whether a report says how much the trash holds. Finding out takes a look at every entry, which a hook can do without.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measure {
    Trash,
    Nothing,
}

impl Measure {
    pub(super) fn size_of(self, store: &Store) -> Result<Option<TrashSize>> {
        if self == Measure::Trash { directory::size(store).map(Some) } else { Ok(None) }
    }
}

/// What was removed and kept.
#[derive(Serialize, JsonSchema)]
pub(crate) struct CleanupReport {
    #[serde(flatten)]
    pub(crate) cleaned: Cleaned,
    /// The entry that `undo` takes, if anything was removed.
    undo: Option<EntryId>,
    #[serde(flatten)]
    pub(crate) trash: Option<TrashSize>,
}

pub(crate) fn cleanup(call: &Call, request: &CleanupRequest, measure: Measure) -> Result<CleanupReport> {
    let workspace = open(call)?;
    let names: Vec<_> = request.names.iter().map(|word| resolve::respelled(&workspace, word)).collect::<Result<_>>()?;
    let is_named = |branch: &Branch| {
        let is_its_worktree = |word: &String| {
            resolve::find_worktree(&workspace, word).is_ok_and(|it| it.is_some_and(|it| it.branch == *branch))
        };
        names.is_empty() || names.iter().any(|word| resolve::names_branch(word, branch) || is_its_worktree(word))
    };
    refresh::refresh_all(&workspace, is_named);
    let cleaned = cleanup::clean(&workspace, &CleanupRequest { names, ..request.clone() })?;
    Ok(CleanupReport { undo: cleaned.entry.clone(), cleaned, trash: measure.size_of(&workspace.store)? })
}

/// What `cleanup --purge` is asked to do.
pub(crate) struct PurgeRequest {
    pub(crate) dry_run: bool,
}

/// What was deleted for good.
#[derive(Serialize, JsonSchema)]
pub(crate) struct PurgeReport {
    /// Always empty, so that every `cleanup` has these keys.
    #[serde(flatten)]
    nothing_moved: CleanupReport,
    pub(crate) purged: Vec<String>,
    pub(crate) freed_bytes: u64,
    /// The refs that kept fixes which were taken back.
    #[serde(skip)]
    pub(crate) fixes: Vec<String>,
}

/// Empties the trash, and drops the spares and the worktree for checks.
pub(crate) fn purge(call: &Call, &PurgeRequest { dry_run }: &PurgeRequest) -> Result<PurgeReport> {
    let workspace = open(call)?;
    let (spares, verb) = if dry_run {
        (spare::count(&workspace.store)?, "would drop")
    } else {
        workspace.store.use_reserve_if_full();
        (recycle::drop_spares(&workspace, None)?, "dropped")
    };
    if spares > 0 {
        call.reporter.progress(format!("{verb} {}", text::count(spares, "spare")));
    }
    let Purged { names, bytes, fixes } = expire::purge(&workspace, dry_run)?;
    if !dry_run {
        land::check_run::discard_worktrees(&workspace, |_| true)?;
    }
    let nothing_moved = CleanupReport { cleaned: Cleaned::default(), undo: None, trash: None };
    Ok(PurgeReport { nothing_moved, purged: names, freed_bytes: bytes, fixes })
}
