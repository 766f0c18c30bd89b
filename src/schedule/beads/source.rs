//! The tracker as the scheduler's source. It knows what is ready, so its tasks have no needs.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::client::{Client, Issue, IssueType, Status};
use crate::error::Result;
use crate::files;
use crate::reporter::Reporter;
use crate::schedule::run_store::RunStore;
use crate::schedule::source::Source;
use crate::schedule::task::{Progress, Task, TaskId};
use crate::store::{Store, TaskHome, TaskState};
use crate::worktree::leftovers;

/// A longer list is not asked for after each issue, or the cost would grow with its square.
const ASKS_PER_LIST: usize = 100;

/// Which issues are a loop's to work on.
pub(super) enum IssueScope {
    /// Issues whose id, or an ancestor's, starts so.
    Prefix(String),
    /// An issue and all below it.
    Feature(TaskId),
}

/// The beads tracker as a [`Source`].
pub(super) struct Tracker<'a> {
    pub(super) client: &'a Client,
    pub(super) reporter: &'a Reporter,
    pub(super) store: &'a Store,
    pub(super) run_store: &'a RunStore,
    pub(super) scope: IssueScope,
    pub(super) takes_features: bool,
    pub(super) brief: Option<String>,
    pub(super) is_dry_run: bool,
    pub(super) poll_interval: Duration,
    pub(super) cache: TrackerCache,
}

/// What the tracker has said. Each question costs a start of `bd`.
#[derive(Default)]
pub(super) struct TrackerCache {
    /// `None` when it is time to ask again.
    asked: Option<Instant>,
    /// How many more issues may end before that.
    endings_left: usize,
    has_read_progress: bool,
    parents: HashMap<TaskId, Option<TaskId>>,
    /// Whether a feature that cannot be closed has children. Forgotten when a child ends, and at each poll.
    has_children: HashMap<TaskId, bool>,
}

impl TrackerCache {
    fn forget_parent_of(&mut self, issue: &Issue) {
        if let Some(parent) = &issue.parent {
            self.has_children.remove(parent);
        }
    }
}

impl Tracker<'_> {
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
                self.cache.parents.insert(id.clone(), self.client.show(&id)?.parent);
            }
            next = self.cache.parents[&id].clone();
            seen.push(id);
        }
        Ok(false)
    }

    fn is_ours(&self, issue: &Issue) -> bool {
        issue.status == Status::InProgress && issue.assignee.as_ref() == Some(&self.client.actor)
    }

    /// The ready issues to work on. Closing a finished feature may make more ready, and then it is `None`.
    fn workable(&mut self) -> Result<Option<Vec<Issue>>> {
        let mut workable = Vec::new();
        for issue in self.client.ready()? {
            let is_free = issue.status == Status::Open
                && issue.assignee.as_ref().is_none_or(|assignee| assignee.is_empty() || *assignee == self.client.actor);
            if issue.issue_type == IssueType::Epic || !(is_free || self.is_ours(&issue)) || !self.is_in_scope(&issue)? {
                continue;
            }
            let is_feature = issue.issue_type == IssueType::Feature;
            if is_feature && !self.cache.has_children.contains_key(&issue.id) {
                let children = self.client.children(&issue.id)?.unwrap_or_default();
                let is_finished = !children.is_empty() && children.iter().all(|child| child.status == Status::Closed);
                if is_finished && !self.is_dry_run {
                    self.client.close(&issue.id, "All of its children are closed")?;
                    self.reporter.progress(format!("{}: closed, as all of its children are", issue.id));
                    self.cache.forget_parent_of(&issue);
                    return Ok(None);
                }
                self.cache.has_children.insert(issue.id.clone(), !children.is_empty());
            }
            if !is_feature || (self.takes_features && !self.cache.has_children[&issue.id]) {
                workable.push(issue);
            }
        }
        Ok(Some(workable))
    }

    /// Makes an issue of each task that the worker of `issue` has proposed.
    fn file_proposals(&mut self, issue: &Issue, has_succeeded: bool) -> Result<()> {
        let home = self.home(&issue.id);
        for (path, suggestion) in self.store.suggestions()?.into_iter().filter(|(_, it)| it.home == home) {
            // Were every proposal worked on, a loop could feed itself for ever.
            let is_deferred = issue.is_discovered() || (suggestion.builds_on_it && !has_succeeded);
            let title = leftovers::title_of(&suggestion.text).unwrap_or("Proposed work".to_owned());
            let id = self.client.create_discovered(&title, &suggestion.text, &issue.id, is_deferred)?;
            files::remove(&path)?;
            let deferred = if is_deferred { ", which is deferred" } else { "" };
            self.reporter.progress(format!("{}: proposed {id}{deferred}: {title}", issue.id));
            self.cache.asked = None;
        }
        Ok(())
    }

    /// What an earlier loop had not finished with when it ended, and is not among the `ready` issues.
    fn in_hand(&mut self, ready: &[Issue]) -> Result<Vec<Issue>> {
        let ready: HashSet<_> = ready.iter().map(|issue| &issue.id).collect();
        let mut issues = Vec::new();
        for progress in self.run_store.read_all()?.into_iter().filter(|progress| !ready.contains(&progress.id)) {
            let is_cut_short = progress.is_unreported
                || progress.state == TaskState::Running
                || (progress.state == TaskState::Landed && self.run_store.worktree_of(&progress)?.is_some());
            if (is_cut_short || progress.state.awaits_landing())
                && let Some(issue) = self.client.find(&progress.id)?
                && (is_cut_short || issue.status == Status::Blocked)
                && self.is_in_scope(&issue)?
            {
                issues.push(issue);
            }
        }
        Ok(issues)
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
    let mut task =
        Task { priority: issue.priority, is_reopened, ..Task::new(issue.id.clone(), None, body.into_bytes()) };
    // Notes grow as the issue is worked on, so they are no part of its identity. As comments, `shell` passes them by.
    let notes = issue.notes.iter().flat_map(|notes| notes.lines()).map(|line| format!("# Note: {line}\n"));
    task.body.extend(notes.collect::<String>().bytes());
    task
}

impl Source for Tracker<'_> {
    fn tasks(&mut self) -> Result<Option<Vec<Task>>> {
        match self.cache.asked {
            Some(asked) if asked.elapsed() < self.poll_interval => return Ok(None),
            Some(_) => self.cache.has_children.clear(),
            None => {}
        }
        let issues = loop {
            if let Some(issues) = self.workable()? {
                break issues;
            }
        };
        (self.cache.asked, self.cache.endings_left) = (Some(Instant::now()), issues.len() / ASKS_PER_LIST);
        let mut tasks: Vec<_> = issues.iter().map(|issue| task_of(issue, true)).collect();
        if !std::mem::replace(&mut self.cache.has_read_progress, true) {
            let in_hand = self.in_hand(&issues)?;
            tasks.extend(in_hand.iter().map(|issue| task_of(issue, false)));
        }
        Ok(Some(tasks))
    }

    fn brief(&self, _: &TaskId) -> Option<String> {
        self.brief.clone()
    }

    fn home(&self, id: &TaskId) -> Option<TaskHome> {
        Some(TaskHome::Beads { id: id.clone() })
    }

    fn claim(&mut self, id: &TaskId) -> Result<bool> {
        // bd's own claim looks only at the assignee, and would reopen a closed issue.
        let Some(issue) = self.client.find(id)? else {
            self.cache.asked = None;
            return Ok(false);
        };
        if self.is_ours(&issue) {
            return Ok(true);
        }
        let is_blocked_by_us = issue.status == Status::Blocked && self.run_store.read(id)?.state.awaits_landing();
        // A feature may have been given children since it was listed.
        let is_parent = !is_blocked_by_us
            && issue.issue_type == IssueType::Feature
            && self.client.children(id)?.is_some_and(|children| !children.is_empty());
        if is_parent || (issue.status != Status::Open && !is_blocked_by_us) {
            self.cache.has_children.remove(id);
            self.cache.asked = None;
            return Ok(false);
        }
        if issue.assignee.as_ref() == Some(&self.client.actor) {
            self.client.give_back(id, "open", None)?;
        }
        let Err(error) = self.client.claim(id) else { return Ok(true) };
        // A loser of the race gets one of several errors, so the issue itself has to tell.
        let issue = self.client.show(id)?;
        self.cache.asked = None;
        if issue.assignee.is_none() && issue.status == Status::Open { Err(error) } else { Ok(self.is_ours(&issue)) }
    }

    fn state_set_by_others(&mut self, id: &TaskId) -> Result<Option<(TaskState, String)>> {
        let Some(issue) = self.client.find(id)? else {
            return Ok(Some((TaskState::Stopped, "it was deleted from the tracker".to_owned())));
        };
        let last_note = issue.notes.as_ref().and_then(|notes| notes.lines().last()).map(str::to_owned);
        Ok(match issue.status {
            Status::InProgress if self.is_ours(&issue) => None,
            Status::InProgress => Some((TaskState::Stopped, "someone else has claimed it".to_owned())),
            Status::Closed => Some((TaskState::Done, "it was closed in the tracker".to_owned())),
            Status::Blocked => Some((
                TaskState::Blocked,
                last_note.unwrap_or_else(|| "it was set to blocked in the tracker".to_owned()),
            )),
            Status::Open => Some((TaskState::Stopped, "it was set to open in the tracker".to_owned())),
            Status::Other(status) => Some((TaskState::Stopped, format!("it was set to {status} in the tracker"))),
        })
    }

    fn report(&mut self, progress: &Progress) -> Result<()> {
        match self.cache.endings_left.checked_sub(1) {
            Some(left) => self.cache.endings_left = left,
            None => self.cache.asked = None,
        }
        let Some(issue) = self.client.find(&progress.id)? else { return Ok(()) };
        self.cache.forget_parent_of(&issue);
        self.reporter.warn_on_error(self.file_proposals(&issue, progress.state.is_success()));
        // A status that the agent or a person has set stands.
        if !self.is_ours(&issue) {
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
            // bd refuses to close it, and offers it again once the other is closed.
            TaskState::Landed | TaskState::Done if issue.waits_for_another() => {
                self.reporter.progress(format!("{}: released, as it now waits for another issue", progress.id));
                self.client.give_back(&progress.id, "open", Some(&format!("{note}, but it waits for another issue")))
            }
            TaskState::Landed | TaskState::Done => self.client.close(&progress.id, &format!("git boop: {note}")),
            TaskState::Pending | TaskState::Limited | TaskState::Stopped => {
                self.client.give_back(&progress.id, "open", None)
            }
            _ => self.client.give_back(&progress.id, "blocked", Some(&note)),
        }
    }
}
