//! One pass through the queue: admit the branches, submit them target by target, and make verdicts of the rulings.

use std::sync::mpsc;
use std::thread;

use indexmap::IndexMap;

use super::candidate::{Candidate, Submission};
use super::deliver::post_land;
use super::evaluate::admit;
use super::evaluate::explain::Explainer;
use super::last_verdict::LastVerdict;
use super::queue::{self, Served};
use super::report::{LandCode, LandResults, Outcome, Verdict};
use super::request::{LandMode, LandRequest};
use super::{dependencies, queue_history, reverted, select};
use crate::error::{Context, Kind, Result};
use crate::git::Branch;
use crate::store::StateChange;
use crate::workspace::Workspace;
use crate::worktree::stack;

/// Takes verdicts as soon as they are known, each with its branch's position in the request.
pub(crate) type Tell<'a> = &'a dyn Fn(Vec<(usize, Verdict)>);

/// The verdicts of one pass, so far.
pub(super) struct Pass<'a> {
    workspace: &'a Workspace,
    request: &'a LandRequest,
    /// With this, each `post-land` hook runs at once. Otherwise they wait until the target has come to rest.
    tell: Option<Tell<'a>>,
    verdicts: Vec<(usize, Verdict)>,
    results: LandResults,
}

pub(super) fn through_queue(workspace: &Workspace, request: &LandRequest, tell: Option<Tell>) -> Result<LandResults> {
    let selected = select::select(workspace, request)?;
    let mut pass = Pass::new(workspace, request, tell);
    let mut waiting = dependencies::in_order(selected.submissions, Submission::builds_on);
    if request.options.push && waiting.is_empty() {
        pass.submit(&select::default_target(workspace, request)?, Vec::new());
    }
    while !waiting.is_empty() {
        let wave = next_wave(request, &mut waiting);
        pass.admit_and_submit(wave.clone())?;
        if request.moves_targets() && tell.is_none() {
            waiting.splice(0..0, pass.follow_stacks(wave)?);
        }
        for (_, submission) in &mut waiting {
            submission.follow_record(workspace, request)?;
        }
    }
    Ok(LandResults { passed_over: selected.passed_over, ..pass.finish() })
}

/// Takes out all but those whose branch or target an earlier one may yet change, as in a stack.
fn next_wave(request: &LandRequest, waiting: &mut Vec<(usize, Submission)>) -> Vec<(usize, Submission)> {
    let (mut wave, mut later) = (Vec::<(usize, Submission)>::new(), Vec::new());
    for (position, mut submission) in waiting.drain(..) {
        let mut earlier = wave.iter().chain(&later).map(|(_, earlier)| earlier);
        let is_stacked =
            |earlier: &Submission| earlier.branch == submission.target || earlier.target == submission.branch;
        match earlier.find(|earlier| is_stacked(earlier) || submission.builds_on(earlier)) {
            Some(_) if request.moves_targets() => later.push((position, submission)),
            related => {
                // Nothing moves in a dry run, so the child goes where its parent would take it.
                let is_parent = |parent: &&Submission| {
                    submission
                        .record
                        .as_ref()
                        .zip(parent.record.as_ref())
                        .is_some_and(|(child, parent)| stack::is_child_of(child, parent))
                };
                if let Some(parent) = related.filter(is_parent) {
                    submission.target = parent.target.clone();
                }
                wave.push((position, submission));
            }
        }
    }
    *waiting = later;
    wave
}

impl<'a> Pass<'a> {
    pub(super) fn new(workspace: &'a Workspace, request: &'a LandRequest, tell: Option<Tell<'a>>) -> Pass<'a> {
        Pass { workspace, request, tell, verdicts: Vec::new(), results: LandResults::default() }
    }

    fn admit_and_submit(&mut self, wave: Vec<(usize, Submission)>) -> Result<()> {
        let (positions, submissions): (Vec<_>, Vec<_>) = wave.into_iter().unzip();
        let (mut by_target, mut refusals) = (IndexMap::<Branch, Vec<_>>::new(), Vec::new());
        for (position, admitted) in
            positions.into_iter().zip(admit::admit_all(self.workspace, self.request, submissions)?)
        {
            match admitted {
                Ok(candidate) => {
                    by_target.entry(candidate.submission.target.clone()).or_default().push((position, candidate))
                }
                Err(refusal) => refusals.push((position, *refusal)),
            }
        }
        self.take(refusals);
        for (target, candidates) in by_target {
            self.submit(&target, candidates);
        }
        Ok(())
    }

    /// Moves the children of parents that were merged by other means. Gives the children in `wave` that have to go
    /// again, as their parent landed while they waited, and left them behind on its branch.
    fn follow_stacks(&mut self, wave: Vec<(usize, Submission)>) -> Result<Vec<(usize, Submission)>> {
        let records = self.workspace.store.records()?;
        let mut again = Vec::new();
        for (position, submission) in wave.into_iter().filter(|_| self.request.into.is_none()) {
            let record = records.iter().find(|record| record.branch == submission.branch);
            let index = self.verdicts.iter().position(|(at, verdict)| *at == position && verdict.is_on_target());
            let Some((record, index)) = record.zip(index) else { continue };
            if record.target != submission.target {
                self.verdicts.remove(index);
                again.push((position, submission));
            } else if let Verdict { outcome: Outcome::UpToDate, code: None, commit: Some(commit), .. } =
                self.verdicts[index].1
            {
                stack::follow(self.workspace, &records, record, commit)?;
            }
        }
        Ok(again)
    }

    /// The queue has a thread of its own, so that a slow hook or listener here does not hold it up.
    pub(super) fn submit(&mut self, target: &Branch, candidates: Vec<(usize, Candidate)>) {
        let (workspace, request, (sender, rulings)) = (self.workspace, self.request, mpsc::channel());
        let entrants = candidates.iter().map(|(_, candidate)| candidate.entrant.clone()).collect();
        let mut open: Vec<_> = candidates.into_iter().map(Some).collect();
        let mut held = Vec::new();
        let Served { runs, failure, is_failure_to_enter } = thread::scope(|scope| {
            let visit = scope
                .spawn(move || queue::submit(workspace, request, target, entrants, &|made| drop(sender.send(made))));
            let mut explainer = Explainer::new(workspace, request);
            for made in rulings {
                let mut verdicts = Vec::new();
                for (index, ruling) in made {
                    verdicts.extend(
                        open[index]
                            .take()
                            .map(|(position, candidate)| (position, explainer.verdict(&candidate, ruling))),
                    );
                }
                if self.tell.is_none() && open.iter().any(Option::is_some) && request.check(&workspace.config).is_some()
                {
                    verdicts.iter().for_each(|(_, verdict)| {
                        workspace.reporter.progress(format!("{}: {}", verdict.name, verdict.outcome))
                    });
                }
                // One that the remote has is not done with before the local target has followed, which comes last.
                held.extend(
                    verdicts
                        .extract_if(.., |(_, verdict)| request.options.push && verdict.outcome == Outcome::UpToDate),
                );
                self.take(verdicts);
            }
            visit.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        self.take(held);
        self.results.verify_runs += runs;
        let Some(error) = failure else { return };
        let stopped = |(position, candidate): (usize, Candidate)| {
            let verdict = candidate.submission.verdict(Outcome::Refused).due_to(LandCode::QueueStopped, &error);
            (position, Verdict { tip: Some(candidate.tip()), ..verdict })
        };
        let undecided: Vec<_> = open.into_iter().flatten().map(stopped).collect();
        let is_explained = !undecided.is_empty() && Kind::of(&error) == Kind::Refused && !is_failure_to_enter;
        // They go together with the error, so they are not told ahead of it.
        self.verdicts.extend(undecided);
        self.results.failure = self.results.failure.take().or(Some(error).filter(|_| !is_explained));
    }

    pub(super) fn take(&mut self, mut verdicts: Vec<(usize, Verdict)>) {
        let Workspace { store, reporter, .. } = self.workspace;
        for (_, verdict) in &mut verdicts {
            if !self.request.is_revert() {
                reporter.warn_once_on_error(reverted::mention(self.workspace, verdict));
            }
            if verdict.outcome == Outcome::Landed {
                let change = if self.request.is_revert() { StateChange::Reverted } else { StateChange::Landed };
                store.log_event(&verdict.name, change, None);
            }
            if let Some(check) = verdict.check.as_ref().filter(|_| verdict.flaky) {
                reporter.warn(format!(
                    "{}: the check is flaky: it {}, and then passed on the same commit; see {}",
                    verdict.name, check.how, check.log
                ));
            }
            if self.request.mode != LandMode::MergeOnly {
                reporter.warn_once_on_error(LastVerdict::store(store, verdict, self.request.options.proposes()));
                let is_checked = self.request.check(&self.workspace.config).is_some();
                reporter.warn_once_on_error(queue_history::note_verdict(store, verdict, is_checked));
            }
        }
        if let Some(tell) = self.tell.filter(|_| !verdicts.is_empty()) {
            self.run_hooks(&verdicts);
            tell(verdicts.clone());
        }
        self.verdicts.extend(verdicts);
    }

    /// For a verdict that needs no queue.
    pub(super) fn add_known(&mut self, verdict: Verdict) {
        self.verdicts.push((self.verdicts.len(), verdict));
    }

    fn run_hooks(&self, verdicts: &[(usize, Verdict)]) {
        for (_, verdict) in verdicts {
            self.workspace
                .reporter
                .warn_on_error(post_land::run_if_owed(self.workspace, verdict).context(verdict.name.clone()));
        }
    }

    pub(super) fn finish(mut self) -> LandResults {
        self.verdicts.sort_by_key(|(position, _)| *position);
        if self.tell.is_none() {
            self.run_hooks(&self.verdicts);
        }
        LandResults { verdicts: self.verdicts.into_iter().map(|(_, verdict)| verdict).collect(), ..self.results }
    }
}
