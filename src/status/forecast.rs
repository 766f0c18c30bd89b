//! Which worktrees would conflict, with their target or with each other. Only a real trial merge says so.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::memo::Memo;
use super::row;
use super::row::{Row, Work};
use crate::error::Result;
use crate::git::{Branch, Change, MergeResult, Oid, ScratchStore};
use crate::land::resolve_rules::ResolveRules;
use crate::workspace::Workspace;

/// A row's index, the name of the other side, and the files.
type Conflict = (usize, String, Vec<PathBuf>);

/// What the last forecast has found out, for each target.
#[derive(Default)]
pub(super) struct Forecast(HashMap<Branch, Known>);

#[derive(Default)]
struct Known {
    changes: Memo<(Oid, Oid), Vec<Change>>,
    merges: Memo<(Oid, Oid), MergeResult>,
}

impl Forecast {
    /// Conflicts that `land.resolve` has a rule for are left out.
    pub(super) fn conflicts(
        &mut self,
        workspace: &Workspace,
        scratch_store: &ScratchStore,
        rows: &[Row],
    ) -> Result<Vec<Conflict>> {
        let (repo, rules) = (&workspace.repo, ResolveRules::of(&workspace.config)?);
        let mut found = Vec::new();
        for (target, group) in row::open_by_target(rows) {
            let Some(&(_, first)) = group.first() else { continue };
            let known = self.0.entry(target.clone()).or_default();
            // What the target has gained since a worktree left it, here and on the remote.
            let gains_for = |work: &Work| {
                let remote = work.remote.as_ref().map(|remote| ((remote.base, remote.tip), remote.name.clone()));
                [((work.base, work.target), target.to_string())].into_iter().chain(remote).collect::<Vec<_>>()
            };
            let gains: IndexSet<_> = group.iter().flat_map(|(_, work)| gains_for(work)).map(|(span, _)| span).collect();
            let spans: Vec<_> = group.iter().map(|(_, work)| (work.base, work.latest)).chain(gains).collect();
            let name = |index: usize| rows[index].record.name().to_string();
            // The other side is a row, or else a branch.
            let mut merges = Vec::new();
            for (one, other) in
                overlapping(&known.changes.answer(&spans, |new| scratch_store.changes(new))?, group.len())
            {
                let (index, work) = group[one];
                match group.get(other) {
                    // Only one of them will land.
                    Some(&(other, _)) if rows[index].relations.is_rival_of(&rows[other].relations) => {}
                    Some(&(other, theirs)) if repo.merge_base(work.tip, theirs.tip)?.is_some() => {
                        merges.push((index, Some(other), name(other), (theirs.latest, work.latest)));
                    }
                    Some(_) => {}
                    None => {
                        let gain = gains_for(work).into_iter().find(|(span, _)| *span == spans[other]);
                        merges.extend(gain.map(|((_, tip), branch)| (index, None, branch, (tip, work.latest))));
                    }
                }
            }
            let pairs: Vec<_> = merges.iter().map(|&(.., pair)| pair).collect();
            let results = known.merges.answer(&pairs, |new| scratch_store.merge(first.target, new))?;
            for ((index, other, other_name, _), result) in merges.into_iter().zip(results) {
                let MergeResult::Conflict(mut files) = result else { continue };
                if !rules.settle(&files) {
                    files.retain(|file| !rules.covers(file));
                    found.extend(other.map(|other| (other, name(index), files.clone())));
                    found.push((index, other_name, files));
                }
            }
        }
        Ok(found)
    }
}

/// The pairs of change lists, the first of them among the first `worktrees`, that could possibly conflict.
fn overlapping(lists: &[Vec<Change>], worktrees: usize) -> BTreeSet<(usize, usize)> {
    let mut touching: HashMap<&Path, Vec<usize>> = HashMap::new();
    // A directory that loses files may have been renamed, and then a file that is added to it conflicts.
    let mut emptying: HashMap<&Path, HashSet<usize>> = HashMap::new();
    for (list, change) in
        lists.iter().enumerate().flat_map(|(list, changes)| changes.iter().map(move |change| (list, change)))
    {
        touching.entry(&change.path).or_default().push(list);
        for directory in
            change.path.ancestors().skip(1).filter(|directory| change.is_deleted && !directory.as_os_str().is_empty())
        {
            emptying.entry(directory).or_default().insert(list);
        }
    }
    let mut pairs = BTreeSet::new();
    for (list, change) in
        lists.iter().enumerate().flat_map(|(list, changes)| changes.iter().map(move |change| (list, change)))
    {
        let same_or_above = change.path.ancestors().filter_map(|path| touching.get(path)).flatten();
        let moved_away = change
            .path
            .parent()
            .filter(|_| change.is_added)
            .and_then(|directory| emptying.get(directory))
            .into_iter()
            .flatten();
        let others = same_or_above.chain(moved_away).filter(|&&other| other != list && other.min(list) < worktrees);
        pairs.extend(others.map(|&other| (list.min(other), list.max(other))));
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lists_whose_paths_can_meet_are_paired() {
        let change = |path: &str, is_added, is_deleted| {
            vec![Change { path: path.into(), is_added, is_deleted, is_retyped: false }]
        };
        let lists = [
            change("a/x", false, true),
            change("a/y", true, false),
            change("b", true, false),
            change("b/z", true, false),
            change("a/w", false, false),
        ];
        assert_eq!(overlapping(&lists, 5), BTreeSet::from([(0, 1), (2, 3)]));
        assert_eq!(overlapping(&lists, 2), BTreeSet::from([(0, 1)]));
    }
}
