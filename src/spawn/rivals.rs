//! Best of N: turning each spec into rivals, one for each agent and count.

use std::num::NonZeroUsize;

use super::spec::{self, SpawnSpec};
use crate::error::{Kind, Result, bail};
use crate::store::Name;
use crate::worker::AgentOptions;
use crate::workspace::Workspace;

/// The options for each agent in `--agent A,B`. One of the user's own may have a comma in its name.
pub(super) fn agents(workspace: &Workspace, options: &AgentOptions) -> Result<Vec<AgentOptions>> {
    let Some(list) = options.agent.as_deref().filter(|list| list.contains(',')) else {
        return Ok(vec![options.clone()]);
    };
    if workspace.config.catalog()?.agents.contains_key(list) {
        return Ok(vec![options.clone()]);
    }
    if list.split(',').any(|name| name.trim().is_empty()) {
        bail!(Kind::InvalidInput.because("--agent has an empty name").hint("write it as --agent claude,codex"));
    }
    Ok(list.split(',').map(|name| AgentOptions { agent: Some(name.trim().to_owned()), ..options.clone() }).collect())
}

/// `NAME-1`, `NAME-2` and so on for each spec, where the agents take turns. A single one keeps its name.
pub(super) fn multiply(specs: Vec<SpawnSpec>, agents: usize, count: NonZeroUsize) -> Result<Vec<SpawnSpec>> {
    let each = agents.saturating_mul(count.get());
    if each == 1 {
        return Ok(specs);
    }
    spec::require_within_limit(specs.len().saturating_mul(each))?;
    let mut all = Vec::new();
    for spec in specs {
        if spec.task.is_none() {
            bail!(Kind::InvalidInput.because(format!("rivals need a task, and {} has none", spec.name)));
        }
        let members =
            (1..=each).map(|number| format!("{}-{number}", spec.name).parse()).collect::<Result<Vec<Name>>>()?;
        all.extend(members.iter().enumerate().map(|(index, name)| SpawnSpec {
            name: name.clone(),
            offset: spec.offset.filter(|_| index == 0),
            task: spec.task.clone(),
            agent: index % agents,
            rivals: Some((spec.name.clone(), members.clone())),
        }));
    }
    Ok(all)
}
