//! Refusing a job that asks of an agent what it cannot do, before anything is made.

use super::job::{Job, Limits};
use super::options::AgentOptions;
use crate::config::agent::Capability;
use crate::error::{Kind, Result, bail};
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::runner::Runner;

/// Refuses what the agent cannot enforce, and warns of what it is only asked to respect.
pub(super) fn require(workspace: &Workspace, options: &AgentOptions, job: &Job) -> Result<()> {
    let (config, name, agent, rights) = (&workspace.config, &job.agent_name, &job.agent, &job.rights);
    let require = |capability: Capability, what: &str, way_out: &str| {
        if !agent.understands(capability) {
            let hint = format!("{way_out}, or tell boop the agent's flag in agents.{name}.flags.{capability}");
            bail!(Kind::Refused.because(format!("the agent {name} cannot enforce {what}")).hint(hint));
        }
        Ok(())
    };
    if job.terminal.is_some() && !agent.understands(Capability::Budget) {
        if options.budget.is_some() || options.max_turns.is_some() {
            let message = format!("{name} enforces no budget and no number of turns in its terminal interface");
            bail!(Kind::Refused.because(message).hint("leave that out; --timeout works"));
        }
        if config.is_set("agent.budget") {
            workspace.reporter.warn_once("agent.budget does not hold in an interactive session");
        }
    } else if options.budget.is_some() || config.is_set("agent.budget") {
        require(Capability::Budget, "a budget", "leave the budget out and use --timeout")?;
    }
    if !rights.edit {
        require(Capability::ReadOnly, "read-only work", "add \"edit\" to agent.grants")?;
    }
    // An agent that has no permissions at all runs any command anyway.
    if agent.understands(Capability::ReadOnly) && !rights.commands.is_empty() {
        require(Capability::Allow, "a grant of single commands", "take them out of agent.grants")?;
    }
    if config.is_set("agent.deny") && !rights.deny.is_empty() {
        require(Capability::Deny, "agent.deny", "set agent.deny = []")?;
    }
    for Limits { model, max_turns, .. } in job.plan.iter().map(|plan| &plan.limits).chain([&job.limits]) {
        if let Some(model) = model {
            require(Capability::Model, &format!("the model {}", text::printable(model)), "leave the model out")?;
        }
        if max_turns.is_some() {
            require(Capability::MaxTurns, "a number of turns", "leave it out and use --timeout")?;
        }
    }
    if job.plan.is_some() {
        require_planner(job)?;
    }
    require_fit_with_sandbox(workspace, job)?;

    if config.is_set("agent.grants") && !rights.network && !agent.understands(Capability::Offline) {
        let warning = format!("agent.grants leaves out \"network\", but {name} has no way to turn it off");
        workspace.reporter.warn_once(warning);
    }
    if rights.network && !rights.deny.is_empty() && agent.preamble && !agent.understands(Capability::Deny) {
        let denied = text::printable(rights.deny.join(", "));
        workspace
            .reporter
            .warn_once(format!("{name} has the network and no deny list: it is only told not to {denied}"));
    }
    Ok(())
}

fn require_planner(job: &Job) -> Result<()> {
    if !job.rights.edit {
        let hint = "add \"edit\" to agent.grants, or leave out --plan-first";
        bail!(Kind::Refused.because("a read-only agent cannot write a plan").hint(hint));
    }
    if job.agent.skips_ignored {
        let message = format!("{} cannot write a plan, as it edits no file that git ignores", job.agent_name);
        bail!(Kind::Refused.because(message).hint("leave out --plan-first"));
    }
    Ok(())
}

fn require_fit_with_sandbox(workspace: &Workspace, job: &Job) -> Result<()> {
    let (name, agent) = (&job.agent_name, &job.agent);
    if job.rights.all && matches!(job.runner, Runner::Process) && workspace.config.is_from_project("agent.grants") {
        let hint = "set agent.sandbox, or put the grant in your own configuration";
        bail!(Kind::Refused.because(".boop.toml grants \"all\", and there is no sandbox").hint(hint));
    }
    if job.rights.all && agent.has_command_list() && !agent.understands(Capability::All) {
        let hint = format!("list the commands instead, or tell boop the agent's flag in agents.{name}.flags.all");
        bail!(Kind::Refused.because(format!("the agent {name} cannot be granted \"all\"")).hint(hint));
    }
    if let Some(place) = job.runner.without_nesting().filter(|_| agent.own_sandbox && !job.rights.all) {
        let message = format!("the sandbox of {name} cannot start in {place}");
        bail!(Kind::Refused.because(message).hint("set agent.grants = [\"all\"], which leaves it to the outer one"));
    }
    let Runner::Container(container) = &job.runner else { return Ok(()) };
    let home = std::env::home_dir().unwrap_or_default();
    let has_file = agent.login.files.iter().any(|file| home.join(file).exists());
    if !agent.login.variable.is_empty() && !has_file && !container.gets_a_variable() {
        let hint = format!("export {0}, and set agent.pass-env = [\"{0}\"]", agent.login.variable);
        bail!(Kind::Refused.because(format!("{name} would have no login in the container")).hint(hint));
    }
    Ok(())
}

/// Says so if the agent will be refused every way of testing its work.
pub(crate) fn warn_without_check(workspace: &Workspace, job: &Job) {
    let rights = &job.rights;
    let has_no_check = workspace.config.land.check(None).is_none() && rights.check.is_none();
    if has_no_check
        && job.terminal.is_none()
        && job.agent.has_command_list()
        && rights.edit
        && !rights.all
        && rights.commands.is_empty()
    {
        let warning =
            format!("no check is configured, so {} can run no tests; `git boop init` finds one", job.agent_name);
        workspace.reporter.warn_once(warning);
    }
}
