//! `run --into BRANCH --pr`: one pull request for the whole run, with the report as its body.

use jiff::Timestamp;

use super::report::TaskReport;
use crate::error::{Context, Kind, Result, bail};
use crate::git::Branch;
use crate::land::{self, LandOptions, LandRequest, Outcome, Selection, TrustedPasses};
use crate::review::page;
use crate::review::report::{self, Item, Report};
use crate::status::WorkOutcome;
use crate::store::{PullRequest, TaskState};
use crate::text;
use crate::workspace::Workspace;

/// A run's branch, on its way to one pull request.
pub(super) struct Gathering {
    pub(super) branch: Branch,
    pub(super) base: Branch,
    /// The run's own, which still say `--pr`.
    pub(super) options: LandOptions,
    /// The tasks are the forge's issues.
    pub(super) closes_issues: bool,
}

impl Gathering {
    /// Opens or updates the pull request, if any task has landed.
    pub(super) fn propose(&self, workspace: &Workspace, tasks: &[TaskReport]) -> Result<Option<PullRequest>> {
        if tasks.iter().all(|task| task.state != TaskState::Landed) {
            return Ok(None);
        }
        message(workspace, &self.branch, tasks, self.closes_issues)
            .and_then(|message| offer(workspace, self, message))
            .with_context(|| format!("the work is on {}, but not all of it is in a pull request", self.branch))
    }
}

fn message(workspace: &Workspace, branch: &Branch, tasks: &[TaskReport], closes_issues: bool) -> Result<String> {
    let mut known = report::items(workspace, Timestamp::UNIX_EPOCH)?;
    let mut item_of = |task: &TaskReport| {
        let found =
            known.iter().rposition(|item| task.worktree.as_ref().is_some_and(|name| name.as_str() == item.name));
        let outcome = if task.state == TaskState::Landed { WorkOutcome::Landed } else { WorkOutcome::Skipped };
        let plain = || Item { reason: task.reason.clone(), ..Item::new(String::new(), outcome) };
        // The next steps are commands for this machine.
        Item { name: task.id.to_string(), next_steps: Vec::new(), ..found.map_or_else(plain, |at| known.remove(at)) }
    };
    let items = tasks.iter().filter(|task| task.state != TaskState::Cancelled).map(&mut item_of).collect();
    let landed: Vec<_> = tasks.iter().filter(|task| task.state == TaskState::Landed).collect();
    let issues = landed.iter().filter(|_| closes_issues).filter_map(|task| task.id.issue_number());
    let closing: String = issues.map(|number| format!("Closes #{number}\n\n")).collect();
    let page = page::markdown(&Report::new(Timestamp::UNIX_EPOCH, items));
    Ok(format!("{branch}: {}\n\n{closing}{page}", text::count(landed.len(), "task")))
}

fn offer(
    workspace: &Workspace,
    Gathering { branch, base, options, .. }: &Gathering,
    message: String,
) -> Result<Option<PullRequest>> {
    let land = LandOptions { fix_rounds: 0, ..options.clone() };
    let request = LandRequest {
        into: Some(base.clone()),
        message: Some(message),
        trusted_passes: TrustedPasses::OfThisProcess,
        ..LandRequest::new(Selection::Named(vec![branch.to_ref()]), land)
    };
    let verdict = land::land(workspace, &request, None)?.verdicts.pop().context("it was not judged")?;
    if verdict.outcome != Outcome::Proposed && !verdict.is_on_target() {
        let hint = format!(
            "`git boop land {}{}` shows how to mend that; then run again",
            text::quote(branch),
            request.terms().flags()
        );
        bail!(Kind::Failed.because(verdict.reason.unwrap_or_default()).hint(hint));
    }
    if verdict.pull_request.is_none() {
        workspace.reporter.progress(format!("{branch}: {}", verdict.proposal_summary()));
    }
    Ok(verdict.pull_request)
}
