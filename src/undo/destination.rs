//! Where a removal goes when it is restored: its name, path, branch and git directory.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::error::{Kind, Result, bail};
use crate::store::ledger::{Destination, PortablePath, Removal};
use crate::store::{EntryId, Name};
use crate::trash::directory::TrashDir;
use crate::workspace::Workspace;
use crate::worktree::allocate;
use crate::{files, text};

/// Where a removal can go. `git_dirs` are those that the same command has given out.
pub(super) fn destination(
    workspace: &Workspace,
    id: &EntryId,
    removal: &Removal,
    rename: Option<&Name>,
    git_dirs: &mut HashSet<PathBuf>,
) -> Result<Destination> {
    let repo = &workspace.repo;
    let trashed = TrashDir::of(&workspace.store, id, removal);
    let git_dir = removal.worktree.as_ref().and_then(|worktree| worktree.git_dir_name.as_deref()).map(|wanted| {
        let mut git_dir = repo.free_git_dir(wanted);
        while !git_dirs.insert(git_dir.clone()) {
            git_dir = repo.free_git_dir(&format!("{wanted}-{}", text::random_hex(4)));
        }
        PortablePath::new(repo.common_dir(), &git_dir)
    });
    // An earlier attempt got part of the way. What it has moved stays where it is.
    let git_dir = match &removal.restoring {
        Some(begun) if !files::exists(&trashed.git_dir()) => begun.git_dir.clone(),
        _ => git_dir,
    };
    if let Some(begun) = removal.restoring.as_ref().filter(|_| rename.is_none()) {
        return Ok(Destination { git_dir, ..begun.clone() });
    }
    require_files(&trashed, removal)?;
    let reused = |what: String| {
        let hint =
            format!("restore it under another name with `git boop undo {} --as NAME`", text::quote(&removal.name));
        Kind::Refused.because(format!("cannot restore {}: {what}", removal.name)).hint(hint)
    };
    let name = removal.recorded_as.as_ref().map(|recorded| rename.unwrap_or(recorded).clone());
    if let Some(name) = name.as_ref().filter(|name| files::exists(&workspace.store.record_dir(name).0)) {
        bail!(reused(format!("the name {name} is in use")));
    }
    let path = removal.worktree.as_ref().map(|worktree| match rename {
        Some(new) if name.is_some() => allocate::wanted_path(workspace, new),
        Some(new) => worktree.path.under(repo.root()).with_file_name(new.as_str()),
        None => worktree.path.under(repo.root()),
    });
    let path = path.map(|path| workspace.places().resolve(&path)).transpose()?;
    let has_files = removal.worktree.as_ref().is_some_and(|worktree| worktree.files.is_some());
    let is_registered = repo.checkouts()?.iter().any(|checkout| Some(&checkout.path) == path.as_ref());
    if let Some(path) = path.as_ref().filter(|path| has_files && (is_registered || !files::is_missing_or_empty(path))) {
        bail!(reused(format!("the path {} is in use", path.display())));
    }
    let branch = match (&removal.branch, rename) {
        (None, _) => None,
        (Some(_), Some(new)) if name.is_some() => Some(allocate::free_branch(workspace, new)?),
        (Some(removed), _) => {
            let branch = rename.map_or(Ok(removed.name.clone()), |new| new.as_str().parse())?;
            let is_taken = repo
                .tip(&branch)?
                .map_or_else(|| allocate::clashes_with_a_branch(workspace, &branch), |tip| Ok(tip != removed.tip))?;
            if is_taken || (path.is_some() && !repo.checkouts_of(&branch)?.is_empty()) {
                bail!(reused(format!("the branch name {branch} is in use")));
            }
            Some(branch)
        }
    };
    Ok(Destination { name, branch, path: path.map(|path| PortablePath::new(repo.root(), &path)), git_dir })
}

/// Refuses a removal whose files are out of reach, as on a disk that is not mounted.
fn require_files(trashed: &TrashDir, removal: &Removal) -> Result<()> {
    let Some(place) = trashed.files() else { return Ok(()) };
    let fault = match trashed.files_if_ours() {
        Some(place) if files::exists(&place) => return Ok(()),
        Some(_) => "are missing from",
        None => "belong to the repository that this one was copied from, and are in",
    };
    let failure =
        Kind::Refused.because(format!("cannot restore {}: its files {fault} {}", removal.name, place.display()));
    bail!(match &removal.branch {
        Some(branch) => failure.hint(format!(
            "`git branch {} {}` brings back its commits alone",
            text::quote(&branch.name),
            branch.tip.short()
        )),
        None => failure,
    })
}
