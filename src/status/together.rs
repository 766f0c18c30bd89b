//! `status --check`: the real check on all unfinished work merged together, and its result for later looks.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::clashes::{self, Bench};
use super::row::{self, Breakage, Row, Work};
use crate::config::TrustScope;
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, MergeResult, Oid};
use crate::land::{Checker, LandOptions, Resolver, check_log};
use crate::store::{Name, Store, document};
use crate::text::{self, ShownPath};
use crate::workspace::Workspace;

/// `together.json`: the groups that the last `status --check` found to fail only as a whole.
#[derive(Serialize, Deserialize)]
pub(crate) struct FailingGroups {
    groups: Vec<FailingGroup>,
}

#[derive(Serialize, Deserialize)]
struct FailingGroup {
    /// Each with the tree of its work then.
    members: Vec<(Name, Oid)>,
    log: ShownPath,
}

impl document::Document for FailingGroups {
    const VERSION: u64 = 1;
}

fn file(store: &Store) -> PathBuf {
    store.path("together.json")
}

/// The unfinished work for one target.
struct Pieces<'a> {
    workspace: &'a Workspace,
    target: &'a Branch,
    base: Oid,
    works: Vec<(&'a Name, &'a Work)>,
    resolver: Resolver<'a>,
    checker: Checker<'a>,
    /// By a commit and the piece on top of it. `None` for a conflict.
    merges: HashMap<(Oid, usize), Option<Oid>>,
    /// The first commit that had each tree, as the order of the pieces makes no difference to the check.
    by_tree: HashMap<Oid, Oid>,
}

impl Pieces<'_> {
    /// The commit with those of the pieces that merge, and which those are.
    fn merge(&mut self, pieces: &[usize]) -> Result<(Oid, Vec<usize>)> {
        let (repo, mut head, mut merged) = (&self.workspace.repo, self.base, Vec::new());
        for &piece in pieces {
            if !self.merges.contains_key(&(head, piece)) {
                let latest = self.works[piece].1.latest;
                let commit = match self.resolver.merge(head, latest)? {
                    MergeResult::Clean(tree) => {
                        Some(repo.private_commit(tree, &[head, latest], "Unfinished work\n")?)
                    }
                    MergeResult::Conflict(_) => None,
                };
                self.merges.insert((head, piece), commit);
            }
            if let Some(commit) = self.merges[&(head, piece)] {
                head = commit;
                merged.push(piece);
            }
        }
        Ok((*self.by_tree.entry(repo.commit(head)?.tree).or_insert(head), merged))
    }

    fn label(&self, pieces: &[usize]) -> String {
        format!("{} with {}", self.target, text::list(pieces.iter().map(|&piece| self.works[piece].0)))
    }

    fn failing_groups(&mut self) -> Result<Vec<FailingGroup>> {
        let (all, mut groups) = (Vec::from_iter(0..self.works.len()), Vec::new());
        for group in clashes::find(self, all)? {
            let (commit, _) = self.merge(&group)?;
            if let Some(failure) = self.checker.lasting_failure(commit, &self.label(&group))? {
                let members =
                    group.iter().map(|&piece| (self.works[piece].0.clone(), self.works[piece].1.tree)).collect();
                groups.push(FailingGroup { members, log: check_log::keep(failure).log });
            }
        }
        Ok(groups)
    }
}

impl Bench for Pieces<'_> {
    fn mergeable(&mut self, pieces: &[usize]) -> Result<Vec<usize>> {
        self.merge(pieces).map(|(_, merged)| merged)
    }

    fn fails(&mut self, pieces: &[usize]) -> Result<bool> {
        let (commit, _) = self.merge(pieces)?;
        if self.checker.first_failure(commit, &self.label(pieces))?.is_none() {
            return Ok(false);
        }
        let target = self.target;
        if let Some(failure) = self.checker.lasting_failure(self.base, &format!("{target} by itself"))? {
            let message =
                format!("{target} fails the check by itself (it {}), so no work can be judged on it", failure.how);
            bail!(Kind::Failed.because(message).hint(format!("its output is in {}", failure.log)));
        }
        Ok(true)
    }
}

/// Refuses what could not be checked, before anything is looked at.
pub(crate) fn require_check(workspace: &Workspace, options: &LandOptions) -> Result<()> {
    options.require_trust(&workspace.config)?;
    if options.check(&workspace.config).is_none() {
        bail!(Kind::Config.because("there is no check to run").hint("set land.verify, or give one with --verify"));
    }
    workspace.config.require_trust(TrustScope::Worktree)
}

pub(super) fn check(workspace: &Workspace, options: &LandOptions, rows: &[Row]) -> Result<()> {
    let (mut groups, mut runs) = (Vec::new(), 0);
    for (target, mut open) in row::open_by_target(rows) {
        // Which rival will land is not known; `compare` checks those.
        let has_rival =
            |index: usize| rows.iter().filter(|other| other.relations.is_rival_of(&rows[index].relations)).count() > 1;
        let is_trusted =
            |index: usize| workspace.store.is_unconfirmed_fork(&rows[index].record.branch).is_ok_and(|is| !is);
        open.retain(|(index, _)| !has_rival(*index) && is_trusted(*index));
        if open.is_empty() {
            continue;
        }
        let mut pieces = Pieces {
            workspace,
            target,
            base: open[0].1.target,
            works: open.iter().map(|&(index, work)| (rows[index].record.name(), work)).collect(),
            resolver: Resolver::new(workspace, target, true)?,
            checker: Checker::new(workspace, options.check(&workspace.config), options, target, None),
            merges: HashMap::new(),
            by_tree: HashMap::new(),
        };
        groups.extend(pieces.failing_groups()?);
        runs += pieces.checker.runs;
    }
    if groups.is_empty() {
        workspace.reporter.progress(match runs {
            0 => "no two worktrees have unfinished work for the same target, so nothing was checked".to_owned(),
            runs => {
                format!("no work that passes alone fails together, after {} of the check", text::count(runs, "run"))
            }
        });
    }
    document::write_anew(&file(&workspace.store), &FailingGroups { groups })
}

/// Puts each stored group in its members' rows, unless the work of one has changed since.
pub(super) fn recall(store: &Store, rows: &mut [Row]) -> Result<()> {
    let stored: Option<FailingGroups> = document::read(&file(store))?;
    for FailingGroup { members, log } in stored.map_or(Vec::new(), |stored| stored.groups) {
        let row_of = |(name, tree): &(Name, Oid)| {
            rows.iter()
                .position(|row| row.record.name() == name && row.work.as_ref().is_some_and(|work| work.tree == *tree))
        };
        for index in members.iter().map(row_of).collect::<Option<Vec<_>>>().unwrap_or_default() {
            let others = members.iter().map(|(name, _)| name).filter(|name| *name != rows[index].record.name());
            let with = others.cloned().collect();
            rows[index].breaks.push(Breakage { with, log: log.clone() });
        }
    }
    Ok(())
}
