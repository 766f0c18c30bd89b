//! The journal of a step that changes one worktree with several git commands.
//!
//! It is written under the worktree's claim before the first, and removed after the last. What is on the disk in
//! between says nothing about what was meant, so recovery goes by this alone.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{CheckpointId, Name, Store, Worker, document};
use crate::error::Result;
use crate::files;
use crate::git::{Branch, Oid, SavedWork};

/// A change of one worktree that takes several git commands.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "kebab-case")]
pub(crate) enum Step {
    /// The target's commit `theirs` is being merged into the branch at `tip`, for a fix.
    Merge { tip: Oid, theirs: Oid },
    /// A fix is being taken back, from the commit `from` to `tip`. `worker` is the one from before the fix.
    TakeBack { from: Option<Oid>, tip: Oid, worker: Option<Box<Worker>> },
    /// The branch, the index and the files are going from the checkpoint `saved` to `to`.
    Move { saved: CheckpointId, to: SavedWork, start: Oid },
    /// A `loop`'s worktree is going from the commit `from` to `branch`, which is at `to` and began at `start`.
    Switch { from: Oid, to: Oid, branch: Branch, start: Oid },
}

/// `steps/NAME.json`: the step that is under way in a worktree.
#[derive(Serialize, Deserialize)]
pub(crate) struct StepJournal {
    /// The worktree's id, as its name may be used again.
    mark: String,
    #[serde(flatten)]
    step: Step,
}

impl document::Document for StepJournal {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

impl Store {
    fn step_file(&self, name: &Name) -> PathBuf {
        self.path("steps").join(format!("{name}.json"))
    }

    pub(crate) fn begin_step(&self, worktree: &super::Worktree, step: Step) -> Result<()> {
        document::write_anew(&self.step_file(&worktree.name), &StepJournal { mark: worktree.id.clone(), step })
    }

    /// Synced, as a step that a power cut brought back would take later work with it.
    pub(crate) fn end_step(&self, name: &Name) -> Result<()> {
        files::remove(&self.step_file(name))?;
        files::sync::names(&self.step_file(name))
    }

    /// The step that is under way in the worktree, or was cut short there.
    pub(crate) fn step_in(&self, worktree: &super::Worktree) -> Result<Option<Step>> {
        let journal = document::read::<StepJournal>(&self.step_file(&worktree.name))?;
        Ok(journal.filter(|journal| journal.mark == worktree.id).map(|journal| journal.step))
    }

    pub(crate) fn names_with_steps(&self) -> Result<Vec<Name>> {
        let files = files::children(&self.path("steps"))?;
        Ok(files.iter().filter_map(|file| file.file_name()?.to_str()?.strip_suffix(".json")?.parse().ok()).collect())
    }
}
