//! The queue's last word on each worktree, for `status`.

use serde::{Deserialize, Serialize};

use super::report::{LandCode, Outcome, Verdict};
use super::terms::LandTerms;
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::store::{Record, Store, document};

/// `verdict.json` in the directory of a worktree's record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastVerdict {
    tip: Oid,
    target: Branch,
    pub(crate) outcome: Outcome,
    pub(crate) reason: Option<String>,
    pub(crate) code: Option<LandCode>,
    /// Whether it was on its way to a pull request.
    #[serde(default)]
    pub(crate) is_for_review: bool,
}

impl document::Document for LastVerdict {
    const VERSION: u64 = 1;
}

impl LastVerdict {
    /// One for a branch that never got into the queue is about its worktree at that moment, and is not stored.
    pub(super) fn store(store: &Store, verdict: &Verdict, is_for_review: bool) -> Result<()> {
        let Some((record, tip)) = verdict.record.as_ref().zip(verdict.tip) else { return Ok(()) };
        let (record_dir, Verdict { target, outcome, reason, code, .. }) =
            (store.record_dir(record.name()), verdict.clone());
        // Writing would bring back the directory of a worktree that has just been removed.
        if outcome == Outcome::UpToDate || code.is_some_and(LandCode::is_from_forge) || !record_dir.record().exists() {
            return Ok(());
        }
        document::write_anew(&record_dir.verdict(), &LastVerdict { tip, target, outcome, reason, code, is_for_review })
    }

    /// The one for the worktree's present `tip`, and for its target or the one that it was last sent to.
    pub(crate) fn of(store: &Store, record: &Record, tip: Oid) -> Option<LastVerdict> {
        let stored: LastVerdict =
            store.reporter.warn_once_on_error(document::read(&store.record_dir(record.name()).verdict()))??;
        let is_for = |target: &Branch| {
            *target == record.target || LandTerms::of(store, record.name()).into.as_ref() == Some(target)
        };
        Some(stored).filter(|stored| stored.tip == tip && is_for(&stored.target))
    }
}
