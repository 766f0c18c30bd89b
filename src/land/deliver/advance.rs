//! Moving the target and its checkout, with a journal for the moment in which only one of them has moved.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::error::Obstacle;
use crate::error::{Kind, Result, bail};
use crate::files::{self, Access};
use crate::git::{Branch, BranchMove, Checkout, MoveResult, Oid, RefEdit};
use crate::store::ledger::Move;
use crate::store::{EntryId, MoveLock, document};
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::stack;

/// Where version 0.1.0 kept merged commits from `git gc`, for all targets.
const FORMER_TEMPORARY_REF: &str = "refs/boop/landing";
const PATIENCE: Duration = Duration::from_secs(10);

/// A move of a target, written down before it is made.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MoveJournal {
    pub(crate) entry: EntryId,
    pub(crate) step: Move,
    /// The step takes back the entry's moves of this target.
    pub(crate) is_undo: bool,
    /// Whose the landings are, in order. With none, all are the entry's.
    #[serde(default)]
    pub(crate) shares: Vec<Share>,
}

/// The next so many landings of a move, which one command has asked for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Share {
    pub(crate) entry: EntryId,
    pub(crate) landings: usize,
    /// Whether the commit before them was on the target, or has passed the check by itself.
    pub(crate) is_start_checked: bool,
}

impl document::Document for MoveJournal {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// How an attempt to move a target ended.
pub(crate) enum Advanced {
    Done,
    /// Someone else moved the target first.
    Overtaken,
    InTheWay(Checkout, Vec<PathBuf>),
}

fn journal_file(workspace: &Workspace) -> PathBuf {
    workspace.store.path("landing.json")
}

/// A marker that exists from the moment when the checkout's files may change. Until then, a file that looks like the move's is the user's.
fn writing_marker(workspace: &Workspace) -> PathBuf {
    workspace.store.path("landing.writing")
}

fn close_journal(workspace: &Workspace) -> Result<()> {
    files::remove(&writing_marker(workspace))?;
    files::remove(&journal_file(workspace))
}

/// The checkout that has to follow the target. Refuses while the user is in the middle of something there.
pub(crate) fn checkout_of(workspace: &Workspace, target: &Branch) -> Result<Option<Checkout>> {
    // Moving it would move the other branch from under its checkout.
    let respelled = workspace.repo.true_spelling(target)?.map(|real| real.to_ref());
    if let Some(real) = workspace.repo.follow_ref(&target.to_ref())?.or(respelled) {
        let real = real.trim_start_matches("refs/heads/");
        let hint = format!("land with --into {}", text::quote(real));
        bail!(Kind::Refused.because(format!("{target} is only another name for {real}")).hint(hint));
    }
    let mut checkouts = workspace.repo.checkouts_of(target)?;
    for checkout in &checkouts {
        let place = checkout.path.display();
        if let Some(operation) = workspace.repo.operation_in(checkout)? {
            bail!(
                Kind::Refused
                    .because(format!("a {operation} of {target} is in progress in {place}"))
                    .hint(format!("finish or abort the {operation} first"))
                    .owing_to(Obstacle::TargetInUse)
            );
        }
        // Moved by hand or on a disk that is away, it would come back with the landing staged in reverse.
        if !files::exists(&checkout.path) {
            let hint = format!(
                "if it was moved, run `git worktree repair` in it; if it is gone, `git worktree remove {}`",
                text::quote(&place)
            );
            bail!(Kind::Refused.because(format!("{target} is checked out in {place}, which is missing")).hint(hint));
        }
        if !checkout.is_attached() {
            let hint = format!("repair it with `git worktree repair {}`", text::quote(&place));
            bail!(Kind::Refused.because(format!("{target} is checked out in {place}, which is broken")).hint(hint));
        }
    }
    if let [one, other, ..] = checkouts.as_slice() {
        let message = format!("{target} is checked out in both {} and {}", one.path.display(), other.path.display());
        bail!(Kind::Refused.because(message).hint("switch one of them to another branch"));
    }
    Ok(checkouts.pop())
}

/// Waits until no target is being moved, and settles what a killed command left of such a move.
pub(crate) fn lock_moves(workspace: &Workspace) -> Result<MoveLock> {
    let lock = workspace.store.move_lock().acquire_saying("waiting for another command to finish moving a target")?;
    recover(workspace, &lock)?;
    Ok(lock)
}

/// Sees to it that no target is half moved. A git of a killed command may still be at work on that.
pub(crate) fn settle(workspace: &Workspace) -> Result<()> {
    if journal_file(workspace).exists() { lock_moves(workspace).map(drop) } else { Ok(()) }
}

/// The user's files that a move of `target` from `local` to `after` would overwrite, if there are any.
pub(crate) fn obstacles(
    workspace: &Workspace,
    target: &Branch,
    local: Option<Oid>,
    after: Oid,
) -> Result<Option<(Checkout, Vec<PathBuf>)>> {
    let Some((checkout, local)) = checkout_of(workspace, target)?.zip(local) else { return Ok(None) };
    let paths = workspace.repo.in_the_way(&checkout, local, after)?;
    Ok((!paths.is_empty()).then_some((checkout, paths)))
}

/// Moves the target by compare-and-swap, unless that `is_withdrawn` before it begins.
pub(crate) fn advance(
    workspace: &Workspace,
    lock: &MoveLock,
    journal: &MoveJournal,
    is_withdrawn: &dyn Fn() -> bool,
) -> Result<Advanced> {
    let Move { target, before, after, landings, .. } = &journal.step;
    let names = text::list(landings.iter().map(|landing| &landing.name));
    let reason = if journal.is_undo { format!("boop: undo {}", journal.entry) } else { format!("boop: land {names}") };
    // A move that failed on a full disk may not have been rolled back yet, and its journal is the only trace.
    if let Some(earlier) = document::read::<MoveJournal>(&journal_file(workspace))? {
        finish_or_roll_back(workspace, lock, &earlier)?;
    }
    let known = before.or(landings.first().map(|landing| landing.onto));
    workspace.repo.sync_objects(&[*after], &Vec::from_iter(known))?;
    let began = Instant::now();
    loop {
        let checkout = checkout_of(workspace, target)?;
        if is_withdrawn() {
            return Ok(Advanced::Overtaken);
        }
        let _critical = workspace.cancel.critical_section()?;
        document::write_anew(&journal_file(workspace), journal)?;
        crate::crash::point("land-journal-written");
        let switched = workspace.repo.switch(&BranchMove {
            branch: target,
            old: *before,
            new: *after,
            checkout: checkout.as_ref(),
            reason: reason.trim_end(),
            lock: lock.share()?,
            before_writing: &|| files::replace_durably(&writing_marker(workspace), b"", Access::Private),
        });
        if switched.is_err() {
            workspace.reporter.warn_on_error(finish_or_roll_back(workspace, lock, journal));
        }
        let switched = switched?;
        if matches!(switched, MoveResult::Done) {
            crate::crash::point("land-target-moved");
            record(workspace, lock, journal)?;
        }
        close_journal(workspace)?;
        match (switched, checkout) {
            (MoveResult::Done, _) => return Ok(Advanced::Done),
            (MoveResult::InTheWay(paths), Some(checkout)) => return Ok(Advanced::InTheWay(checkout, paths)),
            (MoveResult::Busy(said), _) if began.elapsed() > PATIENCE => {
                let message = format!(
                    "{target} stays locked by another git command: {}",
                    said.lines().next().unwrap_or_default()
                );
                bail!(
                    Kind::Refused
                        .because(message)
                        .hint("let it finish; `git boop doctor` says whether a running git can hold that lock")
                        .owing_to(Obstacle::Locked)
                );
            }
            (MoveResult::Busy(_), _) => thread::sleep(Duration::from_millis(20)),
            _ => return Ok(Advanced::Overtaken),
        }
    }
}

/// Writes down a move that has happened. It can be repeated.
pub(super) fn record(workspace: &Workspace, lock: &MoveLock, journal: &MoveJournal) -> Result<()> {
    let (store, step) = (&workspace.store, &journal.step);
    if journal.is_undo {
        workspace.reporter.warn_on_error(stack::put_children_back(workspace, step));
        return store.update_entry(&journal.entry, |entry| entry.moves.retain(|other| other.target != step.target));
    }
    let whole = [Share { entry: journal.entry.clone(), landings: step.landings.len(), is_start_checked: true }];
    let (mut before, mut rest) = (step.before, step.landings.iter().cloned());
    for share in if journal.shares.is_empty() { &whole[..] } else { &journal.shares } {
        let landings: Vec<_> = rest.by_ref().take(share.landings).collect();
        let Some(after) = landings.last().map(|last| last.commit) else { continue };
        if let Some(start) = before.filter(|_| !share.is_start_checked) {
            store.note_unchecked_start(lock, &share.entry, start)?;
        }
        store.record_move(
            lock,
            &share.entry,
            &Move { target: step.target.clone(), before, after, pushed: step.pushed, landings },
        )?;
        before = Some(after);
    }
    workspace.reporter.warn_on_error(stack::move_children(workspace, step));
    Ok(())
}

/// Finishes the records of a move that happened, or takes one that did not out of the checkout.
fn finish_or_roll_back(workspace: &Workspace, lock: &MoveLock, journal: &MoveJournal) -> Result<bool> {
    let (repo, step) = (&workspace.repo, &journal.step);
    let has = |commit: Option<Oid>| {
        repo.tip(&step.target)?.zip(commit).map_or(Ok(false), |(tip, commit)| repo.contains(tip, commit))
    };
    let happened = has(Some(step.after))? && !(journal.is_undo && has(step.before)?);
    if happened {
        record(workspace, lock, journal)?;
    } else if let Some((checkout, before)) = plain_checkout(workspace, &step.target)?.zip(step.before)
        && repo.has_commit(step.after)
        && writing_marker(workspace).exists()
    {
        repo.roll_back(&checkout, before, step.after)?;
    }
    close_journal(workspace)?;
    Ok(happened)
}

fn plain_checkout(workspace: &Workspace, target: &Branch) -> Result<Option<Checkout>> {
    let is_idle =
        |checkout: &Checkout| checkout.is_attached() && workspace.repo.is_idle_on(checkout, target).unwrap_or(false);
    Ok(workspace.repo.checkouts_of(target)?.into_iter().find(is_idle))
}

/// Settles what a killed command left. Gives whether it took a move back.
fn recover(workspace: &Workspace, lock: &MoveLock) -> Result<bool> {
    let (file, mut has_rolled_back) = (journal_file(workspace), false);
    if let Some(journal) = document::read::<MoveJournal>(&file)? {
        let target = &journal.step.target;
        workspace.repo.clean_up_killed_gits()?;
        // The journal is synced, and so says even after a power cut whose locks these are.
        let scope = BranchMove::scope(target, plain_checkout(workspace, target)?.as_ref());
        workspace.repo.clear_locks(&scope, file.metadata()?.modified()?)?;
        let happened = finish_or_roll_back(workspace, lock, &journal)?;
        workspace
            .reporter
            .warn(format!("{} an interrupted move of {target}", if happened { "finished" } else { "rolled back" }));
        has_rolled_back = !happened && !journal.is_undo;
        if !workspace.store.turn_lock(target).is_held()? {
            drop_ref(workspace, &temporary_ref(target))?;
        }
    }
    drop_ref(workspace, FORMER_TEMPORARY_REF).map(|()| has_rolled_back)
}

/// The ref that keeps merged commits from `git gc` until the target has them.
pub(crate) fn temporary_ref(target: &Branch) -> String {
    format!("refs/boop/queue/{}", target.key())
}

pub(crate) fn drop_ref(workspace: &Workspace, name: &str) -> Result<()> {
    if workspace.repo.read_ref(name)?.is_some() {
        workspace.repo.edit_refs(&[RefEdit::Forget(name.to_owned())], "boop: land")?;
    }
    Ok(())
}

/// Recovers at the start of any command, unless a target is being moved. It costs one look at a file when all is well.
pub(crate) fn recover_if_interrupted(workspace: &Workspace) -> Result<bool> {
    if journal_file(workspace).exists()
        && let Some(lock) = workspace.store.move_lock().try_acquire()?
    {
        return recover(workspace, &lock);
    }
    Ok(false)
}
