//! The keys of the configuration. Their default values are in `defaults.toml`.

use std::num::NonZeroUsize;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agent::{Agent, AgentSettings, PlanSettings, Sandbox};
use super::values::{BranchTemplate, DirTemplate, InsidePath, Pattern, VariableName};
use super::values::{CheckJobs, Dollars, Retries};

/// The configuration of git boop: `.boop.toml`, or a user's `config.toml`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Settings {
    /// The remote; by default origin.
    pub(crate) remote: Option<String>,
    /// How long the remote may take to answer.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) remote_timeout: Duration,
    /// The target; by default the remote's default branch.
    pub(crate) base: Option<String>,
    pub(crate) run: RunSettings,
    pub(crate) worktree: WorktreeSettings,
    /// The ports that each worktree gets, by their variables.
    pub(crate) ports: IndexMap<VariableName, PortRule>,
    /// Further variables for each worktree.
    pub(crate) env: IndexMap<VariableName, String>,
    pub(crate) cleanup: CleanupSettings,
    pub(crate) land: LandSettings,
    pub(crate) forge: ForgeSettings,
    pub(crate) hooks: Hooks,
    pub(crate) agent: AgentSettings,
    pub(crate) plan: PlanSettings,
    pub(crate) mcp: McpSettings,
    pub(crate) fleet: FleetSettings,
    /// Agents of your own, and changes to the presets.
    agents: IndexMap<String, Agent>,
    sandboxes: IndexMap<String, Sandbox>,
}

impl Settings {
    /// A fetch or push moves data, so it gets longer than a first answer does.
    pub(crate) fn transfer_timeout(&self) -> Duration {
        self.remote_timeout.saturating_mul(30)
    }
}

/// `[run]`: the limits of `run` and `loop`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RunSettings {
    /// The most workers at a time.
    jobs: Option<NonZeroUsize>,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) timeout: Duration,
    /// For one call of `bd`.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) tracker_timeout: Duration,
}

impl RunSettings {
    pub(crate) fn jobs(&self) -> usize {
        self.jobs.map_or(1, usize::from)
    }
}

/// `[fleet]`: how machines share a folder of tasks.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FleetSettings {
    /// How long this machine may be silent before others take its tasks over.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) lease: Duration,
}

/// `[mcp]`: what a lead agent may start through `git boop mcp`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct McpSettings {
    /// The most workers at a time.
    pub(crate) max_workers: usize,
    /// The most that they may cost in 24 hours.
    pub(crate) max_budget: Option<Dollars>,
}

/// `[worktree]`: where a new worktree goes, and which untracked files it gets.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct WorktreeSettings {
    pub(crate) dir: DirTemplate,
    pub(crate) branch: BranchTemplate,
    /// Gitignore patterns for the untracked files that are copied from the main worktree.
    pub(crate) copy: Vec<String>,
    /// Paths that become links into the main worktree.
    pub(crate) link: Vec<InsidePath>,
    /// Whether `.env` files are copied and linked too.
    pub(crate) secrets: bool,
    /// Whether the ports and `[env]` go into `.env`, and not only into the environment.
    pub(crate) env_file: bool,
}

/// A worktree's port is `base + step * offset`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "a table, as in { base = 3000, step = 1 }")]
pub(crate) struct PortRule {
    pub(crate) base: std::num::NonZeroU16,
    #[serde(default = "one")]
    pub(crate) step: std::num::NonZeroU16,
}

fn one() -> std::num::NonZeroU16 {
    std::num::NonZeroU16::MIN
}

/// `[cleanup]`: what is never removed, and what the trash keeps.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CleanupSettings {
    /// Branches that are never removed.
    pub(crate) protect: Vec<Pattern>,
    /// Ignored caches that the trash does not keep.
    pub(crate) discard: Vec<Pattern>,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) keep: Duration,
}

impl CleanupSettings {
    /// Whether a directory, given from the top of a worktree, is named in `discard`.
    pub(crate) fn is_cache(&self, directory: &std::path::Path) -> bool {
        self.discard.iter().any(|pattern| {
            pattern.matches(directory) || directory.file_name().is_some_and(|name| pattern.matches(name))
        })
    }
}

/// `[land]`: how branches are merged and checked.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct LandSettings {
    pub(crate) strategy: Strategy,
    /// The check: a shell line that must pass on the merged commit.
    verify: String,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) timeout: Duration,
    /// The most branches that are checked together.
    pub(crate) batch: Option<NonZeroUsize>,
    /// How often a failing check is run again before a branch is blamed.
    #[schemars(with = "usize")]
    pub(crate) retries: Retries,
    /// The most checks at a time, each in a worktree of its own.
    #[schemars(with = "usize")]
    pub(crate) check_jobs: CheckJobs,
    /// How to settle a conflict without an agent, by gitignore patterns. The last that matches counts.
    pub(crate) resolve: IndexMap<String, Resolution>,
    /// Gitignore patterns for the files that the check itself is made of.
    pub(crate) guard: Vec<String>,
    /// For the commit of a worker's uncommitted work, with `{title}`, `{name}`, `{branch}` and `{agent}`.
    pub(crate) message: String,
    /// Whether `setup` and the check run in `agent.sandbox` too.
    pub(crate) sandbox: bool,
    /// Whether to open pull requests, as with `--pr`.
    pub(crate) pr: bool,
}

impl LandSettings {
    /// The check's shell line, unless it is blank. A `requested` one takes the place of `verify`.
    pub(crate) fn check<'a>(&'a self, requested: Option<&'a str>) -> Option<&'a str> {
        Some(requested.unwrap_or(&self.verify)).filter(|line| !line.trim().is_empty())
    }
}

/// `[forge]`: the service that has the pull requests and the issues.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ForgeSettings {
    /// By default, what the remote's URL suggests.
    pub(crate) kind: Option<ForgeKind>,
}

/// Which API a forge has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ForgeKind {
    GitHub,
    GitLab,
    /// Forgejo too.
    Gitea,
}

/// How a conflict in a file is settled.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected \"union\", or a command as in { run = \"npm install\" }")]
pub(crate) enum Resolution {
    ByLines(Union),
    /// A shell line that writes the file anew, run at the top of the merged tree.
    ByCommand {
        run: String,
    },
}

/// The lines of both sides stay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Union {
    Union,
}

/// How a branch's commits get onto the target.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Strategy {
    /// A merge commit, or a fast-forward where that is possible
    #[default]
    Merge,
    /// One commit for the whole branch
    Squash,
    /// The branch's commits, replayed on the target
    Rebase,
}

/// A moment at which boop runs a shell line of the user's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Hook {
    PreSpawn,
    Setup,
    PostWorker,
    PostLand,
    PreRemove,
    Notify,
}

crate::text::display_as_serialized!(Strategy, Hook);

/// `[hooks]`: a shell line for each moment. An empty one runs nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Hooks {
    pre_spawn: String,
    setup: String,
    post_worker: String,
    post_land: String,
    pre_remove: String,
    /// When something needs a person, and when a run ends.
    notify: String,
}

impl Hooks {
    pub(crate) fn without_setup(self) -> Hooks {
        Hooks { setup: String::new(), ..self }
    }

    pub(crate) fn line(&self, hook: Hook) -> Option<&str> {
        let line = match hook {
            Hook::PreSpawn => &self.pre_spawn,
            Hook::Setup => &self.setup,
            Hook::PostWorker => &self.post_worker,
            Hook::PostLand => &self.post_land,
            Hook::PreRemove => &self.pre_remove,
            Hook::Notify => &self.notify,
        };
        Some(line.as_str()).filter(|line| !line.trim().is_empty())
    }
}
