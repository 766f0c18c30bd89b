//! The logs of the check's runs.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::{self, Access};
use crate::git::Oid;
use crate::land::report::FailedCheck;
use crate::store::Store;
use crate::text::ShownPath;

const RECENT_LOGS: usize = 100;
/// One search can take more runs than there are recent logs, so those that a verdict names are counted apart.
const KEPT_LOGS: usize = 1000;
const KEPT: &str = "kept.log";
/// How much of a log's end is searched for the names of files.
const SEARCHED_BYTES: u64 = 1 << 20;

fn is_kept(log: &Path) -> bool {
    log.as_os_str().as_encoded_bytes().ends_with(KEPT.as_bytes())
}

/// A new log, in place of the oldest. Those of the workers' own checks are kept apart from the queue's.
pub(super) fn create(store: &Store, commit: Oid, is_workers: bool) -> Result<(PathBuf, File)> {
    let directory = store.path(if is_workers { "worker-checks" } else { "checks" });
    let (kept, recent): (Vec<_>, Vec<_>) = files::children(&directory)?.into_iter().rev().partition(|log| is_kept(log));
    for old in kept.iter().skip(KEPT_LOGS).chain(recent.iter().skip(RECENT_LOGS)) {
        files::remove(old)?;
    }
    let path =
        directory.join(format!("{}-{}.log", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"), commit.short()));
    files::append_to(&path, Access::Private).map(|log| (path, log))
}

/// Takes the run's log out of the recent ones, since a verdict is about to name it.
pub(crate) fn keep(check: FailedCheck) -> FailedCheck {
    let kept = check.log.0.with_extension(KEPT);
    let is_there = files::exists(&kept) || files::rename(&check.log.0, &kept).is_ok();
    if is_there { FailedCheck { log: ShownPath(kept), ..check } } else { check }
}

/// The end of the run's output, without colours. Its last lines stand in for a log that is gone.
pub(crate) fn output_of(check: &FailedCheck) -> String {
    let read = || {
        let (mut log, mut bytes) = (File::open(&check.log)?, Vec::new());
        log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(SEARCHED_BYTES)))?;
        log.read_to_end(&mut bytes).map(|_| bytes)
    };
    let output = read().map_or(check.tail.clone(), |bytes| String::from_utf8_lossy(&bytes).into_owned());
    anstream::adapter::strip_str(&output).to_string()
}

/// That of the check which began last.
pub(crate) fn newest(store: &Store) -> Result<Option<PathBuf>> {
    Ok(files::children(&store.path("checks"))?.pop())
}
