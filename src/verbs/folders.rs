//! The folders of tasks that a clone knows: its own, and those of its fleet.

use std::path::PathBuf;

use crate::error::Result;
use crate::schedule::TaskReport;
use crate::schedule::files::TaskFolder;
use crate::schedule::fleet::tasks::SharedFolders;
use crate::workspace::Workspace;

pub(super) fn tasks_of(workspace: &Workspace, shared: &SharedFolders, folder: &TaskFolder) -> Result<Vec<TaskReport>> {
    if shared.has(&folder.name) { shared.list(&folder.name) } else { folder.list(workspace) }
}

/// Each of the shared folders and of `own` by its name, with its tasks.
pub(super) fn all(
    workspace: &Workspace,
    shared: &SharedFolders,
    own: Vec<TaskFolder>,
) -> Vec<(PathBuf, Result<Vec<TaskReport>>)> {
    let own =
        own.into_iter().filter(|folder| !shared.has(&folder.name)).map(|it| (it.name.clone(), it.list(workspace)));
    shared.names().into_iter().map(|name| (name.to_owned(), shared.list(name))).chain(own).collect()
}
