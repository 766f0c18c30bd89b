//! What the queue knows of a branch, and what it answers. Both can be stored, so another command can do the work.

use serde::{Deserialize, Serialize};

use super::report::{FailedCheck, LandCode};
use crate::branch::base;
use crate::error::{self, Error, Result};
use crate::git::{Branch, Oid};
use crate::land::search::Order;
use crate::store::ledger::Landing;
use crate::text::ShownPath;
use crate::workspace::Workspace;

/// One commit that is to be put on the target.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entrant {
    pub(crate) name: String,
    pub(crate) branch: Branch,
    pub(crate) tip: Oid,
    /// Where its worktree started, and whether boop made the branch there.
    pub(crate) start: Option<Oid>,
    pub(crate) owns_branch: bool,
    /// The files that it changes.
    pub(crate) files: Vec<ShownPath>,
    /// What a squash says in place of the branch's own messages.
    pub(crate) message: Option<String>,
    /// For a `revert`: the commit of the landing that `tip` takes out.
    pub(crate) reverts: Option<Oid>,
    /// As in [`Landing::pulled`].
    pub(crate) pulled: Option<Oid>,
    /// The id of its worktree.
    pub(crate) worktree: Option<String>,
    /// Commits of other worktrees below its own, which count as landed in whatever form they have.
    #[serde(default)]
    pub(crate) builds_on: Vec<Oid>,
    #[serde(default)]
    pub(crate) order: Order,
}

impl Entrant {
    /// The commit that boop started its branch from, if that is further on than `commit` and is not its own work.
    pub(crate) fn start_ahead_of(&self, workspace: &Workspace, target: &Branch, commit: Oid) -> Result<Option<Oid>> {
        let Some(start) = self.start.filter(|_| self.owns_branch) else { return Ok(None) };
        let is_ahead =
            base::is_start_ahead(workspace, target, start, commit)? && workspace.repo.contains(self.tip, start)?;
        Ok(is_ahead.then_some(start))
    }
}

/// What the queue found of one entrant. The command that submitted it makes a verdict of that, in its own terms.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub(crate) enum Ruling {
    /// `flake` is a run that failed before the same commit passed.
    Landed {
        landing: Landing,
        resolved: Vec<ShownPath>,
        flake: Option<FailedCheck>,
    },
    UpToDate {
        onto: Oid,
    },
    Conflict {
        onto: Oid,
        files: Vec<ShownPath>,
    },
    Fails {
        onto: Oid,
        check: FailedCheck,
    },
    /// It passes only with its own version of these guarded files.
    NeedsApproval {
        files: Vec<ShownPath>,
        check: FailedCheck,
    },
    /// `differences` are what the user's checkout has and the worktree for checks lacks.
    TargetBroken {
        check: FailedCheck,
        differences: Vec<String>,
    },
    /// The check failed, and the disk of `place` is full.
    NoRoom {
        check: FailedCheck,
        place: ShownPath,
    },
    InTheWay {
        checkout: ShownPath,
        files: Vec<ShownPath>,
    },
    Error {
        code: LandCode,
        message: String,
        hint: Option<String>,
    },
}

impl Ruling {
    pub(crate) fn of_error(error: &Error) -> Ruling {
        let (code, hint) = (LandCode::of_error(error).unwrap_or(LandCode::Error), error::hint_of(error));
        Ruling::Error { code, message: format!("{error:#}"), hint: hint.map(str::to_owned) }
    }
}
