//! Renewing the leases on a loop's claims, on a thread of its own so that nothing slow in the loop lets them lapse.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, SystemTime};

use super::client::{Client, Renewal};
use super::program::is_refusal;
use crate::crash;
use crate::process::Cancel;
use crate::reporter::Reporter;
use crate::schedule::task::TaskId;

/// How long bd's lease lasts.
const TERM: Duration = Duration::from_secs(5 * 60);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(250);

/// The times are the wall clock's, which goes on while a laptop sleeps. An earlier loop's claim has none.
#[derive(Default)]
struct Lease {
    renewed: Option<SystemTime>,
    tried: Option<SystemTime>,
}

fn is_within(time: Option<SystemTime>, span: Duration) -> bool {
    time.and_then(|time| time.elapsed().ok()).is_some_and(|elapsed| elapsed < span)
}

/// The issues that a loop holds.
#[derive(Default)]
pub(super) struct Leases(Mutex<HashMap<TaskId, Lease>>);

/// Ends the renewing, also when the loop panics.
struct Stop<'a>(&'a Cancel, &'a thread::Thread);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.request();
        self.1.unpark();
    }
}

impl Leases {
    fn held(&self) -> MutexGuard<'_, HashMap<TaskId, Lease>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For an issue that has just been claimed.
    pub(super) fn hold(&self, id: &TaskId) {
        let now = Some(SystemTime::now());
        self.held().insert(id.clone(), Lease { renewed: now, tried: now });
    }

    /// For an issue that was claimed some time ago.
    pub(super) fn adopt(&self, id: &TaskId) {
        self.held().entry(id.clone()).or_default();
    }

    pub(super) fn let_go(&self, id: &TaskId) {
        self.held().remove(id);
    }

    pub(super) fn may_have_lapsed(&self, id: &TaskId) -> bool {
        self.held().get(id).is_some_and(|lease| !is_within(lease.renewed, TERM))
    }

    pub(super) fn renew_during<T>(
        &self,
        client: &Client,
        reporter: &Reporter,
        cancel: &Cancel,
        work: impl FnOnce() -> T,
    ) -> T {
        let cancel = cancel.part();
        thread::scope(|scope| {
            let renewer = scope.spawn(|| self.keep_renewing(client, reporter, &cancel));
            let _stop = Stop(&cancel, renewer.thread());
            work()
        })
    }

    fn keep_renewing(&self, client: &Client, reporter: &Reporter, cancel: &Cancel) {
        while !cancel.is_cancelled() {
            for id in self.take_due() {
                match client.renew(&id, cancel) {
                    Ok(Renewal::Unsupported) => return,
                    Ok(Renewal::Renewed) => {
                        self.held().entry(id).and_modify(|lease| lease.renewed = Some(SystemTime::now()));
                    }
                    Err(_) if cancel.is_cancelled() => return,
                    Err(error) if is_refusal(&error) && is_lost(client, &id) => {
                        // Taken away while its lease held, it was taken on purpose.
                        if !self.may_have_lapsed(&id) {
                            self.let_go(&id);
                        }
                    }
                    Err(error) => reporter
                        .warn_once_of(&format!("lease on {id}"), format!("{id}: cannot renew its lease: {error:#}")),
                }
            }
            thread::park_timeout(TICK);
        }
    }

    fn take_due(&self) -> Vec<TaskId> {
        let (interval, mut due) = (crash::shortened_for_tests(RENEWAL_INTERVAL), Vec::new());
        for (id, lease) in self.held().iter_mut().filter(|(_, lease)| !is_within(lease.tried, interval)) {
            lease.tried = Some(SystemTime::now());
            due.push(id.clone());
        }
        due
    }
}

fn is_lost(client: &Client, id: &TaskId) -> bool {
    client.find(id).is_ok_and(|issue| issue.is_none_or(|issue| !client.has_claimed(&issue)))
}
