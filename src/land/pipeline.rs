//! A whole landing: one pass through the queue, then a fix and another pass for whatever failed.

use indexmap::IndexMap;

use super::deliver::{advance, post_land, remote_target};
use super::evaluate::admit;
use super::evaluate::check::Checker;
use super::fix::{hand_back, interrupted};
use super::queue::Queue;
use super::report::{LandResults, Outcome};
use super::request::{LandMode, LandRequest, Selection};
use super::select;
use crate::config::{self, TrustScope};
use crate::error::{Context, Kind, Result, bail};
use crate::git::Branch;
use crate::process::family;
use crate::store::StateChange;
use crate::workspace::Workspace;

/// Lands the selected branches. One that cannot land is no error: its verdict has the reason.
pub(crate) fn land(workspace: &Workspace, request: &LandRequest) -> Result<LandResults> {
    check_request(workspace, request)?;
    if request.moves_targets() {
        interrupted::conclude_all(workspace, request)?;
    }
    fix_and_land(workspace, request, pass_through_queue(workspace, request)?)
}

/// Hands the conflicts and failed checks among `results` back to their agents, and lands what they fix.
pub(crate) fn fix_and_land(
    workspace: &Workspace,
    request: &LandRequest,
    mut results: LandResults,
) -> Result<LandResults> {
    for _ in 0..request.options.fix_rounds {
        let fixed = hand_back::hand_back(workspace, request, &mut results.verdicts)?;
        if fixed.is_empty() {
            break;
        }
        // Nobody has seen what the fixer did.
        let again = LandRequest { selection: Selection::Named(fixed), approve: false, ..request.clone() };
        results.replace_with(pass_through_queue(workspace, &again)?);
    }
    Ok(results)
}

/// Refuses what lacks trust or a remote, before anything has changed.
fn check_request(workspace: &Workspace, request: &LandRequest) -> Result<()> {
    let config = &workspace.config;
    request.options.require_trust(config)?;
    if request.check(config).is_some() {
        config.require_trust(TrustScope::Worktree)?;
    } else if request.mode == LandMode::MergeAndCheck {
        workspace.reporter.warn("there is no check to run: set land.verify, or give one with --verify");
    }
    if request.approve
        && let Some(name) = ["BOOP_PHASE", family::MARK].into_iter().find(|name| config::variable(name).is_some())
    {
        bail!(
            Kind::Refused
                .because(format!("--approve is for a person, and {name} says that a worker or a hook is asking"))
                .hint("say that the work needs approval, and stop")
        );
    }
    if request.message.as_ref().is_some_and(|message| message.trim().is_empty()) {
        bail!(Kind::InvalidInput.because("the message given with -m is empty"));
    }
    if request.options.fix_rounds > 0 {
        request.agent.require_trust(config)?;
    }
    if request.options.push {
        remote_target::required_remote(workspace)?;
    }
    Ok(())
}

fn pass_through_queue(workspace: &Workspace, request: &LandRequest) -> Result<LandResults> {
    // What moves nothing needs no lock, and so can run in the hook of a command that has it.
    let lock = if request.moves_targets() { Some(advance::lock_queue(workspace)?) } else { None };
    let selected = select::select(workspace, request)?;
    let mut results = LandResults { passed_over: selected.passed_over, ..LandResults::default() };
    let mut verdicts = Vec::new();
    let mut by_target: IndexMap<Branch, Vec<_>> = IndexMap::new();
    for (position, admitted) in admit::admit_all(workspace, request, selected.submissions)?.into_iter().enumerate() {
        match admitted {
            Ok(candidate) => {
                by_target.entry(candidate.submission.target.clone()).or_default().push((position, candidate))
            }
            Err(refusal) => verdicts.push((position, *refusal)),
        }
    }
    if request.options.push && by_target.is_empty() && verdicts.is_empty() {
        by_target.insert(select::default_target(workspace, request)?, Vec::new());
    }
    let mut checker = Checker::new(workspace, request.check(&workspace.config));
    for (target, group) in by_target {
        let (positions, candidates): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        let (decided, failure) = Queue::new(workspace, request, &mut checker, &target, &candidates)?.run(lock.as_ref());
        verdicts.extend(positions.into_iter().zip(decided));
        results.failure = results.failure.or(failure);
    }
    drop(lock);
    verdicts.sort_by_key(|(position, _)| *position);
    results.verdicts = verdicts.into_iter().map(|(_, verdict)| verdict).collect();
    results.verify_runs = checker.runs;
    for verdict in results.verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Landed) {
        workspace.store.log_event(&verdict.name, StateChange::Landed, None);
    }
    for verdict in &results.verdicts {
        workspace.reporter.warn_on_error(post_land::run_if_owed(workspace, verdict).context(verdict.name.clone()));
    }
    Ok(results)
}
