//! Ctrl-C and SIGTERM, which are for the whole process. They end boop at once, unless they are held or caught.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::error::Result;

/// `git` passes on the Ctrl-C that has reached boop already, so signals this close together are one.
const ECHO: Duration = Duration::from_secs(1);

/// The number of the signal that has arrived, or 0. The handler itself sets it.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static HANDLED: Mutex<Vec<i32>> = Mutex::new(Vec::new());
static IS_CAUGHT: AtomicBool = AtomicBool::new(false);
static HOLDS: Mutex<usize> = Mutex::new(0);

/// Keeps a signal from ending the process until this is dropped. A second signal does not wait.
pub(super) struct HeldSignals(());

impl HeldSignals {
    pub(super) fn new() -> Result<HeldSignals> {
        let mut holds = holds();
        // A shell starts a script's background jobs with Ctrl-C ignored.
        listen([SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)).collect())?;
        *holds += 1;
        Ok(HeldSignals(()))
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        let mut holds = holds();
        *holds -= 1;

        end_unless_held_back(*holds);
    }
}

/// From now on a signal does not end the process. The caller has to, once it finds that one [`has_arrived`].
pub(super) fn catch() -> Result<()> {
    IS_CAUGHT.store(true, Ordering::SeqCst);
    listen(vec![SIGINT, SIGTERM])
}

pub(super) fn has_arrived() -> bool {
    SIGNAL.load(Ordering::SeqCst) != 0
}

/// Ctrl-C reaches boop and its children together, but a child may be seen to die before the handler has run.
pub(super) fn await_own_copy(of_child: Option<i32>) {
    let began = Instant::now();
    let may_follow = of_child.is_some_and(|signal| HANDLED.lock().is_ok_and(|handled| handled.contains(&signal)));
    while may_follow && !has_arrived() && began.elapsed() < ECHO {
        thread::sleep(Duration::from_millis(1));
    }
}

fn holds() -> MutexGuard<'static, usize> {
    HOLDS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn listen(mut wanted: Vec<i32>) -> Result<()> {
    let mut handled = HANDLED.lock().unwrap_or_else(PoisonError::into_inner);
    wanted.retain(|signal| !handled.contains(signal));
    if wanted.is_empty() {
        return Ok(());
    }
    handled.extend(&wanted);
    let mut signals = Signals::new(std::iter::empty::<i32>())?;
    for signal in wanted {
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)?;
        signals.add_signal(signal)?;
    }
    thread::spawn(move || {
        let mut first = None;
        for signal in signals.forever() {
            if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
                die(signal);
            }
            end_unless_held_back(*holds());
        }
    });
    Ok(())
}

fn end_unless_held_back(holds: usize) {
    if holds == 0 && has_arrived() && !IS_CAUGHT.load(Ordering::SeqCst) {
        die(SIGNAL.load(Ordering::SeqCst) as i32);
    }
}

/// Ends this process as the signal would have, so that a calling shell sees it and stops too.
pub(super) fn die(signal: i32) {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

pub(super) fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, sigaction only fills in the old one, for which all zeros is a valid value.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Ends the process now if a signal is about to. A command that it cut short must not exit as if it had finished.
pub(crate) fn end_if_signalled() {
    end_unless_held_back(*holds());
}

/// These two still end the process at once, but only after `last_step`.
pub(crate) fn before_hang_up_or_quit(last_step: fn()) {
    let Ok(mut signals) = Signals::new([SIGHUP, SIGQUIT].into_iter().filter(|&signal| !is_ignored(signal))) else {
        return;
    };
    thread::spawn(move || {
        for signal in signals.forever() {
            last_step();
            die(signal);
        }
    });
}
