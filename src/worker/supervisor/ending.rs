//! How a worker ended, judged from its agent's exit, output and notes.

use std::io::Read;

use anstream::adapter::strip_str;

use super::agent_run::AgentRun;
use super::context::Supervisor;
use super::conversation::Talk;
use super::waiter::ChildEnding;
use crate::error::Result;
use crate::store::{Record, State, WorkerCode};
use crate::worker::output::MAX_MESSAGE_COLUMNS;
use crate::worker::prompt;
use crate::worktree::managed_files;
use crate::{files, text};

/// The exit codes of a stopped and a timed-out worker, as shells and timeout(1) report them.
pub(in crate::worker) const STOPPED_CODE: i32 = 143;
const TIMED_OUT_CODE: i32 = 124;
const MAX_NOTE_BYTES: u64 = 256 * 1024;

/// What goes into the record at the end. The reason has its secrets masked.
pub(super) struct End {
    pub(super) state: State,
    pub(super) exit_code: i32,
    pub(super) reason: Option<String>,
    pub(super) code: Option<WorkerCode>,
}

impl End {
    pub(super) fn new(state: State, exit_code: i32, reason: impl Into<String>) -> End {
        End { state, exit_code, reason: Some(reason.into()), code: None }
    }

    pub(super) fn stopped() -> End {
        End { state: State::Stopped, exit_code: STOPPED_CODE, reason: None, code: None }
    }

    pub(super) fn with_code(self, code: WorkerCode) -> End {
        End { code: Some(code), ..self }
    }
}

impl Supervisor<'_> {
    pub(super) fn judge(&self, run: &AgentRun) -> Result<End> {
        let ChildEnding::Exited(code) = run.ending else { return Ok(self.interrupted(run.ending)) };
        if let Some(talk) = run.talk.filter(|_| !self.job.agent.interactive.command.is_empty()) {
            return self.judge_conversation(code, talk, run.from);
        }
        let (summary, rules) = (&run.summary, &self.job.agent.output);
        let in_words = summary.said_after(prompt::BLOCKED).filter(|_| code == 0 && prompt::blocks_in_words(&self.job));
        let blocked = read_note(&self.store.get(self.name)?, managed_files::BLOCKED).or(in_words.map(str::to_owned));
        let overload = summary.ended_with(&rules.overload_text, code).filter(|_| summary.has_failed(code));
        Ok(if let Some(reason) = blocked {
            let reason = self.as_note(&reason);
            End::new(State::Blocked, code, if reason.is_empty() { "it gave no reason" } else { &reason })
        } else if let Some(message) = summary.limit(rules, code) {
            End::new(State::Limited, code, self.as_reason(message)).with_code(WorkerCode::UsageLimit)
        } else if let Some(message) = overload {
            End::new(State::Failed, code, self.as_reason(message)).with_code(WorkerCode::Overloaded)
        } else if let Some(message) = &summary.failure {
            End::new(State::Failed, code, self.as_reason(message))
        } else if code != 0 {
            let cause = format!("exit code {code}");
            let with_error = summary.error_line().map(|line| format!("{cause}: {}", self.as_reason(line)));
            End::new(State::Failed, code, with_error.unwrap_or_else(|| self.with_last_line(cause, run.from)))
        } else if summary.is_mid_turn {
            End::new(State::Failed, code, "the agent exited in the middle of its turn").with_code(WorkerCode::CutShort)
        } else {
            End { state: State::Done, exit_code: code, reason: None, code: None }
        })
    }

    /// What a terminal showed is no event, and says nothing about a failure or a limit.
    fn judge_conversation(&self, code: i32, talk: Talk, from: u64) -> Result<End> {
        let blocked = read_note(&self.store.get(self.name)?, managed_files::BLOCKED);
        Ok(match (&self.job.visited, blocked) {
            (_, Some(reason)) => End::new(State::Blocked, code, self.as_note(&reason)),
            _ if code != 0 => End::new(State::Failed, code, self.with_last_line(format!("exit code {code}"), from)),
            (Some(before), _) if !talk.has_changed_files => End {
                state: before.state,
                exit_code: before.exit_code.unwrap_or(0),
                reason: before.reason.clone(),
                code: before.code,
            },
            _ if talk.ended_mid_turn => End::stopped(),
            _ => End { state: State::Done, exit_code: code, reason: None, code: None },
        })
    }

    /// The end of a worker whose agent or `setup` did not exit by itself.
    pub(super) fn interrupted(&self, ending: ChildEnding) -> End {
        let (cause, limit, code) = match ending {
            ChildEnding::TimedOut => ("timed out after", self.job.limits.timeout, WorkerCode::TimedOut),
            ChildEnding::Idle => ("no output and no change of files for", self.job.limits.idle, WorkerCode::Idle),
            ChildEnding::Stopped | ChildEnding::Interrupted | ChildEnding::Exited(_) => return End::stopped(),
        };
        let reason = format!("{cause} {}", humantime::format_duration(limit.unwrap_or_default()));
        End::new(State::Failed, TIMED_OUT_CODE, reason).with_code(code)
    }

    pub(super) fn with_last_line(&self, cause: String, from: u64) -> String {
        let said_something = self.log.metadata().is_ok_and(|log| log.len() > from);
        match files::tail(&self.log, 1).ok().filter(|line| said_something && !line.is_empty()) {
            Some(line) => format!("{cause}: {}", self.as_reason(&line)),
            None => cause,
        }
    }

    /// How the agent has summed up a run, or else the last line that it printed.
    pub(super) fn last_words(&self, run: &AgentRun) -> Option<String> {
        let has_printed = self.job.agent.output.show.is_empty()
            && self.job.visited.is_none()
            && self.log.metadata().is_ok_and(|log| log.len() > run.from);
        let words = if has_printed { files::tail(&self.log, 1).ok()? } else { run.summary.last_words.clone() };
        let words = Some(words.trim()).filter(|words| !words.is_empty())?;
        Some(self.as_note(words))
    }

    fn as_reason(&self, message: &str) -> String {
        text::shortened(self.secrets().mask(&strip_str(message).to_string()).trim(), MAX_MESSAGE_COLUMNS)
    }
}

/// A plain file that the agent wrote for boop. A link could lead out of its sandbox.
pub(super) fn read_note(record: &Record, name: &str) -> Option<String> {
    let mut bytes = Vec::new();
    files::open_plain(&record.worktree.path.join(name))?.take(MAX_NOTE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&text::unix_text(&bytes)).trim().to_owned())
}
