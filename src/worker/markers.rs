//! The marker files that orchestrator scripts read. Nothing in boop reads them back.

use std::path::Path;

use crate::error::Result;
use crate::files::{self, Access, Dir};
use crate::git::Repo;
use crate::store::Site;
use crate::worktree::{own_files, proof};

pub(super) fn reset_markers(site: &Site, log: &Path) -> Result<()> {
    for name in [own_files::DONE, own_files::EXIT, own_files::PID] {
        files::remove(&site.path.join(name))?;
    }
    link_log(site, log)
}

/// The log itself stays in the git directory, out of reach of `git clean`.
pub(crate) fn link_log(site: &Site, log: &Path) -> Result<()> {
    let link = site.path.join(own_files::LOG);
    files::remove(&link)?;
    files::make_link(&link, log)
}

pub(super) fn write_pid(site: &Site) -> Result<()> {
    files::replace(&site.path.join(own_files::PID), format!("{}\n", std::process::id()).as_bytes(), Access::Usual)
}

/// The code comes first, so that whoever sees the directory can read it.
pub(super) fn write_exit(repo: &Repo, site: &Site, code: i32) -> Result<()> {
    let top = proof::of_site(repo, site)?.path;
    files::replace(&top.join(own_files::EXIT), format!("{code}\n").as_bytes(), Access::Usual)
}

/// Last, so that whoever sees it finds the worker ended. By then the worktree may have been removed.
pub(super) fn write_done(repo: &Repo, site: &Site) {
    if let Ok(checkout) = proof::of_site(repo, site) {
        let _ = Dir::open(&checkout.path).and_then(|top| top.make_child(own_files::DONE.as_ref(), Access::Usual));
    }
}
