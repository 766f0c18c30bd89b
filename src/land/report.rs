//! What became of each branch.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::error::Obstacle;
use crate::git::{Branch, Oid};
use crate::store::{Name, PullRequest, Record, State};
use crate::text::ShownPath;

/// What became of a branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    Landed,
    WouldLand,
    UpToDate,
    Conflict,
    VerifyFailed,
    /// It passes the check only with its own version of files in `land.guard`.
    NeedsApproval,
    /// It is pushed, and waits on the forge to be merged.
    Proposed,
    Refused,
}

crate::text::display_as_serialized!(Outcome);

/// Why a branch did not land.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LandCode {
    Conflict,
    /// The check failed once the branch was merged.
    CheckFailed,
    /// The target fails the check by itself.
    TargetBroken,
    NoCommits,
    IsTarget,
    /// A worker, a fix or another command is at work in its worktree.
    Busy,
    Uncommitted,
    UnresolvedConflicts,
    /// A merge, rebase or the like is in progress in its worktree.
    OperationInProgress,
    /// Its worktree is on another branch, or on none.
    LeftBranch,
    BranchGone,
    TargetGone,
    UnrelatedHistory,
    /// The clone is shallow, and lacks the commit at which the branch left its target.
    ShallowHistory,
    /// It changes files in `land.guard`, and fails the check with the target's.
    ChangesGuardedFiles,
    /// A git hook has rejected the commit of its uncommitted work.
    CommitRejected,
    /// It links to a submodule's commit that others cannot fetch.
    UnresolvableSubmodule,
    /// One of its merges drops changes of the target.
    DropsChanges,
    /// One of its commits adds a file that boop put in the worktree.
    AddsSeededFile,
    /// It would overwrite files in the target's checkout.
    InTheWay,
    /// The queue stopped before it had judged this branch.
    QueueStopped,
    DiskFull,
    /// Another git command holds a lock, as `git commit` does while its editor is open.
    Locked,
    RemoteUnreachable,
    /// A merge or the like is in progress, or has left conflicts, where the target is checked out.
    TargetInUse,
    /// It builds on the work of another worktree, which the target lacks.
    DependencyNotLanded,
    /// `revert` has taken its work out of the target.
    Reverted,
    /// The remote's branch has commits that boop did not push, and that the local one lacks.
    ForeignCommits,
    /// The forge's CI fails on its pull request.
    CiFailed,
    ChangesRequested,
    PullRequestClosed,
    /// Its task is another machine's now, or has been cancelled.
    LeaseLost,
    #[serde(other)]
    Error,
}

impl LandCode {
    /// The code of an error whose cause may pass.
    pub(crate) fn of_error(error: &Error) -> Option<LandCode> {
        Obstacle::of(error).map(|obstacle| match obstacle {
            Obstacle::DiskFull => LandCode::DiskFull,
            Obstacle::Locked => LandCode::Locked,
            Obstacle::RemoteUnreachable => LandCode::RemoteUnreachable,
            Obstacle::TargetInUse => LandCode::TargetInUse,
        })
    }

    /// Whether it is the forge that says so.
    pub(crate) fn is_from_forge(self) -> bool {
        matches!(self, LandCode::CiFailed | LandCode::ChangesRequested | LandCode::PullRequestClosed)
    }

    /// Whether the cause is no fault of the branch, and may pass by itself.
    pub(crate) fn may_pass(self) -> bool {
        use LandCode::{DiskFull, InTheWay, Locked, RemoteUnreachable, TargetInUse};
        matches!(self, DiskFull | InTheWay | Locked | RemoteUnreachable | TargetInUse)
    }
}

/// A run of the check that did not pass.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct FailedCheck {
    /// Completes "the check ...".
    pub(crate) how: String,
    /// The file with its whole output.
    pub(crate) log: ShownPath,
    /// The last lines of that.
    pub(crate) tail: String,
}

/// What the forge has to say to an agent, and has not said yet.
#[derive(Debug, Clone, Default)]
pub(crate) struct Feedback {
    pub(super) message: String,
    /// These two go into the branch's [`crate::store::Proposal`] once the agent has answered.
    pub(super) keys: Vec<String>,
    pub(super) failed_checks: Vec<(String, Oid)>,
}

/// The queue's answer for one branch.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Verdict {
    pub(crate) name: String,
    pub(crate) branch: Branch,
    pub(crate) target: Branch,
    pub(crate) outcome: Outcome,
    /// The commit of the target that has the work.
    pub(crate) commit: Option<Oid>,
    /// The files that are in conflict, in the way, or guarded.
    pub(crate) files: Vec<ShownPath>,
    pub(crate) reason: Option<String>,
    pub(crate) code: Option<LandCode>,
    /// The queue's own part of `reason`, without what became of a fix.
    #[serde(skip)]
    pub(super) cause: String,
    /// The landings that it does not go together with.
    pub(crate) collided_with: Vec<String>,
    /// Commands, and between them sentences that start with `#`.
    pub(crate) next_steps: Vec<String>,
    /// The run that failed. With `flaky`, the first one.
    pub(crate) check: Option<FailedCheck>,
    /// The check failed on its commit, and then passed on the same one.
    pub(crate) flaky: bool,
    /// The files whose conflicts `land.resolve` has settled.
    pub(crate) resolved: Vec<ShownPath>,
    /// With `--pr`, if the remote is on a known forge.
    pub(crate) pull_request: Option<PullRequest>,
    #[serde(skip)]
    pub(super) feedback: Option<Feedback>,
    /// The commit that was judged, and the files that it changes, if it got as far as the queue.
    #[serde(skip)]
    pub(crate) tip: Option<Oid>,
    #[serde(skip)]
    pub(crate) changed: Vec<ShownPath>,
    /// What it was merged with.
    #[serde(skip)]
    pub(crate) onto: Option<Oid>,
    #[serde(skip)]
    pub(crate) record: Option<Record>,
}

impl Verdict {
    pub(super) fn new(name: &str, branch: &Branch, target: &Branch, outcome: Outcome) -> Verdict {
        Verdict {
            name: name.to_owned(),
            branch: branch.clone(),
            target: target.clone(),
            outcome,
            commit: None,
            files: Vec::new(),
            reason: None,
            code: None,
            cause: String::new(),
            collided_with: Vec::new(),
            next_steps: Vec::new(),
            check: None,
            flaky: false,
            resolved: Vec::new(),
            pull_request: None,
            feedback: None,
            tip: None,
            changed: Vec::new(),
            onto: None,
            record: None,
        }
    }

    pub(super) fn because(self, code: LandCode, reason: impl Into<String>) -> Verdict {
        let cause = reason.into();
        Verdict { reason: Some(cause.clone()), code: Some(code), cause, ..self }
    }

    pub(super) fn with_files(self, files: Vec<PathBuf>) -> Verdict {
        Verdict { files: files.into_iter().map(ShownPath).collect(), ..self }
    }

    pub(super) fn note_failed_fix(&mut self, error: &Error) {
        self.reason = Some(format!("{}; not fixed: {error:#}", self.cause));
    }

    /// Whether the fault is in the branch's own work, so that its agent may be able to fix it.
    pub(crate) fn is_fixable(&self) -> bool {
        matches!(self.outcome, Outcome::Conflict | Outcome::VerifyFailed)
            || self.code == Some(LandCode::CommitRejected)
            || self.feedback.is_some()
    }

    pub(crate) fn is_on_target(&self) -> bool {
        matches!(self.outcome, Outcome::Landed | Outcome::UpToDate)
    }

    /// Where proposed work is now, in words.
    pub(crate) fn proposal_summary(&self) -> String {
        let of_pull = self.pull_request.as_ref().map(|pull| format!("{}: {}", pull.summary(), pull.url));
        self.reason.clone().or(of_pull).unwrap_or_default()
    }

    /// Adds a command, or a sentence that starts with `#`, to the next steps.
    pub(super) fn then(mut self, step: impl Into<String>) -> Verdict {
        self.next_steps.push(step.into());
        self
    }

    /// The first sentence among the next steps.
    pub(crate) fn advice(&self) -> Option<&str> {
        self.next_steps.iter().find_map(|step| step.strip_prefix("# ")).map(|advice| advice.trim_end_matches(", then"))
    }

    /// Takes the reason and the advice from an error.
    pub(crate) fn due_to(mut self, code: LandCode, error: &Error) -> Verdict {
        self.next_steps.extend(crate::error::hint_of(error).map(|hint| format!("# {hint}")));
        self.because(LandCode::of_error(error).unwrap_or(code), format!("{error:#}"))
    }

    /// A conflict or a failed check, whoever is at fault, or what the forge holds against it.
    pub(crate) fn needs_a_person(&self) -> bool {
        self.outcome == Outcome::Conflict
            || (self.check.is_some() && !self.flaky)
            || self.code.is_some_and(LandCode::is_from_forge)
    }
}

/// A worktree that `--all` left out, as its worker is not done, or as it has rivals.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct PassedOver {
    pub(crate) name: Name,
    pub(crate) state: State,
    /// The name that it shares with its rivals, for `compare`.
    pub(crate) rival_of: Option<Name>,
    /// Its task was.
    pub(crate) cancelled: bool,
}

/// The queue's answers for one request.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct LandResults {
    #[serde(rename = "results")]
    pub(crate) verdicts: Vec<Verdict>,
    /// How often the check ran.
    pub(crate) verify_runs: usize,
    pub(crate) passed_over: Vec<PassedOver>,
    /// What stopped the queue. Landings from before it stand.
    #[serde(skip)]
    pub(crate) failure: Option<Error>,
}

impl LandResults {
    /// Takes in a later pass through the queue for some of the same branches.
    pub(crate) fn replace_with(&mut self, later: LandResults) {
        for verdict in later.verdicts {
            if let Some(earlier) = self.verdicts.iter_mut().find(|earlier| earlier.name == verdict.name) {
                *earlier = verdict;
            }
        }
        self.verify_runs += later.verify_runs;
        self.failure = self.failure.take().or(later.failure);
    }
}
