//! What the check's runs say of a commit, and of whose fault a failure is. Nothing here starts a run; it asks for one.

use std::path::PathBuf;

use super::check::{Checker, WantedRun};
use super::check_log;
use super::guard::Guard;
use super::lanes::Run;
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::land::entrant::Ruling;
use crate::land::report::FailedCheck;
use crate::text::{self, ShownPath};
use crate::worktree::check_worktree::Reuse;

/// An answer, or the run that it waits for.
pub(crate) enum Finding<T> {
    Known(T),
    Needs(WantedRun),
}

/// A run that keeps a commit from landing.
pub(crate) struct Fault {
    /// What was run: the commit itself, or the one with the target's guarded files.
    commit: Oid,
    label: String,
    run: Run,
    check: FailedCheck,
    guarded: Vec<PathBuf>,
}

impl Fault {
    pub(crate) fn output(&self) -> String {
        check_log::output_of(&self.check)
    }

    fn no_room(&self) -> Option<Ruling> {
        let place = ShownPath(self.run.full_disk.clone()?);
        Some(Ruling::NoRoom { check: check_log::keep(self.check.clone()), place })
    }
}

/// Whose fault it is that one branch fails on top of the target.
pub(crate) enum Blame {
    /// It has passed after all.
    Nobody,
    /// It does not land, for this reason.
    Settled(Ruling),
    /// The target fails by itself. The ruling is for each branch that does not fix that.
    Target(Ruling),
}

/// Reads the runs for one target.
pub(crate) struct Judge<'a> {
    pub(crate) checker: Checker<'a>,
    pub(crate) guard: Guard<'a>,
    pub(crate) target: &'a Branch,
}

impl Judge<'_> {
    /// Why `commit` may not land on `base`, by the last run of each kind. `names` are the branches between them.
    pub(crate) fn fault(&mut self, base: Oid, commit: Oid, names: &str) -> Result<Finding<Option<Fault>>> {
        if commit == base {
            return Ok(Finding::Known(None));
        }
        let label = format!("{} with {names}", self.target);
        let plain = self.last_run(commit, label.clone(), Vec::new())?;
        match plain {
            Finding::Known(None) => match self.guard.restored(base, commit)? {
                Some(restored) => {
                    let label = format!("{label}, and {} as on {}", text::list_paths(&restored.paths), self.target);
                    self.last_run(restored.commit, label, restored.paths)
                }
                None => Ok(plain),
            },
            _ => Ok(plain),
        }
    }

    fn last_run(&mut self, commit: Oid, label: String, guarded: Vec<PathBuf>) -> Result<Finding<Option<Fault>>> {
        Ok(match self.checker.runs_of(commit)?.last().cloned() {
            None => Finding::Needs(WantedRun::new(commit, label)),
            Some(run) => Finding::Known(run.failure.clone().map(|check| Fault { commit, label, run, check, guarded })),
        })
    }

    /// The run that a fault is still owed before it is believed.
    pub(crate) fn retry(&mut self, fault: &Fault) -> Result<Option<WantedRun>> {
        self.checker.retry(fault.commit, &fault.label)
    }

    /// `commit` has one branch on top of `base`, and is expected to fail. With `is_broken`, `base` is known to fail too.
    pub(crate) fn blame(&mut self, base: Oid, commit: Oid, name: &str, is_broken: bool) -> Result<Finding<Blame>> {
        let fault = match self.fault(base, commit, name)? {
            Finding::Needs(run) => return Ok(Finding::Needs(run)),
            Finding::Known(None) => return Ok(Finding::Known(Blame::Nobody)),
            Finding::Known(Some(fault)) => fault,
        };
        if let Some(ruling) = fault.no_room() {
            return Ok(Finding::Known(Blame::Settled(ruling)));
        }
        if let Some(retry) = self.retry(&fault)?.filter(|_| !is_broken) {
            return Ok(Finding::Needs(retry));
        }
        if !fault.guarded.is_empty() {
            let files = fault.guarded.into_iter().map(ShownPath).collect();
            return Ok(Finding::Known(Blame::Settled(Ruling::NeedsApproval {
                files,
                check: check_log::keep(fault.check),
            })));
        }
        Ok(match self.last_run(base, format!("{} by itself", self.target), Vec::new())? {
            Finding::Needs(run) => Finding::Needs(run),
            Finding::Known(None) => {
                Finding::Known(Blame::Settled(Ruling::Fails { onto: base, check: check_log::keep(fault.check) }))
            }
            Finding::Known(Some(of_target)) => self.blame_target(of_target)?,
        })
    }

    /// A target is not called broken before it has failed in a worktree that no other check has used.
    fn blame_target(&mut self, fault: Fault) -> Result<Finding<Blame>> {
        Ok(if let Some(ruling) = fault.no_room() {
            Finding::Known(Blame::Settled(ruling))
        } else if self.checker.has_failed_afresh(fault.commit)? {
            let differences = self.checker.differences(&fault.run);
            Finding::Known(Blame::Target(Ruling::TargetBroken { check: check_log::keep(fault.check), differences }))
        } else {
            let label = format!("{}, in a new worktree", fault.label);
            Finding::Needs(WantedRun { commit: fault.commit, label, reuse: Reuse::Nothing })
        })
    }

    /// The first run that failed on a commit which has passed since.
    pub(crate) fn flake(&mut self, base: Oid, commit: Oid) -> Result<Option<FailedCheck>> {
        let restored = self.guard.restored(base, commit)?.map(|restored| restored.commit);
        for commit in [commit].into_iter().chain(restored) {
            if let Some(failure) = self.checker.runs_of(commit)?.iter().find_map(|run| run.failure.clone()) {
                return Ok(Some(check_log::keep(failure)));
            }
        }
        Ok(None)
    }
}
