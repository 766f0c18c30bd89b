//! `logs`.

use std::collections::VecDeque;
use std::io::Write;

use schemars::JsonSchema;
use serde::Serialize;

use super::follow::follow;
use super::open::open_despite_settings;
use crate::call::Call;
use crate::error::{Context, Result};
use crate::land::Outcome;
use crate::land::queue_history::{self, PastVerdict, QueueEvent};
use crate::review::attempts::{self, Attempt};
use crate::store::Name;
use crate::text::{self, ShownPath};
use crate::worker::inbox;
use crate::worker::output::{self, Transcript};
use crate::workspace::Workspace;
use crate::worktree::secrets::Secrets;

/// Which log to read, and how.
pub(crate) struct LogsRequest {
    pub(crate) name: String,
    /// Go on until the worker ends.
    pub(crate) follow: bool,
    /// The agent's own bytes in the last attempt, not a readable transcript of all.
    pub(crate) raw: bool,
}

/// Where a worktree's log is. It may be larger than memory, so no report holds it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct LogsReport {
    name: Name,
    /// Null until a worker has run there.
    log: Option<ShownPath>,
    /// The logs of the attempts at its task before this one, oldest first.
    earlier: Vec<ShownPath>,
}

/// Finds the logs, and writes them to `out` if there is one.
pub(crate) fn logs(call: &Call, request: &LogsRequest, out: Option<&mut dyn Write>) -> Result<LogsReport> {
    let workspace = open_despite_settings(call)?;
    let all = attempts::find(&workspace, &request.name)?;
    let (last, earlier) = all.split_last().context("it has just been removed")?;
    let log_of = |attempt: &Attempt| Some(attempt.record_dir.log()).filter(|log| log.exists()).map(ShownPath);
    let report = LogsReport {
        name: last.record.name().clone(),
        log: log_of(last),
        earlier: earlier.iter().filter_map(log_of).collect(),
    };
    let Some(out) = out else { return Ok(report) };
    if report.log.is_none() {
        call.reporter.progress(format!("no worker has run in {} yet", report.name));
    }
    let lock = workspace.store.worker_lock(&report.name);
    let may_grow = |attempt: &Attempt| Ok(request.follow && !attempt.is_removed && lock.is_held()?);
    if request.raw {
        follow(&last.record_dir.log(), 0, &call.cancel, || may_grow(last), out, |line, out| out.write_all(line))?;
        return Ok(report);
    }
    for (number, attempt) in (1..).zip(&all) {
        if all.len() > 1 {
            writeln!(out, "boop: attempt {number} of {}, on {}", all.len(), text::printable(&attempt.record.branch))?;
        }
        write_transcript(&workspace, attempt, 0, || may_grow(attempt), out)?;
    }
    out.flush()?;
    Ok(report)
}

/// The transcript of the end of a worktree's log.
pub(super) fn recent(workspace: &Workspace, name: &Name) -> Result<String> {
    const BYTES: u64 = 1 << 20;
    let (attempt, mut shown) = (attempts::find(workspace, name.as_str())?.pop().context("it is gone")?, Vec::new());
    let from = attempt.record_dir.log().metadata().map_or(0, |log| log.len().saturating_sub(BYTES));
    write_transcript(workspace, &attempt, from, || Ok(false), &mut shown)?;
    Ok(String::from_utf8(shown)?)
}

/// With each verdict of the queue at its place, and at the end the messages that still wait.
fn write_transcript(
    workspace: &Workspace,
    attempt: &Attempt,
    from: u64,
    may_grow: impl Fn() -> Result<bool>,
    out: &mut dyn Write,
) -> Result<()> {
    let (record_dir, reporter) = (&attempt.record_dir, &workspace.reporter);
    let secrets = Secrets::with_record_in(
        record_dir,
        &workspace.repo,
        &attempt.record.worktree,
        &workspace.config.agent.pass_env,
    );
    let (rules, mut read) = (output::rules_at(record_dir, reporter)?, from);
    let mut transcript = Transcript::new(&rules, &secrets);
    let mut verdicts: VecDeque<_> = queue_history::read(record_dir)
        .into_iter()
        .filter_map(QueueEvent::verdict)
        .filter(|it| it.log_bytes >= from)
        .collect();
    follow(&record_dir.log(), from, &workspace.cancel, may_grow, out, |line, out| {
        while let Some(verdict) = verdicts.pop_front_if(|verdict| verdict.log_bytes <= read) {
            out.write_all((transcript.finish() + &describe(&verdict)).as_bytes())?;
        }
        let is_cut = from > 0 && read == from;
        read += line.len() as u64;
        if is_cut { Ok(()) } else { out.write_all(transcript.take(line).as_bytes()) }
    })?;
    let mut rest = transcript.finish();
    rest.extend(verdicts.iter().map(describe));
    if attempt.record.worker.live_terminal().is_some() {
        rest += &transcript.take(&std::fs::read(record_dir.screen()).unwrap_or_default());
    }
    for message in inbox::waiting(record_dir, reporter)? {
        rest.extend(
            secrets
                .mask(&message.text)
                .lines()
                .map(|line| format!("boop: unread message: {}\n", text::printable(line))),
        );
    }
    Ok(out.write_all(rest.as_bytes())?)
}

pub(super) fn describe(
    PastVerdict { outcome, target, commit, reason, is_checked, flaky, check, .. }: &PastVerdict,
) -> String {
    let commit = commit.map(|commit| format!(" as {}", commit.short())).unwrap_or_default();
    let mut text = match (outcome, is_checked, flaky) {
        (Outcome::Landed | Outcome::WouldLand | Outcome::Proposed, false, _) => {
            format!("boop: {outcome} on {target}{commit}, with no check\n")
        }
        (Outcome::Landed | Outcome::WouldLand | Outcome::Proposed, true, false) => {
            format!("boop: the check passed; {outcome} on {target}{commit}\n")
        }
        (Outcome::Landed | Outcome::WouldLand | Outcome::Proposed, true, true) => {
            format!("boop: the check was flaky; {outcome} on {target}{commit}\n")
        }
        _ => format!("boop: {outcome}: {}\n", reason.as_deref().unwrap_or_default()),
    };
    if let Some(check) = check {
        text.extend(check.tail.lines().map(|line| format!("  | {line}\n")));
        text += &format!("  the whole output is in {}\n", check.log);
    }
    text::printable_lines(&text)
}
