//! Asking a container engine, and ending containers. They are its children, so no signal of boop's reaches them for sure.

use std::io::{self, Seek};
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cancel::Cancel;
use super::child;
use crate::error::{Result, bail};
use crate::files;

/// An engine that has hung must not hold up `stop` for ever.
const PATIENCE: Duration = Duration::from_secs(60);

/// A program that runs containers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Engine {
    Docker,
    Podman,
}

crate::text::display_as_serialized!(Engine);

impl Engine {
    /// The label of the containers that work in the worktree with this id.
    pub(crate) fn label(worktree_id: &str) -> String {
        format!("boop.worktree={worktree_id}")
    }

    /// The output of a command. If that fails, the error is the last thing that the engine said.
    pub(crate) fn ask(self, arguments: &[&str]) -> Result<String> {
        let (mut output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = child::command(self.to_string(), Path::new("/"));
        command.args(arguments).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        // A cancelled call must still end its containers.
        match child::run_within(child::leave_terminal(&mut command), PATIENCE, &Cancel::default())? {
            Some(status) if status.success() => Ok(output.rewind().and_then(|()| io::read_to_string(output))?),
            Some(_) => bail!("{}", files::tail(&errors, 3)?.trim()),
            None => bail!("{self} gave no answer within {}", humantime::format_duration(PATIENCE)),
        }
    }

    pub(crate) fn is_running(self, worktree_id: &str) -> bool {
        self.containers(worktree_id, "--all=false").is_ok_and(|ids| !ids.is_empty())
    }

    fn containers(self, worktree_id: &str, which: &str) -> Result<Vec<String>> {
        let filter = format!("label={}", Engine::label(worktree_id));
        Ok(self.ask(&["ps", "--quiet", which, "--filter", &filter])?.lines().map(str::to_owned).collect())
    }

    /// Kills and removes the worktree's containers. Gives how many there were.
    pub(crate) fn remove_containers(self, worktree_id: &str) -> Result<usize> {
        let ids = self.containers(worktree_id, "--all")?;
        if ids.is_empty() {
            return Ok(0);
        }
        let mut arguments = vec!["rm", "--force", "--volumes"];
        if self == Engine::Podman {
            arguments.push("--time=0");
        }
        arguments.extend(ids.iter().map(String::as_str));
        // It also fails for a container that is just removing itself.
        match self.ask(&arguments) {
            Err(error) if !self.containers(worktree_id, "--all=false")?.is_empty() => Err(error),
            _ => Ok(ids.len()),
        }
    }
}
