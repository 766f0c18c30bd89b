//! A usage limit that the workers of one agent and model wait out together. One probes, and the rest follow.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::store::locks::Probing;
use crate::store::{Lock, Store, document};
use crate::{crash, files, text};

/// With no time from the agent, the wait doubles from the first of these up to the second.
const FIRST_BACK_OFF: Duration = Duration::from_secs(60);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30 * 60);
/// Agents give up on a usage limit sooner than this.
const PROBE_TIME: Duration = Duration::from_secs(20);

/// `limits/KEY.json`, there for as long as the limit is known to hold.
#[derive(Serialize, Deserialize)]
pub(crate) struct SharedLimit {
    /// When a worker last ran into it.
    noted: Timestamp,
    until: Timestamp,
    failed_probes: u32,
}

impl document::Document for SharedLimit {
    const VERSION: u64 = 1;
}

/// One run of an agent, as far as the limit is concerned.
pub(super) struct Attempt {
    store: Store,
    key: String,
    began: (Timestamp, Instant),
    probing: Option<Lock<Probing>>,
}

impl Attempt {
    /// A worker's first run is always made, as the user may have raised the limit.
    pub(super) fn new(store: &Store, agent: &str, model: Option<&str>) -> Attempt {
        let key = text::digest(format!("{agent}\n{}", model.unwrap_or_default()))[..16].to_owned();
        Attempt { store: store.clone(), key, began: (Timestamp::now(), Instant::now()), probing: None }
    }

    fn file(&self) -> PathBuf {
        self.store.path("limits").join(format!("{}.json", self.key))
    }

    /// One that cannot be read is as good as none: the next run finds out.
    fn limit(&self) -> Option<SharedLimit> {
        document::read(&self.file()).ok().flatten()
    }

    pub(super) fn is_probe(&self) -> bool {
        self.probing.is_some()
    }

    pub(super) fn has_lasted(&self) -> bool {
        self.began.1.elapsed() > PROBE_TIME
    }

    /// Lets those who wait go on, unless one of them has met the limit since this run began.
    pub(super) fn got_through(&mut self) -> Result<()> {
        if self.limit().is_some_and(|limit| self.is_probe() || limit.noted < self.began.0) {
            files::remove(&self.file())?;
        }
        self.probing = None;
        Ok(())
    }

    /// Notes that the run ended at the limit, which by the agent's word holds until `resets`.
    pub(super) fn hit_limit(&mut self, resets: Option<Timestamp>) -> Result<()> {
        let (noted, known) = (Timestamp::now(), self.limit());
        let failed_probes = known.as_ref().map_or(0, |known| known.failed_probes + u32::from(self.is_probe()));
        let back_off = FIRST_BACK_OFF.saturating_mul(2_u32.saturating_pow(failed_probes)).min(LONGEST_BACK_OFF);
        let after_back_off = noted + crash::shortened_for_tests(back_off);
        let is_ahead = |time: &Timestamp| *time > noted;
        let until = match (resets.filter(is_ahead), known.map(|known| known.until).filter(is_ahead)) {
            // The time that it named before was too early.
            (Some(named), _) if self.is_probe() => named.max(after_back_off),
            (Some(named), _) => named,
            // That may be the word of a worker that is long gone, about another limit.
            (None, Some(known)) => known.min(noted + LONGEST_BACK_OFF),
            (None, None) => after_back_off,
        };
        document::write_anew(&self.file(), &SharedLimit { noted, until, failed_probes })?;
        self.probing = None;
        Ok(())
    }

    /// The time to wait for. `None` once the next run may begin, as the probe or after one that got through.
    pub(super) fn next_turn(&mut self) -> Result<Option<Timestamp>> {
        let is_due = |limit: &SharedLimit| limit.until <= Timestamp::now();
        if self.limit().is_some_and(|limit| is_due(&limit)) {
            // The last probe may have ended just before the lock came free.
            let lock = self.store.probe_lock(&self.key).try_acquire()?;
            self.probing = lock.filter(|_| self.limit().is_some_and(|limit| is_due(&limit)));
        }
        self.began = (Timestamp::now(), Instant::now());
        Ok(self.limit().map(|limit| limit.until).filter(|_| !self.is_probe()))
    }
}
