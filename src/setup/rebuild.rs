//! Making a damaged record again, from its worktree and its branch.

use std::fs;

use serde::Deserialize;

use crate::branch::base;
use crate::error::{Context, Result, bail};
use crate::files::{self, Access};
use crate::git::{Branch, Checkout, Head};
use crate::store::{AssignedTask, CreatedBy, CreationStage, Name, Record, Worker, Worktree};
use crate::workspace::Workspace;
use crate::worktree::info_exclude;
use crate::worktree::ports::{OffsetChoice, Reservations};
use crate::worktree::seed::{self, Seeds};
use crate::worktree::{allocate, managed_files};

/// The part of `.boop-worktree.json` that a record needs.
#[derive(Deserialize)]
struct Description {
    scope: String,
    mode: CreatedBy,
}

fn description(checkout: &Checkout) -> Option<Description> {
    serde_json::from_slice(&fs::read(checkout.path.join(managed_files::DESCRIPTION)).ok()?).ok()
}

/// The worktree that boop made for `name`: the one that says so, or else the one in its usual place.
pub(super) fn worktree_of(workspace: &Workspace, name: &Name) -> Result<Option<Checkout>> {
    let (repo, usual) = (&workspace.repo, allocate::path_for(workspace, name));
    let is_boops = |checkout: &Checkout| {
        checkout.git_dir != repo.common_dir() && checkout.is_attached() && checkout.worktree_id().is_some()
    };
    let has_name = |checkout: &Checkout| {
        description(checkout).map_or(checkout.path == usual, |description| description.scope == name.as_str())
    };
    Ok(repo.checkouts()?.into_iter().filter(is_boops).find(has_name))
}

/// The branch's reflog starts with the target that it was made for.
fn target_of(workspace: &Workspace, branch: &Branch) -> Result<Branch> {
    let reflog = workspace.repo.reflog_messages(branch)?;
    match reflog.first().and_then(|first| first.strip_prefix("branch: Created from ")?.parse().ok()) {
        Some(target) if base::target_tip(workspace, &target)?.is_some() => Ok(target),
        _ => {
            let target = base::default_target(workspace)?;
            workspace
                .reporter
                .warn(format!("the target of {branch} is not known any more, and is taken to be {target}"));
            Ok(target)
        }
    }
}

/// The damaged file stays beside the new one. How its worker ended is not known any more.
pub(super) fn record(workspace: &Workspace, name: &Name, checkout: &Checkout) -> Result<()> {
    let (repo, record_dir) = (&workspace.repo, workspace.store.record_dir(name));
    let id = checkout.worktree_id().context("its worktree is gone")?;
    let Head::Branch(branch) = repo.head(&checkout.git_dir)? else {
        bail!("its HEAD is detached; switch it to its branch first")
    };
    let target = target_of(workspace, &branch)?;
    let tips = base::target_tip(workspace, &target)?.zip(repo.tip(&branch)?);
    let start = tips
        .map(|(target, tip)| repo.merge_base(target, tip))
        .transpose()?
        .flatten()
        .context("it has no history in common with the target")?;
    let task = fs::read(record_dir.task()).ok().map(|content| AssignedTask::new(None, &content));
    let usual_mode = if task.is_some() { CreatedBy::Spawn } else { CreatedBy::Worktree };
    let mode = description(checkout).map_or(usual_mode, |description| description.mode);
    let seeds = Seeds::find(workspace)?;

    let registry = workspace.store.registry_lock().acquire()?;
    let mut reservations = Reservations::read(workspace, &registry)?;
    let (offset, ports) = reservations.reserve(name, OffsetChoice::Lowest, |_| false)?;
    let mut worktree = Worktree {
        name: name.clone(),
        id,
        path: checkout.path.clone(),
        offset,
        ports,
        env: Default::default(),
        seeded: Vec::new(),
    };
    worktree.env = reservations.fill_env(workspace, &worktree);
    let paths = seeds.paths(&worktree.variables());
    let tracked = repo.tracked_among(start, &paths.iter().filter_map(|path| path.to_str()).collect::<Vec<_>>())?;
    worktree.seeded = paths.into_iter().filter(|path| !tracked.contains(path)).collect();
    // Its lines went if it was in the trash, and with no record nothing has brought them back.
    info_exclude::register(workspace, [&worktree])?;
    seed::update_env(workspace, &worktree)?;
    // A copy: with no record at all, a failure from here on would hide the worktree from the next `doctor`.
    files::replace(
        &record_dir.record().with_extension("json.damaged"),
        &fs::read(record_dir.record())?,
        Access::Private,
    )?;
    workspace.store.save(&Record {
        worktree,
        stage: CreationStage::Made,
        mode,
        created: jiff::Timestamp::now(),
        branch,
        owns_branch: true,
        target,
        start,
        set_up: false,
        task,
        is_cancelled: false,
        work_and_flow: None,
        worker: Worker::default(),
    })
}
