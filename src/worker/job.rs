//! All that a supervisor needs, settled when its worker starts.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::options::TerminalOptions;
use super::rights::Rights;
use crate::config::agent::{Agent, Capability, OnLimit};
use crate::config::output_rules::Output;
use crate::config::{Hooks, VariableName};
use crate::error::{Kind, Result, bail};
use crate::store::{Name, Phase, Store, Worker, document};
use crate::worktree::runner::Runner;

/// `job.json`: what a supervisor is to run, so that it need not read the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) agent_name: String,
    pub(crate) agent: Agent,
    pub(crate) runner: Runner,
    pub(crate) setup_runner: Runner,
    pub(crate) pass_env: Vec<VariableName>,
    pub(crate) rights: Rights,
    pub(crate) hooks: Hooks,
    /// The `git-boop` that serves its tools, if it gets any.
    pub(crate) mcp_server: Option<PathBuf>,
    /// Empty for an agent that takes none.
    pub(crate) preamble: String,
    /// Shared by the tasks of one `run`.
    pub(crate) brief: Option<String>,
    pub(crate) limits: Limits,
    pub(crate) on_limit: OnLimit,
    /// Zero for no checkpoints.
    pub(crate) checkpoint: Duration,
    /// Nobody has worked there, so there is nothing to save before the agent starts.
    pub(crate) is_new_worktree: bool,
    pub(crate) phase: Phase,
    pub(crate) plan: Option<Planning>,
    pub(crate) queue: Option<JobLimit>,
    /// The session to continue.
    pub(crate) session: Option<String>,
    /// Follows the task, or in a continued session replaces it.
    pub(crate) message: Option<String>,
    /// Someone else tells the user how it has ended, so the `notify` hook is not run for that.
    pub(crate) is_watched: bool,
    pub(crate) terminal: Option<TerminalOptions>,
    /// The worker before an `attach`. A session that changes nothing ends as that one did.
    pub(crate) visited: Option<Worker>,
}

impl document::Document for Job {
    const VERSION: u64 = 1;
}

impl Job {
    /// The check that its agent may run.
    pub(crate) fn check(&self) -> Option<&str> {
        self.rights.check.as_deref()
    }

    /// The words that put a command into the agent's own sandbox, if it has one.
    pub(crate) fn own_sandbox_words(&self) -> Result<Vec<String>> {
        let agent = &self.agent;
        if !agent.own_sandbox || self.rights.all {
            return Ok(Vec::new());
        }
        if agent.mcp.sandbox.is_empty() {
            let message = format!("boop cannot run the check in the sandbox of {}", self.agent_name);
            bail!(Kind::Refused.because(message).hint("run the check's command yourself"));
        }
        let network = agent.flags.get(if self.rights.network { &Capability::Network } else { &Capability::Offline });
        let expand =
            |word: &String| if word == "{flags}" { network.cloned().unwrap_or_default() } else { vec![word.clone()] };
        Ok(agent.mcp.sandbox.iter().flat_map(expand).collect())
    }
}

/// What other commands read of a stored job. It skips the rest, which a later release may have added to.
#[derive(Deserialize, Serialize)]
pub(crate) struct LastJob {
    pub(crate) agent: LastAgent,
    pub(crate) brief: Option<String>,
    pub(crate) limits: Limits,
    pub(crate) on_limit: Option<OnLimit>,
    pub(crate) phase: Phase,
    pub(crate) message: Option<String>,
}

/// The part of a stored job's agent that says how to read its log.
#[derive(Deserialize, Serialize)]
pub(crate) struct LastAgent {
    /// Settings refuse a key that they do not know, so these are read one by one.
    output: serde_json::Map<String, serde_json::Value>,
}

impl document::Document for LastJob {
    const VERSION: u64 = <Job as document::Document>::VERSION;
}

impl LastJob {
    pub(crate) fn of(store: &Store, name: &Name) -> Result<Option<LastJob>> {
        document::read_or_report(&store.record_dir(name).job(), &store.reporter)
    }
}

impl LastAgent {
    pub(crate) fn output(mut self) -> Output {
        self.output.retain(|key, rules| serde_json::from_value::<Output>(serde_json::json!({ key: rules })).is_ok());
        serde_json::from_value(self.output.into()).unwrap_or_default()
    }
}

/// The model, the money and the time that one run of an agent gets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub(crate) model: Option<String>,
    /// In US dollars, counting what the task has cost so far.
    pub(crate) budget: Option<f64>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) max_turns: Option<NonZeroU32>,
    /// How long the agent may show no sign of life.
    pub(crate) idle: Option<Duration>,
}

/// The planning run that comes before the work.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Planning {
    pub(crate) limits: Limits,
    /// The user's own prompt for the planner.
    pub(crate) prompt: Option<String>,
}

/// The worker starts once fewer than `jobs` of those `ahead` are alive.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct JobLimit {
    pub(crate) jobs: NonZeroUsize,
    pub(crate) ahead: Vec<Name>,
}
