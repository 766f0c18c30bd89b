//! `undo`: reversing what one command removed or landed.

use std::collections::HashSet;
use std::path::PathBuf;

use indexmap::IndexMap;

use crate::error::{Context, Failure, Kind, Result, bail};
use crate::git::Branch;
use crate::land::deliver::advance::{self, Advanced, MoveJournal};
use crate::store::Name;
use crate::store::ledger::{Destination, Entry, EntryId, Landing, Move, PortablePath, Removal};
use crate::trash::directory::{self, TrashDir};
use crate::trash::entry_list::EntryList;
use crate::trash::undo_journal::{self, UndoJournal};
use crate::trash::{restore, sweeper};
use crate::workspace::Workspace;
use crate::worktree::{allocate, create};
use crate::{crash, files, land, notice, text};

pub(crate) struct Request<'a> {
    /// An entry's ID, or the name of something in it. Without it, the last entry.
    pub(crate) which: Option<&'a str>,
    pub(crate) rename: Option<&'a Name>,
    pub(crate) dry_run: bool,
    /// Opening the project has just taken back a landing or a removal that was cut short.
    pub(crate) follows_recovery: bool,
}

/// The part of an entry that was asked for.
fn choose(workspace: &Workspace, which: Option<&str>) -> Result<Entry> {
    let mut entries = workspace.store.entries()?;
    let Some(word) = which else {
        return Ok(entries.pop().ok_or(
            Kind::NotFound
                .because("there is nothing to undo")
                .hint("`cleanup`, `worktree remove` and `land` can be undone"),
        )?);
    };
    let is_named = |removal: &Removal| {
        removal.name == word || removal.branch.as_ref().is_some_and(|branch| branch.name.as_str() == word)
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
        let mut landings = entry.moves.iter().flat_map(|step| &step.landings);
        // A landing may be recorded after the removal of its branch, which has to come back first.
        if let Some(landing) = landings.find(|landing| landing.name == word || landing.branch.as_str() == word)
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
/// The caller closes the [`undo_journal`] once it has shown that.
pub(crate) fn undo(workspace: &Workspace, request: &Request) -> Result<Entry> {
    let is_repeated = |begun: &UndoJournal| {
        let is_same = request.which == begun.which.as_deref() || request.which == Some(&begun.plan.id.to_string());
        is_same && request.rename == begun.rename.as_ref()
    };
    if let Some(begun) = undo_journal::read(&workspace.store)?.filter(is_repeated) {
        return finish(workspace, request, begun.plan);
    }
    if request.follows_recovery && request.which.is_none() {
        let hint = "`git boop undo` again reverses the command before it, which `git boop undo --list` shows first";
        bail!(Kind::Refused.because("the last command was interrupted, and has just been taken back").hint(hint));
    }
    let begin = |plan: &Entry| {
        let (which, rename) = (request.which.map(str::to_owned), request.rename.cloned());
        undo_journal::write(&workspace.store, &UndoJournal { which, rename, plan: plan.clone() })
    };
    reverse(workspace, request, choose(workspace, request.which)?, begin)
}

/// Does what is left of the `plan` of an `undo` that was cut short, and nothing more.
fn finish(workspace: &Workspace, request: &Request, mut plan: Entry) -> Result<Entry> {
    notice::progress("finishing an interrupted `undo`; the next one goes further back");
    if !plan.moves.is_empty() {
        // A move that is still being settled may or may not have happened.
        land::take_turn(workspace)?;
    }
    let mut left = workspace.store.entry(&plan.id)?;
    left.moves.retain(|step| plan.moves.iter().any(|planned| planned.target == step.target));
    left.removals.retain(|removal| plan.removals.iter().any(|planned| planned.slot == removal.slot));
    if !left.moves.is_empty() || !left.removals.is_empty() {
        for restored in reverse(workspace, request, left, |_| Ok(()))?.removals {
            plan.removals
                .iter_mut()
                .filter(|planned| planned.slot == restored.slot)
                .for_each(|it| *it = restored.clone());
        }
    }
    Ok(plan)
}

/// Checks everything first, and then hands its plan to `begin`.
fn reverse(
    workspace: &Workspace,
    request: &Request,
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
    let turn = (!chosen.moves.is_empty()).then(|| land::take_turn(workspace)).transpose()?;
    let names: Vec<_> =
        chosen.removals.iter().filter_map(|removal| request.rename.or(removal.recorded_as.as_ref())).collect();
    let _claims = create::claim(workspace, names)?;
    let _sweeper_pause = sweeper::sweeper_pause(store).acquire()?;
    let lock = directory::entry_lock(store, &chosen.id).acquire()?;

    // Another `undo` may have had the lock first.
    let mut entry = store.entry(&chosen.id)?;
    entry.removals.retain(|removal| chosen.removals.iter().any(|wanted| wanted.slot == removal.slot));
    entry.moves = if turn.is_some() { reversals(workspace, &entry)? } else { Vec::new() };
    if entry.moves.is_empty() && entry.removals.is_empty() {
        bail!(Kind::NotFound.because(format!("another command has just undone or purged {}", entry.id)));
    }
    let mut git_dirs = HashSet::new();
    for removal in &mut entry.removals {
        removal.restoring = Some(destination(workspace, &entry.id, removal, request.rename, &mut git_dirs)?);
    }
    if request.dry_run {
        return Ok(entry);
    }
    begin(&entry)?;
    crash::point("undo-begun");
    for (step, turn) in entry.moves.iter().filter_map(|step| Some((step, turn.as_ref()?))) {
        match advance::advance(
            workspace,
            turn,
            &MoveJournal { entry: entry.id.clone(), step: step.clone(), is_undo: true },
        )? {
            Advanced::Done => step.landings.iter().for_each(|landing| store.log_event(&landing.name, "unlanded", None)),
            Advanced::Moved => bail!(cannot_reverse(&step.target, "it has just moved")),
            Advanced::InTheWay(checkout, paths) => {
                let message = format!(
                    "it would overwrite your files in {}: {}",
                    checkout.path.display(),
                    text::list(paths.iter().map(|path| path.display()))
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
        restore::put_back(workspace, &entry.id, removal).with_context(|| format!("cannot restore {}", removal.name))?;
    }
    EntryList::Unsettled.remove(store, &entry.id)?;
    lock.delete();
    Ok(entry)
}

fn cannot_reverse(target: &Branch, why: &str) -> Failure {
    Kind::Refused
        .because(format!("the landing on {target} cannot be undone: {why}"))
        .hint("`git revert` takes a change back with a new commit")
}

/// For each target of the entry, the move that takes it back to where it was before the command.
fn reversals(workspace: &Workspace, entry: &Entry) -> Result<Vec<Move>> {
    let repo = &workspace.repo;
    let mut by_target: IndexMap<&Branch, Vec<&Move>> = IndexMap::new();
    entry.moves.iter().for_each(|step| by_target.entry(&step.target).or_default().push(step));
    let remote_refs = repo.refs_under("refs/remotes/")?;
    let mut reversals = Vec::new();
    for (target, steps) in by_target {
        let (first, last) = (steps[0], steps[steps.len() - 1]);
        let landings: Vec<_> = steps.iter().flat_map(|step| step.landings.iter().cloned()).collect();
        let mut is_pushed = steps.iter().any(|step| step.pushed);
        for (_, &tip) in remote_refs.iter().filter(|(name, _)| name.ends_with(&format!("/{target}"))) {
            is_pushed |= landings.first().map_or(Ok(false), |landing| repo.contains(tip, landing.commit))?;
        }
        if is_pushed {
            bail!(cannot_reverse(target, "it was pushed"));
        }
        if repo.tip(target)? != Some(last.after) {
            bail!(cannot_reverse(target, &format!("{target} has moved since")));
        }
        if steps.windows(2).any(|pair| pair[1].before != Some(pair[0].after)) {
            bail!(cannot_reverse(target, &format!("{target} got other commits between its steps")));
        }
        landings.iter().try_for_each(|landing| require_other_home(workspace, entry, target, landing))?;
        advance::checkout_of(workspace, target)?;
        let before =
            first.before.or(landings.first().map(|landing| landing.onto)).context("the landing has no start")?;
        reversals.push(Move {
            target: target.clone(),
            before: Some(last.after),
            after: before,
            pushed: false,
            landings,
        });
    }
    Ok(reversals)
}

/// The target must not be the last branch that has the work.
fn require_other_home(workspace: &Workspace, entry: &Entry, target: &Branch, landing: &Landing) -> Result<()> {
    let repo = &workspace.repo;
    let returning = entry.removals.iter().filter_map(|removal| Some(removal.branch.as_ref()?.tip));
    let others = repo.branches()?.into_iter().filter(|(branch, _)| branch != target).map(|(_, tip)| tip);
    for tip in repo.tip(&landing.branch)?.into_iter().chain(returning).chain(others) {
        if repo.contains(tip, landing.tip)? {
            return Ok(());
        }
    }
    let (branch, tip) = (&landing.branch, landing.tip.short());
    let (state, hint) = if repo.tip(branch)?.is_none() {
        let (name, quoted) = (text::quote(&landing.name), text::quote(branch));
        ("is gone", format!("bring it back first, with `git boop undo {name}` or `git branch {quoted} {tip}`"))
    } else {
        ("was rewritten", format!("give the landed commits a branch first, with `git branch NAME {tip}`"))
    };
    bail!(cannot_reverse(target, &format!("the branch {branch} {state}, and its work would be lost")).hint(hint))
}

/// Refuses a removal whose files are out of reach, as on a disk that is not mounted.
fn require_files(slot: &TrashDir, removal: &Removal) -> Result<()> {
    let Some(place) = slot.files() else { return Ok(()) };
    let fault = match slot.files_if_ours() {
        Some(own) if files::exists(&own) => return Ok(()),
        Some(_) => "are missing from",
        None => "belong to the repository that this one was copied from, and are in",
    };
    let failure =
        Kind::Refused.because(format!("cannot restore {}: its files {fault} {}", removal.name, place.display()));
    bail!(match &removal.branch {
        Some(branch) => failure.hint(format!(
            "`git branch {} {}` brings back its commits alone",
            text::quote(&branch.name),
            branch.tip.short()
        )),
        None => failure,
    })
}

/// Where a removal can go. `git_dirs` are those that the same command has given out.
fn destination(
    workspace: &Workspace,
    id: &EntryId,
    removal: &Removal,
    rename: Option<&Name>,
    git_dirs: &mut HashSet<PathBuf>,
) -> Result<Destination> {
    let repo = &workspace.repo;
    let slot = TrashDir::of(&workspace.store, id, removal);
    let git_dir = removal.worktree.as_ref().and_then(|worktree| worktree.git_dir_name.as_deref()).map(|wanted| {
        let mut git_dir = repo.free_git_dir(wanted);
        while !git_dirs.insert(git_dir.clone()) {
            git_dir = repo.free_git_dir(&format!("{wanted}-{}", text::random_hex(4)));
        }
        PortablePath::new(repo.common_dir(), &git_dir)
    });
    // An earlier attempt got part of the way. What it has moved stays where it is.
    let git_dir = match &removal.restoring {
        Some(begun) if !files::exists(&slot.git_dir()) => begun.git_dir.clone(),
        _ => git_dir,
    };
    if let Some(begun) = removal.restoring.as_ref().filter(|_| rename.is_none()) {
        return Ok(Destination { git_dir, ..begun.clone() });
    }
    require_files(&slot, removal)?;
    let reused = |what: String| {
        let hint =
            format!("restore it under another name with `git boop undo {} --as NAME`", text::quote(&removal.name));
        Kind::Refused.because(format!("cannot restore {}: {what}", removal.name)).hint(hint)
    };
    let name = removal.recorded_as.as_ref().map(|recorded| rename.unwrap_or(recorded).clone());
    if let Some(name) = name.as_ref().filter(|name| files::exists(&workspace.store.folder(name).0)) {
        bail!(reused(format!("the name {name} is in use")));
    }
    let path = removal.worktree.as_ref().map(|worktree| match rename {
        Some(new) if name.is_some() => allocate::wanted_path(workspace, new),
        Some(new) => worktree.path.under(repo.root()).with_file_name(new.as_str()),
        None => worktree.path.under(repo.root()),
    });
    let path = path.map(|path| workspace.places().resolve(&path)).transpose()?;
    let has_files = removal.worktree.as_ref().is_some_and(|worktree| worktree.files.is_some());
    let is_registered = repo.checkouts()?.iter().any(|checkout| Some(&checkout.path) == path.as_ref());
    if let Some(path) = path.as_ref().filter(|path| has_files && (is_registered || !files::is_missing_or_empty(path))) {
        bail!(reused(format!("the path {} is in use", path.display())));
    }
    let branch = match (&removal.branch, rename) {
        (None, _) => None,
        (Some(_), Some(new)) if name.is_some() => Some(allocate::free_branch(workspace, new)?),
        (Some(removed), _) => {
            let branch = rename.map_or(Ok(removed.name.clone()), |new| new.as_str().parse())?;
            let is_taken = repo
                .tip(&branch)?
                .map_or_else(|| allocate::clashes_with_a_branch(workspace, &branch), |tip| Ok(tip != removed.tip))?;
            if is_taken || (path.is_some() && !repo.checkouts_of(&branch)?.is_empty()) {
                bail!(reused(format!("the branch name {branch} is in use")));
            }
            Some(branch)
        }
    };
    Ok(Destination { name, branch, path: path.map(|path| PortablePath::new(repo.root(), &path)), git_dir })
}
