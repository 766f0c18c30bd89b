//! `cleanup` and `worktree remove`: removing what has landed, into a trash that `undo` brings it back from.
//!
//! | Step | Module |
//! |---|---|
//! | Gather facts about branches and records, and decide | `survey`, `plan` |
//! | Look inside each worktree that is to go | `inspect` |
//! | Rename it into the trash | `trash`, `slot` |
//! | Free its disk space, in the background | `sweep`, `slim` |
//! | Or reuse that space for a new worktree | `recycle`, `warm` |
//! | Bring it back, or drop it for good | `undo`, `restore`, `expire` |

pub(crate) mod damage;
pub(crate) mod expire;
mod inspect;
mod plan;
pub(crate) mod recycle;
pub(crate) mod restore;
mod slim;
pub(crate) mod slot;
mod survey;
pub(crate) mod sweep;
mod trash;
pub(crate) mod undo;
pub(crate) mod undo_journal;
pub(crate) mod warm;

use plan::Decision;
pub(crate) use plan::NO_COMMITS;
use rayon::prelude::*;
use serde::Serialize;
use survey::Subject;

use crate::config::{Hook, Use};
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::project::Project;
use crate::store::Lock;
use crate::store::ledger::EntryId;
use crate::worktree::environment::Environment;
use crate::worktree::hooks;
use crate::{files, notice, worker};

/// Worktrees go in groups of this size, so that little time passes between the last look and the removal.
const WORKTREES_AT_ONCE: usize = 16;

#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// Worktrees or branches. With none, all are considered.
    pub(crate) names: Vec<String>,
    pub(crate) into: Option<Branch>,
    pub(crate) all_branches: bool,
    pub(crate) force: bool,
    /// `worktree remove` also takes a worktree in which nothing has happened yet.
    pub(crate) takes_unused: bool,
    pub(crate) dry_run: bool,
    pub(crate) entry: EntryId,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Item {
    pub(crate) name: String,
    pub(crate) branch: Option<Branch>,
    pub(crate) tip: Option<Oid>,
    pub(crate) reason: String,
}

#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) removed: Vec<Item>,
    pub(crate) kept: Vec<Item>,
    pub(crate) undo: Option<EntryId>,
}

/// A subject that is to go, with what the last look found.
struct Doomed {
    subject: Subject,
    reason: String,
    deletes_branch: bool,
    has_unmerged: bool,
    contents: inspect::Contents,
    claim: Option<Lock>,
    /// The commit that keeps its objects from gc.
    keeper: Option<Oid>,
}

impl Doomed {
    /// Such a removal never expires.
    fn holds_work(&self) -> bool {
        self.has_unmerged || !self.contents.uncommitted.is_empty()
    }

    fn item(&self) -> Item {
        let uncommitted = self.contents.uncommitted.join("; ");
        self.subject.item(match (uncommitted.is_empty(), self.has_unmerged) {
            (true, _) => self.reason.clone(),
            (false, true) => format!("{}; {uncommitted}", self.reason),
            (false, false) => format!("forced, with {uncommitted}"),
        })
    }
}

/// Removes what may go, as one entry of the trash. Keeping something is no error: the report has the reason.
pub(crate) fn clean(project: &Project, request: &Request) -> Result<Report> {
    clean_by(project, request, |group, report| remove(project, request, group, report))
}

/// `remove_worktrees` gets each group that has passed its last look.
fn clean_by(
    project: &Project,
    request: &Request,
    remove_worktrees: impl Fn(Vec<Doomed>, &mut Report) -> Result<()>,
) -> Result<Report> {
    project.config.warn_of_ignored_cleanup();
    let mut report = Report::default();
    let (mut worktrees, mut branches) = (Vec::new(), Vec::new());
    if !request.dry_run {
        project.store.use_reserve_if_full();
    }
    for (subject, facts) in survey::survey(project, request)? {
        match plan::decide(&facts, request) {
            Decision::Keep(reason) => report.kept.push(subject.item(reason)),
            Decision::Remove { reason, deletes_branch, holds_work } => {
                let group =
                    if subject.record.is_some() || subject.path.is_some() { &mut worktrees } else { &mut branches };
                group.push(Doomed {
                    subject,
                    reason,
                    deletes_branch,
                    has_unmerged: holds_work,
                    contents: Default::default(),
                    claim: None,
                    keeper: None,
                });
            }
        }
    }
    if !worktrees.is_empty() && !request.dry_run {
        project.config.require_trust(Use::Remove)?;
    }
    while !worktrees.is_empty() {
        let group = worktrees.drain(..worktrees.len().min(WORKTREES_AT_ONCE)).collect();
        let cleared = clear(project, request, group, &mut report);
        remove_worktrees(cleared, &mut report)?;
    }
    remove(project, request, branches, &mut report)?;
    if !request.dry_run {
        report.undo = Some(request.entry.clone()).filter(|_| !report.removed.is_empty());
        notice::warn_on_error(expire::expire(project, &request.entry));
        notice::warn_on_error(sweep::start_if_needed(project));
    }
    Ok(report)
}

/// Those of `group` that pass a last look, with their hook run and their processes ended.
fn clear(project: &Project, request: &Request, group: Vec<Doomed>, report: &mut Report) -> Vec<Doomed> {
    let mut sift = |looked: Vec<(Doomed, Result<()>)>| -> Vec<Doomed> {
        let passed = looked.into_iter().filter_map(|(doomed, objection)| match objection {
            Ok(()) => Some(doomed),
            Err(reason) => {
                report.kept.push(doomed.subject.item(format!("{reason:#}")));
                None
            }
        });
        passed.collect()
    };
    let look_at_all = |group: Vec<Doomed>| {
        let look = |mut doomed: Doomed| {
            let objection = inspect::last_look(project, request, &mut doomed);
            (doomed, objection)
        };
        group.into_par_iter().with_max_len(1).map(look).collect()
    };
    let mut group = sift(look_at_all(group));
    if request.dry_run {
        return group;
    }
    let has_hook = project.config.hooks.line(Hook::PreRemove).is_some();
    let with_hook = |doomed: Doomed| {
        let ran = run_pre_remove(project, &doomed.subject);
        if request.force {
            notice::warn_on_error(ran);
            return (doomed, Ok(()));
        }
        (doomed, ran)
    };
    group = sift(group.into_iter().map(with_hook).collect());
    // In a copy of the repository, a record names the original's worktree and processes.
    let own = group
        .iter()
        .filter(|doomed| doomed.contents.has_files || !doomed.subject.path.as_deref().is_some_and(files::exists));
    let ended = worker::stop::end_leftovers(own.filter_map(|doomed| doomed.subject.record.as_ref()));
    // A hook, or a server on its way out, may have written something.
    if has_hook || ended > 0 { sift(look_at_all(group)) } else { group }
}

fn run_pre_remove(project: &Project, subject: &Subject) -> Result<()> {
    match subject.record.as_ref().zip(subject.checkout.as_ref().filter(|checkout| checkout.is_attached())) {
        Some((record, checkout)) => hooks::run(
            project,
            Hook::PreRemove,
            &checkout.path,
            &Environment::of(&project.repo, record).marked(&record.site),
        ),
        None => Ok(()),
    }
}

/// Those of `group` whose commits and staged files can be kept from gc.
fn with_keepers(project: &Project, group: Vec<Doomed>, report: &mut Report) -> Vec<Doomed> {
    let with_keeper = |doomed: Doomed| match trash::keeper(project, &doomed) {
        Ok(keeper) => Some(Doomed { keeper, ..doomed }),
        Err(error) => {
            report.kept.push(doomed.subject.item(format!("{error:#}")));
            None
        }
    };
    group.into_iter().filter_map(with_keeper).collect()
}

fn remove(project: &Project, request: &Request, mut group: Vec<Doomed>, report: &mut Report) -> Result<()> {
    let results = if request.dry_run {
        group.iter().map(|_| Ok(())).collect()
    } else {
        group = with_keepers(project, group, report);
        trash::take(project, &request.entry, &group)?
    };
    for (doomed, result) in group.into_iter().zip(results) {
        match result {
            Ok(()) => {
                report.removed.push(doomed.item());
                if let Some(claim) = doomed.claim.filter(|_| !request.dry_run) {
                    claim.delete();
                }
            }
            Err(error) => report.kept.push(doomed.subject.item(format!("{error:#}"))),
        }
    }
    Ok(())
}
