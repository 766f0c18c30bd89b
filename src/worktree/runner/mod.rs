//! The one way to run an agent, `setup` or the check in a worktree: as it is, under a wrapper, or in a container.

mod container;
mod guest;
mod mounts;

use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::environment::Environment;
use crate::config::agent::{Sandbox, SandboxChoice};
use crate::config::{Config, TrustScope};
use crate::error::{Context, Kind, Result, bail};
use crate::process::{self, Engine};
use crate::store::Worktree;
use crate::workspace::Workspace;
use crate::{files, text};
use container::Container;
pub(crate) use guest::Guest;

/// What stands between boop and a program that it runs.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Runner {
    Process,
    Wrapper(Sandbox),
    Container(Container),
}

impl Runner {
    /// That of `agent.sandbox`. One that could not start is refused.
    pub(crate) fn for_agents(workspace: &Workspace) -> Result<Runner> {
        let sandbox = find_sandbox(&workspace.config)?;
        match (sandbox.command.first(), sandbox.engine) {
            (Some(program), _) if !is_installed(program, workspace.repo.main_or_root()) => {
                let program = text::printable(program);
                let message = format!("the sandbox is not installed: `{program}` is not an executable on PATH");
                bail!(Kind::NotFound.because(message).hint("install it, or change agent.sandbox"))
            }
            (Some(_), _) => Ok(Runner::Wrapper(sandbox)),
            (None, Some(engine)) => Container::new(&workspace.config, engine, &sandbox).map(Runner::Container),
            (None, None) => Ok(Runner::Process),
        }
    }

    /// The one for `setup` and the check, which run an agent's code.
    pub(crate) fn for_shell_lines(workspace: &Workspace) -> Result<Runner> {
        workspace.config.require_trust(TrustScope::Shell)?;
        if !workspace.config.land.sandbox {
            return Ok(Runner::Process);
        }
        workspace.config.require_trust(TrustScope::Sandbox)?;
        match Runner::for_agents(workspace)? {
            Runner::Process => bail!(
                Kind::Config
                    .because("land.sandbox is on, and there is no sandbox")
                    .hint("set agent.sandbox to bubblewrap, docker or podman")
            ),
            runner => Ok(runner),
        }
    }

    /// Whether what it runs is found on this machine's PATH. A wrapper that is not told the path has programs of its own.
    pub(crate) fn runs_local_programs(&self) -> bool {
        match self {
            Runner::Process => true,
            Runner::Wrapper(sandbox) => sandbox.command.iter().any(|word| word.contains("{program}")),
            Runner::Container(_) => false,
        }
    }

    /// Whether a named pipe leads out of it. Elsewhere than on Linux, a container is in a virtual machine.
    pub(crate) fn shares_pipes(&self) -> bool {
        self.runs_local_programs() || (self.engine().is_some() && cfg!(target_os = "linux"))
    }

    /// Refuses a container whose image lacks git or `program`.
    pub(crate) fn require_in_image(&self, program: &str) -> Result<()> {
        match self {
            // A path may lead into the worktree, which is not there yet.
            Runner::Container(container) if program.contains(['/', '{']) => container.require_programs(&["git"]),
            Runner::Container(container) => container.require_programs(&["git", program]),
            Runner::Process | Runner::Wrapper(_) => Ok(()),
        }
    }

    /// What it is, if no other sandbox can start inside it.
    pub(crate) fn without_nesting(&self) -> Option<&'static str> {
        match self {
            Runner::Container(_) => Some("a container"),
            // Root needs a capability to stay root in a new user namespace.
            Runner::Wrapper(sandbox)
                if sandbox.command.contains(&"--cap-drop".into()) && sandbox.command[0] == "bwrap" =>
            {
                rustix::process::geteuid().is_root().then_some("bubblewrap as root")
            }
            Runner::Process | Runner::Wrapper(_) => None,
        }
    }

    pub(crate) fn engine(&self) -> Option<Engine> {
        if let Runner::Container(container) = self { Some(container.engine) } else { None }
    }

    pub(crate) fn command(&self, words: &[String], mut environment: Environment, guest: &Guest) -> Result<Command> {
        let program = words.first().context("the command is empty")?;
        let mut before = match self {
            Runner::Process => Vec::new(),
            Runner::Wrapper(sandbox) => wrapper_words(sandbox, program, guest)?,
            Runner::Container(container) => container.words(guest, &mut environment)?,
        };
        if let Some(sandbox) = before.first_mut() {
            *sandbox = on_own_path(sandbox);
        }
        let words = [&before, words].concat();
        let mut command = process::command(&words[0], &guest.checkout.path);
        environment.apply(command.args(&words[1..]));
        Ok(command)
    }

    pub(crate) fn shell(&self, line: &str, environment: Environment, guest: &Guest) -> Result<Command> {
        self.command(&[process::SHELL, "-c", line].map(str::to_owned), environment, guest)
    }

    /// Ends what outlives the processes of a command. Call it once those are gone, however they ended.
    pub(crate) fn clear_up(&self, worktree: &Worktree) -> Result<()> {
        self.engine().map_or(Ok(()), |engine| end_containers(engine, worktree).map(drop))
    }
}

/// Gives how many there were.
pub(crate) fn end_containers(engine: Engine, worktree: &Worktree) -> Result<usize> {
    let removed = engine.remove_containers(&worktree.id);
    removed.with_context(|| format!("a {engine} container of {} may still be running", worktree.name))
}

/// The program as boop itself finds it. A worktree's PATH may lead to files that its agent has written.
pub(crate) fn on_own_path(program: &str) -> String {
    let found = which::which_global(program).ok().filter(|_| !program.contains('/'));
    found.map_or(program.to_owned(), |path| path.display().to_string())
}

/// A path with a placeholder is known only once the worktree is, and counts as installed.
pub(crate) fn is_installed(program: &str, main: &Path) -> bool {
    program.contains('{') || which::which_in(program, std::env::var_os("PATH"), main).is_ok()
}

fn find_sandbox(config: &Config) -> Result<Sandbox> {
    match &config.agent.sandbox {
        Some(SandboxChoice::Command(command)) => Ok(Sandbox { command: command.clone(), ..Sandbox::default() }),
        Some(SandboxChoice::Named(name)) if !name.is_empty() => {
            let known = &config.catalog()?.sandboxes;
            let message = format!("agent.sandbox names '{}', which is not defined", text::printable(name));
            let hint = format!("the sandboxes are {}", text::list(known.keys()));
            Ok(known.get(name).cloned().ok_or(Kind::Config.because(message).hint(hint))?)
        }
        _ => Ok(Sandbox::default()),
    }
}

fn wrapper_words(sandbox: &Sandbox, program: &str, guest: &Guest) -> Result<Vec<String>> {
    let program = which::which(program).map_or(program.into(), |path| files::resolve(&path));
    let values = guest.placeholders.clone().with_path("program", program);
    let each_path =
        guest.prepare_mounts(&sandbox.state)?.into_iter().map(|path| values.clone().with_path("path", path));
    let writable: Vec<_> =
        each_path.flat_map(|values| sandbox.writable.iter().map(move |word| values.fill(word))).collect();
    Ok(values.fill_all(&sandbox.command, "{writable}", &writable))
}
