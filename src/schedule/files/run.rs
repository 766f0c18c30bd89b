//! Running a folder's tasks, and with `--watch` taking in its changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::folder::TaskFolder;
use crate::error::{Context, Kind, Result, bail};
use crate::schedule::drive;
use crate::schedule::options::{ScheduleOptions, SourcePolicy, WorktreeMode};
use crate::schedule::report::RunOutcome;
use crate::schedule::scripts::ScriptNotices;
use crate::schedule::source::Source;
use crate::schedule::task::{Task, TaskId};
use crate::store::{CreatedBy, Name};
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
    brief: Option<String>,
    script_notices: ScriptNotices,
}

type Stamp = (PathBuf, Option<(u64, SystemTime)>);

impl Source for FolderSource<'_> {
    fn tasks(&mut self) -> Result<Option<Vec<Task>>> {
        let is_first = self.read.is_none();
        if !is_first && (!self.options.keeps_going || self.looked.elapsed() < LOOK_INTERVAL) {
            return Ok(None);
        }
        self.looked = Instant::now();
        let stamp =
            |path: PathBuf| (path.metadata().ok().and_then(|found| Some((found.len(), found.modified().ok()?))), path);
        let now: Vec<Stamp> = self.folder.files()?.into_iter().map(stamp).map(|(stamp, path)| (path, stamp)).collect();
        // A file that is still being written must not start half a task.
        let is_still = std::mem::replace(&mut self.seen, now.clone()) == now;
        if !is_first && (!is_still || self.read.as_ref() == Some(&now)) {
            return Ok(None);
        }
        self.read = Some(now);
        let read = self.folder.read(self.workspace).and_then(|(tasks, brief)| {
            self.script_notices.take_in(
                &self.workspace.reporter,
                &tasks,
                &self.folder.reports(self.workspace, &self.options.agent, &tasks)?,
            );
            Ok((tasks, brief))
        });
        let read = if is_first {
            Some(read?)
        } else {
            self.workspace.reporter.warn_once_on_error(read.context("going on with the tasks as they were"))
        };
        Ok(read.map(|(tasks, brief)| {
            self.brief = brief;
            tasks
        }))
    }

    fn brief(&self) -> Option<String> {
        self.brief.clone()
    }

    fn claim(&mut self, id: &TaskId) -> Result<bool> {
        // `task retry` can bring back one that was not going to run.
        self.script_notices.announce(&self.workspace.reporter, &[id]);
        Ok(true)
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
    run_store.update_meta(|meta| meta.folder = Some(folder.name.clone()))?;
    let policy = SourcePolicy {
        mode: CreatedBy::Run,
        worktree_mode: WorktreeMode::Fresh,
        env: Default::default(),
        work_and_flow: None,
        resume_limit: 0,
    };
    let mut source = FolderSource {
        workspace,
        folder,
        options,
        read: None,
        seen: Vec::new(),
        looked: Instant::now(),
        brief: None,
        script_notices: ScriptNotices::default(),
    };
    drive::drive(workspace, options, &policy, &mut source, &run_store, &Name::reserved("run"))
}
