//! Telling when a worker has shown no sign of life for too long.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use crate::git::Repo;
use crate::store::Record;
use crate::worktree::ownership;

/// How late a look may come on a busy machine.
const LATENESS: Duration = Duration::from_secs(30);

/// It looks only when the time would be up, and at the files only if the log is silent.
pub(super) struct IdleWatch {
    limit: Duration,
    log: PathBuf,
    /// The worktree and its git directory. Ignored files count, as a build prints nothing to the agent's log.
    directories: Vec<PathBuf>,
    last_sign: SystemTime,
    due: Option<Instant>,
}

impl IdleWatch {
    pub(super) fn new(repo: &Repo, record: &Record, log: PathBuf, limit: Duration) -> IdleWatch {
        let git_dir = ownership::verify(repo, &record.worktree).map(|checkout| checkout.git_dir);
        let directories = [record.worktree.path.clone()].into_iter().chain(git_dir).collect();
        IdleWatch { limit, log, directories, last_sign: SystemTime::now(), due: Instant::now().checked_add(limit) }
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.due
    }

    pub(super) fn has_run_out(&mut self) -> bool {
        if self.due.is_none_or(|due| Instant::now() < due) {
            return false;
        }
        let (now, clock) = (Instant::now(), SystemTime::now());
        let is_new = |time: &SystemTime| *time > self.last_sign;
        let in_log = self.log.metadata().ok().map(|log| changed_at(&log)).filter(is_new);
        let Some(sign) = in_log.or_else(|| self.newest_file().filter(is_new)) else { return true };
        // A sign that is new and yet far older than the limit is from before the machine slept.
        let age = clock.duration_since(sign).ok().filter(|age| age.saturating_sub(self.limit) < LATENESS);
        (self.last_sign, self.due) = (sign, now.checked_add(self.limit.saturating_sub(age.unwrap_or_default())));
        false
    }

    fn newest_file(&self) -> Option<SystemTime> {
        let entries = self.directories.iter().flat_map(walkdir::WalkDir::new).flatten();
        entries.filter_map(|entry| entry.metadata().ok()).map(|found| changed_at(&found)).max()
    }
}

/// Unlike the time of modification, no program can set this one.
fn changed_at(file: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
}
