//! Merging, and settling the conflicts that `[land.resolve]` has a rule for.

use std::collections::HashMap;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::check_run::{self, CheckRun};
use crate::config::Resolution;
use crate::error::Result;
use crate::error::{Kind, Obstacle, bail};
use crate::git::{Branch, Checkout, ContentConflict, Keep, MergeResult, Merger, Oid};
use crate::land::resolve_rules::ResolveRules;
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::check_worktree::Reuse;

/// Merges for one target.
pub(crate) struct Resolver<'a> {
    workspace: &'a Workspace,
    target: &'a Branch,
    merger: Merger<'a>,
    rules: ResolveRules<'a>,
    /// A dry run takes it that a command would succeed.
    runs_commands: bool,
    /// What the commands made of each tree, or `None` where one failed.
    regenerated: HashMap<Oid, Option<Oid>>,
    /// The merge takes a landing out, and a union would keep its lines.
    pub(super) is_reverting: bool,
    /// The files that have been settled since this was last taken.
    pub(super) resolved: Vec<PathBuf>,
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(workspace: &'a Workspace, target: &'a Branch, runs_commands: bool) -> Result<Resolver<'a>> {
        let (merger, rules) = (Merger::new(&workspace.repo), ResolveRules::of(&workspace.config)?);
        Ok(Resolver {
            workspace,
            target,
            merger,
            rules,
            runs_commands,
            regenerated: HashMap::new(),
            is_reverting: false,
            resolved: Vec::new(),
        })
    }

    /// Either every conflict is settled, or none is.
    pub(crate) fn merge(&mut self, ours: Oid, theirs: Oid) -> Result<MergeResult> {
        let merged = self.merger.merge(ours, theirs)?;
        if let MergeResult::Conflict(files) = &merged
            && self.rules.settle(files)
            && let Some(tree) = self.resolve(ours, theirs)?
        {
            self.resolved.extend(files.iter().cloned());
            return Ok(MergeResult::Clean(tree));
        }
        Ok(merged)
    }

    fn resolve(&mut self, ours: Oid, theirs: Oid) -> Result<Option<Oid>> {
        let repo = &self.workspace.repo;
        let Some((tree, conflicts)) = self.merger.content_conflicts(ours, theirs)? else { return Ok(None) };
        let (mut edits, mut commands) = (Vec::new(), IndexMap::<&str, Vec<_>>::new());
        for conflict in conflicts {
            let entry = match self.rules.find(&conflict.path) {
                Some(Resolution::ByLines(_)) if self.is_reverting => repo.without_removed_lines(&conflict)?,
                Some(Resolution::ByLines(_)) => repo.merge_lines(&conflict, Keep::Both)?,
                // Few tools can read markers. This keeps what the branch changed elsewhere in the file, such as an upgrade.
                Some(Resolution::ByCommand { run }) => {
                    commands.entry(run).or_default().push(conflict.clone());
                    repo.merge_lines(&conflict, Keep::Ours)?.or(Some(conflict.ours))
                }
                None => None,
            };
            if entry.is_none() {
                return Ok(None);
            }
            edits.push((conflict.path, entry));
        }
        let tree = repo.tree_with(tree, &edits)?;
        if self.runs_commands && !self.regenerated.contains_key(&tree) {
            let mut result = Some(tree);
            for (line, conflicts) in commands {
                result = result.map(|tree| self.regenerate(ours, tree, line, &conflicts)).transpose()?.flatten();
            }
            self.regenerated.insert(tree, result);
        }
        Ok(self.regenerated.get(&tree).copied().unwrap_or(Some(tree)))
    }

    /// The tree with the `conflicts`' files as `line` leaves them. Whatever else it changes is dropped.
    fn regenerate(&self, ours: Oid, tree: Oid, line: &str, conflicts: &[ContentConflict]) -> Result<Option<Oid>> {
        let (workspace, repo) = (self.workspace, &self.workspace.repo);
        let paths = text::list_paths(conflicts.iter().map(|conflict| &conflict.path));
        workspace.reporter.progress(format!("resolving {paths}: {line}"));
        let (commit, name) =
            (repo.private_commit(tree, &[ours], "Resolve\n")?, check_run::worktree_name(workspace, "resolve"));
        let run = CheckRun { workspace, name: &name, line, commit, target: self.target, reuse: Reuse::IgnoredFiles };
        let read = |checkout: &Checkout| conflicts.iter().map(|conflict| checkout.store_resolution(conflict)).collect();
        let entries: Vec<_> = match run.run_and_read(read)? {
            Ok(entries) => entries,
            Err(failure) if let Some(place) = run.full_disk(&failure) => {
                let message = format!("the disk of {} is full, and `{line}` {}", place.display(), failure.how);
                bail!(Kind::Failed.because(message).hint(crate::error::FREEING_SPACE).owing_to(Obstacle::DiskFull));
            }
            Err(failure) => {
                workspace
                    .reporter
                    .warn_once(format!("`{line}` could not resolve {paths}: it {}; see {}", failure.how, failure.log));
                return Ok(None);
            }
        };
        if conflicts.iter().zip(&entries).all(|(conflict, entry)| conflict.ours == *entry) {
            workspace
                .reporter
                .warn_once(format!("`{line}` left {paths} as {} has it, with no change of the branch's", self.target));
        }
        let edits: Vec<_> =
            conflicts.iter().zip(entries).map(|(conflict, entry)| (conflict.path.clone(), Some(entry))).collect();
        repo.tree_with(tree, &edits).map(Some)
    }
}
