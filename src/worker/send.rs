//! Getting a message to a worker, whatever its state, without losing it to the worker's end.

use rustix::process::Signal;
use schemars::JsonSchema;
use serde::Serialize;

use super::options::AgentOptions;
use super::resume::{self, Resumption};
use super::{inbox, observe};
use crate::error::{Kind, Result, bail};
use crate::process::family;
use crate::store::{Name, Phase, Record, State};
use crate::workspace::Workspace;

/// How a message gets to its agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Delivery {
    /// When its present turn has ended, or with its first.
    NextTurn,
    Interrupted,
    /// Into its terminal: at once, or if it is known to be at work, when that is over.
    Typed,
    /// Its worker had ended.
    Resumed,
}

pub(crate) fn send(
    workspace: &Workspace,
    name: &Name,
    text: &str,
    now: bool,
    dry_run: bool,
) -> Result<(Record, Delivery)> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    if text.trim().is_empty() {
        bail!(Kind::InvalidInput.because("the message is empty").hint(format!("`git boop resume {name}` needs none")));
    }
    if text.len() as u64 > super::MAX_TASK_BYTES {
        bail!(Kind::InvalidInput.because("the message is longer than the limit of 1 MiB"));
    }
    loop {
        if let Some(sent) = to_live_worker(workspace, name, text, now, dry_run)? {
            return Ok(sent);
        }
        // A fix holds the claim for as long as its agent works, which is why a live worker is tried without.
        let claim = store.claim(name)?;
        let worker = observe(repo, store, store.get(name)?)?.worker;
        if !worker.state.is_live() {
            let options = &AgentOptions::default();
            let resumption = Resumption { options, task_agent: None, phase: Phase::Work, fresh: false, dry_run };
            return Ok((resume::resume(workspace, &claim, text, resumption)?, Delivery::Resumed));
        }
        drop(claim);
        if !worker.takes_messages {
            workspace.cancel.check()?;
            std::thread::sleep(crate::process::POLL);
        }
    }
}

/// The supervisor looks at the inbox for the last time under the same lock, so it sees whatever is posted here.
fn to_live_worker(
    workspace: &Workspace,
    name: &Name,
    text: &str,
    now: bool,
    dry_run: bool,
) -> Result<Option<(Record, Delivery)>> {
    let store = &workspace.store;
    let lock = store.records_lock().acquire()?;
    let record = store.get(name)?;
    let worker = &record.worker;
    if !worker.state.is_live() || !worker.takes_messages || !store.worker_lock(name).is_held()? {
        return Ok(None);
    }
    let interrupts = now && worker.state == State::Running && matches!(worker.phase, Some(Phase::Work | Phase::Fix));
    if !dry_run {
        inbox::post(&store.record_dir(name), text, interrupts)?;
        drop(lock);
        if let Some(supervisor) = worker.supervisor.filter(|supervisor| interrupts && supervisor.is_alive()) {
            family::signal(supervisor.pid, Signal::USR1);
        }
    }
    let delivery = match worker.terminal {
        _ if interrupts => Delivery::Interrupted,
        Some(_) => Delivery::Typed,
        None => Delivery::NextTurn,
    };
    Ok(Some((record, delivery)))
}
