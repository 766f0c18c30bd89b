//! Sending a task's unfinished work to the remote, and fetching it from there.

use super::coordinator::Coordinator;
use super::state::SharedTask;
use super::{refs, unfinished_work};
use crate::error::Result;
use crate::schedule::task::{PushedWork, TaskId};

impl Coordinator {
    /// False if the remote no longer has it.
    pub(super) fn fetch_work(&self, shared: &SharedTask, work: &PushedWork) -> Result<bool> {
        let (repo, remote) = (&self.workspace.repo, &self.host.remote);
        let name = refs::work_ref(&self.agenda.rules.place, &shared.id, shared.attempt);
        if !repo.has_commit(work.latest) && repo.query_ref(remote, &name, self.host.limit)? == Some(work.latest) {
            repo.fetch_commits(remote, &name, self.workspace.config.transfer_timeout())?;
        }
        Ok(repo.has_commit(work.latest))
    }

    pub(super) fn add_work(&self, shared: &mut SharedTask) {
        if self.suspects.has(&shared.id) {
            return;
        }
        let find = || -> Result<Option<PushedWork>> {
            let Some(record) = self.worktree_under(shared)?.filter(|it| it.task.is_some()) else { return Ok(None) };
            unfinished_work::of(&self.workspace, &record, self.tip, shared.work.as_ref())
        };
        // A worktree may be removed at any moment, and the next heartbeat tries again.
        match find() {
            Ok(Some(work)) => shared.work = Some(work),
            Ok(None) => {}
            Err(error) => log::debug!("the work of {} is not pushed: {error:#}", shared.id),
        }
    }

    pub(super) fn retry_a_suspect(&mut self) -> Result<()> {
        self.suspects.next(self.agenda.rules.lease).map_or(Ok(()), |id| self.push_work_alone(id))
    }

    pub(super) fn retry_new_suspects(&mut self) -> Result<()> {
        self.suspects.take_untried().into_iter().try_for_each(|id| self.push_work_alone(id))
    }

    fn push_work_alone(&mut self, id: TaskId) -> Result<()> {
        let (mut next, rules) = (self.host.fleet.clone(), &self.agenda.rules);
        let own = next.folder(&rules.place).tasks.get_mut(&id).filter(|shared| shared.is_with(&rules.machine));
        own.into_iter().for_each(|shared| self.add_work(shared));
        let swapped = self.host.swap(&self.workspace, &next, None);
        let looked = self.look();
        match swapped {
            Ok(_) => {}
            Err(error) if looked.is_ok() => {
                let message = format!("the unfinished work of {id} is only on this machine, as it cannot be pushed");
                log::debug!("{message}: {error:#}");
                self.workspace.reporter.warn_once(format!("{message}: {}", error.root_cause()));
                self.suspects.add_refused(id);
            }
            Err(_) => self.suspects.add(vec![id]),
        }
        looked
    }
}
