//! Starting an attempt at a task, and finding out what became of an earlier one.

use std::collections::{HashMap, HashSet};

use super::task::{Attempt, Progress, Task, TaskId};
use super::{Options, Style, Workplace, workplace};
use crate::cleanup;
use crate::config::Origin;
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::project::Project;
use crate::store::ledger::EntryId;
use crate::store::{Lock, Name, Phase, Record};
use crate::worker::choose::{self, Wishes};
use crate::worker::job::Job;
use crate::worker::{self, launch, resume};
use crate::worktree::base::{self, Base, Network};
use crate::worktree::plan::{self, Materials, Order};
use crate::worktree::ports::OffsetWish;
use crate::worktree::spare::Keeper;
use crate::worktree::{make, merged, proof};
use crate::{crash, files, text};

#[derive(Clone, Copy)]
pub(super) enum Removal {
    Forced,
    /// One that still holds work stays. The others are recycled until there are so many spares.
    Landed {
        spares: usize,
    },
}

pub(super) struct Attempts<'a> {
    project: &'a Project,
    options: &'a Options,
    pub(super) style: &'a Style,
    pub(super) target: Branch,
    /// The name of the one worktree, unless each attempt gets its own.
    shared_name: &'a Name,
    jobs: HashMap<(Option<String>, Option<String>), Job>,
    has_made_one: bool,
}

impl<'a> Attempts<'a> {
    pub(super) fn new(
        project: &'a Project,
        options: &'a Options,
        style: &'a Style,
        target: Branch,
        shared_name: &'a Name,
    ) -> Self {
        Attempts { project, options, style, target, shared_name, jobs: HashMap::new(), has_made_one: false }
    }

    /// Fails if the task's agent is missing, or cannot do what is asked of it.
    pub(super) fn job(&mut self, task: &Task) -> Result<Job> {
        let key = (task.agent.clone(), task.model.clone());
        if let Some(job) = self.jobs.get(&key) {
            return Ok(job.clone());
        }
        let wishes = Wishes {
            agent: task.agent.as_deref(),
            model: task.model.as_deref(),
            plan_first: self.options.plan_first,
            ..Wishes::default()
        };
        let job = required_job(self.project, wishes).with_context(|| format!("cannot run {}", task.id))?;
        if self.options.max_cost.is_some() && job.agent.output.cost.is_empty() {
            bail!(
                Kind::Refused
                    .because(format!("the agent {} reports no cost, so --max-cost cannot be enforced", job.agent_name))
                    .hint("bound the run with --max or --timeout")
            );
        }
        Ok(self.jobs.entry(key).or_insert(job).clone())
    }

    /// The worktree of the task's last attempt, if it is still there and still that task's.
    pub(super) fn record_of(&self, progress: &Progress) -> Result<Option<Record>> {
        let Some(attempt) = &progress.attempt else { return Ok(None) };
        let has_this_task = |record: &Record| {
            self.style.workplace == Workplace::Fresh
                || record.task.as_ref().map(|task| &task.digest) == progress.digest.as_ref()
        };
        let record = self
            .project
            .store
            .find(&attempt.name)?
            .filter(|record| record.branch == attempt.branch && has_this_task(record));
        record.map(|record| worker::observe(&self.project.repo, &self.project.store, record)).transpose()
    }

    pub(super) fn tip(&self, attempt: &Attempt) -> Result<Option<Oid>> {
        self.project.repo.tip(&attempt.branch)
    }

    /// Whether all of the attempt's work is on the target, though its worktree and branch may be gone.
    pub(super) fn is_merged(&self, progress: &Progress, record: Option<&Record>) -> Result<bool> {
        let (project, Some(attempt)) = (self.project, &progress.attempt) else { return Ok(false) };
        let mut tip = self.tip(attempt)?;
        if tip.is_none() {
            let mut removed = project
                .store
                .entries()?
                .into_iter()
                .flat_map(|entry| entry.removals)
                .filter_map(|removal| removal.branch);
            tip = removed.rfind(|branch| branch.name == attempt.branch).map(|branch| branch.tip).or(attempt.tip);
        }
        let Some(tip) = tip.filter(|&tip| tip != attempt.start && project.repo.has_commit(tip)) else {
            return Ok(false);
        };
        if self.has_only_followed_target(&attempt.branch)? {
            return Ok(false);
        }
        let checkout = record.and_then(|record| proof::of_site(&project.repo, &record.site).ok());
        let is_clean = checkout.map_or(Ok(true), |checkout| checkout.changes().map(|changes| changes.is_clean()))?;
        Ok(is_clean
            && merged::find(project, record.map_or(&self.target, |record| &record.target), &[tip])?.contains_key(&tip))
    }

    pub(super) fn has_changed_something(&self, progress: &Progress, record: &Record) -> Result<bool> {
        let checkout = proof::of_site(&self.project.repo, &record.site)?;
        let start = progress.attempt.as_ref().map(|attempt| attempt.start);
        let (tip, head) = (self.project.repo.tip(&record.branch)?, self.project.repo.head_commit(&checkout)?);
        let has_commits = tip != start && !self.has_only_followed_target(&record.branch)?;
        Ok(has_commits || head != tip || !checkout.changes()?.is_clean())
    }

    /// A branch that has merely caught up with the target looks merged, though it has no work of its own.
    fn has_only_followed_target(&self, branch: &Branch) -> Result<bool> {
        if self.style.workplace != Workplace::Fresh || self.project.repo.tip(branch)?.is_none() {
            return Ok(false);
        }
        let messages = self.project.repo.reflog_messages(branch)?;
        Ok(!messages.is_empty() && merged::only_follows(&messages, &self.target, true))
    }

    /// Moves worktrees to the trash. Gives what `undo` takes.
    pub(super) fn remove(project: &Project, names: Vec<String>, removal: Removal) -> Result<Option<EntryId>> {
        if names.is_empty() {
            return Ok(None);
        }
        let request = cleanup::Request {
            names,
            into: None,
            all_branches: false,
            force: matches!(removal, Removal::Forced),
            takes_unused: true,
            dry_run: false,
            entry: EntryId::random(),
        };
        let report = match removal {
            Removal::Forced => cleanup::clean(project, &request)?,
            Removal::Landed { spares } => cleanup::recycle::clean_and_recycle(project, &request, Keeper::Run, spares)?,
        };
        match report.kept.first() {
            Some(kept) => bail!(Kind::Refused.because(format!("the worktree {} stays: {}", kept.name, kept.reason))),
            None => Ok(report.undo),
        }
    }

    /// Where new attempts start: the local target, or with `--push` whichever machine is ahead.
    pub(super) fn base(&self) -> Result<Base> {
        let mut base = base::resolve_branch(
            self.project,
            &self.target,
            if self.options.push { Network::Fetch } else { Network::Offline },
        )?;
        base.start = self.project.repo.tip(&self.target)?.filter(|_| !self.options.push).unwrap_or(base.start);
        Ok(base)
    }

    /// Names the next attempt at a task, and claims that name.
    pub(super) fn prepare(&self, id: &TaskId, base: &Base, taken: &mut HashSet<Name>) -> Result<(Attempt, Vec<Lock>)> {
        let project = self.project;
        if self.style.workplace != Workplace::Fresh {
            let claim = make::claim(project, [self.shared_name])?;
            let record = worker::observe(
                &project.repo,
                &project.store,
                workplace::open(project, self.style, self.shared_name, base)?,
            )?;
            if let Some(reason) = worker::busy_reason(&record) {
                bail!(
                    Kind::Refused
                        .because(format!("{} is busy: {reason}", record.name()))
                        .hint(format!("wait for it, or end it with `git boop stop {}`", record.name()))
                );
            }
            let record = workplace::turn_to(project, self.style, &record, id, base.start)?;
            let start = project.repo.tip(&record.branch)?.context("the worktree's branch is gone")?;
            return Ok((Attempt::new(record.site.name, record.branch, start), claim));
        }
        let unique = format!("{}-{}", id.slug(), text::random_hex(6));
        let plain: Name = id.slug().parse()?;
        let is_free = !files::exists(&project.store.folder(&plain).0)
            && !files::exists(&plan::path_for(project, &plain))
            && taken.insert(plain.clone());
        // Waiting for one claim while holding others could deadlock with a `spawn`.
        let (name, claim) = match is_free.then(|| project.store.claim_lock(&plain).try_acquire()).transpose()?.flatten()
        {
            Some(claim) => (plain, vec![claim]),
            None => unique
                .parse()
                .and_then(|name| Ok((make::claim(project, [&name])?, name)))
                .map(|(claim, name)| (name, claim))?,
        };
        Ok((Attempt::new(name, format!("boop/task/{unique}").parse()?, base.start), claim))
    }

    /// The worktrees of prepared attempts, made together.
    pub(super) fn make(&mut self, base: Base, attempts: &[&Attempt]) -> Result<Vec<Result<Record>>> {
        let (project, style) = (self.project, self.style);
        if style.workplace != Workplace::Fresh {
            return Ok(attempts.iter().map(|attempt| project.store.get(&attempt.name)).collect());
        }
        let order = |attempt: &&Attempt| Order {
            branch: Some(attempt.branch.clone()),
            env: style.env.clone(),
            ..Order::new(attempt.name.clone(), OffsetWish::High, style.mode)
        };
        let orders: Vec<_> = attempts.iter().map(order).collect();
        let materials = Materials::gather(project, base)?;
        let make = if std::mem::replace(&mut self.has_made_one, true) { make::make_more } else { make::make };
        make(project, &materials, &orders)
    }

    pub(super) fn launch(&mut self, record: &Record, task: &Task, brief: Option<String>, start: Oid) -> Result<Record> {
        let job = Job { brief, ..self.job(task)? };
        launch::require_own_policy_file(self.project, &job, start)?;
        if self.style.work_and_flow.is_some() {
            self.project
                .store
                .update(record.name(), |record| record.work_and_flow = self.style.work_and_flow.clone())?;
        }
        let record = launch::assign(self.project, record, task.identity.clone(), &task.body)?;
        crash::point("run-made");
        launch::launch(self.project, &record, &job)
    }

    pub(super) fn resume(&self, name: &Name) -> Result<Record> {
        let _claim = make::claim(self.project, [name])?;
        let (record, job) = resume::prepare(self.project, name, Phase::Work, false)?;
        launch::launch(self.project, &record, &Job { message: Some(String::new()), ..job })
    }
}

/// The job of an unattended worker, which always has an agent and a timeout.
pub(super) fn required_job(project: &Project, wishes: Wishes) -> Result<Job> {
    let config = &project.config;
    let Some(mut job) = choose::job(project, wishes)? else {
        let found = choose::installed_agents(project).into_iter().chain(["shell"]);
        bail!(
            Kind::Refused
                .because("no agent is configured")
                .hint(format!("name one with --agent: {}", text::list(found)))
        );
    };
    if job.limits.timeout.is_none() || (config.is_set("run.timeout") && *config.origin("agent.timeout") != Origin::Flag)
    {
        job.limits.timeout = Some(config.run.timeout);
    }
    Ok(job)
}
