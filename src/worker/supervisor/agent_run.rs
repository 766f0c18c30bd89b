//! One run of the agent, from its command to what its output says.

use super::context::{Supervisor, deadline_after};
use super::conversation::{Conversation, Talk};
use super::pulse::Pulse;
use super::shared_limit::Attempt;
use super::waiter::ChildEnding;
use crate::error::Result;
use crate::files;
use crate::process::family::ProcessId;
use crate::store::{Activity, Phase};
use crate::worker::inbox::{self, Message};
use crate::worker::invocation::{self, Invocation};
use crate::worker::job::{Job, Limits};
use crate::worker::output::OutputSummary;
use crate::worktree::checkpoints::Saver;
use crate::worktree::{managed_files, ownership};

/// A run that has ended.
pub(super) struct AgentRun {
    pub(super) ending: ChildEnding,
    /// Where its output starts in the log.
    pub(super) from: u64,
    pub(super) summary: OutputSummary,
    pub(super) talk: Option<Talk>,
}

impl Supervisor<'_> {
    /// `job` is the worker's own, with the session and the message of this run.
    pub(super) fn run_agent(&self, job: &Job, phase: Phase, limits: Limits, attempt: &mut Attempt) -> Result<AgentRun> {
        let record = self.store.get(self.name)?;
        let checkout = ownership::verify_on_branch(self.repo, &record)?;
        files::remove(&checkout.path.join(managed_files::BLOCKED))?;
        // A script would otherwise have to make it. It goes again after the run, if it is empty.
        let _ = files::make_directories(&checkout.path.join(managed_files::PROPOSALS));
        let own_deadline = deadline_after(limits.timeout.filter(|_| phase == Phase::Plan));
        let deadline = self.deadline.get().into_iter().chain(own_deadline).min();
        let (idle, new_session) = (limits.idle, invocation::new_session(job));
        let messages = if phase == Phase::Plan { Vec::new() } else { self.take_messages()? };
        let tool_server = self.repo.reporter.warn_on_error(self.open_tool_server(&checkout)).flatten();
        let invocation = Invocation {
            repo: self.repo,
            record: &record,
            checkout: &checkout,
            record_dir: &self.record_dir,
            job,
            phase,
            limits,
            new_session: new_session.as_deref(),
            messages: &messages,
            mcp: tool_server.as_ref().map(|server| server.script.as_path()),
        };
        let mut command = invocation.prepare()?;
        // A fix that is taken back has a ref of its own, and must not return as ordinary work.
        let is_saved = !job.checkpoint.is_zero() && !self.record_dir.fix().exists();
        let mut saver = is_saved.then(|| Saver::new(self.repo, &record));
        if let Some(saver) = saver.as_mut().filter(|_| !job.is_new_worktree) {
            self.repo.reporter.warn_once_on_error(saver.save());
        }

        let from = self.log.metadata()?.len();
        let mut conversation = Conversation::begin(self, &record, &checkout, invocation.has_prompt())?;
        let mut pulse = Pulse::new(self, &record, idle).of_agent(
            OutputSummary::starting_at(from),
            saver,
            attempt,
            conversation.as_mut(),
        );
        let ending = self.run(&mut command, &job.runner, deadline, &mut pulse, |pid| {
            let started = self.update(|worker| {
                (worker.pid, worker.processes) = (Some(pid), Vec::from_iter(ProcessId::of(pid)));
                (worker.phase, worker.unread_from) = (Some(phase), Some(from));
                let activity = job.agent.interactive.has_hooks().then_some(Activity::Working);
                worker.terminal.iter_mut().for_each(|terminal| terminal.activity = activity);
                if job.session.is_none() {
                    worker.session = new_session;
                    worker.usage_mut().begin_session();
                }
            });
            started.map(drop)
        });
        self.repo.reporter.warn_on_error(tool_server.map_or(Ok(()), |it| self.close_tool_server(it, &checkout)));
        let summary = pulse.finish()?;
        self.repo.reporter.warn_on_error(self.collect_proposals(&record));
        let run = AgentRun { ending: ending?, from, summary, talk: conversation.map(Conversation::finish) };
        // Where the output does not tell, a run that met no limit is taken to have had them.
        let (summary, rules) = (&run.summary, &job.agent.output);
        let has_had_them = match run.ending {
            ending if run.talk.is_some() => !matches!(ending, ChildEnding::Exited(1..)),
            ChildEnding::Exited(code) if summary.limit(rules, code).is_some() => false,
            ChildEnding::Exited(code) => !summary.has_failed(code) || rules.show.is_empty(),
            _ => false,
        };
        // Without a session, the next run knows nothing of this one.
        let is_remembered =
            summary.was_answered && (!job.agent.resume.is_empty() || matches!(run.ending, ChildEnding::Exited(_)));
        if is_remembered || has_had_them {
            inbox::remove(&self.record_dir, &messages)?;
        }
        Ok(run)
    }

    /// All that wait. Each goes into the log when it is first offered.
    fn take_messages(&self) -> Result<Vec<Message>> {
        let waiting = inbox::waiting(&self.record_dir, &self.repo.reporter)?;
        let mut offered = self.offered.borrow_mut();
        for message in waiting.iter().filter(|message| !offered.contains(message)) {
            message.text.lines().for_each(|line| self.say(&format!("message: {line}")));
        }
        offered.clone_from(&waiting);
        Ok(waiting)
    }
}
