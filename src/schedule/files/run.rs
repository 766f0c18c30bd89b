//! Running a folder's tasks, and taking in its changes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use indexmap::IndexMap;

use super::drafts;
use super::folder::TaskFolder;
use crate::error::{Context, Kind, Result, bail};
use crate::files;
use crate::schedule::drive;
use crate::schedule::options::{ScheduleOptions, SourcePolicy};
use crate::schedule::report::RunOutcome;
use crate::schedule::scripts::ScriptNotices;
use crate::schedule::source::Source;
use crate::schedule::task::{Progress, Task, TaskId};
use crate::store::{Name, TaskHome};
use crate::workspace::Workspace;

/// `--watch` looks this often, and takes files that were the same at two looks.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

struct FolderSource<'a> {
    workspace: &'a Workspace,
    folder: &'a TaskFolder,
    options: &'a ScheduleOptions,
    /// What the files looked like when they were last read, and at the look before this one.
    read: Option<Vec<Stamp>>,
    seen: Vec<Stamp>,
    looked: Instant,
    /// The README, and then the documents.
    brief: Vec<String>,
    /// As they were last given to the scheduler.
    tasks: Vec<Task>,
    /// The tasks that `task` has rewritten, if it has changed anything that is still to be read.
    rewritten: Option<Vec<TaskId>>,
    script_notices: ScriptNotices,
}

type Stamp = (PathBuf, Option<(u64, SystemTime)>);

impl FolderSource<'_> {
    /// Whether the files differ from those that were last read, and have come to rest.
    fn have_files_changed(&mut self) -> Result<bool> {
        self.looked = Instant::now();
        let stamp =
            |path: PathBuf| (path.metadata().ok().and_then(|found| Some((found.len(), found.modified().ok()?))), path);
        let paths = [self.folder.files()?, files::children(&self.folder.path.join("docs"))?].concat();
        let now: Vec<Stamp> = paths.into_iter().map(stamp).map(|(stamp, path)| (path, stamp)).collect();
        // A file that is still being written must not start half a task.
        let is_still = std::mem::replace(&mut self.seen, now.clone()) == now;
        let has_changed = self.read.as_ref().is_none_or(|read| is_still && *read != now);
        if has_changed {
            self.read = Some(now);
        }
        Ok(has_changed)
    }

    /// With `only`, the other tasks stay as they were.
    fn read(&mut self, only: Option<&[TaskId]>) -> Result<Vec<Task>> {
        let (mut tasks, readme) = self.folder.read(self.workspace)?;
        if let Some(rewritten) = only {
            tasks = with_rewritten(&self.tasks, tasks, rewritten);
        }
        let reports = self.folder.reports(self.workspace, &self.options.agent, &tasks)?;
        self.script_notices.take_in(&self.workspace.reporter, &tasks, &reports);
        self.brief = readme.into_iter().chain(self.folder.documents_for_prompt(self.workspace)).collect();
        (self.tasks, self.rewritten) = (tasks.clone(), None);
        Ok(tasks)
    }
}

/// The `known` tasks, with the `rewritten` ones, and any new ones that those need, as they are `now`.
fn with_rewritten(known: &[Task], now: Vec<Task>, rewritten: &[TaskId]) -> Vec<Task> {
    let mut tasks: IndexMap<_, _> = known.iter().map(|task| (task.id.clone(), task.clone())).collect();
    let mut now: HashMap<_, _> = now.into_iter().map(|task| (task.id.clone(), task)).collect();
    let mut wanted = rewritten.to_vec();
    while let Some(id) = wanted.pop() {
        if let Some(task) = now.remove(&id) {
            wanted.extend(task.needs.iter().filter(|needed| !tasks.contains_key(*needed)).cloned());
            tasks.insert(id, task);
        }
    }
    tasks.sort_by(|_, one, _, other| one.identity.file.cmp(&other.identity.file));
    tasks.into_values().collect()
}

impl Source for FolderSource<'_> {
    fn tasks(&mut self) -> Result<Option<Vec<Task>>> {
        let (is_first, rewritten) = (self.read.is_none(), self.rewritten.clone());
        let is_due = is_first || (self.options.keeps_going && self.looked.elapsed() >= LOOK_INTERVAL);
        let read = match (is_due && self.have_files_changed()?, rewritten) {
            (true, _) if is_first => {
                self.folder.run_store(self.workspace).update_meta(|meta| meta.path = Some(self.folder.path.clone()))?;
                return self.read(None).map(Some);
            }
            (true, _) => self.read(None),
            // What the user is still writing by hand must not start because another task was changed.
            (false, Some(rewritten)) => self.read(Some(&rewritten)),
            (false, None) => return Ok(None),
        };
        Ok(self.workspace.reporter.warn_once_on_error(read.context("going on with the tasks as they were")))
    }

    fn expect_change(&mut self, rewritten: &[TaskId]) {
        self.rewritten.get_or_insert_default().extend_from_slice(rewritten);
    }

    fn brief(&self, id: &TaskId) -> Option<String> {
        self.folder.brief_for(self.workspace, id, self.brief.clone())
    }

    fn home(&self, id: &TaskId) -> Option<TaskHome> {
        Some(TaskHome::Folder { path: self.folder.path.clone(), id: id.clone() })
    }

    fn claim(&mut self, id: &TaskId) -> Result<bool> {
        // `task retry` can bring back one that was not going to run.
        self.script_notices.announce(&self.workspace.reporter, &[id]);
        Ok(true)
    }

    fn report(&mut self, _: &Progress) -> Result<()> {
        drafts::file_all(self.workspace);
        Ok(())
    }
}

/// Works through the folder. A dry run only lists it.
pub(crate) fn run(workspace: &Arc<Workspace>, folder: &TaskFolder, options: &ScheduleOptions) -> Result<RunOutcome> {
    let reports = if options.dry_run { folder.preview(workspace, &options.agent)? } else { folder.list(workspace)? };
    if reports.is_empty() && !options.keeps_going {
        bail!(
            Kind::NotFound
                .because(format!("there is no task in {}", folder.path.display()))
                .hint("each *.md file but a README is a task")
        );
    }
    if options.dry_run {
        return Ok(RunOutcome::listing(reports));
    }
    let run_store = folder.run_store(workspace);
    folder.remember(workspace)?;
    let mut source = FolderSource {
        workspace,
        folder,
        options,
        read: None,
        seen: Vec::new(),
        looked: Instant::now(),
        brief: Vec::new(),
        tasks: Vec::new(),
        rewritten: None,
        script_notices: ScriptNotices::default(),
    };
    drive::drive(workspace, options, &SourcePolicy::for_folder(), &mut source, &run_store, &Name::reserved("run"))
}
