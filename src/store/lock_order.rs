//! A debug build's check that no thread waits for a lock while it holds one that comes later in the order.

use std::cell::RefCell;
use std::path::Path;
use std::sync::{Arc, Weak};

thread_local! {
    /// The ranks of the locks that this thread has taken. One that is dropped, on whichever thread, is dead here.
    static TAKEN: RefCell<Vec<Weak<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Counts a lock as held by the thread that took it, until this is dropped.
pub(super) struct Held {
    _rank: Arc<u8>,
}

impl Held {
    pub(super) fn new(rank: u8) -> Held {
        let rank = Arc::new(rank);
        if cfg!(debug_assertions) {
            TAKEN.with_borrow_mut(|taken| {
                taken.retain(|earlier| earlier.strong_count() > 0);
                taken.push(Arc::downgrade(&rank));
            });
        }
        Held { _rank: rank }
    }
}

/// Panics, in a debug build, if this thread may not wait for a lock of that rank now.
pub(super) fn check(rank: u8, lock: &Path) {
    debug_assert!(
        TAKEN.with_borrow(|taken| taken.iter().filter_map(Weak::upgrade).all(|held| *held <= rank)),
        "{} is waited for out of order",
        lock.display()
    );
}
