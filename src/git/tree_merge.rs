//! Merging without a git process, where no file needs its content merged and no rename can matter.

use std::collections::BTreeMap;

use gix::ObjectId;
use gix::bstr::BString;
use gix::objs::tree::{Entry, EntryMode};

use super::{Oid, Repo};

type Side = Option<(EntryMode, ObjectId)>;

impl Repo {
    /// The tree that git's merge would give. `None` leaves the merge to git, as does a tree that a partial clone lacks.
    pub(super) fn merge_trivially(&self, ours: Oid, theirs: Oid) -> Option<Oid> {
        self.combine_changes(self.only_merge_base(ours, theirs).ok()??, ours, theirs)
    }

    /// The tree with the changes from `base` to either commit, if each path was changed on one side, or alike on both.
    pub(crate) fn combine_changes(&self, base: Oid, ours: Oid, theirs: Oid) -> Option<Oid> {
        let [base, ours, theirs] =
            [base, ours, theirs].map(|commit| self.commit(commit).ok().map(|commit| commit.tree.0));
        merge_trees(&self.objects(), Some(base?), ours?, theirs?).map(Oid)
    }
}

fn merge_trees(
    objects: &gix::Repository,
    base: Option<ObjectId>,
    ours: ObjectId,
    theirs: ObjectId,
) -> Option<ObjectId> {
    let mut by_name: BTreeMap<BString, [Side; 3]> = BTreeMap::new();
    for (side, tree) in [base, Some(ours), Some(theirs)].into_iter().enumerate() {
        let Some(tree) = tree else { continue };
        for entry in objects.find_tree(tree).ok()?.decode().ok()?.entries {
            by_name.entry(entry.filename.to_owned()).or_default()[side] = Some((entry.mode, entry.oid.to_owned()));
        }
    }
    let (mut entries, mut is_ours) = (Vec::new(), true);
    for (filename, sides) in by_name {
        let merged = match sides {
            [base, ours, theirs] if theirs == base => ours,
            [base, ours, theirs] if ours == base => theirs,
            [base, Some((mode, ours)), Some((other, theirs))]
                if mode.is_tree() && other.is_tree() && base.is_none_or(|(mode, _)| mode.is_tree()) =>
            {
                Some((mode, merge_trees(objects, base.map(|(_, tree)| tree), ours, theirs)?))
                    .filter(|(_, tree)| !tree.is_empty_tree())
            }
            [base, Some(ours), Some(theirs)]
                if ours == theirs && !ours.0.is_tree() && base.is_none_or(|(mode, _)| !mode.is_tree()) =>
            {
                Some(ours)
            }
            // What is gone on a side may have been renamed there, even if it is gone on both.
            _ => return None,
        };
        is_ours &= merged == sides[1];
        entries.extend(merged.map(|(mode, oid)| Entry { mode, filename, oid }));
    }
    if is_ours {
        return Some(ours);
    }
    entries.sort();
    Some(objects.write_object(&gix::objs::Tree { entries }).ok()?.detach())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::super::command::Git;
    use super::*;
    use crate::git::MergeResult;

    /// A commit for `git fast-import`. Few names and contents make renames and clashes of files with directories common.
    fn commit(branch: &str, parent: Option<&str>, edits: &[(String, Option<u8>)]) -> String {
        let from = parent.map(|parent| format!("from refs/heads/{parent}\n")).unwrap_or_default();
        let edit = |(path, content): &(String, Option<u8>)| match content {
            Some(content) => format!("M 100644 inline {path}\ndata 2\n{content}\n"),
            None => format!("D {path}\n"),
        };
        let edits: String = edits.iter().map(edit).collect();
        format!(
            "commit refs/heads/{branch}\ncommitter t <t@invalid> 1 +0000\ndata {}\n{branch}\n{from}{edits}\n",
            branch.len()
        )
    }

    #[test]
    fn whatever_it_merges_git_merges_to_the_same_tree() {
        const CASES: usize = 1500;
        let edits = |most| prop::collection::vec(("[abc](/[ab]){0,2}", prop::option::weighted(0.6, 0..2u8)), 1..most);
        let (strategy, mut runner) =
            ((edits(9), edits(4), edits(4)), TestRunner::new(crate::unit_tests::seeded_cases()));
        let mut stream = String::new();
        for case in 0..CASES {
            let ((base, ours, theirs), start) =
                (strategy.new_tree(&mut runner).unwrap().current(), format!("base{case}"));
            stream += &commit(&start, None, &base);
            stream += &(commit(&format!("ours{case}"), Some(&start), &ours)
                + &commit(&format!("theirs{case}"), Some(&start), &theirs));
        }
        let directory = tempfile::tempdir().unwrap();
        let git = || Git::at(directory.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        git().args(["init", "--bare", "--quiet"]).run().unwrap();
        git().args(["fast-import", "--quiet"]).input(stream).run().unwrap();

        let repo =
            Repo::at_common_dir(directory.path(), &crate::reporter::Reporter::silent(), &Default::default()).unwrap();
        let tip = |side: &str, case| repo.read_ref(&format!("refs/heads/{side}{case}")).unwrap().unwrap();
        let pairs = (0..CASES).map(|case| (tip("ours", case), tip("theirs", case)));
        let (pairs, trees): (Vec<_>, Vec<_>) = pairs
            .filter_map(|(ours, theirs)| {
                Some(((ours, theirs), MergeResult::Clean(repo.merge_trivially(ours, theirs)?)))
            })
            .unzip();
        assert!(pairs.len() > CASES / 4);
        assert_eq!(trees, crate::git::merge::merge_each(git(), &pairs).unwrap());
    }
}
