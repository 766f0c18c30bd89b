//! One turn at a target: take the search's next step, deliver what has passed, and tell each caller at once.

use std::collections::HashSet;
use std::time::Duration;

use indexmap::IndexSet;

use super::callers::Callers;
use super::pins::Pins;
use super::{screen, speculation};
use crate::branch::base;
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::land::deliver::advance::{self, Advanced};
use crate::land::deliver::delivery::{Delivery, RoundStart, Shipment};
use crate::land::deliver::{self};
use crate::land::entrant::{Entrant, Ruling};
use crate::land::evaluate::blame::{Blame, Finding, Judge};
use crate::land::evaluate::chain::{Chains, Link};
use crate::land::evaluate::check::{Checker, WantedRun};
use crate::land::evaluate::guard::Guard;
use crate::land::evaluate::temporary_merge::TemporaryMerger;
use crate::land::report::LandCode;
use crate::land::request::LandRequest;
use crate::land::search::{Search, Step};
use crate::store::Turn;
use crate::workspace::Workspace;

/// How often in a row the target may move under the queue before it gives up.
const MAX_OVERTAKINGS: usize = 100;
/// How often tickets are looked for while a check runs.
const TICKET_POLL: Duration = Duration::from_millis(100);

/// The state of one turn.
pub(super) struct Server<'a> {
    workspace: &'a Workspace,
    request: &'a LandRequest,
    target: &'a Branch,
    turn: Option<&'a Turn>,
    callers: Callers<'a>,
    delivery: Box<dyn Delivery + 'a>,
    chains: Chains<'a>,
    judge: Judge<'a>,
    pins: Option<Pins<'a>>,
    search: Search,
    /// Where the target was last seen, unless it is time to look again.
    start: Option<RoundStart>,
    /// Where the target stood at the last look, or where the last delivery has put it.
    base: Option<Oid>,
    /// If that fails the check by itself: the ruling for the entrants that do not fix it.
    broken: Option<Ruling>,
    /// The last entrant that a run under way has.
    checking: Option<usize>,
    /// The commits on top of `base` that [`Server::passes_screen`] has let through.
    screened: HashSet<Oid>,
    /// The entrants for which the target has been looked at again before they were blamed.
    reprieved: HashSet<usize>,
    /// With `--push`, earlier landings go to the remote even if nothing new does.
    must_push: bool,
    overtakings: usize,
    /// A commit has failed and then passed, in this turn or earlier in the same command.
    is_check_flaky: bool,
}

impl<'a> Server<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        request: &'a LandRequest,
        target: &'a Branch,
        turn: Option<&'a Turn>,
        callers: Callers<'a>,
    ) -> Result<Self> {
        if turn.is_some() {
            advance::settle(workspace)?;
        }
        let checker = Checker::new(workspace, request.check(&workspace.config), &request.options, target, turn);
        let checker = checker.trusting(request.trusted_passes);
        Ok(Server {
            workspace,
            request,
            target,
            turn,
            callers,
            delivery: deliver::choose(workspace, request, target, turn)?,
            chains: Chains::new(workspace, TemporaryMerger::new(workspace, request, target)?),
            judge: Judge { checker, guard: Guard::new(workspace, request)?, target },
            pins: turn.map(|_| Pins::new(workspace, target)),
            search: Search::new(1),
            start: None,
            base: None,
            broken: None,
            checking: None,
            screened: HashSet::new(),
            reprieved: HashSet::new(),
            must_push: request.options.push && turn.is_some(),
            overtakings: 0,
            is_check_flaky: request.is_check_flaky,
        })
    }

    pub(super) fn runs(&self) -> usize {
        self.judge.checker.runs
    }

    /// After an error the guests are told nothing. Each tries by itself, and gets its own.
    pub(super) fn serve(&mut self, own: Vec<(usize, Entrant)>) -> Result<()> {
        self.callers.seat(None, own);
        self.search_anew();
        loop {
            self.workspace.cancel.check()?;
            self.look_at_callers()?;
            if self.search.next() == Step::Done && (!self.must_push || self.broken.is_some()) {
                break;
            }
            let start = self.start()?;
            if let Some(needed) = self.step(&start)? {
                self.await_run(needed, start.commit)?;
            }
        }
        if let Some(ruling) = &self.broken {
            let waiting: Vec<_> = self.callers.open().map(|index| (index, ruling.clone())).collect();
            let indices: Vec<_> = waiting.iter().map(|(index, _)| *index).collect();
            self.callers.tell(waiting);
            // Any other guest has yet to hear that its push has not happened, and finds that out by itself.
            self.callers.dismiss_owners_of(&indices, self.runs());
        }
        Ok(())
    }

    /// Starts over with all open entrants. On a broken target, only one that passes alone is known to fix it.
    fn search_anew(&mut self) {
        let batch =
            self.request.options.batch.or(self.workspace.config.land.batch).filter(|_| self.judge.checker.is_active());
        let longest_batch = if self.broken.is_some() { 1 } else { batch.map_or(usize::MAX, usize::from) };
        self.search = Search::new(longest_batch);
        self.callers.open().for_each(|index| self.search.add(index, self.callers.entrants[index].order, None));
    }

    /// Whether any entrant has come or gone.
    fn look_at_callers(&mut self) -> Result<bool> {
        let Some(turn) = self.turn else { return Ok(false) };
        let (withdrawn, new) =
            (self.callers.drop_withdrawn(), self.callers.take_tickets(turn, self.judge.checker.runs)?);
        withdrawn.iter().for_each(|&index| self.search.remove(index));
        new.clone().for_each(|index| self.search.add(index, self.callers.entrants[index].order, self.checking));
        if !self.must_push {
            self.callers.dismiss_served(self.runs());
        }
        Ok(!withdrawn.is_empty() || !new.is_empty())
    }

    /// Where the target stands. It first catches up with what the worktrees started from on a remote.
    fn start(&mut self) -> Result<RoundStart> {
        if let Some(start) = self.start {
            return Ok(start);
        }
        let mut start = self.delivery.start(&mut self.chains.merger)?;
        // A fleet starts from the remote's tip, even where that was moved back.
        let entrants = self.callers.entrants.iter().filter(|_| self.request.options.leases.is_none());
        let mut starts: IndexSet<_> = entrants.filter_map(|entrant| entrant.start).collect();
        starts.retain(|&theirs| theirs != start.commit && self.workspace.repo.has_commit(theirs));
        // This comes after every landing, so one walk rules out all those that the target has.
        if starts.len() > 1 {
            let lacking = self.workspace.repo.graph(&Vec::from_iter(starts.iter().copied()), &[start.commit])?;
            starts.retain(|&theirs| lacking.contains(theirs));
        }
        for theirs in starts {
            if base::is_start_ahead(self.workspace, self.target, theirs, start.commit)? {
                start.commit = theirs;
            }
        }
        if self.base.replace(start.commit) != Some(start.commit) {
            self.search.target_moved();
            self.screened.clear();
            self.forget_breakage();
        }
        Ok(*self.start.insert(start))
    }

    fn forget_breakage(&mut self) {
        if self.broken.take().is_some() {
            self.search_anew();
        }
    }

    /// Takes the search's next step, or gives the run that it waits for.
    fn step(&mut self, start: &RoundStart) -> Result<Option<WantedRun>> {
        let count = match self.search.next() {
            Step::Try(count) => count,
            Step::Blame => return self.blame(start),
            Step::Done => return self.push_earlier_landings(start).map(|()| None),
        };
        let links = self.chains.merge(start.commit, &self.callers.entrants, &self.search.open()[..count])?;
        // What conflicts with the target itself, or is on it already, has no check to wait for.
        let unmerged = links.iter().take_while(|link| link.landing().is_none()).count();
        if unmerged > 0 {
            return self.deliver(start, &links[..unmerged]).map(|()| None);
        }
        if !self.passes_screen(start, &links)? {
            return Ok(None);
        }
        let head = links[count - 1].head;
        match self.judge.fault(start.commit, head, &speculation::names(&links))? {
            Finding::Needs(run) => return Ok(Some(run)),
            Finding::Known(None) => self.deliver(start, &links)?,
            Finding::Known(Some(fault)) => {
                let suspects = speculation::suspects(&fault, &links, &self.callers.entrants);
                // A search would find a flake too, but only after it has landed the batch half by half.
                let may_be_flake = self.is_check_flaky && suspects.is_empty() && self.search.is_between_batches();
                if may_be_flake
                    && count > 2
                    && let Some(retry) = self.judge.retry(&fault)?
                {
                    return Ok(Some(retry));
                }
                self.search.failed(count, suspects);
            }
        }
        Ok(None)
    }

    /// Before a commit's first run, refuses those of its entrants that must not land whatever the check would say.
    fn passes_screen(&mut self, start: &RoundStart, links: &[Link]) -> Result<bool> {
        let Some(head) = links.last().map(|link| link.head).filter(|head| !self.screened.contains(head)) else {
            return Ok(true);
        };
        // A trial with --commit has commits that are on no branch.
        let mut refusals =
            if self.request.moves_targets() { screen::discarded(self.workspace, links)? } else { Vec::new() };
        // Found now, an obstacle costs no run of the check and reaches no remote. A batch's parts have no new ones.
        let is_worth_a_look = self.judge.checker.is_active() || self.request.options.push || self.turn.is_none();
        if refusals.is_empty()
            && is_worth_a_look
            && (self.search.is_between_batches() || self.screened.is_empty())
            && let Some((checkout, paths)) = advance::obstacles(self.workspace, self.target, start.local, head)?
        {
            refusals = screen::blocked(self.workspace, links, &checkout, &paths)?;
        }
        if refusals.is_empty() {
            self.screened.insert(head);
            return Ok(true);
        }
        self.refuse(refusals);
        Ok(false)
    }

    fn blame(&mut self, start: &RoundStart) -> Result<Option<WantedRun>> {
        let links = self.chains.merge(start.commit, &self.callers.entrants, &self.search.open()[..1])?;
        if !self.passes_screen(start, &links)? {
            return Ok(None);
        }
        let Link { index, head, .. } = links[0];
        let blame = match self.judge.blame(start.commit, head, &speculation::names(&links), self.broken.is_some())? {
            Finding::Needs(run) => return Ok(Some(run)),
            Finding::Known(blame) => blame,
        };
        self.checking = None;
        // The target may have got what it lacked meanwhile. Only once, or a busy target would never see a verdict.
        if !matches!(blame, Blame::Nobody) && self.reprieved.insert(index) {
            self.start = None;
            if self.start()?.commit != start.commit {
                return Ok(None);
            }
        }
        match blame {
            Blame::Nobody => self.deliver(start, &links)?,
            Blame::Settled(ruling) => {
                self.callers.tell([(index, ruling)]);
                self.search.blamed();
            }
            Blame::Target(ruling) => {
                if self.broken.replace(ruling).is_none() {
                    self.search_anew();
                }
                self.search.remove(index);
            }
        }
        Ok(None)
    }

    /// Keeps the lanes busy until a run ends, or the entrants change.
    fn await_run(&mut self, needed: WantedRun, base: Oid) -> Result<()> {
        let entrants = &self.callers.entrants;
        let (wanted, last) =
            speculation::wanted_runs(needed, (&self.search, base), entrants, &mut self.chains, &mut self.judge)?;
        if let Some(pins) = &mut self.pins {
            pins.pin(wanted.iter().map(|run| run.commit))?;
        }
        self.judge.checker.run_only(&wanted)?;
        self.checking = last;
        while !self.judge.checker.wait(TICKET_POLL)? && !self.look_at_callers()? {}
        Ok(())
    }

    /// Lands the first of the open entrants, which have passed, and rules on those among them that gave no commit.
    fn deliver(&mut self, start: &RoundStart, links: &[Link]) -> Result<()> {
        let merged: Vec<_> = links.iter().filter_map(|link| Some((link.index, link.landing()?))).collect();
        for &(index, landing) in &merged {
            if !self.delivery.may_land(landing)? {
                let message = "this machine has lost its lease".to_owned();
                self.refuse(vec![(index, Ruling::Error { code: LandCode::LeaseLost, message, hint: None })]);
                return Ok(());
            }
        }
        if let Some(&(_, last)) = merged.last() {
            crate::crash::point("land-merged");
            let is_withdrawn = || merged.iter().any(|(index, _)| self.callers.is_withdrawn(*index));
            let mut shipment =
                Shipment { after: last.commit, landings: Vec::new(), shares: Vec::new(), is_withdrawn: &is_withdrawn };
            for &(index, landing) in &merged {
                shipment.add(self.callers.entry_of(index), landing, self.judge.checker.has_passed(landing.onto));
            }
            match self.delivery.deliver(start, &shipment)? {
                Advanced::Done => (self.base, self.must_push, self.overtakings) = (Some(last.commit), false, 0),
                Advanced::Overtaken => return self.note_overtaking(),
                Advanced::InTheWay(checkout, paths) => {
                    self.refuse(screen::blocked(self.workspace, links, &checkout, &paths)?);
                    return Ok(());
                }
            }
            self.start = None;
        }
        let mut rulings = Vec::from_iter(links.iter().map(|link| (link.index, link.ruling.clone())));
        let last_landed = rulings.iter_mut().rfind(|(_, ruling)| matches!(ruling, Ruling::Landed { .. }));
        if let Some((_, Ruling::Landed { landing, flake, .. })) = last_landed {
            *flake = self.judge.flake(start.commit, landing.commit)?;
            self.is_check_flaky |= flake.is_some();
        }
        self.callers.tell(rulings);
        self.search.passed(links.len());
        if !merged.is_empty() {
            self.forget_breakage();
        }
        Ok(())
    }

    fn note_overtaking(&mut self) -> Result<()> {
        (self.start, self.overtakings) = (None, self.overtakings + 1);
        if self.overtakings > MAX_OVERTAKINGS {
            bail!(Kind::Refused.because(format!("{} keeps moving", self.target)).hint("try again when it is quieter"));
        }
        Ok(())
    }

    /// With `--push` and nothing new: sends earlier landings, and follows the remote.
    fn push_earlier_landings(&mut self, start: &RoundStart) -> Result<()> {
        let is_unpushed = start.remote != Some(start.commit);
        let label = format!("the earlier landings on {}", self.target);
        if is_unpushed && let Some(check) = self.judge.checker.lasting_failure(start.commit, &label)? {
            let failure = Kind::Failed.because(format!("{label} were not pushed: the check {}", check.how));
            bail!(failure.hint(format!("its output is in {}", check.log)));
        }
        let shipment =
            Shipment { after: start.commit, landings: Vec::new(), shares: Vec::new(), is_withdrawn: &|| false };
        let must_move = is_unpushed || start.local != Some(start.commit);
        if must_move && matches!(self.delivery.deliver(start, &shipment)?, Advanced::Overtaken) {
            return self.note_overtaking();
        }
        self.must_push = false;
        Ok(())
    }

    /// Takes entrants out of the search for a reason other than the check.
    fn refuse(&mut self, rulings: Vec<(usize, Ruling)>) {
        rulings.iter().for_each(|(index, _)| self.search.remove(*index));
        self.callers.tell(rulings);
        self.start = None;
    }
}
