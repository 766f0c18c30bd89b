//! The one worktree that a `loop` without `--land` keeps using.

use std::path::Path;

use super::options::{SourcePolicy, WorktreeMode};
use super::task::TaskId;
use crate::branch::base::Base;
use crate::config::TrustScope;
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Head, Oid};
use crate::store::{Claim, CreatedBy, CreationStage, Name, Offset, Record, Worker, Worktree};
use crate::workspace::Workspace;
use crate::worktree::allocate::{BatchInputs, WorktreeSpec};
use crate::worktree::ports::OffsetChoice;
use crate::worktree::seed::Seeds;
use crate::worktree::{create, info_exclude, leftovers, managed_files, ownership, switch};
use crate::{files, text, worker};

/// The claimed worktree, made if need be.
pub(super) fn open(workspace: &Workspace, policy: &SourcePolicy, claim: &Claim, base: &Base) -> Result<Record> {
    let name = claim.name();
    workspace.config.require_trust(TrustScope::Worktree)?;
    let is_in_place = policy.worktree_mode == WorktreeMode::InPlace;
    if let Some(record) = workspace.store.find(name)?.filter(is_borrowed) {
        let is_here = ownership::verify(&workspace.repo, &record.worktree)
            .is_ok_and(|checkout| checkout.git_dir == workspace.repo.current_git_dir());
        // An interrupted loop left it. If its worker still runs, the caller says so.
        if (is_in_place && is_here) || !give_back(workspace, name)? {
            return Ok(record);
        }
    }
    if let Some(record) = workspace.store.find(name)? {
        if !matches!(record.mode, CreatedBy::Prefix | CreatedBy::WorkFlow | CreatedBy::Label) || is_in_place {
            bail!(
                Kind::Refused
                    .because(format!("the worktree {name} exists, and was not made by this kind of loop"))
                    .hint(format!("remove it with `git boop worktree remove {name}`"))
            );
        }
        // The loop that made it may have had other variables.
        let record = workspace.store.update(record.name(), |record| record.worktree.env.extend(policy.env.clone()))?;
        return create::complete(workspace, claim, &Seeds::find(workspace)?, &record);
    }
    if is_in_place {
        return borrow_current_checkout(workspace, policy, name);
    }
    let path = files::resolve(&workspace.repo.root().join(format!("../boop-{name}")));
    let specs = [WorktreeSpec {
        branch: Some(format!("work/{name}").parse()?),
        path: Some(path),
        env: policy.env.clone(),
        ..WorktreeSpec::new(name.clone(), OffsetChoice::Lowest, policy.mode)
    }];
    let inputs = BatchInputs::gather(workspace, base.clone())?;
    create::create(workspace, std::slice::from_ref(claim), &inputs, &specs)?.remove(0)
}

/// A record for the user's own checkout, with no ports and nothing seeded, for as long as the loop runs.
fn borrow_current_checkout(workspace: &Workspace, policy: &SourcePolicy, name: &Name) -> Result<Record> {
    let repo = &workspace.repo;
    let refused = |why: &str| {
        Kind::Refused
            .because(format!("--no-branch works in the current checkout, {why}"))
            .hint("fix that, or leave out --no-branch")
    };
    let checkout = repo
        .checkouts()?
        .into_iter()
        .find(|checkout| checkout.git_dir == repo.current_git_dir())
        .ok_or(refused("and there is none"))?;
    let (Head::Branch(branch), Some(start)) = (repo.head(&checkout.git_dir)?, repo.head_commit(&checkout)?) else {
        bail!(refused("which is on no branch"))
    };
    if workspace.store.records()?.iter().any(|record| record.worktree.path == checkout.path) {
        bail!(refused("which boop is using already"));
    }
    // Leftovers are committed after each issue, and the user's edits must not go with them.
    if !checkout.changes()?.uncommitted().all(|path| is_written_by_tracker(policy, &checkout.path.join(path))) {
        bail!(refused("which has uncommitted changes"));
    }
    if let Some(name) = managed_files::ALL.iter().find(|name| files::exists(&checkout.path.join(name))) {
        bail!(refused(&format!("where a worker would overwrite {name}")));
    }
    let worktree = Worktree {
        name: name.clone(),
        id: text::random_hex(12),
        path: checkout.path.clone(),
        offset: Offset::MAX,
        ports: Default::default(),
        env: policy.env.clone(),
        seeded: Vec::new(),
    };

    checkout.set_worktree_id(&worktree.id)?;
    let (created, target) = (jiff::Timestamp::now(), branch.clone());
    let record = Record {
        worktree,
        stage: CreationStage::Made,
        mode: policy.mode,
        created,
        branch,
        owns_branch: false,
        target,
        start,
        set_up: true,
        task: None,
        is_cancelled: false,
        work_and_flow: None,
        worker: Worker::default(),
    };
    workspace.store.save(&record)?;
    info_exclude::register(workspace, [&record.worktree]).map(|()| record)
}

/// bd logs and exports to files that git may track, also when boop claims or closes an issue.
fn is_written_by_tracker(policy: &SourcePolicy, path: &Path) -> bool {
    let database = policy.env.get("BEADS_DIR").map(|directory| files::resolve(Path::new(directory)));
    path.extension().is_some_and(|extension| extension == "jsonl")
        && database.is_some_and(|database| path.starts_with(database))
}

fn is_borrowed(record: &Record) -> bool {
    matches!(record.mode, CreatedBy::Prefix | CreatedBy::WorkFlow | CreatedBy::Label)
        && record.branch == record.target
        && record.worktree.offset == Offset::MAX
}

/// Gives the user's checkout back, keeping the log. False if a worker is busy there.
pub(super) fn give_back(workspace: &Workspace, name: &Name) -> Result<bool> {
    let Some(record) = workspace.store.find(name)?.filter(is_borrowed) else { return Ok(true) };
    if worker::busy_reason(&worker::observe(&workspace.repo, &workspace.store, record.clone())?).is_some() {
        return Ok(false);
    }
    // The user may have removed it since.
    if let Ok(checkout) = ownership::verify(&workspace.repo, &record.worktree) {
        managed_files::with_seeded([&record.worktree])
            .iter()
            .try_for_each(|name| files::remove(&checkout.path.join(name)))?;
        checkout.clear_worktree_id()?;
    }
    let kept = workspace.store.path("loops").join(format!("{name}-{}", record.worktree.id));
    files::rename(&workspace.store.record_dir(name).0, &kept)?;
    info_exclude::prune(workspace).map(|()| true)
}

/// Readies the worktree for another task: clean, with no session or cost, and on that task's branch.
pub(super) fn switch_to_task(
    workspace: &Workspace,
    policy: &SourcePolicy,
    claim: &Claim,
    record: &Record,
    id: &TaskId,
    start: Oid,
) -> Result<Record> {
    let checkout = ownership::verify_on_branch(&workspace.repo, record)?;
    if record.task.is_some() {
        leftovers::commit(workspace, &checkout, record)?;
    }
    let branch: Branch = match policy.worktree_mode {
        WorktreeMode::SharedWithBranches => format!("work/{}", id.slug()).parse()?,
        WorktreeMode::Shared => format!("work/{}", record.name()).parse()?,
        WorktreeMode::Fresh | WorktreeMode::InPlace => record.branch.clone(),
    };
    if branch != record.branch {
        switch::switch(workspace, claim, record, &branch, start)?;
    }
    workspace.store.update(record.name(), |record| record.worker = Worker::default())
}
