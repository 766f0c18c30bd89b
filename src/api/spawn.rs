//! `spawn`, for other programs.

use std::num::NonZeroUsize;

use super::error::Error;
use super::workspace::Workspace;
use super::worktree::Worktree;
use crate::branch::base::BaseOptions;
use crate::error::Kind;
use crate::store::Name;
use crate::worker::AgentOptions;
use crate::{error, spawn, verbs};

/// The task that [`Workspace::spawn`] is to give to an agent.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SpawnRequest {
    name: String,
    task: String,
    /// A preset, or an agent in the settings, in place of the setting `agent.use`.
    pub agent: Option<String>,
    /// In place of the setting `agent.model`.
    pub model: Option<String>,
    /// The branch or worktree to start from and to land on, in place of the setting `base`.
    pub base: Option<String>,
    /// Do not contact the remote.
    pub offline: bool,
    /// Return only once the worker has ended, however it ends.
    pub wait: bool,
}

impl SpawnRequest {
    /// `name` is the worktree's, of letters, digits, `.`, `_` and `-`. `task` is the text that the agent gets.
    pub fn new(name: impl Into<String>, task: impl Into<String>) -> SpawnRequest {
        let (name, task) = (name.into(), task.into());
        SpawnRequest { name, task, agent: None, model: None, base: None, offline: false, wait: false }
    }

    fn for_verb(&self) -> error::Result<spawn::SpawnRequest> {
        // The verb would start one rival for each.
        if self.agent.as_ref().is_some_and(|agent| agent.contains(',')) {
            return Err(Kind::InvalidInput.because("a request takes one agent, and not a list").into());
        }
        Ok(spawn::SpawnRequest {
            // Parsed here, as the verb would read a colon as the start of an offset.
            specs: vec![self.name.parse::<Name>()?.to_string()],
            inline_task: Some(self.task.clone()),
            issue: None,
            agent: AgentOptions { agent: self.agent.clone(), model: self.model.clone(), ..AgentOptions::default() },
            base: BaseOptions { branch: self.base.clone(), offline: self.offline },
            after: Vec::new(),
            count: NonZeroUsize::MIN,
            plan_first: false,
            jobs: None,
            wait: self.wait,
            dry_run: false,
        })
    }
}

/// What [`Workspace::spawn`] has started.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SpawnReport {
    /// The worktree, once its worker has started or, with [`SpawnRequest::wait`], ended.
    pub worktree: Worktree,
    /// What the command would have warned of.
    pub warnings: Vec<String>,
}

impl Workspace {
    /// Gives a task a worktree, a branch and a worker, as `git boop spawn` does. The worker outlives this process.
    ///
    /// A worker that fails is no error: read [`Worktree::state`]. If neither the request nor the settings choose
    /// an agent, the worktree is made with no worker, and is [`Ready`](crate::WorkerState::Ready).
    ///
    /// Repeating a request starts nothing while its worker is live or done. Another task under that name is refused.
    ///
    /// # Examples
    ///
    /// ```
    /// # let _scratch = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/doc/scratch.rs"));
    /// use git_boop::{SpawnRequest, WorkerState, Workspace};
    ///
    /// // The agent `shell` runs its task as a script. `claude` or `codex` would take it in words.
    /// let mut request = SpawnRequest::new("greet", "echo hello >greeting.txt");
    /// request.agent = Some("shell".into());
    /// request.wait = true;
    /// let worktree = Workspace::open(".")?.spawn(&request)?.worktree;
    ///
    /// assert_eq!(worktree.state, WorkerState::Done);
    /// assert_eq!(std::fs::read_to_string(worktree.path.join("greeting.txt"))?, "hello\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn spawn(&self, request: &SpawnRequest) -> Result<SpawnReport, Error> {
        let (worktree, warnings) = self.call(|call| {
            let mut report = verbs::spawn::spawn(call, &request.for_verb()?, |_| Ok(()))?;
            report.failures.pop().map_or_else(|| Worktree::only(report.batch.workers), Err)
        })?;
        Ok(SpawnReport { worktree, warnings })
    }
}
