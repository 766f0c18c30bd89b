//! What a run is asked to do, and how its source wants the work done.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::branch::base::BaseOptions;
use crate::config::{Config, Dollars};
use crate::git::Branch;
use crate::land::LandOptions;
use crate::store::{CreatedBy, Variables};
use crate::worker::AgentOptions;

/// What `run` and `loop` both take.
#[derive(Clone)]
pub(crate) struct ScheduleOptions {
    /// The most workers at a time, in place of `run.jobs`.
    pub(crate) jobs: Option<NonZeroUsize>,
    /// The most tasks that start.
    pub(crate) max: Option<usize>,
    pub(crate) max_cost: Option<Dollars>,
    /// The branch to gather the work on, which is made if need be.
    pub(crate) into: Option<Branch>,
    pub(crate) plan_first: bool,
    pub(crate) agent: AgentOptions,
    pub(crate) base: BaseOptions,
    pub(crate) land: LandOptions,
    /// Waits for new tasks instead of ending.
    pub(crate) keeps_going: bool,
    pub(crate) dry_run: bool,
}

impl ScheduleOptions {
    pub(super) fn jobs(&self, config: &Config) -> usize {
        self.jobs.map_or(config.run.jobs(), usize::from)
    }
}

/// Which issues a loop works on.
#[derive(Clone)]
pub(crate) enum Backlog {
    Beads(BeadsBacklog),
    /// The forge's open issues that have this label.
    Label(String),
}

/// Which issues of beads.
#[derive(Clone)]
pub(crate) enum BeadsBacklog {
    Prefix(String),
    /// A specification to plan a feature from, and a description of how work is to be split and done.
    WorkAndFlow(PathBuf, PathBuf),
}

/// What `loop` is asked to do.
#[derive(Clone)]
pub(crate) struct LoopRequest {
    pub(crate) options: ScheduleOptions,
    pub(crate) backlog: Backlog,
    pub(crate) worktree_mode: WorktreeMode,
    pub(crate) takes_features: bool,
    pub(crate) resume_limit: u32,
    pub(crate) poll_interval: Duration,
}

/// Where a source's tasks are worked on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WorktreeMode {
    /// A fresh worktree for each attempt, whose work lands.
    Fresh,
    /// `../boop-NAME`, on `work/NAME`.
    Shared,
    /// That worktree, with a branch for each task.
    SharedWithBranches,
    /// The checkout that the user stands in, on its branch.
    InPlace,
}

/// How the worktrees and workers of one source are made.
pub(super) struct SourcePolicy {
    pub(super) mode: CreatedBy,
    pub(super) worktree_mode: WorktreeMode,
    /// Variables for every worktree, besides those of `[env]`.
    pub(super) env: Variables,
    pub(super) work_and_flow: Option<(PathBuf, PathBuf)>,
    /// How often a worker that did not finish is resumed within the run.
    pub(super) resume_limit: u32,
}

impl SourcePolicy {
    pub(super) fn for_folder() -> SourcePolicy {
        let (mode, worktree_mode) = (CreatedBy::Run, WorktreeMode::Fresh);
        SourcePolicy { mode, worktree_mode, env: Variables::default(), work_and_flow: None, resume_limit: 0 }
    }

    /// Whether each task gets a worktree of its own, whose work lands.
    pub(super) fn lands(&self) -> bool {
        self.worktree_mode == WorktreeMode::Fresh
    }
}
