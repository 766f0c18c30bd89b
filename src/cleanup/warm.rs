//! `worktree warm`: making and setting up worktrees only to recycle them as spares.

use super::recycle::clean_and_recycle;
use super::{Request, expire};
use crate::config::Use;
use crate::error::{Context, Kind, Result, bail};
use crate::project::Project;
use crate::store::ledger::EntryId;
use crate::store::{Mode, Name};
use crate::worktree::base::{self, Network};
use crate::worktree::plan::{self, Materials, Order};
use crate::worktree::ports::OffsetWish;
use crate::worktree::spare::{self, Keeper};
use crate::worktree::{add, make};
use crate::{files, notice, text};

const MAX_SPARES: usize = 200;

/// Goes on until there are `wanted`. Gives how many it made.
pub(crate) fn warm(project: &Project, wanted: usize, network: Network, dry_run: bool) -> Result<usize> {
    if wanted > MAX_SPARES {
        bail!(Kind::InvalidInput.because(format!("{wanted} spares are more than the limit of {MAX_SPARES}")));
    }
    project.config.require_trust(Use::Worktree)?;
    project.config.require_trust(Use::Remove)?;
    let turn = || project.store.lock("warm").acquire_saying("waiting for another `worktree warm`");
    let _turn = (!dry_run).then(turn).transpose()?;
    if !dry_run {
        remove_leftovers(project)?;
    }
    let ready = spare::count(&project.store)?;
    let missing = wanted.saturating_sub(ready);
    let place = plan::path_for(project, &"spare".parse()?);
    if missing > 0 && !files::is_on_one_device(&place, project.repo.common_dir()) {
        bail!(
            Kind::Refused
                .because("no spare can be moved to worktree.dir: it is on another file system than the git directory")
                .hint("new worktrees are checked out in full; nothing needs to be done")
        );
    }
    if missing == 0 || dry_run {
        return Ok(missing);
    }
    let order = |_| {
        let name: Name = format!("spare-{}", text::random_hex(6)).parse()?;
        Ok(Order {
            branch: Some(format!("boop/{name}").parse()?),
            takes_spare: false,
            ..Order::new(name, OffsetWish::High, Mode::Spare)
        })
    };
    let orders = (0..missing).map(order).collect::<Result<Vec<_>>>()?;
    let claims = make::claim(project, orders.iter().map(|order| &order.name))?;
    let materials = Materials::gather(project, base::resolve(project, network)?)?;
    let made = make::make(project, &materials, &orders)?;
    let names = made.iter().flatten().map(|record| record.name().to_string()).collect::<Vec<_>>();
    let set_up = made.into_iter().try_for_each(|record| add::set_up(project, record?).map(drop));
    drop(claims);

    if !names.is_empty() {
        let request = Request { force: true, ..removal_of(names) };
        let report = clean_and_recycle(project, &request, Keeper::User, if set_up.is_ok() { wanted } else { 0 })?;
        report.kept.iter().for_each(|kept| notice::warn(format!("{} stays: {}", kept.name, kept.reason)));
        // Nobody has worked in them, so there is nothing to undo.
        expire::drop_entry(project, &request.entry)?;
    }
    set_up.context("no spare was made")?;
    Ok(spare::count(&project.store)?.saturating_sub(ready))
}

/// A killed `warm` leaves its worktrees. Unforced, any that someone has worked in since stays.
fn remove_leftovers(project: &Project) -> Result<()> {
    let left = project.store.records()?.into_iter().filter(|record| record.mode == Mode::Spare);
    let names: Vec<_> = left.map(|record| record.name().to_string()).collect();
    if !names.is_empty() {
        super::clean(project, &removal_of(names))?;
    }
    Ok(())
}

fn removal_of(names: Vec<String>) -> Request {
    let entry = EntryId::random();
    Request { names, into: None, all_branches: false, force: false, takes_unused: true, dry_run: false, entry }
}
