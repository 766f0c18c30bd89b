//! What `cleanup` is asked, and what it answers.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Error;
use crate::git::{Branch, Oid};
use crate::store::EntryId;
use crate::trash::removal::Removable;

/// Which worktrees and branches to judge, and how.
#[derive(Debug, Clone)]
pub(crate) struct CleanupRequest {
    /// Worktrees or branches. With none, all are considered.
    pub(crate) names: Vec<String>,
    /// The branch to judge against, in place of each worktree's own target.
    pub(crate) into: Option<Branch>,
    pub(crate) all_branches: bool,
    pub(crate) force: bool,
    /// `worktree remove` also takes a worktree in which nothing has happened yet.
    pub(crate) takes_unused: bool,
    /// The user's shell moves out of a worktree that is removed under it.
    pub(crate) can_leave: bool,
    /// An agent's hook cannot be refused, so a `pre-remove` hook that is not trusted is left out.
    pub(crate) skips_untrusted_hook: bool,
    /// Nobody reads why a worktree is kept, so one that stays anyway is not looked into.
    pub(crate) is_quiet: bool,
    pub(crate) dry_run: bool,
    /// The entry of the trash that the removals go into.
    pub(crate) entry: EntryId,
}

impl CleanupRequest {
    /// Removes those of `names` that have landed, into a new entry.
    pub(crate) fn of(names: Vec<String>) -> CleanupRequest {
        let entry = EntryId::random();
        CleanupRequest {
            names,
            into: None,
            all_branches: false,
            force: false,
            can_leave: false,
            takes_unused: false,
            skips_untrusted_hook: false,
            is_quiet: false,
            dry_run: false,
            entry,
        }
    }
}

/// Why something was removed or kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CleanupCode {
    /// Its work is on its target, or nothing is left of it.
    Merged,
    NoCommits,
    HalfMade,
    /// Only its worktree went, which had no changes. Its branch stays.
    Clean,
    Forced,
    /// Another worktree with the same task has landed.
    Rival,
    Unmerged,
    BranchGone,
    /// It has work that no commit of its branch has.
    Uncommitted,
    /// A worker, a hook or another command is at work there.
    Busy,
    /// `git worktree lock` keeps it.
    Locked,
    /// The command was started in it.
    Current,
    /// boop did not make it.
    Foreign,
    /// It is a target, the default branch, or in `cleanup.protect`.
    Protected,
    /// Another worktree has the branch, or lies inside it.
    InUse,
    Moved,
    HookFailed,
    Error,
}

/// A code for programs, with a sentence for people.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Reason {
    #[serde(rename = "reason")]
    pub(crate) text: String,
    pub(crate) code: CleanupCode,
}

impl CleanupCode {
    /// Whether `--force` may remove what was kept for this reason.
    pub(crate) fn yields_to_force(self) -> bool {
        use CleanupCode::{BranchGone, Current, HookFailed, Uncommitted, Unmerged};
        matches!(self, Unmerged | Uncommitted | BranchGone | Current | HookFailed)
    }

    pub(super) fn because(self, text: impl Into<String>) -> Reason {
        Reason { code: self, text: text.into() }
    }
}

impl From<Error> for Reason {
    fn from(error: Error) -> Reason {
        CleanupCode::Error.because(format!("{error:#}"))
    }
}

/// A worktree or a branch that was judged.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct Item {
    pub(crate) name: String,
    pub(crate) branch: Option<Branch>,
    pub(crate) tip: Option<Oid>,
    #[serde(flatten)]
    pub(crate) reason: Reason,
}

impl Item {
    pub(super) fn new(removable: &Removable, reason: impl Into<Reason>) -> Item {
        let branch = Some(removable.branch.clone());
        Item { name: removable.name.clone(), branch, tip: removable.tip, reason: reason.into() }
    }
}

/// What went, or in a dry run would go, and what stays.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Cleaned {
    pub(crate) removed: Vec<Item>,
    pub(crate) kept: Vec<Item>,
    /// The entry that `undo` takes, if anything went.
    #[serde(skip)]
    pub(crate) entry: Option<EntryId>,
}
