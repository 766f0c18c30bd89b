//! One machine's dealings with the remote. Each push carries all that is due, and counts as a heartbeat.
//!
//! What is due is worked out anew from the remote's state and the stored progress, so a lost push needs no repair.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::agenda::Agenda;
use super::desk::{News, Wishes};
use super::host::Host;
use super::roster::{self, Roster};
use super::shared_folder::{self, SharedFolder};
use super::state::{FolderState, Heartbeat, SharedTask};
use super::{pace, refs, unfinished_work};
use crate::branch::merged;
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Oid, RefPush, Replaces};
use crate::schedule::run_store::RunStore;
use crate::schedule::task::{Progress, PushedWork, TaskId};
use crate::store::TaskState;
use crate::store::ledger::Landing;
use crate::text;
use crate::workspace::Workspace;

/// Two heartbeats in a row may be lost.
const BEATS_PER_LEASE: u32 = 3;
/// A machine that holds nothing may be silent for so many leases.
const IDLE_LEASES: u32 = 3;
/// How long a claim or a report waits for a landing of this machine's to take it along.
const LINGER: Duration = Duration::from_secs(1);
const MAX_REASON_BYTES: usize = 500;

/// The one part of a run that talks to the remote about the fleet.
pub(super) struct Coordinator {
    /// Not cancelled with the run, which has its leases to give back then.
    pub(super) workspace: Workspace,
    pub(super) host: Host,
    pub(super) agenda: Agenda,
    run_store: RunStore,
    session: String,
    /// The remote's target.
    tip: Oid,
    last_change: Instant,
    last_push: Option<Instant>,
    last_work: Instant,
    due_since: Option<Instant>,
    has_lost_race: bool,
    /// In a row. The work in them may be too large for the connection, or not to the host's liking.
    failed_pushes: u32,
    /// The tasks in review whose work the target was found to lack, at `tip`.
    unmerged: HashSet<TaskId>,
}

/// The state that a push is to bring about.
struct Draft {
    state: FolderState,
    claims: usize,
}

impl Coordinator {
    pub(super) fn new(workspace: Workspace, host: Host, agenda: Agenda, run_store: RunStore, tip: Oid) -> Coordinator {
        let (now, session) = (Instant::now(), text::random_hex(16));
        let (last_push, due_since, has_lost_race, failed_pushes, unmerged) = Default::default();
        let (last_change, last_work) = (now, now);
        Coordinator {
            workspace,
            host,
            agenda,
            run_store,
            session,
            tip,
            last_change,
            last_push,
            last_work,
            due_since,
            has_lost_race,
            failed_pushes,
            unmerged,
        }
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
        if std::mem::replace(&mut self.tip, tip) != tip {
            self.unmerged.clear();
            self.read_target();
        }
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
    fn is_urgent(&self, wishes: &Wishes) -> bool {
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
        self.look().map(|()| is_pushed)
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

    /// The task whose work is on `branch`, if this machine has its lease.
    pub(super) fn task_on(&self, branch: &Branch) -> Result<Option<TaskId>> {
        let (own, state) = (&self.agenda.rules.machine, self.state());
        for shared in state.tasks.values().filter(|it| it.is_with(own) && it.state != TaskState::Pending) {
            if let Some(progress) = self.progress_under(shared)?
                && self.run_store.worktree_of(&progress)?.is_some_and(|record| record.branch == *branch)
                && !state.ledger.landed.contains_key(&shared.id)
                && !self.host.fleet.is_removed(&own.id)
            {
                return Ok(Some(shared.id.clone()));
            }
        }
        Ok(None)
    }

    /// What is stored here of the task, once the run has taken up its present lease.
    fn progress_under(&self, shared: &SharedTask) -> Result<Option<Progress>> {
        Ok(Some(self.run_store.read(&shared.id)?).filter(|progress| progress.lease == shared.lease))
    }

    fn draft(&mut self, wishes: &Wishes, landed: &[(TaskId, Oid)]) -> Result<Draft> {
        let mut state = self.state().clone();
        // A claim may have been made just after another machine has landed the task.
        state.tasks.retain(|id, it| !(it.is_with(&self.agenda.rules.machine) && state.ledger.landed.contains_key(id)));
        for shared in state.tasks.values_mut().filter(|it| it.is_with(&self.agenda.rules.machine)) {
            self.bring_up_to_date(shared, wishes)?;
        }
        for (id, commit) in landed {
            let totals = self.run_store.read(id)?.totals();
            state.tasks.entry(id.clone()).and_modify(|shared| (shared.seconds, shared.cost) = totals);
            state.note_landed(id, Some(*commit), *commit);
        }
        let mut merged = Vec::new();
        for shared in state.tasks.values() {
            merged.extend(
                (shared.state == TaskState::Landed || self.is_merged_unseen(shared)?).then(|| shared.id.clone()),
            );
        }
        merged.iter().for_each(|id| state.note_landed(id, None, self.tip));
        // A claim that loses would take a heartbeat or a landing down with it again.
        let plays_safe = self.has_lost_race && (!landed.is_empty() || self.is_urgent(wishes));
        let claims = if wishes.is_leaving || plays_safe {
            0
        } else {
            self.agenda.claim(&self.host.fleet, &mut state, &wishes.load)
        };
        Ok(Draft { state, claims })
    }

    /// Has one of this machine's tasks say what has become of it here.
    fn bring_up_to_date(&self, shared: &mut SharedTask, Wishes { load, is_leaving, .. }: &Wishes) -> Result<()> {
        if shared.state == TaskState::Pending {
            return Ok(());
        }
        let progress = self.progress_under(shared)?;
        let is_unwanted = self.agenda.folder.task(&shared.id).is_none_or(|task| task.is_held_back());
        let is_given_back = *is_leaving || (!load.under_way.contains(&shared.id) && (load.is_halted || is_unwanted));
        let (state, reason) = match progress.as_ref().map_or(TaskState::Pending, |progress| progress.state) {
            TaskState::Pending | TaskState::Running if !is_given_back => (TaskState::Running, None),
            // Another machine may have a login that is not at its limit.
            TaskState::Pending | TaskState::Running | TaskState::Limited => (TaskState::Pending, None),
            TaskState::Landed if !self.is_on_remote(progress.as_ref())? => {
                (TaskState::Conflict, Some("it has landed only in its machine's clone; push that".to_owned()))
            }
            state => (state, progress.as_ref().and_then(|progress| progress.reason.clone())),
        };
        let has_come_to_rest = std::mem::replace(&mut shared.state, state) != state && state != TaskState::Running;
        shared.reason = reason.map(|reason| text::beginning(&reason, MAX_REASON_BYTES));
        let Some(progress) = progress else { return Ok(()) };
        // The figures alone are worth no push.
        if state != TaskState::Running {
            (shared.code, (shared.seconds, shared.cost)) = (progress.code, progress.totals());
        }
        // No later heartbeat would bring this work, so it is tried twice.
        if has_come_to_rest && state != TaskState::Landed && self.failed_pushes < 2 {
            self.add_work(shared);
        }
        Ok(())
    }

    fn is_on_remote(&self, progress: Option<&Progress>) -> Result<bool> {
        // Of a pull request, the forge has said so.
        let tip = progress.and_then(|progress| progress.attempt.as_ref()?.tip).filter(|_| !self.agenda.rules.proposes);
        tip.map_or(Ok(true), |tip| merged::is_in(&self.workspace, self.tip, tip))
    }

    /// Whether a task's pull request has been merged while its machine was not there to see it.
    fn is_merged_unseen(&mut self, shared: &SharedTask) -> Result<bool> {
        let is_away =
            |machine| !self.state().heartbeats.contains_key(machine) || self.agenda.is_gone(&self.host.fleet, machine);
        let is_unwatched = shared.state.awaits_landing() && shared.machine.as_ref().is_some_and(is_away);
        let Some(work) = shared.work.as_ref().filter(|_| is_unwatched && !self.unmerged.contains(&shared.id)) else {
            return Ok(false);
        };
        let is_merged = self.fetch_work(&shared.id, work)? && merged::is_in(&self.workspace, self.tip, work.latest)?;
        self.unmerged.extend((!is_merged).then(|| shared.id.clone()));
        Ok(is_merged)
    }

    /// False if the remote no longer has it.
    fn fetch_work(&self, id: &TaskId, work: &PushedWork) -> Result<bool> {
        let (repo, remote, name) =
            (&self.workspace.repo, &self.host.remote, refs::work_ref(&self.agenda.rules.place, id));
        if !repo.has_commit(work.latest) && repo.query_ref(remote, &name, self.host.limit)? == Some(work.latest) {
            repo.fetch_commits(remote, &name, self.workspace.config.transfer_timeout())?;
        }
        Ok(repo.has_commit(work.latest))
    }

    fn add_work(&self, shared: &mut SharedTask) {
        let find = || -> Result<Option<PushedWork>> {
            let progress = self.progress_under(shared)?;
            let record = progress.map(|progress| self.run_store.worktree_of(&progress)).transpose()?.flatten();
            let Some(record) = record.filter(|record| record.task.is_some()) else { return Ok(None) };
            unfinished_work::of(&self.workspace, &record, self.tip, shared.work.as_ref())
        };
        // A worktree may be removed at any moment, and the next heartbeat tries again.
        match find() {
            Ok(Some(work)) => (shared.work, shared.wants_fresh) = (Some(work), false),
            Ok(None) => {}
            Err(error) => log::debug!("the work of {} is not pushed: {error:#}", shared.id),
        }
    }

    fn push(&mut self, Draft { mut state, claims }: Draft, wishes: &Wishes, landing: Option<RefPush>) -> Result<bool> {
        let (agenda, fleet, began) = (&self.agenda, &self.host.fleet, Instant::now());
        let (own, lease) = (&agenda.rules.machine, agenda.rules.lease);
        let has_work = landing.is_none() && self.last_work.elapsed() >= lease / (BEATS_PER_LEASE + 1);
        if has_work && self.failed_pushes == 0 {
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
        let mut next = fleet.clone();
        *next.folder(&agenda.rules.place) = state;
        if self.last_push.is_none() {
            next.machines.insert(own.id.clone(), agenda.rules.enrolment.clone());
        }
        let is_landing = landing.is_some();
        let swapped = self.host.swap(&self.workspace, &next, landing);
        self.failed_pushes += u32::from(swapped.is_err() && !is_landing);
        self.has_lost_race = matches!(swapped, Ok(false));
        if swapped? {
            (self.last_push, self.due_since, self.failed_pushes) = (Some(began), None, 0);
            self.last_work = if has_work { began } else { self.last_work };
            self.agenda.starts_left -= claims;
            return Ok(true);
        }
        Ok(false)
    }

    /// Pushes the work that is under way, and gives all leases back.
    pub(super) fn leave(&mut self, wishes: &Wishes) -> Result<bool> {
        self.look()?;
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
                && (shared.wants_fresh || !self.fetch_work(&shared.id, work)?)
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
