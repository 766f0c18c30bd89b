//! `task cancel` and `task retry`, which work beside a running scheduler.

use std::path::Path;

use super::Folder;
use crate::error::{Kind, Result, bail};
use crate::project::Project;
use crate::schedule::book::Book;
use crate::schedule::task::{Line, Progress, Task, TaskState};
use crate::text::{self, quote};
use crate::worker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edit {
    Cancel,
    Retry,
}

/// The folders that have been run, or else `tasks`.
pub(crate) fn known_folders(project: &Project) -> Result<Vec<Folder>> {
    let mut names: Vec<_> = Book::covers(&project.store)?.into_iter().filter_map(|cover| cover.folder).collect();
    names.extend(names.is_empty().then(|| "tasks".into()));
    let mut folders = names
        .iter()
        .map(|name| Folder::at(project, &project.repo.main_or_root().join(name)))
        .collect::<Result<Vec<_>>>()?;
    folders.retain(|folder| folder.path.is_dir());
    Ok(folders)
}

/// Each of `words` is an id or a task file's path. All are checked before any is changed.
pub(crate) fn apply(
    project: &Project,
    edit: Edit,
    folder: Option<&Path>,
    words: &[String],
    dry_run: bool,
) -> Result<Vec<Line>> {
    let found = words.iter().map(|word| find(project, folder, word)).collect::<Result<Vec<_>>>()?;
    for (folder, task) in &found {
        let book = folder.book(project);
        change(project, &book, edit, task, &mut book.read(&task.id)?)?;
    }
    let mut lines = Vec::new();
    for (folder, task) in &found {
        let book = folder.book(project);
        if !dry_run {
            book.update(&task.id, |progress| change(project, &book, edit, task, progress))?;
            book.ring()?;
        }
        lines.extend(folder.list(project)?.into_iter().filter(|line| line.id == task.id));
    }
    Ok(lines)
}

fn find(project: &Project, folder: Option<&Path>, word: &str) -> Result<(Folder, Task)> {
    let path = Path::new(word);
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).or(folder);
    let id =
        path.file_name().and_then(|name| name.to_str()).map_or(word, |name| name.strip_suffix(".md").unwrap_or(name));
    let (mut found, mut ids) = (Vec::new(), Vec::new());
    for folder in parent.map_or_else(|| known_folders(project), |parent| Ok(vec![Folder::at(project, parent)?]))? {
        let tasks = folder.read()?.0;
        ids.extend(tasks.iter().map(|task| task.id.to_string()));
        found.extend(tasks.into_iter().find(|task| task.id.0 == id).map(|task| (folder, task)));
    }
    if found.len() > 1 {
        let folders = text::list(found.iter().map(|(folder, _)| folder.name.display()));
        bail!(
            Kind::InvalidInput
                .because(format!("there is a task {id} in each of {folders}"))
                .hint("name its file, or give the folder with --dir")
        );
    }
    let hint = text::nearest(id, ids.iter().map(String::as_str))
        .map_or("give its folder with --dir".to_owned(), |nearest| format!("the nearest id is {nearest}"));
    Ok(found.pop().ok_or(Kind::NotFound.because(format!("there is no task '{}'", text::printable(id))).hint(hint))?)
}

fn change(project: &Project, book: &Book, edit: Edit, task: &Task, progress: &mut Progress) -> Result<()> {
    let refused = |why: &str| {
        Kind::Refused.because(format!(
            "{} cannot be {}: {why}",
            task.id,
            if edit == Edit::Cancel { "cancelled" } else { "retried" }
        ))
    };
    let record = progress.attempt.as_ref().map(|attempt| project.store.find(&attempt.name)).transpose()?.flatten();
    let record =
        record.filter(|record| progress.attempt.as_ref().is_some_and(|attempt| attempt.branch == record.branch));
    let worker = record.map(|record| worker::observe(&project.repo, &project.store, record)).transpose()?;
    if let Some(record) = worker.filter(|record| record.worker.state.is_live()) {
        bail!(refused("it is running").hint(format!("end its worker first: git boop stop {}", quote(record.name()))));
    }
    if progress.state == TaskState::Running && book.is_in_use()? {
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
