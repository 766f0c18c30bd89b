//! `land`, `revert`, and `land --pre-push`.

use schemars::JsonSchema;
use serde::Serialize;

use super::cleanup::Measure;
use super::open::open;
use crate::branch::{base, resolve};
use crate::call::Call;
use crate::cleanup::{self, Cleaned, CleanupRequest};
use crate::error::{Error, Kind, Result, bail};
use crate::forge::Connection;
use crate::git::Branch;
use crate::land::Verdict;
use crate::land::{self, LandOptions, LandRequest, LandResults, Outcome, Selection, await_merge, pre_push};
use crate::store::EntryId;
use crate::text;
use crate::trash::directory::TrashSize;
use crate::trash::removed;
use crate::workspace::Workspace;
use crate::worktree::relations;

/// What `land` is asked to do.
pub(crate) struct LandAndCleanRequest {
    pub(crate) land: LandRequest,
    /// Remove what has landed, and measure this much afterwards.
    pub(crate) cleanup: Option<Measure>,
    /// As for [`CleanupRequest`].
    pub(crate) can_leave: bool,
    /// Follow each pull request until it is merged or closed.
    pub(crate) wait: bool,
}

/// What became of each branch. The keys of `cleanup` are there only if that ran.
#[derive(Serialize, JsonSchema)]
pub(crate) struct LandReport {
    #[serde(flatten)]
    pub(crate) results: LandResults,
    #[serde(flatten)]
    pub(crate) cleaned: Option<Cleaned>,
    /// The entry that `undo` takes, if anything has landed or was removed.
    pub(crate) undo: Option<EntryId>,
    #[serde(flatten)]
    pub(crate) trash: Option<TrashSize>,
    #[serde(skip)]
    pub(crate) cleanup_failure: Option<Error>,
}

pub(crate) fn land(
    call: &Call,
    LandAndCleanRequest { land: request, cleanup, can_leave, wait }: &LandAndCleanRequest,
) -> Result<LandReport> {
    let workspace = open(call)?;
    let selection = match &request.selection {
        Selection::Named(words) => {
            Selection::Named(words.iter().map(|word| resolve::respelled(&workspace, word)).collect::<Result<_>>()?)
        }
        Selection::Revert(word) => Selection::Revert(removed::respelled(&workspace, word)?),
        other => other.clone(),
    };
    let options = match selection {
        Selection::Revert(_) => request.options.clone(),
        _ => request.options.clone().with_configured_route(&workspace.config)?,
    };
    let request = &LandRequest { selection, options, ..request.clone() };
    if *wait && !request.options.proposes() {
        bail!(Kind::Usage.because("--wait follows a pull request").hint("add --pr"));
    } else if *wait {
        Connection::require(&workspace, "--wait")?;
    }
    let mut results = land::land(&workspace, request, None)?;
    land::notify_of_rejections(&workspace, request, &results);
    if *wait && let Err(error) = await_merge::follow(&workspace, request, &mut results) {
        results.failure = Some(error);
    }
    if results.verdicts.is_empty()
        && !request.options.push
        && results.passed_over.iter().all(|it| it.rival_of.is_none())
    {
        call.reporter.progress("no worker is done, so there is nothing to land");
    }
    let has_chosen_a_check = request.options.check.is_some() || workspace.config.is_set("land.verify");
    if !has_chosen_a_check && results.verdicts.iter().any(|verdict| verdict.outcome == Outcome::Landed) {
        call.reporter.hint("no check ran; --verify COMMAND, or land.verify in the configuration, gives one");
    }
    hint_at_parents(&workspace, &results)?;
    // Another command that landed it too may have removed it already.
    let is_there = |verdict: &&Verdict| workspace.repo.tip(&verdict.branch).is_ok_and(|tip| tip.is_some());
    let landed = results.verdicts.iter().filter(|verdict| verdict.is_on_target()).filter(is_there);
    let mut landed: Vec<_> = landed.map(|verdict| verdict.name.clone()).collect();
    if cleanup.is_some() {
        let winners = results.verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Landed);
        for winner in winners.filter_map(|verdict| verdict.record.as_ref()) {
            landed.extend(relations::rivals_of(&workspace.store, winner)?.iter().map(|rival| rival.name().to_string()));
        }
    }
    let mut report = LandReport { results, cleaned: None, undo: None, trash: None, cleanup_failure: None };
    if let Some(measure) = cleanup.filter(|_| request.moves_targets() && !landed.is_empty()) {
        // In the landing's own entry, so that one `undo` reverses both.
        let removal = CleanupRequest {
            into: request.into.clone(),
            entry: request.entry.clone(),
            can_leave: *can_leave,
            ..CleanupRequest::of(landed)
        };
        match cleanup::clean(&workspace, &removal).and_then(|cleaned| Ok((cleaned, measure.size_of(&workspace.store)?)))
        {
            Ok((cleaned, trash)) => (report.cleaned, report.trash) = (Some(cleaned), trash),
            Err(error) => report.cleanup_failure = Some(error),
        }
    }
    let entry = workspace.store.entry(&request.entry)?;
    if !entry.moves.is_empty() || !entry.removals.is_empty() {
        report.undo = Some(entry.id);
    }
    Ok(report)
}

/// Work that has landed on another worktree's branch is not where most people take "landed" to mean.
fn hint_at_parents(workspace: &Workspace, results: &LandResults) -> Result<()> {
    let landed = || results.verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Landed);
    for parent in workspace.store.records()? {
        let children =
            text::list(landed().filter(|verdict| verdict.target == parent.branch).map(|verdict| &verdict.name));
        if !children.is_empty() && landed().all(|verdict| verdict.branch != parent.branch) {
            let (name, target) = (text::quote(parent.name()), &parent.target);
            workspace.reporter.warn(format!(
                "{children} landed on the branch of {name}, not on {target}; `git boop land {name}` takes it on"
            ));
        }
    }
    Ok(())
}

/// What a pre-push hook asks.
pub(crate) struct PrePushRequest {
    /// What git gave the hook on standard input.
    pub(crate) updates: String,
    /// The branch to guard, in place of the default target.
    pub(crate) into: Option<Branch>,
    pub(crate) options: LandOptions,
}

pub(crate) fn pre_push(call: &Call, request: &PrePushRequest) -> Result<LandResults> {
    let workspace = open(call)?;
    if request.into.is_none() {
        base::learn_default_target(&workspace)?;
    }
    pre_push::judge(&workspace, &request.updates, request.into.as_ref(), &request.options)
}
