//! `run --shared`, from its first look at the remote to its end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::agenda::{Agenda, Rules};
use super::coordinator::Coordinator;
use super::host::Host;
use super::machines::{self, Joining};
use super::member::Member;
use super::roster::Roster;
use super::shared_folder::{self, SharedFolder};
use super::source::FleetSource;
use super::state::Place;
use crate::branch::base::{self, BaseOptions};
use crate::error::{Context, Kind, Result, bail};
use crate::land::{self, LandOptions, LandRequest, Selection};
use crate::process::Cancel;
use crate::schedule::files::TaskFolder;
use crate::schedule::options::{ScheduleOptions, SourcePolicy};
use crate::schedule::report::RunOutcome;
use crate::schedule::{attempt, drive};
use crate::store::Name;
use crate::worker::AgentOptions;
use crate::workspace::Workspace;

const SHORTEST_LEASE: Duration = Duration::from_secs(1);

/// Takes part in the work on a folder, until no machine can take that further. A dry run only lists it.
pub(crate) fn run(workspace: &Arc<Workspace>, folder: &TaskFolder, options: &ScheduleOptions) -> Result<RunOutcome> {
    if workspace.config.fleet.lease < SHORTEST_LEASE {
        bail!(Kind::Config.because("fleet.lease is shorter than a second"));
    }
    if folder.name.is_absolute() || folder.name.as_os_str().is_empty() {
        let message = format!("{} is no folder within the repository", folder.path.display());
        bail!(Kind::InvalidInput.because(message).hint("a fleet reads its tasks from the remote's target"));
    }
    base::learn_default_target(workspace)?;
    let place = Place { target: base::target_for(workspace, &options.base)?, folder: folder.name.clone() };
    let mut starts_left = options.max.unwrap_or(usize::MAX);
    loop {
        let member = Arc::new(Member::new(prepare(workspace, folder, &place, options, starts_left)?));
        if options.dry_run {
            let coordinator = member.coordinator();
            return coordinator
                .agenda
                .folder
                .reports(workspace, &options.agent, coordinator.state())
                .map(RunOutcome::listing);
        }
        let outcome = take_part(workspace, folder, options, &member)?;
        let agenda = &member.coordinator().agenda;
        if outcome.was_interrupted
            || outcome.halt.is_some()
            || outcome.failure.is_some()
            || !agenda.have_grants_changed()
        {
            if !outcome.was_interrupted && !options.land.proposes() {
                workspace.reporter.warn_on_error(follow_remote(workspace, &place, options));
            }
            return Ok(outcome);
        }
        starts_left = agenda.starts_left;
    }
}

fn prepare(
    workspace: &Workspace,
    local: &TaskFolder,
    place: &Place,
    options: &ScheduleOptions,
    starts_left: usize,
) -> Result<Coordinator> {
    let mut host = Host::open(workspace)?;
    // The first fetch may have far more to bring than a later look has time for.
    base::resolve_branch(workspace, &place.target, base::Network::Fetch)?;
    host.look(workspace, Some(&place.target))?;
    let tip = workspace.repo.read_ref(&host.remote.tracking_ref(&place.target))?.context("the target is gone")?;
    let folder = Arc::new(SharedFolder::read(workspace, place, shared_folder::tree_in(workspace, place, tip)?)?);
    let (roster, machine) = (Roster::at(&workspace.repo, tip)?, workspace.store.machine_called(None)?);
    let is_new = !host.fleet.machines.contains_key(&machine.id);
    let joining = Joining { capacity: options.jobs.filter(|_| is_new), ..Joining::default() };
    let enrolment = machines::enrolment(workspace, &host.fleet, &machine, &joining)?;
    if !options.dry_run {
        let state = host.fleet.state_of(place);
        // The scheduler sees no task before it is claimed, so it would find this out too late.
        let abilities = roster.abilities(&enrolment);
        let mut own = folder.tasks.iter().filter(|task| abilities.as_ref().is_none_or(|it| it.cover(task)));
        if own.any(|task| task.agent.is_none() && !state.state(task).satisfies()) {
            attempt::required_job(workspace, &options.agent, Default::default())?;
        }
        workspace.store.set_machine(&machine)?;
        workspace.reporter.progress(format!("working on {} as the machine {}", place.folder.display(), machine.id));
    }
    let terms = roster.terms(&enrolment);
    let rules = Rules {
        place: place.clone(),
        machine,
        lease: workspace.config.fleet.lease,
        jobs: options
            .jobs
            .map_or(terms.as_ref().map_or(enrolment.capacity, |terms| terms.capacity.max(1)), usize::from),
        grants: terms.and_then(|terms| terms.grants),
        enrolment,
        is_watching: options.keeps_going,
        proposes: options.land.proposes(),
    };
    let (liveness, ready_since, failing_at) = Default::default();
    let agenda =
        Agenda { rules, folder, roster, liveness, starts_left, ready_since, failing_at, began: Instant::now() };
    let own = workspace.for_part(workspace.reporter.clone(), Cancel::default());
    Coordinator::new(own, host, agenda, local.run_store(workspace), tip)
}

fn take_part(
    workspace: &Arc<Workspace>,
    folder: &TaskFolder,
    given: &ScheduleOptions,
    member: &Arc<Member>,
) -> Result<RunOutcome> {
    let options = {
        let rules = &member.coordinator().agenda.rules;
        ScheduleOptions {
            jobs: rules.jobs.try_into().ok(),
            // The coordinator claims no more than that, and says when the run is over.
            max: None,
            keeps_going: true,
            agent: AgentOptions { grant_limit: rules.grants.clone(), ..given.agent.clone() },
            base: BaseOptions { branch: Some(rules.place.target.to_string()), offline: true },
            land: LandOptions { push: !rules.proposes, leases: Some(member.clone()), ..given.land.clone() },
            ..given.clone()
        }
    };
    let run_store = folder.run_store(workspace);
    run_store.update_meta(|meta| (meta.folder, meta.path) = (Some(folder.name.clone()), None))?;
    let mut source = FleetSource::new(workspace, &options, folder, &run_store, Arc::clone(member));
    drive::drive(workspace, &options, &SourcePolicy::for_folder(), &mut source, &run_store, &Name::reserved("run"))
}

/// Brings the local target up to what the other machines have landed.
fn follow_remote(workspace: &Workspace, place: &Place, options: &ScheduleOptions) -> Result<()> {
    let options = LandOptions { push: true, fix_rounds: 0, ..options.land.clone() };
    let request =
        LandRequest { into: Some(place.target.clone()), ..LandRequest::new(Selection::Named(Vec::new()), options) };
    land::land(workspace, &request, None)?.failure.map_or(Ok(()), Err)
}
