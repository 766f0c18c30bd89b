//! `doctor`: what is wrong with git, the configuration, the agent, ports and worktrees, and how to fix it.

use std::path::PathBuf;

use super::finding::{Finding, Health, Topic};
use super::repair::{self, Repair};
use super::trial;
use crate::call::Call;
use crate::config::TrustScope;
use crate::error::{Kind, Result};
use crate::files;
use crate::git::Version;
use crate::process::family::ProcessFamily;
use crate::store::CreationStage;
use crate::text::{self, quote};
use crate::worker::choose::{self, TaskChoices};
use crate::worker::{self, AgentOptions};
use crate::workspace::Workspace;
use crate::worktree::{ownership, ports};

const OLDEST_GIT: Version = Version(2, 39);

pub(crate) fn examine(call: &Call, fix: bool, tries_check: bool) -> Result<Vec<Finding>> {
    let version @ Version(major, minor) = call.repo()?.version()?;
    let mut findings = vec![match version >= OLDEST_GIT {
        true => Finding::new(Topic::Git, Health::Ok, format!("version {major}.{minor}")),
        false => Finding::new(Topic::Git, Health::Problem, format!("version {major}.{minor} is too old"))
            .hint("install git 2.39 or newer"),
    }];
    let workspace = match Workspace::read(call) {
        Ok(workspace) => workspace,
        Err(error) => return Ok(findings.into_iter().chain([Finding::of_error(Topic::Config, &error)]).collect()),
    };
    findings.push(workspace.remote().map_or_else(
        |error| Finding::of_error(Topic::Config, &error),
        |_| Finding::new(Topic::Config, Health::Ok, "valid"),
    ));
    let trusted = [TrustScope::Worktree, TrustScope::Worker, TrustScope::Land, TrustScope::Remove]
        .into_iter()
        .try_for_each(|used| workspace.config.require_trust(used))
        .and_then(|()| workspace.config.require_trusted_links(&workspace.repo, &workspace.store));
    findings.push(match (trusted, workspace.config.ignored_cleanup()) {
        (Err(error), _) => Finding::of_error(Topic::Trust, &error),
        (_, Some(ignored)) => Finding::new(Topic::Trust, Health::Warning, ignored).hint("run `git boop trust`"),
        (_, None) => Finding::new(Topic::Trust, Health::Ok, "nothing awaits approval"),
    });
    findings.push(agent(&workspace));
    findings.extend(workspace.repo.unheld_locks()?.into_iter().map(stale_lock));
    let worktrees = worktrees(&workspace, fix)?;
    findings.extend(listeners(&workspace)?.into_iter().chain(worktrees));
    if tries_check {
        findings
            .extend(trial::try_check(&workspace).unwrap_or_else(|error| vec![Finding::of_error(Topic::Check, &error)]));
    } else {
        findings.extend(trial::shared_environments(&workspace)?);
    }
    Ok(findings)
}

/// Reports a lock file of git's. Recovery has removed those that boop left, so this one is somebody else's.
fn stale_lock(lock: PathBuf) -> Finding {
    let message = format!("{} blocks git, and no running git can hold it", lock.display());
    Finding::new(Topic::Git, Health::Problem, message)
        .hint(format!("boop did not leave it; unless another program is using it, run `rm {}`", quote(lock.display())))
}

fn agent(workspace: &Workspace) -> Finding {
    match choose::job(workspace, &AgentOptions::default(), TaskChoices::default()) {
        Ok(Some(job)) => Finding::new(Topic::Agent, Health::Ok, format!("{} is installed", job.agent_name)),
        Ok(None) => {
            let found = Some(choose::installed_agents(workspace).join(", ")).filter(|found| !found.is_empty());
            let hint =
                format!("set agent.use, or pass --agent (on PATH: {})", found.as_deref().unwrap_or("only shell"));
            Finding::new(Topic::Agent, Health::Warning, "none is configured, so `spawn` starts no worker").hint(hint)
        }
        Err(error) if Kind::of(&error) == Kind::Untrusted => {
            Finding::new(Topic::Agent, Health::Warning, "not checked until it is trusted")
        }
        Err(error) => Finding::of_error(Topic::Agent, &error),
    }
}

fn listeners(workspace: &Workspace) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for record in workspace.store.records()? {
        let busy: Vec<_> = record
            .worktree
            .ports
            .iter()
            .filter(|(_, port)| ports::is_listening(**port))
            .map(|(key, port)| format!("{port} ({key})"))
            .collect();
        // A worktree's own server is no stranger.
        if !busy.is_empty()
            && ProcessFamily::default().marked(&record.worktree.id, &record.worktree.path).members().is_empty()
        {
            let message = format!(
                "something that boop did not start listens on {}, a port of {}",
                text::list(busy),
                record.name()
            );
            findings.push(
                Finding::new(Topic::Ports, Health::Warning, message)
                    .hint("unless it is yours for that worktree, end it, or change [ports]"),
            );
        }
    }
    if findings.is_empty() {
        findings.push(Finding::new(Topic::Ports, Health::Ok, "no other program listens on a worktree's port"));
    }
    Ok(findings)
}

fn worktrees(workspace: &Workspace, fix: bool) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut attempt = |(message, repair): (String, Repair)| {
        let problem = Finding::new(Topic::Worktrees, Health::Problem, &message);
        findings.push(match fix.then(|| repair.apply(workspace)) {
            None => problem.hint(format!("`git boop doctor --fix` will {}", repair.describe())),
            Some(Ok(())) => Finding::new(Topic::Worktrees, Health::Fixed, message)
                .hint(format!("the repair was to {}", repair.describe())),
            Some(Err(error)) => problem.hint(format!("could not {}: {error:#}", repair.describe())),
        });
    };
    // A record must be readable before its worktree can be looked at.
    let damage = repair::of_store(workspace)?;
    let is_rewritten = |(_, repair): &(String, Repair)| match repair {
        Repair::Rewrite(record, ..) | Repair::Remark(record, _) if !fix => Some(record.name().clone()),
        _ => None,
    };
    let explained: Vec<_> = damage.iter().filter_map(is_rewritten).collect();
    for found in damage {
        attempt(found);
    }
    let mut beyond_repair = Vec::new();
    let records = workspace.store.records()?;
    for record in records.iter().filter(|record| !explained.contains(record.name())) {
        let record = worker::observe(&workspace.repo, &workspace.store, record.clone())?;
        let Err(error) = ownership::verify_on_branch(&workspace.repo, &record) else { continue };
        if record.stage == CreationStage::Making && workspace.store.try_claim(record.name())?.is_none() {
            continue;
        }
        match repair::of_record(workspace, &record)? {
            Some(repair) => attempt((error.to_string(), repair)),
            None => beyond_repair.push(Finding::of_error(Topic::Worktrees, &error)),
        }
    }
    findings.extend(beyond_repair.into_iter().chain(foreign_paths(workspace)?));
    if findings.is_empty() {
        let message = format!("{}, none broken", text::count(records.len(), "worktree"));
        findings.push(Finding::new(Topic::Worktrees, Health::Ok, message));
    }
    Ok(findings)
}

fn foreign_paths(workspace: &Workspace) -> Result<Vec<Finding>> {
    let (records, names) = (workspace.store.records()?, workspace.store.names()?);
    let is_known = |path: &PathBuf| {
        records.iter().any(|record| record.worktree.path == *path)
            || names.iter().any(|name| path.ends_with(name.as_str()))
    };
    let is_hidden = |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let foreign = files::children(&workspace.repo.root().join(crate::config::WORKTREES_HOME))?
        .into_iter()
        .filter(|path| path.is_dir() && !is_hidden(path) && !is_known(path));
    let describe = |path: PathBuf| {
        let way_out = if workspace.repo.checkout_at(&path).is_some() {
            format!("`git worktree move {} ELSEWHERE`", quote(path.display()))
        } else {
            "move it away".to_owned()
        };
        Finding::new(
            Topic::Worktrees,
            Health::Warning,
            format!("{} is foreign: boop did not make it, and leaves it alone", path.display()),
        )
        .hint(format!("to free its name: {way_out}"))
    };
    Ok(foreign.map(describe).collect())
}
