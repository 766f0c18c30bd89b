//! Running the agent again where that needs no person: after a usage limit, an overload, the loss of its
//! session, or a message.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::agent_run::AgentRun;
use super::context::{Supervisor, deadline_after};
use super::ending::End;
use super::shared_limit::Attempt;
use super::waiter::ChildEnding;
use crate::config::agent::OnLimit;
use crate::crash;
use crate::error::Result;
use crate::store::{Phase, State, WorkerCode};
use crate::worker::job::{Job, Limits};

/// The waits after overloads in a row.
const OVERLOAD_WAITS: [Duration; 3] = [Duration::from_secs(30), Duration::from_secs(120), Duration::from_secs(300)];
/// For one worker, however much work it got done between them.
const MOST_OVERLOADS: usize = 20;
/// A wait goes by the calendar's clock, which also runs while the machine sleeps.
const CLOCK_INTERVAL: Duration = Duration::from_secs(1);

impl Supervisor<'_> {
    pub(super) fn run_with_retries(&self, phase: Phase, limits: &Limits) -> Result<End> {
        let mut job = self.job.clone();
        let mut attempt = Attempt::new(&self.store, &job.agent_name, limits.model.as_deref());
        let spent_before = if phase == Phase::Plan { self.spent()? } else { 0.0 };
        let (mut overloads, mut in_a_row) = (0, 0);
        loop {
            let spent = self.spent()? - spent_before;
            let budget = limits.budget.map(|budget| ((budget - spent) * 1e4).round() / 1e4);
            if budget.is_some_and(|left| left <= 0.0) {
                return Ok(End::new(State::Failed, 1, format!("the budget is spent (${spent:.2})")));
            }
            let run = self.run_agent(&job, phase, Limits { budget, ..limits.clone() }, &mut attempt)?;
            let end = self.judge(&run)?;
            if end.state == State::Done || (run.summary.was_answered && end.state != State::Limited) {
                self.repo.reporter.warn_on_error(attempt.got_through());
            }
            in_a_row = if run.summary.was_answered { 0 } else { in_a_row };

            if phase == Phase::Work
                && matches!(end.state, State::Done | State::Blocked)
                && let Some(words) = self.last_words(&run)
            {
                self.update(|worker| worker.last_words = Some(words))?;
            }

            let goes_on = match end.code {
                Some(WorkerCode::UsageLimit) if job.on_limit == OnLimit::Wait => {
                    attempt.hit_limit(run.summary.resets_at())?;
                    self.wait_as_queued(&end, || attempt.next_turn())?
                }
                Some(WorkerCode::Overloaded) if in_a_row < OVERLOAD_WAITS.len() && overloads < MOST_OVERLOADS => {
                    let until = Timestamp::now() + crash::shortened_for_tests(OVERLOAD_WAITS[in_a_row]);
                    (overloads, in_a_row) = (overloads + 1, in_a_row + 1);
                    self.wait_as_queued(&end, || Ok(Some(until).filter(|until| *until > Timestamp::now())))?
                }
                _ if end.state == State::Failed && has_lost_session(&job, &run) => {
                    self.say("its session is gone, so the agent starts afresh on the task");
                    job.session = None;
                    continue;
                }
                _ if run.ending == ChildEnding::Stopped || phase == Phase::Plan || self.close_inbox()? => {
                    return Ok(end);
                }
                // A message counts as a `resume`, and so has its own time.
                _ => {
                    self.deadline.set(deadline_after(limits.timeout));
                    true
                }
            };
            if !goes_on {
                return Ok(End::stopped());
            }
            self.take_up(&mut job, phase, &run)?;
        }
    }

    /// False if a message has come, which gets another run. `send` posts under the same lock.
    fn close_inbox(&self) -> Result<bool> {
        Ok(!self.update(|worker| worker.takes_messages = !self.new_messages().is_empty())?.worker.takes_messages)
    }

    fn spent(&self) -> Result<f64> {
        Ok(self.store.get(self.name)?.worker.cost.unwrap_or(0.0))
    }

    /// Makes `job` go on from where `run` got. One that the model never answered is simply repeated.
    fn take_up(&self, job: &mut Job, phase: Phase, run: &AgentRun) -> Result<()> {
        if phase == Phase::Plan || (!run.summary.was_answered && !job.agent.output.show.is_empty()) {
            return Ok(());
        }
        job.session = self.store.get(self.name)?.worker.session.filter(|_| !job.agent.resume.is_empty());
        // A session holds the message already, unless no run is known to have got it across.
        if job.message.is_none() || (job.session.is_some() && run.summary.was_answered) {
            job.message = Some(String::new());
        }
        Ok(())
    }

    /// Waits for as long as `until` gives a time. False if the worker was stopped first.
    fn wait_as_queued(&self, end: &End, mut until: impl FnMut() -> Result<Option<Timestamp>>) -> Result<bool> {
        let (began, state) = (Instant::now(), self.store.get(self.name)?.worker.state);
        let mut shown = None;
        while let Some(time) = until()? {
            if shown.replace(time) != Some(time) {
                let (reason, at) = (end.reason.as_deref().unwrap_or_default(), time.strftime("%F %T UTC"));
                self.say(&format!("waiting until {at}: {reason}"));
                self.update(|worker| {
                    (worker.state, worker.resumes_at, worker.pid) = (State::Queued, Some(time), None);
                    (worker.reason, worker.code) = (end.reason.clone(), end.code);
                })?;
            }
            if !self.waiter.sleep(crash::shortened_for_tests(CLOCK_INTERVAL).min(CLOCK_INTERVAL)) {
                return Ok(false);
            }
        }
        self.update(|worker| {
            (worker.state, worker.resumes_at, worker.reason, worker.code) = (state, None, None, None)
        })?;
        self.deadline.set(self.deadline.get().and_then(|deadline| deadline.checked_add(began.elapsed())));
        Ok(true)
    }
}

fn has_lost_session(job: &Job, run: &AgentRun) -> bool {
    let ChildEnding::Exited(code) = run.ending else { return false };
    let is_told = run.summary.ended_with(&job.agent.output.lost_session_text, code).is_some();
    job.session.is_some() && is_told && !run.summary.was_answered
}
