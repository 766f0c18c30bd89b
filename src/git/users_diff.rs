//! `git diff` as the user has set it up, between commits of a scratch store.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::command::Git;
use super::{Oid, Repo, ScratchStore};
use crate::error::Result;

/// The user's own words for `git diff`.
pub(crate) struct DiffArguments<'a> {
    /// Where `paths` start from.
    pub(crate) directory: &'a Path,
    pub(crate) options: &'a [OsString],
    pub(crate) paths: &'a [OsString],
}

impl ScratchStore<'_> {
    fn users_diff(&self, arguments: &DiffArguments, last_option: Option<&str>, (from, to): (Oid, Oid)) -> Git {
        let git = self.inside(Git::at(arguments.directory)).args(["--no-pager", "diff"]).args(arguments.options);
        git.args(last_option).args([from.to_string(), to.to_string(), "--".to_owned()]).args(arguments.paths)
    }

    pub(crate) fn diff_command(&self, arguments: &DiffArguments, span: (Oid, Oid)) -> Command {
        self.users_diff(arguments, None, span).into_command()
    }

    /// With `--exit-code`, git's 1 only says that there is a difference.
    pub(crate) fn diff_text(&self, arguments: &DiffArguments, span: (Oid, Oid)) -> Result<String> {
        let git = self.users_diff(arguments, Some("--no-color"), span);
        match git.attempt()? {
            finished if finished.code <= 1 => Ok(String::from_utf8_lossy(&finished.stdout).into_owned()),
            finished => Err(git.failure(&finished).into()),
        }
    }
}

impl Repo {
    /// The shell line through which `git diff` would page, if any.
    pub(crate) fn diff_pager(&self) -> Result<Option<String>> {
        let own = self.setting("pager.diff")?.map(str::to_owned);
        let line = match own.as_deref().map(str::to_lowercase).as_deref() {
            Some("false" | "no" | "off" | "0") => return Ok(None),
            Some("true" | "yes" | "on" | "1") | None => self.git().args(["var", "GIT_PAGER"]).text()?,
            Some(_) => std::env::var("GIT_PAGER").ok().or(own).unwrap_or_default(),
        };
        Ok(Some(line).filter(|line| !line.is_empty() && line != "cat"))
    }
}
