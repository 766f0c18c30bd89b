//! Giving a worktree the submodules that the main checkout has, from its objects, and those that a branch has added.

use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::checkouts::git_dir_of;
use super::command::Git;
use super::{Checkout, Repo, is_any_checkout};
use crate::error::{Context, Result};
use crate::files::{self, Access};
use crate::reporter::Reporter;
use crate::text;

const CLONE_LIMIT: Duration = Duration::from_secs(10 * 60);

/// What becomes of a submodule that is checked out already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExistingSubmodule<'a> {
    /// One whose checkout was cut short moves to this place.
    Kept(&'a Path),
    Reset,
}

impl Repo {
    pub(crate) fn mirror_submodules(&self, checkout: &Checkout, existing: ExistingSubmodule) -> Result<()> {
        let Some(main) = self.main.as_deref() else { return Ok(()) };
        mirror(main, &checkout.path, existing, &self.reporter)?;
        let mut absent = declared_submodules(&checkout.path)?;
        absent.retain(|(_, path)| !files::exists(&main.join(path).join(".git")));
        for (name, path) in absent {
            let copy = checkout.path.join(&path);
            // The main worktree lacks a submodule that a branch has added. Any other, its user has chosen to leave out.
            let is_new = self.setting(&format!("submodule.{name}.url"))?.is_some()
                || (existing == ExistingSubmodule::Reset
                    && !declared_submodules(main)?.iter().any(|(_, known)| *known == path));
            let is_due = if is_any_checkout(&copy) { existing == ExistingSubmodule::Reset } else { is_new };
            if is_due && files::is_real_directory(&copy) && files::is_behind_no_link(&copy) {
                let git = checkout.git().args(["-c", &format!("submodule.{name}.active=true"), "--literal-pathspecs"]);
                let git = git
                    .args(["submodule", "--quiet", "update", "--checkout", "--force", "--recursive", "--"])
                    .arg(&path);
                let failed =
                    || format!("the submodule {} is not checked out in {}", path.display(), checkout.path.display());
                self.reporter.warn_once_on_error(git.over_network(CLONE_LIMIT, &self.cancel).with_context(failed));
            }
        }
        Ok(())
    }
}

fn mirror(source: &Path, directory: &Path, existing: ExistingSubmodule, reporter: &Reporter) -> Result<()> {
    for (name, path) in declared_submodules(directory)? {
        let (original, copy) = (source.join(&path), directory.join(&path));
        let is_behind_link = files::resolve(&copy) != files::resolve(directory).join(&path);
        if !files::exists(&original.join(".git")) || !files::is_real_directory(&copy) || is_behind_link {
            continue;
        }
        let git_dir = git_dir_of(directory).with_context(|| format!("{} has no git directory", directory.display()))?;
        // This marker is there while git writes, and git holds a lock on it.
        let sign = git_dir.join(format!("boop-unfilled-{}", text::digest(&name)));
        let was_cut_short = sign.exists();
        if was_cut_short || existing == ExistingSubmodule::Reset || !is_any_checkout(&copy) {
            files::append_to(&sign, Access::Private)?;
            let lock = files::open_locked(&sign)?;
            if was_cut_short {
                let own_git_dir = is_plain(Path::new(&name)).then(|| git_dir.join("modules").join(&name));
                clear(&copy, own_git_dir, existing, reporter)?;
            }
            check_out(directory, (&name, &path), &original, &lock)?;
            files::remove(&sign)?;
        }
        if files::exists(&copy.join(".git")) {
            mirror(&original, &copy, existing, reporter)?;
        }
    }
    Ok(())
}

/// A killed git leaves lock files, half a clone or the wrong URL, and none of these can be built on.
fn clear(copy: &Path, git_dir: Option<PathBuf>, existing: ExistingSubmodule, reporter: &Reporter) -> Result<()> {
    let take = |path: &Path, to: &Path| match existing {
        ExistingSubmodule::Kept(aside) => files::rename(path, &aside.join(to)),
        ExistingSubmodule::Reset => files::remove(path),
    };
    if copy.join(".git").is_file() {
        let mut children = files::children(copy)?;
        children.sort_by_key(|child| child.ends_with(".git"));
        children.iter().try_for_each(|child| take(child, &Path::new("files").join(child.strip_prefix(copy)?)))?;
    }
    if let Some(git_dir) = git_dir.filter(|git_dir| git_dir.exists()) {
        take(&git_dir, Path::new("git"))?;
    }
    if let ExistingSubmodule::Kept(aside) = existing
        && aside.exists()
    {
        reporter.warn(format!("{} was never checked out whole; moved it to {}", copy.display(), aside.display()));
    }
    Ok(())
}

fn check_out(directory: &Path, (name, path): (&str, &Path), original: &Path, lock: &File) -> Result<()> {
    let copy = directory.join(path);
    let update = |git: Git| {
        let git = git.holding(lock.try_clone()?).args(["-c", &format!("submodule.{name}.active=true")]);
        let git = git.args(["--literal-pathspecs", "submodule", "--quiet", "update", "--checkout", "--force", "--"]);
        git.arg(path).run().map(drop)
    };
    if files::exists(&copy.join(".git")) {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--"];
        Git::at(&copy).args(fetch).arg(original).arg("HEAD").run()?;
        return update(Git::at(directory));
    }
    // Settings on the command line leave the configuration, which all worktrees share, as it is.
    let from_original = Git::at(directory)
        .env("BOOP_SUBMODULE_SOURCE", original)
        .arg(format!("--config-env=submodule.{name}.url=BOOP_SUBMODULE_SOURCE"))
        .args(["-c", "protocol.file.allow=always"]);
    let cloned = update(from_original);
    if !files::exists(&copy.join(".git")) {
        // `.gitmodules` may list a path that is no submodule any more.
        return cloned;
    }
    if let Some(url) = super::origin_of(original)? {
        Git::at(&copy).args(["config", "--", "remote.origin.url", &url]).run()?;
    }
    // A commit that the main checkout lacks is fetched from the real remote.
    cloned.or_else(|_| update(Git::at(directory)))
}

fn is_plain(path: &Path) -> bool {
    path.file_name().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)))
}

/// The names and paths in `.gitmodules`.
pub(super) fn declared_submodules(directory: &Path) -> Result<Vec<(String, PathBuf)>> {
    if !directory.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let file = gix::config::File::from_path_no_includes(directory.join(".gitmodules"), gix::config::Source::Local)
        .context("cannot read .gitmodules")?;
    let declared = file.sections_by_name("submodule").into_iter().flatten().filter_map(|section| {
        let (name, path) = (section.header().subsection_name()?, section.value("path")?);
        Some((str::from_utf8(name).ok()?.to_owned(), PathBuf::from(str::from_utf8(&path).ok()?)))
    });
    Ok(declared.filter(|(_, path)| is_plain(path)).collect())
}
