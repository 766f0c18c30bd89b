//! `spawn`, `send` and `stop` for a lead agent, which may start only so much.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use super::open::open;
use super::spawn::SpawnReport;
use super::workers::{self, SendReport, StopRequest, WorkersReport};
use super::worktree_report::Worktrees;
use crate::branch::base::BaseOptions;
use crate::branch::resolve;
use crate::call::Call;
use crate::config::Dollars;
use crate::config::agent::Capability;
use crate::error::{Kind, Result, bail};
use crate::spawn::allowance::Allowance;
use crate::spawn::{self, SpawnRequest, Spawned};
use crate::store::{Name, Record};
use crate::worker::send::Delivery;
use crate::worker::{self, AgentOptions, choose};
use crate::workspace::Workspace;

/// The arguments of the tool `spawn`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LeadSpawn {
    /// For the worktree: letters, digits and dashes, such as fix-login.
    name: String,
    /// All that the worker is told, in Markdown: a title, the goal, the context, and how to tell that it is done.
    task: String,
    /// In place of the configured agent.
    agent: Option<String>,
    model: Option<String>,
    /// The most that it may cost, in US dollars. It cannot be more than agent.budget.
    budget: Option<Dollars>,
    /// The worktrees whose workers go first, and whose work it builds on.
    #[serde(default)]
    after: Vec<String>,
    /// The branch to start from and land on, in place of the usual one.
    base: Option<String>,
}

/// The arguments of the tool `send`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LeadSend {
    /// The worktree.
    name: String,
    text: String,
    /// Interrupt its present turn.
    #[serde(default)]
    now: bool,
}

fn enforces_budget(workspace: &Workspace, agent: &str) -> Result<bool> {
    Ok(choose::find_agent(&workspace.config, agent)?.understands(Capability::Budget))
}

pub(crate) fn spawn(
    call: &Call,
    LeadSpawn { name, task, agent, model, budget, after, base }: LeadSpawn,
) -> Result<SpawnReport> {
    let (workspace, name) = (open(call)?, name.parse::<Name>()?);
    let config = &workspace.config;
    let Some(chosen) = agent.as_deref().or(config.agent.chosen.as_deref()).filter(|agent| !agent.is_empty()) else {
        let hint = format!("give `agent`; these are installed: {}", choose::installed_agents(&workspace).join(", "));
        bail!(Kind::Refused.because("no agent is configured").hint(hint));
    };
    // That would run any command, past the lead's own permissions.
    if config.runs_scripts(chosen) && config.agent.chosen.as_deref() != Some(chosen) {
        bail!(Kind::Refused.because(format!("{chosen} runs a task as a script, so only a person may choose it")));
    }
    if !after.is_empty() && base.is_some() {
        bail!(Kind::Usage.because("`after` and `base` exclude each other").hint("leave out `base`"));
    }
    let most = config.agent.budget.map_or(f64::INFINITY, |most| most.0);
    if budget.is_some_and(|budget| budget.0 > most) {
        bail!(
            Kind::Refused.because(format!("a task may cost ${most:.2} at most (agent.budget)")).hint("split the task")
        );
    }
    let allowance = Allowance::take(&workspace)?;
    allowance.require_free_slot()?;
    let by_default = enforces_budget(&workspace, chosen)?.then(|| Dollars(most.min(allowance.budget_left())));
    let budget = budget.or(by_default);
    allowance.require_budget(budget.map(|budget| budget.0))?;
    let request = SpawnRequest {
        specs: vec![name.to_string()],
        inline_task: Some(task),
        issue: None,
        agent: AgentOptions { agent, model, budget, ..AgentOptions::default() },
        base: BaseOptions { branch: base, ..BaseOptions::default() },
        after,
        count: NonZeroUsize::MIN,
        plan_first: false,
        jobs: None,
        wait: false,
        dry_run: false,
    };
    let earlier = workspace.store.find(&name)?.filter(|record| record.task.is_some()).map(|it| it.worker.started);
    let Spawned { records, failures } = spawn::spawn(&workspace, &request)?;
    match records.first() {
        Some(record) if earlier == Some(record.worker.started) => {
            call.reporter.warn(format!("nothing was started: {name} has been given this task before"))
        }
        Some(record) => allowance.note_start(record, 0.0)?,
        None => {}
    }
    Ok(SpawnReport { batch: WorkersReport { workers: Worktrees::from_iter(records), wait: None }, failures })
}

/// A person's terminal may run a shell, or an agent with that person's permissions.
fn unattended(workspace: &Workspace, word: &str) -> Result<Record> {
    let record = workspace.store.get(&resolve::name(workspace, word)?)?;
    let record = worker::observe(&workspace.repo, &workspace.store, record)?;
    if record.worker.live_terminal().is_some() {
        bail!(
            Kind::Refused.because(format!("{} is an interactive session, which only its person uses", record.name()))
        );
    }
    Ok(record)
}

/// A message that interrupts a worker, or comes after its end, starts its agent again, and counts as a start.
pub(crate) fn send(call: &Call, LeadSend { name, text, now }: LeadSend) -> Result<SendReport> {
    let workspace = open(call)?;
    let mut before = unattended(&workspace, &name)?;
    if !before.worker.state.is_live() {
        // A hook or a landing may take minutes, and other leads wait for whoever has the allowance.
        workspace.store.worker_lock(before.name()).wait_until_free()?;
        drop(workspace.store.claim(before.name())?);
        before = unattended(&workspace, &name)?;
    }
    let (worker, config) = (&before.worker, &workspace.config);
    let (agent, cost) = (worker.agent.as_deref().or(config.agent.chosen.as_deref()), worker.cost.unwrap_or(0.0));
    let allowance = (now || !worker.state.is_live()).then(|| Allowance::take(&workspace)).transpose()?;
    if let Some((allowance, agent)) = allowance.as_ref().zip(agent) {
        if !worker.state.is_live() {
            allowance.require_free_slot()?;
        }
        let budget = worker.budget.or(config.agent.budget.map(|budget| budget.0));
        allowance.require_budget(if enforces_budget(&workspace, agent)? {
            budget.map(|it| it - cost)
        } else {
            None
        })?;
    }
    let (record, delivery) = worker::send::send(&workspace, before.name(), &text, now, false)?;
    if matches!(delivery, Delivery::Resumed | Delivery::Interrupted) {
        allowance.map_or_else(|| Allowance::take(&workspace), Ok)?.note_start(&record, cost)?;
    }
    Ok(SendReport { workers: Worktrees::from_iter([record]), delivery })
}

pub(crate) fn stop(call: &Call, names: Vec<String>) -> Result<Worktrees> {
    // To the verb, no name means every worker.
    if names.is_empty() {
        bail!(Kind::Usage.because("`names` is empty").hint("name each worker to end"));
    }
    let workspace = open(call)?;
    names.iter().try_for_each(|name| unattended(&workspace, name).map(drop))?;
    workers::stop(call, &StopRequest { names, dry_run: false })
}
