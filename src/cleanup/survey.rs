//! Gathering the facts about worktrees and branches, without looking at their files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use indexmap::IndexMap;

use super::plan::{self, Facts, History};
use super::{Item, Request};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Checkout, Head, Oid};
use crate::project::Project;
use crate::store::{Record, Stage};
use crate::worktree::{base, merged, proof};
use crate::{files, text, worker};

/// A branch, a worktree, or the two together.
#[derive(Debug, Clone)]
pub(super) struct Subject {
    pub(super) name: String,
    pub(super) record: Option<Record>,
    pub(super) branch: Branch,
    /// The commit that was judged.
    pub(super) tip: Option<Oid>,
    pub(super) target: Branch,
    /// Git's record of its worktree, whose directory may be broken or gone.
    pub(super) checkout: Option<Checkout>,
    pub(super) path: Option<PathBuf>,
}

impl Subject {
    pub(super) fn item(&self, reason: String) -> Item {
        Item { name: self.name.clone(), branch: Some(self.branch.clone()), tip: self.tip, reason }
    }
}

struct Surroundings {
    records: Vec<Record>,
    branches: BTreeMap<Branch, Oid>,
    in_use: Vec<(Branch, Checkout)>,
    checkouts: Vec<Checkout>,
    /// The target of a branch that boop did not make.
    default_target: Option<Branch>,
    targets: HashSet<Branch>,
}

/// All that the request asks about, each with the facts that decide its fate.
pub(super) fn survey(project: &Project, request: &Request) -> Result<Vec<(Subject, Facts)>> {
    let repo = &project.repo;
    let records = worker::observe_all(project, &[])?;
    if records.is_empty() && request.names.is_empty() && !request.all_branches {
        return Ok(Vec::new());
    }
    if let Some(into) = &request.into
        && repo.tip(into)?.is_none()
    {
        bail!(
            Kind::NotFound
                .because(format!("there is no branch {into}"))
                .hint("--into takes the local branch that the work was merged into")
        );
    }
    let configured = base::default_target(project).ok();
    let targets =
        records.iter().map(|record| &record.target).chain(&request.into).chain(&configured).cloned().collect();
    let default_target = request.into.clone().or(configured);
    let around = Surroundings {
        records,
        branches: repo.branches()?,
        in_use: repo.branches_in_use()?,
        checkouts: repo.checkouts()?,
        default_target,
        targets,
    };
    let subjects = around.subjects(project, request)?;
    let histories = histories(project, &subjects)?;
    subjects
        .into_iter()
        .zip(histories)
        .map(|(subject, history)| around.facts(project, &subject, history).map(|facts| (subject, facts)))
        .collect()
}

impl Surroundings {
    fn subjects(&self, project: &Project, request: &Request) -> Result<Vec<Subject>> {
        let by_mark: HashMap<_, _> =
            self.checkouts.iter().filter_map(|checkout| Some((checkout.mark()?, checkout))).collect();
        let of_record = |record: &Record| {
            // A command that was killed early had no time to set the mark.
            let unmarked = || {
                self.checkouts.iter().find(|checkout| {
                    record.stage == Stage::Making && checkout.path == record.site.path && checkout.mark().is_none()
                })
            };
            Subject {
                name: record.name().to_string(),
                record: Some(record.clone()),
                branch: record.branch.clone(),
                tip: self.branches.get(&record.branch).copied(),
                target: request.into.clone().unwrap_or_else(|| record.target.clone()),
                checkout: by_mark.get(&record.site.mark).copied().or_else(unmarked).cloned(),
                path: Some(record.site.path.clone()),
            }
        };
        let of_branch = |(branch, tip): (&Branch, &Oid)| -> Result<Subject> {
            let checkout = self.in_use.iter().find(|(used, _)| used == branch).map(|(_, checkout)| checkout.clone());
            let target = self.default_target.clone().map_or_else(|| base::default_target(project), Ok)?;
            let path = checkout.as_ref().map(|checkout| checkout.path.clone());
            Ok(Subject {
                name: branch.to_string(),
                record: None,
                branch: branch.clone(),
                tip: Some(*tip),
                target,
                checkout,
                path,
            })
        };
        if request.names.is_empty() {
            let recorded: HashSet<_> = self.records.iter().map(|record| &record.branch).collect();
            let others = self.branches.iter().filter(|(branch, _)| request.all_branches && !recorded.contains(branch));
            return self.records.iter().map(of_record).map(Ok).chain(others.map(of_branch)).collect();
        }
        let mut named = IndexMap::new();
        for word in &request.names {
            let by_name = self.records.iter().find(|record| record.name().as_str() == word);
            let subject = match by_name.or_else(|| self.records.iter().find(|record| record.branch.as_str() == word)) {
                Some(record) => of_record(record),
                None => match word.parse().ok().and_then(|branch| self.branches.get_key_value(&branch)) {
                    Some(found) => of_branch(found)?,
                    None => of_record(&project.store.get(&word.parse().map_err(|_| {
                        Kind::NotFound
                            .because(format!("there is no worktree or branch called '{}'", text::printable(word)))
                    })?)?),
                },
            };
            named.insert(subject.name.clone(), subject);
        }
        Ok(named.into_values().collect())
    }

    fn facts(&self, project: &Project, subject: &Subject, history: History) -> Result<Facts> {
        let record = subject.record.as_ref();
        let here = [Some(project.directory.clone()), std::env::current_dir().ok()];
        let is_in_it = subject
            .path
            .as_ref()
            .is_some_and(|path| here.iter().flatten().any(|here| files::resolve(here).starts_with(path)));
        Ok(Facts {
            veto: self.veto(project, subject)?,
            branch_veto: self.branch_veto(project, subject)?,
            is_boops: record.is_some(),
            owns_branch: record.is_some_and(|record| record.owns_branch),
            is_half_made: record
                .is_some_and(|record| record.stage == Stage::Making || record.mode == crate::store::Mode::Spare),
            is_current: is_in_it
                || subject.checkout.as_ref().is_some_and(|checkout| checkout.git_dir == project.repo.current_git_dir()),
            history,
        })
    }

    fn veto(&self, project: &Project, subject: &Subject) -> Result<Option<String>> {
        if let Some(reason) = subject.record.as_ref().and_then(worker::busy_reason) {
            return Ok(Some(format!("{reason}; `git boop stop {}` ends it", subject.name)));
        }
        let Some(path) = &subject.path else { return Ok(None) };
        if project.repo.main_or_root().starts_with(path) {
            return Ok(Some("it is the main worktree's branch".to_owned()));
        }
        if let Some(checkout) = &subject.checkout {
            if let Some(reason) = lock_veto(subject) {
                return Ok(Some(reason));
            }
            if subject.record.is_none() && checkout.mark().is_some() {
                return Ok(Some(format!("it is checked out in boop's worktree {}", checkout.path.display())));
            }
            if checkout.path != *path {
                return Ok(Some(format!(
                    "it was moved to {}; `git boop doctor --fix` follows it",
                    checkout.path.display()
                )));
            }
        }
        let nested = self
            .checkouts
            .iter()
            .find(|other| other.path != *path && other.path.starts_with(path) && files::exists(&other.path));
        Ok(nested.map(|other| format!("the worktree {} is inside it", other.path.display())))
    }

    fn branch_veto(&self, project: &Project, subject: &Subject) -> Result<Option<String>> {
        let branch = &subject.branch;
        let elsewhere = self.in_use.iter().find(|(used, checkout)| {
            project.repo.is_same_branch(used, branch) && Some(checkout) != subject.checkout.as_ref()
        });
        Ok(if self.targets.iter().any(|target| project.repo.is_same_branch(target, branch)) {
            Some(format!("{branch} is a target"))
        } else if project.config.cleanup.protect.iter().any(|pattern| pattern.matches(branch.as_str())) {
            Some(format!("{branch} is protected by cleanup.protect"))
        } else if let Some((_, checkout)) = elsewhere {
            Some(format!("{branch} is in use in {}", checkout.path.display()))
        } else if project.repo.main_worktree().is_none() && project.repo.main_head()? == Head::Branch(branch.clone()) {
            Some(format!("{branch} is the repository's default branch"))
        } else {
            None
        })
    }
}

/// A lock on a half-made worktree is only what a killed `git worktree add` left.
pub(super) fn lock_veto(subject: &Subject) -> Option<String> {
    let is_made = subject.record.as_ref().is_none_or(|record| record.stage == Stage::Made);
    let reason = subject.checkout.as_ref()?.lock_reason().filter(|_| is_made)?;
    let reason = if reason.is_empty() { reason } else { format!(" ({reason})") };
    Some(format!("it is locked{reason}; `git worktree unlock` frees it"))
}

/// How each subject's branch stands to its target.
fn histories(project: &Project, subjects: &[Subject]) -> Result<Vec<History>> {
    let repo = &project.repo;
    let mut histories = vec![History::Missing; subjects.len()];
    let mut by_target: IndexMap<&Branch, Vec<(usize, Oid)>> = IndexMap::new();
    for (index, subject) in subjects.iter().enumerate() {
        match subject.tip {
            Some(tip) if subject.record.as_ref().is_some_and(|record| record.owns_branch && record.start == tip) => {
                histories[index] = History::NoCommitsYet
            }
            Some(tip) => by_target.entry(&subject.target).or_default().push((index, tip)),
            // All that is left of it is boop's record.
            None if subject.checkout.is_none()
                && subject
                    .record
                    .as_ref()
                    .is_some_and(|record| record.stage == Stage::Made && proof::is_gone(&record.site)) =>
            {
                histories[index] = History::Merged("its worktree and branch were removed by hand".to_owned());
            }
            None => {}
        }
    }
    for (target, group) in by_target {
        let tips: Vec<_> = group.iter().map(|&(_, tip)| tip).collect();
        let reasons = merged::find(project, target, &tips)?;
        let Some(head) = base::target_tip(project, target)? else {
            let what = format!("commits for {target}, which is gone; --into names another target");
            group.iter().for_each(|&(index, _)| histories[index] = History::Unmerged(what.clone()));
            continue;
        };
        let own = repo.graph(&tips, &[head])?;
        for (index, tip) in group {
            histories[index] = match reasons.get(&tip) {
                Some(_) if !own.contains(tip) && is_unused(project, &subjects[index], tip)? => History::NoCommitsYet,
                Some(reason) => History::Merged(reason.clone()),
                None => plan::unmerged(own.reached_from(tip).len(), target),
            };
        }
    }
    Ok(histories)
}

/// Whether a branch that the target contains was only ever started from it, or brought up to date with it.
fn is_unused(project: &Project, subject: &Subject, tip: Oid) -> Result<bool> {
    let is_own = subject.record.as_ref().is_some_and(|record| record.owns_branch);
    let messages = project.repo.reflog_messages(&subject.branch)?;
    if messages.is_empty() {
        // With no reflog, only its place tells.
        return Ok(subject.record.is_none() && project.repo.tip(&subject.target)? == Some(tip));
    }
    Ok(merged::only_follows(&messages, &subject.target, is_own))
}
