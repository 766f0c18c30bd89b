//! A fleet as the scheduler's source. It lists only the tasks whose leases this machine has.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use super::desk::News;
use super::member::Member;
use super::state::SharedTask;
use crate::error::{Context, Result};
use crate::git::Oid;
use crate::schedule::files::{TaskFolder, drafts};
use crate::schedule::options::ScheduleOptions;
use crate::schedule::removal;
use crate::schedule::report::TaskReport;
use crate::schedule::run_store::RunStore;
use crate::schedule::scripts::ScriptNotices;
use crate::schedule::source::{Load, Source};
use crate::schedule::task::{Lease, LeaseId, Progress, Task, TaskId};
use crate::store::{Record, TaskHome, TaskState};
use crate::worker;
use crate::workspace::Workspace;

/// After so many failed tasks in a row, the machine leaves new ones to the others for a while.
const FAILURES_BEFORE_REST: u32 = 3;
const TAKEN_OVER: &str = "Another machine has begun your task. Its work so far is in this worktree: go on from there.";

/// One run's view of the fleet.
pub(super) struct FleetSource<'a> {
    workspace: &'a Workspace,
    options: &'a ScheduleOptions,
    folder: &'a TaskFolder,
    run_store: &'a RunStore,
    member: Arc<Member>,
    news: Option<Arc<News>>,
    load: Load,
    /// Each as it was when its lease was taken up.
    listed: BTreeMap<TaskId, Task>,
    is_list_new: bool,
    /// The leases in the stored progress, each of which may have left a worktree.
    stored: HashMap<TaskId, LeaseId>,
    /// The version of the folder whose scripts have been named.
    announced: Option<Oid>,
    script_notices: ScriptNotices,
    failures_in_a_row: u32,
}

impl<'a> FleetSource<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        options: &'a ScheduleOptions,
        folder: &'a TaskFolder,
        run_store: &'a RunStore,
        member: Arc<Member>,
    ) -> Self {
        let (news, load, listed, stored, announced, script_notices) = Default::default();
        FleetSource {
            workspace,
            options,
            folder,
            run_store,
            member,
            news,
            load,
            listed,
            is_list_new: true,
            stored,
            announced,
            script_notices,
            failures_in_a_row: 0,
        }
    }

    /// The scheduler asks for tasks only once it has the folder's lock, and has found nothing to refuse.
    fn enter(&mut self) -> Result<()> {
        self.stored = self.run_store.read_all()?.into_iter().filter_map(|it| Some((it.id, it.lease?))).collect();
        self.member.enter()?;
        self.news = self.member.desk.news();
        self.clear_away_lost_tasks();
        Ok(())
    }

    fn has_lease(&self, id: &TaskId, lease: &LeaseId) -> bool {
        let shared = self.news.as_ref().and_then(|news| news.own.get(id));
        shared.is_some_and(|shared| [&shared.lease, &shared.continues].iter().any(|it| it.as_ref() == Some(lease)))
    }

    fn clear_away_lost_tasks(&mut self) {
        for (id, lease) in self.stored.clone() {
            if !self.has_lease(&id, &lease)
                && self.workspace.reporter.warn_on_error(self.clear_away(&id, &lease)) != Some(false)
            {
                self.stored.remove(&id);
                self.is_list_new |= self.listed.remove(&id).is_some();
            }
        }
    }

    /// False while the scheduler is still busy with the task.
    fn clear_away(&self, id: &TaskId, lease: &LeaseId) -> Result<bool> {
        let (progress, is_under_way) = (self.run_store.read(id)?, self.load.under_way.contains(id));
        let landed = self.news.as_ref().and_then(|news| news.ledger.landed.get(id));
        let record = self.run_store.worktree_of(&progress)?;
        if landed.is_some_and(|landed| landed.lease.as_ref() == Some(lease)) {
            // The scheduler removes the worktree of what it has landed itself.
            let is_settled = progress.state == TaskState::Landed && self.listed.contains_key(id);
            if !is_under_way && !is_settled {
                self.run_store.update(id, |progress| {
                    (progress.state, progress.lease) = (TaskState::Landed, None);
                    Ok(())
                })?;
                removal::remove_landed(self.workspace, Vec::from_iter(record.map(|it| it.name().to_string())), 0)?;
            }
            return Ok(!is_under_way);
        }
        self.stop(record.iter().cloned())?;
        if is_under_way {
            return Ok(false);
        }
        if let Some(entry) = record.map(|record| removal::discard(self.workspace, record.name())).transpose()?.flatten()
        {
            let undo = format!("git boop undo {entry} --as {}-old", id.slug());
            self.workspace
                .reporter
                .warn(format!("{id} is no longer this machine's; its work is in the trash, and `{undo}` restores it"));
        }
        self.run_store.forget(id).map(|()| true)
    }

    fn stop(&self, records: impl Iterator<Item = Record>) -> Result<()> {
        let observed = records.map(|record| worker::observe(&self.workspace.repo, &self.workspace.store, record));
        let mut live = observed.collect::<Result<Vec<_>>>()?;
        live.retain(|record| record.worker.state.is_live());
        if live.is_empty() { Ok(()) } else { worker::stop::stop(self.workspace, live).map(drop) }
    }

    fn take_up(&mut self, shared: &SharedTask, lease: &LeaseId, task: &Task) -> Result<()> {
        self.run_store.update(&task.id, |progress| {
            if progress.lease.is_some() && progress.lease == shared.continues {
                progress.state = TaskState::Running;
            } else if progress.lease != shared.lease {
                let (total_seconds, total_cost) = (shared.seconds, shared.cost);
                let attempt =
                    progress.attempt.take().filter(|_| progress.lease.is_none() && !progress.state.satisfies());
                *progress = Progress {
                    attempt,
                    wants_fresh: true,
                    total_seconds,
                    total_cost,
                    ..Progress::new(task.id.clone())
                };
            }
            progress.lease = Some(lease.clone());
            Ok(())
        })?;
        let (handover, id) = (shared.work.clone(), task.id.clone());
        self.stored.insert(id.clone(), lease.clone());
        self.listed
            .insert(id, Task { needs: Vec::new(), lease: Some(Lease { id: lease.clone(), handover }), ..task.clone() });
        self.is_list_new = true;
        Ok(())
    }
}

impl Source for FleetSource<'_> {
    fn keep_pace(&mut self, load: &dyn Fn() -> Load) -> Result<()> {
        let (load, desk) = (load(), &self.member.desk);
        // A worker that starts changes nothing for the coordinator, which has counted it since its claim.
        let is_news = (&load.landing, load.is_halted) != (&self.load.landing, self.load.is_halted);
        if is_news {
            desk.wish(|wishes| wishes.load = load.clone());
        } else {
            desk.papers().wishes.load = load.clone();
        }
        (self.load, self.news) = (load, desk.news());
        self.clear_away_lost_tasks();
        Ok(())
    }

    fn tasks(&mut self) -> Result<Option<Vec<Task>>> {
        if self.news.is_none() {
            self.enter()?;
        }
        if let Some(failure) = self.member.desk.papers().failure.take() {
            return Err(failure);
        }
        let news = self.news.clone().context("the fleet has not been looked at")?;
        for shared in news.own.values().filter(|it| it.state != TaskState::Pending) {
            // What has failed is looked at only to see whether a person has mended it here.
            if shared.state == TaskState::Failed && self.stored.get(&shared.id) != shared.lease.as_ref() {
                continue;
            }
            let listed = self.listed.get(&shared.id).and_then(|task| task.lease.as_ref()).map(|lease| &lease.id);
            if let Some((lease, task)) = shared.lease.as_ref().zip(news.folder.task(&shared.id))
                && listed != Some(lease)
                && !self.load.under_way.contains(&shared.id)
            {
                self.take_up(shared, lease, task)?;
            }
        }
        if self.announced.replace(news.folder.tree) != Some(news.folder.tree) {
            let unlanded = news.folder.tasks.iter().filter(|task| !news.ledger.landed.contains_key(&task.id));
            let tasks = Vec::from_iter(unlanded.map(|task| Task { needs: Vec::new(), ..task.clone() }));
            let reports = self.folder.reports(self.workspace, &self.options.agent, &tasks)?;
            self.script_notices.take_in(&self.workspace.reporter, &tasks, &reports);
        }
        Ok(std::mem::take(&mut self.is_list_new).then(|| self.listed.values().cloned().collect()))
    }

    fn brief(&self, id: &TaskId) -> Option<String> {
        let mut parts = self.news.as_ref()?.folder.brief.clone();
        parts.extend(self.listed.get(id).and_then(Task::handover).map(|_| TAKEN_OVER.to_owned()));
        self.folder.brief_for(self.workspace, id, parts)
    }

    fn home(&self, id: &TaskId) -> Option<TaskHome> {
        self.folder.path.is_dir().then(|| TaskHome::Folder { path: self.folder.path.clone(), id: id.clone() })
    }

    fn claim(&mut self, id: &TaskId) -> Result<bool> {
        let shared = self.news.as_ref().and_then(|news| news.own.get(id));
        // The others have yet to hear that it is going on.
        if shared.is_some_and(|shared| shared.state != TaskState::Running) {
            self.member.desk.wish(|_| {});
        }
        Ok(shared.is_some())
    }

    fn state_set_by_others(&mut self, id: &TaskId) -> Result<Option<(TaskState, String)>> {
        let is_lost = self.stored.get(id).is_some_and(|lease| !self.has_lease(id, lease));
        Ok(is_lost.then(|| (TaskState::Stopped, "this machine has lost its lease".to_owned())))
    }

    fn is_exhausted(&self) -> bool {
        let papers = self.member.desk.papers();
        papers.news.as_ref().is_some_and(|news| news.is_over_at == Some(papers.wishes.revision))
            && papers.news.as_ref().zip(self.news.as_ref()).is_some_and(|(latest, seen)| Arc::ptr_eq(latest, seen))
    }

    fn finish(&mut self) -> Result<Option<Vec<TaskReport>>> {
        let progress = self.stored.keys().map(|id| self.run_store.read(id)).collect::<Result<Vec<_>>>()?;
        let running = progress.iter().filter(|progress| progress.state == TaskState::Running);
        let records = running.map(|progress| self.run_store.worktree_of(progress)).collect::<Result<Vec<_>>>()?;
        // Their tasks are about to be anybody's.
        self.workspace.reporter.warn_on_error(self.stop(records.into_iter().flatten()));
        let left = self.member.leave().context("this machine's leases were not given back, and will expire");
        self.workspace.reporter.warn_on_error(left);
        let coordinator = self.member.coordinator();
        let mut reports =
            coordinator.agenda.folder.reports(self.workspace, &self.options.agent, coordinator.state())?;
        super::tasks::add_what_is_known_here(
            self.run_store,
            &coordinator.host.fleet,
            &coordinator.agenda.roster,
            &coordinator.agenda.folder,
            &mut reports,
        )?;
        Ok(Some(reports))
    }

    fn report(&mut self, progress: &Progress) -> Result<()> {
        drafts::file_all(self.workspace);
        self.failures_in_a_row = match progress.state {
            TaskState::Failed | TaskState::VerifyFailed => self.failures_in_a_row + 1,
            TaskState::Landed | TaskState::InReview => 0,
            _ => self.failures_in_a_row,
        };
        if self.failures_in_a_row == FAILURES_BEFORE_REST {
            self.workspace.reporter.warn_once(format!(
                "{FAILURES_BEFORE_REST} tasks in a row have failed here, so other machines get the next ones first"
            ));
        }
        let failing_at = (self.failures_in_a_row >= FAILURES_BEFORE_REST).then(Instant::now);
        self.member.desk.wish(|wishes| wishes.failing_at = failing_at);
        Ok(())
    }
}
