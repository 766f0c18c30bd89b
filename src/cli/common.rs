//! The flags that several verbs share, and the call that they describe.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::ColorChoice;

use super::output::Terminal;
use crate::branch::base::BaseOptions;
use crate::call::Call;
use crate::config::Dollars;
use crate::config::agent::OnLimit;
use crate::error::{Context, Error, Kind, Result, bail};
use crate::process::{Cancel, Program};
use crate::reporter::Reporter;
use crate::worker::{AgentOptions, MAX_TASK_BYTES};
use crate::{files, text};

/// The flags of every verb.
#[derive(clap::Args)]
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
    #[arg(skip)]
    terminal: OnceLock<Arc<Terminal>>,
}

impl Common {
    pub(super) fn terminal(&self) -> &Arc<Terminal> {
        self.terminal.get_or_init(|| Arc::new(Terminal::new(self.quiet && !self.verbose, self.json)))
    }

    pub(super) fn has_colour(&self) -> bool {
        anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never
    }

    /// Whether the user says yes. With nobody at a terminal, that is no.
    pub(super) fn ask(&self, question: &str) -> Result<bool> {
        let mut answer = String::new();
        if io::stdin().is_terminal() && io::stderr().is_terminal() && !self.json {
            write!(io::stderr(), "{question} [y/N] ")?;
            io::stdin().read_line(&mut answer)?;
        }
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    pub(super) fn call(&self) -> Result<Call> {
        self.call_in(self.directory.as_deref())
    }

    /// Like [`Common::call`], with `directory` in place of `-C`.
    pub(super) fn call_in(&self, directory: Option<&Path>) -> Result<Call> {
        Ok(Call {
            directory: Common::resolve(directory)?,
            inherits_repository: directory.is_none(),
            reporter: Reporter::new(self.terminal().clone()),
            cancel: Cancel::on_signals(),
            program: Program::This,
        })
    }

    /// Where the user stands.
    fn resolve(given: Option<&Path>) -> Result<PathBuf> {
        let current = || -> Result<PathBuf> {
            let current = env::current_dir().context("the current directory is gone")?;
            // Git runs a `!` alias from the top of the worktree.
            let below = env::var_os("GIT_PREFIX")
                .filter(|_| files::exists(&current.join(".git")))
                .map(|prefix| current.join(prefix));
            Ok(below.filter(|below| below.is_dir()).unwrap_or(current))
        };
        let directory = match given {
            Some(given) if given.is_absolute() => given.to_owned(),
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
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).map_err(|error| format!("{error}; write it as 90s, 20m or 2h"))
}

/// The flag of every verb that changes something.
#[derive(clap::Args)]
pub(super) struct DryRun {
    /// Say what would happen, and change nothing
    #[arg(short = 'n', long)]
    pub(super) dry_run: bool,
}

/// The flags of the verbs that start workers.
#[derive(clap::Args)]
pub(super) struct AgentFlags {
    // Not a doc comment, in which rustdoc would take the brackets for a link.
    #[arg(long, value_name = "NAME", help = "A preset, or a table under [agents]; `shell` runs the task as a script")]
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
    /// End a worker as failed that has printed nothing and changed no file for this long
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    idle: Option<Duration>,
    /// The most answers of the model in one run, where the agent can enforce that
    #[arg(long, value_name = "N")]
    max_turns: Option<NonZeroU32>,
    /// At a usage limit, end as limited, or wait until it has passed
    #[arg(long, value_name = "ACTION")]
    on_limit: Option<OnLimit>,
}

impl AgentFlags {
    pub(super) fn options(self) -> AgentOptions {
        let AgentFlags { agent, model, budget, timeout, idle, max_turns, on_limit } = self;
        AgentOptions { agent, model, budget, timeout, idle, max_turns, on_limit, ..AgentOptions::default() }
    }
}

/// The flags of the verbs that make worktrees.
#[derive(clap::Args)]
pub(super) struct BaseFlags {
    /// The branch or worktree to start from and land on; origin/BRANCH insists on the remote's
    #[arg(long, value_name = "BRANCH")]
    pub(super) base: Option<String>,
    /// Do not contact the remote
    #[arg(long)]
    no_fetch: bool,
}

impl BaseFlags {
    pub(super) fn options(self) -> BaseOptions {
        BaseOptions { branch: self.base, offline: self.no_fetch }
    }
}

/// The flag of the verbs that check a pull request out.
#[derive(clap::Args)]
pub(super) struct ForkFlag {
    /// Let hooks, checks and agents run on a pull request from a fork
    #[arg(long)]
    trust_fork: bool,
}

impl ForkFlag {
    pub(super) fn confirm(&self, common: &Common, question: &str) -> Result<bool> {
        Ok(self.trust_fork || common.ask(question)?)
    }
}

/// Parses a value that may be absent. A bad one is invalid input, with exit code 1, and not a bad flag.
pub(super) fn parse_if_given<T: FromStr<Err = Error>>(word: Option<String>) -> Result<Option<T>> {
    word.as_deref().map(str::parse).transpose()
}

/// The text itself, or for `-` what standard input has.
pub(super) fn read_text(given: String) -> Result<String> {
    if given != "-" {
        return Ok(given);
    }
    let content = files::read_opened(io::stdin(), "standard input".as_ref(), MAX_TASK_BYTES, Kind::InvalidInput)?;
    let text = String::from_utf8(text::unix_text(&content));
    Ok(text.map_err(|_| Kind::InvalidInput.because("standard input is not UTF-8").hint("save it as UTF-8"))?)
}
