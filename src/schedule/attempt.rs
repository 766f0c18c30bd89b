//! Starting an attempt at a task, and finding out what became of an earlier one.

use std::collections::{HashMap, HashSet};

use super::options::{ScheduleOptions, SourcePolicy};
use super::shared_worktree;
use super::task::{Attempt, Progress, PushedWork, Task};
use crate::branch::base::{self, Base, Network};
use crate::branch::merged;
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::store::{Claim, Name, Phase, Record, State, TaskState};
use crate::worker::choose::{self, TaskChoices};
use crate::worker::job::Job;
use crate::worker::resume::{self, Resumption};
use crate::worker::{self, AgentOptions, enforceable, launch};
use crate::workspace::Workspace;
use crate::worktree::allocate::{self, BatchInputs, WorktreeSpec};
use crate::worktree::leftovers::Leftovers;
use crate::worktree::moving::{self, Move};
use crate::worktree::ports::OffsetChoice;
use crate::worktree::{create, ownership, renames};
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

    /// The worktree of the task's last attempt, if it is still there and still that task's.
    pub(super) fn record_of(&self, progress: &Progress) -> Result<Option<Record>> {
        let Some(attempt) = &progress.attempt else { return Ok(None) };
        let has_this_task = |record: &Record| {
            self.policy.lands() || record.task.as_ref().map(|task| &task.digest) == progress.digest.as_ref()
        };
        let Some(record) = self.record_on_branch(attempt)?.filter(has_this_task) else { return Ok(None) };
        worker::observe(&self.workspace.repo, &self.workspace.store, record).map(Some)
    }

    /// The worktree of that name, if it is on the attempt's branch, be that renamed.
    fn record_on_branch(&self, attempt: &Attempt) -> Result<Option<Record>> {
        let (repo, store) = (&self.workspace.repo, &self.workspace.store);
        let Some(record) = store.find(&attempt.name)? else { return Ok(None) };
        let record = renames::follow(repo, store, record)?;
        Ok((record.branch == attempt.branch || repo.was_renamed_from(&record.branch, &attempt.branch)?)
            .then_some(record))
    }

    /// What the attempt's branch is called now.
    fn branch_of(&self, attempt: &Attempt) -> Result<Branch> {
        Ok(self.record_on_branch(attempt)?.map_or(attempt.branch.clone(), |record| record.branch))
    }

    pub(super) fn is_fix(&self, record: &Record) -> Result<bool> {
        Ok(self.policy.lands() && launch::is_fix(self.workspace, record)?)
    }

    /// Whether someone has resumed the worker since its work was found complete, so that this may be half done now.
    pub(super) fn was_resumed(&self, progress: &Progress, record: &Record) -> Result<bool> {
        let has_changed = match record.worker.state {
            State::Done => progress.attempt.as_ref().is_some_and(|attempt| attempt.ended != record.worker.ended),
            State::Failed | State::Blocked | State::Limited | State::Stopped | State::Lost => true,
            state => state.is_live() && !worker::is_waiting(&self.workspace.store, record),
        };
        Ok(has_changed && !self.is_fix(record)?)
    }

    /// Whether a killed run has landed the work, but has yet to run the hook or to follow its own push.
    pub(super) fn is_half_landed(&self, record: &Record) -> Result<bool> {
        let (workspace, repo) = (self.workspace, &self.workspace.repo);
        let Some(tip) = repo.tip(&record.branch)?.filter(|_| record.worker.state == State::Done) else {
            return Ok(false);
        };
        let local = repo.tip(&record.target)?.filter(|_| self.options.land.push);
        Ok(land::deliver::post_land::is_owed(workspace, &record.branch)
            || local.map_or(Ok(false), |local| merged::is_in(workspace, local, tip).map(|is_in| !is_in))?)
    }

    /// Sends work that an earlier run left to the branch that `--into` names now.
    pub(super) fn retarget(&self, progress: &Progress) -> Result<()> {
        if self.options.into.is_some()
            && self.policy.lands()
            && !progress.state.satisfies()
            && let Some(record) = self.record_of(progress)?.filter(|record| record.target != self.target)
        {
            self.workspace.store.update(record.name(), |record| record.target = self.target.clone())?;
        }
        Ok(())
    }

    /// Like [`Attempts::work`], also after the branch has been removed.
    pub(super) fn latest_work(&self, attempt: &Attempt) -> Result<Option<Oid>> {
        let is_gone = self.workspace.repo.tip(&self.branch_of(attempt)?)?.is_none();
        if is_gone { self.last_known_work(attempt) } else { self.work(attempt) }
    }

    /// The tip of the attempt's branch, if that has work of its own.
    pub(super) fn work(&self, attempt: &Attempt) -> Result<Option<Oid>> {
        let branch = self.branch_of(attempt)?;
        let Some(tip) = self.workspace.repo.tip(&branch)? else { return Ok(None) };
        self.work_at(attempt, tip, &self.workspace.repo.reflog_messages(&branch)?)
    }

    /// A branch that has taken its work back, or has merely caught up with the target, looks merged.
    fn work_at(&self, attempt: &Attempt, tip: Oid, reflog: &[String]) -> Result<Option<Oid>> {
        let (repo, start) = (&self.workspace.repo, attempt.start);
        let is_as_at_start = repo.has_commit(start)
            && (repo.contains(start, tip)? || repo.commit(start)?.tree == repo.commit(tip)?.tree);
        let follows = |reflog: &[String]| !reflog.is_empty() && merged::only_follows(reflog, &self.target, true);
        let last_reset = reflog.iter().rposition(|message| message.starts_with("reset: "));
        let is_empty = is_as_at_start || follows(&reflog[last_reset.unwrap_or(0)..]) || self.cancels_out(start, tip)?;
        Ok((!is_empty).then_some(tip))
    }

    /// Whether a branch has commits of its own that change nothing together, however often it has caught up.
    fn cancels_out(&self, start: Oid, tip: Oid) -> Result<bool> {
        let (workspace, repo) = (self.workspace, &self.workspace.repo);
        let remote = workspace.remote()?.filter(|_| self.options.land.is_remote());
        let theirs = remote.map(|remote| repo.read_ref(&remote.tracking_ref(&self.target))).transpose()?.flatten();
        let Some(target) = theirs.or(base::target_tip(workspace, &self.target)?) else { return Ok(false) };
        let is_as_at_fork = |commit| match repo.merge_base(target, commit)?.filter(|&fork| fork != commit) {
            // Going back to before its start is work: it reverts what that had.
            Some(fork) => Ok(repo.commit(fork)?.tree == repo.commit(commit)?.tree && repo.contains(fork, start)?),
            None => Result::<bool>::Ok(false),
        };
        if !is_as_at_fork(tip)? {
            return Ok(false);
        }
        // A merge may have dropped its work, or have brought in the squash of it.
        let mut before_merges = tip;
        while let [own, _, ..] = repo.commit(before_merges)?.parents[..] {
            before_merges = own;
        }
        Ok(is_as_at_fork(before_merges)? || !merged::is_in(workspace, target, before_merges)?)
    }

    /// Like [`Attempts::work`], for a branch that is gone.
    fn last_known_work(&self, attempt: &Attempt) -> Result<Option<Oid>> {
        let entries = self.workspace.store.entries()?;
        let mut removed =
            entries.iter().flat_map(|entry| &entry.removals).filter_map(|removal| removal.branch.as_ref());
        if let Some(branch) = removed.rfind(|branch| branch.name == attempt.branch) {
            let reflog = branch.reflog.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned()));
            return self.work_at(attempt, branch.tip, &Vec::from_iter(reflog));
        }
        let mut landings = entries.iter().flat_map(|entry| &entry.moves).flat_map(|step| &step.landings);
        let landed = landings.rfind(|landing| landing.branch == attempt.branch).map(|landing| landing.tip);
        Ok(landed.or(attempt.tip).filter(|&tip| self.workspace.repo.has_commit(tip)))
    }

    /// The tips of unlanded tasks that the run's target has never had. One search of its history serves them all.
    pub(super) fn never_merged<'p>(&self, all: impl Iterator<Item = &'p Progress>) -> Result<HashSet<Oid>> {
        let open = all.filter(|progress| self.policy.lands() && !progress.state.satisfies());
        let tips = open.filter_map(|progress| self.workspace.repo.tip(&progress.attempt.as_ref()?.branch).transpose());
        merged::never_in(self.workspace, &self.target, &tips.collect::<Result<Vec<_>>>()?)
    }

    /// The task's state and reason if all of its work has been merged, though its worktree and branch may be gone.
    pub(super) fn merged(
        &self,
        progress: &Progress,
        record: Option<&Record>,
        never_merged: &HashSet<Oid>,
    ) -> Result<Option<(TaskState, String)>> {
        let (workspace, Some(attempt)) = (self.workspace, &progress.attempt) else { return Ok(None) };
        let Some(tip) = self.latest_work(attempt)? else { return Ok(None) };
        let target = record.map_or(&self.target, |record| &record.target);
        if *target == self.target && never_merged.contains(&tip) {
            return Ok(None);
        }
        // Someone may have taken it out on purpose, so it does not land unasked either.
        if merged::is_taken_out(workspace, target, tip)? {
            let way = record.map_or(format!("task retry {}", progress.id), |it| format!("land {}", it.name()));
            let reason = format!("{target} had the same change, and has taken it out; `git boop {way}` brings it back");
            return Ok(Some((TaskState::Conflict, reason)));
        }
        let checkout = record.and_then(|record| ownership::verify(&workspace.repo, &record.worktree).ok());
        let is_clean = checkout.map_or(Ok(true), |checkout| {
            Leftovers::find(&workspace.repo, &checkout, record).map(|found| found.work.is_clean())
        })?;
        if !is_clean || merged::find(workspace, target, &[tip])?.is_empty() {
            return Ok(None);
        }
        // The tasks that need it start from the local branch.
        let local = workspace.repo.tip(target)?.filter(|_| !self.options.land.is_remote());
        Ok(Some(if local.map_or(Ok(true), |local| merged::is_in(workspace, local, tip))? {
            (TaskState::Landed, "its work was on the target already".to_owned())
        } else {
            (TaskState::Conflict, format!("only the remote's {target} has its work; pull that, and run again"))
        }))
    }

    pub(super) fn has_changed_something(&self, progress: &Progress, record: &Record) -> Result<bool> {
        let checkout = ownership::verify(&self.workspace.repo, &record.worktree)?;
        let (tip, head) = (self.workspace.repo.tip(&record.branch)?, self.workspace.repo.head_commit(&checkout)?);
        let has_commits = progress.attempt.as_ref().map_or(Ok(None), |attempt| self.work(attempt))?.is_some();
        Ok(has_commits
            || head != tip
            || !Leftovers::find(&self.workspace.repo, &checkout, Some(record))?.committable()?.work.is_clean())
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
