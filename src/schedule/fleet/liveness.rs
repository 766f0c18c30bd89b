//! Which machines are alive, going only by how long this one has watched their heartbeats stand still.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::state::FolderState;
use crate::store::Machine;

/// What one run has seen of the others.
#[derive(Default)]
pub(super) struct Liveness {
    sightings: BTreeMap<Machine, Sighting>,
}

struct Sighting {
    /// The session and the count. A machine that has a task may show no heartbeat at all.
    heartbeat: Option<(String, u64)>,
    since: Instant,
    is_expired: bool,
}

impl Liveness {
    /// Takes in a look that has lasted from `began` to `ended`.
    pub(super) fn observe(&mut self, folder: &FolderState, (began, ended): (Instant, Instant), own_lease: Duration) {
        let mut earlier = std::mem::take(&mut self.sightings);
        for machine in folder.heartbeats.keys().chain(folder.tasks.values().flat_map(|task| &task.machine)) {
            let found = folder.heartbeats.get(machine);
            let (heartbeat, lasts) = (found.map(|it| (it.session.clone(), it.count)), found.map(|it| it.lasts));
            let since = earlier.remove(machine).filter(|it| it.heartbeat == heartbeat).map_or(ended, |it| it.since);
            let is_expired = began.saturating_duration_since(since) >= lasts.unwrap_or(own_lease);
            self.sightings.entry(machine.clone()).or_insert(Sighting { heartbeat, since, is_expired });
        }
    }

    /// After a failed look or push. If it is the host that was down, nobody could send a heartbeat.
    pub(super) fn start_over(&mut self) {
        self.sightings.clear();
    }

    pub(super) fn is_expired(&self, machine: &Machine) -> bool {
        self.sightings.get(machine).is_some_and(|sighting| sighting.is_expired)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::schedule::fleet::state::Heartbeat;

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn a_lease_expires_once_it_was_watched_unchanged_for_its_length(looks in prop::collection::vec((0..6u64, 0..8u8), 1..30)) {
            let machine = Machine { id: "m".parse().unwrap(), clone: "c".parse().unwrap() };
            let (lasts, session) = (Duration::from_secs(10), String::new());
            let first = Heartbeat { machine: machine.clone(), session, count: 0, lasts, takes_work: true, is_resting: false, free_slots: 0, ticket: None };
            let (mut folder, mut liveness) = (FolderState::default(), Liveness::default());
            let (mut now, mut watched) = (Instant::now(), None);
            for (seconds, event) in looks {
                now += Duration::from_secs(seconds);
                watched = watched.filter(|_| event > 1).map(|watched| watched + seconds).or(Some(0));
                folder.heartbeats.entry(machine.clone()).or_insert(first.clone()).count += u64::from(event == 0);
                if event == 1 {
                    liveness.start_over();
                }
                liveness.observe(&folder, (now, now), Duration::from_secs(1));
                prop_assert_eq!(liveness.is_expired(&machine), watched >= Some(10));
            }
        }
    }
}
