//! Fixing and landing again, until each branch has landed or has used up its attempts.

use std::collections::HashMap;

use super::footprint::Footprint;
use super::hand_back;
use crate::error::Result;
use crate::land::evaluate::check::Checker;
use crate::land::report::{LandCode, LandResults, Outcome, Verdict};
use crate::land::request::{LandMode, LandRequest, Selection};
use crate::land::route;
use crate::workspace::Workspace;

/// A good fix that later landings undo costs no attempt. On a target that never rests, this ends even that.
const MAX_FREE_FIXES: usize = 20;

#[derive(Default, Clone, Copy)]
struct Attempts {
    used: usize,
    free: usize,
    is_given_up: bool,
}

/// Hands the conflicts and failed checks among `results` back to their agents, and lands what they fix.
pub(crate) fn fix_and_land(
    workspace: &Workspace,
    request: &LandRequest,
    mut results: LandResults,
) -> Result<LandResults> {
    let mut attempts: HashMap<String, Attempts> = HashMap::new();
    loop {
        let has_attempt = |verdict: &Verdict| {
            let Attempts { used, is_given_up, .. } = attempts.get(&verdict.name).copied().unwrap_or_default();
            verdict.is_fixable() && !is_given_up && used < request.options.fix_rounds
        };
        let (mut due, mut footprints, mut again) = (Vec::new(), Vec::new(), Vec::new());
        for verdict in results.verdicts.iter_mut().filter(|verdict| has_attempt(verdict)) {
            let footprint = Footprint::of(verdict, &workspace.config);
            // With nothing landing, no fix gains by waiting for another.
            if !request.moves_targets()
                || request.options.proposes()
                || !footprints.iter().any(|other| footprint.meets(other))
            {
                footprints.push(footprint);
                due.push(verdict);
            }
        }
        if due.is_empty() {
            return Ok(results);
        }
        let mut to_fix = Vec::new();
        for verdict in due {
            let tried = attempts.entry(verdict.name.clone()).or_default();
            if !is_outdated_conflict(workspace, request, verdict)? {
                to_fix.push(verdict);
            } else if request.moves_targets() && tried.free < MAX_FREE_FIXES {
                tried.free += 1;
                again.push(verdict.name.clone());
            } else {
                tried.is_given_up = true;
                verdict
                    .note_failed_fix(&anyhow::anyhow!("it does not conflict with {} as that is now", verdict.target));
            }
        }
        let asked: Vec<_> = to_fix.iter().map(|verdict| verdict.name.clone()).collect();
        // An answer to the forge costs no attempt, as each thing that it says is passed on only once.
        let answering: Vec<_> = to_fix.iter().filter(|it| it.feedback.is_some()).map(|it| it.name.clone()).collect();
        let fixed = hand_back::hand_back(workspace, request, to_fix)?;
        for name in asked.into_iter().filter(|name| !fixed.contains(name)) {
            attempts.entry(name).or_default().is_given_up = true;
        }
        if !fixed.is_empty() || !again.is_empty() {
            let held_up = results.verdicts.iter().filter(|verdict| verdict.code == Some(LandCode::DependencyNotLanded));
            again.extend(held_up.map(|verdict| verdict.name.clone()));
        }
        let in_order =
            results.verdicts.iter().filter(|verdict| fixed.contains(&verdict.name) || again.contains(&verdict.name));
        let names: Vec<_> = in_order.map(|verdict| verdict.name.clone()).collect();
        if names.is_empty() {
            continue;
        }
        // Nobody has seen what the fixer did.
        let request = &LandRequest { selection: Selection::Named(names), approve: false, ..request.clone() };
        let mut later = route::one_pass(workspace, request, None)?;
        for verdict in later.verdicts.iter().filter(|verdict| verdict.is_fixable() && fixed.contains(&verdict.name)) {
            let tried = attempts.entry(verdict.name.clone()).or_default();
            let is_feedback = answering.contains(&verdict.name) || verdict.feedback.is_some();
            if tried.free < MAX_FREE_FIXES
                && (is_feedback || was_overtaken(workspace, request, verdict, &mut later.verify_runs)?)
            {
                tried.free += 1;
            } else {
                tried.used += 1;
            }
        }
        results.replace_with(later);
    }
}

/// Whether it would merge cleanly with the target as that is now, so that there is nothing for an agent to do.
fn is_outdated_conflict(workspace: &Workspace, request: &LandRequest, verdict: &Verdict) -> Result<bool> {
    if verdict.outcome != Outcome::Conflict || request.tip_of(workspace, &verdict.target)? == verdict.onto {
        return Ok(false);
    }
    let selection = Selection::Named(vec![verdict.name.clone()]);
    let look = LandRequest { selection, mode: LandMode::MergeOnly, commit: false, ..request.clone() };
    let verdicts = route::one_pass(workspace, &look, None)?.verdicts;
    Ok(verdicts.iter().any(|now| matches!(now.outcome, Outcome::WouldLand | Outcome::UpToDate)))
}

/// Whether a branch that has just been fixed fails only because of what has landed since its fix began.
fn was_overtaken(workspace: &Workspace, request: &LandRequest, verdict: &Verdict, runs: &mut usize) -> Result<bool> {
    let Some((tip, onto)) = verdict.tip.zip(verdict.onto).filter(|_| request.moves_targets()) else { return Ok(false) };
    if workspace.repo.contains(tip, onto)? {
        return Ok(false);
    }
    if verdict.outcome == Outcome::Conflict {
        return Ok(true);
    }
    let mut checker =
        Checker::new(workspace, request.check(&workspace.config), &request.options, &verdict.target, None);
    let failure = checker.first_failure(tip, &format!("{} as its fix left it", verdict.name))?;
    *runs += checker.runs;
    Ok(failure.is_none())
}
