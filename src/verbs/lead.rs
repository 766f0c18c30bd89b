//! `spawn` and `send` for a lead agent, which may start only so much.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use super::open::open;
use super::spawn::SpawnReport;
use super::workers::{SendReport, WorkersReport};
use super::worktree_report::Worktrees;
use crate::branch::base::BaseOptions;
use crate::branch::resolve;
use crate::call::Call;
use crate::config::Dollars;
use crate::config::agent::Capability;
use crate::error::{Kind, Result, bail};
use crate::spawn::allowance::Allowance;
use crate::spawn::{self, SpawnRequest, Spawned};
use crate::store::Name;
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
    let by_default = enforces_budget(&workspace, chosen)?.then(|| Dollars(most.min(allowance.budget_left(None))));
    let budget = budget.or(by_default);
    allowance.require_budget(budget.map(|budget| budget.0), None)?;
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
    let Spawned { records, failures } = spawn::spawn(&workspace, &request)?;
    if let Some(record) = records.first() {
        allowance.note_start(record, 0.0)?;
    }
    Ok(SpawnReport { batch: WorkersReport { workers: Worktrees::from_iter(records), wait: None }, failures })
}

/// A message to a worker that has ended starts it again, and counts as a start.
pub(crate) fn send(call: &Call, LeadSend { name, text, now }: LeadSend) -> Result<SendReport> {
    let workspace = open(call)?;
    let (allowance, name) = (Allowance::take(&workspace)?, resolve::name(&workspace, &name)?);
    let before = worker::observe(&workspace.repo, &workspace.store, workspace.store.get(&name)?)?;
    let (worker, config) = (&before.worker, &workspace.config);
    let (agent, cost) = (worker.agent.as_deref().or(config.agent.chosen.as_deref()), worker.cost.unwrap_or(0.0));
    // A person's terminal may run a shell, or an agent with that person's permissions.
    if worker.live_terminal().is_some() {
        bail!(Kind::Refused.because(format!("{name} is an interactive session, which only its person types in")));
    }
    if let Some(agent) = agent.filter(|_| !worker.state.is_live()) {
        allowance.require_free_slot()?;
        let budget = worker.budget.or(config.agent.budget.map(|budget| budget.0));
        let wanted = if enforces_budget(&workspace, agent)? { budget.map(|budget| budget - cost) } else { None };
        allowance.require_budget(wanted, Some(&before))?;
    }
    let (record, delivery) = worker::send::send(&workspace, &name, &text, now, false)?;
    if delivery == worker::send::Delivery::Resumed {
        allowance.note_start(&record, cost)?;
    }
    Ok(SendReport { workers: Worktrees::from_iter([record]), delivery })
}
