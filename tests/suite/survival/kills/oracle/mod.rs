//! What must hold after any trial. It reads files and asks git, and takes boop's word for nothing.
//!
//! The benchmark of a night includes this module too, so it reaches its neighbours through `super`.

mod target;
mod tests;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;

use super::agents::{BROKEN, MARKER};
use super::stage::{REMOTE, Stage, USERS_CHANGES, USERS_FILES, users_text};
use super::within;
use crate::support::World;
use target::History;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Rule {
    StageIsSet,
    RepeatFinishes,
    WorkIsKept,
    TargetKeepsAll,
    TargetWasChecked,
    TargetIsGood,
    CheckoutIsKept,
    RepositoryIsSound,
    NoLockIsLeft,
    NoProcessIsLeft,
}

#[derive(Debug)]
pub(super) struct Violation {
    pub(super) rule: Rule,
    pub(super) detail: String,
}

/// Processes have `patience` to end by themselves.
pub(super) fn judge(stage: &Stage, patience: Duration) -> Vec<Violation> {
    let world = &stage.world;
    let mut findings = vec![(Rule::NoProcessIsLeft, lasting_processes(world, patience))];
    findings.push((Rule::WorkIsKept, lost_markers(world)));
    findings.push((Rule::CheckoutIsKept, harm_to_checkout(world)));
    for git_dir in [".git"].into_iter().chain(stage.remote.as_ref().map(|_| REMOTE)) {
        let history = History::read(world, git_dir);
        findings.push((Rule::TargetKeepsAll, history.losses(&stage.undone)));
        findings.push((Rule::TargetWasChecked, history.unchecked(&world.read("../passed"))));
        findings.push((Rule::TargetIsGood, history.flaws()));
        findings.push((Rule::RepositoryIsSound, damage(world, git_dir)));
    }
    findings.push((Rule::NoLockIsLeft, lasting_locks(world)));
    findings.retain(|(_, found)| !found.is_empty());
    findings.into_iter().map(|(rule, found)| Violation { rule, detail: found.join("; ") }).collect()
}

fn lasting_processes(world: &World, patience: Duration) -> Vec<String> {
    // One look may miss a process that is starting a program, or that hands over to a child.
    if within(patience, || world.processes().is_empty() && world.processes().is_empty()) {
        return Vec::new();
    }
    let left = world.processes().iter().map(|process| process.name.clone()).collect();
    world.kill_everything();
    left
}

/// The markers that agents wrote, and that are neither in a file of the repository nor reachable from a ref.
fn lost_markers(world: &World) -> Vec<String> {
    let objects = world.sh("git rev-list --objects --no-object-names --glob='refs/*' | git cat-file --batch");
    let files = files_under(&world.main, &world.main.join(".git/objects"));
    let texts = Vec::from_iter(files.iter().filter_map(|file| fs::read_to_string(file).ok()));
    let kept: HashSet<&str> = texts.iter().chain([&objects]).flat_map(|text| text.lines()).collect();
    world.read("../markers").lines().filter(|marker| !kept.contains(marker)).map(str::to_owned).collect()
}

fn harm_to_checkout(world: &World) -> Vec<String> {
    let is_harmed = |file: &&str| fs::read_to_string(world.main.join(file)).ok() != Some(users_text(file));
    let mut harm = Vec::from_iter(USERS_FILES.into_iter().filter(is_harmed).map(|file| format!("{file} has changed")));
    let status = world.command("git").args(["--no-optional-locks", "status", "--porcelain", "--branch"]).ok().stdout;
    if !status.starts_with("## main") || !status.lines().skip(1).eq(USERS_CHANGES) {
        harm.push(format!("git status shows {status:?}"));
    }
    harm
}

fn damage(world: &World, git_dir: &str) -> Vec<String> {
    let fsck = world.command("git").args(["--git-dir", git_dir, "fsck", "--no-dangling"]).run();
    Vec::from_iter((fsck.code != Some(0)).then(|| format!("{git_dir}: {}{}", fsck.stdout, fsck.stderr)))
}

fn lasting_locks(world: &World) -> Vec<String> {
    let locks = || {
        let files = files_under(&world.main.join(".git"), &world.main.join(".git/boop"));
        let locks = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "lock"));
        Vec::from_iter(locks.map(|lock| lock.strip_prefix(&world.main).unwrap().display().to_string()))
    };
    if !locks().is_empty() {
        // A lock whose owner outlived the last command is for the next one to clear.
        world.boop("status").run();
    }
    locks()
}

fn files_under(folder: &Path, except: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).into_iter().filter_entry(|entry| entry.path() != except).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}
