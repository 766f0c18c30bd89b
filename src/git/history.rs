//! Commits and their ancestry.

use std::collections::{HashMap, HashSet};

use gix::bstr::{BString, ByteSlice};

use super::{Oid, Repo};
use crate::error::{Context, Result};

/// A commit, as it was read.
#[derive(Debug, Clone)]
pub(crate) struct Commit {
    pub(crate) id: Oid,
    pub(crate) tree: Oid,
    pub(crate) parents: Vec<Oid>,
    pub(crate) message: Vec<u8>,
    pub(super) encoding: Option<String>,
    pub(super) author_name: BString,
    pub(super) author_email: BString,
    pub(super) author_date: String,
    /// When it was committed, in seconds since 1970.
    pub(super) time: i64,
}

impl Commit {
    pub(crate) fn subject(&self) -> String {
        self.message.lines().next().unwrap_or_default().to_str_lossy().into_owned()
    }

    pub(crate) fn author(&self) -> String {
        format!("{} <{}>", self.author_name, self.author_email)
    }
}

/// A set of commits with their parents, from one walk.
pub(crate) struct CommitGraph {
    parents: HashMap<Oid, Vec<Oid>>,
    /// Greater for a commit than for any of its parents.
    ranks: std::cell::OnceCell<HashMap<Oid, usize>>,
    tips: Vec<Oid>,
}

impl CommitGraph {
    pub(crate) fn contains(&self, commit: Oid) -> bool {
        self.parents.contains_key(&commit)
    }

    pub(crate) fn parents(&self, commit: Oid) -> &[Oid] {
        self.parents.get(&commit).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn commits(&self) -> impl Iterator<Item = Oid> {
        self.parents.keys().copied()
    }

    /// Whether both commits are in the set, and `descendant` contains `ancestor`.
    pub(crate) fn reaches(&self, descendant: Oid, ancestor: Oid) -> bool {
        let ranks = self.ranks.get_or_init(|| self.ordered(&self.tips).into_iter().zip(0..).collect());
        let Some(floor) = ranks.get(&ancestor) else { return false };
        let (mut stack, mut seen) = (vec![descendant], HashSet::new());
        while let Some(commit) = stack.pop() {
            if ranks.get(&commit).is_some_and(|rank| rank >= floor) && seen.insert(commit) {
                stack.extend(self.parents(commit));
            }
        }
        seen.contains(&ancestor)
    }

    /// The commits of the set that `tip` reaches, each after its parents.
    pub(crate) fn reached_from(&self, tip: Oid) -> Vec<Oid> {
        self.ordered(&[tip])
    }

    fn ordered(&self, tips: &[Oid]) -> Vec<Oid> {
        let mut ordered = Vec::new();
        let mut seen = HashSet::new();
        let mut stack = tips.iter().map(|&tip| (tip, false)).collect::<Vec<_>>();
        while let Some((commit, parents_are_done)) = stack.pop() {
            if parents_are_done {
                ordered.push(commit);
            } else if self.contains(commit) && seen.insert(commit) {
                stack.push((commit, true));
                stack.extend(self.parents(commit).iter().rev().map(|&parent| (parent, false)));
            }
        }
        ordered
    }
}

impl Repo {
    pub(crate) fn commit(&self, id: Oid) -> Result<Commit> {
        let objects = self.objects();
        let found = objects.find_commit(id.0).with_context(|| format!("cannot read commit {id}"))?;
        let (fields, author) = (found.decode()?, found.author()?);
        Ok(Commit {
            id,
            tree: Oid(fields.tree()),
            parents: fields.parents().map(Oid).collect(),
            message: fields.message.to_vec(),
            encoding: fields.encoding.map(ToString::to_string),
            author_name: author.name.to_owned(),
            author_email: author.email.to_owned(),
            author_date: author.time.to_owned(),
            time: fields.committer().map_or(0, |committer| committer.seconds()),
        })
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub(crate) fn has_commit(&self, id: Oid) -> bool {
        self.objects().try_find_header(id.0).is_ok_and(|header| header.is_some_and(|header| header.kind().is_commit()))
    }

    /// A commit that all of `commits` contain.
    pub(crate) fn common_ancestor(&self, commits: &[Oid]) -> Result<Option<Oid>> {
        let Some((&first, rest)) = commits.split_first() else { return Ok(None) };
        let mut common = first;
        let mut outside = rest.to_vec();
        // One walk finds all that contain the candidate; the others move it back.
        while let Some(next) = outside.pop() {
            let Some(base) = self.merge_base(common, next)? else { return Ok(None) };
            common = base;
            let above = self.graph(&outside, &[common])?;
            let mut contain = HashSet::from([common]);
            for commit in above.ordered(&outside) {
                if above.parents(commit).iter().any(|parent| contain.contains(parent)) {
                    contain.insert(commit);
                }
            }
            outside.retain(|commit| !contain.contains(commit));
        }
        Ok(Some(common))
    }

    /// A commit contains itself. One that was pruned is contained in nothing.
    pub(crate) fn contains(&self, descendant: Oid, ancestor: Oid) -> Result<bool> {
        Ok(descendant == ancestor
            || (self.has_commit(ancestor) && self.objects().is_ancestor(ancestor.0, descendant.0)?))
    }

    /// The commits that `tips` reach and `hidden` do not.
    pub(crate) fn graph(&self, tips: &[Oid], hidden: &[Oid]) -> Result<CommitGraph> {
        let mut parents = HashMap::new();
        if self.is_shallow() {
            // Only git treats the edge of a shallow history as having no parents throughout.
            let revisions =
                tips.iter().map(|tip| format!("{tip}\n")).chain(hidden.iter().map(|tip| format!("^{tip}\n")));
            for line in self
                .git()
                .args(["rev-list", "--parents", "--stdin"])
                .input(revisions.collect::<String>())
                .text()?
                .lines()
            {
                let mut ids = line.split(' ').map(str::parse).collect::<Result<Vec<Oid>>>()?;
                parents.insert(ids.remove(0), ids);
            }
        } else {
            let objects = self.objects();
            for step in
                objects.rev_walk(tips.iter().map(|tip| tip.0)).with_hidden(hidden.iter().map(|tip| tip.0)).all()?
            {
                let step = step?;
                parents.insert(Oid(step.id), step.parent_ids.iter().copied().map(Oid).collect());
            }
        }
        Ok(CommitGraph { parents, ranks: Default::default(), tips: tips.to_vec() })
    }

    /// What `git rev-list --reverse --topo-order base..tip` lists.
    pub(crate) fn commits_between(&self, base: Oid, tip: Oid) -> Result<Vec<Oid>> {
        Ok(self.graph(&[tip], &[base])?.reached_from(tip))
    }

    /// Whether following first parents from `tip` leads to `ancestor`.
    pub(crate) fn is_on_first_parent_line(&self, tip: Oid, ancestor: Oid) -> Result<bool> {
        let between = self.graph(&[tip], &[ancestor])?;
        let line = std::iter::successors(Some(tip), |&commit| between.parents(commit).first().copied());
        Ok(line.last() == Some(ancestor))
    }

    /// The newest commit of `base..tip` that changed one of `paths`.
    pub(crate) fn last_change(&self, base: Oid, tip: Oid, paths: &[std::path::PathBuf]) -> Result<Option<Oid>> {
        let git = self.git().args([
            "--literal-pathspecs",
            "rev-list",
            "-1",
            "--first-parent",
            &format!("{base}..{tip}"),
            "--",
        ]);
        Ok(git.args(paths.iter().take(100)).text()?.parse().ok())
    }

    /// A commit in the user's name, signed if they sign, with the author of `like` if that is given.
    pub(crate) fn create_commit(
        &self,
        tree: Oid,
        parents: &[Oid],
        message: &[u8],
        like: Option<&Commit>,
    ) -> Result<Oid> {
        let mut git = self.git();
        if let Some(original) = like {
            git = git
                .args(["-c", &format!("i18n.commitEncoding={}", original.encoding.as_deref().unwrap_or("UTF-8"))])
                .env("GIT_AUTHOR_NAME", original.author_name.to_os_str_lossy())
                .env("GIT_AUTHOR_EMAIL", original.author_email.to_os_str_lossy())
                .env("GIT_AUTHOR_DATE", format!("@{}", original.author_date));
        }
        // Unlike `git commit`, this command does not read the setting itself.
        git = git.arg("commit-tree").args(self.is_true("commit.gpgsign")?.then_some("-S"));
        git = git.args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]));
        Oid::from_hex(&git.arg(tree.to_string()).input(message).run()?)
    }

    /// What [`Repo::create_commit`] would make in the second in which it made `model`, without starting git.
    /// `None` if git would sign it, or might change its text.
    pub(crate) fn commit_like(&self, model: Oid, tree: Oid, parents: &[Oid], message: &[u8]) -> Result<Option<Oid>> {
        let objects = self.objects();
        let model = objects.find_commit(model.0)?.decode()?.into_owned()?;
        if model.encoding.is_some() || !model.extra_headers.is_empty() || !message.is_ascii() || message.contains(&0) {
            return Ok(None);
        }
        let parents = parents.iter().map(|parent| parent.0).collect();
        let commit = gix::objs::Commit { tree: tree.0, parents, message: message.into(), ..model };
        Ok(Some(Oid(objects.write_object(&commit)?.detach())))
    }

    /// A commit for boop's own use, which never reaches a branch.
    pub(crate) fn private_commit(&self, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
        let boop = gix::actor::Signature {
            name: "git boop".into(),
            email: "boop@invalid".into(),
            time: gix::date::Time::now_utc(),
        };
        let commit = gix::objs::Commit {
            tree: tree.0,
            parents: parents.iter().map(|parent| parent.0).collect(),
            author: boop.clone(),
            committer: boop,
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        };
        Ok(Oid(self.objects().write_object(&commit)?.detach()))
    }
}
