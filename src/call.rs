//! What a front end passes to a verb besides its request.

use std::path::PathBuf;

use crate::error::Result;
use crate::git::Repo;
use crate::process::{Cancel, Program};
use crate::reporter::Reporter;

/// One call of one verb. A process may have several at a time.
#[derive(Clone)]
pub(crate) struct Call {
    /// Where the user stands, which relative arguments start from.
    pub(crate) directory: PathBuf,
    /// Whether the repository is the one that git gave this process, as it does to a hook with `GIT_DIR`.
    pub(crate) inherits_repository: bool,
    pub(crate) reporter: Reporter,
    pub(crate) cancel: Cancel,
    pub(crate) program: Program,
}

impl Call {
    /// Finds the repository that the call is about.
    pub(crate) fn repo(&self) -> Result<Repo> {
        // With GIT_DIR set, git takes the process's directory for the top of the worktree.
        let start = if self.inherits_repository { std::env::current_dir()? } else { self.directory.clone() };
        Repo::discover(&start, self.inherits_repository, &self.reporter, &self.cancel)
    }
}
