//! Which issues a loop has to work on.

use std::collections::HashSet;
use std::time::Instant;

use super::issue::{self, Issue, IssueType, Status};
use super::tracker::{HAS_OPEN_CHILDREN, IssueScope, Tracker};
use crate::error::Result;
use crate::schedule::task::{Task, TaskId};
use crate::store::TaskState;

/// A longer list is not asked for after each issue, or the cost would grow with its square.
const ASKS_PER_LIST: usize = 100;

impl Tracker<'_> {
    /// `None` while the last list is recent enough.
    pub(super) fn list(&mut self) -> Result<Option<Vec<Task>>> {
        match self.cache.asked {
            Some(asked) if asked.elapsed() < self.poll_interval => return Ok(None),
            Some(_) => {
                (self.cache.childless, self.cache.postponed) = Default::default();
                self.tell_again()?;
            }
            None => {}
        }
        let issues = loop {
            if let Some(issues) = self.workable()? {
                break issues;
            }
        };
        (self.cache.asked, self.cache.endings_left) = (Some(Instant::now()), issues.len() / ASKS_PER_LIST);
        let is_first_list = !std::mem::replace(&mut self.cache.has_read_progress, true);
        let in_hand = if is_first_list { self.in_hand(&issues)? } else { Vec::new() };
        let mut tasks = Vec::new();
        for issue in &issues {
            self.retake_if_lapsed(issue)?;
            tasks.push(task_of(issue, !self.is_reserved(issue)?));
        }
        tasks.extend(in_hand.iter().map(|issue| task_of(issue, false)));
        Ok(Some(tasks))
    }

    fn is_in_scope(&mut self, issue: &Issue) -> Result<bool> {
        self.cache.parents.insert(issue.id.clone(), issue.parent.clone());
        let (mut next, mut seen) = (Some(issue.id.clone()), Vec::new());
        while let Some(id) = next.filter(|id| !seen.contains(id)) {
            let is_match = match &self.scope {
                IssueScope::Prefix(prefix) => id.0.starts_with(prefix),
                IssueScope::Feature(feature) => id == *feature,
            };
            if is_match {
                return Ok(true);
            }
            if !self.cache.parents.contains_key(&id) {
                self.cache.parents.insert(id.clone(), self.client.find(&id)?.and_then(|issue| issue.parent));
            }
            next = self.cache.parents[&id].clone();
            seen.push(id);
        }
        Ok(false)
    }

    /// The ready issues to work on. Closing a finished feature may make more ready, and then it is `None`.
    fn workable(&mut self) -> Result<Option<Vec<Issue>>> {
        let cancel = &self.workspace.cancel;
        let ready = self.client.ready(cancel)?;
        // A claim finds the children that are not ready, but a dry run makes none.
        let others = if self.is_dry_run { self.client.unclosed(cancel)? } else { Vec::new() };
        let parents: HashSet<_> = ready.iter().chain(&others).filter_map(|issue| issue.parent.clone()).collect();
        let mut workable = Vec::new();
        for issue in ready {
            if matches!(issue.status, Status::Other(_)) {
                self.cache.ready_statuses.insert(issue.status.clone());
            }
            if !issue.is_work()
                || !(self.is_free(&issue) || self.client.has_claimed(&issue))
                || parents.contains(&issue.id)
                || self.cache.postponed.contains_key(&issue.id)
            {
                continue;
            }
            let is_in_scope = self.is_in_scope(&issue);
            if self.unless_refused(&issue.id, is_in_scope)? != Some(true) {
                continue;
            }
            if issue.issue_type != IssueType::Feature {
                workable.push(issue);
                continue;
            }
            let is_closed = self.close_if_finished(&issue.id);
            if self.unless_refused(&issue.id, is_closed)? == Some(true) {
                return Ok(None);
            }
            if self.takes_features && self.cache.childless.contains(&issue.id) {
                workable.push(issue);
            }
        }
        Ok(Some(workable))
    }

    /// Closes a feature that has children, all of which are closed.
    fn close_if_finished(&mut self, feature: &TaskId) -> Result<bool> {
        if self.cache.childless.contains(feature) {
            return Ok(false);
        }
        let children = self.client.children(feature)?.unwrap_or_default();
        if children.is_empty() {
            self.cache.childless.insert(feature.clone());
            return Ok(false);
        }
        let open = issue::unclosed_ids(children);
        if !open.is_empty() || self.is_dry_run {
            self.cache.postponed.insert(feature.clone(), open);
            return Ok(false);
        }
        self.client.close(feature, "All of its children are closed")?;
        self.workspace.reporter.progress(format!("{feature}: closed, as all of its children are"));
        self.refusals.remove(feature);
        self.cache.note_end_of(feature);
        Ok(true)
    }

    /// What an earlier loop had not finished with when it ended, and is not among the `ready` issues.
    fn in_hand(&mut self, ready: &[Issue]) -> Result<Vec<Issue>> {
        let ready: HashSet<_> = ready.iter().map(|issue| &issue.id).collect();
        let mut issues = Vec::new();
        for progress in self.run_store.read_all()? {
            if !ready.contains(&progress.id) {
                let is_cut_short = progress.is_unreported
                    || progress.state == TaskState::Running
                    || (progress.state == TaskState::Landed && self.run_store.worktree_of(&progress)?.is_some());
                if !(is_cut_short || progress.state.awaits_landing()) {
                    continue;
                }
                let found = self.find_in_scope(&progress.id);
                match self.unless_refused(&progress.id, found)?.flatten() {
                    Some(issue) if is_cut_short || issue.status == Status::Blocked => issues.push(issue),
                    _ => continue,
                }
            }
            let is_under_way = progress.state == TaskState::Running && !progress.wants_fresh;
            let is_yet_to_close = progress.is_unreported && progress.state.is_success();
            if (is_under_way || is_yet_to_close) && !self.is_dry_run {
                self.leases.adopt(&progress.id);
            }
        }
        Ok(issues)
    }

    fn find_in_scope(&mut self, id: &TaskId) -> Result<Option<Issue>> {
        let Some(issue) = self.client.find(id)? else { return Ok(None) };
        Ok(self.is_in_scope(&issue)?.then_some(issue))
    }
}

fn task_of(issue: &Issue, is_reopened: bool) -> Task {
    let mut body = format!("# {}: {}\n", issue.id, issue.title);
    let sections = [
        ("", &issue.description),
        ("## Design\n\n", &issue.design),
        ("## Acceptance criteria\n\n", &issue.acceptance_criteria),
    ];
    body.extend(
        sections.iter().filter_map(|(heading, text)| Some(format!("\n{heading}{}\n", text.as_ref()?.trim_end()))),
    );
    let allow_empty = issue.last_note().is_some_and(|note| note.ends_with(HAS_OPEN_CHILDREN));
    let mut task = Task {
        priority: issue.priority,
        is_reopened,
        allow_empty,
        ..Task::new(issue.id.clone(), None, body.into_bytes())
    };
    // Notes grow as the issue is worked on, so they are no part of its identity. As comments, `shell` passes them by.
    let notes = issue.notes.iter().flat_map(|notes| notes.lines()).map(|line| format!("# Note: {line}\n"));
    task.body.extend(notes.collect::<String>().bytes());
    task
}
