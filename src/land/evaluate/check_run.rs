//! One run of `setup` and the check on one commit, in a worktree of boop's own.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use super::check_log;
use crate::config::Hook;
use crate::error;
use crate::error::{AtPath, Context, Kind, Result};
use crate::files::{self};
use crate::git::Checkout;
use crate::git::{Branch, Oid};
use crate::land::report::FailedCheck;
use crate::process;
use crate::process::family::{self, ProcessFamily};
use crate::process::watchdog::{ShellEnding, Watchdog};
use crate::store::{Claim, Name, Worktree, document};
use crate::text::{self, ShownPath};
use crate::workspace::Workspace;
use crate::worktree::check_worktree::{self, Reuse};
use crate::worktree::environment::Environment;
use crate::worktree::inherited::{self, Leak};
use crate::worktree::runner::{self, Guest, Runner};
use crate::worktree::secrets::Secrets;
use crate::worktree::side_effects::{self, SharedBefore};
use crate::worktree::{info_exclude, ownership};

const TAIL_LINES: usize = 20;
const NOT_CHECKED_OUT: &str = "could not run: git failed to check the commit out";
/// With less room than this, any failure is put down to the disk.
const NO_ROOM_BYTES: u64 = 1 << 20;
/// A tool that has run out of room may have deleted what it wrote, so its own word counts up to this much.
const LITTLE_ROOM_BYTES: u64 = 1 << 30;

/// All that one run is made from.
#[derive(Clone, Copy)]
pub(crate) struct CheckRun<'a> {
    pub(crate) workspace: &'a Workspace,
    /// Of the worktree to run in.
    pub(crate) name: &'a Name,
    pub(crate) line: &'a str,
    pub(crate) commit: Oid,
    pub(crate) target: &'a Branch,
    pub(crate) reuse: Reuse,
    /// A worker has asked for it, and not the queue.
    pub(crate) is_workers: bool,
    /// What a worker's own run is held to, in place of `land.sandbox`.
    pub(crate) confinement: Option<&'a Confinement>,
}

/// A worker's sandboxes.
pub(crate) struct Confinement {
    pub(crate) runner: Runner,
    /// Within that, the words that start the agent's own.
    pub(crate) words: Vec<String>,
}

/// The claimed worktree of a run, with where its output goes and what its lines run in.
#[derive(Clone, Copy)]
struct Site<'a> {
    worktree: &'a Worktree,
    claim: &'a Claim,
    log: &'a File,
    runner: &'a Runner,
}

/// The worktree lies in a user's own cache, so each user of a shared repository has one.
pub(crate) fn worktree_name(workspace: &Workspace, word: &str) -> Name {
    let uid = rustix::process::geteuid().as_raw();
    Name::reserved(&if workspace.repo.is_shared() { format!("{word}-{uid}") } else { word.to_owned() })
}

impl CheckRun<'_> {
    /// How the commit fails, if it does.
    pub(crate) fn run(self) -> Result<Option<FailedCheck>> {
        Ok(self.in_worktree(|site| Ok(self.run_in(site)?.map_or(Ok(()), Err)))?.err())
    }

    /// Runs the line without `setup`, and has `read` take what it has written.
    pub(super) fn run_and_read<T>(self, read: impl FnOnce(&Checkout) -> Result<T>) -> Result<Result<T, FailedCheck>> {
        self.in_worktree(|site| {
            let deadline = Instant::now().checked_add(self.workspace.config.land.timeout);
            let failure = self.run_line(&mut self.watchdog(site)?, site, self.line, deadline)?;
            match failure {
                Some(how) => Ok(Err(how)),
                None => read(&ownership::verify(&self.workspace.repo, site.worktree)?).map(Ok),
            }
        })
    }

    /// Brings the worktree to the commit for `run`, which gives a result, or else how it failed.
    fn in_worktree<T>(self, run: impl FnOnce(Site) -> Result<Result<T, String>>) -> Result<Result<T, FailedCheck>> {
        let CheckRun { workspace, name, line, commit, reuse, .. } = self;
        let runner = self.confinement.map_or_else(|| Runner::for_shell_lines(workspace), |it| Ok(it.runner.clone()))?;
        let claim = workspace.store.claim_saying(name, "waiting for another check to finish")?;
        // A check outlives a `land` that was killed together with its watchdog.
        if let Some(worktree) = stored_worktree(workspace, name)?.filter(|it| check_worktree::is_ours(workspace, it)) {
            end_processes(&worktree);
            runner.clear_up(&worktree)?;
        }
        let (path, mut log) = check_log::create(&workspace.store, commit, self.is_workers)?;
        let lines = Vec::from_iter(self.setup().into_iter().chain([line]));
        let prepared = check_worktree::prepare(workspace, &claim, commit, reuse, &lines).and_then(|worktree| {
            // Such a hook often runs the project's code, which would then be outside its author's sandbox.
            if self.confinement.is_none() {
                workspace.repo.run_post_checkout(&ownership::verify(&workspace.repo, &worktree)?, commit)?;
            }
            Ok(worktree)
        });
        let ended = match prepared {
            // The commit may be at fault, as when it names a submodule's commit that nobody else has.
            Err(error) if Kind::of(&error) == Kind::Git => {
                writeln!(log, "{error:#}").at("write", &path)?;
                Err(NOT_CHECKED_OUT.to_owned())
            }
            prepared => {
                let worktree = prepared.context("cannot prepare the worktree for the check")?;
                let ended = run(Site { worktree: &worktree, claim: &claim, log: &log, runner: &runner })?;
                workspace.reporter.warn_on_error(check_worktree::release_branch(workspace, &worktree, commit));
                ended
            }
        };
        Ok(match ended {
            Ok(result) => Ok(result),
            Err(how) => {
                let secrets =
                    stored_worktree(workspace, name)?.map(|it| Secrets::of(workspace, &it)).unwrap_or_default();
                Err(FailedCheck { how, log: ShownPath(path), tail: secrets.mask(&files::tail(&log, TAIL_LINES)?) })
            }
        })
    }

    /// The place whose disk is full, if that is why the run has just failed.
    pub(super) fn full_disk(self, failure: &FailedCheck) -> Option<PathBuf> {
        let worktree = stored_worktree(self.workspace, self.name).ok().flatten().map(|worktree| worktree.path);
        let says_so = error::says_disk_is_full(&check_log::output_of(failure));
        // git leaves a file that it could not write whole, and says only that it could not.
        let is_checkout = failure.how == NOT_CHECKED_OUT && failure.tail.contains("unable to write");
        let least = if says_so || is_checkout { LITTLE_ROOM_BYTES } else { NO_ROOM_BYTES };
        let places = worktree.into_iter().chain([self.workspace.store.path(""), std::env::temp_dir()]);
        let rooms = places.filter_map(|place| Some((files::free_space(&place)?, place)));
        rooms.min().filter(|(free, _)| *free < least).map(|(_, place)| place)
    }

    fn watchdog(&self, Site { worktree, claim, log, .. }: Site) -> Result<Watchdog<'_>> {
        let (program, lock) = (self.workspace.program.path()?, claim.lock().share()?);
        Watchdog::start(&program, &worktree.path, &worktree.id, lock, log.try_clone()?, &self.workspace.cancel)
    }

    fn run_line(
        &self,
        watchdog: &mut Watchdog,
        Site { worktree, runner, .. }: Site,
        line: &str,
        deadline: Option<Instant>,
    ) -> Result<Option<String>> {
        let repo = &self.workspace.repo;
        let checkout = ownership::verify(repo, worktree)?;
        // Made for each line, as `setup` may have given the worktree an environment of its own.
        let mut words = self.confinement.map_or(Vec::new(), |it| it.words.clone());
        if let Some(program) = words.first_mut().filter(|_| runner.runs_local_programs()) {
            *program = runner::on_own_path(program);
        }
        words.extend([process::SHELL, "-c", line].map(str::to_owned));
        let command = runner.command(&words, self.environment(worktree), &Guest::new(repo, worktree, &checkout))?;
        let ending = watchdog.run(&command, deadline);
        let cleared = runner.clear_up(worktree);
        Ok(self.describe(ending.and_then(|ending| cleared.map(|()| ending))?, worktree))
    }

    fn setup(&self) -> Option<&str> {
        self.workspace.config.hooks.line(Hook::Setup)
    }

    /// Gives how it failed, in words that follow "the check".
    fn run_in(&self, site: Site) -> Result<Option<String>> {
        let (workspace, repo, worktree) = (self.workspace, &self.workspace.repo, site.worktree);
        let checkout = ownership::verify(repo, worktree)?;
        let deadline = Instant::now().checked_add(workspace.config.land.timeout);
        let mut watchdog = self.watchdog(site)?;
        let mut run = |line: &str| self.run_line(&mut watchdog, site, line, deadline);
        // The check may have broken its own checkout.
        let edited = || checkout.changes().map(|changes| changes.edited).unwrap_or_default();

        let mut edited_by_setup = Vec::new();
        if let Some(setup) = self.setup() {
            let shared = SharedBefore::read(repo, worktree);
            let failure = run(setup)?;
            for change in workspace.reporter.warn_on_error(shared.changes(repo, worktree)).unwrap_or_default() {
                side_effects::say(workspace, "the setup hook", &change);
            }
            if let Some(how) = failure {
                return Ok(Some(format!("could not run: the setup hook {how}")));
            }
            edited_by_setup = edited();
        }
        for Leak { cause, fix, .. } in inherited::leaks(repo, &worktree.path, &worktree.seeded) {
            workspace.reporter.warn_once(format!("{cause}; {fix}"));
        }
        let failure = run(self.line)?;
        let repaired: Vec<_> = edited().into_iter().filter(|path| !edited_by_setup.contains(path)).collect();
        if failure.is_none() && !repaired.is_empty() {
            workspace.reporter.warn_once(format!(
                "the check changed {}, and those changes do not land; a check should only report, as without --fix",
                text::list_paths(repaired)
            ));
        }
        Ok(failure)
    }

    fn environment(&self, worktree: &Worktree) -> Environment {
        let environment =
            Environment::of_worktree(&self.workspace.repo, worktree).marked(worktree).with_own_cargo_target(worktree);
        let target = self.target.as_str();
        environment.with("BOOP_TARGET", target).with("BOOP_BRANCH", target).with("BOOP_COMMIT", self.commit.to_string())
    }

    fn describe(&self, ending: ShellEnding, worktree: &Worktree) -> Option<String> {
        match ending {
            ShellEnding::Exited(0) => None,
            ShellEnding::Exited(code) => Some(format!("failed with exit code {code}")),
            ShellEnding::TimedOut => {
                Some(format!("timed out after {}", humantime::format_duration(self.workspace.config.land.timeout)))
            }
            ShellEnding::Signalled(signal) => {
                // The signal may have been one that the watchdog could not catch.
                end_processes(worktree);
                Some(format!("was cut short by signal {signal}"))
            }
        }
    }
}

fn stored_worktree(workspace: &Workspace, name: &Name) -> Result<Option<Worktree>> {
    document::read_or_report(&workspace.store.check_worktree_file(name), &workspace.reporter)
}

/// What the user's checkout has that the worktree called `name` lacks.
pub(crate) fn differences(workspace: &Workspace, name: &Name) -> Result<Vec<String>> {
    stored_worktree(workspace, name)?
        .map_or(Ok(Vec::new()), |worktree| check_worktree::differences(workspace, &worktree))
}

/// A server that outlived the check would hold its ports.
fn end_processes(worktree: &Worktree) {
    ProcessFamily::default().marked(&worktree.id, &worktree.path).end(family::GRACE);
}

/// Deletes the worktrees for checks that `is_wanted` picks, with their caches, but for one in which a check is running.
pub(crate) fn discard_worktrees(workspace: &Workspace, is_wanted: impl Fn(&Name) -> bool) -> Result<()> {
    // In a shared repository, each user has their own.
    let is_this_users = |worktree: &Worktree| {
        !workspace.repo.is_shared()
            || worktree.name.as_str().ends_with(&format!("-{}", rustix::process::geteuid().as_raw()))
            || ownership::verify(&workspace.repo, worktree).is_ok()
    };
    for worktree in workspace.store.check_worktrees()?.into_iter().filter(|it| is_wanted(&it.name) && is_this_users(it))
    {
        let Some(claim) = workspace.store.try_claim(&worktree.name)? else { continue };
        if check_worktree::is_ours(workspace, &worktree) {
            end_processes(&worktree);
        }
        check_worktree::discard(workspace, &claim, &worktree)?;
    }
    info_exclude::prune(workspace)
}
