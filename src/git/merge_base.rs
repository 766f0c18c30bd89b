//! Merge bases, found without reading the history below them.
//!
//! Where gix has several candidates and no commit-graph file, as in any new clone, it reads every commit to compare them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gix::revwalk::graph::Commit;
use indexmap::IndexSet;

use super::{Oid, Repo};
use crate::error::{Context, Result};

/// The marks on a commit: which sides reach it, and whether a common ancestor does.
const FROM_ONE: u8 = 1;
const FROM_OTHER: u8 = 2;
const BELOW_COMMON: u8 = 4;

impl Repo {
    /// The newest, if there are several.
    pub(crate) fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        Ok(self.merge_bases(one, other)?.first().copied())
    }

    /// The merge base, unless there are several, which a merge would first have to combine.
    pub(crate) fn only_merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        let bases = self.merge_bases(one, other)?;
        Ok(bases.first().copied().filter(|_| bases.len() == 1))
    }

    /// The merge base, if `tip` has commits beyond it that change nothing together.
    pub(crate) fn fork_if_unchanged(&self, target: Oid, tip: Oid) -> Result<Option<Oid>> {
        let Some(fork) = self.merge_base(target, tip)?.filter(|&fork| fork != tip) else { return Ok(None) };
        Ok((self.commit(fork)?.tree == self.commit(tip)?.tree).then_some(fork))
    }

    /// What `git merge-base --all` lists.
    fn merge_bases(&self, one: Oid, other: Oid) -> Result<Vec<Oid>> {
        if self.is_shallow() || self.objects().commit_graph_if_enabled()?.is_some() {
            return Ok(self.objects().merge_bases_many(one.0, &[other.0])?.iter().map(|id| Oid(id.detach())).collect());
        }
        // Where dates are equal or out of order, one candidate may be an ancestor of another.
        let mut bases = self.candidates(one, other)?;
        for candidate in bases.clone() {
            for &base in bases.iter().filter(|&&base| base != candidate) {
                if self.contains(base, candidate)? {
                    bases.retain(|&base| base != candidate);
                    break;
                }
            }
        }
        Ok(bases)
    }

    /// Goes back from both, newest first, until all that is left lies below a common ancestor. Gives those, newest first.
    fn candidates(&self, one: Oid, other: Oid) -> Result<Vec<Oid>> {
        let objects = self.objects();
        let mut graph = objects.revision_graph::<Commit<u8>>(None);
        let (mut queue, mut queued, mut found) = (BinaryHeap::new(), 0, IndexSet::new());
        let mut reached = vec![(one.0, FROM_ONE), (other.0, FROM_OTHER)];
        loop {
            for (id, marks) in reached {
                let commit = graph.get_or_insert_full_commit(id, |_| {})?;
                let commit = commit.with_context(|| format!("cannot read commit {id}"))?;
                if commit.data | marks != commit.data {
                    (commit.data, queued) = (commit.data | marks, queued + 1);
                    queue.push((commit.commit_time, Reverse(queued), id));
                }
            }
            let is_open = queue.iter().any(|(.., id)| graph[id.as_ref()].data & BELOW_COMMON == 0);
            let Some((.., id)) = queue.pop().filter(|_| is_open) else { break };
            let commit = &graph[id.as_ref()];
            let is_common = commit.data == FROM_ONE | FROM_OTHER;
            found.extend(is_common.then_some(id));
            let marks = if is_common { commit.data | BELOW_COMMON } else { commit.data };
            reached = commit.parents.iter().map(|&parent| (parent, marks)).collect();
        }
        found.sort_by_key(|id| Reverse(graph[id.as_ref()].commit_time));
        Ok(found.into_iter().map(Oid).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::super::command::Git;
    use super::*;
    use crate::reporter::Reporter;

    const COMMITS: usize = 14;

    #[test]
    fn they_are_the_best_common_ancestors_whatever_the_dates() {
        let directory = tempfile::tempdir().unwrap();
        Git::at(directory.path()).env("GIT_CONFIG_GLOBAL", "/dev/null").args(["init", "--bare", "-q"]).run().unwrap();
        let repo = Repo::at_common_dir(directory.path(), &Reporter::silent(), &Default::default()).unwrap();
        let history = prop::collection::vec((1..5i64, prop::collection::vec(any::<Index>(), 0..4)), COMMITS);
        let (mut runner, mut with_several) = (TestRunner::new(crate::unit_tests::seeded_cases()), 0);
        for _ in 0..60 {
            // Each commit, with all that it contains.
            let mut commits: Vec<(Oid, BTreeSet<Oid>)> = Vec::new();
            for (time, picks) in history.new_tree(&mut runner).unwrap().current() {
                let parents: BTreeSet<_> =
                    picks.iter().filter(|_| !commits.is_empty()).map(|pick| pick.get(&commits)).collect();
                let id = write(&repo, commits.len(), time, parents.iter().map(|(id, _)| *id));
                let contained = parents.iter().flat_map(|(_, contained)| contained).copied().chain([id]).collect();
                commits.push((id, contained));
            }
            for ((one, in_one), (other, in_other)) in commits.iter().flat_map(|a| commits.iter().map(move |b| (a, b))) {
                let common: Vec<_> =
                    commits.iter().filter(|(id, _)| in_one.contains(id) && in_other.contains(id)).collect();
                let is_best = |id: &Oid| common.iter().all(|(above, below)| above == id || !below.contains(id));
                let best: BTreeSet<_> = common.iter().map(|(id, _)| *id).filter(is_best).collect();
                assert_eq!(BTreeSet::from_iter(repo.merge_bases(*one, *other).unwrap()), best);
                assert_eq!(repo.contains(*one, *other).unwrap(), in_one.contains(other));
                with_several += usize::from(best.len() > 1);
            }
        }
        assert!(with_several > 100, "{with_several}");
    }

    fn write(repo: &Repo, number: usize, time: i64, parents: impl Iterator<Item = Oid>) -> Oid {
        let (objects, time) = (repo.objects(), gix::date::Time::new(time, 0));
        let author = gix::actor::Signature { name: "t".into(), email: "t@invalid".into(), time };
        let commit = gix::objs::Commit {
            tree: objects.empty_tree().id,
            parents: parents.map(|parent| parent.0).collect(),
            committer: author.clone(),
            author,
            encoding: None,
            message: number.to_string().into(),
            extra_headers: Vec::new(),
        };
        Oid(objects.write_object(&commit).unwrap().detach())
    }
}
