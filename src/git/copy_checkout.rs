//! Checking one commit out many times: git unpacks it once, and the other worktrees get copies.
//!
//! A copy costs less than half of a checkout, and on a file system with reflinks next to nothing.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gix::index::Entry;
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
        let written = original.metadata().at("read", &original)?.mtime() as u32;
        let index = gix::index::File::at(original, self.objects().object_hash(), true, Default::default())?;
        if !others.is_empty() && !self.has_settings_by_worktree()? && !self.has_filtered_files(first)? {
            others.par_iter().with_max_len(1).try_for_each(|other| {
                let copy = |entry: &mut Entry, directory: &Dir, name: &Path| {
                    copy_entry(entry, &first.path.join(name), directory, &other.path.join(name))
                };
                write_index_after(index.clone(), other, copy).and_then(|()| other.mark_checkout_finished())
            })?;
        }
        write_index_after(index, first, |entry, directory, name| {
            if entry.mode == Mode::COMMIT || entry.stat.mtime.secs < written {
                return Ok(());
            }
            let file = first.path.join(name);
            require_unchanged(entry, &file).and_then(|()| backdate(entry, directory, &file))
        })
    }

    /// What a filter writes may depend on where it runs.
    fn has_filtered_files(&self, checkout: &Checkout) -> Result<bool> {
        let filtered: Vec<_> = self.smudge_filters()?.iter().map(|name| format!(":(attr:filter={name})")).collect();
        Ok(!filtered.is_empty() && !checkout.git().args(["ls-files", "--"]).args(filtered).run()?.is_empty())
    }
}

/// Calls `visit` for each entry, with its directory and its path, and then makes `index` the checkout's.
fn write_index_after(
    mut index: gix::index::File,
    checkout: &Checkout,
    visit: impl Fn(&mut Entry, &Dir, &Path) -> Result<()> + Sync,
) -> Result<()> {
    let (entries, names) = index.entries_mut_and_pathbacking();
    // Links come last, so that where case is folded no file is written through one.
    for links in [false, true] {
        entries.par_chunks_mut(FILES_AT_ONCE).try_for_each(|chunk| {
            let mut directory = (checkout.path.clone(), Dir::open(&checkout.path).at("open", &checkout.path)?);
            for entry in chunk.iter_mut().filter(|entry| (entry.mode == Mode::SYMLINK) == links) {
                let name = path(entry.path_in(names));
                let to = checkout.path.join(&name);
                if let Some(parent) = to.parent().filter(|parent| *parent != directory.0) {
                    directory = (parent.to_owned(), Dir::make(parent, Access::ByUmask).at("create", parent)?);
                }
                visit(entry, &directory.1, &name)?;
            }
            Result::<()>::Ok(())
        })?;
    }
    let extensions = Extensions::Given { tree_cache: true, untracked_cache: false, end_of_index_entry: false };
    let mut bytes = Vec::new();
    index.write_to(&mut bytes, gix::index::write::Options { extensions, skip_hash: false })?;
    files::replace(&checkout.git_dir.join("index"), &bytes, Access::Exactly(index.path().metadata()?.mode() & 0o777))
}

/// Also tells the index that the copy is unchanged, provided that its original still is.
fn copy_entry(entry: &mut Entry, original: &Path, directory: &Dir, copy: &Path) -> Result<()> {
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
    require_unchanged(entry, original).and_then(|()| backdate(entry, directory, copy))
}

fn require_unchanged(entry: &Entry, file: &Path) -> Result<()> {
    let strictly = Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };
    if !entry.stat.matches(&stat(&file.symlink_metadata().at("read", file)?), strictly) {
        bail!("{} has changed since its checkout", file.display());
    }
    Ok(())
}

/// Git reads in full every file that is as new as the index, at each look, until the index is written again.
fn backdate(entry: &mut Entry, directory: &Dir, file: &Path) -> Result<()> {
    let earlier = Timespec { tv_sec: i64::from(entry.stat.mtime.secs) - 1, tv_nsec: entry.stat.mtime.nsecs.into() };
    directory.set_time(file.file_name().unwrap_or_default(), earlier).at("date", file)?;
    entry.stat = stat(&file.symlink_metadata().at("read", file)?);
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
