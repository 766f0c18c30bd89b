//! The flags that several verbs share, and opening the project that they name.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ColorChoice;

use crate::branch::base::Network;
use crate::config::{Config, Dollars, Flags};
use crate::error::{Context, Kind, Result, bail};
use crate::git::Repo;
use crate::store::{Name, Store};
use crate::workspace::Workspace;
use crate::{files, notice, recovery};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Common options")]
pub(super) struct Common {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub(super) directory: Option<PathBuf>,
    /// Print one JSON object, whatever the exit code
    #[arg(long, global = true)]
    pub(super) json: bool,
    /// Print only what was asked for, warnings and errors
    #[arg(short, long, global = true)]
    pub(super) quiet: bool,
    /// Show the git commands
    #[arg(short, long, global = true)]
    pub(super) verbose: bool,
    /// Use colour: auto, always or never
    #[arg(long, global = true, value_name = "WHEN", num_args = 0..=1, default_value = "auto", default_missing_value = "always")]
    #[arg(hide_possible_values = true, hide_default_value = true)]
    pub(super) color: ColorChoice,
}

impl Common {
    /// Where the user stands.
    pub(super) fn directory(&self) -> Result<PathBuf> {
        let current = || -> Result<PathBuf> {
            let current = env::current_dir().context("the current directory is gone")?;
            // Git runs a `!` alias from the top of the worktree.
            let below = env::var_os("GIT_PREFIX")
                .filter(|_| files::exists(&current.join(".git")))
                .map(|prefix| current.join(prefix));
            Ok(below.filter(|below| below.is_dir()).unwrap_or(current))
        };
        let directory = match &self.directory {
            Some(given) if given.is_absolute() => given.clone(),
            Some(given) => current()?.join(given),
            None => current()?,
        };
        if !directory.is_dir() {
            bail!(
                Kind::NotFound
                    .because(format!("there is no directory {}", directory.display()))
                    .hint("-C takes a directory of a git repository")
            );
        }
        Ok(files::resolve(&directory))
    }

    pub(super) fn repo(&self) -> Result<(Repo, PathBuf)> {
        let directory = self.directory()?;
        let inherits = self.directory.is_none();
        // With GIT_DIR set, git takes the current directory for the top of the worktree.
        let start = if inherits { env::current_dir()? } else { directory.clone() };
        Ok((Repo::discover(Path::new(&start), inherits)?, directory))
    }

    /// Opens the project, and settles whatever a killed command left.
    pub(super) fn open(&self, flags: Flags) -> Result<Workspace> {
        Ok(self.open_and_recover(flags)?.0)
    }

    /// Also gives whether an interrupted landing or removal was taken back just now.
    pub(super) fn open_and_recover(&self, flags: Flags) -> Result<(Workspace, bool)> {
        let (repo, directory) = self.repo()?;
        let workspace = Workspace::open(repo, directory, flags)?;
        let has_taken_back = recovery::recover(&workspace);
        Ok((workspace, has_taken_back))
    }

    /// For a verb that uses no setting. A typo in the configuration must not keep an agent running.
    pub(super) fn open_despite_settings(&self) -> Result<Workspace> {
        match self.open(Flags::default()) {
            Err(error) if Kind::of(&error) == Kind::Config => {
                notice::warn(format!("{error:#}"));
                let (repo, directory) = self.repo()?;
                let store = Store::at(repo.common_dir());
                Config::without_files(&repo, &store).map(|config| Workspace::new(repo, store, config, directory))
            }
            opened => opened,
        }
    }
}

pub(super) fn names(words: &[String]) -> Result<Vec<Name>> {
    words.iter().map(|word| word.parse()).collect()
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).map_err(|error| format!("{error}; write it as 90s, 20m or 2h"))
}

#[derive(clap::Args)]
pub(super) struct DryRun {
    /// Say what would happen, and change nothing
    #[arg(short = 'n', long)]
    pub(super) dry_run: bool,
}

#[derive(clap::Args)]
pub(super) struct AgentFlags {
    /// A preset, or a table under [agents]; `shell` runs the task as a script
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The model that the agent uses
    #[arg(long)]
    pub(super) model: Option<String>,
    /// The most that each task may cost, in US dollars, across resumes
    #[arg(long, value_name = "USD")]
    budget: Option<Dollars>,
    /// End a worker as failed after this long, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
}

impl AgentFlags {
    pub(super) fn add_to(&self, flags: Flags) -> Flags {
        flags
            .with("agent.use", self.agent.clone())
            .with("agent.model", self.model.clone())
            .with("agent.budget", self.budget.map(|budget| budget.0))
            .with("agent.timeout", self.timeout.map(|limit| humantime::format_duration(limit).to_string()))
    }
}

#[derive(clap::Args)]
pub(super) struct BaseFlags {
    /// The branch to start from and land on; origin/BRANCH insists on the remote's
    #[arg(long, value_name = "BRANCH")]
    pub(super) base: Option<String>,
    /// Do not contact the remote
    #[arg(long)]
    no_fetch: bool,
}

impl BaseFlags {
    pub(super) fn add_to(&self, flags: Flags) -> Flags {
        flags.with("base", self.base.clone())
    }

    pub(super) fn network(&self, dry_run: bool) -> Network {
        match (self.no_fetch, dry_run) {
            (true, _) => Network::Offline,
            (false, true) => Network::Look,
            (false, false) => Network::Fetch,
        }
    }
}
