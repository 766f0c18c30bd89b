//! Which folder, and which task in it, the user's words mean.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::folder::{TaskFolder, not_found};
use crate::error::{Kind, Result, bail};
use crate::schedule::run_store::RunStore;
use crate::store::TaskId;
use crate::text;
use crate::workspace::Workspace;

/// In the main worktree. It takes the proposals of workers whose tasks come from no folder.
pub(super) const DRAFTS: &str = ".boop-drafts";
const USUAL: &str = "tasks";

/// The folders that have been run or added to, and are still there.
pub(crate) fn remembered_folders(workspace: &Workspace) -> Result<Vec<TaskFolder>> {
    existing(workspace, remembered_names(workspace)?)
}

/// Those, and `tasks`, until any folder has been run.
pub(crate) fn known_folders(workspace: &Workspace) -> Result<Vec<TaskFolder>> {
    let mut names = remembered_names(workspace)?;
    let has_been_run =
        RunStore::all_meta(&workspace.store)?.iter().any(|it| it.folder.is_some() && it.target.is_some());
    if !has_been_run && !names.contains(&USUAL.into()) {
        names.push(USUAL.into());
    }
    existing(workspace, names)
}

fn remembered_names(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    Ok(RunStore::all_meta(&workspace.store)?.into_iter().filter_map(|meta| meta.folder).collect())
}

fn existing(workspace: &Workspace, names: Vec<PathBuf>) -> Result<Vec<TaskFolder>> {
    let paths = names.iter().map(|name| workspace.repo.main_or_root().join(name));
    let folders = paths.map(|path| TaskFolder::at(workspace, &path)).collect::<Result<Vec<_>>>()?;
    Ok(folders.into_iter().filter(|folder| folder.path.is_dir()).collect())
}

/// Where a new task goes if the user names no folder.
pub(crate) fn only_folder(workspace: &Workspace) -> Result<TaskFolder> {
    let mut folders = known_folders(workspace)?;
    folders.retain(|folder| folder.name != Path::new(DRAFTS));
    if folders.len() > 1 {
        let names = text::list(folders.iter().map(|folder| folder.name.display()));
        bail!(
            Kind::InvalidInput
                .because(format!("there are several folders of tasks: {names}"))
                .hint("name one with --dir")
        );
    }
    folders.pop().map_or_else(|| TaskFolder::at(workspace, &workspace.repo.main_or_root().join(USUAL)), Ok)
}

/// The folder that an id or a task file's path names, if any, and the id.
pub(crate) fn split(word: &str) -> (Option<&Path>, TaskId) {
    let path = Path::new(word);
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or(word);
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    (parent, TaskId(name.strip_suffix(".md").unwrap_or(name).to_owned()))
}

/// The tasks that `words` name, by their folders. No task file is read, so one with a fault is found too.
pub(crate) fn tasks(
    workspace: &Workspace,
    given: Option<&Path>,
    words: &[String],
) -> Result<Vec<(TaskFolder, Vec<TaskId>)>> {
    let (mut listed, mut found) = (HashMap::new(), IndexMap::new());
    for word in words {
        let (parent, id) = split(word);
        let folders = match listed.entry(parent.or(given)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let folders = match new.key() {
                    Some(at) => vec![TaskFolder::at(workspace, at)?],
                    None => known_folders(workspace)?,
                };
                let with_files = |folder: TaskFolder| Ok((folder.files_by_id()?, folder));
                new.insert(folders.into_iter().map(with_files).collect::<Result<Vec<_>>>()?)
            }
        };
        let having = folders.iter().filter(|(files, _)| files.contains_key(&id)).map(|(_, folder)| folder);
        let folder = match Vec::from_iter(having)[..] {
            [folder] => folder,
            [] => {
                let known = folders.iter().flat_map(|(files, _)| files.keys());
                bail!(not_found(&id, known, "give its folder with --dir"))
            }
            ref several => {
                let names = text::list(several.iter().map(|folder| folder.name.display()));
                let message = format!("there is a task {id} in each of {names}");
                bail!(Kind::InvalidInput.because(message).hint("name its file, or give the folder with --dir"))
            }
        };
        let (_, ids) = found.entry(folder.path.clone()).or_insert((folder.clone(), Vec::new()));
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(found.into_values().collect())
}
