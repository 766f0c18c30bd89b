//! `cleanup`, for other programs.

use super::error::Error;
use super::workspace::Workspace;
use crate::cleanup::{self, Cleaned, CleanupCode, Item};
use crate::error::Kind;
use crate::verbs;
use crate::verbs::cleanup::Measure;

/// What [`Workspace::cleanup`] is to consider.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CleanupRequest {
    names: Option<Vec<String>>,
    /// Also move work that is unmerged or uncommitted to the trash, and the worktree that the workspace was opened
    /// in. It needs [`CleanupRequest::named`].
    pub force: bool,
    /// Say what would go, and change nothing.
    pub dry_run: bool,
}

impl CleanupRequest {
    /// All of boop's worktrees and branches.
    pub fn all() -> CleanupRequest {
        CleanupRequest { names: None, force: false, dry_run: false }
    }

    /// Only these worktrees or branches. An empty list means none.
    pub fn named(names: impl IntoIterator<Item = impl Into<String>>) -> CleanupRequest {
        CleanupRequest { names: Some(names.into_iter().map(Into::into).collect()), ..CleanupRequest::all() }
    }
}

/// What [`Workspace::cleanup`] has done.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CleanupReport {
    /// What went to the trash, or in a dry run would go.
    pub removed: Vec<CleanupItem>,
    /// What stays.
    pub kept: Vec<CleanupItem>,
    /// What `git boop undo` takes to restore what was removed, if anything was.
    pub undo: Option<String>,
    /// What the command would have warned of.
    pub warnings: Vec<String>,
}

/// A worktree or a branch that was removed or kept.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CleanupItem {
    /// The name of the worktree, or of a branch that has none.
    pub name: String,
    /// Its branch, if it has one.
    pub branch: Option<String>,
    /// Why it was removed or kept, for people.
    pub reason: String,
    /// It was kept because of an error or a failed `pre-remove` hook, and not by boop's rules.
    pub has_failed: bool,
}

impl CleanupItem {
    fn of(Item { name, branch, reason, .. }: Item) -> CleanupItem {
        let has_failed = matches!(reason.code, CleanupCode::Error | CleanupCode::HookFailed);
        CleanupItem { name, branch: branch.map(|branch| branch.to_string()), reason: reason.text, has_failed }
    }
}

impl Workspace {
    /// Moves the worktrees and branches whose work has landed to the trash, as `git boop cleanup` does.
    ///
    /// Unless [`CleanupRequest::force`] is set, it keeps those with work that has not landed, and the worktree that
    /// this workspace was opened in. A worktree with a live worker is always kept.
    ///
    /// # Examples
    ///
    /// ```
    /// # let _scratch = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/doc/scratch.rs"));
    /// use git_boop::{AddWorktreeRequest, CleanupRequest, LandRequest, Workspace};
    ///
    /// let workspace = Workspace::open(".")?;
    /// let finished = workspace.add_worktree(&AddWorktreeRequest::new("finished"))?.worktree;
    /// let open = workspace.add_worktree(&AddWorktreeRequest::new("open"))?.worktree;
    /// std::fs::write(finished.path.join("finished.txt"), "all of it")?;
    /// std::fs::write(open.path.join("open.txt"), "half of it")?;
    /// let mut landing = LandRequest::named(["finished"]);
    /// landing.commit = true;
    /// assert!(workspace.land(&landing)?.error.is_none());
    ///
    /// let report = workspace.cleanup(&CleanupRequest::all())?;
    /// assert_eq!(report.removed[0].name, "finished");
    /// assert_eq!(report.kept[0].name, "open");
    /// assert!(!finished.path.exists() && open.path.exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cleanup(&self, request: &CleanupRequest) -> Result<CleanupReport, Error> {
        let (cleaned, warnings) = self.call(|call| match request.clone() {
            CleanupRequest { names: None, force: true, .. } => {
                Err(Kind::InvalidInput.because("force needs the names of what to remove").into())
            }
            // To the verb, no names mean all.
            CleanupRequest { names: Some(names), .. } if names.is_empty() => Ok(Cleaned::default()),
            CleanupRequest { names, force, dry_run } => {
                let usual = cleanup::CleanupRequest::of(names.unwrap_or_default());
                let request = cleanup::CleanupRequest { force, dry_run, ..usual };
                Ok(verbs::cleanup::cleanup(call, &request, Measure::Nothing)?.cleaned)
            }
        })?;
        Ok(CleanupReport {
            removed: cleaned.removed.into_iter().map(CleanupItem::of).collect(),
            kept: cleaned.kept.into_iter().map(CleanupItem::of).collect(),
            undo: cleaned.entry.map(|entry| entry.to_string()),
            warnings,
        })
    }
}
