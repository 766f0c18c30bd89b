//! Reading and checking a folder of task files.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::front_matter;
use crate::error::{Failure, Kind, Result, bail};
use crate::reporter::Reporter;
use crate::schedule::graph::TaskGraph;
use crate::schedule::report::TaskReport;
use crate::schedule::run_store::RunStore;
use crate::schedule::scripts::{ScriptNotices, is_script};
use crate::schedule::task::{Task, TaskId};
use crate::store::TaskState;
use crate::worker::{AgentOptions, MAX_TASK_BYTES};
use crate::workspace::Workspace;
use crate::{files, text};

const MAX_TASKS: usize = 10_000;

/// The contents that files are about to get, by their paths.
pub(super) type Rewrites = BTreeMap<PathBuf, Vec<u8>>;

/// A folder in which each Markdown file but a README is a task.
#[derive(Clone)]
pub(crate) struct TaskFolder {
    pub(crate) path: PathBuf,
    /// Its path from the top of the checkout that it is in, so that every worktree's copy is the same folder.
    pub(crate) name: PathBuf,
    /// An agent filled it, so no link in it is the user's.
    is_drafted: bool,
}

impl TaskFolder {
    /// The folder that the user means by `given`. It need not exist yet.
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
    pub(in crate::schedule) fn drafted(worktree: &Path, name: &str) -> TaskFolder {
        TaskFolder { path: worktree.join(name), name: name.into(), is_drafted: true }
    }

    /// The folder `name` as it is on the remote's target, which boop keeps a copy of.
    pub(in crate::schedule) fn copy_in_store(workspace: &Workspace, name: &Path) -> TaskFolder {
        let folder = TaskFolder { path: PathBuf::new(), name: name.to_owned(), is_drafted: false };
        TaskFolder { path: folder.stored(workspace, "shared"), ..folder }
    }

    pub(in crate::schedule) fn run_store(&self, workspace: &Workspace) -> RunStore {
        RunStore::of(&workspace.store, &format!("folder {}", self.name.display()))
    }

    /// Where the store keeps a file of this folder's.
    pub(crate) fn stored(&self, workspace: &Workspace, name: &str) -> PathBuf {
        self.run_store(workspace).path(name)
    }

    pub(crate) fn is_being_run(&self, workspace: &Workspace) -> Result<bool> {
        self.run_store(workspace).is_in_use()
    }

    /// Has `task` and `report` know it from now on.
    pub(crate) fn remember(&self, workspace: &Workspace) -> Result<()> {
        self.run_store(workspace).update_meta(|meta| meta.folder = Some(self.name.clone()))
    }

    /// The file of each task, none of which is read.
    pub(super) fn files_by_id(&self) -> Result<BTreeMap<TaskId, PathBuf>> {
        Ok(self.files()?.into_iter().map(|path| (id_of(&path), path)).filter(|(id, _)| !is_readme(id)).collect())
    }

    pub(super) fn readme(&self) -> Result<Option<PathBuf>> {
        Ok(self.files()?.into_iter().rfind(|path| is_readme(&id_of(path))))
    }

    /// The path and the content of a task's file.
    pub(crate) fn file_of(&self, workspace: &Workspace, id: &TaskId) -> Result<(PathBuf, Vec<u8>)> {
        let files = self.files_by_id()?;
        let missing = || not_found(id, files.keys(), "list the tasks, to see their ids");
        let path = files.get(id).ok_or_else(missing)?;
        workspace.refuse_escapes(&[path])?;
        Ok((path.clone(), self.content(path, &workspace.reporter)?.ok_or_else(missing)?))
    }

    /// One task, whatever the others are.
    pub(super) fn parse(&self, id: &TaskId, content: &[u8]) -> Result<Task> {
        front_matter::parse(id.clone(), &self.name.join(format!("{id}.md")), content, &Reporter::silent())
    }

    /// The Markdown files, in the order of their names.
    pub(in crate::schedule) fn files(&self) -> Result<Vec<PathBuf>> {
        let is_visible =
            |path: &PathBuf| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."));
        let is_markdown = |path: &PathBuf| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) && path.is_file()
        };
        Ok(files::children(&self.path)?.into_iter().filter(|path| is_visible(path) && is_markdown(path)).collect())
    }

    /// The text of one of its files, unless that is gone, or is a planner's and behind a link.
    pub(in crate::schedule) fn content(&self, file: &Path, reporter: &Reporter) -> Result<Option<Vec<u8>>> {
        if !self.is_drafted {
            return files::read_limited(file, MAX_TASK_BYTES, Kind::InvalidInput);
        }
        let Some(opened) = files::open_plain(file) else {
            reporter.warn_once(format!("{} is left out: a planner's files are not read through links", file.display()));
            return Ok(None);
        };
        files::read_opened(opened, file, MAX_TASK_BYTES, Kind::InvalidInput).map(Some)
    }

    /// The tasks, checked as a whole, and the README.
    pub(in crate::schedule) fn read(&self, workspace: &Workspace) -> Result<(Vec<Task>, Option<String>)> {
        self.read_with(workspace, &Rewrites::new())
    }

    /// Like [`TaskFolder::read`], as it would be after `rewrites`.
    pub(super) fn read_with(&self, workspace: &Workspace, rewrites: &Rewrites) -> Result<(Vec<Task>, Option<String>)> {
        if !self.path.is_dir() && rewrites.is_empty() {
            bail!(
                Kind::NotFound
                    .because(format!("{} is not a folder", self.path.display()))
                    .hint("`run` takes a folder of Markdown files, one for each task")
            );
        }
        let mut paths = self.files()?;
        paths.extend(rewrites.keys().cloned());
        paths.sort();
        paths.dedup();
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
            let content = match rewrites.get(&path) {
                Some(new) => Some(files::require_text(new.clone(), &path, MAX_TASK_BYTES, Kind::InvalidInput)?),
                None => self.content(&path, &workspace.reporter)?,
            };
            let (id, Some(content)) = (id_of(&path), content) else { continue };
            if is_readme(&id) {
                brief = Some(String::from_utf8_lossy(&text::unix_text(&content)).into_owned());
                continue;
            }
            let file = self.name.join(path.file_name().unwrap_or_default());
            let task = front_matter::parse(id, &file, &content, &workspace.reporter)?;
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
        Ok((tasks, brief))
    }

    /// Like [`TaskFolder::list`], for a folder that need not exist yet.
    pub(crate) fn list_if_there(&self, workspace: &Workspace) -> Result<Vec<TaskReport>> {
        if self.path.is_dir() { self.list(workspace) } else { Ok(Vec::new()) }
    }

    /// Each task with its stored state.
    pub(crate) fn list(&self, workspace: &Workspace) -> Result<Vec<TaskReport>> {
        self.reports(workspace, &AgentOptions::default(), &self.read(workspace)?.0)
    }

    /// Like [`TaskFolder::list`], and says which tasks would run as scripts.
    pub(in crate::schedule) fn preview(&self, workspace: &Workspace, agent: &AgentOptions) -> Result<Vec<TaskReport>> {
        let tasks = self.read(workspace)?.0;
        let reports = self.reports(workspace, agent, &tasks)?;
        ScriptNotices::default().take_in(&workspace.reporter, &tasks, &reports);
        Ok(reports)
    }

    pub(in crate::schedule) fn reports(
        &self,
        workspace: &Workspace,
        agent: &AgentOptions,
        tasks: &[Task],
    ) -> Result<Vec<TaskReport>> {
        let run_store = self.run_store(workspace);
        let progress = tasks.iter().map(|task| run_store.read(&task.id)).collect::<Result<Vec<_>>>()?;
        let mut reports = TaskGraph::new(tasks)?
            .reports(tasks, &progress, |task, progress| is_script(workspace, agent, task, progress));
        if !run_store.is_in_use()? {
            let next = format!("its run has ended; `git boop run {}` continues it", text::quote(self.name.display()));
            for report in reports.iter_mut().filter(|report| report.state == TaskState::Running) {
                report.reason = Some(next.clone());
            }
        }
        Ok(reports)
    }
}

fn id_of(file: &Path) -> TaskId {
    TaskId(file.file_stem().unwrap_or_default().to_string_lossy().into_owned())
}

pub(super) fn is_readme(id: &TaskId) -> bool {
    id.0.eq_ignore_ascii_case("readme")
}

pub(super) fn not_found<'a>(id: &TaskId, known: impl Iterator<Item = &'a TaskId>, otherwise: &str) -> Failure {
    let nearest = text::similar(&id.0, known.map(|id| id.0.as_str()));
    let hint = nearest.map_or(otherwise.to_owned(), |nearest| format!("the nearest id is {nearest}"));
    Kind::NotFound.because(format!("there is no task '{}'", text::printable(id))).hint(hint)
}
