//! `task`: listing and changing the tasks of a folder.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::folders;
use super::open::open;
use crate::call::Call;
use crate::error::{Context, Kind, Result, bail};
use crate::schedule::files::{Editor, KeyChanges, StateEdit, TaskFolder, TaskText, drafts, locate};
use crate::schedule::fleet::tasks::SharedFolders;
use crate::schedule::{RunOutcome, TaskReport, draft};
use crate::store::TaskId;
use crate::store::timeline::{Author, ChangeKind, TimelineEntry};
use crate::text::{self, ShownPath};
use crate::workspace::Workspace;

/// What every change of tasks is told.
pub(crate) struct ChangeOptions {
    pub(crate) folder: Option<PathBuf>,
    pub(crate) reason: Option<String>,
    pub(crate) dry_run: bool,
}

/// With the proposals that have come in since the last look.
pub(super) fn open_with_drafts(call: &Call) -> Result<Workspace> {
    let workspace = open(call)?;
    drafts::file_all(&workspace);
    Ok(workspace)
}

fn changed(call: &Call, tasks: Vec<TaskReport>, options: &ChangeOptions) -> RunOutcome {
    if options.dry_run {
        call.reporter.progress("this was a dry run: nothing was changed");
    }
    RunOutcome::listing(tasks)
}

/// Gives whether the folder is shared.
fn hint_at_fleet(workspace: &Workspace, folder: &TaskFolder) -> Result<bool> {
    let is_shared = SharedFolders::as_last_seen(workspace)?.has(&folder.name);
    if is_shared {
        workspace.reporter.hint("commit and push that: the fleet reads its tasks from the remote's target");
    }
    Ok(is_shared)
}

fn one_task(workspace: &Workspace, folder: Option<&Path>, word: &str) -> Result<(TaskFolder, TaskId)> {
    let (folder, mut ids) = locate::tasks(workspace, folder, &[word.to_owned()])?.pop().context("no task was named")?;
    Ok((folder, ids.remove(0)))
}

/// The tasks of a folder, or with none given of every folder that boop knows.
pub(crate) fn list(call: &Call, folder: Option<&Path>) -> Result<RunOutcome> {
    let workspace = open_with_drafts(call)?;
    let shared = SharedFolders::fetch(&workspace)?;
    if let Some(given) = folder {
        return folders::tasks_of(&workspace, &shared, &TaskFolder::at(&workspace, given)?).map(RunOutcome::listing);
    }
    let folders = folders::all(&workspace, &shared, locate::known_folders(&workspace)?);
    if folders.is_empty() {
        call.reporter.progress("no folder has been run; `git boop task list DIR` shows one");
    }
    Ok(RunOutcome::listing(folders.into_iter().map(|(_, tasks)| tasks).collect::<Result<Vec<_>>>()?.concat()))
}

/// One task, with its file and what has happened to it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct TaskDetails {
    pub(crate) tasks: Vec<TaskReport>,
    pub(crate) file: ShownPath,
    /// Without the front matter.
    pub(crate) text: String,
    pub(crate) timeline: Vec<TimelineEntry>,
}

pub(crate) fn show(call: &Call, folder: Option<&Path>, word: &str) -> Result<TaskDetails> {
    let workspace = open_with_drafts(call)?;
    let (folder, id) = one_task(&workspace, folder, word)?;
    let listed = folders::tasks_of(&workspace, &SharedFolders::fetch(&workspace)?, &folder)?;
    // A task that has not been pushed yet is only in this clone's copy of a shared folder.
    let mut tasks = if listed.iter().any(|task| task.id == id) { listed } else { folder.list(&workspace)? };
    let mut timeline = workspace.store.timeline();
    tasks.retain(|task| task.id == id);
    timeline.retain(|entry| entry.task.as_ref() == Some(&id) && entry.is_in(&folder.name));
    let (file, content) = folder.file_of(&workspace, &id)?;
    let text = TaskText::parse(String::from_utf8_lossy(&content).as_bytes())?.body;
    Ok(TaskDetails { tasks, file: ShownPath(file), text, timeline })
}

/// What `task add` is asked to do.
pub(crate) struct AddRequest {
    /// Task files to copy, or with `text` one id, which its folder may precede.
    pub(crate) words: Vec<String>,
    pub(crate) text: Option<String>,
    pub(crate) keys: KeyChanges,
    pub(crate) options: ChangeOptions,
}

pub(crate) fn add(call: &Call, AddRequest { words, text, keys, options }: &AddRequest) -> Result<RunOutcome> {
    let (workspace, mut given, mut new) = (open_with_drafts(call)?, options.folder.as_deref(), Vec::new());
    if text.is_some() && words.len() > 1 {
        bail!(Kind::Usage.because("-m gives the text of one task").hint("name its folder with --dir, or as in DIR/ID"));
    }
    for word in words {
        let (parent, id) = locate::split(word);
        let content = match text {
            Some(text) => {
                given = parent.or(given);
                format!("{}\n", text.trim_end()).into_bytes()
            }
            None if workspace.find(word, Path::is_file).is_some() => draft::read_document(&workspace, Path::new(word))?,
            None => {
                let hint = format!("give its text: git boop task add {} -m TEXT", text::quote(word));
                bail!(Kind::NotFound.because(format!("there is no file {}", text::printable(word))).hint(hint))
            }
        };
        let mut text = TaskText::parse(&content)?;
        text.set_keys(keys)?;
        new.push((id, text));
    }
    let folder = given.map_or_else(|| locate::only_folder(&workspace), |given| TaskFolder::at(&workspace, given))?;
    let editor = Editor::open(&workspace, &folder, Author::default(), options.dry_run)?;
    let tasks = editor.add(&new, &editor.entry(ChangeKind::Added, options.reason.as_deref())?)?;
    if !options.dry_run {
        call.reporter.progress(format!("added {} to {}", text::count(tasks.len(), "task"), folder.name.display()));
        hint_at_fleet(&workspace, &folder)?;
    }
    Ok(changed(call, tasks, options))
}

/// What `task edit` is asked to do.
pub(crate) struct EditRequest {
    pub(crate) word: String,
    /// In place of all that follows the front matter.
    pub(crate) text: Option<String>,
    pub(crate) keys: KeyChanges,
    pub(crate) options: ChangeOptions,
}

pub(crate) fn edit(call: &Call, EditRequest { word, text, keys, options }: &EditRequest) -> Result<RunOutcome> {
    let workspace = open_with_drafts(call)?;
    let (folder, id) = one_task(&workspace, options.folder.as_deref(), word)?;
    let editor = Editor::open(&workspace, &folder, Author::default(), options.dry_run)?;
    let change = |task: &mut TaskText| {
        text.iter().for_each(|text| task.set_body(text));
        task.set_keys(keys)
    };
    let tasks = editor.edit(&id, change, &editor.entry(ChangeKind::Edited, options.reason.as_deref())?)?;
    hint_at_fleet(&workspace, &folder)?;
    Ok(changed(call, tasks, options))
}

/// Has the user's editor change a copy of the task's file, so that a run never sees half of the change.
pub(crate) fn edit_by_hand(call: &Call, word: &str, options: &ChangeOptions) -> Result<RunOutcome> {
    let workspace = open_with_drafts(call)?;
    let (folder, id) = one_task(&workspace, options.folder.as_deref(), word)?;
    Editor::open(&workspace, &folder, Author::default(), true)?.require_editable(&id)?;
    let before = folder.file_of(&workspace, &id)?.1;
    let unchanged = TaskText::parse(&before)?.to_bytes();
    let (after, edited) = workspace.repo.edit_as_user(&format!("{}.md", id.slug()), &before)?;
    let store = || {
        let editor = Editor::open(&workspace, &folder, Author::default(), options.dry_run)?;
        let change = |task: &mut TaskText| {
            if task.to_bytes() != unchanged {
                bail!(Kind::Refused.because(format!("{id} has changed while you were editing it")));
            }
            TaskText::parse(&after).map(|new| *task = new)
        };
        editor.edit(&id, change, &editor.entry(ChangeKind::Edited, options.reason.as_deref())?)
    };
    let stored = edited.and_then(|()| store());
    if stored.is_err() && after != before {
        call.reporter.warn(format!("your text is kept in {}", workspace.store.keep_earlier_text(&after)?.display()));
    }
    let tasks = stored?;
    hint_at_fleet(&workspace, &folder)?;
    Ok(changed(call, tasks, options))
}

/// `task cancel`, `retry` and `accept`. `words` are ids or task files, which their folder may precede.
pub(crate) fn change_states(
    call: &Call,
    edit: StateEdit,
    words: &[String],
    options: &ChangeOptions,
) -> Result<RunOutcome> {
    let workspace = open_with_drafts(call)?;
    let (given, words) = match words {
        // An id may be named like a source directory, so a folder must have the next task in it.
        [first, second, ..] if workspace.find(format!("{first}/{second}.md"), Path::is_file).is_some() => {
            (Some(Path::new(first)), &words[1..])
        }
        words => (options.folder.as_deref(), words),
    };
    let mut shared = SharedFolders::fetch(&workspace)?;
    let named = match given.map(|given| TaskFolder::at(&workspace, given)).transpose()? {
        _ if edit == StateEdit::Accept => locate::tasks(&workspace, given, words)?,
        given_folder => match shared.folder_with(given_folder.as_ref(), words)? {
            Some(found) => vec![found],
            None => locate::tasks(&workspace, given, words)?,
        },
    };
    let reason = options.reason.as_deref();
    let mut apply = |dry_run| -> Result<Vec<TaskReport>> {
        let in_folder = |(folder, ids): &(TaskFolder, Vec<TaskId>)| {
            let open_editor = || Editor::open(&workspace, folder, Author::default(), dry_run);
            if edit == StateEdit::Accept || !shared.has(&folder.name) {
                return open_editor()?.change_states(edit, ids, reason);
            }
            let entry = open_editor()?.entry(edit.change(), reason)?;
            let tasks = shared.change_states(&folder.name, edit, ids, reason, dry_run)?;
            ids.iter().try_for_each(|id| open_editor()?.log(&entry.about(id))).map(|()| tasks)
        };
        Ok(named.iter().map(in_folder).collect::<Result<Vec<_>>>()?.concat())
    };
    // No folder is changed if another would refuse.
    if named.len() > 1 {
        apply(true)?;
    }
    let tasks = apply(options.dry_run)?;
    for (folder, _) in named.iter().filter(|_| edit == StateEdit::Accept && !options.dry_run) {
        if !hint_at_fleet(&workspace, folder)? && !folder.is_being_run(&workspace)? {
            call.reporter.hint(format!("`git boop run {}` goes on from here", text::quote(folder.name.display())));
        }
    }
    Ok(changed(call, tasks, options))
}

/// What has gone on the timeline.
#[derive(Serialize, JsonSchema)]
pub(crate) struct NoteReport {
    pub(crate) timeline: Vec<TimelineEntry>,
}

/// `word` names a task, or else a folder. The note is `options.reason`.
pub(crate) fn note(call: &Call, word: &str, options: &ChangeOptions) -> Result<NoteReport> {
    let workspace = open_with_drafts(call)?;
    let (folder, task) = match one_task(&workspace, options.folder.as_deref(), word) {
        Ok((folder, id)) => (folder, Some(id)),
        Err(_) if workspace.find(word, Path::is_dir).is_some() => (TaskFolder::at(&workspace, Path::new(word))?, None),
        Err(error) => return Err(error),
    };
    let editor = Editor::open(&workspace, &folder, Author::default(), options.dry_run)?;
    let entry = TimelineEntry { task, ..editor.entry(ChangeKind::Noted, options.reason.as_deref())? };
    editor.log(&entry)?;
    changed(call, Vec::new(), options);
    Ok(NoteReport { timeline: vec![entry] })
}
