//! How likely a branch is to fail the check, going by the branches before it.

/// What counts of the earlier branches at each failure, so that the odds follow a change in the rate.
const MEMORY: f64 = 0.85;

/// Failures among some branches.
#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    failed: f64,
    all: f64,
}

/// The tallies of the branches that a failing run's output had pointed to, and of the others.
#[derive(Debug, Clone, Default)]
pub(super) struct Odds {
    suspects: Tally,
    others: Tally,
    failures: usize,
}

impl Odds {
    pub(super) fn count(&mut self, is_suspect: bool, has_failed: bool) {
        if has_failed {
            self.failures += 1;
            for tally in [&mut self.suspects, &mut self.others] {
                *tally = Tally { failed: tally.failed * MEMORY, all: tally.all * MEMORY };
            }
        }
        let tally = if is_suspect { &mut self.suspects } else { &mut self.others };
        tally.failed += f64::from(has_failed);
        tally.all += 1.0;
    }

    /// The chance that one branch fails. With no failure so far, it is next to none, and alike for all but suspects.
    pub(super) fn of(&self, is_suspect: bool) -> f64 {
        let usual = (self.others.failed / (self.others.all + 4.0)).max(1e-6);
        if is_suspect { usual.max((self.suspects.failed + 2.0) / (self.suspects.all + 3.0)) } else { usual }
    }

    /// One failure says nothing of a rate.
    pub(super) fn has_rate(&self) -> bool {
        self.failures > 1
    }

    pub(super) fn has_failures(&self) -> bool {
        self.failures > 0
    }

    /// The longest batch that is worth merging. Where the output names the guilty, it may well hold a few of them.
    pub(super) fn longest_batch(&self) -> usize {
        let branches_for_each_failure =
            (self.suspects.all + self.others.all) / (self.suspects.failed + self.others.failed);
        if self.has_rate() { (3.0 * branches_for_each_failure).ceil() as usize } else { usize::MAX }
    }
}
