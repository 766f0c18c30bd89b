//! Running a hook while the user waits.

use std::io;
use std::path::Path;

use super::environment::Environment;
use crate::config::Hook;
use crate::error::{Kind, Result, bail};
use crate::workspace::Workspace;
use crate::{files, process};

/// Runs the hook, if one is configured. Its output goes to stderr, or with `-q` into the error.
pub(crate) fn run(workspace: &Workspace, hook: Hook, directory: &Path, environment: &Environment) -> Result<()> {
    let Some(line) = workspace.config.hooks.line(hook) else { return Ok(()) };
    workspace.reporter.progress(format!("running the {hook} hook: {line}"));
    let mut command = process::shell(line, directory);
    let output = tempfile::tempfile()?;
    if workspace.reporter.shows_progress() {
        command.stdout(io::stderr());
    } else {
        command.stdout(output.try_clone()?).stderr(output.try_clone()?);
    }
    let status = process::run(environment.apply(&mut command), &workspace.cancel)?;
    if !status.success() {
        let message = format!(
            "the {hook} hook failed with exit code {}\n{}",
            process::exit_code(status),
            files::tail(&output, 10)?
        );
        bail!(
            Kind::Failed
                .because(message.trim_end())
                .hint(format!("fix what it reports, or change hooks.{hook}, and run this again"))
        );
    }
    Ok(())
}
