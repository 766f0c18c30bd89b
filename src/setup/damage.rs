//! Finding the stored documents that cannot be read, and cannot be made again from anything else.

use std::path::{Path, PathBuf};

use crate::config::Approval;
use crate::design::phase::Feature;
use crate::error::{Kind, Result};
use crate::files;
use crate::forge::RateLimit;
use crate::land::LastVerdict;
use crate::land::deliver::advance::MoveJournal;
use crate::land::deliver::post_land::OwedHook;
use crate::land::fix::journal;
use crate::land::presence::Presence;
use crate::schedule::fleet::machines::SeenHeartbeats;
use crate::schedule::{Progress, RunMeta};
use crate::spawn::allowance::LeadStarts;
use crate::status::together::FailingGroups;
use crate::store::Machine;
use crate::store::ledger::UncheckedStarts;
use crate::store::ledger::{Entry, LandedAs};
use crate::store::suggestion::Suggestion;
use crate::store::{EntryOrder, Proposal, StepJournal, Store, TaskHome, Worktree, document};
use crate::trash::undo_journal::UndoJournal;
use crate::worker::inbox::Message;
use crate::worker::job::LastJob;
use crate::worker::supervisor::SharedLimit;
use crate::worktree::baseline::Baseline;
use crate::worktree::checkpoints::Checkpoint;
use crate::worktree::fix_merges::FixMerges;
use crate::worktree::last_visit::LastVisit;
use crate::worktree::relations::Relations;
use crate::worktree::secrets::PassedSecrets;
use crate::worktree::side_effects::SideEffects;
use crate::worktree::spare::SpareLabel;
use crate::worktree::stack::FormerTargets;

/// One kind of document.
struct DocumentKind {
    /// From the store's top. `*` is any name.
    pattern: &'static str,
    /// What means nothing without the document, from its directory.
    companions: &'static [&'static str],
    /// What follows when it is set aside.
    loss: &'static str,
    read: fn(&Path) -> Result<()>,
}

const fn alone<T: document::Document>(pattern: &'static str, loss: &'static str) -> DocumentKind {
    DocumentKind { pattern, companions: &[], loss, read: |path| document::read::<T>(path).map(drop) }
}

const DOCUMENT_KINDS: [DocumentKind; 36] = [
    DocumentKind {
        companions: &["landing.writing"],
        ..alone::<MoveJournal>(
            "landing.json",
            "`git status` shows whether that landing left files in the target's checkout",
        )
    },
    DocumentKind {
        companions: &["*"],
        ..alone::<Entry>(
            "trash/*/entry.json",
            "it cannot be undone, but its files go along, and its commits stay under refs/boop/trash",
        )
    },
    alone::<Proposal>(
        "proposals/*",
        "`land --pr` finds that pull request again; if it came from a fork, its hooks may now run",
    ),
    alone::<RateLimit>("forge-limit.json", "the forge is asked again at once"),
    alone::<LastVisit>("switch.json", "`git boop switch -` has nowhere to return to"),
    alone::<Presence>("queueing/*.json", "nothing is lost"),
    alone::<Approval>("trust.json", "`git boop trust` approves .boop.toml again"),
    alone::<RunMeta>("runs/*/run.json", "that run forgets its --into, and a loop the feature that it planned"),
    alone::<Progress>("runs/*/tasks/*", "that task counts as never run, so cancel it if it has landed"),
    alone::<Feature>("runs/*/feature.json", "that feature's phase is guessed from its tasks"),
    alone::<LeadStarts>("lead.json", "what lead agents have started no longer counts against their limits"),
    alone::<Machine>("machine.json", "this clone joins its fleet anew; `git boop fleet join --id` gives it its old id"),
    alone::<SeenHeartbeats>("heartbeats.json", "nothing is lost"),
    alone::<Suggestion>("suggestions/*", "that proposal does not become a task"),
    alone::<TaskHome>("worktrees/*/home.json", "that worker's proposals go to .boop-drafts"),
    alone::<LastJob>("worktrees/*/job.json", "that worker's log is shown raw until it is resumed"),
    alone::<journal::FixJournal>(
        "worktrees/*/fix.json",
        "`git status` in that worktree shows how far its fix had come",
    ),
    alone::<FixMerges>(
        "worktrees/*/merges.json",
        "the merges of that worktree's fixes are not searched for dropped changes",
    ),
    alone::<StepJournal>(
        "steps/*",
        "`git status` in that worktree shows what the interrupted step left; do not commit that",
    ),
    alone::<Checkpoint>("worktrees/*/checkpoints/*.json", "`rewind` no longer offers that checkpoint"),
    alone::<SharedLimit>("limits/*", "the workers that wait for that usage limit try again at once"),
    alone::<PassedSecrets>("worktrees/*/secrets.json", "a passed variable is masked there only in a shell that has it"),
    alone::<Relations>("worktrees/*/relations.json", "that worktree comes after no other, and has no rivals"),
    alone::<Message>("worktrees/*/inbox/*", "that message has to be sent again"),
    alone::<Baseline>("worktrees/*/baseline.json", "what setup has changed in that worktree counts as work"),
    alone::<SideEffects>(
        "worktrees/*/side-effects.json",
        "what that worker changed in git's configuration is not said",
    ),
    alone::<LastVerdict>("worktrees/*/verdict.json", "`status` shows no verdict there until the next `land`"),
    alone::<FormerTargets>("worktrees/*/former-target.json", "an `undo` does not put that worktree back on its parent"),
    alone::<UncheckedStarts>(
        "trash/*/unchecked.json",
        "an `undo` of that entry may end on a commit that was not checked",
    ),
    alone::<FailingGroups>("together.json", "`git boop status --check` finds that out again"),
    alone::<UndoJournal>("undo.json", "`git boop undo --list` shows what an interrupted `undo` has left"),
    alone::<OwedHook>("post-land/*", "the post-land hook of an interrupted landing is not run"),
    alone::<EntryOrder>("order.json", "the older entries of `undo` go by their times"),
    alone::<LandedAs>("landed/*", "that branch is judged by its contents"),
    alone::<Worktree>("own/*", "the next check gets a new worktree"),
    alone::<SpareLabel>("spares/*/spare.json", "that spare is not used"),
];

/// A document that cannot be read.
pub(super) struct Damage {
    pub(super) message: String,
    /// The document, and what has to go with it.
    pub(super) paths: Vec<PathBuf>,
    pub(super) loss: &'static str,
}

/// A document in a newer format is an error, as it is for every other verb.
pub(super) fn find(store: &Store) -> Result<Vec<Damage>> {
    let mut found = Vec::new();
    for DocumentKind { pattern, companions, loss, read } in DOCUMENT_KINDS {
        for path in matching(&store.path(""), pattern)? {
            let Err(error) = read(&path) else { continue };
            if Kind::of(&error) != Kind::Damaged {
                return Err(error);
            }
            let mut paths = Vec::new();
            for pattern in companions {
                paths.extend(matching(path.parent().unwrap_or(&path), pattern)?);
            }
            // Last, so that a repair that is killed can be repeated.
            paths.retain(|other| *other != path);
            paths.push(path);
            found.push(Damage { message: error.to_string(), paths, loss });
        }
    }
    Ok(found)
}

fn matching(top: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let mut paths = vec![top.to_owned()];
    for part in pattern.split('/') {
        let below = |path: &PathBuf| -> Result<Vec<PathBuf>> {
            let Some(ending) = part.strip_prefix('*') else { return Ok(vec![path.join(part)]) };
            Ok(files::children(path)?.into_iter().filter(|child| child.to_string_lossy().ends_with(ending)).collect())
        };
        paths = paths.iter().map(below).collect::<Result<Vec<_>>>()?.concat();
    }
    let is_unfinished =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(files::UNFINISHED));
    paths.retain(|path| files::exists(path) && !is_unfinished(path));
    Ok(paths)
}
