//! `worktree warm`: making and setting up worktrees only to recycle them as spares.

use super::clean_and_recycle;
use crate::branch::base::{self, BaseOptions};
use crate::cleanup::{self, CleanupRequest};
use crate::config::TrustScope;
use crate::error::{Context, Kind, Result, bail};
use crate::store::{CreatedBy, Name};
use crate::trash::expire;
use crate::workspace::Workspace;
use crate::worktree::allocate::{self, BatchInputs, WorktreeSpec};
use crate::worktree::ports::OffsetChoice;
use crate::worktree::spare::{self, SpareOwner};
use crate::worktree::{add, create};
use crate::{files, text};

const MAX_SPARES: usize = 200;

/// Goes on until there are `wanted`. Gives how many it made.
pub(crate) fn warm(workspace: &Workspace, wanted: usize, base: &BaseOptions, dry_run: bool) -> Result<usize> {
    if wanted > MAX_SPARES {
        bail!(Kind::InvalidInput.because(format!("{wanted} spares are more than the limit of {MAX_SPARES}")));
    }
    workspace.config.require_trust(TrustScope::Worktree)?;
    workspace.config.require_trust(TrustScope::Remove)?;
    let waiting = "waiting for another `worktree warm`";
    let _lock = if dry_run { None } else { Some(workspace.store.warm_lock().acquire_saying(waiting)?) };
    if !dry_run {
        remove_leftovers(workspace)?;
    }
    let ready = spare::count(&workspace.store)?;
    let missing = wanted.saturating_sub(ready);
    let place = allocate::path_for(workspace, &"spare".parse()?);
    if missing > 0 && !files::is_on_one_device(&place, workspace.repo.common_dir()) {
        bail!(
            Kind::Refused
                .because("no spare can be moved to worktree.dir: it is on another file system than the git directory")
                .hint("new worktrees are checked out in full; nothing needs to be done")
        );
    }
    if missing == 0 || dry_run {
        return Ok(missing);
    }
    let spec = |_| {
        let name: Name = format!("spare-{}", text::random_hex(6)).parse()?;
        Ok(WorktreeSpec {
            branch: Some(format!("boop/{name}").parse()?),
            takes_spare: false,
            ..WorktreeSpec::new(name, OffsetChoice::High, CreatedBy::Spare)
        })
    };
    let specs = (0..missing).map(spec).collect::<Result<Vec<_>>>()?;
    let claims = workspace.store.claim_all(specs.iter().map(|spec| &spec.name))?;
    let inputs = BatchInputs::gather(workspace, base::resolve(workspace, base, dry_run)?)?;
    let made = create::create(workspace, &claims, &inputs, &specs)?;
    let names = made.iter().flatten().map(|record| record.name().to_string()).collect::<Vec<_>>();
    let set_up = made.into_iter().try_for_each(|record| add::set_up(workspace, record?).map(drop));
    drop(claims);

    if !names.is_empty() {
        let request = CleanupRequest { force: true, ..removal_of(names) };
        let report = clean_and_recycle(workspace, &request, SpareOwner::User, if set_up.is_ok() { wanted } else { 0 })?;
        for kept in &report.kept {
            workspace.reporter.warn(format!("{} stays: {}", kept.name, kept.reason.text));
        }
        // Nobody has worked in them, so there is nothing to undo.
        expire::drop_entry(workspace, &request.entry)?;
    }
    set_up.context("no spare was made")?;
    Ok(spare::count(&workspace.store)?.saturating_sub(ready))
}

/// A killed `warm` leaves its worktrees. Unforced, any that someone has worked in since stays.
fn remove_leftovers(workspace: &Workspace) -> Result<()> {
    let left = workspace.store.records()?.into_iter().filter(|record| record.mode == CreatedBy::Spare);
    let names: Vec<_> = left.map(|record| record.name().to_string()).collect();
    if !names.is_empty() {
        cleanup::clean(workspace, &removal_of(names))?;
    }
    Ok(())
}

fn removal_of(names: Vec<String>) -> CleanupRequest {
    CleanupRequest { takes_unused: true, ..CleanupRequest::of(names) }
}
