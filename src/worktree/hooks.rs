//! Running a hook while the user waits.

use std::io;
use std::path::Path;
use std::process::Command;

use super::environment::Environment;
use super::runner::{Guest, Runner};
use super::secrets::Secrets;
use crate::config::Hook;
use crate::error::{Kind, Result, bail};
use crate::git::Checkout;
use crate::store::Record;
use crate::workspace::Workspace;
use crate::{files, process};

/// Runs the hook, if one is configured. Its output goes to stderr, or with `-q` into the error.
pub(crate) fn run(workspace: &Workspace, hook: Hook, directory: &Path, environment: &Environment) -> Result<()> {
    let Some(line) = workspace.config.hooks.line(hook) else { return Ok(()) };
    run_command(workspace, hook, environment.apply(&mut process::shell(line, directory)), &Secrets::default())
}

/// Like [`run`], for a hook that belongs to one worktree, whose secrets stay out of the error.
pub(crate) fn run_in(
    workspace: &Workspace,
    hook: Hook,
    runner: &Runner,
    record: &Record,
    checkout: &Checkout,
) -> Result<()> {
    let Some(line) = workspace.config.hooks.line(hook) else { return Ok(()) };
    let (repo, worktree) = (&workspace.repo, &record.worktree);
    let environment = Environment::of(repo, record).marked(worktree);
    let mut command = runner.shell(line, environment, &Guest::new(repo, worktree, checkout))?;
    let ran = run_command(workspace, hook, &mut command, &Secrets::of(workspace, worktree));
    ran.and(runner.clear_up(worktree))
}

fn run_command(workspace: &Workspace, hook: Hook, command: &mut Command, secrets: &Secrets) -> Result<()> {
    let line = workspace.config.hooks.line(hook).unwrap_or_default();
    workspace.reporter.progress(format!("running the {hook} hook: {line}"));
    let output = tempfile::tempfile()?;
    if workspace.reporter.shows_progress() {
        command.stdout(io::stderr());
    } else {
        command.stdout(output.try_clone()?).stderr(output.try_clone()?);
    }
    let status = process::run(command, &workspace.cancel)?;
    if !status.success() {
        let message = format!(
            "the {hook} hook failed with exit code {}\n{}",
            process::exit_code(status),
            secrets.mask(&files::tail(&output, 10)?)
        );
        bail!(
            Kind::Failed
                .because(message.trim_end())
                .hint(format!("fix what it reports, or change hooks.{hook}, and run this again"))
        );
    }
    Ok(())
}
