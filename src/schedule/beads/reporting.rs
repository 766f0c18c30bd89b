//! Telling the tracker how the work on an issue has ended.

use super::issue::{self, Issue, Status};
use super::program::is_refusal;
use super::tracker::{HAS_OPEN_CHILDREN, Tracker};
use crate::error::{Kind, Result, bail};
use crate::files;
use crate::schedule::task::{Progress, TaskId};
use crate::store::{TaskHome, TaskState};
use crate::worktree::leftovers;

impl Tracker<'_> {
    /// Fails as `Kind::Refused` if the tracker takes no word of this one issue, which the next loop then tells again.
    pub(super) fn tell(&mut self, progress: &Progress) -> Result<()> {
        let id = &progress.id;
        match self.cache.endings_left.checked_sub(1) {
            Some(left) => self.cache.endings_left = left,
            None => self.cache.asked = None,
        }
        self.cache.note_end_of(id);
        self.leases.let_go(id);
        match self.set_status(progress) {
            Err(error) if is_refusal(&error) => {
                self.note_refusal(id, &error);
                bail!(Kind::Refused.because(format!("{id}: the next loop will tell the tracker again: {error:#}")))
            }
            told => told,
        }
    }

    fn set_status(&mut self, progress: &Progress) -> Result<()> {
        let Some(issue) = self.client.find(&progress.id)? else { return Ok(()) };
        self.workspace.reporter.warn_on_error(self.file_proposals(&issue, progress.state.is_success()));
        let is_closed_too_soon =
            issue.status == Status::Closed && self.client.is_assignee_of(&issue) && progress.state.awaits_landing();
        // Any other status that the agent or a person has set stands.
        if !(self.client.has_claimed(&issue) || is_closed_too_soon) {
            return Ok(());
        }
        let branch =
            progress.attempt.as_ref().map(|attempt| format!(" (branch {})", attempt.branch)).unwrap_or_default();
        let note = format!(
            "{}{}{branch}",
            progress.state,
            progress.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default()
        );
        match progress.state {
            TaskState::Landed | TaskState::Done => self.close(&progress.id, &note),
            TaskState::Pending | TaskState::Limited | TaskState::Stopped => {
                self.client.give_back(&progress.id, "open", None)
            }
            _ => self.client.give_back(&progress.id, "blocked", Some(&note)),
        }
    }

    /// An issue that bd will not close is released if it has something to wait for, and is otherwise blocked.
    fn close(&mut self, id: &TaskId, note: &str) -> Result<()> {
        let (client, reporter) = (self.client, &self.workspace.reporter);
        let close = || client.close(id, &format!("git boop: {note}"));
        match close() {
            Err(error) if is_refusal(&error) => {}
            closed => return closed,
        }
        if client.is_waiting(id)? {
            reporter.progress(format!("{id}: released, as it now waits for another issue"));
            return client.give_back(id, "open", Some(&format!("{note}, but it waits for another issue")));
        }
        if !issue::unclosed_ids(client.children(id)?.unwrap_or_default()).is_empty() {
            reporter.progress(format!("{id}: released, as it now has open children"));
            return client.give_back(id, "open", Some(&format!("{note}, {HAS_OPEN_CHILDREN}")));
        }
        // The cause may have passed, as a clash with another write does.
        let refusal = match close() {
            Err(error) if is_refusal(&error) => error,
            closed => return closed,
        };
        if client.find(id)?.is_some_and(|issue| client.has_claimed(&issue)) {
            client.give_back(id, "blocked", Some(&format!("{note}, but {refusal:#}")))?;
            reporter.warn(format!("{id}: its work is finished, but it is blocked until you close it: {refusal:#}"));
            self.note_refusal(id, &refusal);
        }
        Ok(())
    }

    /// Makes an issue of each task that the worker of `issue` has proposed.
    fn file_proposals(&mut self, issue: &Issue, has_succeeded: bool) -> Result<()> {
        let home = Some(TaskHome::Beads { id: issue.id.clone() });
        for (path, suggestion) in self.workspace.store.suggestions()?.into_iter().filter(|(_, it)| it.home == home) {
            // Were every proposal worked on, a loop could feed itself for ever.
            let is_deferred = issue.is_discovered() || (suggestion.builds_on_it && !has_succeeded);
            let title = leftovers::title_of(&suggestion.text).unwrap_or("Proposed work".to_owned());
            let id = self.client.create_discovered(&title, &suggestion.text, &issue.id, is_deferred)?;
            files::remove(&path)?;
            let deferred = if is_deferred { ", which is deferred" } else { "" };
            self.workspace.reporter.progress(format!("{}: proposed {id}{deferred}: {title}", issue.id));
            self.cache.asked = None;
        }
        Ok(())
    }
}
