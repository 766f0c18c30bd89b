//! Talking to remotes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::command::Git;
use super::url::Address;
use super::{Branch, Head, LockScope, Oid, Remote, Repo};
use crate::error::{Kind, Result, bail};
use crate::process::Cancel;
use crate::{files, text};

pub(super) const FETCH_NOTHING_ELSE: [&str; 5] =
    ["--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc", "--refmap="];

/// A remote's branches at one moment.
#[derive(Debug, Default)]
pub(crate) struct RemoteHeads {
    pub(crate) default: Option<Branch>,
    pub(crate) branches: BTreeMap<Branch, Oid>,
}

impl Repo {
    /// The `configured` remote; else `origin`, the main branch's remote, or the only one.
    pub(crate) fn remote(&self, configured: Option<&str>) -> Result<Option<Remote>> {
        let mut names: Vec<_> =
            self.settings()?.iter().filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url")).collect();
        names.dedup();
        let known = |name: &str| names.contains(&name).then(|| Remote(name.to_owned()));
        if let Some(name) = configured.filter(|&name| name != "origin" && known(name).is_none()) {
            let hint = format!("set `remote` to one of this repository's remotes ({})", text::list(&names));
            bail!(Kind::Config.because(format!("there is no remote called '{}'", text::printable(name))).hint(hint));
        }
        if let Some(remote) = known(configured.unwrap_or("origin")) {
            return Ok(Some(remote));
        }
        let followed = match self.main_head()? {
            Head::Branch(branch) => self.setting(&format!("branch.{branch}.remote"))?.and_then(known),
            Head::Detached(_) => None,
        };
        Ok(followed.or_else(|| names.first().filter(|_| names.len() == 1).and_then(|name| known(name))))
    }

    /// The remote of exactly this name.
    pub(crate) fn remote_named(&self, name: &str) -> Result<Option<Remote>> {
        Ok(self.setting(&format!("remote.{name}.url"))?.map(|_| Remote(name.to_owned())))
    }

    /// The remote and its branch that `git pull` takes on `branch`.
    pub(crate) fn upstream_of(&self, branch: &Branch) -> Result<Option<(Remote, Branch)>> {
        let Some(remote) = self.setting(&format!("branch.{branch}.remote"))? else { return Ok(None) };
        Ok(self.remote_named(remote)?.zip(self.setting(&format!("branch.{branch}.merge"))?.and_then(Branch::from_ref)))
    }

    /// Has `branch` pull from, and push to, the remote's branch of the same name.
    pub(crate) fn set_upstream(&self, branch: &Branch, remote: &Remote) -> Result<()> {
        self.add_branch_settings(
            branch,
            &[("remote".to_owned(), remote.0.clone()), ("merge".to_owned(), branch.to_ref())],
        )
    }

    /// Asks the remote, in one connection.
    pub(crate) fn query_heads(&self, remote: &Remote, limit: Duration) -> Result<RemoteHeads> {
        let listed = self
            .git()
            .args(["ls-remote", "--symref", "--", &remote.0, "HEAD", "refs/heads/*"])
            .over_network(limit, &self.cancel)?;
        let mut heads = RemoteHeads::default();
        for (value, name) in String::from_utf8_lossy(&listed).lines().filter_map(|line| line.split_once('\t')) {
            match (value.strip_prefix("ref: "), Branch::from_ref(name)) {
                (Some(target), _) if name == "HEAD" => heads.default = Branch::from_ref(target),
                (None, Some(branch)) => drop(heads.branches.insert(branch, value.parse()?)),
                _ => {}
            }
        }
        Ok(heads.without_dangling_default())
    }

    /// What the last fetch saw.
    pub(crate) fn fetched_heads(&self, remote: &Remote) -> Result<RemoteHeads> {
        let prefix = format!("refs/remotes/{remote}/");
        let branch = |name: &str| name.strip_prefix(&prefix)?.parse().ok();
        let branches = self.refs_under(&prefix)?.iter().filter_map(|(name, &tip)| Some((branch(name)?, tip))).collect();
        let default = self.follow_ref(&format!("{prefix}HEAD"))?.as_deref().and_then(branch);
        Ok(RemoteHeads { default, branches }.without_dangling_default())
    }

    /// Sets `REMOTE/HEAD`, as a clone would have.
    pub(crate) fn remember_default(&self, remote: &Remote, default: &Branch) -> Result<()> {
        let head = format!("refs/remotes/{remote}/HEAD");
        let git = self.git().args(["symbolic-ref", &head, &remote.tracking_ref(default)]).in_own_group();
        self.writing(LockScope::default().with_refs([head]), || git.run().map(drop))
    }

    /// Every commit that a remote-tracking branch has been at, as far as its reflog goes back.
    pub(crate) fn former_tips(&self, remote: &Remote, branch: &Branch) -> Result<Vec<Oid>> {
        let git =
            self.git().args(["rev-list", "--ignore-missing", "--walk-reflogs", &remote.tracking_ref(branch), "--"]);
        git.text()?.lines().map(str::parse).collect()
    }

    /// Brings one remote-tracking branch up to date, and nothing else.
    pub(crate) fn fetch(&self, remote: &Remote, branch: &Branch, limit: Duration) -> Result<()> {
        let refspec = format!("+{}:{}", branch.to_ref(), remote.tracking_ref(branch));
        let git = self.git().args(["fetch", "--quiet"]).args(FETCH_NOTHING_ELSE).args(["--", &remote.0, &refspec]);
        self.writing(LockScope::default().with_refs([remote.tracking_ref(branch)]), || {
            git.over_network(limit, &self.cancel).map(drop)
        })
    }

    /// Fetches the commits of a ref that is no branch, and stores no ref.
    pub(crate) fn fetch_commits(&self, remote: &Remote, name: &str, limit: Duration) -> Result<()> {
        let git = self.git().args(["fetch", "--quiet"]).args(FETCH_NOTHING_ELSE).args(["--", &remote.0, name]);
        git.over_network(limit, &self.cancel).map(drop)
    }

    /// Asks the remote for one ref, by its full name.
    pub(crate) fn query_ref(&self, remote: &Remote, name: &str, limit: Duration) -> Result<Option<Oid>> {
        let listed = self.git().args(["ls-remote", "--", &remote.0, name]).over_network(limit, &self.cancel)?;
        let listed = String::from_utf8_lossy(&listed);
        listed.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix('\t')).map(str::parse).transpose()
    }

    /// Where `git push` would send `branch`, if git's settings name a remote for that.
    pub(crate) fn push_remote(&self, branch: &Branch) -> Result<Option<Remote>> {
        let named = self.setting(&format!("branch.{branch}.pushremote"))?.or(self.setting("remote.pushdefault")?);
        named.map_or(Ok(None), |name| self.remote(Some(name)))
    }

    /// The server that has the remote, unless that is a directory.
    pub(crate) fn address_of(&self, remote: &Remote) -> Result<Option<Address>> {
        let written = self.setting(&format!("remote.{remote}.url"))?.and_then(Address::parse);
        // A host with no dot is likely a short name, for which `url.*.insteadOf` has the real one.
        if written.as_ref().is_some_and(|address| address.host.contains('.')) {
            return Ok(written);
        }
        Ok(Address::parse(&self.git().args(["remote", "get-url", "--", &remote.0]).text()?))
    }

    /// Gives the remote's own words, as a refusal's error does. Only the commit `replacing` may be overwritten.
    pub(crate) fn push(
        &self,
        remote: &Remote,
        commit: Oid,
        branch: &Branch,
        replacing: Option<Oid>,
        limit: Duration,
    ) -> Result<String> {
        let git = self.git().args(["-c", "advice.pushUpdateRejected=false", "push", "--quiet", "--no-follow-tags"]);
        let git = git.args(replacing.map(|old| format!("--force-with-lease={}:{old}", branch.to_ref())));
        let scope = self.scope_of_push(remote)?;
        let git = git.args(["--", &remote.0, &format!("{commit}:{}", branch.to_ref())]);
        self.writing(scope.with_refs([branch.to_ref(), remote.tracking_ref(branch)]), || {
            git.finish_over_network(limit, &self.cancel).map(|finished| finished.stderr)
        })
    }

    /// Whether a push runs a hook that is not boop's own, which is quick within `land --push`.
    pub(crate) fn has_foreign_pre_push_hook(&self) -> Result<bool> {
        let is_configured = self.settings()?.iter().any(|(key, event)| key.starts_with("hook.") && event == "pre-push");
        let hook = self.hooks_directory()?.join("pre-push");
        let is_boops = std::fs::read_to_string(&hook).is_ok_and(|text| text.contains("`git boop install --pre-push`"));
        Ok(is_configured || (hook.exists() && !is_boops) || hook.with_extension("before-boop").exists())
    }

    pub(super) fn scope_of_push(&self, remote: &Remote) -> Result<LockScope> {
        Ok(self.git_dir_of_remote(remote)?.map_or(LockScope::default(), |git_dir| LockScope::of(&git_dir)))
    }

    /// The git directory of a remote on this machine. Its side of a push is boop's child too, and may leave locks.
    fn git_dir_of_remote(&self, remote: &Remote) -> Result<Option<PathBuf>> {
        let url = self.setting(&format!("remote.{remote}.pushurl"))?.or(self.setting(&format!("remote.{remote}.url"))?);
        let place = url.map(|url| files::resolve(&self.root.join(url.trim_start_matches("file://"))));
        Ok(place
            .and_then(|place| super::checkouts::git_dir_of(&place).or(place.join("HEAD").exists().then_some(place))))
    }
}

impl RemoteHeads {
    fn without_dangling_default(mut self) -> RemoteHeads {
        self.default = self.default.filter(|branch| self.branches.contains_key(branch));
        self
    }
}

pub(crate) fn clone(url: &str, into: &Path, from: &Path, cancel: &Cancel) -> Result<()> {
    const A_DAY: Duration = Duration::from_secs(24 * 60 * 60);
    Git::at(from)
        .args(["clone", "--quiet", "--origin=origin", "--", url])
        .arg(into)
        .over_network(A_DAY, cancel)
        .map(drop)
}

/// The URL of `origin`, if `directory` is itself the top of a checkout that has one.
pub(crate) fn origin_of(directory: &Path) -> Result<Option<String>> {
    let Some(git_dir) = super::checkouts::git_dir_of(directory) else { return Ok(None) };
    let url = Git::at(directory)
        .env("GIT_DIR", git_dir)
        .args(["config", "--local", "--get", "remote.origin.url"])
        .attempt()?;
    Ok((url.code == 0).then(|| String::from_utf8_lossy(url.stdout.trim_ascii()).into_owned()))
}
