//! The runs of the check for one target: starting them, and remembering how each commit did.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::check_run;
use super::lanes::{self, Lanes, Run};
use crate::config::Hook;
use crate::error::Result;
use crate::files::{self, Access};
use crate::git::{Branch, Oid};
use crate::land::report::FailedCheck;
use crate::land::request::LandOptions;
use crate::land::request::TrustedPasses;
use crate::process;
use crate::store::Turn;
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::check_worktree::Reuse;
use crate::worktree::info_exclude;

/// The format version of the file names in `passed/`.
const PASS_VERSION: u64 = 1;

/// A run that is wanted.
#[derive(Clone)]
pub(crate) struct WantedRun {
    pub(crate) commit: Oid,
    /// Says what is being checked.
    pub(crate) label: String,
    pub(crate) reuse: Reuse,
}

impl WantedRun {
    pub(crate) fn new(commit: Oid, label: String) -> WantedRun {
        WantedRun { commit, label, reuse: Reuse::IgnoredFiles }
    }
}

/// Runs the check, if there is one.
pub(crate) struct Checker<'a> {
    workspace: &'a Workspace,
    line: Option<&'a str>,
    retries: usize,
    pub(crate) jobs: usize,
    target: &'a Branch,
    trusted: TrustedPasses,
    lanes: Lanes<'a>,
    /// Oldest first.
    results: HashMap<Oid, Vec<Run>>,
    /// Once a spoilt worktree has been found: the lanes that have been made anew since.
    renewed: Option<HashSet<usize>>,
    pub(crate) runs: usize,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(
        workspace: &'a Workspace,
        line: Option<&'a str>,
        options: &LandOptions,
        target: &'a Branch,
        turn: Option<&Turn>,
    ) -> Checker<'a> {
        Checker {
            workspace,
            line,
            retries: options.retries(&workspace.config),
            jobs: options.check_jobs(&workspace.config),
            // In the hook of a `land --push`, the check has only just run.
            trusted: if workspace.store.is_within_turn_of(target) { TrustedPasses::All } else { TrustedPasses::None },
            target,
            lanes: Lanes::new(workspace, target, turn.is_some()),
            results: HashMap::new(),
            renewed: None,
            runs: 0,
        }
    }

    pub(crate) fn trusting(mut self, passes: TrustedPasses) -> Checker<'a> {
        self.trusted = self.trusted.max(passes);
        self
    }

    /// What a pass's file holds. One process has one environment, so its passes for one target are alike.
    fn signature(&self) -> String {
        format!("{} {}", *process::gits::THIS_STARTER, self.target)
    }

    pub(crate) fn is_active(&self) -> bool {
        self.line.is_some()
    }

    /// The commit's runs, oldest first. A pass that is trusted counts as one.
    pub(crate) fn runs_of(&mut self, commit: Oid) -> Result<&[Run]> {
        if !self.results.contains_key(&commit) {
            let has_passed = match self.trusted {
                _ if !self.is_active() => true,
                TrustedPasses::None => false,
                TrustedPasses::OfThisProcess => {
                    fs::read_to_string(self.marker("v", commit)?).is_ok_and(|it| it == self.signature())
                }
                TrustedPasses::All => self.marker("v", commit)?.exists(),
            };
            let pass = Run { lane: 0, reuse: Reuse::IgnoredFiles, failure: None, full_disk: None };
            self.results.insert(commit, Vec::from_iter(has_passed.then_some(pass)));
        }
        Ok(&self.results[&commit])
    }

    pub(crate) fn has_passed(&self, commit: Oid) -> bool {
        !self.is_active()
            || self.results.get(&commit).and_then(|runs| runs.last()).is_some_and(|run| run.failure.is_none())
    }

    /// The run that a commit which has failed is owed, before that is believed.
    pub(crate) fn retry(&mut self, commit: Oid, label: &str) -> Result<Option<WantedRun>> {
        let is_owed = self.runs_of(commit)?.len() <= self.retries;
        Ok(is_owed.then(|| WantedRun { commit, label: format!("{label} again"), reuse: Reuse::Caches }))
    }

    /// Whether the commit's tree has failed in a worktree that no other check had used, in whichever command.
    pub(crate) fn has_failed_afresh(&self, commit: Oid) -> Result<bool> {
        let is_fresh_failure = |run: &Run| run.reuse == Reuse::Nothing && run.failure.is_some();
        let in_this_command = self.results.get(&commit).is_some_and(|runs| runs.iter().any(is_fresh_failure));
        Ok(in_this_command || self.marker("failed-v", commit)?.exists())
    }

    /// How `commit` fails the check, if it does so once. This waits for the run.
    pub(crate) fn first_failure(&mut self, commit: Oid, label: &str) -> Result<Option<FailedCheck>> {
        if self.runs_of(commit)?.is_empty() {
            self.run(&WantedRun::new(commit, label.to_owned()))?;
        }
        Ok(self.runs_of(commit)?.last().and_then(|run| run.failure.clone()))
    }

    /// How `commit` fails the check, if it does so in its retries too. This waits for the runs.
    pub(crate) fn lasting_failure(&mut self, commit: Oid, label: &str) -> Result<Option<FailedCheck>> {
        loop {
            match (self.first_failure(commit, label)?, self.retry(commit, label)?) {
                (Some(_), Some(retry)) => self.run(&retry)?,
                (failure, _) => return Ok(failure),
            }
        }
    }

    fn run(&mut self, wanted: &WantedRun) -> Result<()> {
        let before = self.runs_of(wanted.commit)?.len();
        while self.runs_of(wanted.commit)?.len() == before {
            self.run_only(std::slice::from_ref(wanted))?;
            self.wait(Duration::from_secs(1))?;
        }
        Ok(())
    }

    /// Cancels every other run, and starts these in order, as far as lanes are free.
    pub(crate) fn run_only(&mut self, wanted: &[WantedRun]) -> Result<()> {
        let Some(line) = self.line else { return Ok(()) };
        self.lanes.cancel_unless(|commit| wanted.iter().any(|run| run.commit == commit));
        for WantedRun { commit, label, reuse } in wanted {
            if self.lanes.count() < self.jobs && !self.lanes.is_checking(*commit) {
                self.workspace.cancel.check()?;
                self.workspace.reporter.progress(format!("checking {label}: {line}"));
                // The failure may have been that lane's.
                let failed_in = self.results.get(commit).and_then(|runs| runs.last()).map(|run| run.lane);
                let avoided = failed_in.filter(|_| self.jobs > self.lanes.count() + 1 && *reuse == Reuse::Caches);
                let reuse_in = |lane| {
                    let must_renew = self.renewed.as_mut().is_some_and(|renewed| renewed.insert(lane));
                    if must_renew { Reuse::Nothing } else { *reuse }
                };
                self.lanes.start(line, *commit, avoided, reuse_in)?;
                self.runs += 1;
            }
        }
        Ok(())
    }

    /// Whether a run has ended within `patience`.
    pub(crate) fn wait(&mut self, patience: Duration) -> Result<bool> {
        let Some((commit, ended)) = self.lanes.next_end(patience)? else { return Ok(false) };
        if let Some(run) = ended {
            self.note(commit, run)?;
        }
        Ok(true)
    }

    fn note(&mut self, commit: Oid, run: Run) -> Result<()> {
        let (passed, failed_afresh) = (self.marker("v", commit)?, self.marker("failed-v", commit)?);
        let is_second_look = run.reuse == Reuse::Nothing && !self.runs_of(commit)?.is_empty();
        if run.failure.is_none() {
            files::replace(&passed, self.signature().as_bytes(), Access::Private)?;
            files::remove(&failed_afresh)?;
        } else {
            files::remove(&passed)?;
        }
        if is_second_look && run.failure.is_none() && self.renewed.is_none() {
            // The old worktree was spoilt, so its failures mean nothing, and the other lanes may be spoilt alike.
            self.lanes.cancel_unless(|_| false);
            self.results.values_mut().for_each(|runs| runs.retain(|run| run.failure.is_none()));
            self.renewed = Some(HashSet::from([run.lane]));
        } else if is_second_look && run.failure.is_some() && run.full_disk.is_none() {
            // Starting anew costs every cache, so it is done once for each tree.
            files::replace(&failed_afresh, b"", Access::Private)?;
        }
        self.results.entry(commit).or_default().push(run);
        Ok(())
    }

    /// What the user's checkout has that the worktree of `run` lacks.
    pub(crate) fn differences(&self, run: &Run) -> Vec<String> {
        let found = check_run::differences(self.workspace, &lanes::worktree_name(self.workspace, run.lane));
        self.workspace.reporter.warn_on_error(found).unwrap_or_default()
    }

    /// The file that remembers a result for this tree, this check and this `setup`.
    fn marker(&self, prefix: &str, commit: Oid) -> Result<PathBuf> {
        let (setup, line) =
            (self.workspace.config.hooks.line(Hook::Setup).unwrap_or_default(), self.line.unwrap_or_default());
        // A sandbox has other tools than this machine.
        let (config, tree) = (&self.workspace.config, self.workspace.repo.commit(commit)?.tree);
        let sandbox =
            config.land.sandbox.then(|| format!("\0sandbox\0{}", config.agent.image.as_deref().unwrap_or_default()));
        let key = text::digest(format!("{tree}\0{setup}\0{line}{}", sandbox.unwrap_or_default()));
        Ok(self.workspace.store.path("passed").join(format!("{prefix}{PASS_VERSION}-{key}")))
    }
}

impl Drop for Checker<'_> {
    fn drop(&mut self) {
        if self.runs > 0 {
            self.workspace.reporter.warn_on_error(info_exclude::prune(self.workspace));
        }
    }
}
