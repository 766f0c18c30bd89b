//! What a loop knows of the tracker. `listing`, `claiming` and `reporting` add its methods.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use super::client::Client;
use super::issue::Status;
use super::leases::Leases;
use super::program::is_refusal;
use crate::error::{Error, Kind, Result};
use crate::schedule::run_store::RunStore;
use crate::schedule::task::TaskId;
use crate::workspace::Workspace;

/// Ends the note on an issue whose own work is done. Its next worker may rightly find nothing left to do.
pub(super) const HAS_OPEN_CHILDREN: &str = "but it has open children";

/// Which issues are a loop's to work on.
pub(super) enum IssueScope {
    /// Issues whose id, or an ancestor's, starts so.
    Prefix(String),
    /// An issue and all below it.
    Feature(TaskId),
}

/// The beads tracker, as one loop sees it.
pub(super) struct Tracker<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) client: &'a Client<'a>,
    pub(super) leases: &'a Leases,
    pub(super) run_store: &'a RunStore,
    pub(super) scope: IssueScope,
    pub(super) takes_features: bool,
    pub(super) brief: Option<String>,
    pub(super) is_dry_run: bool,
    pub(super) poll_interval: Duration,
    pub(super) cache: TrackerCache,
    /// What the tracker has refused to do with each issue, and has not done since.
    pub(super) refusals: BTreeMap<TaskId, String>,
}

/// What the tracker has said. Each question costs a start of `bd`.
#[derive(Default)]
pub(super) struct TrackerCache {
    /// `None` when it is time to ask again.
    pub(super) asked: Option<Instant>,
    /// How many more issues may end before that.
    pub(super) endings_left: usize,
    pub(super) has_read_progress: bool,
    pub(super) parents: HashMap<TaskId, Option<TaskId>>,
    /// The project's own statuses in which bd has called an issue ready.
    pub(super) ready_statuses: HashSet<Status>,
    /// Features that were found to have no children. Forgotten at each poll.
    pub(super) childless: HashSet<TaskId>,
    /// Ready issues that are passed over until the next poll, or until one of the issues that they wait for ends.
    pub(super) postponed: HashMap<TaskId, Vec<TaskId>>,
}

impl TrackerCache {
    pub(super) fn note_end_of(&mut self, id: &TaskId) {
        self.postponed.retain(|_, awaited| !awaited.contains(id));
    }
}

impl Tracker<'_> {
    /// Lets a refusal hold up only its own issue, and gives `None` for it. Any other error is the loop's.
    pub(super) fn unless_refused<T>(&mut self, id: &TaskId, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if is_refusal(&error) => {
                self.workspace.reporter.warn_once(format!("{id}: passed over: {error:#}"));
                self.note_refusal(id, &error);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    pub(super) fn note_refusal(&mut self, id: &TaskId, error: &Error) {
        self.refusals.insert(id.clone(), format!("{error:#}"));
        self.cache.postponed.insert(id.clone(), Vec::new());
    }

    /// The error with which a loop ends that has met refusals, once it has done all else.
    pub(super) fn standing_refusals(&self) -> Option<Error> {
        let lines: String = self.refusals.iter().map(|(id, said)| format!("\n{id}: {said}")).collect();
        let failure = Kind::Tracker.because(format!("the loop went on past what the tracker refused:{lines}"));
        (!lines.is_empty()).then(|| failure.hint("`bd show ID` has each issue's status and notes").into())
    }
}
