//! A machine for as long as it runs: its coordinator's thread, and its side of a landing.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::coordinator::Coordinator;
use super::desk::{Desk, Wishes};
use super::host::{self, MAX_RACES};
use super::pace;
use crate::error::{Kind, Result};
use crate::git::{Branch, Oid};
use crate::land::Leases;
use crate::process::{Cancel, POLL};
use crate::store::ledger::Landing;

/// A finished task changes the wishes several times in a row.
const SETTLING: Duration = Duration::from_millis(30);

/// Shared by the scheduler, the queue and the coordinator's thread.
pub(super) struct Member {
    pub(super) desk: Desk,
    coordinator: Mutex<Coordinator>,
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Member")
    }
}

impl Member {
    pub(super) fn new(coordinator: Coordinator) -> Member {
        Member { desk: Desk::new(), coordinator: Mutex::new(coordinator) }
    }

    pub(super) fn coordinator(&self) -> MutexGuard<'_, Coordinator> {
        self.coordinator.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wishes(&self) -> Wishes {
        self.desk.papers().wishes.clone()
    }

    fn publish(&self, coordinator: &Coordinator, wishes: &Wishes) -> Result<()> {
        coordinator.news(wishes).map(|news| self.desk.papers().news = Some(Arc::new(news)))
    }

    /// Its first push shows whether the remote can carry a fleet. From then on a thread keeps in touch.
    pub(super) fn enter(self: &Arc<Member>) -> Result<()> {
        self.insist(|coordinator, wishes| {
            coordinator.look()?;
            coordinator.require_membership()?;
            Ok(coordinator.act(wishes)? && self.publish(coordinator, wishes).map(|()| true)?)
        })?;
        let member = Arc::clone(self);
        thread::spawn(move || member.keep_in_touch());
        Ok(())
    }

    pub(super) fn leave(&self) -> Result<()> {
        self.desk.wish(|wishes| wishes.is_leaving = true);
        self.insist(Coordinator::leave)
    }

    /// Repeats `attempt` until it gives true.
    fn insist(&self, attempt: impl Fn(&mut Coordinator, &Wishes) -> Result<bool>) -> Result<()> {
        let mut coordinator = self.coordinator();
        let (remote, cancel) = (coordinator.host.remote.clone(), coordinator.workspace.cancel.clone());
        host::insist(&remote, &cancel, || attempt(&mut coordinator, &self.wishes()))
    }

    fn keep_in_touch(&self) {
        let (mut setbacks, mut is_out_of_touch) = (0, false);
        loop {
            let (mut coordinator, wishes) = (self.coordinator(), self.wishes());
            if wishes.is_leaving {
                return;
            }
            let (reporter, lease) = (coordinator.workspace.reporter.clone(), coordinator.agenda.rules.lease);
            let round = coordinator.look().and_then(|()| {
                if let Err(error) = coordinator.require_membership() {
                    return self.publish(&coordinator, &wishes).and(Err(error));
                }
                let has_won = coordinator.act(&wishes)?;
                self.publish(&coordinator, &wishes).map(|()| has_won)
            });
            setbacks = if matches!(round, Ok(true)) { 0 } else { setbacks + 1 };
            match round {
                Ok(_) if std::mem::take(&mut is_out_of_touch) => reporter.progress("the fleet's remote answers again"),
                Ok(_) => {}
                Err(error) if matches!(Kind::of(&error), Kind::Refused | Kind::NewerFormat | Kind::Damaged) => {
                    self.desk.papers().failure.get_or_insert(error);
                }
                Err(error) if !std::mem::replace(&mut is_out_of_touch, true) => {
                    reporter.warn(format!("{error:#}\nthe workers go on, and boop keeps trying"))
                }
                Err(error) => log::debug!("{error:#}"),
            }
            let pause = coordinator.pause();
            drop(coordinator);
            if setbacks > 0 {
                thread::sleep(pace::back_off(setbacks, pace::longest_pause(1, lease)));
            } else if self.desk.await_wish(wishes.revision, pause) {
                thread::sleep(SETTLING);
            }
        }
    }
}

impl Leases for Member {
    fn await_turn(&self, was_overtaken: bool, cancel: &Cancel) -> Result<()> {
        // While nobody gets in anybody's way, a ticket would only cost a push.
        if !self.wishes().wants_turn {
            if !was_overtaken && !self.desk.news().is_some_and(|news| news.has_line) {
                return Ok(());
            }
            self.desk.wish(|wishes| wishes.wants_turn = true);
        }
        while !self.desk.news().is_some_and(|news| news.has_turn || news.own.is_empty()) {
            cancel.check().map(|()| thread::sleep(POLL))?;
        }
        Ok(())
    }

    fn end_turn(&self) {
        if self.wishes().wants_turn {
            self.desk.wish(|wishes| wishes.wants_turn = false);
        }
    }

    fn holds(&self, branch: &Branch) -> Result<bool> {
        Ok(self.coordinator().task_on(branch)?.is_some())
    }

    fn push(&self, commit: Oid, expected: Option<Oid>, landings: &[Landing]) -> Result<bool> {
        let mut coordinator = self.coordinator();
        for _ in 0..MAX_RACES {
            let wishes = self.wishes();
            match if wishes.is_leaving { Some(false) } else { coordinator.land(&wishes, commit, expected, landings)? } {
                Some(true) => {
                    self.desk.wish(|wishes| wishes.wants_turn = false);
                    // It has landed, whatever becomes of this look.
                    if coordinator.look().is_ok() {
                        let _ = self.publish(&coordinator, &wishes);
                    }
                    return Ok(true);
                }
                Some(false) => break,
                None => {}
            }
        }
        Ok(false)
    }
}
