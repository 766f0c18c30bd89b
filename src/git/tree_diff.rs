//! Comparing the trees of a few commits in this process, which is quicker than starting git.

use gix::diff::tree::recorder::Change as Recorded;
use gix::diff::tree::{Recorder, State};
use gix::objs::TreeRefIter;
use gix::objs::tree::EntryMode;

use super::command::path;
use super::diff::MAX_PAIRS_IN_PROCESS;
use super::{Change, EntryChange, Oid, Repo, TreeEntry};

impl Repo {
    /// For each pair `(old, new)`, the entries that differ, directories included, in git's order.
    ///
    /// `None` leaves it to git, as does an object that a partial clone lacks, or that only a scratch store has.
    pub(super) fn diff_trees(&self, pairs: &[(Oid, Oid)]) -> Option<Vec<Vec<EntryChange>>> {
        (pairs.len() <= MAX_PAIRS_IN_PROCESS).then(|| pairs.iter().map(|&pair| self.diff_one_pair(pair)).collect())?
    }

    /// Like [`Repo::diff_trees`], without the directories.
    pub(super) fn diff_files(&self, pairs: &[(Oid, Oid)]) -> Option<Vec<Vec<EntryChange>>> {
        let mut all = self.diff_trees(pairs)?;
        for changes in &mut all {
            changes.retain(|change| !change.old.or(change.new).is_some_and(TreeEntry::is_tree));
        }
        Some(all)
    }

    pub(super) fn changes_in_process(&self, pairs: &[(Oid, Oid)]) -> Option<Vec<Vec<Change>>> {
        let change = |EntryChange { path, old, new }| Change {
            path,
            is_added: old.is_none(),
            is_deleted: new.is_none(),
            is_retyped: old.zip(new).is_some_and(|(old, new)| !old.has_type_of(new)),
        };
        Some(self.diff_files(pairs)?.into_iter().map(|changes| changes.into_iter().map(change).collect()).collect())
    }

    fn diff_one_pair(&self, (old, new): (Oid, Oid)) -> Option<Vec<EntryChange>> {
        let (objects, mut recorder) = (self.objects(), Recorder::default());
        let tree = |commit: Oid| objects.find_commit(commit.0).ok()?.tree().ok();
        let (old, new) = (tree(old)?, tree(new)?);
        let [old, new] = [&old, &new].map(|tree| TreeRefIter::from_bytes(&tree.data, tree.id.kind()));
        gix::diff::tree(old, new, State::default(), &objects.objects, &mut recorder).ok()?;
        let entry = |mode: EntryMode, id| Some(TreeEntry::new(mode.kind() as u32, Oid(id)));
        let mut changes = Vec::from_iter(recorder.records.into_iter().map(|recorded| match recorded {
            Recorded::Addition { entry_mode, oid, path, .. } => (path, None, entry(entry_mode, oid)),
            Recorded::Deletion { entry_mode, oid, path, .. } => (path, entry(entry_mode, oid), None),
            Recorded::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                (path, entry(previous_entry_mode, previous_oid), entry(entry_mode, oid))
            }
        }));
        // Old trees have modes such as 100664, which git takes for the usual ones.
        changes.retain(|(_, old, new)| old != new);
        changes.sort_by(|one, other| one.0.cmp(&other.0));
        Some(changes.into_iter().map(|(name, old, new)| EntryChange { path: path(&name), old, new }).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::*;
    use crate::git::diff::changes_by;
    use crate::unit_tests::{in_clean_process, seeded_cases};

    #[test]
    fn it_lists_what_git_does() {
        in_clean_process(|top| {
            let gitlink = format!("M 160000 {} PATH\n", "1".repeat(40));
            let blobs = ["100644", "100755", "120000"].map(|mode| format!("M {mode} inline PATH\ndata 1\nDATA\n"));
            let kinds = select([&blobs[..], &[gitlink, "D PATH\n".to_owned()]].concat());
            let edit = (kinds, "(a|a-b|a.c|b)(/(a|a.c|b)){0,2}", "[01]")
                .prop_map(|(edit, path, data)| edit.replace("PATH", &path).replace("DATA", &data));
            let commit = prop::collection::vec(edit, 0..5).prop_map(|edits| {
                format!("commit refs/heads/made\ncommitter t <t@invalid> 1 +0000\ndata 0\n{}\n", edits.concat())
            });
            let commits = prop::collection::vec(commit, 1000).new_tree(&mut TestRunner::new(seeded_cases()));
            let repo = Repo::discover(top, false, &crate::reporter::Reporter::silent(), &Default::default()).unwrap();
            repo.git().args(["fast-import", "--quiet"]).input(commits.unwrap().current().concat()).run().unwrap();
            let tip = repo.read_ref("refs/heads/made").unwrap().unwrap();
            let commits = repo.graph(&[tip], &[]).unwrap().reached_from(tip);
            let pairs = Vec::from_iter(commits.windows(4).map(|run| (run[0], run[3])));
            for pairs in pairs.chunks(MAX_PAIRS_IN_PROCESS) {
                assert_eq!(repo.diff_files(pairs).unwrap(), repo.entry_changes_by_git(pairs).unwrap());
                assert_eq!(repo.changes(pairs).unwrap(), changes_by(repo.diff_tree(), pairs).unwrap());
                let (known, tips) = ([pairs[0].0], [pairs[pairs.len() - 1].0]);
                let ours = HashSet::<_>::from_iter(repo.new_objects(&tips, &known).unwrap());
                assert!(repo.new_objects_by_git(&tips, &known).unwrap().iter().all(|id| ours.contains(id)));
            }
        });
    }
}
