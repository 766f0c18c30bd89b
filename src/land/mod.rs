//! `land`: the merge queue.

pub(crate) mod advance;
mod bisect;
mod candidate;
mod check;
mod combine;
mod explain;
mod fix;
pub(crate) mod fix_journal;
mod interrupted_fix;
pub(crate) mod post_land;
pub(crate) mod pre_push;
mod publish;
mod queue;
mod report;
mod seeded;
mod steps;
pub(crate) mod take_back;
mod target;

pub(crate) use check::discard_worktree as discard_check_worktree;
use indexmap::IndexMap;
pub(crate) use publish::remote;
pub(crate) use report::{Outcome, Report, Verdict};

use crate::config::Use;
use crate::error::Result;
use crate::git::Branch;
use crate::notice;
use crate::project::Project;
use crate::store::ledger::EntryId;
use crate::store::{Lock, LockFile};

#[derive(Debug, Clone)]
pub(crate) enum Selection {
    /// Worktrees or branches, in the order in which they land.
    Named(Vec<String>),
    /// Every worktree whose worker is done.
    All,
    Current,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    MergeOnly,
    MergeAndCheck,
    Land,
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) selection: Selection,
    pub(crate) into: Option<Branch>,
    pub(crate) depth: Depth,
    pub(crate) commit: bool,
    pub(crate) push: bool,
    /// How often a conflict or a failed check is handed back to the agent.
    pub(crate) fix_rounds: usize,
    pub(crate) entry: EntryId,
}

pub(crate) fn queue_lock(project: &Project) -> LockFile {
    project.store.lock("queue")
}

/// Waits for this command's turn, and settles what a killed one left.
pub(crate) fn take_turn(project: &Project) -> Result<Lock> {
    let lock = queue_lock(project).acquire_saying("waiting for another `git boop land` to finish its turn")?;
    advance::recover(project)?;
    Ok(lock)
}

pub(crate) fn land(project: &Project, request: &Request) -> Result<Report> {
    project.config.require_trust(Use::Land)?;
    if project.config.land.check().is_some() && request.depth != Depth::MergeOnly {
        project.config.require_trust(Use::Worktree)?;
    }
    if project.config.land.check().is_none() && request.depth == Depth::MergeAndCheck {
        notice::warn("there is no check to run: set land.verify, or give one with --verify");
    }
    if request.fix_rounds > 0 {
        project.config.require_trust(Use::Worker)?;
    }
    request.push.then(|| publish::remote(project)).transpose()?;
    if request.depth == Depth::Land {
        interrupted_fix::conclude_all(project, request, |record| match &request.selection {
            Selection::Named(words) => words.iter().any(|word| {
                word == record.name().as_str() || word.trim_start_matches("refs/heads/") == record.branch.as_str()
            }),
            Selection::All => true,
            Selection::Current => project.directory.starts_with(&record.site.path),
        })?;
    }
    let mut report = one_turn(project, request)?;
    for _ in 0..request.fix_rounds {
        let fixed = fix::hand_back(project, &mut report.verdicts)?;
        if fixed.is_empty() {
            break;
        }
        report.replace_with(one_turn(project, &Request { selection: Selection::Named(fixed), ..request.clone() })?);
    }
    Ok(report)
}

fn one_turn(project: &Project, request: &Request) -> Result<Report> {
    // What moves nothing needs no turn, and so can run in the hook of a command that has it.
    let turn = (request.depth == Depth::Land).then(|| take_turn(project)).transpose()?;
    let selected = candidate::select(project, request)?;
    let mut report = Report { passed_over: selected.passed_over, ..Report::default() };
    let mut verdicts = Vec::new();
    let mut by_target: IndexMap<Branch, Vec<_>> = IndexMap::new();
    for (position, inspected) in candidate::inspect_all(project, request, selected.subjects)?.into_iter().enumerate() {
        match inspected {
            Ok(candidate) => by_target.entry(candidate.subject.target.clone()).or_default().push((position, candidate)),
            Err(refusal) => verdicts.push((position, *refusal)),
        }
    }
    if request.push && by_target.is_empty() && verdicts.is_empty() {
        by_target.insert(
            request.into.clone().map_or_else(|| crate::worktree::base::default_target(project), Ok)?,
            Vec::new(),
        );
    }
    let mut checker = check::Checker::new(project, request.depth);
    for (target, group) in by_target {
        let (positions, candidates): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        let (decided, failure) =
            queue::Queue::new(project, request, turn.as_ref(), &mut checker, &target, &candidates).run();
        verdicts.extend(positions.into_iter().zip(decided));
        report.failure = report.failure.or(failure);
    }
    drop(turn);
    verdicts.sort_by_key(|(position, _)| *position);
    report.verdicts = verdicts.into_iter().map(|(_, verdict)| verdict).collect();
    report.verify_runs = checker.runs;
    for verdict in report.verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Landed) {
        project.store.log_event(&verdict.name, verdict.outcome, None);
    }
    for verdict in &report.verdicts {
        notice::warn_on_error(post_land::run_if_owed(project, verdict));
    }
    Ok(report)
}
