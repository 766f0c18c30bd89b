//! Telling an agent its rights and limits, through its own flags and its own kind of policy.

use std::path::{Path, PathBuf};

use super::rights::{self, Rights};
use crate::config::agent::{Agent, Capability};
use crate::text;
use crate::worktree::placeholders::Placeholders;

/// What one run of an agent is to be told.
pub(super) struct Permissions<'a> {
    pub(super) agent: &'a Agent,
    pub(super) rights: &'a Rights,
    pub(super) is_planning: bool,
    pub(super) worktree: &'a Path,
    pub(super) commit_paths: Vec<PathBuf>,
}

impl Permissions<'_> {
    pub(super) fn policy(&self, values: &Placeholders) -> String {
        let parts = &self.agent.policy.parts;
        text::fill(&self.agent.policy.text, |key| {
            let (capability, part) = parts.iter().find(|(capability, _)| capability.to_string() == key)?;
            Some(self.uses(*capability, values).iter().map(|values| values.fill(part)).collect())
        })
    }

    pub(super) fn flags(&self, values: &Placeholders) -> Vec<String> {
        let mut flags = Vec::new();
        // Both choose the agent's mode, which can be given only once.
        let replaced =
            (self.rights.all && self.agent.flags.contains_key(&Capability::All)).then_some(&Capability::Edit);
        for (capability, words) in self.agent.flags.iter().filter(|(capability, _)| Some(*capability) != replaced) {
            for values in self.uses(*capability, values) {
                flags.extend(words.iter().map(|word| values.fill(word)));
            }
        }
        flags
    }

    /// The values for each time that `capability` applies.
    fn uses(&self, capability: Capability, values: &Placeholders) -> Vec<Placeholders> {
        let rights = self.rights;
        let with_command = |command: &String| values.clone().with("command", command);
        let with_pattern =
            |pattern: &String| values.clone().with("pattern", pattern).with("regex", rights::as_regex(pattern));
        let applies = match capability {
            Capability::Allow => return rights.allowed(self.worktree).iter().map(with_command).collect(),
            Capability::Deny => return rights.deny.iter().map(with_command).collect(),
            Capability::DenyPattern => return rights.denied_patterns().iter().map(with_pattern).collect(),
            Capability::CommitPath => {
                let paths = self.commit_paths.iter().filter(|_| rights.commit);
                return paths.map(|path| values.clone().with_path("path", path)).collect();
            }
            Capability::Model | Capability::Budget | Capability::MaxTurns | Capability::Check | Capability::Mcp => {
                !values.lacks(&format!("{{{capability}}}"))
            }
            Capability::Plan => self.is_planning,
            Capability::Work => !self.is_planning,
            Capability::All => rights.all,
            Capability::Edit => rights.edit,
            Capability::ReadOnly => !rights.edit,
            Capability::Commit => rights.commit,
            Capability::Network => rights.network,
            Capability::Offline => !rights.network,
        };
        Vec::from_iter(applies.then(|| values.clone()))
    }
}
