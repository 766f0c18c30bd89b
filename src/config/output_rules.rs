//! `[agents.NAME.output]`: how to read what an agent prints.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What to read from the lines that an agent prints.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Output {
    pub(crate) session: Vec<Rule>,
    /// In US dollars. Added up.
    pub(crate) cost: Vec<Rule>,
    /// Added up.
    pub(crate) tokens: Vec<Rule>,
    pub(crate) failure: Vec<Rule>,
    pub(crate) limit: Vec<Rule>,
    /// When a usage limit ends, in seconds since 1970.
    pub(crate) resets: Vec<Rule>,
    /// A call that the agent was not allowed to make.
    pub(crate) denied: Vec<Rule>,
    /// The agent is about to repeat a request by itself.
    pub(crate) retry: Vec<Rule>,
    /// The proper end of a turn. A run that works and then exits without one was cut short.
    pub(crate) end: Vec<Rule>,
    /// Words that make a failure a usage limit.
    pub(crate) limit_text: Vec<String>,
    /// Words that make a failure one that may pass in a moment.
    pub(crate) overload_text: Vec<String>,
    /// Words that say that the session to continue is gone.
    pub(crate) lost_session_text: Vec<String>,
    /// What `logs` shows. A rule with no prefix is for the model's own words.
    pub(crate) show: Vec<Rule>,
}

impl Output {
    /// Whether there is anything to learn from the output.
    pub(crate) fn is_read(&self) -> bool {
        let Output { session, cost, tokens, failure, limit, denied, end, show, .. } = self;
        [session, cost, tokens, failure, limit, denied, end, show].iter().any(|rules| !rules.is_empty())
            || [&self.limit_text, &self.overload_text, &self.lost_session_text].iter().any(|words| !words.is_empty())
    }
}

/// Picks values out of one line. A path is keys with dots between them; `*` is every item of a list or an object, and `.` is a whole line that is not JSON.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    /// The value that each path must have.
    #[serde(default)]
    pub(crate) when: IndexMap<String, serde_json::Value>,
    /// The text that each path's value must hold. With a `^` before it, the value must begin so.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) contains: IndexMap<String, String>,
    pub(crate) get: String,
    /// Takes only what follows these words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<String>,
    #[serde(default)]
    pub(crate) prefix: String,
    /// The text comes in pieces, which run on without a line break.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) pieces: bool,
    /// The number is for the whole session so far, its earlier runs included.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) total: bool,
}
