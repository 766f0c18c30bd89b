//! What a worker can do through its own tools. None of these takes the name of another worktree or task to act on.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::design::{self, FeaturePlace, Part};
use super::open::open_despite_settings;
use crate::call::Call;
use crate::config;
use crate::design::context::{self, Plan};
use crate::design::tasks::Sections;
use crate::error::{Kind, Result, bail};
use crate::files::{self, Access};
use crate::git::Branch;
use crate::review::peers::{self, Peer};
use crate::review::self_check::{self, SelfCheck};
use crate::schedule::files::{TaskFolder, TaskText, drafts};
use crate::store::timeline::{Author, ChangeKind, TimelineEntry};
use crate::store::{Name, Record, TaskHome, TaskId};
use crate::text::{self, ShownPath};
use crate::worker::job::LastJob;
use crate::workspace::Workspace;
use crate::worktree::secrets::Secrets;
use crate::worktree::{leftovers, managed_files, ownership};

const TASK_BYTES: usize = 6000;

/// Whom a server works for.
pub(crate) enum Client {
    Lead,
    Designer(FeaturePlace),
    Worker(OwnTask),
}

/// The worker that a server is tied to.
#[derive(Clone)]
pub(crate) struct OwnTask {
    name: Name,
    /// A later worktree may get the same name.
    worktree_id: String,
}

/// Where the repository is, if this process was started for one of boop's workers. Only those have a phase.
pub(crate) fn workers_repository() -> Option<PathBuf> {
    config::variable("BOOP_PHASE")
        .and(config::variable("BOOP_NAME"))
        .and(config::variable("BOOP_MAIN"))
        .map(PathBuf::from)
}

/// Goes by the variables that a worker has.
pub(crate) fn client(call: &Call) -> Result<Client> {
    let Some(name) = config::variable("BOOP_PHASE").and(config::variable("BOOP_NAME")) else { return Ok(Client::Lead) };
    let (store, name) = (Workspace::read_without_settings(call)?.store, Name::try_from(name)?);
    Ok(match store.task_home(&name)? {
        Some(TaskHome::Design { path }) => Client::Designer(FeaturePlace { folder: path, session: Some(name) }),
        _ => Client::Worker(OwnTask { worktree_id: store.get(&name)?.worktree.id, name }),
    })
}

/// A worker's task, and the plan that it is a part of.
#[derive(Serialize, JsonSchema)]
pub(crate) struct WorkerContext {
    worktree: Name,
    branch: Branch,
    /// The branch that its work lands on.
    target: Branch,
    /// Its id in the plan or in the tracker.
    task: Option<TaskId>,
    /// The beginning of its task, and of any implementation plan. ORCHESTRATOR_TASK.md in the worktree has all of it.
    task_text: String,
    /// What all tasks of its `loop` are told.
    brief: Option<String>,
    /// Null unless its task is from a folder.
    pub(crate) plan: Option<Plan>,
}

/// The arguments of `propose_task`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProposeTask {
    /// One line, as for a commit.
    title: String,
    /// What is different once it is done.
    goal: String,
    /// What you have found, and where. Its worker will know nothing else.
    context: String,
    /// What can be checked, one item each.
    acceptance_criteria: Option<Vec<String>>,
    /// It cannot start until your own task has landed.
    #[serde(default)]
    needs_my_task: bool,
}

/// What has come of a call.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Receipt {
    message: String,
}

fn receipt(message: impl Into<String>) -> Result<Receipt> {
    Ok(Receipt { message: message.into() })
}

/// One call of one worker.
pub(crate) struct Worker {
    workspace: Workspace,
    record: Record,
    home: Option<TaskHome>,
}

impl OwnTask {
    /// A typo in the configuration must not keep a worker from saying that it is blocked.
    pub(crate) fn open(&self, call: &Call) -> Result<Worker> {
        self.open_in(open_despite_settings(call)?)
    }

    fn open_in(&self, workspace: Workspace) -> Result<Worker> {
        let Some(record) = workspace.store.find(&self.name)?.filter(|it| it.worktree.id == self.worktree_id) else {
            bail!(Kind::NotFound.because(format!("the worktree {} has been removed", self.name)));
        };
        Ok(Worker { home: workspace.store.task_home(&self.name)?, workspace, record })
    }

    pub(crate) fn run_check(&self, call: &Call) -> Result<SelfCheck> {
        let worker = self.open_in(super::open::open(call)?)?;
        self_check::run(&worker.workspace, &worker.record)
    }
}

impl Worker {
    fn folder(&self) -> Result<Option<TaskFolder>> {
        let Some(TaskHome::Folder { path, .. }) = &self.home else { return Ok(None) };
        TaskFolder::at(&self.workspace, path).map(Some)
    }

    fn task(&self) -> Option<TaskId> {
        match self.home.clone()? {
            TaskHome::Folder { id, .. } | TaskHome::Beads { id } => Some(id),
            TaskHome::Design { .. } => None,
        }
    }

    fn masked(&self, text: &str) -> String {
        Secrets::of(&self.workspace, &self.record.worktree).mask(text)
    }

    pub(crate) fn context(&self) -> Result<WorkerContext> {
        let (workspace, record) = (&self.workspace, &self.record);
        let plan =
            self.folder()?.and_then(|folder| workspace.reporter.warn_on_error(context::plan(workspace, &folder)));
        let brief = LastJob::of(&workspace.store, record.name())?.and_then(|job| job.brief).filter(|_| plan.is_none());
        Ok(WorkerContext {
            worktree: record.name().clone(),
            branch: record.branch.clone(),
            target: record.target.clone(),
            task: self.task(),
            task_text: text::beginning(&leftovers::task_of(&workspace.store, record).unwrap_or_default(), TASK_BYTES),
            brief: brief.map(|brief| text::beginning(&brief, TASK_BYTES)),
            plan: plan.map(Plan::without_advice),
        })
    }

    pub(crate) fn read(&self, part: &Part) -> Result<String> {
        let alone = Kind::NotFound.because("this task is from no folder").hint("call get_context with no arguments");
        design::read_in(&self.workspace, &self.folder()?.ok_or(alone)?, part)
    }

    pub(crate) fn peers(&self) -> Result<Vec<Peer>> {
        peers::of(&self.workspace, &self.record)
    }

    pub(crate) fn propose(
        &self,
        ProposeTask { title, goal, context, acceptance_criteria, needs_my_task }: ProposeTask,
    ) -> Result<Receipt> {
        let (mut task, acceptance_criteria) =
            (TaskText::default(), acceptance_criteria.as_deref().filter(|all| !all.is_empty()));
        Sections { title: Some(&title), goal: Some(&goal), context: Some(&context), acceptance_criteria }
            .apply_to(&mut task, "the proposal")?;
        let stored = self.workspace.store.suggest(&self.record, &self.masked(&task.body), needs_my_task)?;
        let outcome = match drafts::file_all(&self.workspace).into_iter().find(|filed| filed.suggestion == stored) {
            Some(filed) => {
                format!("It is the draft {} in {}, until a person accepts it.", filed.id, filed.folder.name.display())
            }
            None if matches!(self.home, Some(TaskHome::Beads { .. })) => {
                "It becomes an issue when your task has ended.".to_owned()
            }
            None => "It is recorded.".to_owned(),
        };
        receipt(format!("{outcome} Go on with your own task."))
    }

    pub(crate) fn note(&self, text: &str) -> Result<Receipt> {
        let entry =
            TimelineEntry::new(ChangeKind::Noted, &Author::agent(Some(self.record.name())), Some(&self.masked(text)))?;
        let folder = self.folder()?.map(|folder| ShownPath(folder.name));
        self.workspace.store.add_to_timeline(&TimelineEntry { folder, task: self.task(), ..entry })?;
        receipt("It is on the timeline.")
    }

    /// The supervisor reads the same file that an agent would write itself.
    pub(crate) fn report_blocked(&self, reason: &str) -> Result<Receipt> {
        if reason.trim().is_empty() {
            bail!(Kind::InvalidInput.because("`reason` is empty").hint("say what a person has to do or to decide"));
        }
        let checkout = ownership::verify(&self.workspace.repo, &self.record.worktree)?;
        files::replace(&checkout.path.join(managed_files::BLOCKED), reason.as_bytes(), Access::Usual)?;
        receipt("A person will be told once you have stopped. End your turn now.")
    }
}
