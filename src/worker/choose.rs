//! Turning the configuration into a job, and refusing what the agent cannot do.

use std::path::Path;

use super::job::{Job, Limits, Planning, Rights};
use super::options::AgentOptions;
use crate::config::agent::{Agent, Capability, Grant, Sandbox, SandboxChoice};
use crate::config::{self, Config, Origin};
use crate::error::{Kind, Result, bail};
use crate::store::Phase;
use crate::text;
use crate::workspace::Workspace;

/// Tells a nested boop which agent the inherited `BOOP_MODEL` was meant for.
pub(super) const MODEL_AGENT: &str = "BOOP_MODEL_AGENT";

/// Reading the history is part of any work.
const READING_COMMANDS: [&str; 4] = ["git status", "git diff", "git log", "git show"];

/// What a task, or an earlier run of it, has settled.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct TaskChoices<'a> {
    pub(crate) agent: Option<&'a str>,
    pub(crate) model: Option<&'a str>,
    pub(crate) budget: Option<f64>,
    pub(crate) phase: Phase,
    pub(crate) plan_first: bool,
}

/// The job for the configured agent, if there is one.
pub(crate) fn job(workspace: &Workspace, options: &AgentOptions, choices: TaskChoices) -> Result<Option<Job>> {
    let config = &workspace.config;
    options.require_trust(config)?;
    let Some(name) = choices.agent.or(options.agent_or_configured(config)).filter(|name| !name.is_empty()) else {
        return Ok(None);
    };
    let agent = find_agent(config, name)?;
    let sandbox = find_sandbox(config)?;
    if let Some(sandbox) = &sandbox {
        require_installed(workspace, "the sandbox", &sandbox.command)?;
    }
    // A sandbox that is not told the agent's path here is a container, with an agent of its own.
    if sandbox.as_ref().is_none_or(|sandbox| sandbox.command.iter().any(|word| word.contains("{program}"))) {
        require_installed(workspace, name, &agent.command)?;
    }

    let require = |capability: Capability, what: &str, way_out: &str| {
        if !agent.understands(capability) {
            let hint = format!("{way_out}, or tell boop the agent's flag in agents.{name}.flags.{capability}");
            bail!(Kind::Refused.because(format!("the agent {name} cannot enforce {what}")).hint(hint));
        }
        Ok(())
    };
    let limits = |phase: Phase, budget: Option<f64>, timeout| -> Result<Limits> {
        let model = model(config, options, name, agent, choices.model, phase);
        if let Some(model) = &model {
            require(Capability::Model, &format!("the model {}", text::printable(model)), "leave the model out")?;
        }
        Ok(Limits { model, budget: budget.filter(|_| agent.understands(Capability::Budget)), timeout })
    };
    let rights = rights(config, options);
    if options.budget.is_some() || config.is_set("agent.budget") {
        require(Capability::Budget, "a budget", "leave the budget out and use --timeout")?;
    }
    if !rights.edit {
        require(Capability::ReadOnly, "read-only work", "add \"edit\" to agent.grants")?;
    }
    if !rights.edit && choices.plan_first {
        bail!(
            Kind::Refused
                .because("a read-only agent cannot write a plan")
                .hint("add \"edit\" to agent.grants, or leave out --plan-first")
        );
    }
    // An agent that has no permissions at all runs any command anyway.
    if agent.understands(Capability::ReadOnly)
        && config.agent.grants.iter().any(|grant| matches!(grant, Grant::Command(_)))
    {
        require(Capability::Allow, "a grant of single commands", "take them out of agent.grants")?;
    }
    if config.is_set("agent.deny") && !rights.deny.is_empty() {
        require(Capability::Deny, "agent.deny", "set agent.deny = []")?;
    }
    if config.is_set("agent.grants") && !rights.network && !agent.understands(Capability::Offline) {
        workspace
            .reporter
            .warn_once(format!("agent.grants leaves out \"network\", but {name} has no way to turn it off"));
    }

    let configured = config.agent.budget.map(|budget| budget.0);
    let budget = options.budget.map(|budget| budget.0).or(choices.budget).or(configured);
    let plan = choices.plan_first.then(|| {
        let plan_budget = config.plan.budget.map(|plan_budget| plan_budget.0.min(budget.unwrap_or(plan_budget.0)));
        limits(Phase::Plan, plan_budget, Some(config.plan.timeout)).map(|limits| Planning { limits, prompt: None })
    });
    Ok(Some(Job {
        agent_name: name.to_owned(),
        agent: agent.clone(),
        sandbox,
        rights,
        hooks: config.hooks.clone(),
        preamble: if agent.preamble { config.agent.preamble.clone() } else { String::new() },
        brief: None,
        limits: limits(choices.phase, budget, options.timeout.or(config.agent.timeout))?,
        phase: choices.phase,
        plan: plan.transpose()?,
        queue: None,
        session: None,
        message: None,
    }))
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
        Phase::Work | Phase::Newer => None,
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

fn rights(config: &Config, options: &AgentOptions) -> Rights {
    let grants = &config.agent.grants;
    let mut allow = READING_COMMANDS.map(str::to_owned).to_vec();
    for grant in grants {
        match grant {
            Grant::Commit => allow.extend(Rights::COMMITTING.map(str::to_owned)),
            // Agents judge each part of `a && b` by itself.
            Grant::Check => allow.extend(
                config
                    .land
                    .check(options.check.as_deref())
                    .into_iter()
                    .flat_map(|line| line.split("&&"))
                    .map(|part| part.trim().to_owned()),
            ),
            Grant::Command(command) => allow.push(command.clone()),
            Grant::Read | Grant::Edit | Grant::Network => {}
        }
    }
    let has = |grant| grants.contains(&grant);
    Rights {
        edit: has(Grant::Edit),
        commit: has(Grant::Commit),
        network: has(Grant::Network),
        allow,
        deny: config.agent.deny.clone(),
    }
}

fn find_agent<'a>(config: &'a Config, name: &str) -> Result<&'a Agent> {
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

fn find_sandbox(config: &Config) -> Result<Option<Sandbox>> {
    let sandbox =
        match &config.agent.sandbox {
            Some(SandboxChoice::Command(command)) => Sandbox { command: command.clone(), writable: Vec::new() },
            Some(SandboxChoice::Named(name)) if !name.is_empty() => {
                let unknown = Kind::Config
                    .because(format!("agent.sandbox names '{}', which is not defined", text::printable(name)));
                config.catalog()?.sandboxes.get(name).cloned().ok_or(
                    unknown.hint(format!("the sandboxes are {}", text::list(config.catalog()?.sandboxes.keys()))),
                )?
            }
            _ => return Ok(None),
        };
    Ok(Some(sandbox).filter(|sandbox| !sandbox.command.is_empty()))
}

fn require_installed(workspace: &Workspace, owner: &str, command: &[String]) -> Result<()> {
    let program = command.first().map_or("", String::as_str);
    // A path with a placeholder is known only once the worktree is.
    if !program.contains('{') && !is_installed(program, workspace.repo.main_or_root()) {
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

fn is_installed(program: &str, main: &Path) -> bool {
    which::which_in(program, std::env::var_os("PATH"), main).is_ok()
}

/// The agents that take a prompt and whose programs are on PATH.
pub(crate) fn installed_agents(workspace: &Workspace) -> Vec<&str> {
    let is_here = |agent: &Agent| {
        agent.command.first().is_some_and(|program| is_installed(program, workspace.repo.main_or_root()))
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
