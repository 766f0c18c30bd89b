//! `task cancel` and `task retry`, which work beside a running scheduler.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::folder::TaskFolder;
use crate::error::{Kind, Result, bail};
use crate::schedule::report::TaskReport;
use crate::schedule::run_store::RunStore;
use crate::schedule::task::{Progress, Task};
use crate::store::TaskState;
use crate::text::{self, quote};
use crate::worker;
use crate::workspace::Workspace;

/// A change that a person makes to a task's state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edit {
    Cancel,
    Retry,
}

pub(crate) fn folders_that_have_run(workspace: &Workspace) -> Result<Vec<TaskFolder>> {
    let has_any = RunStore::all_meta(&workspace.store)?.iter().any(|meta| meta.folder.is_some());
    if has_any { known_folders(workspace) } else { Ok(Vec::new()) }
}

/// The folders that have been run, or else `tasks`.
pub(crate) fn known_folders(workspace: &Workspace) -> Result<Vec<TaskFolder>> {
    let mut names: Vec<_> = RunStore::all_meta(&workspace.store)?.into_iter().filter_map(|meta| meta.folder).collect();
    if names.is_empty() {
        names.push("tasks".into());
    }
    let mut folders = names
        .iter()
        .map(|name| TaskFolder::at(workspace, &workspace.repo.main_or_root().join(name)))
        .collect::<Result<Vec<_>>>()?;
    folders.retain(|folder| folder.path.is_dir());
    Ok(folders)
}

/// Each of `words` is an id or a task file's path. All are checked before any is changed.
pub(crate) fn apply(
    workspace: &Workspace,
    edit: Edit,
    folder: Option<&Path>,
    words: &[String],
    dry_run: bool,
) -> Result<Vec<TaskReport>> {
    let mut read_folders = ReadFolders::new();
    let found =
        words.iter().map(|word| find(workspace, &mut read_folders, folder, word)).collect::<Result<Vec<_>>>()?;
    for (folder, task) in &found {
        let run_store = folder.run_store(workspace);
        change(workspace, &run_store, edit, task, &mut run_store.read(&task.id)?)?;
    }
    let mut named: IndexMap<_, (_, HashSet<_>)> = IndexMap::new();
    for (folder, task) in &found {
        let run_store = folder.run_store(workspace);
        if !dry_run {
            run_store.update(&task.id, |progress| change(workspace, &run_store, edit, task, progress))?;
            run_store.signal_change()?;
        }
        named.entry(&folder.path).or_insert((folder, HashSet::new())).1.insert(&task.id);
    }
    let mut reports = Vec::new();
    for (folder, ids) in named.into_values() {
        reports.extend(folder.list(workspace)?.into_iter().filter(|report| ids.contains(&report.id)));
    }
    Ok(reports)
}

/// The folders that a word's directory, or its having none, stands for, with their tasks by id. Each is read once.
type ReadFolders = HashMap<Option<PathBuf>, Vec<(TaskFolder, IndexMap<String, Task>)>>;

fn find(
    workspace: &Workspace,
    read_folders: &mut ReadFolders,
    folder: Option<&Path>,
    word: &str,
) -> Result<(TaskFolder, Task)> {
    let path = Path::new(word);
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).or(folder);
    let id =
        path.file_name().and_then(|name| name.to_str()).map_or(word, |name| name.strip_suffix(".md").unwrap_or(name));
    let read = |folder: TaskFolder| {
        let tasks = folder.read(workspace)?.0.into_iter().map(|task| (task.id.to_string(), task)).collect();
        Ok((folder, tasks))
    };
    let folders = match read_folders.entry(parent.map(Path::to_owned)) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => {
            let folders =
                parent.map_or_else(|| known_folders(workspace), |at| Ok(vec![TaskFolder::at(workspace, at)?]))?;
            new.insert(folders.into_iter().map(read).collect::<Result<_>>()?)
        }
    };
    let mut found: Vec<_> =
        folders.iter().filter_map(|(folder, tasks)| Some((folder.clone(), tasks.get(id)?.clone()))).collect();
    if found.len() > 1 {
        let folders = text::list(found.iter().map(|(folder, _)| folder.name.display()));
        bail!(
            Kind::InvalidInput
                .because(format!("there is a task {id} in each of {folders}"))
                .hint("name its file, or give the folder with --dir")
        );
    }
    found.pop().ok_or_else(|| {
        let hint = text::similar(id, folders.iter().flat_map(|(_, tasks)| tasks.keys()).map(String::as_str))
            .map_or("give its folder with --dir".to_owned(), |nearest| format!("the nearest id is {nearest}"));
        Kind::NotFound.because(format!("there is no task '{}'", text::printable(id))).hint(hint).into()
    })
}

fn change(workspace: &Workspace, run_store: &RunStore, edit: Edit, task: &Task, progress: &mut Progress) -> Result<()> {
    let refused = |why: &str| {
        Kind::Refused.because(format!(
            "{} cannot be {}: {why}",
            task.id,
            if edit == Edit::Cancel { "cancelled" } else { "retried" }
        ))
    };
    let record = run_store.worktree_of(progress)?;
    let worker = record.map(|record| worker::observe(&workspace.repo, &workspace.store, record)).transpose()?;
    if let Some(record) = worker.filter(|record| record.worker.state.is_live()) {
        bail!(refused("it is running").hint(format!("end its worker first: git boop stop {}", quote(record.name()))));
    }
    if progress.state == TaskState::Running && run_store.is_in_use()? {
        bail!(refused("it is running").hint("it is being started or landed; try again in a moment"));
    }
    match edit {
        Edit::Cancel if progress.state == TaskState::Landed => {
            bail!(refused("it has landed").hint("`git revert` takes its commits back"))
        }
        Edit::Retry if task.cancelled => bail!(refused("its file says `cancelled: true`").hint("take that line out")),
        Edit::Cancel => progress.state = TaskState::Cancelled,
        Edit::Retry => (progress.state, progress.wants_fresh) = (TaskState::Pending, true),
    }
    progress.reason = None;
    Ok(())
}
