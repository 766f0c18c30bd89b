//! What a container sees of this machine. Every path is the same on both sides.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::guest::Guest;
use crate::files;

#[derive(Clone, Copy, PartialEq)]
enum Mount {
    ReadOnly,
    Writable,
    /// Writable, and gone with the container.
    Empty,
}

/// The engine's arguments. With `sees_main` the container may read the main worktree too.
pub(super) fn arguments(guest: &Guest, state: &[PathBuf], home: &Path, sees_main: bool) -> Vec<String> {
    let (repo, checkout) = (guest.repo, guest.checkout);
    let links = guest.worktree.seeded.iter().map(|path| checkout.path.join(path)).filter(|path| path.is_symlink());
    let readable = (repo.places_that_git_reads().into_iter())
        .chain(links.map(|link| files::resolve(&link)))
        .chain(guest.settings.iter().map(|path| home.join(path)))
        .chain(sees_main.then(|| repo.main_or_root().to_owned()));
    let writable = state.iter().cloned().chain([checkout.path.clone()]).chain(repo.places_of_a_commit(checkout));
    // These tell git, outside the container too, which configuration to read and which programs to run.
    let guarded = ["commondir", "gitdir", "config.worktree", "config", "hooks", "boop"]
        .map(|name| checkout.git_dir.join(name))
        .into_iter()
        .chain(Some(checkout.path.join(".git")).filter(|link| link.is_file()));

    let mut mounts = BTreeMap::new();
    mounts.extend(readable.map(|path| (path, Mount::ReadOnly)));
    mounts.extend(writable.map(|path| (path, Mount::Writable)));
    mounts.extend(guarded.map(|path| (path, Mount::ReadOnly)));
    // The engine would make a missing path on this machine, as root.
    mounts.retain(|path, _| path.exists());
    // It makes the way to each mount as root too, and then programs could not use ~/.cache and the like.
    let above = mounts.keys().flat_map(|path| path.ancestors()).chain([home]).filter(|path| path.starts_with(home));
    let is_unmounted = |path: &&Path| path.parent().is_some() && !path.ancestors().any(|it| mounts.contains_key(it));
    let empty: Vec<_> = above.filter(is_unmounted).map(|path| (path.to_owned(), Mount::Empty)).collect();
    mounts.extend(empty);
    mounts.iter().map(|(path, mount)| argument(path, *mount)).collect()
}

fn argument(path: &Path, mount: Mount) -> String {
    // The value of `--mount` is a line of CSV.
    let field = |key: &str| format!("\"{key}={}\"", path.display().to_string().replace('"', "\"\""));
    match mount {
        Mount::ReadOnly => format!("--mount=type=bind,{},{},readonly", field("source"), field("target")),
        Mount::Writable => format!("--mount=type=bind,{},{}", field("source"), field("target")),
        Mount::Empty => format!("--tmpfs={}:exec,mode=1777", path.display()),
    }
}
