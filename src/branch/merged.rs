//! Knowing that a branch's work is on its target, however it got there.
//!
//! All branches are judged together, so the number of git processes does not grow with them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::error::Result;
use crate::git::{Branch, CommitGraph, MergeResult, Oid, PatchId, Repo};
use crate::workspace::Workspace;

/// How far back in the target's history a rebase or a squash is looked for.
const MAX_TARGET_COMMITS: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum How {
    Ancestor,
    Landed(Oid),
    Rebased,
    Squashed(Oid),
    AddsNothing,
    /// It was rebased or squashed, and the target has taken that out of every file again.
    TakenOut,
}

impl How {
    fn describe(self, target: &str) -> Option<String> {
        Some(match self {
            How::Ancestor => format!("merged: an ancestor of {target}"),
            How::Landed(commit) => format!("merged: landed on {target} as {}", commit.short()),
            How::Rebased => format!("merged: rebased, the same patches are on {target}"),
            How::Squashed(commit) => format!("merged: squashed into {target} as {}", commit.short()),
            How::AddsNothing => format!("merged: merging it would add nothing to {target}"),
            How::TakenOut => return None,
        })
    }
}

/// For each of `tips` whose work is on `target` or on its remote branch, the reason to say so.
pub(crate) fn find(workspace: &Workspace, target: &Branch, tips: &[Oid]) -> Result<HashMap<Oid, String>> {
    let found = judge_here_and_there(workspace, target, tips)?.into_iter();
    Ok(found.filter_map(|(tip, (how, name))| Some((tip, how.describe(&name)?))).collect())
}

/// What a target has done with some work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Merged,
    /// It has had a copy, and has taken that out again.
    TakenOut,
}

/// For each of `tips` whose work `target` or its remote branch has ever had.
pub(crate) fn fates(workspace: &Workspace, target: &Branch, tips: &[Oid]) -> Result<HashMap<Oid, Fate>> {
    let found = judge_here_and_there(workspace, target, tips)?.into_iter();
    Ok(found.map(|(tip, (how, _))| (tip, if how == How::TakenOut { Fate::TakenOut } else { Fate::Merged })).collect())
}

/// Each finding comes with the name of the branch that it is about.
fn judge_here_and_there(workspace: &Workspace, target: &Branch, tips: &[Oid]) -> Result<HashMap<Oid, (How, String)>> {
    let repo = &workspace.repo;
    let mut heads = Vec::from_iter(repo.tip(target)?.map(|tip| (target.to_string(), tip)));
    let mut found = HashMap::new();
    if tips.is_empty() {
        return Ok(found);
    }
    if let Some(remote) = workspace.remote()?
        && let Some(tip) = repo.read_ref(&remote.tracking_ref(target))?
        && !heads.first().map_or(Ok(false), |(_, local)| repo.contains(*local, tip))?
    {
        heads.push((format!("{remote}/{target}"), tip));
    }
    for (name, head) in heads {
        let is_open = |tip: &Oid| matches!(found.get(tip), None | Some((How::TakenOut, _)));
        let open: Vec<_> = tips.iter().copied().filter(is_open).collect();
        found.extend(judge(workspace, head, &open)?.into_iter().map(|(tip, how)| (tip, (how, name.clone()))));
    }
    Ok(found)
}

/// Whether the commit `target` itself has the work of `tip`.
pub(crate) fn is_in(workspace: &Workspace, target: Oid, tip: Oid) -> Result<bool> {
    Ok(among(workspace, target, &[tip])?.contains(&tip))
}

/// Those of `tips` whose work the commit `target` itself has.
pub(crate) fn among(workspace: &Workspace, target: Oid, tips: &[Oid]) -> Result<HashSet<Oid>> {
    Ok(judge(workspace, target, tips)?.into_iter().filter(|(_, how)| *how != How::TakenOut).map(|it| it.0).collect())
}

/// The commit of `target` that boop made of exactly `tip`.
pub(crate) fn landing_in(workspace: &Workspace, target: Oid, tip: Oid) -> Result<Option<Oid>> {
    for commit in workspace.store.landed_as(tip)? {
        if workspace.repo.contains(target, commit)? {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// The tree of `target`, with those of a branch's `commits` that have landed as parents; with none, `target` itself.
///
/// Without them, the branch would conflict with its own work, and whatever it has taken back since would stay.
pub(crate) fn with_earlier_landings(
    repo: &Repo,
    target: Oid,
    commits: &[Oid],
    has_landed: impl Fn(Oid) -> Result<bool>,
) -> Result<Oid> {
    let mut parents = vec![target];
    for &commit in commits {
        if has_landed(commit)? {
            parents.push(commit);
        }
    }
    if parents.len() == 1 {
        return Ok(target);
    }
    repo.private_commit(repo.commit(target)?.tree, &parents, "earlier landings")
}

/// Whether a branch's reflog shows only that it was started from `target` and kept up with it.
///
/// Such a branch looks merged, though it has no work of its own.
pub(crate) fn only_follows(reflog: &[String], target: &Branch, is_boops: bool) -> bool {
    let is_target = |name: &str| name == target.as_str() || name.ends_with(&format!("/{target}"));
    let follows_target = |message: &String| match message.split_once(": ") {
        Some(("branch", how)) => {
            how.strip_prefix("Created from ").is_some_and(|from| from == "HEAD" || is_target(from))
        }
        // Boop's own branches have no upstream, so all that they can pull is their target.
        Some((verb, "Fast-forward")) if verb.starts_with("pull") => is_boops,
        Some((verb, "Fast-forward")) => verb.strip_prefix("merge ").is_some_and(is_target),
        Some(("reset", how)) => how.strip_prefix("moving to ").is_some_and(is_target),
        Some(("Branch", how)) => how.starts_with("renamed "),
        // A rebase adds no work, and any that it carried has an entry of its own.
        Some((verb, _)) => verb.ends_with("(finish)"),
        None => false,
    };
    reflog.iter().all(follows_target)
}

/// A branch that is not an ancestor of the target.
struct Fork {
    tip: Oid,
    base: Oid,
    /// Each commit with its parent; `None` if one is a merge, which may hold changes of its own.
    steps: Option<Vec<(Oid, Oid)>>,
}

/// Tries the cheap proofs first: ancestry, boop's record of a landing, then contents.
fn judge(workspace: &Workspace, target: Oid, tips: &[Oid]) -> Result<HashMap<Oid, How>> {
    let repo = &workspace.repo;
    let unmerged = repo.graph(tips, &[target])?;
    let mut found = HashMap::new();
    let mut forks = Vec::new();
    for &tip in tips {
        if !unmerged.contains(tip) {
            found.insert(tip, How::Ancestor);
        } else if let Some(commit) = landing_in(workspace, target, tip)? {
            found.insert(tip, How::Landed(commit));
        } else {
            forks.extend(fork(repo, &unmerged, target, tip)?);
        }
    }
    let (level, behind): (Vec<_>, Vec<_>) = forks.into_iter().partition(|fork| fork.base == target);
    for fork in level {
        if repo.commit(fork.tip)?.tree == repo.commit(target)?.tree {
            found.insert(fork.tip, How::AddsNothing);
        }
    }
    for (tip, how) in by_content(repo, target, &behind)? {
        if how == How::Rebased || !goes_beyond_landings(workspace, target, tip, &unmerged.reached_from(tip))? {
            found.insert(tip, how);
        }
    }
    Ok(found)
}

/// A branch's total change does not show that it has taken back a part of what boop landed earlier.
fn goes_beyond_landings(workspace: &Workspace, target: Oid, tip: Oid, commits: &[Oid]) -> Result<bool> {
    let repo = &workspace.repo;
    let ours = with_earlier_landings(repo, target, commits, |id| Ok(landing_in(workspace, target, id)?.is_some()))?;
    Ok(ours != target && repo.merge_plainly(&[(ours, tip)])? != [MergeResult::Clean(repo.commit(target)?.tree)])
}

fn fork(repo: &Repo, unmerged: &CommitGraph, target: Oid, tip: Oid) -> Result<Option<Fork>> {
    let step = |commit| match unmerged.parents(commit) {
        &[parent] => Some((parent, commit)),
        _ => None,
    };
    let steps: Option<Vec<_>> = unmerged.reached_from(tip).into_iter().map(step).collect();
    let base = match steps.as_ref().and_then(|steps| steps.first()) {
        Some(&(parent, _)) => Some(parent),
        None => repo.merge_base(tip, target)?,
    };
    Ok(base.map(|base| Fork { tip, base, steps }))
}

/// Looks for each fork's patches, or its total change, among the commits that the target has gained since.
fn by_content(repo: &Repo, target: Oid, forks: &[Fork]) -> Result<HashMap<Oid, How>> {
    if forks.is_empty() {
        return Ok(HashMap::new());
    }
    let bases: HashSet<_> = forks.iter().map(|fork| fork.base).collect();
    let history = repo.graph(&[target], &Vec::from_iter(repo.common_ancestor(&Vec::from_iter(bases))?))?;
    let landed = history.reached_from(target).into_iter().rev().take(MAX_TARGET_COMMITS);
    let landed: Vec<_> = landed.filter_map(|commit| Some((*history.parents(commit).first()?, commit))).collect();

    let on_forks: HashSet<_> =
        forks.iter().flat_map(|fork| fork.steps.iter().flatten().copied().chain([(fork.base, fork.tip)])).collect();
    let pairs: Vec<_> = landed.iter().chain(&on_forks).copied().collect();
    let paths: HashMap<_, _> = pairs.iter().copied().zip(repo.changed_paths(&pairs)?).collect();

    // Equal patches touch equal paths, so most diffs need never be read.
    let paths_of = |pairs: &mut dyn Iterator<Item = &(Oid, Oid)>| {
        pairs.map(|pair| &paths[pair]).collect::<HashSet<&Vec<PathBuf>>>()
    };
    let (on_target, on_branches) = (paths_of(&mut landed.iter()), paths_of(&mut on_forks.iter()));
    let is_shared = |pair: &&(Oid, Oid)| {
        !paths[*pair].is_empty() && on_target.contains(&paths[*pair]) && on_branches.contains(&paths[*pair])
    };
    let compared: Vec<_> = pairs.iter().filter(is_shared).copied().collect();
    let ids: HashMap<_, _> = compared.iter().copied().zip(repo.patch_ids(&compared)?).collect();
    let mut commits_with: HashMap<PatchId, Vec<Oid>> = HashMap::new();
    for (id, commit) in landed.iter().filter_map(|pair| Some((*ids.get(pair)?, pair.1))) {
        commits_with.entry(id).or_default().push(commit);
    }

    // `landed` has the newest first.
    let ages: HashMap<_, _> = landed.iter().map(|&(_, commit)| commit).zip(0..).collect();
    let touches = landed.iter().enumerate().rev().flat_map(|(age, pair)| paths[pair].iter().map(move |it| (it, age)));
    let touched: HashMap<_, _> = touches.collect();
    let (mut likely, mut changed_since) = (Vec::new(), Vec::new());
    for fork in forks {
        // An equal patch from before the fork is no proof: the branch may bring back what was reverted.
        let equivalent = |pair: &(Oid, Oid), used: &HashSet<Oid>| {
            let is_later = |commit: &Oid| !used.contains(commit) && !history.reaches(fork.base, *commit);
            commits_with.get(ids.get(pair)?)?.iter().copied().find(is_later)
        };
        let mut used = HashSet::new();
        let mut steps = fork.steps.iter().flatten().filter(|step| !paths[*step].is_empty());
        let all_have_equivalents = steps.all(|step| equivalent(step, &used).is_some_and(|commit| used.insert(commit)));
        let last_equivalent = || used.iter().copied().min_by_key(|commit| ages[commit]);
        let guess = if let Some(commit) = all_have_equivalents.then(last_equivalent).flatten() {
            Some((How::Rebased, commit))
        } else if let Some(commit) = equivalent(&(fork.base, fork.tip), &HashSet::new()) {
            Some((How::Squashed(commit), commit))
        } else {
            let total: HashSet<_> = paths[&(fork.base, fork.tip)].iter().collect();
            // The target may have a change, by an earlier squash, that the branch has taken back since.
            let mut by_steps = fork.steps.iter().flatten().flat_map(|step| &paths[step]);
            let takes_back = by_steps.any(|path| !total.contains(path) && touched.contains_key(path));
            (!takes_back && total.iter().all(|path| touched.contains_key(path))).then_some((How::AddsNothing, target))
        };
        let Some((how, at)) = guess else { continue };
        let is_changed_since = |path| touched.get(path).is_some_and(|age| *age < ages[&at]);
        let total = &paths[&(fork.base, fork.tip)];
        if how != How::AddsNothing && !total.is_empty() && total.iter().all(is_changed_since) {
            changed_since.push(fork);
        }
        likely.push(Guess { base: fork.base, tip: fork.tip, how, at });
    }
    let mut found = confirm(repo, target, likely)?;
    changed_since.retain(|fork| found.contains_key(&fork.tip));
    found.extend(taken_out(repo, target, &changed_since)?.into_iter().map(|tip| (tip, How::TakenOut)));
    Ok(found)
}

/// The tips of the forks whose work `target` lacks altogether, so that reverting it there would change nothing.
fn taken_out(repo: &Repo, target: Oid, forks: &[&Fork]) -> Result<Vec<Oid>> {
    let mut pairs = Vec::new();
    for fork in forks {
        // With the tip as their merge base, going to the fork's base is the revert.
        let after_tip = |commit| repo.private_commit(repo.commit(commit)?.tree, &[fork.tip], "revert");
        pairs.push((after_tip(target)?, after_tip(fork.base)?));
    }
    let unchanged = MergeResult::Clean(repo.commit(target)?.tree);
    let reverted = forks.iter().zip(repo.merge_plainly(&pairs)?);
    Ok(reverted.filter(|(_, result)| *result == unchanged).map(|(fork, _)| fork.tip).collect())
}

/// A branch whose work the commit `at` seems to have.
struct Guess {
    base: Oid,
    tip: Oid,
    how: How,
    at: Oid,
}

/// Equal patches may apply to different places of a file, so each guess is tried by merging.
fn confirm(repo: &Repo, target: Oid, guesses: Vec<Guess>) -> Result<HashMap<Oid, How>> {
    let mut found = HashMap::new();
    let mut to_merge = Vec::new();
    for guess in guesses {
        let tree = repo.commit(guess.at)?.tree;
        if tree == repo.commit(guess.tip)?.tree || repo.combine_changes(guess.base, guess.at, guess.tip) == Some(tree) {
            found.insert(guess.tip, guess.how);
        } else if guess.at == target || repo.merge_base(guess.at, guess.tip)?.is_some() {
            to_merge.push(guess);
        }
    }
    let pairs: Vec<_> = to_merge.iter().map(|guess| (guess.at, guess.tip)).collect();
    for (guess, merged) in to_merge.iter().zip(repo.merge_plainly(&pairs)?) {
        let holds = match merged {
            MergeResult::Clean(tree) => tree == repo.commit(guess.at)?.tree,
            // Both sides changed the same place, which is what equal patches claim.
            MergeResult::Conflict(_) => guess.how != How::AddsNothing,
        };
        if holds {
            found.insert(guess.tip, guess.how);
        }
    }
    Ok(found)
}
