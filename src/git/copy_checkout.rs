//! Checking one commit out many times: git unpacks it once, and the other worktrees get copies.
//!
//! A copy costs less than half of a checkout, and on a file system with reflinks next to nothing.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gix::index::entry::stat::{Options, Time};
use gix::index::entry::{Mode, Stat};
use gix::index::write::Extensions;
use rayon::prelude::*;
use rustix::fs::Timespec;

use super::command::path;
use super::{Checkout, Repo};
use crate::error::{AtPath, Result, bail};
use crate::files::{self, Access, Dir};

const FILES_AT_ONCE: usize = 512;

impl Repo {
    /// The first checkout of worktrees that are all at one commit. Those that it leaves unfilled are git's to do.
    pub(crate) fn check_out_by_copying(&self, checkouts: &[&Checkout]) -> Result<()> {
        let Some((first, others)) = checkouts.split_first().filter(|(first, _)| !first.is_sparse()) else {
            return Ok(());
        };
        let original = first.git_dir.join("index");
        self.check_out_over(first, &original, rayon::current_num_threads())?;
        if others.is_empty() || self.has_settings_by_worktree()? || self.has_filtered_files(first)? {
            return Ok(());
        }
        let hash = self.objects().object_hash();
        let index = gix::index::File::at(original, hash, true, Default::default())?;
        others.par_iter().with_max_len(1).try_for_each(|other| copy(index.clone(), &first.path, other))
    }

    /// What a filter writes may depend on where it runs.
    fn has_filtered_files(&self, checkout: &Checkout) -> Result<bool> {
        let filtered: Vec<_> = self.smudge_filters()?.iter().map(|name| format!(":(attr:filter={name})")).collect();
        Ok(!filtered.is_empty() && !checkout.git().args(["ls-files", "--"]).args(filtered).run()?.is_empty())
    }
}

fn copy(mut index: gix::index::File, source: &Path, copy: &Checkout) -> Result<()> {
    let (entries, names) = index.entries_mut_and_pathbacking();
    // Links come last, so that where case is folded no file is written through one.
    for links in [false, true] {
        entries.par_chunks_mut(FILES_AT_ONCE).try_for_each(|chunk| {
            let mut directory = (copy.path.clone(), Dir::open(&copy.path).at("open", &copy.path)?);
            for entry in chunk.iter_mut().filter(|entry| (entry.mode == Mode::SYMLINK) == links) {
                let name = path(entry.path_in(names));
                let to = copy.path.join(&name);
                if let Some(parent) = to.parent().filter(|parent| *parent != directory.0) {
                    directory = (parent.to_owned(), Dir::make(parent, Access::ByUmask).at("create", parent)?);
                }
                copy_entry(entry, &source.join(name), &directory.1, &to)?;
            }
            Result::<()>::Ok(())
        })?;
    }
    let extensions = Extensions::Given { tree_cache: true, untracked_cache: false, end_of_index_entry: false };
    let mut bytes = Vec::new();
    index.write_to(&mut bytes, gix::index::write::Options { extensions, skip_hash: false })?;
    files::replace(&copy.git_dir.join("index"), &bytes, Access::Exactly(index.path().metadata()?.mode() & 0o777))?;
    copy.mark_checkout_finished()
}

/// Also tells the index that the copy is unchanged, provided that its original still is.
fn copy_entry(entry: &mut gix::index::Entry, original: &Path, directory: &Dir, copy: &Path) -> Result<()> {
    let name = copy.file_name().unwrap_or_default();
    match entry.mode {
        Mode::COMMIT => return directory.make_child(name, Access::ByUmask).at("create", copy),
        // With core.symlinks off, git checks a link out as a plain file.
        Mode::SYMLINK if original.is_symlink() => {
            fs::read_link(original).and_then(|target| directory.make_link(name, &target))
        }
        _ => directory.make_copy(name, original),
    }
    .at("copy", original)?;
    let strictly = Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };
    if !entry.stat.matches(&stat(&original.symlink_metadata().at("read", original)?), strictly) {
        bail!("{} has changed since its checkout", original.display());
    }
    // Git reads in full every file that is as new as the index, at each look, until the index is written again.
    let earlier = Timespec { tv_sec: i64::from(entry.stat.mtime.secs) - 1, tv_nsec: entry.stat.mtime.nsecs.into() };
    directory.set_time(name, earlier).at("date", copy)?;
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
