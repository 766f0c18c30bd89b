//! How agents are described. Presets are written in this same form.

use std::num::NonZeroU32;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::output_rules::Output;
use super::values::{Dollars, InsidePath, VariableName};
use crate::process::Engine;

/// The agents and sandboxes that can be named: the presets, and the user's own tables over them.
#[derive(Debug, Deserialize)]
pub(crate) struct AgentCatalog {
    pub(crate) agents: IndexMap<String, Agent>,
    pub(crate) sandboxes: IndexMap<String, Sandbox>,
}

/// `[agent]`: which agent runs, and what it may do.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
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
    pub(crate) fix_model: Option<String>,
    /// The most answers of the model in one run.
    pub(crate) max_turns: Option<NonZeroU32>,
    pub(crate) on_limit: OnLimit,
    /// Ends a worker that has printed nothing and changed no file for so long.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) idle: Option<Duration>,
    /// How often a worker's work is saved for `rewind`. "0s" saves none.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) checkpoint: Duration,
    /// The image of a container sandbox.
    pub(crate) image: Option<String>,
    /// Those of your variables that a container gets. Their values count as secrets.
    pub(crate) pass_env: Vec<VariableName>,
    /// Whether a worker gets an MCP server of its own, where its agent can use one.
    pub(crate) mcp: bool,
}

/// What a worker does when its agent hits a usage limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OnLimit {
    #[default]
    Stop,
    Wait,
}

/// `[plan]`: the planning run of `--plan-first`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct PlanSettings {
    pub(crate) max_turns: Option<NonZeroU32>,
    pub(crate) model: Option<String>,
    pub(crate) budget: Option<Dollars>,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub(crate) timeout: Duration,
}

/// Something that an agent is allowed to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Grant {
    Read,
    Edit,
    Commit,
    Network,
    /// The command in `land.verify`.
    Check,
    /// Everything but `agent.deny`. It needs a sandbox, unless it is in the user's own configuration.
    All,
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

/// `[sandboxes.NAME]`: a command that the agent's own is appended to, or else a container.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sandbox {
    pub(crate) command: Vec<String>,
    /// Stands for `{writable}` in the command, once for each `{path}` of the agent's `state`.
    pub(crate) writable: Vec<String>,
    /// What runs `agent.image`, if there is no command.
    pub(crate) engine: Option<Engine>,
    /// Further arguments for the engine's `run`.
    pub(crate) arguments: Vec<String>,
    /// Paths, from the home directory, that everything in it may write to, such as a package cache.
    pub(crate) state: Vec<String>,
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
    /// Its settings outside `state`, from the home directory. A container may read them.
    pub(crate) settings: Vec<String>,
    pub(crate) login: Login,
    /// What it writes in the worktree for itself, and what is never work.
    pub(crate) caches: Vec<InsidePath>,
    /// It writes no file that git ignores, so neither a plan nor a reason for being blocked.
    pub(crate) skips_ignored: bool,
    /// It has a sandbox of its own, which cannot start in a container.
    pub(crate) own_sandbox: bool,
    /// The flags that apply go at the end of the command, or where it has `{flags}`.
    pub(crate) flags: IndexMap<Capability, Vec<String>>,
    pub(crate) policy: Policy,
    pub(crate) output: Output,
    pub(crate) interactive: Interactive,
    pub(crate) mcp: McpClient,
    /// What `install --agent` writes.
    pub(crate) install: Vec<InstallStep>,
}

/// `[agents.NAME.mcp]`: how it is told of its worker's server, which `sh {mcp}` starts. `flags.mcp` may be enough.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct McpClient {
    /// Stands for `{mcp-config}`, which is empty in a run without a server.
    pub(crate) config: String,
    /// Where the agent looks for `config`, from the top of the worktree, if it cannot be told.
    pub(crate) file: Option<InsidePath>,
    /// Besides the usual ones, in a run with a server.
    pub(crate) env: IndexMap<VariableName, String>,
    /// Runs the command that follows it in the agent's own sandbox. `{flags}` are those of `network` or `offline`.
    pub(crate) sandbox: Vec<String>,
}

/// `[[agents.NAME.install]]`: one of the agent's own files.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct InstallStep {
    /// From the home directory.
    pub(crate) directory: String,
    /// Names another directory in place of that, if it is set.
    pub(crate) variable: String,
    /// In that directory. Of several, the first that exists, or else the last.
    pub(crate) files: Vec<InsidePath>,
    /// JSON or TOML to add to the file. With none, the file is boop's skill.
    pub(crate) settings: String,
}

/// `[agents.NAME.interactive]`: its own terminal interface. With no command here, the usual one gets the terminal.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Interactive {
    pub(crate) command: Vec<String>,
    pub(crate) resume: Vec<String>,
    /// Follows the command and its flags when there is a task or a message.
    pub(crate) prompt: Vec<String>,
    /// Besides the usual ones. An empty value takes one of those away.
    pub(crate) env: IndexMap<VariableName, String>,
    /// In place of `policy.text`, where a person can be asked.
    pub(crate) policy: Option<String>,
    /// Texts by their names, which are written to the directory `{files}` for the session.
    pub(crate) files: IndexMap<InsidePath, String>,
    /// The keys that end its turn, for `send --now`.
    pub(crate) interrupt: String,
    /// The key that has the session, in the JSON that its hooks get.
    pub(crate) session_key: String,
    /// The key that has its last message.
    pub(crate) message_key: String,
}

impl Interactive {
    /// Whether it reports what it is doing.
    pub(crate) fn has_hooks(&self) -> bool {
        let mut texts = self.command.iter().chain(self.env.values()).chain(self.files.values());
        texts.any(|text| text.contains("BOOP_HOOK") || text.contains("{hook"))
    }
}

/// How an agent in a container is logged in: by any variable of `agent.pass-env`, or by one of these files.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Login {
    /// The usual variable for its key. If this is empty, no login is asked for.
    pub(crate) variable: String,
    /// From the home directory. boop only looks whether they exist.
    pub(crate) files: Vec<String>,
}

/// Something that an agent is told through its own flags or policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Capability {
    Model,
    Budget,
    MaxTurns,
    /// In a planning run.
    Plan,
    /// In every other run.
    Work,
    Edit,
    ReadOnly,
    Commit,
    /// Once for each `{path}` of the git directory that a commit writes to.
    CommitPath,
    /// Where the agent may run `{check}`.
    Check,
    /// With the grant `all`. Its flags replace those of `edit`.
    All,
    Network,
    Offline,
    /// Where the worker has a server, which `sh {mcp}` starts.
    Mcp,
    /// Once for each `{command}` that is granted.
    Allow,
    /// Once for each `{command}` in `agent.deny`.
    Deny,
    /// Once for each further way of writing what is denied, as a `{pattern}` with `*` and as a `{regex}`.
    DenyPattern,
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

impl Agent {
    /// The same agent, as it runs in front of a person.
    pub(crate) fn on_a_terminal(mut self) -> Agent {
        let interactive = self.interactive.clone();
        if !interactive.command.is_empty() {
            (self.command, self.resume, self.preamble) = (interactive.command, interactive.resume, false);
            self.env.extend(interactive.env);
            self.env.retain(|_, value| !value.is_empty());
            self.policy.text = interactive.policy.unwrap_or(self.policy.text);
            // These are flags of the mode without a person.
            self.flags.retain(|capability, _| !matches!(capability, Capability::Budget | Capability::MaxTurns));
        }
        self
    }

    /// Whether, on a terminal, its standard input is free for the keyboard.
    pub(crate) fn reads_keys(&self) -> bool {
        let names_prompt = |word: &String| ["{task", "{prompt", "{script"].iter().any(|key| word.contains(key));
        !self.interactive.command.is_empty() || self.command.iter().any(names_prompt)
    }

    pub(crate) fn runs_scripts(&self) -> bool {
        self.command
            .iter()
            .chain(&self.resume)
            .chain(&self.interactive.prompt)
            .any(|word| word.contains("{script}") || word.contains("{script:"))
    }

    pub(crate) fn takes_mcp(&self) -> bool {
        !self.mcp.config.is_empty() || self.understands(Capability::Mcp)
    }

    /// Whether it refuses the commands that it was not granted.
    pub(crate) fn has_command_list(&self) -> bool {
        self.flags.get(&Capability::Allow).is_some_and(|words| !words.is_empty())
            || self.policy.parts.contains_key(&Capability::Allow)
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
