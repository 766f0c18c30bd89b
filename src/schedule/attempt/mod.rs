//! Starting an attempt at a task.

mod earlier;

use std::collections::{HashMap, HashSet};

use super::options::{ScheduleOptions, SourcePolicy};
use super::shared_worktree;
use super::task::{Attempt, Progress, PushedWork, Task};
use crate::branch::base::{self, Base, Network};
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::store::{Claim, Name, Phase, Record};
use crate::worker::choose::{self, TaskChoices};
use crate::worker::job::Job;
use crate::worker::resume::{self, Resumption};
use crate::worker::{self, AgentOptions, enforceable, launch};
use crate::workspace::Workspace;
use crate::worktree::allocate::{self, BatchInputs, WorktreeSpec};
use crate::worktree::create;
use crate::worktree::moving::{self, Move};
use crate::worktree::ports::OffsetChoice;
use crate::{crash, files, land, text};

/// Starts the attempts of one run, and looks at earlier ones.
pub(super) struct Attempts<'a> {
    workspace: &'a Workspace,
    options: &'a ScheduleOptions,
    pub(super) policy: &'a SourcePolicy,
    pub(super) target: Branch,
    /// The name of the one worktree, unless each attempt gets its own.
    shared_name: &'a Name,
    jobs: HashMap<(Option<String>, Option<String>), Job>,
    has_made_one: bool,
}

impl<'a> Attempts<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        options: &'a ScheduleOptions,
        policy: &'a SourcePolicy,
        target: Branch,
        shared_name: &'a Name,
    ) -> Self {
        Attempts { workspace, options, policy, target, shared_name, jobs: HashMap::new(), has_made_one: false }
    }

    /// Fails if the task's agent is missing, or cannot do what is asked of it.
    pub(super) fn job(&mut self, task: &Task) -> Result<Job> {
        let key = (task.agent.clone(), task.model.clone());
        if let Some(job) = self.jobs.get(&key) {
            return Ok(job.clone());
        }
        let choices = TaskChoices {
            agent: task.agent.as_deref(),
            model: task.model.as_deref(),
            plan_first: self.options.plan_first,
            ..TaskChoices::default()
        };
        let job = required_job(self.workspace, &self.options.agent, choices)
            .with_context(|| format!("cannot run the task {}", task.id))?;
        if self.options.max_cost.is_some() && job.agent.output.cost.is_empty() {
            bail!(
                Kind::Refused
                    .because(format!("the agent {} reports no cost, so --max-cost cannot be enforced", job.agent_name))
                    .hint("bound the run with --max or --timeout")
            );
        }
        enforceable::warn_without_check(self.workspace, &job);
        Ok(self.jobs.entry(key).or_insert(job).clone())
    }

    /// Where new attempts start: the local target; with `--push` whichever machine is ahead; with `--pr` the remote's.
    pub(super) fn base(&self, handover: Option<&PushedWork>) -> Result<Base> {
        let (repo, options) = (&self.workspace.repo, &self.options.land);
        // A fleet has fetched the target together with the tasks' states.
        let is_shared = options.leases.is_some();
        let network = if options.is_remote() && !is_shared { Network::Fetch } else { Network::Offline };
        let base = base::resolve_branch(self.workspace, &self.target, network)?;
        let start = match self.workspace.remote()?.filter(|_| options.proposes() || is_shared) {
            Some(remote) => repo.read_ref(&remote.tracking_ref(&self.target))?,
            None => repo.tip(&self.target)?.filter(|_| !options.push),
        };
        let start = start.unwrap_or(base.start);
        let fork = handover.map(|work| repo.merge_base(start, work.head)).transpose()?.flatten();
        Ok(Base { start: fork.unwrap_or(start), ..base })
    }

    /// Brings a new worktree to where the machine that had the task before has got.
    pub(super) fn take_over(&self, task: &Task, record: &Record) -> Result<()> {
        let (repo, Some(work)) = (&self.workspace.repo, task.handover()) else { return Ok(()) };
        self.workspace.reporter.progress(format!("{}: going on from the work that was pushed for it", task.id));
        let tip = if work.latest == work.head {
            work.head
        } else {
            repo.create_commit(
                repo.commit(work.latest)?.tree,
                &[work.head],
                format!("Begin {}\n", task.id).as_bytes(),
                None,
            )?
        };
        let forward =
            Move { repo, record, reason: "commit: taken over".to_owned(), start: record.start, dry_run: false };
        let mut resolver = land::Resolver::new(self.workspace, &self.target, false)?;
        let moved = forward
            .to_commit(moving::require_at_rest(repo, record)?, tip, &mut |one, other| resolver.merge(one, other))?;
        moved.map(drop).or_else(|files| bail!("it conflicts with the new worktree's {}", text::list_paths(&files)))
    }

    /// Names the next attempt at a task, and claims that name.
    pub(super) fn prepare(&self, task: &Task, base: &Base, taken: &mut HashSet<Name>) -> Result<(Attempt, Claim)> {
        let (workspace, id) = (self.workspace, &task.id);
        if !self.policy.lands() {
            let claim = workspace.store.claim(self.shared_name)?;
            let record = worker::observe(
                &workspace.repo,
                &workspace.store,
                shared_worktree::open(workspace, self.policy, &claim, base)?,
            )?;
            if let Some(reason) = worker::busy_reason(&record) {
                bail!(
                    Kind::Refused
                        .because(format!("{} is busy: {reason}", record.name()))
                        .hint(format!("wait for it, or end it with `git boop stop {}`", record.name()))
                );
            }
            let record = shared_worktree::switch_to_task(workspace, self.policy, &claim, &record, id, base.start)?;
            let start = workspace.repo.tip(&record.branch)?.context("the worktree's branch is gone")?;
            return Ok((Attempt::new(record.worktree.name, record.branch, start), claim));
        }
        let unique = format!("{}-{}", id.slug(), text::random_hex(6));
        let plain: Name = id.slug().parse()?;
        let is_free = !files::exists(&workspace.store.record_dir(&plain).0)
            && !files::exists(&allocate::path_for(workspace, &plain))
            && taken.insert(plain.clone());
        // Waiting for one claim while holding others could deadlock with a `spawn`.
        let plain_claim = if is_free { workspace.store.try_claim(&plain)? } else { None };
        let claim = match plain_claim {
            Some(claim) => claim,
            None => workspace.store.claim(&unique.parse()?)?,
        };
        // The branch of work that is taken over may have a pull request already.
        let branch = match task.handover() {
            Some(work) if workspace.repo.tip(&work.branch)?.is_none() => work.branch.clone(),
            _ => format!("boop/task/{unique}").parse()?,
        };
        Ok((Attempt::new(claim.name().clone(), branch, base.start), claim))
    }

    /// The worktrees of prepared attempts, made together.
    pub(super) fn create_worktrees(
        &mut self,
        base: Base,
        attempts: &[Attempt],
        claims: &[Claim],
    ) -> Result<Vec<Result<Record>>> {
        let (workspace, policy) = (self.workspace, self.policy);
        if !policy.lands() {
            return Ok(attempts.iter().map(|attempt| workspace.store.get(&attempt.name)).collect());
        }
        let spec = |attempt: &Attempt| WorktreeSpec {
            branch: Some(attempt.branch.clone()),
            env: policy.env.clone(),
            ..WorktreeSpec::new(attempt.name.clone(), OffsetChoice::High, policy.mode)
        };
        let specs: Vec<_> = attempts.iter().map(spec).collect();
        let inputs = BatchInputs::gather(workspace, base)?;
        let create = if std::mem::replace(&mut self.has_made_one, true) { create::create_more } else { create::create };
        create(workspace, claims, &inputs, &specs)
    }

    /// Has a new attempt count on from the time and the cost of the earlier ones.
    pub(super) fn carry_totals(&self, record: Record, progress: &Progress) -> Result<Record> {
        let (Some(seconds), cost) = progress.totals() else { return Ok(record) };
        self.workspace.store.update(record.name(), |record| {
            let usage = record.worker.usage_mut();
            (usage.seconds, usage.earlier_cost) = (seconds as f64, cost);
        })
    }

    pub(super) fn launch(
        &mut self,
        claim: &Claim,
        record: &Record,
        task: &Task,
        brief: Option<String>,
        start: Oid,
    ) -> Result<Record> {
        let job = Job { brief, is_watched: true, is_new_worktree: self.policy.lands(), ..self.job(task)? };
        launch::require_untracked_policy_file(self.workspace, &job, start)?;
        if self.policy.work_and_flow.is_some() {
            self.workspace
                .store
                .update(record.name(), |record| record.work_and_flow = self.policy.work_and_flow.clone())?;
        }
        self.options.land.terms().store(&self.workspace.store, record.name())?;
        if task.issue.is_some() && self.policy.lands() {
            self.workspace.store.update_proposal(&record.branch, |proposal| proposal.closes = task.issue)?;
        }
        let record = launch::assign(self.workspace, record, task.identity.clone(), &task.body)?;
        crash::point("run-made");
        launch::launch(self.workspace, claim, &record, &job)
    }

    pub(super) fn resume(&self, name: &Name, task: &Task, brief: Option<String>) -> Result<Record> {
        let claim = self.workspace.store.claim(name)?;
        let (options, task_agent) = (&self.options.agent, task.agent.as_deref());
        let resumption = Resumption { options, task_agent, phase: Phase::Work, fresh: false, dry_run: false };
        let (record, job) = resume::prepare(self.workspace, &claim, resumption)?;
        // A session that goes on gets no new prompt.
        let news = brief.as_ref().filter(|_| brief != job.brief && job.session.is_some() && !job.preamble.is_empty());
        let message =
            news.map(|brief| format!("Go on with your task. Its background has changed, and now reads:\n\n{brief}"));
        let job = Job { message: Some(message.unwrap_or_default()), brief, is_watched: true, ..job };
        launch::launch(self.workspace, &claim, &record, &job)
    }
}

/// The job of an unattended worker, which always has an agent and a timeout.
pub(super) fn required_job(workspace: &Workspace, options: &AgentOptions, choices: TaskChoices) -> Result<Job> {
    let config = &workspace.config;
    let Some(mut job) = choose::job(workspace, options, choices)? else {
        let found = choose::installed_agents(workspace).into_iter().chain(["shell"]);
        bail!(
            Kind::Refused
                .because("no agent is configured")
                .hint(format!("name one with --agent: {}", text::list(found)))
        );
    };
    if job.limits.timeout.is_none() || (config.is_set("run.timeout") && options.timeout.is_none()) {
        job.limits.timeout = Some(config.run.timeout);
    }
    Ok(job)
}
