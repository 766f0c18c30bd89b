//! The tools of a lead agent. They have no argument that forces, purges, trusts or approves, or that changes the check.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bounds::{self, Paged, TextPage, Window};
use super::tool::{Effect, Tool};
use crate::call::Call;
use crate::cleanup::CleanupRequest;
use crate::error::{Error, Kind, Result, bail};
use crate::land::{LandMode, LandOptions, LandRequest, Selection};
use crate::review::report::Report;
use crate::verbs::cleanup::{self, Measure};
use crate::verbs::diff::{self, DiffRequest};
use crate::verbs::land::{self, LandAndCleanRequest, LandReport};
use crate::verbs::logs::{self, LogsRequest};
use crate::verbs::status::{self, StatusReport, StatusRequest};
use crate::verbs::workers::{self, WaitOutcome, WaitRequest};
use crate::verbs::worktree_report::Worktrees;
use crate::verbs::{lead, review};
use crate::worker::wait::Until;

/// Under the minute after which many clients give up.
const WAIT_SECONDS: u64 = 50;
const REPORT_HOURS: u32 = 24;
const TIMELINE_ENTRIES: usize = 20;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::that_may_partly_fail(
            "spawn",
            Effect::Adds,
            "Give one task a worktree, a branch and a worker of its own. It returns once the worker has started.",
            |call, arguments| {
                let mut report = lead::spawn(call, arguments)?;
                let failure = report.failures.pop();
                Ok((report, failure))
            },
        ),
        Tool::new(
            "status",
            Effect::Reads,
            "Each worktree's worker, the size of its work, the conflicts that it would meet, and whether it needs attention.",
            status,
        ),
        Tool::new("wait", Effect::Reads, "Wait for workers to end. If it times out, they go on; call it again.", wait),
        Tool::new(
            "logs",
            Effect::Reads,
            "What a worker has said and done, and the queue's verdicts. By default the last page.",
            logs,
        ),
        Tool::new("diff", Effect::Reads, "A worktree's whole work, uncommitted and untracked files included.", diff),
        Tool::new(
            "send",
            Effect::Adds,
            "Give a worker a message, such as an answer or a failure to fix. One that has ended is started again.",
            lead::send,
        ),
        Tool::new("stop", Effect::Changes, "End workers. Their work stays, and `send` starts one again.", stop),
        Tool::that_may_partly_fail(
            "land",
            Effect::Changes,
            "Merge finished work, run the project's check on the result, and move the target only if that passes. \
             Read each result's `outcome`: work that conflicts or fails stays where it is.",
            land,
        ),
        Tool::new(
            "cleanup",
            Effect::Changes,
            "Move the worktrees and branches whose work has landed to the trash. Any other is kept.",
            |call, Cleanup { names, dry_run }| {
                cleanup::cleanup(call, &CleanupRequest { dry_run, ..CleanupRequest::of(names) }, Measure::Nothing)
            },
        ),
        Tool::new(
            "report",
            Effect::Reads,
            "What needs a person, what has landed, what it cost, and how the plans have changed.",
            report,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Status {
    /// Worktrees. By default all.
    #[serde(default)]
    names: Vec<String>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

fn status(call: &Call, Status { names, offset }: Status) -> Result<Paged<StatusReport>> {
    let mut report = status::status(call, &StatusRequest { names, check: None })?;
    Ok(Paged { next_offset: bounds::page(&mut report.worktrees, offset), report })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// Worktrees. By default all that have had a worker.
    #[serde(default)]
    names: Vec<String>,
    /// Return as soon as one of them has ended.
    #[serde(default)]
    any: bool,
    /// How long to wait. The default is 50.
    seconds: Option<u32>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

#[derive(Serialize, JsonSchema)]
struct Waited {
    #[serde(flatten)]
    workers: Worktrees,
    timed_out: bool,
}

fn wait(call: &Call, Wait { names, any, seconds, offset }: Wait) -> Result<Paged<Waited>> {
    let timeout = Some(Duration::from_secs(seconds.map_or(WAIT_SECONDS, u64::from)));
    let mut ended =
        workers::wait(call, &WaitRequest { names, until: if any { Until::Any } else { Until::All }, timeout })?;
    let next_offset = bounds::page(&mut ended.workers.worktrees, offset);
    Ok(Paged {
        report: Waited { workers: ended.workers, timed_out: ended.wait == Some(WaitOutcome::TimedOut) },
        next_offset,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Logs {
    /// The worktree, which may be in the trash.
    name: String,
    /// Where to start, in bytes. 0 is the beginning.
    offset: Option<usize>,
}

fn logs(call: &Call, Logs { name, offset }: Logs) -> Result<TextPage> {
    let mut window = Window::at(offset);
    logs::logs(call, &LogsRequest { name, follow: false, raw: false }, Some(&mut window))?;
    window.into_page()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Diff {
    /// The worktree.
    name: String,
    /// Another worktree, to see the difference between the two.
    other: Option<String>,
    /// Only these files or folders.
    #[serde(default)]
    paths: Vec<String>,
    /// Only the names of the files, and how much of each has changed.
    #[serde(default)]
    stat: bool,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

fn diff(call: &Call, Diff { name, other, paths, stat, offset }: Diff) -> Result<TextPage> {
    let options =
        ["--no-color", "--no-ext-diff"].into_iter().chain(stat.then_some("--stat=200")).map(Into::into).collect();
    let (words, paths) = ([name].into_iter().chain(other).collect(), paths.into_iter().map(Into::into).collect());
    Window::page_of(&diff::report(call, &DiffRequest { words, options, paths })?.into_output(), offset)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Stop {
    /// Worktrees.
    names: Vec<String>,
}

fn stop(call: &Call, Stop { names }: Stop) -> Result<Worktrees> {
    lead::stop(call, names)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Land {
    /// Worktrees or branches, in the order in which they land.
    #[serde(default)]
    names: Vec<String>,
    /// In place of `names`: every worktree whose worker is done.
    #[serde(default)]
    all: bool,
    /// First commit what a worker has left uncommitted.
    #[serde(default)]
    commit: bool,
    /// Then move what has landed to the trash.
    #[serde(default)]
    cleanup: bool,
    /// Merge and check, and move nothing.
    #[serde(default)]
    verify_only: bool,
}

fn land(call: &Call, Land { names, all, commit, cleanup, verify_only }: Land) -> Result<(LandReport, Option<Error>)> {
    if all != names.is_empty() {
        bail!(Kind::Usage.because("it takes either `names` or `all`").hint("`status` lists the worktrees"));
    }
    let (selection, mode) = (
        if all { Selection::All } else { Selection::Named(names) },
        if verify_only { LandMode::MergeAndCheck } else { LandMode::Land },
    );
    let land = LandRequest { commit, mode, ..LandRequest::new(selection, LandOptions::default()) };
    let request =
        LandAndCleanRequest { land, cleanup: cleanup.then_some(Measure::Nothing), can_leave: false, wait: false };
    let mut report = land::land(call, &request)?;
    let failure = report.results.failure.take().or(report.cleanup_failure.take());
    Ok((report, failure))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Cleanup {
    /// Worktrees. By default all.
    #[serde(default)]
    names: Vec<String>,
    /// Say what would go, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Since {
    /// How far to look back. The default is 24.
    hours: Option<u32>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

fn report(call: &Call, Since { hours, offset }: Since) -> Result<Paged<Report>> {
    let mut report = review::report(call, Duration::from_secs(3600 * u64::from(hours.unwrap_or(REPORT_HOURS))))?;
    let shown = if offset == 0 { TIMELINE_ENTRIES } else { 0 };
    report.timeline.drain(..report.timeline.len().saturating_sub(shown));
    Ok(Paged { next_offset: bounds::page(&mut report.items, offset), report })
}
