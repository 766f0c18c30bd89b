//! What a checkout holds that no commit does.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::command::{Git, fields, path};
use super::scan::Scan;
use super::{Checkout, LockScope, Oid, Repo};
use crate::error::{AtPath, Result, bail};

/// What `git status` shows in a checkout, by paths from its top.
#[derive(Debug, Default, Clone)]
pub(crate) struct Changes {
    /// Staged or not.
    pub(crate) edited: Vec<PathBuf>,
    pub(crate) untracked: Vec<PathBuf>,
    /// Only from [`Repo::everything_in`]. A directory that is ignored whole is one entry.
    pub(crate) ignored: Vec<PathBuf>,
    pub(crate) has_staged: bool,
    /// Those of `edited` that are submodules at another commit than the index has, with the index's.
    pub(super) moved_submodules: Vec<(PathBuf, Oid)>,
    /// Files that git calls modified though they are exactly their blobs, as line ends that were never normalised are.
    pub(crate) unnormalised: Vec<PathBuf>,
}

impl Changes {
    pub(crate) fn uncommitted(&self) -> impl Iterator<Item = &PathBuf> {
        self.edited.iter().chain(&self.untracked)
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.uncommitted().next().is_none()
    }

    /// Takes out the untracked files at or under `tops`, and gives them.
    pub(crate) fn set_aside(&mut self, tops: &[PathBuf]) -> Vec<PathBuf> {
        self.untracked.extract_if(.., |path| tops.iter().any(|top| path.starts_with(top))).collect()
    }
}

/// For when every core is busy with another checkout, and git's own threads would only cost.
const ON_ONE_CORE: [&str; 2] = ["-c", "core.preloadIndex=false"];

impl Repo {
    /// What `git status` would show if no setting hid anything from it. In a clean checkout it mostly starts no git.
    pub(crate) fn changes_in(&self, checkout: &Checkout) -> Result<Changes> {
        self.status_after_scan(checkout, || Ok(checkout.git()), &[])
    }

    pub(crate) fn changes_on_one_core(&self, checkout: &Checkout) -> Result<Changes> {
        self.status_after_scan(checkout, || Ok(checkout.git().args(ON_ONE_CORE)), &[])
    }

    /// For a look that nobody has asked for. It starts no git in a submodule, whose settings an agent can write.
    pub(crate) fn changes_outside_submodules(&self, checkout: &Checkout) -> Result<Changes> {
        self.changes_outside_submodules_by(checkout, || Ok(checkout.git()))
    }

    pub(super) fn changes_outside_submodules_by(
        &self,
        checkout: &Checkout,
        git: impl FnOnce() -> Result<Git>,
    ) -> Result<Changes> {
        self.status_after_scan(checkout, || Ok(git()?.args(ON_ONE_CORE)), &["--ignore-submodules=all"])
    }

    fn status_after_scan(
        &self,
        checkout: &Checkout,
        git: impl FnOnce() -> Result<Git>,
        options: &[&str],
    ) -> Result<Changes> {
        let suspects = match self.scan(checkout) {
            Some(scan) if scan.is_clean() => return Ok(Changes::default()),
            scan => scan.map(Scan::suspects).unwrap_or_default(),
        };
        checkout.status(git()?, options, &suspects).map(|(changes, _)| changes)
    }
}

impl Checkout {
    /// Like [`Repo::changes_in`], by git alone.
    pub(crate) fn changes(&self) -> Result<Changes> {
        self.status(self.git(), &[], &[]).map(|(changes, _)| changes)
    }

    /// Fails on a directory that git cannot read, which git itself only warns of.
    pub(super) fn changes_and_ignored(&self) -> Result<Changes> {
        let (changes, warnings) = self.status(self.git(), &["--ignored=matching"], &[])?;
        match warnings.lines().find(|line| line.contains("could not open directory")) {
            Some(line) => bail!("{}", line.trim_start_matches("warning: ")),
            None => Ok(changes),
        }
    }

    /// With no `paths`, of the whole checkout.
    fn status(&self, git: Git, options: &[&str], paths: &[PathBuf]) -> Result<(Changes, String)> {
        let everything = ["--untracked-files=all", "--ignore-submodules=none", "--no-renames", "--ignored=no"];
        let paths = paths.iter().map(|path| OsString::from_iter([":(literal)".as_ref(), path.as_os_str()]));
        let git = git.args(["status", "--porcelain=v2", "-z"]).args(everything).args(options).args(paths);
        let listed = git.attempt()?;
        if listed.code != 0 {
            bail!(git.failure(&listed));
        }
        let mut changes = Changes::default();
        for entry in fields(&listed.stdout) {
            let words = |count| entry.splitn(count, |&byte| byte == b' ').collect::<Vec<_>>();
            let named = |name: &[u8]| path(name.strip_suffix(b"/").unwrap_or(name));
            match (entry[0], words(9).as_slice()) {
                (b'?', _) => changes.untracked.push(named(&entry[2..])),
                (b'!', _) => changes.ignored.push(named(&entry[2..])),
                (b'u', _) => {
                    changes.has_staged = true;
                    changes.edited.extend(words(11).pop().map(named));
                }
                (b'1', &[_, state, submodule, _, mode, file_mode, _, in_index, name]) => {
                    let (name, in_index) = (named(name), Oid::from_hex(in_index)?);
                    if state == b".M" && mode == file_mode && mode.starts_with(b"100") && self.is_blob(&name, in_index)
                    {
                        changes.unnormalised.push(name);
                        continue;
                    }
                    if submodule.starts_with(b"SC") {
                        changes.moved_submodules.push((name.clone(), in_index));
                    }
                    changes.has_staged |= state[0] != b'.';
                    changes.edited.push(name);
                }
                _ => {}
            }
        }
        Ok((changes, listed.stderr))
    }

    fn is_blob(&self, name: &Path, blob: Oid) -> bool {
        const MAX_BYTES: u64 = 16 << 20;
        let file = self.path.join(name);
        file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_BYTES) && blob.is_content_of(&file)
    }

    /// All that git does not track, ignored or not. A directory with nothing tracked in it is one entry.
    pub(crate) fn untracked_tops(&self) -> Result<Vec<PathBuf>> {
        let listed = self.git().args(["ls-files", "--others", "--directory", "-z"]).paths()?;
        Ok(listed.iter().map(|path| path.components().collect()).collect())
    }

    /// Those of `paths` that an ignore rule covers.
    pub(crate) fn ignored_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        let listed = self.git().args(["check-ignore", "--no-index", "--stdin", "-z"]).input_paths(paths).answer()?;
        Ok(fields(&listed.unwrap_or_default()).map(path).collect())
    }

    /// The files at or under `paths` that `git status` shows as untracked.
    pub(crate) fn visible_untracked(&self, paths: &[&Path]) -> Result<Vec<PathBuf>> {
        self.git()
            .args(["--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "-z", "--"])
            .args(paths)
            .paths()
    }

    pub(super) fn unstage(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        if !paths.is_empty() {
            let reset = ["--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.git().args(reset).input_paths(paths).run()?;
        }
        Ok(())
    }

    /// The command that stages everything. `left_out` is never in the index, not even for a moment in which boop could be killed.
    pub(super) fn staging_all(&self, left_out: &[PathBuf]) -> Git {
        let git = self.git().args(DURABLY).args(["add", "--all"]);
        if left_out.is_empty() {
            return git;
        }
        let excluded =
            left_out.iter().map(|path| OsString::from_iter([":(exclude,literal)".as_ref(), path.as_os_str()]));
        git.args(["--pathspec-from-file=-", "--pathspec-file-nul"]).input_paths(excluded)
    }

    /// The commits under refs that belong to this worktree alone.
    pub(crate) fn private_refs(&self) -> Result<Vec<(String, Oid)>> {
        if !["refs/worktree", "reftable"].iter().any(|store| self.git_dir.join(store).exists()) {
            return Ok(Vec::new());
        }
        let git =
            super::Git::at(&self.git_dir).args(["--git-dir=.", "for-each-ref", "--format=%(objectname) %(refname)"]);
        let listed = git.args(["refs/worktree/", "refs/bisect/", "refs/rewritten/"]).text()?;
        listed
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(id, name)| Ok((name.to_owned(), id.parse()?)))
            .collect()
    }
}

/// Fills `copy` with the index in the file `original`.
pub(super) fn copy_index(original: &Path, mut copy: &File) -> Result<()> {
    let mut file = File::open(original).at("read", original)?;
    std::io::copy(&mut file, &mut copy).at("copy", original)?;
    // Git compares the index's own time with its files', to know which timestamps it can trust.
    Ok(copy.set_modified(file.metadata()?.modified()?)?)
}

/// Has git sync its objects before the index or the ref that names them, and those too.
pub(super) const DURABLY: [&str; 4] = ["-c", "core.fsync=added", "-c", "core.fsyncMethod=batch"];

/// Settings for a temporary index that stands alone and lists every file.
pub(super) const WHOLE_INDEX: [&str; 10] = [
    "-c",
    "core.sparseCheckout=false",
    "-c",
    "index.sparse=false",
    "-c",
    "core.splitIndex=false",
    "-c",
    "core.ignoreStat=false",
    "-c",
    "core.fsmonitor=false",
];

impl Repo {
    /// The tracked files of a checkout that are not as `commit` has them.
    pub(crate) fn files_unlike(&self, checkout: &Checkout, commit: Oid) -> Result<Vec<PathBuf>> {
        let git = checkout.git().args(["diff", "--name-only", "--no-renames", "--ignore-submodules=dirty", "-z"]);
        // `git diff` may refresh the index, and so takes its lock.
        self.writing(LockScope::of(&checkout.git_dir), || git.args([&commit.to_string(), "--"]).paths())
    }

    /// Those of `paths` that `commit` has.
    pub(crate) fn tracked_among(&self, commit: Oid, paths: &[&str]) -> Result<Vec<PathBuf>> {
        let git = self.git().args(["--literal-pathspecs", "ls-tree", "--full-tree", "--name-only", "-z"]);
        git.arg(commit.to_string()).arg("--").args(paths).paths()
    }
}
