//! Taking an issue, and finding out whether it is still this loop's.

use super::client::Renewal;
use super::issue::{self, Issue, IssueType, Status};
use super::program::{is_refusal, out_of_service};
use super::tracker::Tracker;
use crate::crash;
use crate::error::{Context, Result};
use crate::schedule::task::TaskId;
use crate::store::TaskState;
use crate::text;

/// Enough to clear both a status and an assignee out of the way.
const CLAIM_TRIES: usize = 3;

impl Tracker<'_> {
    pub(super) fn is_free(&self, issue: &Issue) -> bool {
        match issue.status {
            Status::Open => issue.is_unassigned() || self.client.is_assignee_of(issue),
            // One that has the loop's name was set aside during the work, as for review.
            _ => issue.is_unassigned() && self.cache.ready_statuses.contains(&issue.status),
        }
    }

    /// False if the issue is not to be had now, and then the list is out of date.
    pub(super) fn take(&mut self, id: &TaskId) -> Result<bool> {
        let taken = self.take_if_due(id);
        let is_taken = self.unless_refused(id, taken)? == Some(true);
        if is_taken {
            self.refusals.remove(id);
        } else {
            self.cache.asked = None;
        }
        Ok(is_taken)
    }

    fn take_if_due(&mut self, id: &TaskId) -> Result<bool> {
        // bd's own claim may look only at the assignee, and would then reopen a closed issue.
        let Some(issue) = self.client.find(id)? else { return Ok(false) };
        if self.client.has_claimed(&issue) {
            self.leases.adopt(id);
            return Ok(true);
        }
        let is_due = self.is_blocked_by_us(&issue)? || (self.is_free(&issue) && !self.postpone_if_early(&issue)?);
        Ok(is_due && self.claim_in_tracker(id)?)
    }

    /// Whether a loop, and not a person, has reopened it, in order to land its work again.
    pub(super) fn is_reserved(&self, issue: &Issue) -> Result<bool> {
        Ok(self.client.is_assignee_of(issue) && self.run_store.read(&issue.id)?.state.awaits_landing())
    }

    fn is_blocked_by_us(&self, issue: &Issue) -> Result<bool> {
        Ok(issue.status == Status::Blocked
            && (issue.is_unassigned() || self.client.is_assignee_of(issue))
            && self.run_store.read(&issue.id)?.state.awaits_landing())
    }

    /// bd calls an issue ready that has open children, or that needs one whose agent has closed it before it has landed.
    fn postpone_if_early(&mut self, issue: &Issue) -> Result<bool> {
        let children = self.client.children(&issue.id)?.unwrap_or_default();
        if issue.issue_type == IssueType::Feature && !children.is_empty() {
            self.cache.childless.remove(&issue.id);
            return Ok(true);
        }
        let mut awaited = issue::unclosed_ids(children);
        for needed in issue.needs() {
            if self.run_store.read(needed)?.state == TaskState::Running {
                awaited.push(needed.clone());
            }
        }
        if awaited.is_empty() {
            return Ok(false);
        }
        self.workspace.reporter.progress(format!("{}: waits for {}", issue.id, text::list(&awaited)));
        self.cache.postponed.insert(issue.id.clone(), awaited);
        Ok(true)
    }

    fn claim_in_tracker(&self, id: &TaskId) -> Result<bool> {
        let (mut tries, mut is_reopened_to_land) = (0, false);
        while let Err(error) = self.client.claim(id) {
            if !is_refusal(&error) {
                return Err(error);
            }
            // A loser of the race gets one of several errors, so the issue itself has to tell.
            let unknown = || out_of_service(format!("cannot tell whether {id} was claimed")).hint("run this again");
            let Some(issue) = self.client.find(id).with_context(unknown)? else { return Ok(false) };
            if self.client.has_claimed(&issue) {
                break;
            }
            if !(self.is_free(&issue) || self.is_blocked_by_us(&issue)?) {
                return Ok(false);
            }
            tries += 1;
            is_reopened_to_land |= issue.status == Status::Blocked || self.is_reserved(&issue)?;
            if tries == CLAIM_TRIES {
                // Left open, it would be started afresh.
                if is_reopened_to_land {
                    self.client.give_back(id, "blocked", None)?;
                }
                return Err(error);
            }
            // bd 1.x claims no blocked issue, and bd 0.x none that has an assignee, even the same one.
            if issue.status == Status::Blocked {
                self.client.reserve(id)?;
                crash::point("loop-reopened");
            } else if !issue.is_unassigned() {
                self.client.give_back(id, "open", None)?;
            }
        }
        self.leases.hold(id);
        Ok(true)
    }

    /// Claims an issue again that `bd reclaim` seems to have reopened while the loop was down or its machine asleep.
    pub(super) fn retake_if_lapsed(&mut self, issue: &Issue) -> Result<bool> {
        let id = &issue.id;
        if !(issue.status == Status::Open && issue.is_unassigned() && self.leases.may_have_lapsed(id)) {
            return Ok(false);
        }
        // Without leases, a person has reopened it.
        if self.client.renew(id, &self.workspace.cancel).is_ok_and(|renewal| renewal == Renewal::Unsupported) {
            self.leases.let_go(id);
            return Ok(false);
        }
        let claimed = self.claim_in_tracker(id);
        let is_taken = self.unless_refused(id, claimed)? == Some(true);
        if is_taken {
            self.workspace.reporter.progress(format!("{id}: claimed again, as its lease had lapsed"));
        }
        Ok(is_taken)
    }

    /// The state and the reason, unless the issue is still this loop's.
    pub(super) fn state_if_lost(&mut self, id: &TaskId) -> Result<Option<(TaskState, String)>> {
        let Some(issue) = self.client.find(id)? else {
            return Ok(Some((TaskState::Stopped, "it was deleted from the tracker".to_owned())));
        };
        if self.client.has_claimed(&issue) || self.retake_if_lapsed(&issue)? {
            return Ok(None);
        }
        Ok(Some(match &issue.status {
            Status::InProgress => (TaskState::Stopped, "someone else has claimed it".to_owned()),
            Status::Closed => (TaskState::Done, "it was closed in the tracker".to_owned()),
            Status::Blocked => {
                (TaskState::Blocked, issue.last_note().unwrap_or("it was set to blocked in the tracker").to_owned())
            }
            Status::Open => (TaskState::Stopped, "it was set to open in the tracker".to_owned()),
            Status::Other(status) => (TaskState::Stopped, format!("it was set to {status} in the tracker")),
        }))
    }
}
