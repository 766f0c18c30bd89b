//! The flags and the output that `run`, `loop` and `task` share.

use std::num::NonZeroUsize;

use anstyle::Style;
use serde_json::json;

use super::common::{AgentFlags, BaseFlags};
use super::land::LandFlags;
use super::output::{self, Answer, BAD, BOLD, BUSY, DIM, Exit, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use super::worktrees;
use crate::config::{Dollars, Flags};
use crate::error::Result;
use crate::schedule::{Options, Report, TaskReport, TaskState};
use crate::{notice, text};

#[derive(clap::Args)]
pub(super) struct ScheduleFlags {
    /// Run at most N workers at a time; by default run.jobs
    #[arg(short, long, value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
    /// Start at most N tasks
    #[arg(long, value_name = "N")]
    max: Option<usize>,
    /// Start no more tasks once this run has cost so many US dollars
    #[arg(long, value_name = "USD")]
    max_cost: Option<Dollars>,
    /// Gather the work on this branch, made if need be; later runs go on with it
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Have the agent write a short plan before each task
    #[arg(long)]
    plan_first: bool,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    base: BaseFlags,
    #[command(flatten)]
    landing: LandFlags,
}

impl ScheduleFlags {
    pub(super) fn as_settings(&self) -> Flags {
        let jobs = self.jobs.map(|jobs| i64::try_from(jobs.get()).unwrap_or(i64::MAX));
        self.landing.add_to(self.base.add_to(self.agent.add_to(Flags::default().with("run.jobs", jobs))))
    }

    pub(super) fn options(&self, keeps_going: bool, dry_run: bool) -> Result<Options> {
        Ok(Options {
            max: self.max,
            max_cost: self.max_cost,
            into: self.into.as_deref().map(str::parse).transpose()?,
            network: self.base.network(dry_run),
            plan_first: self.plan_first,
            push: self.landing.push,
            fix_rounds: self.landing.fix.unwrap_or(0),
            keeps_going,
            dry_run,
        })
    }
}

fn style(line: &TaskReport) -> Style {
    match line.state {
        _ if line.changed => UNSURE,
        TaskState::Landed | TaskState::Done => GOOD,
        TaskState::Running => BUSY,
        TaskState::Pending | TaskState::Skipped | TaskState::Cancelled => DIM,
        TaskState::Blocked | TaskState::Limited | TaskState::Stopped | TaskState::Newer => UNSURE,
        TaskState::Failed | TaskState::Conflict | TaskState::VerifyFailed => BAD,
    }
}

pub(super) fn listing(lines: &[TaskReport]) -> Answer {
    let mut table = Table::default();
    for line in lines {
        let time =
            line.seconds.map(|seconds| output::span(jiff::SignedDuration::from_secs(seconds))).unwrap_or_default();
        table.row([
            styled(BOLD, &line.id),
            styled(style(line), line.state),
            cell(time),
            cell(worktrees::cost(line.cost)),
            cell(worktrees::first_line(line.reason.as_ref())),
        ]);
    }
    Answer::new(json!({ "tasks": lines }), table.render())
}

/// The tasks in waves: each can start once those of earlier waves that it needs have landed.
pub(super) fn order(mut lines: Vec<TaskReport>) -> Answer {
    lines.sort_by_key(|line| (line.wave, line.priority));
    let mut table = Table::with_headings(&["WAVE", "TASK", "STATE", "AFTER"]);
    for (index, line) in lines.iter().enumerate() {
        let is_first = index == 0 || lines[index - 1].wave != line.wave;
        let wave = if is_first { line.wave.to_string() } else { String::new() };
        table.row([cell(wave), styled(BOLD, &line.id), styled(style(line), line.state), cell(text::list(&line.needs))]);
    }
    Answer::new(json!({ "tasks": lines }), table.render())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    TaskFolder,
    Tracker,
}

fn next_step(line: &TaskReport, source: Source) -> Option<String> {
    let (name, id) = (line.worktree.as_ref()?, text::quote(&line.id));
    Some(match line.state {
        TaskState::Failed | TaskState::Blocked if source == Source::Tracker => {
            format!(
                "`git boop logs {name}` shows what happened; `bd update {id} --status open` has the next loop try again"
            )
        }
        TaskState::Failed => format!("`git boop logs {name}` shows what happened; the next run starts {id} afresh"),
        TaskState::Blocked => format!("`git boop resume {name} -m TEXT` answers {id}; then run again"),
        TaskState::Conflict | TaskState::VerifyFailed => {
            format!("`git boop land {name} --verify-only` shows how to mend {id}; then run again, or run with --fix")
        }
        _ => return None,
    })
}

pub(super) fn summary(report: Report, source: Source) -> Answer {
    let lines = &report.lines;
    let wanted = lines.iter().filter(|line| line.state != TaskState::Cancelled).count();
    let finished = lines.iter().filter(|line| line.state.is_success()).count();
    let cost = lines
        .iter()
        .filter_map(|line| line.cost)
        .reduce(|sum, cost| sum + cost)
        .map(|cost| format!(", for ${cost:.2}"))
        .unwrap_or_default();
    let lands = source == Source::TaskFolder || lines.iter().any(|line| line.state == TaskState::Landed);
    let verb = if lands { "landed" } else { "done" };
    let mut answer = listing(lines);
    answer.text += &if lines.is_empty() {
        "no task is ready\n".to_owned()
    } else {
        format!("{finished} of {wanted} {verb}{cost}\n")
    };

    let running: Vec<_> = lines
        .iter()
        .filter(|line| line.state == TaskState::Running)
        .filter_map(|line| line.worktree.as_ref())
        .map(text::quote)
        .collect();
    if report.was_interrupted {
        let workers = if running.is_empty() {
            String::new()
        } else {
            format!("; its workers go on, and `git boop stop {}` ends them", running.join(" "))
        };
        notice::warn(format!("interrupted: run the same command again to continue{workers}"));
    } else if let Some(why) = report.halted.as_ref().filter(|_| report.failure.is_none()) {
        notice::progress(format!("no more tasks were started, because {why}; run the same command again to continue"));
    }
    // One example for each way of being held up.
    let mut shown = Vec::new();
    for (state, step) in lines.iter().filter_map(|line| Some((line.state, next_step(line, source)?))) {
        if !shown.contains(&state) {
            shown.push(state);
            notice::hint(step);
        }
    }
    answer.exit = match (report.was_interrupted, finished == wanted && !lines.iter().any(|line| line.changed)) {
        (true, _) => Exit::Interrupted,
        (false, true) => Exit::Done,
        (false, false) => Exit::NeedsPerson,
    };
    Answer { errors: Vec::from_iter(report.failure), ..answer }
}
