//! `spawn --after`: waiting for other workers, and putting the worktree on top of their work.

use std::time::Duration;

use super::context::Supervisor;
use super::ending::End;
use crate::branch::{base, merged};
use crate::error::{Context, Result};
use crate::git::{MergeResult, Merger, Oid};
use crate::store::{Record, State, WorkerCode};
use crate::text;
use crate::worker::observe;
use crate::workspace::Workspace;
use crate::worktree::moving::{self, Move};
use crate::worktree::notify::NotifyEvent;
use crate::worktree::relations::{Dependency, Relations, Standing};
use crate::worktree::{leftovers, ownership};

/// How soon it looks again at a worktree in which another command is acting.
const BUSY_INTERVAL: Duration = Duration::from_millis(200);

fn blocked(reason: String) -> End {
    End::new(State::Blocked, 1, reason).with_code(WorkerCode::Dependency)
}

impl Supervisor<'_> {
    /// For a cause that no other worker's end has told of.
    fn blocked_aloud(&self, reason: String) -> End {
        self.notify(NotifyEvent::Blocked, &format!("is blocked: {reason}"));
        blocked(reason)
    }

    /// Gives the worker's end, if it cannot start.
    pub(super) fn build_on_dependencies(&self) -> Result<Option<End>> {
        let record = self.store.get(self.name)?;
        let mut relations = Relations::of(&self.store, &record)?;
        if !relations.must_wait() {
            return Ok(None);
        }
        let workspace = Workspace::around(self.repo)?;
        for dependency in &mut relations.after {
            match self.await_work(&workspace, &record, dependency)? {
                Ok(tip) => dependency.tip = tip,
                Err(end) => return Ok(Some(end)),
            }
        }
        // Whatever has landed is taken from the target, where it may have other commits.
        let (record, mut tips) = (self.store.get(self.name)?, Vec::new());
        for dependency in &mut relations.after {
            let has_landed =
                |tip: &Oid| merged::find(&workspace, &record.target, &[*tip]).is_ok_and(|it| !it.is_empty());
            dependency.tip = dependency.tip.filter(|tip| !has_landed(tip));
            let target = || base::target_tip(&workspace, &record.target)?.context("its target is gone");
            tips.push(dependency.tip.map_or_else(target, Ok)?);
        }
        match self.move_onto(&record, &tips)? {
            Ok(commit) => relations.built_on = Some(commit),
            Err(files) => {
                let (names, files) = (text::list(relations.after.iter().map(|it| &it.name)), text::list_paths(files));
                return Ok(Some(
                    self.blocked_aloud(format!("the work of {names} conflicts in {files}; land that, and resume this")),
                ));
            }
        }
        relations.save(&self.store, &record).map(|()| None)
    }

    /// The tip of a worker that is done, with all that it left committed. `None` if it has landed and is gone.
    fn await_work(
        &self,
        workspace: &Workspace,
        own: &Record,
        dependency: &Dependency,
    ) -> Result<Result<Option<Oid>, End>> {
        let (store, name) = (&self.store, &dependency.name);
        loop {
            if !self.waiter.until_fewer_held(vec![store.worker_lock(name)], 1)? {
                return Ok(Err(End::stopped()));
            }
            let claim = store.try_claim(name)?;
            let Some(record) = dependency.record(store)? else {
                let has_landed = dependency.standing(workspace, &own.target, None)? == Standing::Landed;
                return Ok(if has_landed {
                    Ok(None)
                } else {
                    Err(blocked(format!("{name} was removed, and has not landed")))
                });
            };
            let record = observe(self.repo, store, record)?;
            if claim.is_some() && !record.worker.state.is_live() {
                // A person who has landed its work has judged that, however its worker then ended.
                let tip = self
                    .repo
                    .tip(&record.branch)?
                    .filter(|tip| *tip != record.start && record.worker.state != State::Done);
                if tip.is_some() && dependency.standing(workspace, &own.target, tip)? == Standing::Landed {
                    return Ok(Ok(None));
                }
                if record.worker.state != State::Done || store.record_dir(name).fix().exists() {
                    let state = Some(record.worker.state).filter(|state| *state != State::Done);
                    let state = state.map_or("in the middle of a fix".to_owned(), |state| state.to_string());
                    return Ok(Err(blocked(format!("{name}, which it comes after, is {state}"))));
                }
                let committed = ownership::verify_on_branch(self.repo, &record)
                    .and_then(|checkout| leftovers::commit_finished(workspace, &checkout, &record));
                return Ok(match committed {
                    Ok(()) => Ok(self.repo.tip(&record.branch)?),
                    Err(error) => Err(self.blocked_aloud(format!("the work of {name} cannot be committed: {error:#}"))),
                });
            }
            drop(claim);
            if !self.waiter.sleep(BUSY_INTERVAL) {
                return Ok(Err(End::stopped()));
            }
        }
    }

    /// Gives the commit that has all of `tips`, or else the files in which they conflict.
    fn move_onto(&self, record: &Record, tips: &[Oid]) -> Result<Result<Oid, Vec<std::path::PathBuf>>> {
        let (repo, mut merger) = (self.repo, Merger::new(self.repo));
        let checkout = moving::require_at_rest(repo, record)?;
        // A person may have committed here meanwhile.
        let own = repo.tip(&record.branch)?.filter(|tip| *tip != record.start);
        let mut steps = vec![tips[0]];
        for tip in tips[1..].iter().copied().chain(own) {
            let head = steps[steps.len() - 1];
            steps.push(match repo.merge_base(head, tip)? {
                base if base == Some(tip) => head,
                base if base == Some(head) => tip,
                _ => match merger.merge(head, tip)? {
                    MergeResult::Clean(tree) => {
                        repo.create_commit(tree, &[head, tip], b"Merge the work to build on\n", None)?
                    }
                    MergeResult::Conflict(files) => return Ok(Err(files)),
                },
            });
        }
        let (below, head) = (steps[tips.len() - 1], steps[steps.len() - 1]);
        let onto = Move { repo, record, reason: "boop: spawn --after".into(), start: below, dry_run: false };
        Ok(onto.to_commit(checkout, head, &mut |ours, theirs| merger.merge(ours, theirs))?.map(|_| below))
    }
}
