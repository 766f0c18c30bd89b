//! The program that boop starts again, for its supervisors, its sweeper and its other helpers.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::cancel::Cancel;
use super::{capture, child};
use crate::error::{Context, Result, bail};

const NAME: &str = "git-boop";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const TIME_TO_ANSWER: Duration = Duration::from_secs(30);

/// Where one call's helpers come from.
#[derive(Debug, Clone)]
pub(crate) enum Program {
    /// The running one, which is one of boop's five.
    This,
    /// A `git-boop`, for a call from another program.
    Installed(PathBuf),
}

impl Program {
    /// The `git-boop` at `given`, or else the first on `PATH`.
    pub(crate) fn installed(given: Option<&Path>) -> Result<Program> {
        let path = match given {
            Some(path) => path.to_owned(),
            None => which::which(NAME).ok().with_context(|| format!("there is no {NAME} on PATH"))?,
        };
        // Helpers start in other directories.
        let path = std::path::absolute(path).with_context(|| format!("the path of {NAME} is not usable"))?;
        let mut ask = child::command(&path, Path::new("/"));
        let answer = capture::capture_within(ask.arg("--version"), TIME_TO_ANSWER, &Cancel::default())?;
        let said = answer.map(|answer| String::from_utf8_lossy(&answer.stdout).into_owned()).unwrap_or_default();
        // What boop and its helpers say to each other may change in any release.
        match said.trim().split_once(' ') {
            Some((NAME, VERSION)) => Ok(Program::Installed(path)),
            Some((NAME, other)) => bail!("{} is version {other}, and the library is {VERSION}", path.display()),
            _ => bail!("{} is not {NAME}", path.display()),
        }
    }

    pub(crate) fn path(&self) -> Result<PathBuf> {
        match self {
            Program::Installed(path) => Ok(path.clone()),
            Program::This => {
                let path = env::current_exe().context("cannot find the running program")?;
                // Unlike the path that it was started by, the second survives an upgrade of the binary.
                Ok(if path.exists() { path } else { "/proc/self/exe".into() })
            }
        }
    }

    /// The program of this release that has every verb. One on `PATH` may be of another.
    pub(crate) fn with_every_verb(&self) -> Option<PathBuf> {
        match self {
            Program::Installed(path) => Some(path.clone()),
            Program::This => Some(env::current_exe().ok()?.with_file_name(NAME)).filter(|beside| beside.is_file()),
        }
    }
}
