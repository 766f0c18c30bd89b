//! Delivering by a push, so that the remote decides which machine's landing comes next. The local target follows.

use super::advance::{self, Advanced};
use super::delivery::{Delivery, RoundStart};
use super::local::Local;
use super::post_land;
use super::remote_target::RemoteTarget;
use crate::error::Result;
use crate::land::deliver::delivery::Shipment;
use crate::land::evaluate::temporary_merge::TemporaryMerger;
use crate::land::leases::Leases;
use crate::store::ledger::Landing;
use crate::{crash, text};

/// `land --push`.
pub(super) struct Push<'a> {
    pub(super) local: Local<'a>,
    pub(super) remote: RemoteTarget<'a>,
    pub(super) leases: Option<&'a dyn Leases>,
    pub(super) was_overtaken: bool,
}

impl Drop for Push<'_> {
    fn drop(&mut self) {
        self.leases.iter().for_each(|leases| leases.end_turn());
    }
}

impl Delivery for Push<'_> {
    fn start(&mut self, merger: &mut TemporaryMerger) -> Result<RoundStart> {
        let Some(leases) = self.leases else { return self.remote.start(merger) };
        leases.await_turn(self.was_overtaken, &self.local.workspace.cancel)?;
        self.remote.start_from_remote()
    }

    fn may_land(&self, landing: &Landing) -> Result<bool> {
        self.leases.map_or(Ok(true), |leases| leases.holds(&landing.branch))
    }

    fn deliver(&mut self, start: &RoundStart, shipment: &Shipment) -> Result<Advanced> {
        let (Local { workspace, target, .. }, after, landings) = (&self.local, shipment.after, &shipment.landings);
        let (remote, reporter) = (self.remote.name(), &workspace.reporter);
        post_land::owe(workspace, landings)?;
        if start.remote != Some(after) {
            // Noted first, as a kill may follow the push. A note counts only on a branch that has its commit.
            workspace.store.note_landings(&advance::lock_moves(workspace)?, landings)?;
            if (shipment.is_withdrawn)() {
                return Ok(Advanced::Overtaken);
            }
            self.was_overtaken = !match self.leases {
                Some(leases) => self.remote.push_with_leases(after, start.remote, leases, landings)?,
                None => self.remote.push(after, start.remote)?,
            };
            if self.was_overtaken {
                if landings.iter().all(|landing| self.may_land(landing).unwrap_or(true)) {
                    reporter.progress(format!("another machine moved {target} first; merging again"));
                }
                return Ok(Advanced::Overtaken);
            }
            crash::point("land-pushed");
            reporter.progress(format!("pushed {target} to {remote}"));
        }
        // The remote has it, so it has landed, whatever keeps the local branch behind.
        let (lock, journal) = (advance::lock_moves(workspace)?, self.local.journal(start, shipment, true));
        if start.local.is_none() && workspace.repo.tip(target)?.is_some() {
            reporter.warn_once(format!("the local {target} is left as it is, as it has commits that {remote} lacks"));
            return advance::record(workspace, &lock, &journal).map(|()| Advanced::Done);
        }
        let cause = match advance::advance(workspace, &lock, &journal, &|| false) {
            Ok(Advanced::Done) => return Ok(Advanced::Done),
            Ok(Advanced::Overtaken) => "it has new commits".to_owned(),
            Ok(Advanced::InTheWay(_, paths)) => format!("your files are in the way: {}", text::list_paths(&paths)),
            Err(error) => format!("{error:#}"),
        };
        reporter.warn(format!(
            "{remote}/{target} is at {}, but the local {target} could not follow ({cause}); pull it when you are ready",
            after.short()
        ));
        advance::record(workspace, &lock, &journal).map(|()| Advanced::Done)
    }
}
