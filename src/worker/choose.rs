//! Turning the configuration into a job.

use std::path::PathBuf;
use std::time::Duration;

use super::enforceable;
use super::job::{Job, Limits, Planning};
use super::options::{AgentOptions, Shown};
use super::rights::Rights;
use crate::config::agent::{Agent, Capability};
use crate::config::{self, Config, Hook, Origin};
use crate::console::tmux;
use crate::error::{Kind, Result, bail};
use crate::store::Phase;
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::runner::{self, Runner};

/// Tells a nested boop which agent the inherited `BOOP_MODEL` was meant for.
pub(super) const MODEL_AGENT: &str = "BOOP_MODEL_AGENT";

/// What a task, or an earlier run of it, has settled.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct TaskChoices<'a> {
    pub(crate) agent: Option<&'a str>,
    pub(crate) model: Option<&'a str>,
    pub(crate) budget: Option<f64>,
    pub(crate) phase: Phase,
    pub(crate) plan_first: bool,
    /// It is a session of `design`, which only reads the code, and writes through its tools.
    pub(crate) is_design: bool,
}

/// The job for the configured agent, if there is one.
pub(crate) fn job(workspace: &Workspace, options: &AgentOptions, choices: TaskChoices) -> Result<Option<Job>> {
    let config = &workspace.config;
    options.require_trust(config)?;
    let Some(name) = choices.agent.or(options.agent_or_configured(config)).filter(|name| !name.is_empty()) else {
        return Ok(None);
    };
    let mut agent = find_agent(config, name)?.clone();
    if let Some(terminal) = &options.terminal {
        if choices.plan_first {
            bail!(Kind::Usage.because("an interactive agent gets no planning run").hint("ask it for a plan yourself"));
        }
        if terminal.shown == Shown::InTmux {
            tmux::require_installed()?;
        }
        agent = agent.on_a_terminal();
    }
    let agent = &agent;
    // The configured limits are for workers that nobody watches.
    let is_unattended = options.terminal.is_none();
    let runner = Runner::for_agents(workspace)?;
    if runner.runs_local_programs() {
        require_installed(workspace, name, &agent.command[0])?;
    }
    runner.require_in_image(&agent.command[0])?;

    let limits = |phase: Phase, budget: Option<f64>, timeout, max_turns| Limits {
        model: model(config, options, name, agent, choices.model, phase),
        budget: budget.filter(|_| agent.understands(Capability::Budget)),
        timeout,
        max_turns,
        idle: options.idle.or(config.agent.idle.filter(|_| is_unattended)).filter(|idle| !idle.is_zero()),
    };
    let configured = config.agent.budget.map(|budget| budget.0);
    let budget = options.budget.map(|budget| budget.0).or(choices.budget).or(configured);
    let plan = choices.plan_first.then(|| {
        let plan_budget = config.plan.budget.map(|plan_budget| plan_budget.0.min(budget.unwrap_or(plan_budget.0)));
        let limits = limits(Phase::Plan, plan_budget, Some(config.plan.timeout), config.plan.max_turns);
        Planning { limits, prompt: None }
    });
    let timeout = options.timeout.or(config.agent.timeout.filter(|_| is_unattended));
    let max_turns = options.max_turns.or(config.agent.max_turns.filter(|_| is_unattended));
    let (mut rights, mut hooks) = (Rights::new(config, options), config.hooks.clone());
    if choices.is_design {
        hooks = hooks.without_setup();
        // In a sandbox, `all` may be the only way for an agent to start.
        let stays = !agent.understands(Capability::ReadOnly) || (rights.all && !matches!(runner, Runner::Process));
        rights = if stays { rights } else { rights.read_only() };
    }
    let has_setup = hooks.line(Hook::Setup).is_some();
    let mcp_server = find_mcp_server(workspace, name, agent, &runner);
    // A script starts `git boop mcp` itself.
    if let Some(why) = mcp_server.as_ref().err().filter(|_| choices.is_design && !agent.runs_scripts()) {
        let hint = "`git boop run DIR --from-spec FILE` writes tasks without them";
        bail!(Kind::Refused.because(format!("`design` needs boop's tools, but {why}")).hint(hint));
    }
    let job = Job {
        agent_name: name.to_owned(),
        agent: agent.clone(),
        runner,
        setup_runner: if has_setup { Runner::for_shell_lines(workspace)? } else { Runner::Process },
        pass_env: config.agent.pass_env.clone(),
        rights,
        hooks,
        mcp_server: mcp_server.ok(),
        preamble: if agent.preamble && !choices.is_design { config.agent.preamble.clone() } else { String::new() },
        brief: None,
        limits: limits(choices.phase, budget, timeout, max_turns),
        on_limit: options.on_limit.unwrap_or(config.agent.on_limit),
        checkpoint: if choices.is_design { Duration::ZERO } else { config.agent.checkpoint },
        is_new_worktree: false,
        phase: choices.phase,
        plan,
        queue: None,
        session: None,
        message: None,
        is_watched: choices.phase == Phase::Fix,
        terminal: options.terminal.clone(),
        visited: None,
    };
    enforceable::require(workspace, options, &job)?;
    Ok(Some(job))
}

/// The program that serves a worker's tools, or why there is none.
fn find_mcp_server(workspace: &Workspace, name: &str, agent: &Agent, runner: &Runner) -> Result<PathBuf, String> {
    if !agent.takes_mcp() {
        return Err(format!("{name} cannot be given an MCP server"));
    } else if !workspace.config.agent.mcp {
        return Err("agent.mcp is off".to_owned());
    } else if !runner.shares_pipes() {
        return Err("they cannot be reached from its sandbox".to_owned());
    }
    workspace.program.with_every_verb().ok_or("there is no git-boop beside this program".to_owned())
}

fn model(
    config: &Config,
    options: &AgentOptions,
    name: &str,
    agent: &Agent,
    of_task: Option<&str>,
    phase: Phase,
) -> Option<String> {
    let configured = config.agent.model.as_deref();
    let is_for_another = config::variable(MODEL_AGENT).is_some_and(|other| other != name);
    let (forced, general) = match config.origin("agent.model") {
        Origin::Variable(_) if is_for_another => (None, config.model_in_files()),
        Origin::Variable(_) => (configured, None),
        Origin::Default | Origin::File(_) => (None, configured),
    };
    let of_phase = match phase {
        Phase::Plan => config.plan.model.as_deref(),
        Phase::Fix => config.agent.fix_model.as_deref(),
        Phase::Setup | Phase::Work | Phase::Newer => None,
    };
    options
        .model
        .as_deref()
        .or(forced)
        .or(of_task)
        .or(of_phase)
        .or(agent.model.as_deref())
        .or(general)
        .filter(|model| !model.is_empty())
        .map(str::to_owned)
}

pub(crate) fn find_agent<'a>(config: &'a Config, name: &str) -> Result<&'a Agent> {
    match config.catalog()?.agents.get(name) {
        Some(agent) if !agent.command.is_empty() => Ok(agent),
        Some(_) => bail!(
            Kind::Config
                .because(format!("agents.{name} has no command"))
                .hint("give it an argument list, such as command = [\"my-agent\", \"{task}\"]")
        ),
        None => {
            let known = config.catalog()?.agents.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            let hint = format!("the agents are {known}; a table [agents.NAME] in the configuration adds one");
            bail!(Kind::NotFound.because(format!("there is no agent called '{}'", text::printable(name))).hint(hint))
        }
    }
}

fn require_installed(workspace: &Workspace, owner: &str, program: &str) -> Result<()> {
    if !runner::is_installed(program, workspace.repo.main_or_root()) {
        let hint = match installed_agents(workspace) {
            _ if program.contains('/') && workspace.repo.main_or_root().join(program).is_file() => {
                format!("make it executable: chmod +x {}", text::quote(program))
            }
            found if found.is_empty() => "install it, or try --agent shell".to_owned(),
            found => format!("install it, or choose one that is here: {}", found.join(", ")),
        };
        let message = format!(
            "{} is not installed: `{}` is not an executable on PATH",
            text::printable(owner),
            text::printable(program)
        );
        bail!(Kind::NotFound.because(message).hint(hint));
    }
    Ok(())
}

/// The agents that take a prompt and whose programs are on PATH.
pub(crate) fn installed_agents(workspace: &Workspace) -> Vec<&str> {
    let is_here = |agent: &Agent| {
        agent.command.first().is_some_and(|program| {
            !program.contains('{') && runner::is_installed(program, workspace.repo.main_or_root())
        })
    };
    workspace
        .config
        .catalog()
        .into_iter()
        .flat_map(|catalog| &catalog.agents)
        .filter(|(_, agent)| !agent.runs_scripts() && is_here(agent))
        .map(|(name, _)| name.as_str())
        .collect()
}
