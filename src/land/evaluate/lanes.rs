//! Runs of the check that go on side by side, each on a thread and in a worktree of its own: a lane.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::check_run::{self, CheckRun};
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::land::report::FailedCheck;
use crate::process::{Cancel, Holder};
use crate::store::{Lock, Name};
use crate::workspace::Workspace;
use crate::worktree::check_worktree::Reuse;

/// A run that has come to its end.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) lane: usize,
    pub(crate) reuse: Reuse,
    pub(crate) failure: Option<FailedCheck>,
    /// The place whose disk was full when it failed.
    pub(crate) full_disk: Option<PathBuf>,
}

struct Running {
    lane: usize,
    commit: Oid,
    cancel: Cancel,
    thread: JoinHandle<()>,
}

/// The runs that are under way. Dropping this ends them.
pub(super) struct Lanes<'a> {
    workspace: &'a Workspace,
    target: &'a Branch,
    /// Without the target's turn, the first lane is waited for, so that the target's own checks do not run beside it.
    has_turn: bool,
    running: Vec<Running>,
    sender: Sender<(usize, Result<Run>)>,
    ended: Receiver<(usize, Result<Run>)>,
}

pub(super) fn worktree_name(workspace: &Workspace, lane: usize) -> Name {
    check_run::worktree_name(workspace, &if lane == 0 { "check".to_owned() } else { format!("check{}", lane + 1) })
}

impl<'a> Lanes<'a> {
    pub(super) fn new(workspace: &'a Workspace, target: &'a Branch, has_turn: bool) -> Lanes<'a> {
        let (sender, ended) = mpsc::channel();
        Lanes { workspace, target, has_turn, running: Vec::new(), sender, ended }
    }

    /// With those that were cancelled, and have yet to end.
    pub(super) fn count(&self) -> usize {
        self.running.len()
    }

    pub(super) fn is_checking(&self, commit: Oid) -> bool {
        self.running.iter().any(|running| running.commit == commit && !running.cancel.is_cancelled())
    }

    pub(super) fn cancel_unless(&self, is_wanted: impl Fn(Oid) -> bool) {
        for running in self.running.iter().filter(|running| !is_wanted(running.commit)) {
            running.cancel.request();
        }
    }

    /// Takes the first lane that no command uses, but for `avoided`.
    pub(super) fn start(
        &mut self,
        line: &str,
        commit: Oid,
        avoided: Option<usize>,
        reuse_in: impl FnOnce(usize) -> Reuse,
    ) -> Result<()> {
        let mut lane = 0;
        let lock = loop {
            if Some(lane) != avoided && self.running.iter().all(|running| running.lane != lane) {
                match self.workspace.store.lane_lock(lane).try_acquire()? {
                    _ if lane == 0 && !self.has_turn => break None,
                    Some(lock) => break Some(lock),
                    None => {}
                }
            }
            lane += 1;
        };
        let (cancel, holder, reuse) = (self.workspace.cancel.part(), Holder::this_thread(), reuse_in(lane));
        let workspace = self.workspace.for_part(self.workspace.reporter.clone(), cancel.clone());
        let (line, target, sender) = (line.to_owned(), self.target.clone(), self.sender.clone());
        let thread = thread::spawn(move || {
            holder.work_for();
            let name = worktree_name(&workspace, lane);
            let run = CheckRun {
                workspace: &workspace,
                name: &name,
                line: &line,
                commit,
                target: &target,
                reuse,
                is_workers: false,
                confinement: None,
            };
            let ended = run.run().map(|failure| {
                let full_disk = failure.as_ref().and_then(|failure| run.full_disk(failure));
                Run { lane, reuse, failure, full_disk }
            });
            lock.into_iter().for_each(Lock::release);
            // The receiver lives until this thread is joined.
            let _ = sender.send((lane, ended));
        });
        self.running.push(Running { lane, commit, cancel, thread });
        Ok(())
    }

    /// Waits up to `patience` for a run to end. One that was cancelled says nothing, whatever it ended with.
    pub(super) fn next_end(&mut self, patience: Duration) -> Result<Option<(Oid, Option<Run>)>> {
        let Ok((lane, ended)) = self.ended.recv_timeout(patience) else { return Ok(None) };
        let Some(running) = self.running.extract_if(.., |running| running.lane == lane).next() else { return Ok(None) };
        let _ = running.thread.join();
        self.workspace.cancel.check()?;
        Ok(Some((running.commit, if running.cancel.is_cancelled() { None } else { Some(ended?) })))
    }
}

impl Drop for Lanes<'_> {
    fn drop(&mut self) {
        self.cancel_unless(|_| false);
        for running in self.running.drain(..) {
            let _ = running.thread.join();
        }
    }
}
