//! The flags and the output that `run`, `loop` and `task` share.

use std::num::NonZeroUsize;

use anstyle::Style;

use super::answer::{Answer, Exit};
use super::common::{self, AgentFlags, BaseFlags};
use super::land::LandFlags;
use super::output::{self, BAD, BOLD, BUSY, DIM, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use crate::call::Call;
use crate::config::Dollars;
use crate::error::Result;
use crate::land::LandCode;
use crate::present;
use crate::schedule::{RunOutcome, ScheduleOptions, TaskReport};
use crate::store::TaskState;
use crate::text;
use crate::worker::AgentOptions;

/// The flags of `run` and `loop`.
#[derive(clap::Args)]
pub(super) struct ScheduleFlags {
    /// Run at most N workers at a time; by default run.jobs
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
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
    pub(super) fn options(self, keeps_going: bool, dry_run: bool) -> Result<ScheduleOptions> {
        let land = self.landing.options();
        Ok(ScheduleOptions {
            jobs: self.jobs,
            max: self.max,
            max_cost: self.max_cost,
            into: common::parse_if_given(self.into)?,
            plan_first: self.plan_first,
            agent: AgentOptions { check: land.check.clone(), ..self.agent.options() },
            base: self.base.options(),
            land,
            keeps_going,
            dry_run,
        })
    }
}

fn style(task: &TaskReport) -> Style {
    match task.state {
        _ if task.changed => UNSURE,
        TaskState::Landed | TaskState::Done => GOOD,
        TaskState::Running => BUSY,
        TaskState::Pending | TaskState::Skipped | TaskState::Cancelled | TaskState::Draft => DIM,
        TaskState::Blocked | TaskState::Limited | TaskState::Stopped | TaskState::InReview | TaskState::Newer => UNSURE,
        TaskState::Failed | TaskState::Conflict | TaskState::VerifyFailed => BAD,
    }
}

pub(super) fn listing(outcome: &RunOutcome) -> Answer {
    Answer::new(outcome, table(outcome.tasks.iter(), |_| None))
}

/// Like [`listing`], with the total.
pub(super) fn whole_listing(outcome: &RunOutcome) -> Answer {
    let total = if outcome.tasks.is_empty() { String::new() } else { outcome.tally("landed") + "\n" };
    listing(outcome).with_more_text(&total)
}

pub(super) fn table<'a>(
    tasks: impl Iterator<Item = &'a TaskReport>,
    next_step: impl Fn(&TaskReport) -> Option<String>,
) -> String {
    let (tasks, mut headings) = (Vec::from_iter(tasks), vec!["TASK", "STATE", "TIME", "COST", "REASON"]);
    let has_machines = tasks.iter().any(|task| task.machine.is_some());
    headings.splice(2..2, has_machines.then_some("MACHINE"));
    let mut table = Table::with_headings(&headings);
    for task in tasks {
        let mut cells = vec![
            styled(BOLD, &task.id),
            styled(style(task), task.state),
            cell(present::seconds(task.total_seconds)),
            cell(present::cost(task.total_cost)),
            cell(present::first_line(task.reason.as_ref())),
        ];
        cells.splice(2..2, has_machines.then(|| cell(text::list(&task.machine))));
        table.row_with_details(cells, next_step(task).map(|step| output::indented(&step, "  ")).unwrap_or_default());
    }
    table.render()
}

pub(super) fn in_waves(mut outcome: RunOutcome) -> Answer {
    outcome.tasks.sort_by_key(|task| (task.wave, task.priority));
    Answer::new(&outcome, waves(&outcome.tasks))
}

/// The tasks in waves: each can start once those of earlier waves that it needs have landed.
pub(super) fn waves(tasks: &[TaskReport]) -> String {
    let mut tasks = Vec::from_iter(tasks);
    tasks.sort_by_key(|task| (task.wave, task.priority));
    let mut table = Table::with_headings(&["WAVE", "TASK", "STATE", "AFTER"]);
    for (index, task) in tasks.iter().enumerate() {
        let is_first = index == 0 || tasks[index - 1].wave != task.wave;
        let wave = if is_first { task.wave.to_string() } else { String::new() };
        table.row([cell(wave), styled(BOLD, &task.id), styled(style(task), task.state), cell(text::list(&task.needs))]);
    }
    table.render()
}

/// Where the tasks of a run came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TaskSource {
    Folder,
    Fleet,
    Tracker,
    Forge,
}

fn next_step(task: &TaskReport, source: TaskSource, options: &ScheduleOptions) -> Option<String> {
    if task.state == TaskState::Draft {
        let id = text::quote(&task.id);
        return Some(format!(
            "`git boop task show {id}` shows it; `task accept {id}` lets it run, and `task cancel` drops it"
        ));
    }
    if source == TaskSource::Fleet
        && let Some(step) = task.next_step_in_fleet()
    {
        return Some(step);
    }
    let (name, id) = (task.worktree.as_ref()?, text::quote(&task.id));
    let is_gathered = options.into.is_some() && options.land.proposes();
    let flags = if is_gathered { options.land.for_gathering().terms() } else { options.land.terms() }.flags();
    Some(match task.state {
        TaskState::Failed | TaskState::Blocked if source == TaskSource::Tracker => {
            format!(
                "`git boop logs {name}` shows what happened; `bd update {id} --status open` has the next loop try again"
            )
        }
        TaskState::Failed => format!("`git boop logs {name}` shows what happened; the next run starts {id} afresh"),
        TaskState::Blocked => format!("`git boop send {name} TEXT` answers {id}; then run again"),
        _ if let Some(hint) = &task.hint => format!("{id} is not at fault: {hint}; then run again"),
        _ if task.code == Some(LandCode::TargetBroken) => "make the target pass its check; then run again".to_owned(),
        // The queue has not judged it, and its reason says what to do.
        TaskState::Conflict if task.code.is_none() => return None,
        TaskState::Conflict | TaskState::VerifyFailed => {
            let is_fixable =
                matches!(task.code, Some(LandCode::Conflict | LandCode::CheckFailed | LandCode::CommitRejected));
            let or_fix = if is_fixable && options.land.fix_rounds == 0 { ", or run with --fix" } else { "" };
            format!("`git boop land {name}{flags} --verify-only` shows how to fix {id}; then run again{or_fix}")
        }
        TaskState::InReview if task.code == Some(LandCode::PullRequestClosed) => {
            format!("reopen it, or commit more in {name}; then run again")
        }
        TaskState::InReview if task.code.is_none_or(LandCode::is_from_forge) => return None,
        TaskState::InReview => format!(
            "`git boop land {name}{flags} --verify-only` shows what {id} changes; land it with --approve, then run again"
        ),
        _ => return None,
    })
}

/// The short form of `report`: what needs a person first, each with its next command.
pub(super) fn summary(call: &Call, outcome: RunOutcome, source: TaskSource, options: &ScheduleOptions) -> Answer {
    let tasks = &outcome.tasks;
    let lands = matches!(source, TaskSource::Folder | TaskSource::Fleet)
        || tasks.iter().any(|task| matches!(task.state, TaskState::Landed | TaskState::InReview));
    let verb = if lands { "landed" } else { "done" };
    let total = if tasks.is_empty() { "no task is ready\n".to_owned() } else { outcome.tally(verb) + "\n" };

    let running: Vec<_> = tasks
        .iter()
        .filter(|task| task.state == TaskState::Running)
        .filter_map(|task| task.worktree.as_ref())
        .map(text::quote)
        .collect();
    if outcome.was_interrupted {
        let workers = if running.is_empty() {
            String::new()
        } else {
            format!("; its workers go on, and `git boop stop {}` ends them", running.join(" "))
        };
        call.reporter.warn(format!("interrupted: run the same command again to continue{workers}"));
    } else if let Some(why) = outcome.halt.as_ref().filter(|_| outcome.failure.is_none()) {
        call.reporter
            .progress(format!("no more tasks were started, because {why}; run the same command again to continue"));
    }
    if lands && tasks.iter().any(|task| task.state == TaskState::Landed) {
        call.reporter.hint("`git boop report` has the commits, the sizes and each agent's last words");
    }
    if !outcome.was_interrupted && tasks.iter().any(|task| task.state == TaskState::InReview && task.code.is_none()) {
        let flag = if matches!(source, TaskSource::Folder | TaskSource::Fleet) { "--watch" } else { "--poll" };
        call.reporter
            .hint(format!("run this again when pull requests have been merged, or add {flag} to wait for them"));
    }
    let mut in_order = Vec::from_iter(tasks);
    in_order.sort_by_key(|task| {
        (
            task.state.satisfies() && !task.changed,
            matches!(task.state, TaskState::Pending | TaskState::Skipped | TaskState::Draft),
        )
    });
    let text = table(in_order.into_iter(), |task| next_step(task, source, options)) + &total;
    let text = text
        + &outcome
            .pull_request
            .iter()
            .map(|pull| format!("{}: {}\n", pull.summary(), text::printable(&pull.url)))
            .collect::<String>();
    let exit = match (outcome.was_interrupted, outcome.needs_a_person()) {
        (true, _) => Exit::Interrupted,
        (false, true) => Exit::NeedsPerson,
        (false, false) => Exit::Done,
    };
    Answer::new(&outcome, text).exiting(exit).with_errors(outcome.failure)
}
