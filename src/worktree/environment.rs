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
    "BOOP_STATE",
    "BOOP_COMMIT",
];

const GIT_SETTINGS: &str = "GIT_CONFIG_PARAMETERS";

/// Variables for one child, in the order in which they are set.
#[derive(Debug, Clone)]
pub(crate) struct Environment(Vec<(String, OsString)>);

impl Environment {
    pub(crate) fn of_repository(repo: &Repo) -> Environment {
        let environment = Environment(Vec::new()).with("BOOP_MAIN", repo.main_or_root());
        let Some(setting) = repo.reftable_lock_timeout() else { return environment };
        // The variable of `git -c`. Some agents strip `GIT_CONFIG_KEY_0` as a secret, and git then refuses to run.
        let mut settings = OsString::from(format!("'{setting}'"));
        if let Some(inherited) = std::env::var_os(GIT_SETTINGS).filter(|inherited| !inherited.is_empty()) {
            settings.extend([" ".into(), inherited]);
        }
        environment.with(GIT_SETTINGS, settings)
    }

    pub(crate) fn of_worktree(repo: &Repo, worktree: &Worktree) -> Environment {
        let mut environment = Environment::of_repository(repo);
        environment.0.extend(Redirection::to(repo, &worktree.path).variables);
        environment.0.extend(worktree.variables().into_iter().map(|(key, value)| (key, value.into())));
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
        self.0.push((key.to_owned(), value.into()));
        self
    }

    /// Cargo goes by file times. In a target directory that others share, it would take their build for this worktree's.
    pub(crate) fn with_own_cargo_target(self, worktree: &Worktree) -> Environment {
        let value = |name: &str| {
            self.0.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.clone()).or(std::env::var_os(name))
        };
        let Some(shared) = inherited::shared_cargo_target(&worktree.path, value) else { return self };
        let key = text::digest(worktree.path.as_os_str().as_encoded_bytes());
        self.with("CARGO_TARGET_DIR", shared.join(format!("boop-{}", &key[..12])))
    }

    /// Lets `stop` and removal find the command's processes later.
    pub(crate) fn marked(self, worktree: &Worktree) -> Environment {
        self.with(crate::process::family::MARK, &worktree.id)
    }

    pub(crate) fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for name in PER_WORKTREE {
            command.env_remove(name);
        }
        command.envs(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// Whether the variable only says which worktree, worker or command a process belongs to.
pub(crate) fn is_boops_own(name: &str) -> bool {
    let others = ["BOOP_MAIN", "BOOP_MODEL", "BOOP_CALLERS", "BOOP_CALLER_THREADS", crate::process::family::MARK];
    PER_WORKTREE.contains(&name) || others.contains(&name) || name == crate::process::gits::STARTER
}
