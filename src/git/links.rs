//! Links that came with a clone or a commit, and where they lead. A link that git does not track is the user's own.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::checkouts::git_dir_of;
use super::command::{fields, path};
use super::{Checkout, Repo};
use crate::error::Result;
use crate::files;

/// The most links that are followed in one path, as on Linux.
const MAX_HOPS: usize = 40;
/// An older lock on an index is taken for one that a dead git left.
const CHECKOUT_PATIENCE: Duration = Duration::from_secs(10);

/// A path that a tracked link leads out of the repository, or into a git directory.
pub(crate) struct Escape {
    /// The path as it was given, up to its last link.
    pub(crate) link: PathBuf,
    /// Where that much of it really leads.
    pub(crate) place: PathBuf,
}

/// A walk along a path, as the system would make it. A link to nothing is followed too.
#[derive(Default)]
struct Walk {
    place: PathBuf,
    links: Vec<PathBuf>,
}

impl Walk {
    fn step(&mut self, part: Component) {
        if part == Component::ParentDir {
            self.place.pop();
            return;
        }
        if part != Component::CurDir {
            self.place.push(part);
        }
        if let Some(target) = fs::read_link(&self.place).ok().filter(|_| self.links.len() < MAX_HOPS) {
            self.links.push(self.place.clone());
            self.place.pop();
            for part in target.components() {
                self.step(part);
            }
        }
    }
}

/// Judges several paths at one moment. It asks git once for each checkout that holds a link on their way.
pub(crate) struct Links<'a> {
    repo: &'a Repo,
    tracked: HashMap<PathBuf, Vec<PathBuf>>,
}

impl Repo {
    pub(crate) fn links(&self) -> Links<'_> {
        Links { repo: self, tracked: HashMap::new() }
    }
}

impl Links<'_> {
    /// `path` is absolute, and need not exist.
    pub(crate) fn escape(&mut self, path: &Path) -> Result<Option<Escape>> {
        let (mut walk, mut given, mut last) = (Walk::default(), PathBuf::new(), None);
        for part in path.components() {
            let hops = walk.links.len();
            given.push(part);
            walk.step(part);
            if walk.links.len() > hops {
                last = Some(Escape { link: given.clone(), place: walk.place.clone() });
            }
        }
        if last.is_none() || self.is_inside(&walk.place, self.repo.main_or_root()) {
            return Ok(None);
        }
        let checkouts = self.repo.checkouts()?;
        for link in &walk.links {
            let mut tops = link.ancestors().skip(1);
            let top = tops.find(|top| checkouts.iter().any(|checkout| is_same_file(&checkout.path, top)));
            if top.is_some_and(|top| !self.is_inside(&walk.place, top)) && self.is_tracked(link)? {
                return Ok(last);
            }
        }
        Ok(None)
    }

    fn is_inside(&self, place: &Path, top: &Path) -> bool {
        let git_dir = self.repo.common_dir();
        // The worktrees of a bare repository may lie in its git directory.
        let is_in_git_dir = place.ancestors().take_while(|above| above.starts_with(top)).any(|above| {
            above.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git")) || is_same_file(above, git_dir)
        });
        place.starts_with(top) && !is_in_git_dir
    }

    /// The nearest checkout above the link answers, which may be a submodule.
    fn is_tracked(&mut self, link: &Path) -> Result<bool> {
        let checkout_at = |top: &Path| Some(Checkout { git_dir: git_dir_of(top)?, path: top.to_owned() });
        let Some(checkout) = link.ancestors().skip(1).find_map(checkout_at) else { return Ok(false) };
        if !self.tracked.contains_key(&checkout.path) {
            self.tracked.insert(checkout.path.clone(), checkout.tracked_links()?);
        }
        let tracked = &self.tracked[&checkout.path];
        Ok(tracked.iter().any(|other| other == link) || tracked.iter().any(|other| is_same_link(other, link)))
    }
}

impl Checkout {
    fn tracked_links(&self) -> Result<Vec<PathBuf>> {
        // A checkout that is under way has made its links, and lists them only when it ends.
        let lock_age = || self.git_dir.join("index.lock").metadata().ok()?.modified().ok()?.elapsed().ok();
        while lock_age().is_some_and(|age| age < CHECKOUT_PATIENCE) {
            std::thread::sleep(Duration::from_millis(20));
        }
        let listed = self.git().args(["ls-files", "--stage", "-z"]).run()?;
        let links = fields(&listed).filter(|entry| entry.starts_with(b"120000 "));
        let names = links.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        Ok(names.map(|name| self.path.join(path(name))).collect())
    }
}

/// A disk that folds case or accents has many names for one file.
fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.symlink_metadata().ok().map(|found| (found.dev(), found.ino()));
    one == other || identity(one).is_some_and(|found| Some(found) == identity(other))
}

/// Some user-space file systems give each spelling a number of its own.
fn is_same_link(one: &Path, other: &Path) -> bool {
    let is_spelled_alike = one.as_os_str().eq_ignore_ascii_case(other) && files::exists(one);
    is_same_file(one, other) || (is_spelled_alike && fs::read_link(one).ok() == fs::read_link(other).ok())
}
