//! The one way to change a folder's tasks, also beside a running scheduler.
//!
//! Each change is checked against the whole folder before anything is written, and goes on the timeline.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::folder::{self, Rewrites, TaskFolder};
use super::task_text::{KeyChanges, TaskText};
use crate::error::{Failure, Kind, Result, bail};
use crate::files::{self, Access};
use crate::schedule::graph::TaskGraph;
use crate::schedule::report::TaskReport;
use crate::schedule::run_store::RunStore;
use crate::schedule::task::{Progress, Task};
use crate::store::locks::Editing;
use crate::store::timeline::{Author, ChangeKind, TimelineEntry};
use crate::store::{Lock, Name, TaskId, TaskState};
use crate::text::{self, ShownPath, quote};
use crate::worker::{self, MAX_TASK_BYTES, choose};
use crate::workspace::Workspace;

/// A change to tasks' states, which leaves their texts alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StateEdit {
    Cancel,
    Retry,
    Accept,
}

impl StateEdit {
    pub(crate) fn change(self) -> ChangeKind {
        match self {
            StateEdit::Cancel => ChangeKind::Cancelled,
            StateEdit::Retry => ChangeKind::Retried,
            StateEdit::Accept => ChangeKind::Accepted,
        }
    }
}

/// Holds one folder against other editors, and against a run's start of a task.
pub(crate) struct Editor<'a> {
    workspace: &'a Workspace,
    folder: &'a TaskFolder,
    run_store: RunStore,
    lock: Lock<Editing>,
    author: Author,
    dry_run: bool,
}

impl<'a> Editor<'a> {
    pub(crate) fn open(
        workspace: &'a Workspace,
        folder: &'a TaskFolder,
        author: Author,
        dry_run: bool,
    ) -> Result<Self> {
        let run_store = folder.run_store(workspace);
        Ok(Editor { workspace, folder, lock: run_store.edit_lock()?, run_store, author, dry_run })
    }

    pub(crate) fn entry(&self, change: ChangeKind, text: Option<&str>) -> Result<TimelineEntry> {
        let folder = Some(ShownPath(self.folder.name.clone()));
        Ok(TimelineEntry { folder, ..TimelineEntry::new(change, &self.author, text)? })
    }

    pub(crate) fn log(&self, entry: &TimelineEntry) -> Result<()> {
        if self.dry_run { Ok(()) } else { self.workspace.store.add_to_timeline(entry) }
    }

    /// Adds all of them, or none.
    pub(crate) fn add(&self, new: &[(TaskId, TaskText)], entry: &TimelineEntry) -> Result<Vec<TaskReport>> {
        // Some file systems take Login and login for one file.
        let mut taken: HashSet<_> = self.folder.files_by_id()?.keys().map(|id| text::folded(&id.0)).collect();
        for (id, _) in new {
            require_valid_id(id)?;
            if !taken.insert(text::folded(&id.0)) || files::exists(&self.new_file(id)) {
                let message = format!("there is a task {id} in {} already", self.folder.name.display());
                bail!(Kind::Refused.because(message).hint("choose another id, or change that task"));
            }
            if self.is_remembered(id)? && self.run_store.is_in_use()? {
                let message = format!("the run that is going on still knows an earlier task {id}");
                bail!(Kind::Refused.because(message).hint("choose another id"));
            }
            self.require_at_rest(&self.run_store.read(id)?, "added again")?;
        }
        let rewrites: Rewrites = new.iter().map(|(id, text)| (self.new_file(id), text.to_bytes())).collect();
        let (ids, tasks) = (Vec::from_iter(new.iter().map(|(id, _)| id)), self.read_with(&rewrites)?);
        if !self.dry_run {
            self.folder.remember(self.workspace)?;
            self.run_store.signal_change(&self.lock, &ids)?;
            // Each after those that it needs, so that a crash leaves a folder that can be run.
            for id in TaskGraph::new(&tasks)?.order.iter().map(|&index| &tasks[index].id) {
                if let Some(content) = rewrites.get(&self.new_file(id)) {
                    // A deleted task's state, such as landed, is not the new one's.
                    self.run_store.forget(id)?;
                    files::replace_durably(&self.new_file(id), content, Access::Usual)?;
                    self.log(&entry.about(id))?;
                    crate::crash::point("task-added");
                }
            }
        }
        self.reports(&tasks, &ids)
    }

    /// Whether a task of this id has a stored state, though its file may be gone.
    pub(super) fn is_remembered(&self, id: &TaskId) -> Result<bool> {
        self.run_store.read(id).map(|progress| progress.state != TaskState::Pending || progress.attempt.is_some())
    }

    /// A task that has had an attempt starts afresh if its text changes.
    pub(crate) fn edit(
        &self,
        id: &TaskId,
        change: impl FnOnce(&mut TaskText) -> Result<()>,
        entry: &TimelineEntry,
    ) -> Result<Vec<TaskReport>> {
        let (path, before) = self.folder.file_of(self.workspace, id)?;
        let progress = self.run_store.read(id)?;
        self.require_unfinished(&progress, "edited")?;
        let mut text = TaskText::parse(&before)?;
        let unchanged = text.to_bytes();
        change(&mut text)?;
        let after = text.to_bytes();
        let tasks = self.read_with(&Rewrites::from([(path.clone(), after.clone())]))?;
        let task = find(&tasks, id)?;
        if after == unchanged {
            self.workspace.reporter.progress(format!("{id} is like that already"));
        } else if !self.dry_run {
            self.run_store.signal_change(&self.lock, &[id])?;
            let earlier = self.replace(&path, Some(&before), &after)?;
            // A fleet starts it afresh once the change has been pushed.
            if progress.is_outdated_by(task) && progress.state != TaskState::Cancelled && progress.lease.is_none() {
                self.start_afresh(id)?;
                self.workspace.reporter.progress(format!("{id} will start afresh, with its last attempt in the trash"));
            }
            let parts = self.folder.parse(id, &before).ok().map(|old| differences(&old, task).join(", "));
            self.log(&TimelineEntry { detail: parts.filter(|parts| !parts.is_empty()), earlier, ..entry.about(id) })?;
        }
        self.reports(&tasks, &[id])
    }

    /// All are checked before any is changed.
    pub(crate) fn change_states(
        &self,
        edit: StateEdit,
        ids: &[TaskId],
        reason: Option<&str>,
    ) -> Result<Vec<TaskReport>> {
        let (tasks, mut rewrites) = (self.folder.read(self.workspace)?.0, Rewrites::new());
        let entry = self.entry(edit.change(), reason)?;
        for id in ids {
            let (task, progress) = (find(&tasks, id)?, self.run_store.read(id)?);
            match edit {
                StateEdit::Cancel => self.require_unfinished(&progress, "cancelled")?,
                StateEdit::Retry if task.cancelled => {
                    bail!(refused(id, "retried", "its file says `cancelled: true`").hint("take that line out"))
                }
                StateEdit::Retry => self.require_at_rest(&progress, "retried")?,
                StateEdit::Accept if !task.is_draft => bail!(refused(id, "accepted", "it is no draft")),
                StateEdit::Accept if progress.state == TaskState::Cancelled => {
                    bail!(refused(id, "accepted", "it is cancelled").hint(format!("git boop task retry {}", quote(id))))
                }
                StateEdit::Accept => {
                    let (path, content) = self.folder.file_of(self.workspace, id)?;
                    let mut text = TaskText::parse(&content)?;
                    text.set_keys(&KeyChanges { is_draft: Some(false), ..KeyChanges::default() })?;
                    rewrites.insert(path, text.to_bytes());
                }
            }
        }
        let (ids, tasks) = (Vec::from_iter(ids), if rewrites.is_empty() { tasks } else { self.read_with(&rewrites)? });
        if self.dry_run {
            return self.reports(&tasks, &ids);
        }
        self.run_store.signal_change(&self.lock, if edit == StateEdit::Accept { &ids } else { &[] })?;
        rewrites.iter().try_for_each(|(path, content)| self.replace(path, None, content).map(drop))?;
        for id in &ids {
            match edit {
                StateEdit::Cancel => self.cancel(id, entry.text.clone())?,
                StateEdit::Retry => self.start_afresh(id)?,
                StateEdit::Accept => {}
            }
            self.log(&entry.about(id))?;
        }
        self.reports(&tasks, &ids)
    }

    /// Replaces a file that is no task, such as the README. A run takes it in for the tasks that have yet to start.
    pub(crate) fn write(&self, path: &Path, before: Option<&[u8]>, after: &[u8], entry: TimelineEntry) -> Result<()> {
        let after = files::require_text(after.to_vec(), path, MAX_TASK_BYTES, Kind::InvalidInput)?;
        self.require_copy_in_use()?;
        if self.dry_run {
            return Ok(());
        }
        self.run_store.signal_change(&self.lock, &[])?;
        self.log(&TimelineEntry { earlier: self.replace(path, before, &after)?, ..entry })
    }

    /// Gives where the text from `before` is kept.
    fn replace(&self, path: &Path, before: Option<&[u8]>, after: &[u8]) -> Result<Option<ShownPath>> {
        let kept = before.map(|before| self.workspace.store.keep_earlier_text(before)).transpose()?;
        // A tracked link that leads outside was refused when the file was read. Any other is the user's.
        files::rewrite_durably(&files::resolve(path), after, Access::Usual)?;
        Ok(kept.map(ShownPath))
    }

    fn start_afresh(&self, id: &TaskId) -> Result<()> {
        let change = |progress: &mut Progress| {
            (progress.state, progress.reason, progress.wants_fresh) = (TaskState::Pending, None, true);
            Ok(())
        };
        self.run_store.note_cancellation(&self.run_store.update(id, change)?, false)
    }

    fn cancel(&self, id: &TaskId, reason: Option<String>) -> Result<()> {
        let change = |progress: &mut Progress| {
            (progress.state, progress.reason) = (TaskState::Cancelled, reason);
            Ok(())
        };
        self.run_store.note_cancellation(&self.run_store.update(id, change)?, true)
    }

    fn new_file(&self, id: &TaskId) -> PathBuf {
        self.folder.path.join(format!("{id}.md"))
    }

    /// A run would not see a change to another worktree's copy of its folder.
    fn require_copy_in_use(&self) -> Result<()> {
        match self.run_store.meta()?.path.filter(|path| *path != self.folder.path) {
            Some(path) if self.run_store.is_in_use()? => {
                let message = format!("a run is reading {}, and not this worktree's copy of it", path.display());
                bail!(Kind::Refused.because(message).hint(format!("name that folder: --dir {}", quote(path.display()))))
            }
            _ => Ok(()),
        }
    }

    fn read_with(&self, rewrites: &Rewrites) -> Result<Vec<Task>> {
        self.require_copy_in_use()?;
        let tasks = self.folder.read_with(self.workspace, rewrites)?.0;
        let rewritten: HashSet<_> = rewrites.keys().filter_map(|path| path.file_name()).collect();
        let is_rewritten = |task: &&Task| {
            task.identity.file.iter().any(|it| it.file_name().is_some_and(|name| rewritten.contains(name)))
        };
        for agent in tasks.iter().filter(is_rewritten).filter_map(|task| task.agent.as_deref()) {
            choose::find_agent(&self.workspace.config, agent)?;
        }
        Ok(tasks)
    }

    fn reports(&self, tasks: &[Task], ids: &[&TaskId]) -> Result<Vec<TaskReport>> {
        let (all, ids) =
            (self.folder.reports(self.workspace, &Default::default(), tasks)?, HashSet::<_>::from_iter(ids));
        Ok(all.into_iter().filter(|report| ids.contains(&&report.id)).collect())
    }

    pub(crate) fn require_editable(&self, id: &TaskId) -> Result<()> {
        self.require_unfinished(&self.run_store.read(id)?, "edited")
    }

    fn require_unfinished(&self, progress: &Progress, verb: &str) -> Result<()> {
        if progress.state == TaskState::Landed {
            let hint = "add a new task that corrects its work; `git boop revert` takes the work out";
            bail!(refused(&progress.id, verb, "it has landed").hint(hint));
        }
        self.require_at_rest(progress, verb)
    }

    fn require_at_rest(&self, progress: &Progress, verb: &str) -> Result<()> {
        let (workspace, running) = (self.workspace, || refused(&progress.id, verb, "it is running"));
        let record = self.run_store.worktree_of(progress)?;
        let worker = record.map(|record| worker::observe(&workspace.repo, &workspace.store, record)).transpose()?;
        if let Some(record) = worker.filter(|record| record.worker.state.is_live()) {
            bail!(running().hint(format!("end its worker first: git boop stop {}", quote(record.name()))));
        }
        if progress.state == TaskState::Running && self.run_store.is_in_use()? {
            bail!(running().hint("it is being started or landed; try again in a moment"));
        }
        Ok(())
    }
}

fn refused(id: &TaskId, verb: &str, why: &str) -> Failure {
    Kind::Refused.because(format!("{id} cannot be {verb}: {why}"))
}

fn find<'t>(tasks: &'t [Task], id: &TaskId) -> Result<&'t Task> {
    let missing = || folder::not_found(id, tasks.iter().map(|task| &task.id), "list the tasks, to see their ids");
    Ok(tasks.iter().find(|task| task.id == *id).ok_or_else(missing)?)
}

/// A new id is also a worktree's name, and so cannot lead out of the folder.
fn require_valid_id(id: &TaskId) -> Result<()> {
    id.0.parse::<Name>()?;
    if folder::is_readme(id) {
        bail!(Kind::InvalidInput.because("README is the folder's brief, and no task").hint("choose another id"));
    }
    Ok(())
}

fn differences(old: &Task, new: &Task) -> Vec<&'static str> {
    let parts = [
        ("text", old.identity.digest != new.identity.digest),
        ("needs", old.needs != new.needs),
        ("priority", old.priority != new.priority),
        ("agent", old.agent != new.agent),
        ("model", old.model != new.model),
    ];
    parts.into_iter().filter(|(_, differs)| *differs).map(|(part, _)| part).collect()
}
