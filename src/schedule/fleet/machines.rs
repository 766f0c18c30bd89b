//! Joining a fleet, approving and removing its machines, and listing them.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::host::Host;
use super::roster::{self, Roster, Terms};
use super::state::{Enrolment, Fleet};
use crate::branch::base::{self, BaseOptions};
use crate::config::agent::Grant;
use crate::error::{AtPath, Context, Kind, Result, bail};
use crate::files::{self, Access};
use crate::store::{Machine, MachineId, TaskId, TaskState, document};
use crate::text;
use crate::worker::choose;
use crate::workspace::Workspace;

const MAX_WORD_BYTES: usize = 200;

/// What `fleet join` is told. What is left out stays as it was.
#[derive(Default)]
pub(crate) struct Joining {
    pub(crate) id: Option<MachineId>,
    pub(crate) label: Option<String>,
    pub(crate) operator: Option<String>,
    pub(crate) roles: Vec<String>,
    pub(crate) capacity: Option<NonZeroUsize>,
}

/// What `fleet approve` is told. What is left out stays as the file has it, or else as the machine reports it.
pub(crate) struct Approval {
    pub(crate) ids: Vec<MachineId>,
    pub(crate) roles: Vec<String>,
    pub(crate) capacity: Option<usize>,
    pub(crate) grants: Option<Vec<Grant>>,
}

/// The machines that a command is about.
#[derive(Serialize, JsonSchema)]
pub(crate) struct FleetReport {
    pub(crate) machines: Vec<MachineReport>,
}

/// One machine. Its roles and its capacity are the confirmed ones, where there are any.
#[derive(Serialize, JsonSchema)]
pub(crate) struct MachineReport {
    pub(crate) id: MachineId,
    pub(crate) label: String,
    pub(crate) operator: String,
    pub(crate) state: MachineState,
    pub(crate) roles: Vec<String>,
    pub(crate) capacity: usize,
    pub(crate) agents: Vec<String>,
    /// It has a run, and this clone has not seen that stand still for a lease.
    pub(crate) alive: bool,
    /// Those that it is at work on.
    pub(crate) tasks: Vec<TaskId>,
    pub(crate) is_this_clone: bool,
}

/// Whether a machine may take work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MachineState {
    /// The target has a `.boop-fleet.toml` that does not list it.
    Pending,
    Approved,
    Removed,
}

text::display_as_serialized!(MachineState);

/// `heartbeats.json`: when this clone has first seen each of the present heartbeats, by its own clock.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SeenHeartbeats {
    since: BTreeMap<String, Timestamp>,
}

impl document::Document for SeenHeartbeats {
    const VERSION: u64 = 1;
}

/// What this machine says of itself now.
pub(super) fn enrolment(
    workspace: &Workspace,
    fleet: &Fleet,
    machine: &Machine,
    joining: &Joining,
) -> Result<Enrolment> {
    let Joining { label, operator, roles, capacity, .. } = joining;
    require_short_words(label.iter().chain(operator).chain(roles))?;
    let (config, earlier) = (&workspace.config, fleet.machines.get(&machine.id));
    let scripts =
        config.catalog()?.agents.iter().filter(|(_, agent)| agent.runs_scripts()).map(|(name, _)| name.as_str());
    let host_name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let user = workspace.repo.setting("user.name")?.unwrap_or_default().to_owned();
    Ok(Enrolment {
        id: machine.id.clone(),
        label: label.clone().or(earlier.map(|it| it.label.clone())).unwrap_or(host_name),
        operator: operator.clone().or(earlier.map(|it| it.operator.clone())).unwrap_or(user),
        roles: if roles.is_empty() {
            earlier.map_or_else(roster::usual_roles, |it| it.roles.clone())
        } else {
            roles.clone()
        },
        capacity: capacity.map(usize::from).or(earlier.map(|it| it.capacity)).unwrap_or(config.run.jobs()),
        agents: choose::installed_agents(workspace).into_iter().chain(scripts).map(str::to_owned).collect(),
        is_removed: false,
    })
}

fn require_short_words<'a>(mut words: impl Iterator<Item = &'a String>) -> Result<()> {
    if words.any(|word| word.trim().is_empty() || word.len() > MAX_WORD_BYTES) {
        bail!(Kind::InvalidInput.because(format!("a label, an operator or a role has 1 to {MAX_WORD_BYTES} bytes")));
    }
    Ok(())
}

/// The fleet and the target's roster, as they are now.
fn look(workspace: &Workspace, options: &BaseOptions) -> Result<(Host, Roster)> {
    let mut host = Host::open(workspace)?;
    let target = base::resolve(workspace, options, false)?.target;
    if !options.offline {
        host.look(workspace, None)?;
    }
    let tip = workspace.repo.read_ref(&host.remote.tracking_ref(&target))?;
    let roster = tip.map_or(Ok(Roster::default()), |tip| Roster::at(&workspace.repo, tip));
    Ok((host, workspace.reporter.warn_on_error(roster).unwrap_or_else(Roster::of_nobody)))
}

pub(crate) fn join(
    workspace: &Workspace,
    joining: &Joining,
    options: &BaseOptions,
    dry_run: bool,
) -> Result<FleetReport> {
    let ((mut host, roster), machine) =
        (look(workspace, options)?, workspace.store.machine_called(joining.id.clone())?);
    let enrol = |fleet: &mut Fleet| {
        enrolment(workspace, fleet, &machine, joining).map(|it| drop(fleet.machines.insert(machine.id.clone(), it)))
    };
    if dry_run {
        enrol(&mut host.fleet)?;
    } else {
        host.change(workspace, enrol)?;
        workspace.store.set_machine(&machine)?;
    }
    report(workspace, &host.fleet, &roster, |id| *id == machine.id)
}

pub(crate) fn list(workspace: &Workspace, options: &BaseOptions) -> Result<FleetReport> {
    let (host, roster) = look(workspace, options)?;
    report(workspace, &host.fleet, &roster, |_| true)
}

/// Changes only the file in this worktree. Gives the machines as they are once the target has that.
pub(crate) fn approve(
    workspace: &Workspace,
    approval: &Approval,
    options: &BaseOptions,
    dry_run: bool,
) -> Result<FleetReport> {
    require_short_words(approval.roles.iter())?;
    let ((host, on_target), (path, saved)) = (look(workspace, options)?, roster_file(workspace)?);
    if saved.is_none() && on_target.exists() {
        let message = format!("the remote's target has a {}, and this worktree has none", roster::FILE);
        bail!(Kind::Refused.because(message).hint("pull first"));
    }
    let mut content = saved.unwrap_or_default();
    for id in &approval.ids {
        let machine = find(&host.fleet, id)?;
        if machine.is_removed {
            let hint = "run `git boop fleet join` there first";
            bail!(Kind::Refused.because(format!("the machine {id} has been removed")).hint(hint));
        }
        let new =
            || Terms { grants: Some(workspace.config.agent.grants.clone()), ..Terms::as_reported(machine.clone()) };
        let mut terms = Roster::parse(&content)?.terms(machine).unwrap_or_else(new);
        terms.roles = if approval.roles.is_empty() { terms.roles } else { approval.roles.clone() };
        (terms.capacity, terms.grants) =
            (approval.capacity.unwrap_or(terms.capacity), approval.grants.clone().or(terms.grants));
        content = roster::with_terms(&content, id, Some(&terms))?;
    }
    let roster = Roster::parse(&content)?;
    let is_shut_out = |machine: &&Enrolment| on_target.terms(machine).is_some() && roster.terms(machine).is_none();
    let shut_out = text::list(host.fleet.machines.values().filter(is_shut_out).map(|machine| &machine.id));
    if !shut_out.is_empty() {
        workspace
            .reporter
            .warn(format!("{} does not list {shut_out}, which will then take no more work", roster::FILE));
    }
    if !dry_run {
        save_roster(workspace, &path, &content)?;
    }
    report(workspace, &host.fleet, &roster, |id| approval.ids.contains(id))
}

/// Their leases end at once.
pub(crate) fn remove(
    workspace: &Workspace,
    ids: &[MachineId],
    options: &BaseOptions,
    dry_run: bool,
) -> Result<FleetReport> {
    let ((mut host, roster), (path, saved)) = (look(workspace, options)?, roster_file(workspace)?);
    let without =
        |saved: &Vec<u8>| ids.iter().try_fold(saved.clone(), |content, id| roster::with_terms(&content, id, None));
    let content = saved.as_ref().map(without).transpose()?;
    let mark = |fleet: &mut Fleet| {
        for id in ids {
            let removed = Enrolment { is_removed: true, ..find(fleet, id)?.clone() };
            fleet.machines.insert(id.clone(), removed);
        }
        Ok(())
    };
    if dry_run {
        mark(&mut host.fleet)?;
    } else {
        host.change(workspace, mark)?;
        content.iter().filter(|_| content != saved).try_for_each(|content| save_roster(workspace, &path, content))?;
    }
    report(workspace, &host.fleet, &roster, |id| ids.contains(id))
}

fn roster_file(workspace: &Workspace) -> Result<(PathBuf, Option<Vec<u8>>)> {
    let checkouts = workspace.repo.checkouts()?;
    let current = checkouts.iter().find(|checkout| checkout.git_dir == workspace.repo.current_git_dir());
    let path = current.context("run this in a worktree")?.path.join(roster::FILE);
    workspace.refuse_escapes(&[&path])?;
    let content = files::if_present(std::fs::read(&path)).at("read", &path)?;
    Ok((path, content))
}

fn save_roster(workspace: &Workspace, path: &std::path::Path, content: &[u8]) -> Result<()> {
    files::rewrite_durably(path, content, Access::ByUmask)?;
    workspace.reporter.hint(format!("commit {}: it counts once the remote's target has it", roster::FILE));
    Ok(())
}

fn find<'f>(fleet: &'f Fleet, id: &MachineId) -> Result<&'f Enrolment> {
    let hint = "`git boop fleet list` shows the machines that have joined";
    Ok(fleet.machines.get(id).ok_or_else(|| Kind::NotFound.because(format!("there is no machine {id}")).hint(hint))?)
}

/// The machines with a heartbeat that this clone has not known to stand still for its whole length.
fn alive(workspace: &Workspace, fleet: &Fleet) -> Result<Vec<MachineId>> {
    let (path, now) = (workspace.store.path("heartbeats.json"), Timestamp::now());
    let earlier: SeenHeartbeats = document::read_or_report(&path, &workspace.reporter)?.unwrap_or_default();
    let (mut seen, mut alive) = (SeenHeartbeats::default(), Vec::new());
    for heartbeat in fleet.folders.values().flat_map(|folder| folder.heartbeats.values()) {
        let key = format!("{}-{}", heartbeat.session, heartbeat.count);
        let since = earlier.since.get(&key).copied().unwrap_or(now);
        seen.since.insert(key, since);
        alive
            .extend((now.duration_since(since).unsigned_abs() < heartbeat.lasts).then(|| heartbeat.machine.id.clone()));
    }
    document::write_anew(&path, &seen).map(|()| alive)
}

fn report(
    workspace: &Workspace,
    fleet: &Fleet,
    roster: &Roster,
    is_wanted: impl Fn(&MachineId) -> bool,
) -> Result<FleetReport> {
    let (alive, own) = (alive(workspace, fleet)?, workspace.store.machine()?.map(|machine| machine.id));
    let report = |machine: &Enrolment| {
        let (terms, id) = (roster.terms(machine), machine.id.clone());
        let state = match terms {
            Some(_) => MachineState::Approved,
            None if machine.is_removed => MachineState::Removed,
            None => MachineState::Pending,
        };
        let Terms { roles, capacity, .. } = terms.unwrap_or_else(|| Terms::as_reported(machine.clone()));
        let running = fleet.folders.values().flat_map(|folder| folder.tasks.values()).filter(|task| {
            task.state == TaskState::Running && task.machine.as_ref().is_some_and(|holder| holder.id == id)
        });
        let (tasks, is_this_clone) = (running.map(|task| task.id.clone()).collect(), own.as_ref() == Some(&id));
        let (Enrolment { label, operator, agents, .. }, alive) = (machine.clone(), alive.contains(&id));
        MachineReport { id, label, operator, state, roles, capacity, agents, alive, tasks, is_this_clone }
    };
    Ok(FleetReport { machines: fleet.machines.values().filter(|machine| is_wanted(&machine.id)).map(report).collect() })
}
