//! Whether a worktree needs a person, and with which command they can go on.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::row::Row;
use crate::land::{LandTerms, Outcome};
use crate::store::{Activity, CheckState, CreatedBy, PullRequest, PullState, ReviewState, State, WorkerCode};
use crate::text::{self, quote};
use crate::worker::LONG_SILENCE;

/// Where a piece of work stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WorkOutcome {
    /// The worktree itself is.
    Broken,
    Blocked,
    Failed,
    Limited,
    Lost,
    Silent,
    /// Its interactive agent waits for the person.
    Waiting,
    /// Its worker is done, and has changed nothing.
    Unchanged,
    Conflict,
    VerifyFailed,
    NeedsApproval,
    Refused,
    /// The forge's CI fails on its pull request.
    CiFailed,
    ChangesRequested,
    /// Its pull request was, without being merged.
    Closed,
    /// A task that waits for one that has not landed.
    Skipped,
    /// A task that waits for `task accept`.
    Draft,
    Stopped,
    Queued,
    Running,
    /// It can be landed.
    Done,
    /// Its pull request is open.
    InReview,
    Landed,
    Reverted,
    /// Its task was, and its worktree is still there.
    Cancelled,
    /// It went into the trash without landing.
    Removed,
}

text::display_as_serialized!(WorkOutcome);

/// Why a worktree needs a person.
#[derive(Clone, PartialEq)]
pub(crate) struct Attention {
    pub(crate) outcome: WorkOutcome,
    pub(crate) reason: String,
    pub(crate) next_steps: Vec<String>,
}

impl Row {
    pub(crate) fn attention(&self) -> Option<Attention> {
        let (worker, name) = (&self.record.worker, quote(self.record.name()));
        let needs = |outcome, reason: &str, steps: &[&str]| {
            let next_steps = steps.iter().map(|step| format!("git boop {}", step.replacen("NAME", &name, 1))).collect();
            Some(Attention { outcome, reason: reason.to_owned(), next_steps })
        };
        if let Some(problem) = self.problem.as_ref().filter(|_| !worker.state.is_live()) {
            return needs(WorkOutcome::Broken, problem, &["doctor"]);
        }
        let has_landed = self.work.as_ref().is_some_and(|work| work.merged && !work.is_open());
        match worker.activity() {
            Some(Activity::Asking) => {
                return needs(WorkOutcome::Waiting, "it asks for something in its terminal", &["attach NAME"]);
            }
            Some(Activity::Waiting) if !has_landed => {
                let rejection = self.verdict.as_ref().and_then(|verdict| verdict.reason.as_deref());
                let reason = rejection.or(worker.last_words.as_deref()).unwrap_or("it waits for you");
                return needs(WorkOutcome::Waiting, reason, &["attach NAME"]);
            }
            _ => {}
        }
        if worker.state.is_live() {
            let silence = Timestamp::now().duration_since(self.silent_since?);
            let reason = format!("silent for {}", text::span(silence));
            return needs(WorkOutcome::Silent, &reason, &["logs NAME", "stop NAME"])
                .filter(|_| silence.unsigned_abs() >= LONG_SILENCE);
        }
        if has_landed || self.record.is_cancelled {
            return None;
        }
        let reason = worker.reason.as_deref().unwrap_or_default();
        let land = &format!("land NAME{}", self.terms().flags());
        let retry = &format!("{land} {}", if self.record.task.is_some() { "--fix" } else { "--verify-only" });
        let rejection = self.verdict.as_ref().map(|it| (it.outcome, it.reason.as_deref().unwrap_or_default()));
        match (worker.state, rejection) {
            (State::Blocked, _) if worker.code == Some(WorkerCode::Dependency) => {
                let others: Vec<_> = self.relations.after.iter().map(|dependency| quote(&dependency.name)).collect();
                needs(WorkOutcome::Blocked, reason, &[&format!("status {}", others.join(" ")), "resume NAME"])
            }
            (State::Blocked, _) => needs(WorkOutcome::Blocked, reason, &["send NAME 'YOUR ANSWER'"]),
            (State::Limited, _) => needs(WorkOutcome::Limited, reason, &["resume NAME --on-limit wait"]),
            (_, Some((Outcome::Conflict, why))) => needs(WorkOutcome::Conflict, why, &[retry]),
            (_, Some((Outcome::VerifyFailed, why))) => needs(WorkOutcome::VerifyFailed, why, &[retry]),
            (_, Some((Outcome::NeedsApproval, why))) => {
                needs(WorkOutcome::NeedsApproval, why, &["diff NAME", &format!("{land} --approve")])
            }
            (_, Some((Outcome::Refused, why))) => needs(WorkOutcome::Refused, why, &[land]),
            _ if let Some(objection) = self.objection_of_forge() => Some(objection),
            (State::Failed, _) => needs(WorkOutcome::Failed, reason, &["logs NAME", "resume NAME"]),
            (State::Lost, _) => needs(WorkOutcome::Lost, reason, &["resume NAME"]),
            _ if let Some(breakage) = self.breaks.first() => {
                let reason = format!("fails the check together with {}", text::list(&breakage.with));
                needs(WorkOutcome::VerifyFailed, &reason, &["status NAME"])
            }
            // A `loop` with one worktree leaves its work on other branches.
            (State::Done, _)
                if self.has_changed_nothing() && matches!(self.record.mode, CreatedBy::Spawn | CreatedBy::Run) =>
            {
                let words = worker.last_words.as_ref().map(|words| format!(": {words}")).unwrap_or_default();
                let steps =
                    if self.has_checkpoints { &["logs NAME", "rewind NAME --list"][..] } else { &["logs NAME"] };
                needs(WorkOutcome::Unchanged, &format!("it changed nothing{words}"), steps)
            }
            _ => None,
        }
    }

    /// The way that its work was last sent, or is meant to go.
    pub(crate) fn terms(&self) -> LandTerms {
        let is_for_review = self.verdict.as_ref().map_or(self.pull_request.is_some(), |verdict| verdict.is_for_review);
        self.stored_terms.clone().proposing_if(is_for_review)
    }

    /// Its pull request, unless that is another person's, which was only checked out here.
    pub(crate) fn own_pull_request(&self) -> Option<&PullRequest> {
        let is_offered =
            self.record.task.is_some() || self.verdict.as_ref().is_some_and(|verdict| verdict.is_for_review);
        self.pull_request.as_ref().filter(|_| is_offered)
    }

    /// Whether its pull request is open, and has all of its work.
    pub(crate) fn is_in_review(&self) -> bool {
        let has_all = |pull: &PullRequest| self.work.as_ref().is_some_and(|work| work.latest == pull.head);
        // With no forge that boop knows, the push is all that can be seen.
        let is_pushed = self.verdict.as_ref().is_some_and(|verdict| verdict.outcome == Outcome::Proposed)
            && self.work.as_ref().is_some_and(|work| work.latest == work.tip);
        self.own_pull_request().map_or(is_pushed, |pull| pull.is_open() && has_all(pull))
    }

    fn objection_of_forge(&self) -> Option<Attention> {
        let (pull, name) = (self.own_pull_request()?, quote(self.record.name()));
        let outcome = match (pull.state, pull.checks, pull.review) {
            (PullState::Closed, ..) if self.work.as_ref()?.tip == pull.head => WorkOutcome::Closed,
            _ if !self.is_in_review() => return None,
            _ if pull.conflicts => WorkOutcome::Conflict,
            (_, CheckState::Failed, _) => WorkOutcome::CiFailed,
            (.., ReviewState::ChangesRequested) => WorkOutcome::ChangesRequested,
            _ => return None,
        };
        let flags = self.terms().proposing_if(true).flags();
        let step = match (outcome, &self.record.task) {
            (WorkOutcome::Closed, _) => format!("git boop worktree remove --force {name}"),
            (_, Some(_)) => format!("git boop land {name}{flags} --fix"),
            (_, None) => format!("git boop land {name}{flags}"),
        };
        Some(Attention { outcome, reason: format!("{}: {}", pull.summary(), pull.url), next_steps: vec![step] })
    }

    fn has_changed_nothing(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.latest == self.record.start)
    }
}
