//! `sync`: bringing the target into worktrees, by the queue's own merges and fixes.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::entrant::Entrant;
use super::evaluate::resolver::Resolver;
use super::evaluate::temporary_merge::{Combined, TemporaryMerger};
use super::fix::{hand_back, interrupted};
use super::report::{LandCode, Outcome, Verdict};
use super::request::{LandMode, LandOptions, LandRequest, Selection};
use crate::branch::base::{self, BaseOptions};
use crate::config::{Strategy, TrustScope};
use crate::error::{Context, Kind, Result, bail, hint_of};
use crate::git::{Branch, Oid};
use crate::store::ledger::Synced;
use crate::store::{EntryId, Name, Record};
use crate::text::{self, ShownPath};
use crate::worker;
use crate::workspace::Workspace;
use crate::worktree::leftovers::Leftovers;
use crate::worktree::moving::{self, Move};
use crate::worktree::refresh_env::refresh_env;
use crate::worktree::relations::{Relations, Standing};
use crate::worktree::renames;

/// How worktrees are to be brought up to date.
pub(crate) struct SyncOptions {
    pub(crate) rebase: bool,
    /// Hand a conflict to the worktree's agent.
    pub(crate) fix: bool,
    pub(crate) offline: bool,
    pub(crate) dry_run: bool,
}

/// What became of a worktree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SyncOutcome {
    Synced,
    WouldSync,
    UpToDate,
    /// It is as it was.
    Conflict,
    /// A worker or another command is at work there.
    Busy,
    Refused,
}

text::display_as_serialized!(SyncOutcome);

/// The answer for one worktree.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SyncResult {
    pub(crate) name: Name,
    pub(crate) outcome: SyncOutcome,
    pub(crate) target: Branch,
    /// The target's commit that it has now, or would have.
    pub(crate) onto: Option<Oid>,
    /// How many of the target's commits it lacked.
    pub(crate) commits: usize,
    /// In conflict.
    pub(crate) files: Vec<ShownPath>,
    pub(crate) reason: Option<String>,
    pub(crate) hint: Option<String>,
    /// The `[env]` keys that have changed.
    pub(crate) env: Vec<String>,
    /// The conflict is between commits, which an agent can resolve.
    #[serde(skip)]
    is_fixable: bool,
}

struct Syncer<'a> {
    workspace: &'a Workspace,
    options: &'a SyncOptions,
    request: LandRequest,
    /// Each target is fetched once.
    tips: HashMap<Branch, Oid>,
}

/// Gives the results in the order of `records`, and the entry for `undo` if anything has moved.
pub(crate) fn sync(
    workspace: &Workspace,
    records: &[Record],
    options: &SyncOptions,
) -> Result<(Vec<SyncResult>, Option<EntryId>)> {
    let selection = Selection::Named(records.iter().map(|record| record.name().to_string()).collect());
    let land =
        LandOptions { strategy: Some(Strategy::Rebase), fix_rounds: options.fix.into(), ..LandOptions::default() };
    let mode = if options.dry_run { LandMode::MergeOnly } else { LandMode::Land };
    let request = LandRequest { mode, ..LandRequest::new(selection, land) };
    workspace.config.require_trust(TrustScope::Worktree)?;
    request.options.require_trust(&workspace.config)?;
    if options.fix {
        request.agent.require_trust(&workspace.config)?;
    }
    if !options.dry_run {
        interrupted::conclude_all(workspace, &request)?;
    }
    let (mut syncer, mut results) = (Syncer { workspace, options, request, tips: HashMap::new() }, Vec::new());
    for record in records {
        workspace.cancel.check()?;
        let mut result = SyncResult::new(record);
        if let Err(error) = syncer.sync(record.name(), &mut result) {
            (result.outcome, result.reason) = (SyncOutcome::Refused, Some(format!("{error:#}")));
            result.hint = hint_of(&error).map(str::to_owned);
        }
        results.push(result);
    }
    if options.fix && !options.dry_run {
        syncer.fix(&mut results)?;
    }
    let entry = workspace.store.entry(&syncer.request.entry)?;
    Ok((results, (!entry.is_empty()).then_some(entry.id)))
}

impl SyncResult {
    fn new(record: &Record) -> SyncResult {
        let (name, target, outcome) = (record.name().clone(), record.target.clone(), SyncOutcome::UpToDate);
        let (files, env) = (Vec::new(), Vec::new());
        SyncResult {
            name,
            outcome,
            target,
            onto: None,
            commits: 0,
            files,
            reason: None,
            hint: None,
            env,
            is_fixable: false,
        }
    }

    fn conflicts(&mut self, what: String, files: Vec<std::path::PathBuf>, hint: String) {
        self.reason = Some(format!("{what} in {}", text::list_paths(&files)));
        (self.outcome, self.hint) = (SyncOutcome::Conflict, Some(hint));
        self.files = files.into_iter().map(ShownPath).collect();
    }
}

impl Syncer<'_> {
    fn tip_of(&mut self, target: &Branch) -> Result<Oid> {
        if !self.tips.contains_key(target) {
            let network = BaseOptions { branch: None, offline: self.options.offline }.network(self.options.dry_run);
            self.tips.insert(target.clone(), base::resolve_branch(self.workspace, target, network)?.start);
        }
        Ok(self.tips[target])
    }

    /// The remote's branch, where that is ahead: merging the local one by hand would show no conflict.
    fn name_of(&self, target: &Branch, tip: Oid) -> Result<String> {
        let is_local = self.workspace.repo.tip(target)? == Some(tip);
        Ok(self.workspace.remote()?.filter(|_| !is_local).map_or(target.to_string(), |it| format!("{it}/{target}")))
    }

    fn sync(&mut self, name: &Name, result: &mut SyncResult) -> Result<()> {
        let (repo, store, dry_run) = (&self.workspace.repo, &self.workspace.store, self.options.dry_run);
        let claim = store.try_claim(name)?;
        let record = &worker::observe(repo, store, renames::follow(repo, store, store.get(name)?)?)?;
        let other_command = claim.is_none().then(|| "another boop command is acting on it".to_owned());
        if let Some(reason) = worker::busy_reason(record).or(other_command) {
            (result.outcome, result.reason) = (SyncOutcome::Busy, Some(reason));
            return Ok(());
        }
        store.refuse_unconfirmed_fork(&record.branch)?;
        let checkout = moving::require_at_rest(repo, record)?;
        result.env = refresh_env(self.workspace, record, dry_run)?;
        let (tip, theirs) = (repo.tip(&record.branch)?.context("its branch is gone")?, self.tip_of(&record.target)?);
        (result.onto, result.commits) = (Some(theirs), repo.commits_between(tip, theirs)?.len());
        let built_on = self.built_on(record, tip)?;
        let first_that_is = |wanted| built_on.iter().find(|(.., standing)| *standing == wanted).map(|it| &it.0);
        let rewritten = first_that_is(Standing::Rewritten);
        if let Some(other) = rewritten.filter(|_| !self.options.rebase) {
            let message = format!("it has commits of {other} that were rewritten before that landed");
            bail!(Kind::Refused.because(message).hint(format!("`git boop sync {name} --rebase` drops them")));
        }
        if result.commits == 0 && rewritten.is_none() {
            return Ok(());
        }
        // The copies would pass for its own commits, and bring back whatever the other takes out later.
        if let Some(other) = first_that_is(Standing::Missing).filter(|_| self.options.rebase) {
            let or_merge = if rewritten.is_none() { ", or sync without --rebase" } else { "" };
            let message = format!("a rebase would copy the commits of {other}, which has not landed");
            bail!(Kind::Refused.because(message).hint(format!("land {other} first{or_merge}")));
        }
        let below = built_on.iter().filter(|(.., standing)| *standing != Standing::Missing).map(|it| it.1).collect();
        let (head, reason) = match self.combine(record, tip, theirs, below)? {
            (Combined::Commit(head, _), reason) => (head, reason),
            (Combined::UpToDate, reason) => (theirs, reason),
            (Combined::Conflict(files), _) => {
                let is_dirty = !Leftovers::find(repo, &checkout, Some(record))?.committable()?.work.is_clean();
                result.is_fixable = record.task.is_some() && !is_dirty;
                let fix = format!("`git boop sync {name} --fix` hands that to its agent");
                let hint = match record.task {
                    Some(_) if is_dirty => format!("commit its uncommitted work; then {fix}"),
                    Some(_) if !self.options.fix => fix,
                    _ => format!("merge {} there yourself", theirs.short()),
                };
                result.conflicts(format!("it conflicts with {}", self.name_of(&record.target, theirs)?), files, hint);
                return Ok(());
            }
        };
        let synced =
            Synced { name: name.clone(), branch: record.branch.clone(), before: tip, after: head, start: record.start };
        let catch_up = Move { repo, record, reason, start: self.start_after(record, tip, head, theirs)?, dry_run };
        let mut resolver = Resolver::new(self.workspace, &record.target, !dry_run)?;
        if !dry_run {
            store.update_entry(&self.request.entry, |entry| entry.syncs.push(synced.clone()))?;
        }
        let moved = catch_up.to_commit(checkout, head, &mut |ours, theirs| resolver.merge(ours, theirs));
        if !dry_run && (head == tip || repo.tip(&record.branch)? != Some(head)) {
            store.update_entry(&self.request.entry, |entry| entry.syncs.retain(|other| *other != synced))?;
        }
        match moved? {
            Ok(_) => result.outcome = if dry_run { SyncOutcome::WouldSync } else { SyncOutcome::Synced },
            Err(files) => {
                let what = format!("its uncommitted work conflicts with {}", self.name_of(&record.target, theirs)?);
                result.conflicts(what, files, "commit that, and try again".into())
            }
        }
        Ok(())
    }

    /// The worktrees whose commits it still has below its own, each with the last of those and what became of them.
    fn built_on(&self, record: &Record, tip: Oid) -> Result<Vec<(Name, Oid, Standing)>> {
        let mut found = Vec::new();
        for dependency in Relations::of(&self.workspace.store, record)?.after {
            if let Some(old) = dependency.tip.filter(|old| self.workspace.repo.contains(tip, *old).unwrap_or(false)) {
                let standing = dependency.standing(self.workspace, &record.target, Some(old))?;
                found.push((dependency.name, old, standing));
            }
        }
        Ok(found)
    }

    /// The branch with `theirs`, and what git would write in the reflog, by which `cleanup` knows an unused branch.
    fn combine(&self, record: &Record, tip: Oid, theirs: Oid, below: Vec<Oid>) -> Result<(Combined, String)> {
        let (repo, target, branch) = (&self.workspace.repo, &record.target, &record.branch);
        let mut merger = TemporaryMerger::new(self.workspace, &self.request, target)?;
        Ok(match repo.merge_base(tip, theirs)? {
            None => bail!("its history is unrelated to {target}"),
            Some(base) if base == tip => (Combined::UpToDate, format!("merge {target}: Fast-forward")),
            Some(_) if self.options.rebase => {
                let (name, branch) = (record.name().to_string(), branch.clone());
                let entrant = Entrant {
                    name,
                    branch,
                    tip,
                    start: None,
                    owns_branch: false,
                    files: Vec::new(),
                    message: None,
                    reverts: None,
                    pulled: None,
                    worktree: None,
                    builds_on: below,
                    order: self.request.order,
                };
                (merger.combine(theirs, &entrant)?, format!("boop sync (finish): onto {theirs}"))
            }
            Some(_) => {
                let message = format!("Merge branch '{target}' into {branch}\n");
                merger.below = below;
                (merger.catch_up(tip, theirs, &message)?, format!("merge {target}: Merge made by boop sync"))
            }
        })
    }

    /// The start is how the remote's commits are told from the worktree's. One at its start counts as unused, though.
    fn start_after(&self, record: &Record, tip: Oid, head: Oid, theirs: Oid) -> Result<Oid> {
        let has_landed = head == theirs && tip != record.start;
        let is_local = self.workspace.repo.tip(&record.target)? == Some(theirs);
        Ok(if has_landed && is_local { record.start } else { theirs })
    }

    fn fix(&self, results: &mut [SyncResult]) -> Result<()> {
        let (repo, store) = (&self.workspace.repo, &self.workspace.store);
        let mut conflicts: Vec<_> = results.iter_mut().filter(|result| result.is_fixable).collect();
        let mut verdicts = Vec::new();
        for result in &conflicts {
            let record = store.get(&result.name)?;
            let verdict = Verdict::new(result.name.as_str(), &record.branch, &record.target, Outcome::Conflict);
            let (tip, reason) = (repo.tip(&record.branch)?, result.reason.clone().unwrap_or_default());
            verdicts.push(Verdict {
                tip,
                onto: result.onto,
                record: Some(record),
                ..verdict.because(LandCode::Conflict, reason)
            });
        }
        let fixed = hand_back::hand_back(self.workspace, &self.request, verdicts.iter_mut().collect())?;
        for (result, verdict) in conflicts.iter_mut().zip(verdicts) {
            let facts = (verdict.record, verdict.tip, repo.tip(&verdict.branch)?, verdict.onto);
            let ((Some(record), Some(before), Some(after), Some(theirs)), true) =
                (facts, fixed.contains(&verdict.name))
            else {
                result.reason = verdict.reason;
                continue;
            };
            let synced =
                Synced { name: result.name.clone(), branch: verdict.branch, before, after, start: record.start };
            store.update_entry(&self.request.entry, |entry| entry.syncs.push(synced))?;
            if repo.contains(after, theirs)? {
                store.update(&result.name, |record| record.start = theirs)?;
                (result.outcome, result.hint) = (SyncOutcome::Synced, None);
                result.reason =
                    Some(format!("its agent has resolved {}", text::list(std::mem::take(&mut result.files))));
            }
        }
        Ok(())
    }
}
