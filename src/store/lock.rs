//! File locks. The system releases them when their holder dies, so none can be left stuck.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use crate::error::{AtPath, Kind, Result, bail};
use crate::{files, notice, process};

#[derive(Clone)]
pub(crate) struct LockFile {
    path: PathBuf,
}

/// Held until it, and every copy of its file, is dropped.
pub(crate) struct Lock {
    file: File,
    path: PathBuf,
}

impl LockFile {
    pub(super) fn at(path: PathBuf) -> LockFile {
        LockFile { path }
    }

    pub(crate) fn acquire(&self) -> Result<Lock> {
        self.acquire_saying("")
    }

    /// Waits for the lock, first saying `waiting` if someone else has it.
    pub(crate) fn acquire_saying(&self, waiting: &str) -> Result<Lock> {
        if let Some(lock) = self.try_acquire()? {
            return Ok(lock);
        }
        if self.is_held_by_caller() {
            let message = format!("the boop command that started this one holds {}", self.path.display());
            bail!(
                Kind::Refused.because(message).hint("waiting would never end; run this outside of the hook or check")
            );
        }
        if !waiting.is_empty() {
            notice::progress(waiting);
        }
        loop {
            let file = self.open()?;
            file.lock().at("lock", &self.path)?;
            if let Some(lock) = self.take(file)? {
                return Ok(lock);
            }
        }
    }

    pub(crate) fn try_acquire(&self) -> Result<Option<Lock>> {
        let file = self.open()?;
        match file.try_lock() {
            Ok(()) => self.take(file),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at("lock", &self.path),
        }
    }

    pub(crate) fn is_held(&self) -> Result<bool> {
        let Some(file) = files::if_present(File::open(&self.path)).at("open", &self.path)? else { return Ok(false) };
        match file.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error).at("lock", &self.path),
        }
    }

    /// Whether the last holder is a boop that is waiting for this process.
    pub(crate) fn is_held_by_caller(&self) -> bool {
        fs::read_to_string(&self.path).is_ok_and(|holder| process::is_caller(holder.trim()))
    }

    /// Blocks, using no processor time, until nobody holds the lock.
    pub(crate) fn wait_until_free(&self) -> Result<()> {
        let file = files::if_present(File::open(&self.path)).at("open", &self.path)?;
        file.map_or(Ok(()), |file| file.lock_shared().at("lock", &self.path))
    }

    /// Takes over a lock whose open file this process inherited.
    pub(crate) fn inherit(&self, file: File) -> Result<Option<Lock>> {
        self.take(file)
    }

    fn open(&self) -> Result<File> {
        files::open_to_update(&self.path)
    }

    /// Gives `None` when the previous holder deleted the file that was just locked.
    fn take(&self, file: File) -> Result<Option<Lock>> {
        if fs::metadata(&self.path).ok().map(|named| named.ino()) != Some(file.metadata()?.ino()) {
            return Ok(None);
        }
        // Locking must work on a full disk too.
        let _ = file.write_all_at(format!("{:<10}", std::process::id()).as_bytes(), 0);
        Ok(Some(Lock { file, path: self.path.clone() }))
    }
}

impl Lock {
    /// A handle that keeps the lock held in a child process.
    pub(crate) fn share(&self) -> Result<File> {
        self.file.try_clone().at("share", &self.path)
    }

    /// Releases a lock that will not be needed again.
    pub(crate) fn delete(self) {
        files::remove_file(&self.path);
    }
}
