//! Where a source's tasks are worked on, and the one worktree that a `loop` without `--land` keeps using.

use super::Style;
use super::task::TaskId;
use crate::config::Use;
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Head, Oid};
use crate::project::Project;
use crate::store::{Mode, Name, Offset, Record, Site, Stage, Worker};
use crate::worktree::base::Base;
use crate::worktree::plan::{Materials, Order};
use crate::worktree::ports::OffsetWish;
use crate::worktree::seed::Seeds;
use crate::worktree::{make, own_files, proof, switch};
use crate::{files, text, worker};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Workplace {
    /// A fresh worktree for each attempt, whose work lands.
    Fresh,
    /// `../boop-NAME`, on `work/NAME`.
    Shared,
    /// That worktree, with a branch for each task.
    SharedWithBranches,
    /// The checkout that the user stands in, on its branch.
    InPlace,
}

/// The worktree called `name`, made if need be. The caller has claimed the name.
pub(super) fn open(project: &Project, style: &Style, name: &Name, base: &Base) -> Result<Record> {
    project.config.require_trust(Use::Worktree)?;
    let is_in_place = style.workplace == Workplace::InPlace;
    if let Some(record) = project.store.find(name)?.filter(is_borrowed) {
        let is_here = proof::of_site(&project.repo, &record.site)
            .is_ok_and(|checkout| checkout.git_dir == project.repo.current_git_dir());
        // An interrupted loop left it. If its worker still runs, the caller says so.
        if (is_in_place && is_here) || !give_back(project, name)? {
            return Ok(record);
        }
    }
    if let Some(record) = project.store.find(name)? {
        if !matches!(record.mode, Mode::Prefix | Mode::WorkFlow) || is_in_place {
            bail!(
                Kind::Refused
                    .because(format!("the worktree {name} exists, and was not made by this kind of loop"))
                    .hint(format!("remove it with `git boop worktree remove {name}`"))
            );
        }
        return make::complete(project, &Seeds::find(project)?, &record);
    }
    if is_in_place {
        return borrow_current_checkout(project, style, name);
    }
    let path = files::resolve(&project.repo.root().join(format!("../boop-{name}")));
    let orders = [Order {
        branch: Some(format!("work/{name}").parse()?),
        path: Some(path),
        env: style.env.clone(),
        ..Order::new(name.clone(), OffsetWish::Lowest, style.mode)
    }];
    let materials = Materials::gather(project, base.clone())?;
    make::make(project, &materials, &orders)?.remove(0)
}

/// A record for the user's own checkout, with no ports and nothing seeded, for as long as the loop runs.
fn borrow_current_checkout(project: &Project, style: &Style, name: &Name) -> Result<Record> {
    let repo = &project.repo;
    let refused = |why: &str| {
        Kind::Refused
            .because(format!("--no-branch works in the current checkout, {why}"))
            .hint("mend that, or leave out --no-branch")
    };
    let checkout = repo
        .checkouts()?
        .into_iter()
        .find(|checkout| checkout.git_dir == repo.current_git_dir())
        .ok_or(refused("and there is none"))?;
    let (Head::Branch(branch), Some(start)) = (repo.head(&checkout.git_dir)?, repo.head_commit(&checkout)?) else {
        bail!(refused("which is on no branch"))
    };
    if project.store.records()?.iter().any(|record| record.site.path == checkout.path) {
        bail!(refused("which boop is using already"));
    }
    // Leftovers are committed after each issue, and the user's edits must not go with them.
    if !checkout.changes()?.is_clean() {
        bail!(refused("which has uncommitted changes"));
    }
    if let Some(own) = own_files::ALL.iter().find(|own| files::exists(&checkout.path.join(own))) {
        bail!(refused(&format!("where a worker would overwrite {own}")));
    }
    let site = Site {
        name: name.clone(),
        mark: text::random_hex(12),
        path: checkout.path.clone(),
        offset: Offset::MAX,
        ports: Default::default(),
        env: style.env.clone(),
        seeded: Vec::new(),
    };
    crate::worktree::exclude::register(repo, &project.store, &own_files::with_seeded([]))?;
    checkout.set_mark(&site.mark)?;
    let (created, target) = (jiff::Timestamp::now(), branch.clone());
    let record = Record {
        site,
        stage: Stage::Made,
        mode: style.mode,
        created,
        branch,
        owns_branch: false,
        target,
        start,
        set_up: true,
        task: None,
        work_and_flow: None,
        worker: Worker::default(),
    };
    project.store.save(&record).map(|()| record)
}

fn is_borrowed(record: &Record) -> bool {
    matches!(record.mode, Mode::Prefix | Mode::WorkFlow)
        && record.branch == record.target
        && record.site.offset == Offset::MAX
}

/// Gives the user's checkout back, keeping the log. False if a worker is busy there.
pub(super) fn give_back(project: &Project, name: &Name) -> Result<bool> {
    let Some(record) = project.store.find(name)?.filter(is_borrowed) else { return Ok(true) };
    if worker::busy_reason(&worker::observe(&project.repo, &project.store, record.clone())?).is_some() {
        return Ok(false);
    }
    // The user may have removed it since.
    if let Ok(checkout) = proof::of_site(&project.repo, &record.site) {
        own_files::with_seeded([&record.site]).iter().try_for_each(|own| files::remove(&checkout.path.join(own)))?;
        checkout.clear_mark()?;
    }
    let kept = project.store.path("loops").join(format!("{name}-{}", record.site.mark));
    files::rename(&project.store.folder(name).0, &kept).map(|()| true)
}

/// Readies the worktree for another task: clean, with no session or cost, and on that task's branch.
pub(super) fn turn_to(project: &Project, style: &Style, record: &Record, id: &TaskId, start: Oid) -> Result<Record> {
    let checkout = proof::of(&project.repo, record)?;
    if record.task.is_some() {
        own_files::commit_all_but_these(
            &project.repo,
            &checkout,
            &record.site,
            "Keep the unfinished work of an earlier issue",
        )?;
    }
    let branch: Branch = match style.workplace {
        Workplace::SharedWithBranches => format!("work/{}", id.slug()).parse()?,
        Workplace::Shared => format!("work/{}", record.name()).parse()?,
        Workplace::Fresh | Workplace::InPlace => record.branch.clone(),
    };
    if branch != record.branch {
        switch::switch(project, record, &branch, start)?;
    }
    project.store.update(record.name(), |record| record.worker = Worker::default())
}
