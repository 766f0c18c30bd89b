//! `run --into BRANCH --pr`: one pull request for the whole run, with the report as its body.

use jiff::Timestamp;

use super::issues;
use super::options::ScheduleOptions;
use super::report::{RunOutcome, TaskReport};
use crate::error::{Context, Kind, Result, bail};
use crate::git::Branch;
use crate::land::{self, LandOptions, LandRequest, Outcome, Selection, TrustedPasses};
use crate::review::page;
use crate::review::report::{self, Item, Report};
use crate::status::WorkOutcome;
use crate::store::{PullRequest, TaskState};
use crate::text;
use crate::workspace::Workspace;

/// Opens or updates it, if the run has gathered any work. `closes_issues` says that its tasks are the forge's issues.
pub(crate) fn propose(workspace: &Workspace, options: &ScheduleOptions, outcome: &mut RunOutcome, closes_issues: bool) {
    let has_work = !outcome.was_interrupted && outcome.tasks.iter().any(|task| task.state == TaskState::Landed);
    let Some((branch, base)) = outcome.gathered.clone().filter(|_| has_work) else { return };
    let proposed = message(workspace, &branch, &outcome.tasks, closes_issues)
        .and_then(|message| offer(workspace, options, &branch, base, message));
    match proposed.with_context(|| format!("the work is on {branch}, which has not been proposed")) {
        Ok(pull_request) => outcome.pull_request = pull_request,
        Err(error) => drop(outcome.failure.get_or_insert(error)),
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
    let issues = landed.iter().filter(|_| closes_issues).filter_map(|task| issues::number_of(&task.id));
    let closing: String = issues.map(|number| format!("Closes #{number}\n\n")).collect();
    let page = page::markdown(&Report::new(Timestamp::UNIX_EPOCH, items));
    Ok(format!("{branch}: {}\n\n{closing}{page}", text::count(landed.len(), "task")))
}

fn offer(
    workspace: &Workspace,
    options: &ScheduleOptions,
    branch: &Branch,
    base: Branch,
    message: String,
) -> Result<Option<PullRequest>> {
    let land = LandOptions { fix_rounds: 0, ..options.land.clone() };
    let request = LandRequest {
        into: Some(base),
        message: Some(message),
        trusted_passes: TrustedPasses::OfThisProcess,
        ..LandRequest::new(Selection::Named(vec![branch.to_ref()]), land)
    };
    let verdict = land::land(workspace, &request, None)?.verdicts.pop().context("it was not judged")?;
    if verdict.outcome != Outcome::Proposed && !verdict.is_on_target() {
        let hint = format!(
            "`git boop land {} --into {} --pr` shows how to mend that; then run again",
            text::quote(branch),
            text::quote(&verdict.target)
        );
        bail!(Kind::Failed.because(verdict.reason.unwrap_or_default()).hint(hint));
    }
    if verdict.pull_request.is_none() {
        workspace.reporter.progress(format!("{branch}: {}", verdict.proposal_summary()));
    }
    Ok(verdict.pull_request)
}
