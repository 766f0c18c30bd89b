//! The repairs of `doctor --fix`. None deletes or overwrites a file of the user's.

use std::path::PathBuf;

use crate::config::Use;
use crate::error::{Context, Kind, Result};
use crate::git::{self, Checkout, Head};
use crate::project::Project;
use crate::store::{Mode, Name, Record, Site, Stage, Task, Worker};
use crate::worktree::ports::{OffsetWish, Reservations};
use crate::worktree::seed::{self, Seeds};
use crate::worktree::{base, make, own_files, plan, proof};
use crate::{files, text, worker};

pub(super) enum Repair {
    SetAsideGitDir(PathBuf),
    RebuildRecord(Name),
    Finish(Record),
    /// The files are at this checkout's path, and belong to its git directory.
    Relink(Record, Checkout),
    CheckOutAgain(Record, Option<Checkout>),
}

/// The damage that keeps git or boop from reading their own lists.
pub(super) fn of_store(project: &Project) -> Result<Vec<(String, Repair)>> {
    let _lock = project.store.registry_lock().acquire()?;
    let unreadable = project.repo.unreadable_git_dirs()?.into_iter();
    let mut found: Vec<_> = unreadable
        .map(|git_dir| {
            (
                format!("{} is unreadable, which makes git commands fail", git_dir.display()),
                Repair::SetAsideGitDir(git_dir),
            )
        })
        .collect();
    for name in project.store.names()? {
        if let Some(error) = project.store.find(&name).err().filter(|error| Kind::of(error) == Kind::Damaged) {
            found.push((error.to_string(), Repair::RebuildRecord(name)));
        }
    }
    Ok(found)
}

/// The repair for a worktree that failed its proof, if one is safe.
pub(super) fn of_record(project: &Project, record: &Record) -> Result<Option<Repair>> {
    let (repo, site) = (&project.repo, &record.site);
    if record.stage == Stage::Making {
        return Ok(Some(Repair::Finish(record.clone())));
    }
    if proof::of_site(repo, site).is_ok() {
        return Ok(None);
    }
    let registered = proof::registration(repo, site)?;
    // Where git last saw it, where boop did, and where it would be if the whole repository was moved.
    let places = [
        registered.as_ref().map(|checkout| checkout.path.clone()),
        Some(site.path.clone()),
        Some(plan::path_for(project, record.name())),
    ];
    let places: Vec<_> = places.into_iter().flatten().collect();
    if let Some(Checkout { git_dir, .. }) = &registered {
        let at = |path: &PathBuf| Checkout { path: path.clone(), git_dir: git_dir.clone() };
        let has_its_files = |path: &&PathBuf| {
            at(path).is_attached() || own_files::describes(path, record) && !git::is_other_checkout(path)
        };
        if let Some(path) = places.iter().find(has_its_files) {
            return Ok(Some(Repair::Relink(record.clone(), at(path))));
        }
    }
    let is_gone = places.iter().all(|path| files::is_missing_or_empty(path)) && repo.tip(&record.branch)?.is_some();
    Ok((is_gone && worker::busy_reason(record).is_none()).then(|| Repair::CheckOutAgain(record.clone(), registered)))
}

impl Repair {
    pub(super) fn describe(&self) -> String {
        match self {
            Repair::SetAsideGitDir(_) => "set it aside".to_owned(),
            Repair::RebuildRecord(_) => "rebuild the record from the worktree".to_owned(),
            Repair::Finish(_) => "finish making it".to_owned(),
            Repair::Relink(_, checkout) => format!("link {} to its git directory again", checkout.path.display()),
            Repair::CheckOutAgain(..) => "check out again all that git has of it".to_owned(),
        }
    }

    pub(super) fn apply(&self, project: &Project) -> Result<()> {
        let store = &project.store;
        let name = match self {
            Repair::SetAsideGitDir(_) => None,
            Repair::RebuildRecord(name) => Some(name),
            Repair::Finish(record) | Repair::Relink(record, _) | Repair::CheckOutAgain(record, _) => {
                Some(record.name())
            }
        };
        let _claim = make::claim(project, name)?;
        let complete = |record: &Record| {
            project.config.require_trust(Use::Worktree)?;
            make::complete(project, &Seeds::find(project)?, record).map(drop)
        };
        match self {
            Repair::SetAsideGitDir(git_dir) => {
                files::rename(git_dir, &store.path("damaged").join(text::random_hex(12)))
            }
            Repair::RebuildRecord(name) => rebuild_record(project, name),
            Repair::Finish(record) => complete(record),
            Repair::Relink(record, checkout) => {
                checkout.link()?;
                let record = store.update(record.name(), |record| record.site.path = checkout.path.clone())?;
                if record.worker.started.is_some() {
                    worker::views::link_log(&record.site, &store.folder(record.name()).log())?;
                }
                own_files::describe(&record)
            }
            Repair::CheckOutAgain(record, registered) => {
                project.config.require_trust(Use::Worktree)?;
                let path = if record.site.path.parent().is_some_and(|parent| parent.exists()) {
                    record.site.path.clone()
                } else {
                    plan::path_for(project, record.name())
                };
                if let Some(Checkout { git_dir, .. }) = registered {
                    let checkout = Checkout { path: path.clone(), git_dir: git_dir.clone() };
                    checkout.link()?;
                    checkout.write_missing_files()?;
                }
                complete(&store.update(record.name(), |record| {
                    (record.site.path, record.stage, record.set_up) = (path, Stage::Making, false)
                })?)
            }
        }
    }
}

/// The damaged file stays beside the new one. How its worker ended is not known any more.
fn rebuild_record(project: &Project, name: &Name) -> Result<()> {
    let (repo, folder) = (&project.repo, project.store.folder(name));
    if project.store.worker_lock(name).is_held()? {
        crate::error::bail!("its worker is still running");
    }
    let Some((checkout, mark)) = repo
        .checkout_at(&plan::path_for(project, name))
        .and_then(|checkout| checkout.mark().map(|mark| (checkout, mark)))
    else {
        return files::rename(
            &folder.0,
            &project.store.path("damaged").join(format!("{name}-{}", text::random_hex(6))),
        );
    };
    let Head::Branch(branch) = repo.head(&checkout.git_dir)? else {
        crate::error::bail!("its HEAD is detached; switch it to its branch first")
    };
    let target = base::default_target(project)?;
    let tips = base::target_tip(project, &target)?.zip(repo.tip(&branch)?);
    let start = tips
        .map(|(target, tip)| repo.merge_base(target, tip))
        .transpose()?
        .flatten()
        .context("it has no history in common with the target")?;
    let task = std::fs::read(folder.task()).ok().map(|content| Task::new(None, &content));

    let _lock = project.store.registry_lock().acquire()?;
    files::rename(&folder.record(), &folder.record().with_extension("json.damaged"))?;
    let mut reservations = Reservations::read(project)?;
    let (offset, ports) = reservations.reserve(name, OffsetWish::Lowest, |_| false)?;
    let mut site = Site {
        name: name.clone(),
        mark,
        path: checkout.path.clone(),
        offset,
        ports,
        env: Default::default(),
        seeded: Vec::new(),
    };
    site.env = reservations.fill_env(project, &site);
    let paths = Seeds::find(project)?.paths(&site.variables());
    let untracked = checkout.ignored_among(&paths)?;
    let tracked = repo.tracked_among(start, &paths.iter().filter_map(|path| path.to_str()).collect::<Vec<_>>())?;
    site.seeded = paths.into_iter().filter(|path| untracked.contains(path) && !tracked.contains(path)).collect();
    seed::update_env(&site)?;
    let (mode, created) = (if task.is_some() { Mode::Spawn } else { Mode::Worktree }, jiff::Timestamp::now());
    project.store.create(&Record {
        site,
        stage: Stage::Made,
        mode,
        created,
        branch,
        owns_branch: true,
        target,
        start,
        set_up: false,
        task,
        work_and_flow: None,
        worker: Worker::default(),
    })
}
