//! Running the check on a commit, in a worktree of boop's own.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::config::Hook;
use crate::error::{AtPath, Context, Kind, Result};
use crate::files::{self, Access};
use crate::git::{Branch, Oid};
use crate::land::report::FailedCheck;
use crate::process::family::{self, ProcessFamily};
use crate::process::watchdog::{self, ShellEnding};
use crate::store::{Name, Worktree, document};
use crate::text::{self, ShownPath};
use crate::workspace::Workspace;
use crate::worktree::environment::Environment;
use crate::worktree::{check_worktree, ownership};

/// The format version of the file names in `passed/`.
const PASS_VERSION: u64 = 1;
const TAIL_LINES: usize = 20;
const KEPT_LOGS: usize = 100;

/// Runs the check, if there is one, at most once for each commit.
pub(crate) struct Checker<'a> {
    workspace: &'a Workspace,
    line: Option<&'a str>,
    /// Whether a pass of the same tree in an earlier command counts.
    trusts_earlier_passes: bool,
    results: HashMap<Oid, Option<FailedCheck>>,
    pub(crate) runs: usize,
}

/// The worktree lies in a user's own cache, so each user of a shared repository has one.
fn name(workspace: &Workspace) -> Name {
    let uid = rustix::process::geteuid().as_raw();
    Name::reserved(&if workspace.repo.is_shared() { format!("check-{uid}") } else { "check".to_owned() })
}

impl<'a> Checker<'a> {
    pub(crate) fn new(workspace: &'a Workspace, line: Option<&'a str>) -> Checker<'a> {
        // In the hook of a `land --push`, the check has only just run.
        let trusts_earlier_passes = workspace.store.queue_lock().is_held_by_caller();
        Checker { workspace, line, trusts_earlier_passes, results: HashMap::new(), runs: 0 }
    }

    pub(crate) fn trusting_earlier_passes(self) -> Checker<'a> {
        Checker { trusts_earlier_passes: true, ..self }
    }

    pub(crate) fn is_active(&self) -> bool {
        self.line.is_some()
    }

    /// How `commit` fails the check, if it does. `label` says what is being checked.
    pub(crate) fn failure(&mut self, commit: Oid, target: &Branch, label: &str) -> Result<Option<FailedCheck>> {
        let Some(line) = self.line else { return Ok(None) };
        if let Some(known) = self.results.get(&commit) {
            return Ok(known.clone());
        }
        let setup = self.workspace.config.hooks.line(Hook::Setup).unwrap_or_default();
        let key = text::digest(format!("{}\0{setup}\0{line}", self.workspace.repo.commit(commit)?.tree));
        let pass = self.workspace.store.path("passed").join(format!("v{PASS_VERSION}-{key}"));
        if self.trusts_earlier_passes && pass.exists() {
            return Ok(None);
        }
        self.workspace.reporter.progress(format!("checking {label}: {line}"));
        let failure = self.run(line, commit, target)?;
        self.runs += 1;
        if failure.is_none() { files::replace(&pass, b"", Access::Private) } else { files::remove(&pass) }?;
        self.results.insert(commit, failure.clone());
        Ok(failure)
    }

    fn run(&self, line: &str, commit: Oid, target: &Branch) -> Result<Option<FailedCheck>> {
        let (workspace, limit) = (self.workspace, self.workspace.config.land.timeout);
        let name = name(workspace);
        let claim = workspace.store.claim_saying(&name, "waiting for another check to finish")?;
        // A check outlives a `land` that was killed together with its watchdog.
        if let Some(worktree) =
            stored_worktree(workspace, &name)?.filter(|worktree| check_worktree::is_ours(workspace, worktree))
        {
            end_processes(&worktree);
        }
        let (path, mut log) = self.new_log(commit)?;
        let worktree = match check_worktree::prepare(workspace, &claim, commit) {
            // The commit may be at fault, as when it names a submodule's commit that nobody else has.
            Err(error) if Kind::of(&error) == Kind::Git => {
                writeln!(log, "{error:#}").at("write", &path)?;
                return failed("could not run: git failed to check the commit out".to_owned(), path, &log).map(Some);
            }
            prepared => prepared.context("cannot prepare the worktree for the check")?,
        };
        let environment = Environment::of_worktree(&workspace.repo, &worktree).marked(&worktree);
        let environment = environment
            .with("BOOP_TARGET", target.as_str())
            .with("BOOP_BRANCH", target.as_str())
            .with("BOOP_COMMIT", commit.to_string());

        let setup = workspace.config.hooks.line(Hook::Setup);
        let mut command = watchdog::command(&Vec::from_iter(setup.into_iter().chain([line])), &worktree.path)?;
        environment.apply(&mut command);
        let (position, ending) =
            watchdog::run(command, claim.lock().share()?, log.try_clone()?, limit, &workspace.cancel)?;
        let subject = if setup.is_some() && position == 0 { "could not run: the setup hook " } else { "" };
        let how = match ending {
            ShellEnding::Exited(0) => None,
            ShellEnding::Exited(code) => Some(format!("{subject}failed with exit code {code}")),
            ShellEnding::TimedOut => Some(format!("{subject}timed out after {}", humantime::format_duration(limit))),
            ShellEnding::Signalled(signal) => {
                // The signal may have been one that the watchdog could not catch.
                end_processes(&worktree);
                Some(format!("{subject}was cut short by signal {signal}"))
            }
        };
        workspace.reporter.warn_on_error(check_worktree::release_branch(workspace, &worktree, commit));
        how.map(|how| failed(how, path, &log)).transpose()
    }

    fn new_log(&self, commit: Oid) -> Result<(PathBuf, File)> {
        let directory = self.workspace.store.path("checks");
        files::children(&directory)?.iter().rev().skip(KEPT_LOGS).try_for_each(|old| files::remove(old))?;
        let path =
            directory.join(format!("{}-{}.log", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"), commit.short()));
        let log = files::append_to(&path, Access::Private)?;
        Ok((path, log))
    }
}

fn failed(how: String, path: PathBuf, log: &File) -> Result<FailedCheck> {
    Ok(FailedCheck { how, log: ShownPath(path), tail: files::tail(log, TAIL_LINES)? })
}

fn stored_worktree(workspace: &Workspace, name: &Name) -> Result<Option<Worktree>> {
    document::read_or_report(&workspace.store.check_worktree_file(name), &workspace.reporter)
}

/// A server that outlived the check would hold its ports.
fn end_processes(worktree: &Worktree) {
    ProcessFamily::default().marked(&worktree.id).end(family::GRACE);
}

/// Deletes the worktree for checks, with its caches, unless a check is running.
pub(crate) fn discard_worktree(workspace: &Workspace) -> Result<()> {
    // One from before the repository was shared, or from while it was, has another name.
    let is_wanted =
        |worktree: &Worktree| worktree.name == name(workspace) || ownership::verify(&workspace.repo, worktree).is_ok();
    for worktree in workspace.store.check_worktrees()?.into_iter().filter(is_wanted) {
        let Some(claim) = workspace.store.try_claim(&worktree.name)? else { continue };
        if check_worktree::is_ours(workspace, &worktree) {
            end_processes(&worktree);
        }
        check_worktree::discard(workspace, &claim, &worktree)?;
    }
    Ok(())
}
