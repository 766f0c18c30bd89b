//! The two commits between which a worktree's work lies, for `diff`.

use crate::branch::{base, resolve};
use crate::error::{Context, Result};
use crate::git::{Branch, Oid, ScratchStore};
use crate::store::Record;
use crate::store::ledger::Landing;
use crate::trash::removed::{self, Removed};
use crate::workspace::Workspace;
use crate::worktree::leftovers::Leftovers;
use crate::worktree::own_work;
use crate::worktree::relations::Relations;
use crate::worktree::{checkpoints, ownership, renames};

/// One piece of work. `to` may exist only in the scratch store.
pub(crate) struct Span {
    pub(crate) name: String,
    pub(crate) from: Oid,
    pub(crate) to: Oid,
    pub(crate) has_landed: bool,
}

/// Finds spans, with uncommitted work in `scratch`.
pub(crate) struct Spans<'a> {
    workspace: &'a Workspace,
    scratch: &'a ScratchStore<'a>,
    landings: Vec<(Branch, Landing)>,
}

impl<'a> Spans<'a> {
    pub(crate) fn new(workspace: &'a Workspace, scratch: &'a ScratchStore<'a>) -> Result<Spans<'a>> {
        Ok(Spans { workspace, scratch, landings: workspace.store.all_landings()? })
    }

    /// Of a worktree, of one in the trash, of a landing, or of a branch.
    pub(crate) fn named(&self, word: &str) -> Result<Option<Span>> {
        let (workspace, repo) = (self.workspace, &self.workspace.repo);
        if let Some(record) = resolve::find_worktree(workspace, word)? {
            return self.of_worktree(record).map(Some);
        }
        if let Some(gone) = removed::list(workspace, |it, _| removed::is_named(workspace, word, it))?.pop() {
            return self.of_removed(&gone).map(Some);
        }
        let word = &resolve::respelled(workspace, word)?;
        if let Some(resolve::Named::Branch(branch, tip)) =
            resolve::worktree_or_branch(&[], word, |branch| repo.tip(branch))?
        {
            let target = base::default_target(workspace)?;
            let base = base::target_tip(workspace, &target)?.map(|target| repo.merge_base(target, tip)).transpose()?;
            let base = base.flatten().with_context(|| format!("{branch} has nothing in common with {target}"))?;
            return self.settle(branch.to_string(), &branch, (base, tip, tip)).map(Some);
        }
        self.last_landing(|it| it.name == *word || resolve::names_branch(word, &it.branch)).map(|it| it.map(landed))
    }

    pub(crate) fn of_worktree(&self, record: Record) -> Result<Span> {
        let (repo, store) = (&self.workspace.repo, &self.workspace.store);
        let record = renames::follow(repo, store, record)?;
        let checkout =
            self.workspace.reporter.warn_on_error(ownership::verify(repo, &record.worktree).map_err(Into::into));
        let head = checkout.as_ref().map(|checkout| repo.head_commit(checkout)).transpose()?.flatten();
        let tip =
            head.or(repo.tip(&record.branch)?).with_context(|| format!("the branch of {} is gone", record.name()))?;
        let latest = match &checkout {
            Some(checkout) => Leftovers::find(repo, checkout, Some(&record))?.into_commit(self.scratch, tip)?,
            None => tip,
        };
        self.of_record(&record, &Relations::of(store, &record)?, tip, latest)
    }

    fn of_removed(&self, Removed { removal, record, record_dir, .. }: &Removed) -> Result<Span> {
        let tip = removal.branch.as_ref().map_or(record.start, |branch| branch.tip);
        // A removal saves one for what is uncommitted.
        let last = checkpoints::list(record_dir, &self.workspace.reporter)?.pop();
        let latest = match last.filter(|last| removal.holds_work && last.work.head == tip) {
            Some(last) => self.scratch.unpack(&last.id.pack(&record_dir.checkpoints())).map(|()| last.work.snapshot)?,
            None => tip,
        };
        self.of_record(record, &Relations::in_directory(record_dir)?, tip, latest)
    }

    fn of_record(&self, record: &Record, relations: &Relations, tip: Oid, latest: Oid) -> Result<Span> {
        let base = own_work::origin(self.workspace, record, relations, tip)?.base;
        let span = self.settle(record.name().to_string(), &record.branch, (base, tip, latest))?;
        let is_merged_by_hand = span.from == span.to && self.workspace.repo.has_commit(record.start);
        Ok(if is_merged_by_hand && tip != record.start {
            Span { from: record.start, has_landed: true, ..span }
        } else {
            span
        })
    }

    /// What has landed is shown only when there is nothing more.
    fn settle(&self, name: String, branch: &Branch, (base, tip, latest): (Oid, Oid, Oid)) -> Result<Span> {
        let contains = |commit, other| self.workspace.repo.contains(commit, other).unwrap_or(false);
        let from = match self.last_landing(|landing| landing.branch == *branch && contains(tip, landing.tip))? {
            Some(landing) if latest == landing.tip || latest == base => return Ok(Span { name, ..landed(landing) }),
            // A squash leaves the merge base where it was.
            Some(landing) if contains(landing.tip, base) => landing.tip,
            _ => base,
        };
        Ok(Span { name, from, to: latest, has_landed: false })
    }

    /// Of those that their targets still have.
    fn last_landing(&self, is_wanted: impl Fn(&Landing) -> bool) -> Result<Option<&Landing>> {
        let (repo, mut last) = (&self.workspace.repo, None::<&Landing>);
        for (target, landing) in self.landings.iter().filter(|(_, it)| it.reverts.is_none() && is_wanted(it)) {
            let has = |tip| repo.has_commit(landing.commit) && repo.contains(tip, landing.commit).unwrap_or(false);
            if base::target_tip(self.workspace, target)?.is_some_and(has) && last.is_none_or(|last| !has(last.commit)) {
                last = Some(landing);
            }
        }
        Ok(last)
    }
}

fn landed(landing: &Landing) -> Span {
    Span { name: landing.name.clone(), from: landing.onto, to: landing.commit, has_landed: true }
}
