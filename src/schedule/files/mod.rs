//! `run`: a folder of task files as the scheduler's source.

pub(crate) mod edit;
mod front_matter;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::book::RunStore;
use super::graph::TaskGraph;
use super::scripts::{Announcer, is_script};
use super::task::{Task, TaskId, TaskReport, TaskState};
use super::{Options, Report, Source, SourcePolicy, WorktreeMode, drive};
use crate::error::{Context, Kind, Result, bail};
use crate::store::{Mode, Name};
use crate::worker::MAX_TASK_BYTES;
use crate::workspace::Workspace;
use crate::{files, notice, text};

const MAX_TASKS: usize = 10_000;

/// `--watch` looks this often, and takes files that were the same at two looks.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(crate) struct TaskFolder {
    pub(super) path: PathBuf,
    /// From the top of the checkout that it is in, so that every worktree's copy is the same folder.
    pub(crate) name: PathBuf,
    /// An agent filled it, so no link in it is the user's.
    is_drafted: bool,
}

impl TaskFolder {
    /// It need not exist yet.
    pub(crate) fn at(workspace: &Workspace, given: &Path) -> Result<TaskFolder> {
        let path = workspace.find(given, Path::is_dir).unwrap_or_else(|| workspace.directory.join(given));
        workspace.refuse_escapes(&[&path])?;
        let path = files::resolve(&path);
        let checkouts = workspace.repo.checkouts()?;
        let name = checkouts
            .iter()
            .filter_map(|checkout| path.strip_prefix(&checkout.path).ok())
            .min_by_key(|name| name.as_os_str().len());
        Ok(TaskFolder { name: name.unwrap_or(&path).to_owned(), path, is_drafted: false })
    }

    /// The folder `name` in a planner's worktree.
    pub(super) fn drafted(worktree: &Path, name: &str) -> TaskFolder {
        TaskFolder { path: worktree.join(name), name: name.into(), is_drafted: true }
    }

    fn book(&self, workspace: &Workspace) -> RunStore {
        RunStore::of(&workspace.store, &format!("folder {}", self.name.display()))
    }

    /// The Markdown files, in the order of their names.
    pub(super) fn files(&self) -> Result<Vec<PathBuf>> {
        let is_visible =
            |path: &PathBuf| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."));
        let is_markdown = |path: &PathBuf| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) && path.is_file()
        };
        Ok(files::children(&self.path)?.into_iter().filter(|path| is_visible(path) && is_markdown(path)).collect())
    }

    /// The text of one of its files, unless that is gone, or is a planner's and behind a link.
    pub(super) fn content(&self, file: &Path) -> Result<Option<Vec<u8>>> {
        if !self.is_drafted {
            return files::read_limited(file, MAX_TASK_BYTES, Kind::InvalidInput);
        }
        let Some(opened) = files::open_plain(file) else {
            notice::warn(format!("{} is left out: a planner's files are not read through links", file.display()));
            return Ok(None);
        };
        files::read_opened(opened, file, MAX_TASK_BYTES, Kind::InvalidInput).map(Some)
    }

    /// The tasks, checked as a whole, and the README.
    pub(super) fn read(&self, workspace: &Workspace) -> Result<(Vec<Task>, Option<String>)> {
        if !self.path.is_dir() {
            bail!(
                Kind::NotFound
                    .because(format!("{} is not a folder", self.path.display()))
                    .hint("`run` takes a folder of Markdown files, one for each task")
            );
        }
        let paths = self.files()?;
        if paths.len() > MAX_TASKS {
            bail!(
                Kind::InvalidInput
                    .because(format!("{} task files are more than the limit of {MAX_TASKS}", paths.len()))
                    .hint("split the folder")
            );
        }
        if !self.is_drafted {
            workspace.refuse_escapes(&paths)?;
        }
        let (mut tasks, mut ids, mut brief) = (Vec::new(), HashSet::new(), None);
        for path in paths {
            let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let Some(content) = self.content(&path)? else { continue };
            if id.eq_ignore_ascii_case("readme") {
                brief = Some(String::from_utf8_lossy(&text::unix_text(&content)).into_owned());
                continue;
            }
            let file = self.name.join(path.file_name().unwrap_or_default());
            let task = front_matter::parse(TaskId(id), &file, &content)?;
            if task.body.trim_ascii().is_empty() && !task.cancelled {
                bail!(
                    Kind::InvalidInput
                        .because(format!("the task file {} is empty", file.display()))
                        .hint("write in it what the agent should do")
                );
            }
            if !ids.insert(task.id.clone()) {
                bail!(
                    Kind::InvalidInput.because(format!("two files give the id {}", task.id)).hint("rename one of them")
                );
            }
            tasks.push(task);
        }
        TaskGraph::new(&tasks)?;
        let named = tasks.iter().filter_map(|task| Some((task.identity.file.clone()?, task.agent.clone())));
        workspace.task_agents().extend(named);
        Ok((tasks, brief))
    }

    /// Each task with its stored state.
    pub(crate) fn list(&self, workspace: &Workspace) -> Result<Vec<TaskReport>> {
        self.lines(workspace, &self.read(workspace)?.0)
    }

    /// Like [`TaskFolder::list`], and says which tasks would run as scripts.
    pub(super) fn preview(&self, workspace: &Workspace) -> Result<Vec<TaskReport>> {
        let tasks = self.read(workspace)?.0;
        let lines = self.lines(workspace, &tasks)?;
        Announcer::default().take_in(&tasks, &lines);
        Ok(lines)
    }

    fn lines(&self, workspace: &Workspace, tasks: &[Task]) -> Result<Vec<TaskReport>> {
        let book = self.book(workspace);
        let progress = tasks.iter().map(|task| book.read(&task.id)).collect::<Result<Vec<_>>>()?;
        let mut lines =
            TaskGraph::new(tasks)?.lines(tasks, &progress, |task, progress| is_script(workspace, task, progress));
        if !book.is_in_use()? {
            let next = format!("its run has ended; `git boop run {}` continues it", text::quote(self.name.display()));
            for line in lines.iter_mut().filter(|line| line.state == TaskState::Running) {
                line.reason = Some(next.clone());
            }
        }
        Ok(lines)
    }
}

struct Watched<'a> {
    workspace: &'a Workspace,
    folder: &'a TaskFolder,
    keeps_going: bool,
    /// What the files looked like when they were last read, and at the look before this one.
    read: Option<Vec<Stamp>>,
    seen: Vec<Stamp>,
    looked: Instant,
    brief: Option<String>,
    announcer: Announcer,
}

type Stamp = (PathBuf, Option<(u64, SystemTime)>);

impl Source for Watched<'_> {
    fn tasks(&mut self) -> Result<Option<Vec<Task>>> {
        let is_first = self.read.is_none();
        if !is_first && (!self.keeps_going || self.looked.elapsed() < LOOK_INTERVAL) {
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
            self.announcer.take_in(&tasks, &self.folder.lines(self.workspace, &tasks)?);
            Ok((tasks, brief))
        });
        let read = if is_first {
            Some(read?)
        } else {
            notice::warn_on_error(read.context("going on with the tasks as they were"))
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
        self.announcer.announce(&[id]);
        Ok(true)
    }
}

pub(crate) fn run(workspace: &Arc<Workspace>, folder: &TaskFolder, options: &Options) -> Result<Report> {
    let lines = if options.dry_run { folder.preview(workspace)? } else { folder.list(workspace)? };
    if lines.is_empty() && !options.keeps_going {
        bail!(
            Kind::NotFound
                .because(format!("there is no task in {}", folder.path.display()))
                .hint("each *.md file but a README is a task")
        );
    }
    if options.dry_run {
        return Ok(Report { lines, ..Report::default() });
    }
    let book = folder.book(workspace);
    book.update_cover(|cover| cover.folder = Some(folder.name.clone()))?;
    let policy = SourcePolicy {
        mode: Mode::Run,
        workplace: WorktreeMode::Fresh,
        env: Default::default(),
        work_and_flow: None,
        resume_limit: 0,
    };
    let mut source = Watched {
        workspace,
        folder,
        keeps_going: options.keeps_going,
        read: None,
        seen: Vec::new(),
        looked: Instant::now(),
        brief: None,
        announcer: Announcer::default(),
    };
    drive::drive(workspace, options, &policy, &mut source, &book, &Name::reserved("run"))
}
