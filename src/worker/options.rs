//! What a request says about the agent.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::agent::{Grant, OnLimit};
use crate::config::{Config, Dollars, TrustScope};
use crate::error::Result;
use crate::process::terminal::Size;

/// A request's own choices for the agent. Each value that is given outranks the configuration.
#[derive(Debug, Clone, Default)]
pub(crate) struct AgentOptions {
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) budget: Option<Dollars>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) max_turns: Option<NonZeroU32>,
    pub(crate) idle: Option<Duration>,
    pub(crate) on_limit: Option<OnLimit>,
    /// The request's own check, which the grant `check` then stands for in place of `land.verify`.
    pub(crate) check: Option<String>,
    /// Of `agent.grants`, only these are given.
    pub(crate) grant_limit: Option<Vec<Grant>>,
    /// Run the agent's own terminal interface.
    pub(crate) terminal: Option<TerminalOptions>,
}

/// The terminal that an interactive worker is to have.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TerminalOptions {
    pub(crate) size: Size,
    pub(crate) shown: Shown,
}

/// Where a new terminal is first shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Shown {
    Here,
    InTmux,
    Nowhere,
}

impl AgentOptions {
    /// The agent for a task that names none.
    pub(crate) fn agent_or_configured<'a>(&'a self, config: &'a Config) -> Option<&'a str> {
        self.agent.as_deref().or(config.agent.chosen.as_deref())
    }

    /// Refuses if a worker would take an untrusted value from `.boop.toml`.
    pub(crate) fn require_trust(&self, config: &Config) -> Result<()> {
        let given = [
            ("agent.use", self.agent.is_some()),
            ("agent.model", self.model.is_some()),
            ("agent.budget", self.budget.is_some()),
            ("agent.max-turns", self.max_turns.is_some()),
            ("agent.on-limit", self.on_limit.is_some()),
            ("land.verify", self.check.is_some()),
        ];
        let replaced: Vec<_> = given.into_iter().filter(|(_, is_given)| *is_given).map(|(key, _)| key).collect();
        config.require_trust_except(TrustScope::Worker, &replaced)
    }
}
