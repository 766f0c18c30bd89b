//! Checking one commit out many times: git unpacks it once, and the other worktrees get copies.
//!
//! A copy costs less than half of a checkout, and on a file system with reflinks next to nothing.

use std::fs::{self, Metadata};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use gix::index::entry::Stat;
use gix::index::entry::stat::{Options, Time};
use gix::index::write::Extensions;
use rayon::prelude::*;

use super::command::path;
use super::{Checkout, Repo};
use crate::error::{AtPath, Result, bail};
use crate::files;

impl Repo {
    /// The first checkout of worktrees that are all at one commit. Those that it leaves with no index are git's to do.
    pub(crate) fn check_out_twins(&self, checkouts: &[&Checkout]) -> Result<()> {
        let Some((first, others)) = checkouts.split_first().filter(|(first, _)| !first.is_sparse()) else {
            return Ok(());
        };
        self.check_out_on(first, rayon::current_num_threads())?;
        if others.is_empty() || self.has_filtered_files(first)? {
            return Ok(());
        }
        let hash = self.objects().object_hash();
        let index = gix::index::File::at(first.git_dir.join("index"), hash, true, Default::default())?;
        others.par_iter().with_max_len(1).try_for_each(|other| copy(index.clone(), &first.path, other))
    }

    /// What a filter writes may depend on where it runs.
    fn has_filtered_files(&self, checkout: &Checkout) -> Result<bool> {
        let filtered: Vec<_> = self.smudge_filters()?.iter().map(|name| format!(":(attr:filter={name})")).collect();
        Ok(!filtered.is_empty() && !checkout.git().args(["ls-files", "--"]).args(filtered).run()?.is_empty())
    }
}

/// As git does, it writes the index last.
fn copy(mut index: gix::index::File, source: &Path, twin: &Checkout) -> Result<()> {
    let (mut directory, mut links) = (twin.path.clone(), Vec::new());
    for (entry, name) in index.entries_mut_with_paths() {
        let (from, to) = (source.join(path(name)), twin.path.join(path(name)));
        if to.parent() != Some(&directory) {
            directory = files::make_parent(&to)?.to_owned();
        }
        let original = from.symlink_metadata().at("read", &from)?;
        if entry.mode.is_submodule() {
            fs::create_dir(&to).at("create", &to)?;
        } else if original.is_symlink() {
            links.push((entry, from, to));
        } else {
            fs::copy(&from, &to).at("copy", &from)?;
            vouch(entry, &from, &to)?;
        }
    }
    // Last, so that where case is folded no file is written through one.
    for (entry, from, to) in links {
        symlink(fs::read_link(&from).at("read", &from)?, &to).at("copy", &from)?;
        vouch(entry, &from, &to)?;
    }
    let extensions = Extensions::Given { tree_cache: true, untracked_cache: false, end_of_index_entry: false };
    let mut bytes = Vec::new();
    index.write_to(&mut bytes, gix::index::write::Options { extensions, skip_hash: false })?;
    files::replace(&twin.git_dir.join("index"), &bytes, twin.git_dir.metadata()?.mode() & 0o666)
}

/// Tells the index that the copy is unchanged, provided that its original still is.
fn vouch(entry: &mut gix::index::Entry, original: &Path, copy: &Path) -> Result<()> {
    let strictly = Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };
    if !entry.stat.matches(&stat(&original.symlink_metadata().at("read", original)?), strictly) {
        bail!("{} has changed since its checkout", original.display());
    }
    entry.stat = stat(&copy.symlink_metadata().at("read", copy)?);
    Ok(())
}

/// The index keeps the low 32 bits of each.
fn stat(found: &Metadata) -> Stat {
    Stat {
        mtime: Time { secs: found.mtime() as u32, nsecs: found.mtime_nsec() as u32 },
        ctime: Time { secs: found.ctime() as u32, nsecs: found.ctime_nsec() as u32 },
        dev: found.dev() as u32,
        ino: found.ino() as u32,
        uid: found.uid(),
        gid: found.gid(),
        size: found.size() as u32,
    }
}
