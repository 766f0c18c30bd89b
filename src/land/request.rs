//! What the queue is asked to do.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::Arc;

use super::leases::Leases;
use crate::branch::base;
use crate::config::CheckJobs;
use crate::config::Retries;
use crate::config::{Config, Strategy, TrustScope};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::land::search::Order;
use crate::store::{EntryId, Name};
use crate::worker::AgentOptions;
use crate::workspace::Workspace;

/// Which branches to land.
#[derive(Debug, Clone)]
pub(crate) enum Selection {
    /// Worktrees or branches, in the order in which they land.
    Named(Vec<String>),
    /// Every worktree whose worker is done.
    All,
    /// The branch of the worktree that the user stands in.
    Current,
    /// No branch, but the reversal of the landing that this word names.
    Revert(String),
}

/// How far a request goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LandMode {
    /// `--dry-run`
    MergeOnly,
    /// `--verify-only`
    MergeAndCheck,
    Land,
}

/// Which earlier passes of a tree save it a run of the check.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TrustedPasses {
    None,
    OfThisProcess,
    All,
}

/// What `land`, `run` and `loop` all say about landing. Each value that is given outranks the configuration.
#[derive(Debug, Clone, Default)]
pub(crate) struct LandOptions {
    pub(crate) strategy: Option<Strategy>,
    /// The check's shell line. An empty one means that there is no check.
    pub(crate) check: Option<String>,
    /// The most branches that are checked together.
    pub(crate) batch: Option<NonZeroUsize>,
    pub(crate) retries: Option<Retries>,
    pub(crate) check_jobs: Option<CheckJobs>,
    pub(crate) push: bool,
    /// Whether to open a pull request, and move no target. [`LandOptions::with_configured_route`] fills it in.
    pub(crate) pr: Option<bool>,
    pub(crate) draft: bool,
    /// How often a conflict or a failed check is handed back to the agent.
    pub(crate) fix_rounds: usize,
    /// Set by `run --shared`.
    pub(crate) leases: Option<Arc<dyn Leases>>,
}

impl LandOptions {
    /// With `land.pr` taken in, for the verbs that it applies to.
    pub(crate) fn with_configured_route(self, config: &Config) -> Result<LandOptions> {
        let options = LandOptions { pr: self.pr.or((config.land.pr && !self.push).then_some(true)), ..self };
        if options.draft && !options.proposes() {
            bail!(Kind::Usage.because("--draft is for a pull request").hint("add --pr"));
        }
        Ok(options)
    }

    /// For tasks that are gathered on a branch: they land there, and only the whole gets a pull request.
    pub(crate) fn for_gathering(&self) -> LandOptions {
        LandOptions { pr: Some(false), draft: false, ..self.clone() }
    }

    pub(crate) fn proposes(&self) -> bool {
        self.pr == Some(true)
    }

    /// Whether the work goes to the remote, so that the remote's target counts and not the local one.
    pub(crate) fn is_remote(&self) -> bool {
        self.push || self.proposes()
    }

    pub(crate) fn strategy(&self, config: &Config) -> Strategy {
        self.strategy.unwrap_or(config.land.strategy)
    }

    pub(crate) fn retries(&self, config: &Config) -> usize {
        self.retries.unwrap_or(config.land.retries).get()
    }

    pub(crate) fn check_jobs(&self, config: &Config) -> usize {
        self.check_jobs.unwrap_or(config.land.check_jobs).get()
    }

    pub(crate) fn check<'a>(&'a self, config: &'a Config) -> Option<&'a str> {
        config.land.check(self.check.as_deref())
    }

    /// Refuses if landing would run an untrusted command from `.boop.toml`.
    pub(crate) fn require_trust(&self, config: &Config) -> Result<()> {
        config.require_trust_except(TrustScope::Land, if self.check.is_some() { &["land.verify"] } else { &[] })
    }
}

/// One use of the queue.
#[derive(Debug, Clone)]
pub(crate) struct LandRequest {
    pub(crate) selection: Selection,
    pub(crate) order: Order,
    /// The branch to land on, in place of each worktree's own target.
    pub(crate) into: Option<Branch>,
    pub(crate) mode: LandMode,
    /// First commit whatever is uncommitted.
    pub(crate) commit: bool,
    /// For that commit and for a squash, in place of `land.message` and of the branch's own messages.
    pub(crate) message: Option<String>,
    /// A person vouches for the changes to files in `land.guard`.
    pub(crate) approve: bool,
    pub(crate) options: LandOptions,
    /// The options for the agents that fix.
    pub(crate) agent: AgentOptions,
    /// The agents that task files name, by their worktrees.
    pub(crate) task_agents: HashMap<Name, String>,
    /// The branches that are not to land if their commits change nothing together.
    pub(crate) must_change: HashSet<Branch>,
    /// The entry of the ledger that records the landings.
    pub(crate) entry: EntryId,
    pub(crate) trusted_passes: TrustedPasses,
    /// An earlier request of the same command has seen a commit fail the check and then pass it.
    pub(crate) is_check_flaky: bool,
    /// How often a failing check of the forge's goes back to the agent. With 0, nothing that the forge says does.
    pub(crate) feedback_rounds: usize,
    /// Whether work that has a pull request already is checked again, as its target may have moved, and has `commit`
    /// apply to it. Not so where nobody has asked anew.
    pub(crate) checks_proposed: bool,
}

impl LandRequest {
    /// Lands what is committed, on each worktree's own target, as a new entry.
    pub(crate) fn new(selection: Selection, options: LandOptions) -> LandRequest {
        LandRequest {
            selection,
            order: Order::AsGiven,
            into: None,
            mode: LandMode::Land,
            commit: false,
            message: None,
            approve: false,
            agent: AgentOptions { check: options.check.clone(), ..AgentOptions::default() },
            feedback_rounds: options.fix_rounds,
            checks_proposed: true,
            options,
            task_agents: HashMap::new(),
            must_change: HashSet::new(),
            entry: EntryId::random(),
            trusted_passes: TrustedPasses::None,
            is_check_flaky: false,
        }
    }

    pub(super) fn is_revert(&self) -> bool {
        matches!(self.selection, Selection::Revert(_))
    }

    pub(crate) fn moves_targets(&self) -> bool {
        self.mode == LandMode::Land
    }

    /// What the request's branches are merged with. For a pull request that is the remote's branch, as last fetched.
    pub(super) fn tip_of(&self, workspace: &Workspace, target: &Branch) -> Result<Option<Oid>> {
        match self.options.proposes().then(|| workspace.remote()).transpose()?.flatten() {
            Some(remote) => workspace.repo.read_ref(&remote.tracking_ref(target)),
            None => base::target_tip(workspace, target),
        }
    }

    /// The check that this request runs, if it runs one.
    pub(super) fn check<'a>(&'a self, config: &'a Config) -> Option<&'a str> {
        self.options.check(config).filter(|_| self.mode != LandMode::MergeOnly)
    }
}
