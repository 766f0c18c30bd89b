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
    /// Fails as `Kind::Refused` if the tracker takes no word of this one issue, which is then told again later.
    pub(super) fn tell(&mut self, progress: &Progress) -> Result<()> {
        let id = &progress.id;
        // It was taken up again after a refusal, so how it ended then is out of date.
        if progress.state == TaskState::Running {
            return Ok(());
        }
        match self.cache.endings_left.checked_sub(1) {
            Some(left) => self.cache.endings_left = left,
            None => self.cache.asked = None,
        }
        self.cache.note_end_of(id);
        match self.set_status(progress) {
            Err(error) if is_refusal(&error) => {
                self.leases.adopt(id);
                self.note_refusal(id, &error);
                bail!(Kind::Refused.because(format!("{id}: the tracker will be told again later: {error:#}")))
            }
            told => told,
        }
    }

    /// Repeats what the tracker has refused to hear. A loop that polls may never have a successor to do that.
    pub(super) fn tell_again(&mut self) -> Result<()> {
        for id in self.refusals.keys().cloned().collect::<Vec<_>>() {
            let progress = self.run_store.read(&id)?;
            if !progress.is_unreported {
                continue;
            }
            self.refusals.remove(&id);
            match self.tell(&progress) {
                Err(error) if Kind::of(&error) == Kind::Refused => continue,
                told => told?,
            }
            self.run_store.update(&id, |progress| {
                progress.is_unreported = false;
                Ok(())
            })?;
        }
        Ok(())
    }

    fn set_status(&mut self, progress: &Progress) -> Result<()> {
        let found = self.client.find(&progress.id)?;
        // Left open, finished work would be done again.
        let is_retaken = match &found {
            Some(issue) if progress.state.is_success() => self.retake_if_lapsed(issue)?,
            _ => false,
        };
        self.leases.let_go(&progress.id);
        let Some(issue) = found else { return Ok(()) };
        self.workspace.reporter.warn_on_error(self.file_proposals(&issue, progress.state.is_success()));
        let is_closed_too_soon =
            issue.status == Status::Closed && self.client.is_assignee_of(&issue) && progress.state.awaits_landing();
        // Any other status that the agent or a person has set stands.
        if !(self.client.has_claimed(&issue) || is_retaken || is_closed_too_soon) {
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
            let id = self.client.create_discovered(&title, &suggestion.text, &issue.id)?;
            // At once, or a later failure would have it filed twice.
            files::remove(&path)?;
            if is_deferred {
                self.client.defer(&id)?;
            }
            let deferred = if is_deferred { ", which is deferred" } else { "" };
            self.workspace.reporter.progress(format!("{}: proposed {id}{deferred}: {title}", issue.id));
            self.cache.asked = None;
        }
        Ok(())
    }
}
