//! Opening a repository, and making one call of a verb on it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::error::Error;
use crate::call::Call;
use crate::error::{self, Kind};
use crate::process::{Cancel, Program};
use crate::reporter::{Level, Listener, Reporter};
use crate::{files, verbs};

/// A git repository, for boop to work on.
///
/// It holds no lock and no open file, and each call reads the settings anew. Calls block until they are done,
/// and any number of threads may make them at once.
///
/// # What a call does to your process
///
/// It prints nothing, handles no signal, and changes neither the environment nor the current directory.
/// If the process dies during a call, no work is lost, and repeating the call finishes it. A call may:
///
/// - start threads, and use rayon's global pool;
/// - start child processes, and wait for them. Do not ignore `SIGCHLD`, or collect children that are not yours;
/// - raise the soft limit on open files, to 512 more than the number of worktrees that it works on;
/// - send diagnostics to the `log` crate;
/// - let git or the check ask for a password, if the process has a terminal.
#[derive(Debug, Clone)]
pub struct Workspace {
    directory: PathBuf,
    program: Program,
    /// When the program's file was last changed, as of the look at its version.
    program_time: Option<SystemTime>,
}

impl Workspace {
    /// Opens the repository that `directory` is in, with the first `git-boop` on `PATH`.
    ///
    /// Calls act as commands that are started in `directory` do. `GIT_DIR` is ignored.
    ///
    /// # Errors
    ///
    /// If there is no repository, a setting is not valid, or there is no `git-boop` of this library's version.
    ///
    /// # Examples
    ///
    /// ```
    /// # let _scratch = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/doc/scratch.rs"));
    /// use git_boop::{ErrorKind, StatusRequest, Workspace};
    ///
    /// let workspace = Workspace::open(".")?;
    /// assert!(workspace.status(&StatusRequest::all())?.worktrees.is_empty());
    ///
    /// assert_eq!(Workspace::open("..").unwrap_err().kind(), ErrorKind::NoRepository);
    /// # Ok::<(), git_boop::Error>(())
    /// ```
    pub fn open(directory: impl AsRef<Path>) -> Result<Workspace, Error> {
        Workspace::new(directory.as_ref(), None)
    }

    /// Like [`Workspace::open`], with the `git-boop` at the path `program`.
    pub fn open_with_program(directory: impl AsRef<Path>, program: impl AsRef<Path>) -> Result<Workspace, Error> {
        Workspace::new(directory.as_ref(), Some(program.as_ref()))
    }

    fn new(directory: &Path, program: Option<&Path>) -> Result<Workspace, Error> {
        let Some(directory) = std::path::absolute(directory).ok().filter(|absolute| absolute.is_dir()) else {
            let message = format!("{} is not a directory", directory.display());
            return Err(Error::of(Kind::NoRepository.because(message).into()));
        };
        let program = Program::installed(program).map_err(Error::no_program)?;
        let workspace = Workspace { directory: files::resolve(&directory), program_time: time_of(&program), program };
        workspace.call(verbs::open::require_workspace)?;
        Ok(workspace)
    }

    /// Gives the verb's report, and its warnings.
    pub(super) fn call<R>(&self, verb: impl FnOnce(&Call) -> error::Result<R>) -> Result<(R, Vec<String>), Error> {
        // It may have been upgraded under a process that runs for long.
        if time_of(&self.program) != self.program_time {
            Program::installed(self.program.with_every_verb().as_deref()).map_err(Error::no_program)?;
        }
        let warnings = Arc::new(Warnings::default());
        let call = Call {
            directory: self.directory.clone(),
            inherits_repository: false,
            reporter: Reporter::new(warnings.clone()),
            cancel: Cancel::default(),
            program: self.program.clone(),
        };
        let report = verb(&call).map_err(Error::of)?;
        Ok((report, warnings.0.lock().unwrap_or_else(PoisonError::into_inner).clone()))
    }
}

fn time_of(program: &Program) -> Option<SystemTime> {
    program.path().ok()?.metadata().and_then(|found| found.modified()).ok()
}

#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Listener for Warnings {
    fn notice(&self, level: Level, text: &str) {
        if level == Level::Warning {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(text.to_owned());
        }
    }

    fn shows_progress(&self) -> bool {
        false
    }
}
