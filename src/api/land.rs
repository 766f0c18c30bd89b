//! `land`, for other programs.

use std::path::PathBuf;

use super::error::Error;
use super::workspace::Workspace;
use crate::land::{self, LandMode, LandOptions, Outcome, Selection};
use crate::verbs::land::LandAndCleanRequest;
use crate::{error, verbs};

/// What [`Workspace::land`] is to land, and how. The settings under `[land]` decide the rest.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LandRequest {
    names: Option<Vec<String>>,
    /// The branch to land on, in place of each worktree's own target.
    pub into: Option<String>,
    /// The check, a shell line that must pass on the merged commit, in place of the setting `land.verify`.
    /// With an empty one, no check runs.
    pub verify: Option<String>,
    /// First commit whatever is uncommitted. Otherwise a worktree with such changes is refused.
    pub commit: bool,
    /// Land on the remote first, and move the local target only after it. Earlier landings that the remote lacks
    /// are pushed too, even if no worker is done.
    pub push: bool,
    /// Merge and report, but run no check and move nothing.
    pub dry_run: bool,
}

impl LandRequest {
    /// Every worktree whose worker is done, as with `--all`.
    pub fn all_done() -> LandRequest {
        LandRequest { names: None, into: None, verify: None, commit: false, push: false, dry_run: false }
    }

    /// These worktrees or branches, in this order. An empty list means none.
    pub fn named(names: impl IntoIterator<Item = impl Into<String>>) -> LandRequest {
        LandRequest { names: Some(names.into_iter().map(Into::into).collect()), ..LandRequest::all_done() }
    }

    fn for_verb(&self) -> error::Result<LandAndCleanRequest> {
        let options = LandOptions { check: self.verify.clone(), push: self.push, ..LandOptions::default() };
        let land = land::LandRequest {
            into: self.into.as_deref().map(str::parse).transpose()?,
            mode: if self.dry_run { LandMode::MergeOnly } else { LandMode::Land },
            commit: self.commit,
            ..land::LandRequest::new(self.names.clone().map_or(Selection::All, Selection::Named), options)
        };
        Ok(LandAndCleanRequest { land, cleanup: None, can_leave: false, wait: false })
    }
}

/// What [`Workspace::land`] has done.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[must_use = "work that did not land is no error, and shows only here"]
pub struct LandReport {
    /// One for each branch.
    pub verdicts: Vec<Verdict>,
    /// What stopped the queue midway. The landings from before that stand.
    pub error: Option<Error>,
    /// What `git boop undo` takes to reverse the landings, if there were any.
    pub undo: Option<String>,
    /// What the command would have warned of.
    pub warnings: Vec<String>,
}

/// The queue's answer for one branch.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Verdict {
    /// The name of the worktree, or of a branch that has none.
    pub name: String,
    /// The branch.
    pub branch: String,
    /// The branch that it was to land on.
    pub target: String,
    /// What became of it.
    pub outcome: LandOutcome,
    /// Why it did not land, for people.
    pub reason: Option<String>,
    /// The full id of the target's commit that has the work.
    pub commit: Option<String>,
    /// The files that are in conflict, in the way, or guarded.
    pub files: Vec<PathBuf>,
    /// The file with the output of a run of the check that failed, even if a later run passed.
    pub check_log: Option<PathBuf>,
}

/// What became of a branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LandOutcome {
    /// The target has its work now.
    Landed,
    /// In a dry run: it merges.
    WouldLand,
    /// The target had all of its work already.
    UpToDate,
    /// It conflicts with the target.
    Conflict,
    /// The check fails once it is merged.
    VerifyFailed,
    /// It passes the check only with its own version of files in `land.guard`.
    NeedsApproval,
    /// With the setting `land.pr`: it is pushed, and waits on the forge to be merged.
    Proposed,
    /// Something else keeps it from landing, such as uncommitted changes or a live worker.
    Refused,
}

impl Verdict {
    fn of(verdict: land::Verdict) -> Verdict {
        Verdict {
            name: verdict.name,
            branch: verdict.branch.to_string(),
            target: verdict.target.to_string(),
            outcome: match verdict.outcome {
                Outcome::Landed => LandOutcome::Landed,
                Outcome::WouldLand => LandOutcome::WouldLand,
                Outcome::UpToDate => LandOutcome::UpToDate,
                Outcome::Conflict => LandOutcome::Conflict,
                Outcome::VerifyFailed => LandOutcome::VerifyFailed,
                Outcome::NeedsApproval => LandOutcome::NeedsApproval,
                Outcome::Proposed => LandOutcome::Proposed,
                Outcome::Refused => LandOutcome::Refused,
            },
            reason: verdict.reason,
            commit: verdict.commit.map(String::from),
            files: verdict.files.into_iter().map(|file| file.0).collect(),
            check_log: verdict.check.map(|check| check.log.0),
        }
    }
}

impl Workspace {
    /// Merges finished work, checks the result, and moves the target only if that passes, as `git boop land` does.
    ///
    /// Work that conflicts or fails the check stays where it is, and is no error: read each [`Verdict::outcome`],
    /// and [`LandReport::error`].
    ///
    /// # Examples
    ///
    /// ```
    /// # let _scratch = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/doc/scratch.rs"));
    /// use git_boop::{AddWorktreeRequest, LandOutcome, LandRequest, Workspace};
    ///
    /// let workspace = Workspace::open(".")?;
    /// for name in ["good", "bad"] {
    ///     let worktree = workspace.add_worktree(&AddWorktreeRequest::new(name))?.worktree;
    ///     std::fs::write(worktree.path.join(format!("{name}.txt")), name)?;
    /// }
    ///
    /// let mut request = LandRequest::named(["good", "bad"]);
    /// request.commit = true;
    /// request.verify = Some("test ! -e bad.txt".into());
    /// let report = workspace.land(&request)?;
    ///
    /// assert_eq!(report.verdicts[0].outcome, LandOutcome::Landed);
    /// assert_eq!(report.verdicts[1].outcome, LandOutcome::VerifyFailed);
    /// assert!(std::fs::exists("good.txt")? && !std::fs::exists("bad.txt")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn land(&self, request: &LandRequest) -> Result<LandReport, Error> {
        // With `push`, the verb would still send earlier landings.
        if request.names.as_ref().is_some_and(Vec::is_empty) {
            return Ok(LandReport { verdicts: Vec::new(), error: None, undo: None, warnings: Vec::new() });
        }
        let (report, warnings) = self.call(|call| verbs::land::land(call, &request.for_verb()?))?;
        Ok(LandReport {
            verdicts: report.results.verdicts.into_iter().map(Verdict::of).collect(),
            error: report.results.failure.map(Error::of),
            undo: report.undo.map(|entry| entry.to_string()),
            warnings,
        })
    }
}
