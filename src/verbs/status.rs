//! `status`, once, again and again, or as events.

use indexmap::IndexSet;
use std::io::Write;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::follow::follow;
use super::open::open;
use super::worktree_report::WorktreeReport;
use crate::branch::resolve;
use crate::call::Call;
use crate::error::Result;
use crate::git::LineCounts;
use crate::land::LandCode;
use crate::land::LandOptions;
use crate::land::Outcome;
use crate::land::propose::background;
use crate::status::Breakage;
use crate::status::watch::Frame;
use crate::status::{self, Attention, Row};
use crate::store::{Name, PullRequest};
use crate::text::ShownPath;
use crate::workspace::Workspace;
use crate::worktree::adopt::{self, OtherWorktree};
use crate::worktree::spare;

/// Which worktrees to report on.
pub(crate) struct StatusRequest {
    /// With none, all of them.
    pub(crate) names: Vec<String>,
    /// Run this check on all unfinished work together.
    pub(crate) check: Option<LandOptions>,
}

/// The worktrees, and the spares that are ready to become some.
#[derive(Serialize, JsonSchema)]
pub(crate) struct StatusReport {
    pub(crate) worktrees: Vec<WorktreeStatus>,
    pub(crate) spares: usize,
    /// The linked worktrees that boop did not make.
    pub(crate) others: Vec<OtherWorktree>,
}

/// A worktree with its work. What cannot be read is null.
#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct WorktreeStatus {
    #[serde(flatten)]
    pub(crate) worktree: WorktreeReport,
    /// The commits that its target lacks.
    pub(crate) ahead: Option<usize>,
    /// The commits of its target that it lacks.
    pub(crate) behind: Option<usize>,
    dirty: Option<bool>,
    #[serde(skip)]
    pub(crate) uncommitted_files: Option<usize>,
    pub(crate) merged: Option<bool>,
    /// Committed or not.
    pub(crate) lines: Option<LineCounts>,
    conflicts_with: Vec<String>,
    pub(crate) conflicts: Vec<Conflict>,
    /// The queue's last, if that was for its present tip.
    pub(crate) verdict: Option<ShownVerdict>,
    /// As the forge last described it.
    pub(crate) pull_request: Option<PullRequest>,
    #[serde(skip)]
    pub(crate) is_in_review: bool,
    /// The worktrees together with which its work fails the check, though each passes alone.
    breaks_with: Vec<Name>,
    #[serde(skip)]
    pub(crate) breaks: Vec<Breakage>,
    /// The last thing that its agent said or did.
    pub(crate) last_activity: Option<String>,
    /// When a worker that is at work last printed something.
    #[schemars(with = "Option<String>")]
    pub(crate) silent_since: Option<Timestamp>,
    /// What is wrong with the worktree itself.
    pub(crate) problem: Option<String>,
    needs_attention: bool,
    #[serde(skip)]
    pub(crate) attention: Option<Attention>,
    /// The worktrees that `spawn --after` named.
    pub(crate) after: Vec<Name>,
    /// The others that were given the same task.
    pub(crate) rivals: Vec<Name>,
    /// Those of its ports on which something listens.
    pub(crate) listening: Vec<u16>,
    /// The messages that its agent has not had yet.
    pub(crate) unread_messages: usize,
}

/// What the queue made of a worktree's work.
#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct ShownVerdict {
    pub(crate) outcome: Outcome,
    pub(crate) reason: Option<String>,
    code: Option<LandCode>,
}

/// A conflict that landing would meet.
#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Conflict {
    /// Another worktree, the target, or the remote's target as last fetched.
    pub(crate) with: String,
    pub(crate) files: Vec<ShownPath>,
}

impl From<&Row> for WorktreeStatus {
    fn from(row: &Row) -> WorktreeStatus {
        let work = row.work.as_ref();
        let uncommitted_files = work.and_then(|work| work.uncommitted);
        let conflict =
            |(with, files): (String, Vec<_>)| Conflict { with, files: files.into_iter().map(ShownPath).collect() };
        let (attention, rivals) = (row.attention(), row.relations.rivals.iter().flat_map(|rivalry| &rivalry.members));
        WorktreeStatus {
            needs_attention: attention.is_some(),
            attention,
            after: row.relations.after.iter().map(|dependency| dependency.name.clone()).collect(),
            rivals: rivals.filter(|name| *name != row.record.name()).cloned().collect(),
            listening: row.listening.clone(),
            unread_messages: row.unread_messages,
            worktree: row.record.clone().into(),
            ahead: work.map(|work| work.ahead),
            behind: work.map(|work| work.behind),
            dirty: uncommitted_files.map(|files| files > 0),
            uncommitted_files,
            merged: work.map(|work| work.merged),
            lines: work.map(|work| work.lines),
            conflicts_with: row.conflicts.keys().cloned().collect(),
            conflicts: row.conflicts.clone().into_iter().map(conflict).collect(),
            verdict: row.verdict.clone().map(|it| ShownVerdict {
                outcome: it.outcome,
                reason: it.reason,
                code: it.code,
            }),
            pull_request: row.pull_request.clone(),
            is_in_review: row.is_in_review(),
            breaks_with: row
                .breaks
                .iter()
                .flat_map(|breakage| breakage.with.clone())
                .collect::<IndexSet<_>>()
                .into_iter()
                .collect(),
            breaks: row.breaks.clone(),
            last_activity: row.last_activity.clone(),
            silent_since: row.silent_since,
            problem: row.problem.clone(),
        }
    }
}

pub(crate) fn status(call: &Call, request: &StatusRequest) -> Result<StatusReport> {
    report(&open(call)?, request)
}

fn report(workspace: &Workspace, request: &StatusRequest) -> Result<StatusReport> {
    if let Some(options) = &request.check {
        status::together::require_check(workspace, options)?;
    }
    let rows = status::survey(workspace, &resolve::names(workspace, &request.names)?, request.check.as_ref())?;
    background::start_if_stale(workspace, rows.iter().flat_map(|row| &row.pull_request));
    let worktrees = rows.iter().map(WorktreeStatus::from).collect();
    Ok(StatusReport { worktrees, spares: spare::count(&workspace.store)?, others: adopt::others(workspace)? })
}

/// Gives `show` the worktrees whenever they may have changed, until the call is cancelled.
pub(crate) fn watch(
    call: &Call,
    request: &StatusRequest,
    mut show: impl FnMut(Vec<WorktreeStatus>) -> Result<()>,
) -> Result<()> {
    let names = resolve::names(&open(call)?, &request.names)?;
    watch_frames(call, |frame| {
        show(
            frame
                .rows
                .iter()
                .filter(|row| names.is_empty() || names.contains(row.record.name()))
                .map(WorktreeStatus::from)
                .collect(),
        )
    })
}

/// A file of settings that is half edited does not end the watch.
pub(super) fn watch_frames(call: &Call, mut show: impl FnMut(Frame) -> Result<()>) -> Result<()> {
    let mut workspace = open(call)?;
    loop {
        status::watch::watch(&workspace, &mut show)?;
        if call.cancel.is_cancelled() {
            return Ok(());
        }
        workspace = call.reporter.warn_on_error(open(call)).unwrap_or(workspace);
    }
}

/// Writes the logged events to `out`, oldest first. With `keeps_going` it waits for more until the call is cancelled.
pub(crate) fn events(call: &Call, request: &StatusRequest, keeps_going: bool, out: &mut dyn Write) -> Result<()> {
    #[derive(Deserialize)]
    struct About {
        name: String,
    }
    let workspace = open(call)?;
    // The log also has worktrees that are gone, and tasks.
    let name_of = |word: &String| {
        resolve::find_worktree(&workspace, word)?.map_or_else(|| Name::from_word(word), |it| Ok(it.worktree.name))
    };
    let (store, names) = (&workspace.store, request.names.iter().map(name_of).collect::<Result<Vec<_>>>()?);
    let is_named = |About { name }| names.iter().any(|wanted| wanted.as_str() == name);
    let show = |line: &[u8], out: &mut dyn Write| {
        if request.names.is_empty() || serde_json::from_slice(line).is_ok_and(is_named) {
            out.write_all(line)
        } else {
            Ok(())
        }
    };
    follow(&store.earlier_events_file(), 0, &call.cancel, || Ok(false), out, show)?;
    follow(&store.events_file(), 0, &call.cancel, || Ok(keeps_going), out, show)
}
