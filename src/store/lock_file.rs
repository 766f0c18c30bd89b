//! File locks. The system releases them when their holder dies, so none can be left stuck.

use std::fs::{self, File, TryLockError};
use std::io;
use std::marker::PhantomData;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use super::lock_order;
use crate::error::{AtPath, Kind, Result, bail};
use crate::files;
use crate::process::POLL;
use crate::process::{Cancel, Holder};
use crate::reporter::Reporter;

/// One of the kinds in [`super::locks`].
pub(crate) trait LockKind: Send + Sync + 'static {
    /// Its place in the order in which locks are waited for.
    const RANK: u8;
    /// Whether it is held for all threads of the process, and not only for the one that took it.
    const IS_FOR_PROCESS: bool;
}

/// A lock that can be taken, or looked at.
pub(crate) struct LockFile<K> {
    path: PathBuf,
    reporter: Reporter,
    cancel: Cancel,
    kind: PhantomData<K>,
}

/// A guard: the lock is held until it, and every copy of its file, is dropped.
pub(crate) struct Lock<K> {
    file: File,
    path: PathBuf,
    _held: lock_order::Held,
    kind: PhantomData<K>,
}

impl<K: LockKind> LockFile<K> {
    pub(super) fn new(path: PathBuf, reporter: Reporter, cancel: Cancel) -> Self {
        LockFile { path, reporter, cancel, kind: PhantomData }
    }

    /// Waits for a lock that is only ever held briefly. A cancelled call gets it too, to record what it has done.
    pub(crate) fn acquire(&self) -> Result<Lock<K>> {
        if let Some(lock) = self.acquire_at_once()? {
            return Ok(lock);
        }
        self.wait_with(|file| Ok(file.lock().map(|()| file)))
    }

    /// Waits for a lock that may be held for long, saying `waiting` first. Cancelling the call ends the wait.
    pub(crate) fn acquire_saying(&self, waiting: &str) -> Result<Lock<K>> {
        if let Some(lock) = self.acquire_at_once()? {
            return Ok(lock);
        }
        self.reporter.progress(waiting);
        self.wait_with(|file| self.cancel.wait_for(move || file.lock().map(|()| file)))
    }

    /// Like [`LockFile::acquire_saying`], and gives up once `is_needless` says so. That is asked many times a second.
    pub(crate) fn acquire_unless(
        &self,
        waiting: &str,
        mut is_needless: impl FnMut() -> Result<bool>,
    ) -> Result<Option<Lock<K>>> {
        if let Some(lock) = self.acquire_at_once()? {
            return Ok(Some(lock));
        }
        let (file, (sender, locked)) = (self.open()?, mpsc::channel());
        // If nobody listens by then, the lock is dropped as soon as it comes.
        thread::spawn(move || sender.send(file.lock().map(|()| file)).is_ok());
        let mut unsaid = Some(waiting);
        while !is_needless()? {
            if let Some(waiting) = unsaid.take() {
                self.reporter.progress(waiting);
            }
            if let Ok(file) = locked.recv_timeout(2 * POLL) {
                return match self.take(file.at("lock", &self.path)?)? {
                    Some(lock) => Ok(Some(lock)),
                    None => self.acquire_unless(waiting, is_needless),
                };
            }
            self.cancel.check()?;
        }
        Ok(None)
    }

    /// `None` if it has to be waited for. Fails if that wait could never end.
    fn acquire_at_once(&self) -> Result<Option<Lock<K>>> {
        lock_order::check(K::RANK, &self.path);
        let lock = self.try_acquire()?;
        if lock.is_none() && self.is_held_by_caller() {
            let message = format!("the boop command that started this one holds {}", self.path.display());
            bail!(
                Kind::Refused.because(message).hint("waiting would never end; run this outside of the hook or check")
            );
        }
        Ok(lock)
    }

    fn wait_with(&self, lock_file: impl Fn(File) -> Result<io::Result<File>>) -> Result<Lock<K>> {
        loop {
            if let Some(lock) = self.take(lock_file(self.open()?)?.at("lock", &self.path)?)? {
                return Ok(lock);
            }
        }
    }

    pub(crate) fn try_acquire(&self) -> Result<Option<Lock<K>>> {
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
        fs::read_to_string(&self.path).ok().and_then(|line| Holder::from_line(&line)).is_some_and(Holder::is_caller)
    }

    /// Blocks, using no processor time, until nobody holds the lock.
    pub(crate) fn wait_until_free(&self) -> Result<()> {
        let file = files::if_present(File::open(&self.path)).at("open", &self.path)?;
        file.map_or(Ok(()), |file| file.lock_shared().at("lock", &self.path))
    }

    /// Takes over a lock whose open file this process inherited.
    pub(crate) fn inherit(&self, file: File) -> Result<Option<Lock<K>>> {
        self.take(file)
    }

    fn open(&self) -> Result<File> {
        files::open_to_update(&self.path)
    }

    /// Gives `None` when the previous holder deleted the file that was just locked.
    fn take(&self, file: File) -> Result<Option<Lock<K>>> {
        if fs::metadata(&self.path).ok().map(|named| named.ino()) != Some(file.metadata()?.ino()) {
            return Ok(None);
        }
        let holder = if K::IS_FOR_PROCESS { Holder::this_process() } else { Holder::this_thread() };
        // Locking must work on a full disk too.
        let _ = file.write_all_at(holder.to_line().as_bytes(), 0);
        Ok(Some(Lock { file, path: self.path.clone(), _held: lock_order::Held::new(K::RANK), kind: PhantomData }))
    }
}

impl<K> Lock<K> {
    /// A handle that keeps the lock held in a child process.
    pub(crate) fn share(&self) -> Result<File> {
        self.file.try_clone().at("share", &self.path)
    }

    /// Releases it at once. After a plain drop, a child that another thread is just starting still holds it.
    pub(crate) fn release(self) {
        let _ = self.file.unlock();
    }

    /// Releases a lock that will not be needed again.
    pub(crate) fn delete(self) {
        files::remove_file(&self.path);
    }
}
