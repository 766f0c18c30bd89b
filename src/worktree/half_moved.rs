//! Settling a move of a worktree that has failed or was cut short. What a person has done there since stays.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::checkpoints::{self, Present, Purpose, Saver};
use super::ownership;
use crate::error::{Context, Result, bail};
use crate::files;
use crate::git::{Checkout, Oid, Repo, SavedWork, ScratchStore, TreeEntry};
use crate::store::{CheckpointId, Record, Step, Store};

/// The branch moves last. If it has, the record follows; if not, the files go back.
pub(crate) fn finish_or_roll_back(repo: &Repo, record: &Record, step: &Step) -> Result<()> {
    let &Step::Move { saved, to, start } = step else { bail!("it is not a move") };
    let (store, name) = (Store::of(repo), record.name());
    let checkout = ownership::verify(repo, &record.worktree)?;
    let (record_dir, scratch) = (store.record_dir(name), ScratchStore::lasting(repo));
    let all = checkpoints::list(&record_dir, &repo.reporter)?;
    let from = all.iter().find(|it| it.id == saved).map(|it| it.work);
    match from.zip(repo.head_commit(&checkout)?) {
        Some((from, head)) if has_branch_moved(repo, (from.head, to.head), head)? => {
            store.update(name, |record| record.start = start)?;
            repo.reporter.warn_on_error(repo.update_submodules_from(&checkout, from.head));
        }
        Some((from, _)) if repo.is_idle_on(&checkout, &record.branch)? => {
            for it in all.iter().filter(|it| it.id == saved || it.work == to) {
                let opened = scratch.unpack(&it.id.pack(&record_dir.checkpoints()));
                opened.with_context(|| format!("cannot open checkpoint {}", it.id))?;
            }
            if let Some(kept) = roll_back(repo, record, &checkout, &scratch, saved, (from, to))? {
                repo.reporter.warn(format!(
                    "took back an unfinished change of {name}; checkpoint {kept} has its files from just before"
                ));
            }
        }
        _ => {}
    }
    store.end_step(name)
}

/// A person may have committed since, so `head` can be beyond either commit. A rewind goes backwards.
fn has_branch_moved(repo: &Repo, (from, to): (Oid, Oid), head: Oid) -> Result<bool> {
    Ok(from != to && repo.contains(head, to)? && (repo.contains(to, from)? || !repo.contains(head, from)?))
}

/// Gives the checkpoint that it saves first, or `None` if the move had written nothing.
fn roll_back(
    repo: &Repo,
    record: &Record,
    checkout: &Checkout,
    scratch: &ScratchStore,
    saved: CheckpointId,
    (from, to): (SavedWork, SavedWork),
) -> Result<Option<CheckpointId>> {
    let present = Present::look(repo, checkout.clone())?;
    let capture = present.capture(scratch)?;
    let now = capture.work;
    let committed = HashSet::<_>::from_iter(repo.changed_paths(&[(from.head, now.head)])?.concat());
    let mut staged = written_by_move(repo, [from.staged, to.staged, now.staged], |_| false)?;
    // Git deletes a file before it writes it anew.
    let is_half_written = |path: &Path| {
        !files::exists(&checkout.path.join(path))
            || checkout.is_cut_short(path, [to.snapshot, from.snapshot]).unwrap_or(false)
    };
    let mut on_disk = written_by_move(repo, [from.snapshot, to.snapshot, now.snapshot], is_half_written)?;
    for edits in [&mut staged, &mut on_disk] {
        edits.retain(|(path, _)| !committed.contains(path));
    }
    if staged.is_empty() && on_disk.is_empty() {
        return Ok(None);
    }
    let staged = repo.private_commit(repo.tree_with(now.staged, &staged)?, &[now.head], "Uncommitted work\n")?;
    let snapshot = repo.private_commit(repo.tree_with(now.snapshot, &on_disk)?, &[staged], "Uncommitted work\n")?;
    let wanted = SavedWork { head: now.head, staged, snapshot };
    let changes = present.changes_to(&capture, wanted)?;
    let _critical = repo.cancel.critical_section();
    let kept = Saver::new(repo, record).store(&present, &capture, scratch, Purpose::BeforeRewindTo(saved))?;
    capture.put_back(wanted, &changes, &record.branch, "boop: take a move back", || Ok(())).map(|()| Some(kept))
}

/// The paths that `now` has as the move left them, each with what `from` has there.
fn written_by_move(
    repo: &Repo,
    [from, to, now]: [Oid; 3],
    is_half_written: impl Fn(&Path) -> bool,
) -> Result<Vec<(PathBuf, Option<TreeEntry>)>> {
    let mut both = repo.entry_changes(&[(from, to), (from, now)])?.into_iter();
    let (by_move, since) = both.next().zip(both.next()).unwrap_or_default();
    let meant: HashMap<_, _> = by_move.into_iter().map(|change| (change.path, change.new)).collect();
    let (mut written, later): (Vec<_>, Vec<_>) = since.into_iter().partition(|change| {
        meant.get(&change.path).is_some_and(|meant| *meant == change.new || is_half_written(&change.path))
    });
    // A file that came back would take the place of a directory with later work in it, and the other way round.
    let collide = |one: &Path, other: &Path| one.starts_with(other) || other.starts_with(one);
    written.retain(|back| !later.iter().any(|work| work.new.is_some() && collide(&back.path, &work.path)));
    Ok(written.into_iter().map(|change| (change.path, change.old)).collect())
}
