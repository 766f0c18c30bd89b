//! What an agent may do, as the commands that it is granted and denied.

use std::path::Path;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::check_spellings;
use super::options::AgentOptions;
use crate::config::Config;
use crate::config::agent::{Agent, Grant};
use crate::text;

/// Looking around is part of any work.
const LOOKING: [&str; 9] = ["cd", "pwd", "ls", "cat", "head", "tail", "grep", "wc", "which"];
const LOOKING_WITH_GIT: [&str; 9] =
    ["status", "diff", "log", "show", "blame", "ls-files", "rev-parse", "branch --show-current", "stash list"];
const EDITING: [&str; 4] = ["echo", "diff", "mkdir", "chmod +x"];
/// `git grep` can be told to start any program, so it is not for read-only work.
const EDITING_WITH_GIT: [&str; 2] = ["restore", "grep"];
const COMMITTING: [&str; 4] = ["add", "commit", "mv", "rm"];

/// The ways in which a command that only looks can write after all.
const WRITING: [&str; 2] = ["*>*", "*--output*"];

/// The grants of one job.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Rights {
    pub(super) all: bool,
    pub(super) edit: bool,
    pub(super) commit: bool,
    pub(super) network: bool,
    /// The check, if there is one and the agent may run it.
    pub(super) check: Option<String>,
    /// The single commands in `agent.grants`.
    pub(super) commands: Vec<String>,
    pub(super) deny: Vec<String>,
}

impl Rights {
    pub(super) fn new(config: &Config, options: &AgentOptions) -> Rights {
        let (own, own_check) = (&config.agent.grants, options.check.as_deref());
        let grants = match &options.grant_limit {
            Some(limit) if !limit.contains(&Grant::All) => {
                limit.iter().filter(|grant| own.contains(grant) || own.contains(&Grant::All)).cloned().collect()
            }
            _ => own.clone(),
        };
        let has = |grant| grants.contains(&grant) || grants.contains(&Grant::All);
        let command = |grant: &Grant| if let Grant::Command(command) = grant { Some(command.clone()) } else { None };
        Rights {
            all: has(Grant::All),
            edit: has(Grant::Edit),
            commit: has(Grant::Commit),
            network: has(Grant::Network),
            check: config.land.check(own_check).filter(|_| has(Grant::Check)).map(str::to_owned),
            commands: grants.iter().filter_map(command).collect(),
            deny: config.agent.deny.clone(),
        }
    }

    /// A planner has no business committing, and with `all` nothing would keep it from that.
    pub(super) fn for_planning(self) -> Rights {
        Rights { commit: false, all: false, ..self }
    }

    pub(super) fn read_only(self) -> Rights {
        Rights { all: false, edit: false, commit: false, check: None, commands: Vec::new(), ..self }
    }

    fn git_verbs(&self) -> impl Iterator<Item = &str> {
        let editing = EDITING_WITH_GIT.into_iter().filter(|_| self.edit);
        LOOKING_WITH_GIT.into_iter().chain(editing).chain(COMMITTING.into_iter().filter(|_| self.commit))
    }

    fn programs(&self) -> impl Iterator<Item = &str> {
        LOOKING.into_iter().chain(EDITING.into_iter().filter(|_| self.edit))
    }

    /// The beginnings of the commands that the agent may run in `worktree`. With `all` there is no list.
    pub(super) fn allowed(&self, worktree: &Path) -> IndexSet<String> {
        if self.all {
            return IndexSet::new();
        }
        let here = format!("git -C {}", text::quote(worktree.display()));
        let gits = ["git", "git --no-pager", "git -C .", &here];
        let with_git = self.git_verbs().flat_map(|verb| gits.map(|git| format!("{git} {verb}")));
        let checking = self.check.iter().flat_map(|check| check_spellings::of(check));
        with_git.chain(self.programs().map(str::to_owned)).chain(checking).chain(self.commands.clone()).collect()
    }

    /// Other ways of writing what is denied, with `*` for any text.
    pub(super) fn denied_patterns(&self) -> Vec<String> {
        let verbs = self.deny.iter().filter_map(|command| command.strip_prefix("git "));
        let with_options = verbs.flat_map(|verb| {
            ["-C *", "-c *", "--no-pager"]
                .map(|option| [format!("git {option} {verb}"), format!("git {option} {verb} *")])
        });
        with_options.flatten().chain(WRITING.into_iter().filter(|_| !self.edit).map(str::to_owned)).collect()
    }

    /// The preamble's lines about what `agent` may do.
    pub(super) fn describe(&self, agent: &Agent) -> String {
        let mut lines = vec![match (self.edit, self.commit) {
            (false, _) => "You can only read: change no file, and give your findings in your last message.".to_owned(),
            (true, true) => "Commit your work when it is finished. Do not push it, and do not merge it.".to_owned(),
            (true, false) => "Leave your work uncommitted. It is committed for you.".to_owned(),
        }];
        if let Some(check) = &self.check {
            lines.push(format!("Your work lands only if this check passes, so run it before you finish: {check}"));
        }
        if agent.has_command_list() && !self.all {
            let git = format!("git ({})", self.git_verbs().collect::<Vec<_>>().join(", "));
            let others = self.commands.iter().map(String::as_str).chain(self.check.as_ref().map(|_| "the check"));
            let granted: Vec<_> = self.programs().chain([git.as_str()]).chain(others).collect();
            lines.push(format!("You may run {}. Other commands are refused; do without them.", granted.join(", ")));
        }
        if !self.deny.is_empty() {
            lines.push(format!("Never run: {}", self.deny.join(", ")));
        }
        lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
    }
}

/// A pattern as a regular expression that matches it within a JSON string.
pub(super) fn as_regex(pattern: &str) -> String {
    let piece = |letter: char| match letter {
        '*' => r#"(\\.|[^"\\])*"#.to_owned(),
        _ if r"\.+?()|[]{}^$".contains(letter) => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    pattern.chars().map(piece).collect()
}
