//! The way to end one call early, without ending the others in its process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::signals::{self, HeldSignals};
use crate::error::{Result, bail};

/// How often a wait looks whether its call was cancelled.
pub(crate) const POLL: Duration = Duration::from_millis(20);

/// Says whether a call should stop. A cancelled call starts nothing new, and fails at its next [`Cancel::check`].
#[derive(Clone, Default)]
pub(crate) struct Cancel {
    shared: Arc<Shared>,
    follows_signals: bool,
    /// Set for one part of a call, which can be cancelled alone.
    part_is_requested: Option<Arc<AtomicBool>>,
}

#[derive(Default)]
struct Shared {
    is_requested: AtomicBool,
    critical_sections: Mutex<usize>,
    section_ended: Condvar,
}

/// A step that is seen to its end. Until this is dropped, the first Ctrl-C or SIGTERM does not end the process.
pub(crate) struct CriticalSection {
    shared: Arc<Shared>,
    _signals: Option<HeldSignals>,
}

impl Cancel {
    /// For a call that is the whole process: Ctrl-C and SIGTERM cancel it.
    pub(crate) fn on_signals() -> Cancel {
        Cancel { follows_signals: true, ..Cancel::default() }
    }

    /// For a part of the call. Cancelling that leaves the rest going.
    pub(crate) fn part(&self) -> Cancel {
        Cancel { part_is_requested: Some(Arc::default()), ..self.clone() }
    }

    /// Cancels the call, or this part of it, from any thread.
    pub(crate) fn request(&self) {
        self.part_is_requested.as_deref().unwrap_or(&self.shared.is_requested).store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.shared.is_requested.load(Ordering::SeqCst)
            || self.part_is_requested.as_ref().is_some_and(|part| part.load(Ordering::SeqCst))
            || (self.follows_signals && signals::has_arrived())
    }

    /// Fails if the call is cancelled. It belongs before anything is started, and before a failure is believed.
    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            bail!("interrupted");
        }
        Ok(())
    }

    /// Fails as soon as the call is cancelled.
    pub(crate) fn sleep(&self, duration: Duration) -> Result<()> {
        let began = Instant::now();
        while began.elapsed() < duration && !self.is_cancelled() {
            thread::sleep(POLL * 5);
        }
        self.check()
    }

    /// From now on a signal only cancels the call, which then returns its report. Until now it ended the process.
    pub(crate) fn outlive_signals(&self) -> Result<()> {
        if self.follows_signals { signals::catch() } else { Ok(()) }
    }

    /// Fails if the call is cancelled already, so that the step does not begin.
    pub(crate) fn critical_section(&self) -> Result<CriticalSection> {
        let held = if self.follows_signals { Some(HeldSignals::new()?) } else { None };
        let mut count = self.shared.critical_sections.lock().unwrap_or_else(PoisonError::into_inner);
        self.check()?;
        *count += 1;
        Ok(CriticalSection { shared: Arc::clone(&self.shared), _signals: held })
    }

    /// Waits for the critical sections of the call's other threads.
    pub(crate) fn wait_for_critical_sections(&self) {
        let count = self.shared.critical_sections.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.shared.section_ended.wait_while(count, |count| *count > 0));
    }

    /// Waits for a blocking function, unless the call is cancelled first. Then its result is dropped when it comes.
    pub(crate) fn wait_for<T: Send + 'static>(&self, blocking: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(blocking()).is_ok());
        loop {
            match receiver.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) => self.check()?,
                received => return Ok(received?),
            }
        }
    }
}

impl Drop for CriticalSection {
    fn drop(&mut self) {
        *self.shared.critical_sections.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        self.shared.section_ended.notify_all();
    }
}
