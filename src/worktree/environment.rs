//! The variables that agents, hooks and checks get.

use std::ffi::OsString;
use std::process::Command;

use super::inherited::{self, Redirection};
use super::managed_files;
use crate::git::Repo;
use crate::store::{Record, Worktree};
use crate::text;

/// A boop that an agent or a hook started must not hand its own worktree's values on.
const PER_WORKTREE: &[&str] = &[
    "BOOP_NAME",
    "BOOP_WORKTREE",
    "BOOP_BRANCH",
    "BOOP_TARGET",
    "BOOP_OFFSET",
    "BOOP_TASK_FILE",
    "BOOP_PHASE",
    "BOOP_PLAN_FILE",
    "BOOP_BLOCKED_FILE",
    "BOOP_PROPOSALS_DIR",
    "BOOP_STATE",
    "BOOP_COMMIT",
    "BOOP_EVENT",
    "BOOP_MESSAGE",
    "BOOP_HOOK",
];

const GIT_SETTINGS: &str = "GIT_CONFIG_PARAMETERS";

/// Variables for one child, in the order in which they are set.
#[derive(Debug, Clone, Default)]
pub(crate) struct Environment {
    removed: Vec<String>,
    /// These lead to the tools of this machine, so a container gets none of them.
    of_host: Vec<(String, OsString)>,
    variables: Vec<(String, OsString)>,
}

impl Environment {
    pub(crate) fn of_repository(repo: &Repo) -> Environment {
        let environment = Environment::default().with("BOOP_MAIN", repo.main_or_root());
        repo.reftable_lock_timeout().into_iter().fold(environment, Environment::with_git_setting)
    }

    /// Adds `KEY=VALUE` as `git -c` does. Some agents strip `GIT_CONFIG_KEY_0` as a secret, and git then refuses to run.
    pub(super) fn with_git_setting(self, setting: &str) -> Environment {
        let mut settings = OsString::from(format!("'{}'", setting.replace('\'', r"'\''")));
        if let Some(others) = self.value(GIT_SETTINGS).filter(|others| !others.is_empty()) {
            settings.extend([" ".into(), others]);
        }
        self.with(GIT_SETTINGS, settings)
    }

    pub(crate) fn of_worktree(repo: &Repo, worktree: &Worktree) -> Environment {
        let mut environment = Environment::of_repository(repo);
        environment.of_host.extend(Redirection::to(repo, &worktree.path).variables);
        environment.variables.extend(worktree.variables().into_iter().map(|(key, value)| (key, value.into())));
        environment
            .with("BOOP_NAME", worktree.name.as_str())
            .with("BOOP_WORKTREE", &worktree.path)
            .with("BOOP_OFFSET", worktree.offset.to_string())
    }

    pub(crate) fn of(repo: &Repo, record: &Record) -> Environment {
        let environment = Environment::of_worktree(repo, &record.worktree)
            .with("BOOP_BRANCH", record.branch.as_str())
            .with("BOOP_TARGET", record.target.as_str());
        if record.task.is_some() {
            environment.with("BOOP_TASK_FILE", record.worktree.path.join(managed_files::TASK))
        } else {
            environment
        }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<OsString>) -> Environment {
        self.variables.push((key.to_owned(), value.into()));
        self
    }

    /// Keeps the child from inheriting a variable.
    pub(crate) fn without(mut self, key: &str) -> Environment {
        self.removed.push(key.to_owned());
        self
    }

    fn value(&self, name: &str) -> Option<OsString> {
        let set = self.of_host.iter().chain(&self.variables).rfind(|(key, _)| key == name);
        set.map(|(_, value)| value.clone()).or(std::env::var_os(name))
    }

    /// The variables that mean the same in a container.
    pub(super) fn portable_names(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|(key, _)| key.as_str())
    }

    /// Cargo goes by file times. In a target directory that others share, it would take their build for this worktree's.
    pub(crate) fn with_own_cargo_target(mut self, worktree: &Worktree) -> Environment {
        const TARGET: &str = "CARGO_TARGET_DIR";
        let Some(shared) = inherited::shared_cargo_target(&worktree.path, |name| self.value(name)) else { return self };
        let key = text::digest(worktree.path.as_os_str().as_encoded_bytes());
        self.variables.retain(|(name, _)| name != TARGET);
        self.of_host.push((TARGET.to_owned(), shared.join(format!("boop-{}", &key[..12])).into()));
        self
    }

    /// Lets `stop` and removal find the command's processes later.
    pub(crate) fn marked(self, worktree: &Worktree) -> Environment {
        self.with(crate::process::family::MARK, &worktree.id)
    }

    pub(crate) fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for name in PER_WORKTREE.iter().copied().chain(self.removed.iter().map(String::as_str)) {
            command.env_remove(name);
        }
        command.envs(self.of_host.iter().chain(&self.variables).map(|(key, value)| (key, value)))
    }
}

/// Whether the variable only says which worktree, worker or command a process belongs to.
pub(crate) fn is_boops_own(name: &str) -> bool {
    let others = ["BOOP_MAIN", "BOOP_MODEL", "BOOP_CALLERS", "BOOP_CALLER_THREADS", crate::process::family::MARK];
    PER_WORKTREE.contains(&name) || others.contains(&name) || name == crate::process::gits::STARTER
}
