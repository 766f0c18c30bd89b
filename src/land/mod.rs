//! `land`: the merge queue.

mod candidate;
pub(crate) mod deliver;
pub(crate) mod evaluate;
mod explain;
pub(crate) mod fix;
pub(crate) mod next_steps;
pub(crate) mod pre_push;
mod queue;
mod report;
mod seeded;

pub(crate) use deliver::push::remote;
use deliver::{advance, post_land, push};
use evaluate::check;
pub(crate) use evaluate::check::discard_worktree as discard_check_worktree;
use fix::{attempt, interrupted};
use indexmap::IndexMap;
pub(crate) use report::{Outcome, Report, Verdict};

use crate::config::TrustScope;
use crate::error::Result;
use crate::git::Branch;
use crate::notice;
use crate::store::ledger::EntryId;
use crate::store::{Lock, LockFile};
use crate::workspace::Workspace;

#[derive(Debug, Clone)]
pub(crate) enum Selection {
    /// Worktrees or branches, in the order in which they land.
    Named(Vec<String>),
    /// Every worktree whose worker is done.
    All,
    Current,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LandMode {
    MergeOnly,
    MergeAndCheck,
    Land,
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) selection: Selection,
    pub(crate) into: Option<Branch>,
    pub(crate) mode: LandMode,
    pub(crate) commit: bool,
    pub(crate) push: bool,
    /// How often a conflict or a failed check is handed back to the agent.
    pub(crate) fix_rounds: usize,
    pub(crate) entry: EntryId,
}

pub(crate) fn queue_lock(workspace: &Workspace) -> LockFile {
    workspace.store.lock("queue")
}

/// Waits for this command's turn, and settles what a killed one left.
pub(crate) fn take_turn(workspace: &Workspace) -> Result<Lock> {
    let lock = queue_lock(workspace).acquire_saying("waiting for another `git boop land` to finish its turn")?;
    advance::recover(workspace)?;
    Ok(lock)
}

pub(crate) fn land(workspace: &Workspace, request: &Request) -> Result<Report> {
    workspace.config.require_trust(TrustScope::Land)?;
    if workspace.config.land.check().is_some() && request.mode != LandMode::MergeOnly {
        workspace.config.require_trust(TrustScope::Worktree)?;
    }
    if workspace.config.land.check().is_none() && request.mode == LandMode::MergeAndCheck {
        notice::warn("there is no check to run: set land.verify, or give one with --verify");
    }
    if request.fix_rounds > 0 {
        workspace.config.require_trust(TrustScope::Worker)?;
    }
    request.push.then(|| push::remote(workspace)).transpose()?;
    if request.mode == LandMode::Land {
        interrupted::conclude_all(workspace, request, |record| match &request.selection {
            Selection::Named(words) => words.iter().any(|word| {
                word == record.name().as_str() || word.trim_start_matches("refs/heads/") == record.branch.as_str()
            }),
            Selection::All => true,
            Selection::Current => workspace.directory.starts_with(&record.worktree.path),
        })?;
    }
    let mut report = one_turn(workspace, request)?;
    for _ in 0..request.fix_rounds {
        let fixed = attempt::hand_back(workspace, &mut report.verdicts)?;
        if fixed.is_empty() {
            break;
        }
        report.replace_with(one_turn(workspace, &Request { selection: Selection::Named(fixed), ..request.clone() })?);
    }
    Ok(report)
}

fn one_turn(workspace: &Workspace, request: &Request) -> Result<Report> {
    // What moves nothing needs no turn, and so can run in the hook of a command that has it.
    let turn = (request.mode == LandMode::Land).then(|| take_turn(workspace)).transpose()?;
    let selected = candidate::select(workspace, request)?;
    let mut report = Report { passed_over: selected.passed_over, ..Report::default() };
    let mut verdicts = Vec::new();
    let mut by_target: IndexMap<Branch, Vec<_>> = IndexMap::new();
    for (position, inspected) in
        candidate::inspect_all(workspace, request, selected.submissions)?.into_iter().enumerate()
    {
        match inspected {
            Ok(candidate) => {
                by_target.entry(candidate.submission.target.clone()).or_default().push((position, candidate))
            }
            Err(refusal) => verdicts.push((position, *refusal)),
        }
    }
    if request.push && by_target.is_empty() && verdicts.is_empty() {
        by_target.insert(
            request.into.clone().map_or_else(|| crate::branch::base::default_target(workspace), Ok)?,
            Vec::new(),
        );
    }
    let mut checker = check::Checker::new(workspace, request.mode);
    for (target, group) in by_target {
        let (positions, candidates): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        let (decided, failure) =
            queue::Queue::new(workspace, request, turn.as_ref(), &mut checker, &target, &candidates).run();
        verdicts.extend(positions.into_iter().zip(decided));
        report.failure = report.failure.or(failure);
    }
    drop(turn);
    verdicts.sort_by_key(|(position, _)| *position);
    report.verdicts = verdicts.into_iter().map(|(_, verdict)| verdict).collect();
    report.verify_runs = checker.runs;
    for verdict in report.verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Landed) {
        workspace.store.log_event(&verdict.name, verdict.outcome, None);
    }
    for verdict in &report.verdicts {
        notice::warn_on_error(post_land::run_if_owed(workspace, verdict));
    }
    Ok(report)
}
