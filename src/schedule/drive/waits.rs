//! Telling the user of the workers that wait for their agent's service. The scheduler counts them as working.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::schedule::task::TaskId;
use crate::store::Name;
use crate::text;
use crate::workspace::Workspace;

const INTERVAL: Duration = Duration::from_secs(2);

/// When each waiting task's worker will try again, as last seen.
#[derive(Default)]
pub(super) struct Waits {
    until: HashMap<TaskId, Timestamp>,
    looked: Option<Instant>,
}

impl Waits {
    pub(super) fn has(&self, id: &TaskId) -> bool {
        self.until.contains_key(id)
    }

    /// Looks at the workers of `working`, unless it has just done so, and says which have begun to wait.
    pub(super) fn update<'a>(&mut self, workspace: &Workspace, working: impl Iterator<Item = (&'a TaskId, &'a Name)>) {
        if self.looked.is_some_and(|looked| looked.elapsed() < INTERVAL) {
            return;
        }
        self.looked = Some(Instant::now());
        let known = std::mem::take(&mut self.until);
        for (id, name) in working {
            let Ok(Some(record)) = workspace.store.find(name) else { continue };
            let Some((time, reason)) = record.worker.resumes_at.zip(record.worker.reason) else { continue };
            if known.get(id) != Some(&time) {
                workspace.reporter.progress(format!("{id}: waiting until {}: {reason}", text::local_time(time)));
            }
            self.until.insert(id.clone(), time);
        }
    }
}
