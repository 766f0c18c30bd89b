//! One machine's dealings with the remote. Each push carries all that is due, and counts as a heartbeat.
//!
//! What is due is worked out anew from the remote's state and the stored progress, so a lost push needs no repair.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::agenda::Agenda;
use super::desk::{News, Wishes};
use super::host::Host;
use super::pace;
use super::rewrites::Dropped;
use super::roster::{self, Roster};
use super::shared_folder::{self, SharedFolder};
use super::state::{FolderState, Heartbeat};
use super::suspects::Suspects;
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Oid, RefPush, Replaces};
use crate::schedule::run_store::RunStore;
use crate::store::ledger::Landing;
use crate::store::{TaskId, TaskState};
use crate::text;
use crate::workspace::Workspace;

/// Two heartbeats in a row may be lost.
const BEATS_PER_LEASE: u32 = 3;
/// A machine that holds nothing may be silent for so many leases.
const IDLE_LEASES: u32 = 3;
/// How long a claim or a report waits for a landing of this machine's to take it along.
const LINGER: Duration = Duration::from_secs(1);

/// The one part of a run that talks to the remote about the fleet.
pub(super) struct Coordinator {
    /// Not cancelled with the run, which has its leases to give back then.
    pub(super) workspace: Workspace,
    pub(super) host: Host,
    pub(super) agenda: Agenda,
    pub(super) run_store: RunStore,
    session: String,
    /// The remote's target.
    pub(super) tip: Oid,
    pub(super) dropped: Dropped,
    pub(super) suspects: Suspects,
    /// The tasks in review whose work the target was found to lack, at `tip`.
    pub(super) unmerged: HashSet<TaskId>,
    pub(super) has_lost_race: bool,
    last_change: Instant,
    last_push: Option<Instant>,
    last_work: Instant,
    due_since: Option<Instant>,
}

/// The state that a push is to bring about.
pub(super) struct Draft {
    pub(super) state: FolderState,
    pub(super) claims: usize,
}

impl Coordinator {
    pub(super) fn new(
        workspace: Workspace,
        host: Host,
        agenda: Agenda,
        run_store: RunStore,
        tip: Oid,
    ) -> Result<Coordinator> {
        let dropped = Dropped::find(&workspace.repo, &host.remote, &agenda.rules.place.target, tip)?;
        Ok(Coordinator {
            workspace,
            host,
            agenda,
            run_store,
            session: text::random_hex(16),
            tip,
            dropped,
            suspects: Suspects::default(),
            unmerged: HashSet::new(),
            has_lost_race: false,
            last_change: Instant::now(),
            last_push: None,
            last_work: Instant::now(),
            due_since: None,
        })
    }

    pub(super) fn state(&self) -> &FolderState {
        self.host.fleet.state_of(&self.agenda.rules.place)
    }

    fn heartbeat(&self) -> Option<&Heartbeat> {
        self.state().heartbeats.get(&self.agenda.rules.machine)
    }

    pub(super) fn look(&mut self) -> Result<()> {
        let (began, place) = (Instant::now(), self.agenda.rules.place.clone());
        let mut look = || {
            let has_changed = self.host.look(&self.workspace, Some(&place.target))?;
            // The remote's refs are not read at one instant, so the ledger may be ahead of the target.
            let noted = self.host.fleet.state_of(&place).ledger.tip;
            if has_changed && noted.is_some_and(|noted| !self.workspace.repo.has_commit(noted)) {
                self.host.look(&self.workspace, Some(&place.target))?;
            }
            Ok::<_, crate::error::Error>(has_changed)
        };
        let has_changed = look().inspect_err(|_| self.agenda.liveness.start_over())?;
        let (workspace, now) = (&self.workspace, Instant::now());
        let tip =
            workspace.repo.read_ref(&self.host.remote.tracking_ref(&place.target))?.context("the target is gone")?;
        if has_changed || tip != self.tip {
            self.last_change = now;
        }
        if tip != self.tip {
            self.dropped.follow(&workspace.repo, self.tip, tip)?;
            self.tip = tip;
            self.unmerged.clear();
            self.read_target();
        }
        self.dropped.warn_of_landings(&self.workspace.reporter, &place.target, &self.state().ledger);
        let state = self.host.fleet.state_of(&place);
        self.agenda.liveness.observe(state, (began, now), self.agenda.rules.lease);
        let since = |id: &TaskId| (id.clone(), self.agenda.ready_since.get(id).copied().unwrap_or(now));
        self.agenda.ready_since = self.agenda.ready(&self.host.fleet, state).iter().map(|it| since(&it.id)).collect();
        Ok(())
    }

    fn read_target(&mut self) {
        let (workspace, agenda) = (&self.workspace, &mut self.agenda);
        let roster = Roster::at(&workspace.repo, self.tip).context("no machine takes work");
        agenda.roster = workspace.reporter.warn_once_on_error(roster).unwrap_or_else(Roster::of_nobody);
        let tree = shared_folder::tree_in(workspace, &agenda.rules.place, self.tip);
        if tree.as_ref().ok() != Some(&agenda.folder.tree) {
            let read = tree.and_then(|tree| SharedFolder::read(workspace, &agenda.rules.place, tree));
            if let Some(folder) =
                workspace.reporter.warn_once_on_error(read.context("going on with the tasks as they were"))
            {
                agenda.folder = Arc::new(folder);
            }
        }
    }

    /// Fails if this machine has no part in the fleet any more.
    pub(super) fn require_membership(&self) -> Result<()> {
        let id = &self.agenda.rules.machine.id;
        if self.host.fleet.is_removed(id) {
            let message = format!("the machine {id} has been removed from the fleet");
            bail!(Kind::Refused.because(message).hint("`git boop fleet join` enrols it again"));
        }
        if self.last_push.is_some() && self.heartbeat().is_some_and(|heartbeat| heartbeat.session != self.session) {
            let message = format!("a copy of this clone is running as the machine {id} too");
            bail!(Kind::Refused.because(message).hint("give each copy an id of its own: git boop fleet join --id ID"));
        }
        if self.agenda.roster.terms(&self.agenda.rules.enrolment).is_none() {
            let (file, target) = (roster::FILE, &self.agenda.rules.place.target);
            let advice = format!("run `git boop fleet approve {id}`, and get that onto {target}");
            self.workspace.reporter.warn_once(format!("{id} takes no work, as {file} does not list it; {advice}"));
        }
        Ok(())
    }

    /// Whether a heartbeat is due, or a change of its ticket.
    pub(super) fn is_urgent(&self, wishes: &Wishes) -> bool {
        self.heartbeat().zip(self.last_push).is_none_or(|(heartbeat, last_push)| {
            last_push.elapsed() >= heartbeat.lasts / BEATS_PER_LEASE || heartbeat.ticket.is_some() != wishes.wants_turn
        })
    }

    /// A landing counts as a heartbeat, but carries no unfinished work, as a host that refuses that would refuse both.
    fn is_work_overdue(&self, wishes: &Wishes) -> bool {
        self.last_work.elapsed() >= self.agenda.rules.lease / 2
            && self.agenda.running_here(self.state()).any(|task| !wishes.load.landing.contains(&task.id))
    }

    /// Pushes what is due, given the last look. False if another machine was first.
    pub(super) fn act(&mut self, wishes: &Wishes) -> Result<bool> {
        let draft = self.draft(wishes, &[])?;
        let is_urgent = self.is_urgent(wishes) || self.is_work_overdue(wishes);
        if !is_urgent && draft.state == *self.state() {
            self.due_since = None;
            return Ok(true);
        }
        let waited = self.due_since.get_or_insert_with(Instant::now).elapsed();
        if !is_urgent && !wishes.load.landing.is_empty() && waited < LINGER {
            return Ok(true);
        }
        let is_pushed = self.push(draft, wishes, None)?;
        self.look()?;
        // Just after a heartbeat there is the most time for it.
        if is_pushed {
            self.retry_a_suspect()?;
        }
        Ok(is_pushed)
    }

    /// Moves the target and ends the leases of `landings`. `None` if it lost a race for something else.
    pub(super) fn land(
        &mut self,
        wishes: &Wishes,
        commit: Oid,
        expected: Option<Oid>,
        landings: &[Landing],
    ) -> Result<Option<bool>> {
        self.look()?;
        let mut landed = Vec::new();
        for landing in landings {
            let Some(id) = self.task_on(&landing.branch)? else { return Ok(Some(false)) };
            landed.push((id, landing.commit));
        }
        if Some(self.tip) != expected {
            return Ok(Some(false));
        }
        let mut draft = self.draft(wishes, &landed)?;
        draft.state.ledger.tip = Some(commit);
        let name = self.agenda.rules.place.target.to_ref();
        let is_pushed =
            self.push(draft, wishes, Some(RefPush { name, new: Some(commit), replaces: Replaces::Ancestor }))?;
        Ok(is_pushed.then_some(true))
    }

    fn push(&mut self, Draft { mut state, claims }: Draft, wishes: &Wishes, landing: Option<RefPush>) -> Result<bool> {
        let (agenda, fleet, began) = (&self.agenda, &self.host.fleet, Instant::now());
        let (own, lease) = (&agenda.rules.machine, agenda.rules.lease);
        let has_work = landing.is_none() && self.last_work.elapsed() >= lease / (BEATS_PER_LEASE + 1);
        if has_work {
            let running = state.tasks.values_mut().filter(|it| it.state == TaskState::Running && it.is_with(own));
            running.for_each(|shared| self.add_work(shared));
        }
        let last_ticket = agenda.line(fleet, &state).last().map_or(0, |(ticket, _)| *ticket);
        let kept_ticket = self.heartbeat().filter(|it| it.session == self.session).and_then(|it| it.ticket);
        let ticket = (wishes.wants_turn && landing.is_none()).then(|| kept_ticket.unwrap_or(last_ticket + 1));
        let is_busy = ticket.is_some() || agenda.running_here(&state).next().is_some();
        let heartbeat = Heartbeat {
            machine: own.clone(),
            session: self.session.clone(),
            count: self.heartbeat().map_or(0, |heartbeat| heartbeat.count) + 1,
            lasts: if is_busy { lease } else { lease.saturating_mul(IDLE_LEASES) },
            takes_work: agenda.abilities(&wishes.load).is_some(),
            is_resting: agenda.is_resting(),
            free_slots: agenda.free_slots(&state, &wishes.load),
            ticket,
        };
        state.heartbeats.insert(own.clone(), heartbeat);
        let running = state.tasks.values().filter(|task| task.state == TaskState::Running);
        let holders: HashSet<_> = running.filter_map(|task| task.machine.clone()).collect();
        // One machine at a time clears the dead away, or all would race for it.
        let clears = state.heartbeats.keys().find(|machine| !agenda.is_gone(fleet, machine)) == Some(own);
        state.heartbeats.retain(|machine, _| !(clears && agenda.is_gone(fleet, machine)) || holders.contains(machine));
        if wishes.is_leaving {
            state.heartbeats.remove(own);
        }
        let (mut next, with_work) = (fleet.clone(), state.with_newer_work_than(self.state()));
        *next.folder(&agenda.rules.place) = state;
        if self.last_push.is_none() {
            next.machines.insert(own.id.clone(), agenda.rules.enrolment.clone());
        }
        let is_landing = landing.is_some();
        let swapped = self.host.swap(&self.workspace, &next, landing);
        self.has_lost_race = matches!(swapped, Ok(false));
        match swapped {
            Ok(true) => {
                (self.last_push, self.due_since) = (Some(began), None);
                self.last_work = if has_work { began } else { self.last_work };
                self.agenda.starts_left -= claims;
            }
            Err(error) if !with_work.is_empty() => {
                log::debug!("pushing again, without unfinished work: {error:#}");
                self.suspects.add(with_work);
                return Ok(false);
            }
            // If the host takes no pushes, nobody can send a heartbeat.
            Err(_) if !is_landing => self.agenda.liveness.start_over(),
            _ => {}
        }
        swapped
    }

    /// Pushes the work that is under way, and gives all leases back.
    pub(super) fn leave(&mut self, wishes: &Wishes) -> Result<bool> {
        self.look()?;
        self.retry_new_suspects()?;
        let draft = self.draft(wishes, &[])?;
        let is_pushed = self.push(draft, wishes, None)?;
        self.look().map(|()| is_pushed)
    }

    pub(super) fn news(&self, wishes: &Wishes) -> Result<News> {
        let (agenda, fleet, state) = (&self.agenda, &self.host.fleet, self.state());
        let mut own = state.tasks.clone();
        let is_member = !fleet.is_removed(&agenda.rules.machine.id);
        own.retain(|id, it| is_member && it.is_with(&agenda.rules.machine) && !state.ledger.landed.contains_key(id));
        for shared in own.values_mut().filter(|shared| shared.state == TaskState::Running) {
            if let Some(work) = &shared.work
                && (!self.workspace.repo.contains(self.tip, work.fork)? || !self.fetch_work(shared, work)?)
            {
                shared.work = None;
            }
        }
        let is_over = self.due_since.is_none() && agenda.is_over(fleet, state, &wishes.load);
        Ok(News {
            folder: Arc::clone(&agenda.folder),
            own,
            ledger: state.ledger.clone(),
            has_line: !agenda.line(fleet, state).is_empty(),
            has_turn: agenda.place_in_line(fleet, state) == Some(0),
            is_over_at: is_over.then_some(wishes.revision),
        })
    }

    /// Until there may be something to do, if nothing happens here.
    pub(super) fn pause(&self) -> Duration {
        let (state, lease) = (self.state(), self.agenda.rules.lease);
        // Whoever lands next must not keep the whole line waiting.
        let is_next = self.agenda.place_in_line(&self.host.fleet, state) == Some(1);
        let pause = pace::pause(if is_next { 1 } else { state.heartbeats.len() }, self.last_change.elapsed(), lease);
        let next_beat = self.heartbeat().zip(self.last_push).map(|(it, last)| (it.lasts / BEATS_PER_LEASE, last));
        let deadlines = next_beat.into_iter().chain(self.due_since.map(|since| (LINGER, since)));
        deadlines.map(|(span, since)| span.saturating_sub(since.elapsed())).fold(pause, Duration::min)
    }
}
