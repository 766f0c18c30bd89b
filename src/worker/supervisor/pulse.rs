//! What a supervisor does at intervals while its child runs: totals, checkpoints, and the look for signs of life.

use std::time::{Duration, Instant};

use super::context::{Supervisor, deadline_after};
use super::conversation::Conversation;
use super::idle::IdleWatch;
use super::shared_limit::Attempt;
use super::waiter::{Beat, ChildEnding};
use crate::config::Hook;
use crate::crash;
use crate::error::{Context, Result};
use crate::store::{Record, Usage};
use crate::worker::LONG_SILENCE;
use crate::worker::output::OutputSummary;
use crate::worktree::checkpoints::Saver;
use crate::worktree::notify::NotifyEvent;

/// How often the log is read while others wait to hear whether a usage limit has ended.
const PROBE_INTERVAL: Duration = Duration::from_millis(500);

/// What a test can bring [`LONG_SILENCE`] down to.
const SHORTEST_SILENCE: Duration = Duration::from_secs(3);

/// The chores for one child.
pub(super) struct Pulse<'a, 's> {
    supervisor: &'a Supervisor<'a>,
    next_totals: Instant,
    idle: Option<IdleWatch>,
    /// For the `notify` hook, where no `--idle` ends the worker.
    silence: Option<IdleWatch>,
    agent: Option<AgentChores<'a, 's>>,
}

struct AgentChores<'a, 's> {
    summary: OutputSummary,
    saver: Option<Saver<'a>>,
    next_checkpoint: Option<Instant>,
    attempt: &'a mut Attempt,
    conversation: Option<&'a mut Conversation<'s>>,
}

impl<'a, 's> Pulse<'a, 's> {
    pub(super) fn new(supervisor: &'a Supervisor, record: &Record, idle: Option<Duration>) -> Pulse<'a, 's> {
        let watch = |limit| IdleWatch::new(supervisor.repo, record, supervisor.record_dir.log(), limit);
        let notifies =
            idle.is_none() && record.worker.state.is_live() && supervisor.job.hooks.line(Hook::Notify).is_some();
        let silence = notifies.then(|| watch(crash::shortened_for_tests(LONG_SILENCE).max(SHORTEST_SILENCE)));
        Pulse { supervisor, next_totals: Instant::now() + Usage::INTERVAL, idle: idle.map(watch), silence, agent: None }
    }

    pub(super) fn of_agent(
        self,
        summary: OutputSummary,
        saver: Option<Saver<'a>>,
        attempt: &'a mut Attempt,
        conversation: Option<&'a mut Conversation<'s>>,
    ) -> Self {
        let next_checkpoint = deadline_after(saver.as_ref().map(|_| self.supervisor.job.checkpoint));
        // An interactive agent is silent whenever it waits, and has its own way to tell of that.
        let silence = self.silence.filter(|_| conversation.is_none());
        Pulse { agent: Some(AgentChores { summary, saver, next_checkpoint, attempt, conversation }), silence, ..self }
    }

    pub(super) fn is_interactive(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.conversation.is_some())
    }

    /// Does what is due. A chore that fails is no reason to end the agent.
    pub(super) fn beat(&mut self) -> Beat {
        let (supervisor, now) = (self.supervisor, Instant::now());
        let (reporter, are_totals_due) = (&supervisor.repo.reporter, self.next_totals <= now);
        if let Some(agent) = &mut self.agent {
            if are_totals_due || agent.attempt.is_probe() {
                reporter.warn_once_on_error(agent.read_output(supervisor));
            }
            if let Some(saver) = agent.saver.as_mut().filter(|_| agent.next_checkpoint.is_some_and(|due| due <= now)) {
                reporter.warn_once_on_error(saver.save_if_changed());
                agent.next_checkpoint = deadline_after(Some(supervisor.job.checkpoint));
            }
        }
        if are_totals_due {
            reporter.warn_once_on_error(self.store_totals());
            self.next_totals = now + Usage::INTERVAL;
        }
        if self.idle.as_mut().is_some_and(IdleWatch::has_run_out) {
            return Beat::End(ChildEnding::Idle);
        }
        if self.silence.as_mut().is_some_and(IdleWatch::has_run_out) {
            self.silence = None;
            supervisor.notify(
                NotifyEvent::Silent,
                &format!("has been silent for {}", humantime::format_duration(LONG_SILENCE)),
            );
        }
        let conversation = self.agent.as_mut().and_then(|agent| agent.conversation.as_mut());
        let next_turn = conversation.map(|conversation| conversation.attend());
        let is_typed_to = next_turn.is_some() && supervisor.job.agent.reads_keys();
        if self.agent.is_some() && !is_typed_to && supervisor.new_messages().iter().any(|message| message.is_urgent) {
            return Beat::End(ChildEnding::Interrupted);
        }
        let of_agent = self.agent.iter().flat_map(|agent| {
            [agent.next_checkpoint, agent.attempt.is_probe().then(|| now + PROBE_INTERVAL)].into_iter().flatten()
        });
        let watches = self.idle.iter().chain(&self.silence).filter_map(IdleWatch::due);
        Beat::NextAt(of_agent.chain(watches).chain(next_turn).fold(self.next_totals, Instant::min))
    }

    fn store_totals(&mut self) -> Result<Record> {
        self.supervisor.update(|worker| {
            let is_busy = worker.state.is_live();
            worker.usage_mut().count_time(is_busy);
            if let Some(agent) = &mut self.agent {
                agent.summary.add_to(worker);
            }
        })
    }

    /// The last chores after an agent has ended. Gives all that its output says.
    pub(super) fn finish(self) -> Result<OutputSummary> {
        let (supervisor, mut agent) = (self.supervisor, self.agent.context("no agent ran")?);
        agent.summary.finish(&supervisor.record_dir.log(), &supervisor.job.agent.output)?;
        supervisor.update(|worker| {
            agent.summary.add_to(worker);
            worker.unread_from = None;
        })?;
        if let Some(saver) = &mut agent.saver {
            supervisor.repo.reporter.warn_once_on_error(saver.save());
        }
        Ok(agent.summary)
    }
}

impl AgentChores<'_, '_> {
    fn read_output(&mut self, supervisor: &Supervisor) -> Result<()> {
        let rules = &supervisor.job.agent.output;
        self.summary.catch_up(&supervisor.record_dir.log(), rules)?;
        // Where the output does not tell, an agent that has not given up by now is taken to be working.
        if self.summary.was_answered || (rules.show.is_empty() && self.attempt.has_lasted()) {
            self.attempt.got_through()?;
        }
        Ok(())
    }
}
