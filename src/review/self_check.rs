//! A worker's own run of the check, on its work merged with its target. It moves nothing, and holds up no queue.

use schemars::JsonSchema;
use serde::Serialize;

use crate::branch::base;
use crate::config::TrustScope;
use crate::error::{Context, Kind, Result};
use crate::git::{Branch, MergeResult, ScratchStore};
use crate::land::check_run::{self, CheckRun, Confinement};
use crate::land::{Resolver, check_log};
use crate::store::{Name, Record, document};
use crate::text::{self, ShownPath};
use crate::worker::job::Job;
use crate::workspace::Workspace;
use crate::worktree::check_worktree::Reuse;
use crate::worktree::leftovers::Leftovers;
use crate::worktree::ownership;
use crate::worktree::runner::Runner;
use crate::worktree::secrets::Secrets;

const OUTPUT_BYTES: usize = 8 * 1024;

/// How a worker's work did.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SelfCheck {
    passed: bool,
    /// The shell line.
    check: String,
    /// What the work was merged with.
    target: Branch,
    /// It ran in the worker's sandbox, which may lack things that the queue has, such as the network.
    sandboxed: bool,
    reason: Option<String>,
    /// The files in which the work conflicts with the target. Then the check has not run.
    conflicts: Vec<ShownPath>,
    /// The end of a failed check's output.
    output: Option<String>,
}

pub(crate) fn run(workspace: &Workspace, record: &Record) -> Result<SelfCheck> {
    let (repo, target) = (&workspace.repo, &record.target);
    let job: Job =
        document::read(&workspace.store.record_dir(record.name()).job())?.context("the worker has no job")?;
    let no_check = Kind::Refused.because("no check is configured, or this worker is not granted it");
    let line = job.check().ok_or(no_check.hint("say in your last message what you could not test"))?;
    workspace.config.require_trust(TrustScope::Worktree)?;
    let words = job.own_sandbox_words()?;
    let sandboxed = !words.is_empty() || !matches!(job.runner, Runner::Process);
    let confinement = sandboxed.then(|| Confinement { runner: job.runner.clone(), words });
    if !sandboxed {
        workspace.config.require_trust_except(TrustScope::Land, &["land.verify"])?;
    }

    let checkout = ownership::verify(repo, &record.worktree)?;
    let tip = repo.head_commit(&checkout)?.context("the worktree's branch is gone")?;
    let mut latest = Leftovers::find(repo, &checkout, Some(record))?.into_commit(&ScratchStore::lasting(repo), tip)?;
    // A fix of a conflict starts within a merge, and its files hold the resolution.
    if let Some(merged) = checkout.merge_head() {
        latest = repo.private_commit(repo.commit(latest)?.tree, &[tip, merged], "Unfinished merge\n")?;
    }
    let onto = base::target_tip(workspace, target)?.with_context(|| format!("the target {target} is gone"))?;
    let (check, conflicts) = (line.to_owned(), Vec::new());
    let failed =
        SelfCheck { passed: false, check, target: target.clone(), sandboxed, reason: None, conflicts, output: None };
    // A command of `[land.resolve]` would run on the worker's files, outside its sandbox.
    let tree = match Resolver::new(workspace, target, !sandboxed)?.merge(onto, latest)? {
        MergeResult::Clean(tree) => tree,
        MergeResult::Conflict(files) => {
            let reason = Some(format!("the work conflicts with {target} in {}", text::list_paths(&files)));
            return Ok(SelfCheck { reason, conflicts: files.into_iter().map(ShownPath).collect(), ..failed });
        }
    };
    let (commit, name) =
        (repo.private_commit(tree, &[onto, latest], "Unfinished work\n")?, &free_worktree(workspace, sandboxed)?);
    workspace.reporter.progress(format!("checking the work merged with {target}: {line}"));
    let run = CheckRun {
        workspace,
        name,
        line,
        commit,
        target,
        reuse: Reuse::IgnoredFiles,
        is_workers: true,
        confinement: confinement.as_ref(),
    };
    let Some(failure) = run.run()? else { return Ok(SelfCheck { passed: true, ..failed }) };
    let output = Secrets::of(workspace, &record.worktree).mask(&check_log::output_of(&failure));
    let output = output[output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_BYTES))..].to_owned();
    Ok(SelfCheck { reason: Some(format!("the check {}", failure.how)), output: Some(output), ..failed })
}

/// One of `run.jobs` worktrees that the queue never uses. What a sandboxed check leaves there is run by no other kind.
fn free_worktree(workspace: &Workspace, is_sandboxed: bool) -> Result<Name> {
    let (kind, count) = (if is_sandboxed { "sandboxed" } else { "worker" }, workspace.config.run.jobs());
    let name = |number: usize| check_run::worktree_name(workspace, &format!("{kind}-check-{}", number + 1));
    for number in 0..count {
        if !workspace.store.is_claimed(&name(number))? {
            return Ok(name(number));
        }
    }
    Ok(name(std::process::id() as usize % count))
}
