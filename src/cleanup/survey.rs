//! Gathering the facts about worktrees and branches, without looking at their files.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;

use super::CleanupRequest;
use super::decide::{self, Facts, History};
use super::report::{CleanupCode, Reason};
use crate::branch::resolve::{self, Named};
use crate::branch::{base, merged};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Checkout, Head, Oid};
use crate::store::State;
use crate::store::{CreationStage, Record};
use crate::trash::removal::Removable;
use crate::trash::removed;
use crate::workspace::Workspace;
use crate::worktree::ownership;
use crate::worktree::relations::Relations;
use crate::{files, worker};

struct RepoFacts {
    records: Vec<Record>,
    branches: BTreeMap<Branch, Oid>,
    in_use: Vec<(Branch, Checkout)>,
    checkouts: Vec<Checkout>,
    /// The target of a branch that boop did not make.
    default_target: Option<Branch>,
    targets: HashSet<Branch>,
}

/// All that the request asks about, each with the facts that decide its fate.
pub(super) fn survey(workspace: &Workspace, request: &CleanupRequest) -> Result<Vec<(Removable, Facts)>> {
    let repo = &workspace.repo;
    if request.force && !request.dry_run {
        end_lost_containers(workspace, &request.names)?;
    }
    let records = worker::observe_all(workspace, &[])?;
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
    let configured = base::default_target(workspace).ok();
    let targets =
        records.iter().map(|record| &record.target).chain(&request.into).chain(&configured).cloned().collect();
    let default_target = request.into.clone().or(configured);
    let repo_facts = RepoFacts {
        records,
        branches: repo.branches()?,
        in_use: repo.branches_in_use()?,
        checkouts: repo.checkouts()?,
        default_target,
        targets,
    };
    let removables = repo_facts.removables(workspace, request)?;
    let histories = histories(workspace, &removables)?;
    removables
        .into_iter()
        .zip(histories)
        .map(|(removable, history)| repo_facts.facts(workspace, &removable, history).map(|facts| (removable, facts)))
        .collect()
}

/// Without its supervisor, nothing but the engine would ever end a container.
fn end_lost_containers(workspace: &Workspace, names: &[String]) -> Result<()> {
    let mut lost = workspace.store.records()?;
    lost.retain(|record| record.worker.container.is_some() && names.iter().any(|name| name == record.name().as_str()));
    for record in lost {
        let record = worker::observe(&workspace.repo, &workspace.store, record)?;
        if record.worker.state == State::Lost {
            worker::stop::stop(workspace, vec![record])?;
        }
    }
    Ok(())
}

fn winning_rival(workspace: &Workspace, record: &Record) -> Result<Option<String>> {
    let own = Relations::of(&workspace.store, record)?;
    let Some(rivalry) = &own.rivals else { return Ok(None) };
    let winner = rivalry.winner(workspace, &record.target)?.filter(|it| Some(it.commit) != rivalry.kept_despite);
    let Some(winner) = winner.filter(|winner| winner.name != record.name().as_str()) else { return Ok(None) };
    // Another task may have been given that name since.
    let here =
        workspace.store.find(&winner.name.parse()?)?.map(|record| (workspace.store.record_dir(record.name()), record));
    let gone = removed::list(workspace, |removal, _| removal.name == winner.name)?
        .into_iter()
        .map(|it| (it.record_dir, it.record));
    let theirs = here.into_iter().chain(gone).find(|(_, record)| winner.worktree.as_ref() == Some(&record.worktree.id));
    let theirs = theirs.map(|(record_dir, _)| Relations::in_directory(&record_dir)).transpose()?;
    Ok(theirs.is_some_and(|theirs| theirs.is_rival_of(&own)).then_some(winner.name))
}

impl RepoFacts {
    fn removables(&self, workspace: &Workspace, request: &CleanupRequest) -> Result<Vec<Removable>> {
        let by_mark: HashMap<_, _> =
            self.checkouts.iter().filter_map(|checkout| Some((checkout.worktree_id()?, checkout))).collect();
        let of_record = |record: &Record| {
            // A command that was killed early had no time to set the mark.
            let unmarked = || {
                self.checkouts.iter().find(|checkout| {
                    record.stage == CreationStage::Making
                        && checkout.path == record.worktree.path
                        && checkout.worktree_id().is_none()
                })
            };
            Removable {
                name: record.name().to_string(),
                record: Some(record.clone()),
                branch: record.branch.clone(),
                tip: self.branches.get(&record.branch).copied(),
                target: request.into.clone().unwrap_or_else(|| record.target.clone()),
                checkout: by_mark.get(&record.worktree.id).copied().or_else(unmarked).cloned(),
                path: Some(record.worktree.path.clone()),
            }
        };
        let of_branch = |(branch, tip): (&Branch, &Oid)| -> Result<Removable> {
            let checkout = self.in_use.iter().find(|(used, _)| used == branch).map(|(_, checkout)| checkout.clone());
            let target = self.default_target.clone().map_or_else(|| base::default_target(workspace), Ok)?;
            let path = checkout.as_ref().map(|checkout| checkout.path.clone());
            Ok(Removable {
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
            let removable = match resolve::worktree_or_branch(&self.records, word, |branch| {
                Ok(self.branches.get(branch).copied())
            })? {
                Some(Named::Worktree(record)) => of_record(record),
                Some(Named::Branch(branch, tip)) => of_branch((&branch, &tip))?,
                // The store says why it has no such record.
                None => of_record(&workspace.store.get(&word.parse().map_err(|_| resolve::not_found(word))?)?),
            };
            named.insert(removable.name.clone(), removable);
        }
        Ok(named.into_values().collect())
    }

    fn facts(&self, workspace: &Workspace, removable: &Removable, history: History) -> Result<Facts> {
        let record = removable.record.as_ref();
        let here = [Some(workspace.directory.clone()), std::env::current_dir().ok()];
        let is_in_it = removable
            .path
            .as_ref()
            .is_some_and(|path| here.iter().flatten().any(|here| files::resolve(here).starts_with(path)));
        Ok(Facts {
            veto: self.veto(workspace, removable)?,
            branch_veto: self.branch_veto(workspace, removable)?,
            is_boops: record.is_some(),
            owns_branch: record.is_some_and(|record| record.owns_branch),
            is_half_made: record.is_some_and(|record| {
                record.stage == CreationStage::Making || record.mode == crate::store::CreatedBy::Spare
            }),
            is_current: is_in_it
                || removable
                    .checkout
                    .as_ref()
                    .is_some_and(|checkout| checkout.git_dir == workspace.repo.current_git_dir()),
            lost_to: record.map(|record| winning_rival(workspace, record)).transpose()?.flatten(),
            history,
        })
    }

    fn veto(&self, workspace: &Workspace, removable: &Removable) -> Result<Option<Reason>> {
        if let Some(reason) = removable.record.as_ref().and_then(worker::busy_reason) {
            return Ok(Some(
                CleanupCode::Busy.because(format!("{reason}; `git boop stop {}` ends it", removable.name)),
            ));
        }
        let Some(path) = &removable.path else { return Ok(None) };
        if workspace.repo.main_or_root().starts_with(path) {
            return Ok(Some(CleanupCode::Protected.because("it is the main worktree's branch")));
        }
        if let Some(checkout) = &removable.checkout {
            if let Some(reason) = lock_veto(removable) {
                return Ok(Some(reason));
            }
            if removable.record.is_none() && checkout.worktree_id().is_some() {
                return Ok(Some(
                    CleanupCode::InUse
                        .because(format!("it is checked out in boop's worktree {}", checkout.path.display())),
                ));
            }
            if checkout.path != *path {
                return Ok(Some(CleanupCode::Moved.because(format!(
                    "it was moved to {}; `git boop doctor --fix` follows it",
                    checkout.path.display()
                ))));
            }
        }
        let nested = self
            .checkouts
            .iter()
            .find(|other| other.path != *path && other.path.starts_with(path) && files::exists(&other.path));
        Ok(nested
            .map(|other| CleanupCode::InUse.because(format!("the worktree {} is inside it", other.path.display()))))
    }

    fn branch_veto(&self, workspace: &Workspace, removable: &Removable) -> Result<Option<Reason>> {
        let branch = &removable.branch;
        let elsewhere = self.in_use.iter().find(|(used, checkout)| {
            workspace.repo.is_same_branch(used, branch) && Some(checkout) != removable.checkout.as_ref()
        });
        Ok(if self.targets.iter().any(|target| workspace.repo.is_same_branch(target, branch)) {
            Some(CleanupCode::Protected.because(format!("{branch} is a target")))
        } else if workspace.config.cleanup.protect.iter().any(|pattern| pattern.matches(branch.as_str())) {
            Some(CleanupCode::Protected.because(format!("{branch} is protected by cleanup.protect")))
        } else if let Some((_, checkout)) = elsewhere {
            Some(CleanupCode::InUse.because(format!("{branch} is in use in {}", checkout.path.display())))
        } else if workspace.repo.main_worktree().is_none()
            && workspace.repo.main_head()? == Head::Branch(branch.clone())
        {
            Some(CleanupCode::Protected.because(format!("{branch} is the repository's default branch")))
        } else {
            None
        })
    }
}

/// A lock on a half-made worktree is only what a killed `git worktree add` left.
pub(super) fn lock_veto(removable: &Removable) -> Option<Reason> {
    let is_made = removable.record.as_ref().is_none_or(|record| record.stage == CreationStage::Made);
    let reason = removable.checkout.as_ref()?.lock_reason().filter(|_| is_made)?;
    let reason = if reason.is_empty() { reason } else { format!(" ({reason})") };
    Some(CleanupCode::Locked.because(format!("it is locked{reason}; `git worktree unlock` frees it")))
}

/// How each one's branch stands to its target.
fn histories(workspace: &Workspace, removables: &[Removable]) -> Result<Vec<History>> {
    let repo = &workspace.repo;
    let mut histories = vec![History::Missing; removables.len()];
    let mut by_target: IndexMap<&Branch, Vec<(usize, Oid)>> = IndexMap::new();
    for (index, removable) in removables.iter().enumerate() {
        match removable.tip {
            Some(tip) if removable.record.as_ref().is_some_and(|record| record.owns_branch && record.start == tip) => {
                histories[index] = merged_on_forge(workspace, removable, tip).unwrap_or(History::NoCommitsYet)
            }
            Some(tip) => by_target.entry(&removable.target).or_default().push((index, tip)),
            // All that is left of it is boop's record.
            None if removable.checkout.is_none()
                && removable.record.as_ref().is_some_and(|record| {
                    record.stage == CreationStage::Made && ownership::is_gone(&record.worktree)
                }) =>
            {
                histories[index] = History::Merged("its worktree and branch were removed by hand".to_owned());
            }
            None => {}
        }
    }
    for (target, group) in by_target {
        let tips: Vec<_> = group.iter().map(|&(_, tip)| tip).collect();
        let reasons = merged::find(workspace, target, &tips)?;
        let Some(head) = base::target_tip(workspace, target)? else {
            let what = format!("commits for {target}, which is gone; --into names another target");
            for (index, tip) in group {
                histories[index] =
                    merged_on_forge(workspace, &removables[index], tip).unwrap_or(History::Unmerged(what.clone()));
            }
            continue;
        };
        let unmerged = repo.graph(&tips, &[head])?;
        for (index, tip) in group {
            histories[index] = match reasons.get(&tip) {
                Some(_) if !unmerged.contains(tip) && is_unused(workspace, &removables[index], tip)? => {
                    History::NoCommitsYet
                }
                Some(reason) => History::Merged(reason.clone()),
                None => merged_on_forge(workspace, &removables[index], tip)
                    .or_else(|| in_review(workspace, &removables[index]))
                    .unwrap_or_else(|| decide::unmerged(unmerged.reached_from(tip).len(), target)),
            };
        }
    }
    Ok(histories)
}

/// The forge's word counts for exactly the commit that it has merged, and for the removable's own target.
fn merged_on_forge(workspace: &Workspace, removable: &Removable, tip: Oid) -> Option<History> {
    let pull = workspace.store.pull_request_of(&removable.branch)?;
    (pull.is_merged_at(tip) && pull.base == removable.target)
        .then(|| History::Merged(format!("merged: as #{} on the forge", pull.number)))
}

fn in_review(workspace: &Workspace, removable: &Removable) -> Option<History> {
    let pull = workspace.store.pull_request_of(&removable.branch).filter(|pull| pull.is_open())?;
    Some(History::Unmerged(format!("unmerged commits, whose pull request #{} is open", pull.number)))
}

/// Whether a branch that the target contains was only ever started from it, or brought up to date with it.
fn is_unused(workspace: &Workspace, removable: &Removable, tip: Oid) -> Result<bool> {
    let is_boops = removable.record.as_ref().is_some_and(|record| record.owns_branch);
    let messages = workspace.repo.reflog_messages(&removable.branch)?;
    if messages.is_empty() {
        // Without a reflog, a branch counts as unused only if it is exactly at the target.
        return Ok(removable.record.is_none() && workspace.repo.tip(&removable.target)? == Some(tip));
    }
    Ok(merged::only_follows(&messages, &removable.target, is_boops))
}
