//! A note for as long as git commands write, so that what a kill leaves of them is known to be boop's.
//!
//! The process that wrote a note holds a lock on it. One that nobody holds stands for commands that were cut short.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{LockScope, Repo};
use crate::error::Result;
use crate::files::{self, Access};
use crate::process::family::ProcessFamily;
use crate::process::{POLL, gits};
use crate::text;

const VERSION: u64 = 1;

/// How long a git that outlived its boop gets to finish, and then to end.
const GRACE: Duration = Duration::from_secs(2);

const RETRY_AFTER: Duration = Duration::from_secs(10);

/// In the place of [`gits::THIS_STARTER`], in a note whose git commands must be left running.
const NO_STARTER: &str = "other";

#[derive(Serialize, Deserialize)]
struct Note {
    version: u64,
    /// A copy of the repository has copies of the notes, which nobody holds.
    common_dir: PathBuf,
    #[serde(flatten)]
    scope: LockScope,
}

/// Dropping it clears the locks that were left in its scope.
pub(crate) struct WriteNote<'a> {
    repo: &'a Repo,
    scope: LockScope,
    /// `None` on a full disk, which must not stop the commands that free it.
    note: Option<(PathBuf, File)>,
}

impl WriteNote<'_> {
    /// Says that every git ended by itself, and so has left no lock.
    fn close(mut self) {
        if let Some((path, _held)) = self.note.take() {
            files::remove_file(&path);
        }
    }
}

impl Drop for WriteNote<'_> {
    fn drop(&mut self) {
        let Some((path, file)) = self.note.take() else { return };
        let since = file.metadata().and_then(|found| found.modified());
        if since.is_ok_and(|since| self.repo.clear_locks(&self.scope, since).unwrap_or(false)) {
            files::remove_file(&path);
        } else {
            let _ = files::rename(&path, &path.with_file_name(note_name(NO_STARTER)));
        }
    }
}

fn note_name(starter: &str) -> String {
    format!("{starter}-{}.json", text::random_hex(8))
}

impl Repo {
    /// Runs git commands that take locks in `scope`. Whatever kills them, no lock of theirs stays for good.
    pub(crate) fn writing<T>(&self, scope: LockScope, commands: impl FnOnce() -> Result<T>) -> Result<T> {
        let writing = self.begin_writing(scope, &gits::THIS_STARTER);
        let result = commands();
        if result.is_ok() {
            writing.close();
        }
        result
    }

    /// Like [`Repo::writing`], for an agent or a hook, whose git commands go on if boop dies.
    pub(crate) fn note_foreign_writes(&self, scope: LockScope) -> WriteNote<'_> {
        self.begin_writing(scope, NO_STARTER)
    }

    fn begin_writing(&self, scope: LockScope, starter: &str) -> WriteNote<'_> {
        // A lock that may still be held costs a wait at each look.
        if self.last_unsettled.lock().is_ok_and(|last| last.is_none_or(|last| last.elapsed() > RETRY_AFTER)) {
            self.reporter.warn_once_on_error(self.clean_up_killed_gits());
        }
        let path = self.notes().join(note_name(starter));
        let draft = path.with_file_name(note_name(files::UNFINISHED));
        let write = || -> Result<File> {
            let mut file = files::create(&draft, Access::Private)?;
            file.lock()?;
            file.write_all(&serde_json::to_vec(&self.note(scope.clone()))?)?;
            files::rename(&draft, &path).map(|()| file)
        };
        let file = write().inspect_err(|_| _ = files::remove_file(&draft)).ok();
        WriteNote { repo: self, scope, note: file.map(|file| (path, file)) }
    }

    fn note(&self, scope: LockScope) -> Note {
        Note { version: VERSION, common_dir: self.common_dir.clone(), scope }
    }

    fn notes(&self) -> PathBuf {
        super::store_directory(&self.common_dir).join("writing")
    }

    /// Ends the git commands that killed boop processes left running, and clears the locks of those that died too.
    pub(crate) fn clean_up_killed_gits(&self) -> Result<()> {
        for path in files::children(&self.notes())? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let Some(file) = File::open(&path).ok().filter(|file| file.try_lock_shared().is_ok()) else { continue };
            // Its writer may have finished, and removed it, just before the lock was tried.
            let Some(bytes) = fs::read(&path).ok().filter(|_| !name.starts_with(files::UNFINISHED)) else { continue };
            // After a power cut it may be empty. Then only the locks that all commands share are looked for.
            let note = serde_json::from_slice(&bytes).unwrap_or(self.note(LockScope::default()));
            if note.version > VERSION {
                continue;
            }
            if note.common_dir != self.common_dir {
                files::remove(&path)?;
                continue;
            }
            if let Some((starter, _)) = name.split_once('-').filter(|(starter, _)| *starter != NO_STARTER) {
                end_orphans(starter, self);
            }
            if self.clear_locks(&note.scope, file.metadata()?.modified()?)? {
                files::remove(&path)?;
            } else if let Ok(mut last) = self.last_unsettled.lock() {
                *last = Some(Instant::now());
            }
        }
        Ok(())
    }
}

/// Nobody wants their results any more, and they must not change what recovery is about to read.
fn end_orphans(starter: &str, repo: &Repo) {
    let is_orphan = |git: &gits::RunningGit| {
        git.starter.as_deref() == Some(starter) && !git.is_housekeeping && git.caller_since.is_none()
    };
    let mut orphans: Vec<_> = gits::running().into_iter().flatten().filter(is_orphan).map(|git| git.identity).collect();
    let began = Instant::now();
    while !orphans.is_empty() && began.elapsed() < GRACE {
        thread::sleep(POLL);
        orphans.retain(|orphan| orphan.is_alive());
    }
    if ProcessFamily::default().with(orphans).end(GRACE) > 0 {
        repo.reporter.progress(format!(
            "ended a git that an interrupted command had left running in {}",
            repo.common_dir.display()
        ));
    }
}
