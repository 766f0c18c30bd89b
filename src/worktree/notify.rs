//! `hooks.notify`: telling a person who is not looking.

use std::time::Duration;

use serde::Serialize;

use super::environment::Environment;
use crate::config::{Hook, Hooks};
use crate::error::{Result, bail};
use crate::git::Repo;
use crate::{files, process, text};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_MESSAGE_COLUMNS: usize = 400;

/// The value of `BOOP_EVENT`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum NotifyEvent {
    Blocked,
    Failed,
    Limited,
    Silent,
    /// An interactive agent waits for the person.
    Waiting,
    /// The queue did not land it.
    Rejected,
    NeedsApproval,
    RunEnded,
}

text::display_as_serialized!(NotifyEvent);

/// Runs the hook, if there is one. Its failure is only a warning.
pub(crate) fn send(repo: &Repo, hooks: &Hooks, event: NotifyEvent, name: &str, message: &str) {
    let Some(line) = hooks.line(Hook::Notify) else { return };
    let first_line = text::printable(message.lines().next().unwrap_or_default());
    let environment = Environment::of_repository(repo)
        .with("BOOP_EVENT", event.to_string())
        .with("BOOP_NAME", name)
        .with("BOOP_MESSAGE", text::shortened(&first_line, MAX_MESSAGE_COLUMNS));
    let run = || -> Result<()> {
        let (mut command, output) = (process::shell(line, repo.main_or_root()), tempfile::tempfile()?);
        environment.apply(&mut command).stdout(output.try_clone()?).stderr(output.try_clone()?);
        match process::run_within(&mut command, TIMEOUT, &repo.cancel)? {
            Some(status) if status.success() => Ok(()),
            Some(_) => bail!("the notify hook failed: {}", files::tail(&output, 1)?),
            None => bail!("the notify hook was ended after {}", humantime::format_duration(TIMEOUT)),
        }
    };
    repo.reporter.warn_once_on_error(run());
}
