//! `undo`: reversing what one command removed, landed or synced.

mod destination;
mod reversal;
mod syncs;

use std::collections::BTreeSet;
use std::collections::HashSet;

use destination::destination;
use reversal::{cannot_reverse, reversals};

use crate::branch::resolve;
use crate::error::{Context, Kind, Result, bail};
use crate::land::deliver::advance::{self, Advanced, MoveJournal};
use crate::store::ledger::{Entry, Removal};
use crate::store::{Name, StateChange};
use crate::trash::entry_list::EntryList;
use crate::trash::undo_journal::{self, UndoJournal};
use crate::trash::{removed, restore};
use crate::workspace::Workspace;
use crate::{crash, text};

/// What `undo` is asked to do.
pub(crate) struct UndoRequest {
    /// An entry's ID, or the name of something in it. Without it, the last entry.
    pub(crate) which: Option<String>,
    /// The name to restore one removal under.
    pub(crate) rename: Option<Name>,
    pub(crate) dry_run: bool,
}

/// The part of an entry that was asked for.
fn choose(workspace: &Workspace, UndoRequest { which, rename, .. }: &UndoRequest) -> Result<Entry> {
    let mut entries = workspace.store.entries()?;
    let Some(word) = which else {
        return Ok(entries.pop().ok_or(
            Kind::NotFound
                .because("there is nothing to undo")
                .hint("`cleanup`, `worktree remove`, `land` and `sync` can be undone"),
        )?);
    };
    let word = &*removed::respelled(workspace, word)?;
    let is_named = |removal: &Removal| {
        removal.name == word || removal.branch.as_ref().is_some_and(|branch| resolve::names_branch(word, &branch.name))
    };
    let is_in_trash = entries.iter().flat_map(|entry| &entry.removals).any(is_named);
    for mut entry in entries.into_iter().rev() {
        if entry.id.to_string() == word {
            return Ok(entry);
        }
        if entry.removals.iter().any(is_named) {
            entry.removals.retain(is_named);
            return Ok(Entry { moves: Vec::new(), ..entry });
        }
        if rename.is_some() && is_in_trash {
            continue;
        }
        entry.syncs.retain(|synced| synced.name.as_str() == word || resolve::names_branch(word, &synced.branch));
        if !entry.syncs.is_empty() {
            return Ok(entry);
        }
        let mut landings = entry.moves.iter().flat_map(|step| &step.landings);
        // A landing may be recorded after the removal of its branch, which has to come back first.
        if let Some(landing) =
            landings.find(|landing| landing.name == word || resolve::names_branch(word, &landing.branch))
            && (!is_in_trash || workspace.repo.tip(&landing.branch)?.is_some())
        {
            return Ok(entry);
        }
    }
    bail!(
        Kind::NotFound
            .because(format!("there is nothing called '{}' to undo", text::printable(word)))
            .hint("`git boop undo --list` shows what there is")
    )
}

/// Gives what was reversed: each removal with its destination, and one move for each target.
///
/// `has_just_recovered` says that opening the workspace took back a command that was cut short.
/// The caller closes the [`undo_journal`] once it has shown that.
pub(crate) fn undo(workspace: &Workspace, request: &UndoRequest, has_just_recovered: bool) -> Result<Entry> {
    let is_repeated = |begun: &UndoJournal| {
        let is_same = request.which == begun.which || request.which == Some(begun.plan.id.to_string());
        is_same && request.rename == begun.rename
    };
    if let Some(begun) = undo_journal::read(&workspace.store)?.filter(is_repeated) {
        return finish(workspace, request, begun.plan);
    }
    if has_just_recovered && request.which.is_none() {
        let hint = "`git boop undo` again reverses the command before it, which `git boop undo --list` shows first";
        bail!(Kind::Refused.because("the last command was interrupted, and has just been taken back").hint(hint));
    }
    let begin = |plan: &Entry| {
        let (which, rename) = (request.which.clone(), request.rename.clone());
        undo_journal::write(&workspace.store, &UndoJournal { which, rename, plan: plan.clone() })
    };
    reverse(workspace, request, choose(workspace, request)?, begin)
}

/// Does what is left of the `plan` of an `undo` that was cut short, and nothing more.
fn finish(workspace: &Workspace, request: &UndoRequest, mut plan: Entry) -> Result<Entry> {
    workspace.reporter.progress("finishing an interrupted `undo`; the next one goes further back");
    if !plan.moves.is_empty() {
        // A move that is still being settled may or may not have happened.
        advance::lock_moves(workspace)?;
    }
    let mut left = workspace.store.entry(&plan.id)?;
    left.moves.retain(|step| plan.moves.iter().any(|planned| planned.target == step.target));
    left.removals.retain(|removal| plan.removals.iter().any(|planned| planned.slot == removal.slot));
    left.syncs.retain(|synced| plan.syncs.contains(synced));
    if !left.is_empty() {
        for restored in reverse(workspace, request, left, |_| Ok(()))?.removals {
            if let Some(planned) = plan.removals.iter_mut().find(|planned| planned.slot == restored.slot) {
                *planned = restored;
            }
        }
    }
    Ok(plan)
}

/// Checks everything first, and then hands its plan to `begin`.
fn reverse(
    workspace: &Workspace,
    request: &UndoRequest,
    chosen: Entry,
    begin: impl FnOnce(&Entry) -> Result<()>,
) -> Result<Entry> {
    let store = &workspace.store;
    if request.rename.is_some() && chosen.removals.len() != 1 {
        bail!(
            Kind::InvalidInput
                .because("--as needs exactly one removed worktree or branch")
                .hint("name it: git boop undo NAME --as NEW")
        );
    }
    let targets: BTreeSet<_> = chosen.moves.iter().map(|step| &step.target).collect();
    let waiting = "waiting for another command to finish its turn";
    let _turns =
        targets.iter().map(|target| store.turn_lock(target).acquire_saying(waiting)).collect::<Result<Vec<_>>>()?;
    let move_lock = if targets.is_empty() { None } else { Some(advance::lock_moves(workspace)?) };
    let names: Vec<_> =
        chosen.removals.iter().filter_map(|removal| request.rename.as_ref().or(removal.recorded_as.as_ref())).collect();
    let _claims = workspace.store.claim_all(names.into_iter().chain(chosen.syncs.iter().map(|synced| &synced.name)))?;
    let _sweeper_pause = store.sweeper_pause().acquire()?;
    let lock = store.entry_lock(&chosen.id).acquire()?;

    // Another `undo` may have had the lock first.
    let mut entry = store.entry(&chosen.id)?;
    entry.removals.retain(|removal| chosen.removals.iter().any(|wanted| wanted.slot == removal.slot));
    entry.moves = if move_lock.is_some() { reversals(workspace, &entry)? } else { Vec::new() };
    entry.syncs.retain(|synced| chosen.syncs.contains(synced));
    if entry.is_empty() {
        bail!(Kind::NotFound.because(format!("another command has just undone or purged {}", entry.id)));
    }
    let mut git_dirs = HashSet::new();
    for removal in &mut entry.removals {
        removal.restoring = Some(destination(workspace, &entry.id, removal, request.rename.as_ref(), &mut git_dirs)?);
    }
    entry.syncs.iter().try_for_each(|synced| syncs::reverse(workspace, synced, true))?;
    if request.dry_run {
        return Ok(entry);
    }
    begin(&entry)?;
    crash::point("undo-begun");
    for synced in &entry.syncs {
        syncs::reverse(workspace, synced, false)?;
        store.update_entry(&entry.id, |stored| stored.syncs.retain(|other| other != synced))?;
    }
    for (step, move_lock) in entry.moves.iter().filter_map(|step| Some((step, move_lock.as_ref()?))) {
        match advance::advance(
            workspace,
            move_lock,
            &MoveJournal { entry: entry.id.clone(), step: step.clone(), is_undo: true, shares: Vec::new() },
            &|| false,
        )? {
            Advanced::Done => {
                for landing in &step.landings {
                    let change = if landing.reverts.is_some() { StateChange::Landed } else { StateChange::Unlanded };
                    store.log_event(&landing.name, change, None);
                }
            }
            Advanced::Overtaken => bail!(cannot_reverse(&step.target, "it has just moved")),
            Advanced::InTheWay(checkout, paths) => {
                let message = format!(
                    "it would overwrite your files in {}: {}",
                    checkout.path.display(),
                    text::list_paths(&paths)
                );
                bail!(cannot_reverse(&step.target, &message).hint("move them out of the way, and try again"))
            }
        }
    }
    EntryList::Unsettled.add(store, &entry.id)?;
    store.update_entry(&entry.id, |stored| {
        for removal in &mut stored.removals {
            if let Some(wanted) = entry.removals.iter().find(|wanted| wanted.slot == removal.slot) {
                removal.restoring = wanted.restoring.clone();
            }
        }
    })?;
    for removal in &entry.removals {
        restore::put_back(workspace, &lock, &entry.id, removal)
            .with_context(|| format!("cannot restore {}", removal.name))?;
    }
    EntryList::Unsettled.remove(store, &entry.id)?;
    lock.delete();
    Ok(entry)
}
