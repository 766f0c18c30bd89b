//! Merging, and settling the conflicts that `[land.resolve]` has a rule for.

use std::collections::HashMap;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::check_run::{self, CheckRun};
use crate::config::Resolution;
use crate::error::Result;
use crate::error::{Kind, Obstacle, bail};
use crate::git::TreeEntry;
use crate::git::{Branch, Checkout, ContentConflict, Keep, MergeResult, Merger, Oid};
use crate::land::report::FailedCheck;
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

    /// The tree with the `conflicts`' files as `line` leaves them.
    fn regenerate(&self, ours: Oid, tree: Oid, line: &str, conflicts: &[ContentConflict]) -> Result<Option<Oid>> {
        let (reporter, repo) = (&self.workspace.reporter, &self.workspace.repo);
        let paths = text::list_paths(conflicts.iter().map(|conflict| &conflict.path));
        let with = |entries: &[TreeEntry]| {
            let edits = conflicts.iter().zip(entries).map(|(conflict, entry)| (conflict.path.clone(), Some(*entry)));
            repo.tree_with(tree, &Vec::from_iter(edits))
        };
        reporter.progress(format!("resolving {paths}: {line}"));
        let of_target: Vec<_> = conflicts.iter().map(|conflict| conflict.ours).collect();
        let mut written = self.run(ours, tree, line, conflicts)?;
        // Lines of both sides may not add up to a file that the tool can read.
        if written.is_err() && with(&of_target)? != tree {
            reporter.progress(format!("resolving {paths} again, from {}'s version: {line}", self.target));
            written = self.run(ours, with(&of_target)?, line, conflicts)?;
        }
        match written {
            Ok(entries) => {
                if entries == of_target {
                    reporter.warn_once(format!(
                        "`{line}` left {paths} as {} has it, with no change of the branch's",
                        self.target
                    ));
                }
                with(&entries).map(Some)
            }
            Err(failure) => {
                reporter.warn_once_of(
                    line,
                    format!("`{line}` could not resolve {paths}: it {}; see {}", failure.how, failure.log),
                );
                Ok(None)
            }
        }
    }

    /// Runs `line` on `tree`, and stores the `conflicts`' files. Whatever else it changes is dropped.
    fn run(
        &self,
        ours: Oid,
        tree: Oid,
        line: &str,
        conflicts: &[ContentConflict],
    ) -> Result<Result<Vec<TreeEntry>, FailedCheck>> {
        let (workspace, name) = (self.workspace, check_run::worktree_name(self.workspace, "resolve"));
        let commit = workspace.repo.private_commit(tree, &[ours], "Resolve\n")?;
        let run = CheckRun {
            workspace,
            name: &name,
            line,
            commit,
            target: self.target,
            reuse: Reuse::IgnoredFiles,
            is_workers: false,
            confinement: None,
        };
        let written = run.run_and_read(|checkout: &Checkout| {
            conflicts.iter().map(|conflict| checkout.store_resolution(conflict)).collect()
        })?;
        if let Some(place) = written.as_ref().err().and_then(|failure| run.full_disk(failure)) {
            let message = format!("the disk of {} is full, and `{line}` failed", place.display());
            bail!(Kind::Failed.because(message).hint(crate::error::FREEING_SPACE).owing_to(Obstacle::DiskFull));
        }
        Ok(written)
    }
}
