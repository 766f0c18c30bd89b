//! How agents are described. Presets are written in this same form.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Dollars, InsidePath, VariableName};

/// The agents and sandboxes that can be named: the presets, and the user's own tables over them.
#[derive(Debug, Deserialize)]
pub(crate) struct AgentCatalog {
    pub(crate) agents: IndexMap<String, Agent>,
    pub(crate) sandboxes: IndexMap<String, Sandbox>,
}

/// `[agent]`: which agent runs, and what it may do.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AgentSettings {
    #[serde(rename = "use")]
    pub(crate) chosen: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) budget: Option<Dollars>,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) timeout: Option<Duration>,
    pub(crate) grants: Vec<Grant>,
    pub(crate) deny: Vec<String>,
    pub(crate) sandbox: Option<SandboxChoice>,
    pub(crate) preamble: String,
    /// The model for the runs of `--fix`.
    #[serde(rename = "fix-model")]
    pub(crate) fix_model: Option<String>,
}

/// `[plan]`: the planning run of `--plan-first`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PlanSettings {
    pub(crate) model: Option<String>,
    pub(crate) budget: Option<Dollars>,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) timeout: Duration,
}

/// Something that an agent is allowed to do.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Grant {
    Read,
    Edit,
    Commit,
    Network,
    /// The command in `land.verify`.
    Check,
    #[serde(untagged)]
    Command(String),
}

/// The value of `agent.sandbox`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a sandbox's name, or an argument list")]
pub(crate) enum SandboxChoice {
    Named(String),
    Command(Vec<String>),
}

/// `[sandboxes.NAME]`: a command that the agent's own is appended to.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sandbox {
    pub(crate) command: Vec<String>,
    /// Stands for `{writable}` in the command, once for each `{path}` of the agent's `state`.
    pub(crate) writable: Vec<String>,
}

/// `[agents.NAME]`
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Agent {
    pub(crate) command: Vec<String>,
    /// Continues `{session}`.
    pub(crate) resume: Vec<String>,
    /// Whether `agent.preamble` goes before the task.
    pub(crate) preamble: bool,
    pub(crate) model: Option<String>,
    pub(crate) env: IndexMap<VariableName, String>,
    pub(crate) unset: Vec<VariableName>,
    /// Where it keeps logins and sessions, from the home directory.
    pub(crate) state: Vec<String>,
    /// The flags that apply go at the end of the command, or where it has `{flags}`.
    pub(crate) flags: IndexMap<Capability, Vec<String>>,
    pub(crate) policy: Policy,
    pub(crate) output: Output,
}

/// Something that an agent is told through its own flags or policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Capability {
    Model,
    Budget,
    /// In a planning run.
    Plan,
    /// In every other run.
    Work,
    Edit,
    ReadOnly,
    Commit,
    Network,
    Offline,
    /// Once for each `{command}` that is granted.
    Allow,
    /// Once for each `{command}` in `agent.deny`.
    Deny,
}

crate::text::display_as_serialized!(Capability);

/// Permissions as a document, for `{policy}` and `{policy-file}`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Policy {
    /// Has a placeholder for each of the parts.
    pub(crate) text: String,
    pub(crate) parts: IndexMap<Capability, String>,
    /// Where the agent looks for it, from the top of the worktree, if it cannot be told.
    file: Option<InsidePath>,
}

impl Policy {
    /// An empty policy is written nowhere.
    pub(crate) fn file(&self) -> Option<&std::path::Path> {
        self.file.as_ref().filter(|_| !self.text.is_empty()).map(|file| file.0.as_path())
    }
}

/// What to read from the JSON lines that an agent prints.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Output {
    pub(crate) session: Vec<Rule>,
    /// Added up.
    pub(crate) cost: Vec<Rule>,
    pub(crate) failure: Vec<Rule>,
    pub(crate) limit: Vec<Rule>,
    /// Words that make a failure a usage limit.
    pub(crate) limit_text: Vec<String>,
    /// What `logs` shows.
    pub(crate) show: Vec<Rule>,
}

/// Picks values out of one line. A path is keys with dots between them; `*` is every item of a list.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(default)]
    pub(crate) when: IndexMap<String, serde_json::Value>,
    pub(crate) get: String,
    #[serde(default)]
    pub(crate) prefix: String,
}

impl Agent {
    pub(crate) fn runs_scripts(&self) -> bool {
        self.command.iter().chain(&self.resume).any(|word| word.contains("{script}") || word.contains("{script:"))
    }

    /// Whether the agent has any way to be told.
    pub(crate) fn understands(&self, capability: Capability) -> bool {
        let placeholder = format!("{{{capability}}}");
        let is_passed = |word: &String| {
            word.contains(&placeholder) || (capability == Capability::Model && word.contains("BOOP_MODEL"))
        };
        self.flags.contains_key(&capability)
            || self.policy.parts.contains_key(&capability)
            || self.command.iter().chain(self.env.values()).any(is_passed)
    }
}
