//! The temporary merge: one branch on top of a commit, by one of the strategies. No ref or checkout changes.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::resolver::Resolver;
use super::squash_message;
use crate::branch::merged;
use crate::config::Strategy;
use crate::error::{Context, Result};
use crate::git::Branch;
use crate::git::{Commit, MergeResult, Oid};
use crate::land::entrant::Entrant;
use crate::land::request::LandMode;
use crate::land::request::LandRequest;
use crate::workspace::Workspace;

/// What putting a branch on top of a commit gave.
pub(crate) enum Combined {
    /// With the files whose conflicts `land.resolve` has settled.
    Commit(Oid, Vec<PathBuf>),
    UpToDate,
    Conflict(Vec<PathBuf>),
}

/// What a branch has beyond `onto` and beyond its own earlier squashes and rebases.
struct Remainder {
    onto: Oid,
    /// `onto`, with the earlier landings as parents.
    ours: Oid,
    tip: Oid,
    commits: Vec<Commit>,
}

/// Makes the commits that would land.
pub(crate) struct TemporaryMerger<'a> {
    workspace: &'a Workspace,
    target: &'a Branch,
    merger: Resolver<'a>,
    /// Commits that will never land need no signature.
    is_dry_run: bool,
    strategy: Strategy,
    /// What each tip has become in this command, which the ledger hears of only later.
    made: HashMap<Oid, Vec<Oid>>,
    /// The last merge that git has made, and when. Those that follow at once take their names and dates from it.
    model: Cell<Option<(Oid, Instant)>>,
    /// The [`Entrant::builds_on`] of the branch in hand.
    pub(crate) below: Vec<Oid>,
}

impl<'a> TemporaryMerger<'a> {
    pub(crate) fn new(
        workspace: &'a Workspace,
        request: &LandRequest,
        target: &'a Branch,
    ) -> Result<TemporaryMerger<'a>> {
        let (is_dry_run, strategy) = (!request.moves_targets(), request.options.strategy(&workspace.config));
        let merger = Resolver::new(workspace, target, request.mode != LandMode::MergeOnly)?;
        let (made, model, below) = Default::default();
        Ok(TemporaryMerger { workspace, target, merger, is_dry_run, strategy, made, model, below })
    }

    pub(crate) fn combine(&mut self, onto: Oid, entrant: &Entrant) -> Result<Combined> {
        let (repo, tip) = (&self.workspace.repo, entrant.tip);
        // On a busy target this walk is long, so all that follows goes by its answer.
        let base = repo.only_merge_base(onto, tip)?;
        if base == Some(onto)
            && let Some(start) = entrant.start_ahead_of(self.workspace, self.target, onto)?
        {
            return self.combine(start, entrant);
        }
        // Within one second, reverting the same landing again makes the same commit as before.
        if entrant.reverts.is_none() && (base == Some(tip) || self.has_landed(tip, onto)?) {
            return Ok(Combined::UpToDate);
        }
        self.merger.resolved.clear();
        self.merger.is_reverting = entrant.reverts.is_some();
        self.below.clone_from(&entrant.builds_on);
        let combined = match self.strategy {
            _ if entrant.reverts.is_some() => self.replay(onto, &[repo.commit(tip)?])?,
            // A branch that has merged the target in has it as a second parent, and would take it off the main line.
            Strategy::Merge if base == Some(onto) && repo.is_on_first_parent_line(tip, onto)? => self.commit(tip),
            Strategy::Merge => {
                let message = format!("Merge branch '{}' into {}\n", entrant.branch, self.target);
                self.merge_from(base, onto, tip, &message)?
            }
            Strategy::Squash => self.squash(&self.remainder(base, onto, tip)?, entrant)?,
            Strategy::Rebase => self.rebase(&self.remainder(base, onto, tip)?, entrant)?,
        };
        // What has a merge also has its tip, which needs no note.
        if let Combined::Commit(commit, _) = combined
            && (self.strategy != Strategy::Merge || entrant.reverts.is_some())
        {
            self.made.entry(tip).or_default().push(commit);
        }
        Ok(combined)
    }

    fn commit(&self, commit: Oid) -> Combined {
        Combined::Commit(commit, Vec::from_iter(BTreeSet::from_iter(self.merger.resolved.iter().cloned())))
    }

    /// Whether `onto` has the work up to `tip` under other commit ids.
    fn has_landed(&self, tip: Oid, onto: Oid) -> Result<bool> {
        for &commit in self.made.get(&tip).into_iter().flatten() {
            if self.workspace.repo.contains(onto, commit)? {
                return Ok(true);
            }
        }
        Ok(merged::landing_in(self.workspace, onto, tip)?.is_some())
    }

    pub(crate) fn merge(&mut self, onto: Oid, tip: Oid, message: &str) -> Result<Combined> {
        self.merge_from(None, onto, tip, message)
    }

    /// `base` is their only merge base, if that is known.
    fn merge_from(&mut self, base: Option<Oid>, onto: Oid, tip: Oid, message: &str) -> Result<Combined> {
        self.merger.is_reverting = false;
        let ours = self.with_earlier_landings(base, onto, tip)?;
        let simple =
            base.filter(|_| ours == onto).and_then(|base| self.workspace.repo.combine_changes(base, onto, tip));
        Ok(match simple.map_or_else(|| self.merger.merge(ours, tip), |tree| Ok(MergeResult::Clean(tree)))? {
            MergeResult::Clean(tree) => self.commit(self.write(tree, &[onto, tip], message.as_bytes(), None)?),
            MergeResult::Conflict(files) => Combined::Conflict(files),
        })
    }

    /// The other way round: `theirs` merged into the branch at `tip`.
    pub(crate) fn catch_up(&mut self, tip: Oid, theirs: Oid, message: &str) -> Result<Combined> {
        self.merger.resolved.clear();
        Ok(match self.merger.merge(self.with_earlier_landings(None, theirs, tip)?, tip)? {
            MergeResult::Clean(tree) => self.commit(self.write(tree, &[tip, theirs], message.as_bytes(), None)?),
            MergeResult::Conflict(files) => Combined::Conflict(files),
        })
    }

    fn with_earlier_landings(&self, base: Option<Oid>, onto: Oid, tip: Oid) -> Result<Oid> {
        let repo = &self.workspace.repo;
        merged::with_earlier_landings(repo, onto, &repo.commits_between(base.unwrap_or(onto), tip)?, |id| {
            Ok(self.below.contains(&id) || self.has_landed(id, onto)?)
        })
    }

    fn remainder(&self, base: Option<Oid>, onto: Oid, tip: Oid) -> Result<Remainder> {
        let (repo, ours) = (&self.workspace.repo, self.with_earlier_landings(base, onto, tip)?);
        let commits = repo.commits_between(ours, tip)?.into_iter().map(|id| repo.commit(id)).collect::<Result<_>>()?;
        Ok(Remainder { onto, ours, tip, commits })
    }

    fn squash(
        &mut self,
        &Remainder { onto, ours, tip, ref commits }: &Remainder,
        entrant: &Entrant,
    ) -> Result<Combined> {
        let tree = match self.merger.merge(ours, tip)? {
            MergeResult::Clean(tree) if tree == self.workspace.repo.commit(onto)?.tree => {
                return Ok(Combined::UpToDate);
            }
            MergeResult::Clean(tree) => tree,
            MergeResult::Conflict(files) => return Ok(Combined::Conflict(files)),
        };
        let plain: Vec<_> = commits.iter().filter(|commit| commit.parents.len() < 2).collect();
        let first = plain.first().copied().or(commits.first()).context("the branch has no commit of its own")?;
        let message = squash_message::compose(entrant.message.as_deref(), first, &plain);
        Ok(self.commit(self.write(tree, &[onto], &message, Some(first))?))
    }

    fn rebase(&mut self, work: &Remainder, entrant: &Entrant) -> Result<Combined> {
        let replayed = self.replay(work.onto, &work.commits)?;
        if work.commits.iter().all(|commit| commit.parents.len() < 2) {
            return Ok(replayed);
        }
        // A replay leaves merge commits out, and with them whatever was resolved in them.
        let merged = self.merger.merge(work.ours, work.tip)?;
        match (&replayed, &merged) {
            (Combined::Commit(tip, _), MergeResult::Clean(tree)) if self.workspace.repo.commit(*tip)?.tree == *tree => {
                return Ok(replayed);
            }
            (_, MergeResult::Clean(_)) => self.workspace.reporter.warn_once(format!(
                "{}: replaying it would lose what its merge commits changed, so it is squashed",
                entrant.name
            )),
            _ => {}
        }
        self.squash(work, entrant)
    }

    fn replay(&mut self, onto: Oid, commits: &[Commit]) -> Result<Combined> {
        let repo = &self.workspace.repo;
        let mut head = onto;
        for commit in commits {
            let &[parent] = commit.parents.as_slice() else { continue };
            if parent == head {
                head = commit.id;
                continue;
            }
            // A sibling of the commit has its parent as the merge base; git 2.39 cannot be told one.
            let sibling = repo.private_commit(repo.commit(head)?.tree, &commit.parents, "cherry-pick")?;
            let tree = match self.merger.merge(sibling, commit.id)? {
                MergeResult::Clean(tree) => tree,
                // An equal revert on the target may have been reverted in its turn.
                MergeResult::Conflict(_) if !self.merger.is_reverting && self.is_applied(onto, commit)? => continue,
                MergeResult::Conflict(files) => return Ok(Combined::Conflict(files)),
            };
            // As in `git rebase`, a commit that has become empty goes, and one that always was stays.
            if tree != repo.commit(head)?.tree || commit.tree == repo.commit(parent)?.tree {
                head = self.write(tree, &[head], &commit.message, Some(commit))?;
            }
        }
        Ok(if head == onto { Combined::UpToDate } else { self.commit(head) })
    }

    /// Whether the target has the same patch already, and has moved on from it.
    fn is_applied(&self, onto: Oid, commit: &Commit) -> Result<bool> {
        let repo = &self.workspace.repo;
        let theirs = repo.graph(&[onto], &[commit.id])?;
        let mut pairs: Vec<_> = theirs
            .commits()
            .filter(|&id| theirs.parents(id).len() == 1)
            .map(|id| (theirs.parents(id)[0], id))
            .collect();
        pairs.push((commit.parents[0], commit.id));
        // Equal patches touch equal paths, so most diffs need never be read.
        let paths = repo.changed_paths(&pairs)?;
        let alike = pairs.into_iter().zip(&paths).filter(|(_, touched)| Some(*touched) == paths.last());
        let pairs: Vec<_> = alike.map(|(pair, _)| pair).collect();
        Ok(repo.patch_ids(&pairs)?.split_last().is_some_and(|(patch, others)| others.contains(patch)))
    }

    fn write(&self, tree: Oid, parents: &[Oid], message: &[u8], like: Option<&Commit>) -> Result<Oid> {
        let repo = &self.workspace.repo;
        if self.is_dry_run {
            return repo.private_commit(tree, parents, &String::from_utf8_lossy(message));
        }
        if like.is_some() {
            return repo.create_commit(tree, parents, message, like);
        }
        if let Some((model, _)) = self.model.get().filter(|(_, made)| made.elapsed() < Duration::from_secs(1))
            && let Some(commit) = repo.commit_like(model, tree, parents, message)?
        {
            return Ok(commit);
        }
        repo.create_commit(tree, parents, message, None).inspect(|&made| self.model.set(Some((made, Instant::now()))))
    }
}
