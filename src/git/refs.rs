//! Reading and changing refs, and the settings that belong to a branch.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::{Branch, LockScope, Oid, Repo};
use crate::error::{AtPath, Result};
use crate::files::{self, Access};

/// One step of a transaction. Each names the value that it expects, where it has one.
pub(crate) enum RefEdit {
    Create(String, Oid),
    Set(String, Oid),
    Move { name: String, old: Oid, new: Oid },
    Delete(String, Oid),
    Forget(String),
}

impl RefEdit {
    pub(crate) fn name(&self) -> &str {
        let (RefEdit::Create(name, _)
        | RefEdit::Set(name, _)
        | RefEdit::Move { name, .. }
        | RefEdit::Delete(name, _)
        | RefEdit::Forget(name)) = self;
        name
    }
}

impl Repo {
    /// The object that the full ref name points to.
    pub(crate) fn read_ref(&self, name: &str) -> Result<Option<Oid>> {
        if self.reftable {
            return Ok(self.refs_from_git(name)?.remove(name));
        }
        let objects = self.objects();
        let Some(mut found) = objects.try_find_reference(name)?.filter(|found| found.name().as_bstr() == name) else {
            return Ok(None);
        };
        while let Some(next) = found.follow() {
            // A symbolic ref may dangle.
            let Ok(next) = next else { return Ok(None) };
            found = next;
        }
        Ok(found.try_id().map(|id| Oid(id.detach())))
    }

    pub(crate) fn tip(&self, branch: &Branch) -> Result<Option<Oid>> {
        self.read_ref(&branch.to_ref())
    }

    /// The refs whose full names start with `prefix`, which ends in a slash. Symbolic ones are left out.
    pub(crate) fn refs_under(&self, prefix: &str) -> Result<BTreeMap<String, Oid>> {
        if self.reftable {
            return self.refs_from_git(prefix);
        }
        let objects = self.objects();
        let mut refs = BTreeMap::new();
        // Git skips a broken ref too.
        for found in objects.references()?.prefixed(prefix)?.flatten() {
            if let Some(id) = found.try_id() {
                refs.insert(found.name().as_bstr().to_string(), Oid(id.detach()));
            }
        }
        Ok(refs)
    }

    fn refs_from_git(&self, pattern: &str) -> Result<BTreeMap<String, Oid>> {
        let listed =
            self.git().args(["for-each-ref", "--format=%(symref) %(objectname) %(refname)", pattern]).text()?;
        let direct = listed.lines().filter_map(|line| line.strip_prefix(' ')?.split_once(' '));
        direct.map(|(id, name)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    pub(crate) fn branches(&self) -> Result<BTreeMap<Branch, Oid>> {
        let refs = self.refs_under("refs/heads/")?;
        Ok(refs.into_iter().filter_map(|(name, tip)| Some((Branch::from_ref(&name)?, tip))).collect())
    }

    /// The full name that a symbolic ref points to.
    pub(crate) fn follow_ref(&self, name: &str) -> Result<Option<String>> {
        if self.reftable {
            let found = self.git().args(["symbolic-ref", "--quiet", name]).answer()?;
            return Ok(found.map(|target| String::from_utf8_lossy(target.trim_ascii()).into_owned()));
        }
        let objects = self.objects();
        let found = objects.try_find_reference(name)?;
        Ok(found.and_then(|found| found.target().try_name().map(|target| target.as_bstr().to_string())))
    }

    /// The commit that a user's expression, such as `v1.2` or `HEAD~3`, names where boop was started.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        let git =
            self.git().env("GIT_DIR", &self.git_dir).args(["rev-parse", "--verify", "--quiet", "--end-of-options"]);
        git.arg(format!("{revision}^{{commit}}")).answer()?.map(|id| Oid::from_hex(&id)).transpose()
    }

    /// Makes all of the edits, or none.
    pub(crate) fn edit_refs(&self, edits: &[RefEdit], reason: &str) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let lines = edits.iter().map(|edit| match edit {
            RefEdit::Create(name, new) => format!("create {name} {new}\n"),
            RefEdit::Set(name, new) => format!("update {name} {new}\n"),
            RefEdit::Move { name, old, new } => format!("update {name} {new} {old}\n"),
            RefEdit::Delete(name, old) => format!("delete {name} {old}\n"),
            RefEdit::Forget(name) => format!("delete {name}\n"),
        });
        // Without the closing word, input that a kill cut short would be carried out.
        let script = format!("start\n{}commit\n", lines.collect::<String>());
        let git = self.git().args(self.ref_lock_timeout_arguments()).args([
            "update-ref",
            "--no-deref",
            "-m",
            reason,
            "--stdin",
        ]);
        let scope = LockScope::default().with_refs(edits.iter().map(|edit| edit.name().to_owned()));
        self.writing(scope, || git.in_own_group().input(script).run().map(drop))
    }

    /// A setting that has git wait for a reftable's one lock, which it gives up on after 100 ms by default.
    pub(crate) fn reftable_lock_timeout(&self) -> Option<&'static str> {
        let is_unset = || self.setting("reftable.locktimeout").is_ok_and(|set| set.is_none());
        (self.reftable && is_unset()).then_some("reftable.locktimeout=10000")
    }

    /// That timeout, as arguments of a git command.
    pub(super) fn ref_lock_timeout_arguments(&self) -> Vec<&'static str> {
        self.reftable_lock_timeout().into_iter().flat_map(|setting| ["-c", setting]).collect()
    }

    /// The messages in a branch's reflog, oldest first.
    pub(crate) fn reflog_messages(&self, branch: &Branch) -> Result<Vec<String>> {
        if self.reftable {
            let listed = self
                .git()
                .args(["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", &branch.to_ref(), "--"])
                .text()?;
            return Ok(listed.lines().rev().map(str::to_owned).collect());
        }
        let message = |line: &str| line.split_once('\t').map_or("", |(_, message)| message).to_owned();
        Ok(self.reflog(branch)?.lines().map(message).collect())
    }

    /// Whether `git branch -m` has made `branch` of the one called `old`, in one step or several.
    pub(crate) fn was_renamed_from(&self, branch: &Branch, old: &Branch) -> Result<bool> {
        let sign = format!("Branch: renamed {} to ", old.to_ref());
        Ok(self.reflog_messages(branch)?.iter().any(|message| message.starts_with(&sign)))
    }

    fn reflog_file(&self, branch: &Branch) -> PathBuf {
        self.common_dir.join("logs").join(branch.to_ref())
    }

    /// A branch's reflog as git writes it. With reftable there is no such text.
    pub(crate) fn reflog(&self, branch: &Branch) -> Result<String> {
        let path = self.reflog_file(branch);
        let log = files::if_present(fs::read(&path)).at("read", &path)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&log).into_owned())
    }

    /// Gives a branch that was just made its earlier reflog, without the commits that gc has taken since.
    pub(crate) fn restore_reflog(&self, branch: &Branch, reflog: &str) -> Result<()> {
        let (mut kept, mut previous) = (String::new(), None);
        for (new, rest) in reflog.lines().filter_map(|line| line.split_once(' ')?.1.split_once(' ')) {
            if let Some(new) = new.parse().ok().filter(|&new| self.has_commit(new)) {
                kept += &format!("{} {new} {rest}\n", previous.replace(new).unwrap_or(Oid(new.0.kind().null())));
            }
        }
        let path = self.reflog_file(branch);
        // The new file has the mode that `core.sharedRepository` asks for.
        match path.metadata() {
            Ok(new) if !kept.is_empty() => {
                files::replace(&files::resolve_parent(&path), kept.as_bytes(), Access::Exactly(new.mode() & 0o777))
            }
            _ => Ok(()),
        }
    }

    /// The variables of each `[branch "NAME"]`, such as its upstream. They are read anew, as agents add to them.
    pub(crate) fn branch_settings(&self) -> Result<HashMap<String, Vec<(String, String)>>> {
        let mut by_branch: HashMap<_, Vec<_>> = HashMap::new();
        for (key, value) in self.read_settings()? {
            if let Some((branch, variable)) = key.strip_prefix("branch.").and_then(|rest| rest.rsplit_once('.')) {
                by_branch.entry(branch.to_owned()).or_default().push((variable.to_owned(), value));
            }
        }
        Ok(by_branch)
    }

    pub(crate) fn remove_branch_settings(&self, branch: &Branch) -> Result<()> {
        // git fails when the section is gone already, or is in another file.
        let git = self.git().args(["config", "--local", "--remove-section", &format!("branch.{branch}")]);
        self.writing(LockScope::default(), || git.attempt().map(drop))
    }

    pub(crate) fn add_branch_settings(&self, branch: &Branch, settings: &[(String, String)]) -> Result<()> {
        for (variable, value) in settings {
            let key = format!("branch.{branch}.{variable}");
            let git =
                self.git().args(["config", "--local", "--replace-all", "--fixed-value", "--", &key, value, value]);
            self.writing(LockScope::default(), || git.run())?;
        }
        Ok(())
    }
}
