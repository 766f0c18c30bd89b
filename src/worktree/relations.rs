//! How a worktree stands to others: those whose work it builds on, and its rivals at the same task.

use serde::{Deserialize, Serialize};

use crate::branch::{base, merged};
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::store::ledger::{Landing, reversal_among};
use crate::store::{Name, Record, RecordDir, Store, document};
use crate::workspace::Workspace;

/// `relations.json`, which only a worktree with any has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Relations {
    pub(crate) after: Vec<Dependency>,
    /// The commit with the work of all of `after`, once the worktree has been put on it. For a pull request that
    /// was checked out, where that begins.
    pub(crate) built_on: Option<Oid>,
    pub(crate) rivals: Option<Rivalry>,
}

impl document::Document for Relations {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// A worktree that `spawn --after` has named.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dependency {
    pub(crate) name: Name,
    /// Its name may be used again.
    pub(crate) id: String,
    pub(crate) branch: Branch,
    start: Oid,
    /// The commit of its own that was built on.
    pub(crate) tip: Option<Oid>,
}

/// The worktrees that one `spawn` has given the same task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rivalry {
    /// Their names without the numbers.
    pub(crate) name: Name,
    pub(crate) members: Vec<Name>,
    /// Where they began. What landed before that was the work of others with their names.
    pub(crate) start: Oid,
    /// The landing of another, in spite of which a person has brought this one back from the trash.
    pub(crate) kept_despite: Option<Oid>,
}

impl Relations {
    pub(crate) fn in_directory(record_dir: &RecordDir) -> Result<Relations> {
        Ok(document::read(&record_dir.relations())?.unwrap_or_default())
    }

    pub(crate) fn of(store: &Store, record: &Record) -> Result<Relations> {
        Relations::in_directory(&store.record_dir(record.name()))
    }

    pub(crate) fn save(&self, store: &Store, record: &Record) -> Result<()> {
        if *self == Relations::default() {
            Ok(())
        } else {
            document::write(&store.record_dir(record.name()).relations(), self)
        }
    }

    /// Whether its worker has to wait for others before it starts.
    pub(crate) fn must_wait(&self) -> bool {
        !self.after.is_empty() && self.built_on.is_none()
    }

    pub(crate) fn is_rival_of(&self, other: &Relations) -> bool {
        self.rivals.as_ref().zip(other.rivals.as_ref()).is_some_and(|(one, other)| one.members == other.members)
    }
}

/// What a target has of the work that another worktree builds on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Landed,
    /// It has landed with other commits, and may have dropped a part of those that were built on.
    Rewritten,
    Missing,
}

impl Dependency {
    pub(crate) fn on(record: &Record) -> Dependency {
        let (name, id) = (record.name().clone(), record.worktree.id.clone());
        Dependency { name, id, branch: record.branch.clone(), start: record.start, tip: None }
    }

    pub(crate) fn record(&self, store: &Store) -> Result<Option<Record>> {
        Ok(store.find(&self.name)?.filter(|record| record.worktree.id == self.id))
    }

    /// What `target` has of its work, as of `tip` if that is given.
    pub(crate) fn standing(&self, workspace: &Workspace, target: &Branch, tip: Option<Oid>) -> Result<Standing> {
        let repo = &workspace.repo;
        let (landed, reverted) =
            landings_since(workspace, target, self.start, |it| it.worktree.as_ref() == Some(&self.id))?;
        let has = |commit, other| repo.contains(commit, other).unwrap_or(false);
        let has_tip = |landing: &Landing| tip.is_none_or(|tip| has(landing.tip, tip));
        let is_merged = |tip| merged::find(workspace, target, &[tip]).map(|found| !found.is_empty());
        let has_nothing_left = || match repo.tip(&self.branch)? {
            Some(tip) => is_merged(tip),
            None => Ok(self.record(&workspace.store)?.is_none()),
        };
        Ok(match tip {
            _ if landed.iter().any(has_tip) => Standing::Landed,
            _ if reverted.iter().any(has_tip) => Standing::Missing,
            Some(tip) if is_merged(tip)? => Standing::Landed,
            // An earlier landing of the same worktree only lacks what it has done since.
            Some(tip) if landed.iter().any(|landing| !has(tip, landing.tip)) => Standing::Rewritten,
            // It has dropped that again, and has nothing left to land.
            Some(_) if !landed.is_empty() && has_nothing_left()? => Standing::Rewritten,
            _ => Standing::Missing,
        })
    }
}

impl Rivalry {
    pub(crate) fn has_member(&self, name: &str) -> bool {
        self.members.iter().any(|member| member.as_str() == name)
    }

    /// The member that has landed on `target`, if any has.
    pub(crate) fn winner(&self, workspace: &Workspace, target: &Branch) -> Result<Option<Landing>> {
        Ok(landings_since(workspace, target, self.start, |landing| self.has_member(&landing.name))?.0.pop())
    }
}

/// The landings that `target` has gained since `start`: those that stand, and those that were reverted.
pub(crate) fn landings_since(
    workspace: &Workspace,
    target: &Branch,
    start: Oid,
    is_wanted: impl Fn(&Landing) -> bool,
) -> Result<(Vec<Landing>, Vec<Landing>)> {
    let (repo, landings) = (&workspace.repo, workspace.store.all_landings()?);
    let Some(tip) = base::target_tip(workspace, target)? else { return Ok(Default::default()) };
    let gained = repo.graph(&[tip], &Vec::from_iter(Some(start).filter(|start| repo.has_commit(*start))))?;
    let gained: Vec<_> =
        landings.into_iter().map(|(_, landing)| landing).filter(|it| gained.contains(it.commit)).collect();
    let (reversals, others): (Vec<_>, Vec<_>) = gained.iter().partition(|landing| landing.reverts.is_some());
    let wanted = others.into_iter().filter(|landing| is_wanted(landing)).cloned();
    Ok(wanted.partition(|landing| reversal_among(&reversals, landing.commit).is_none()))
}

/// The other worktrees that are still there with the same task.
pub(crate) fn rivals_of(store: &Store, record: &Record) -> Result<Vec<Record>> {
    let (own, mut rivals) = (Relations::of(store, record)?, Vec::new());
    for name in own.rivals.iter().flat_map(|rivalry| &rivalry.members).filter(|name| *name != record.name()) {
        if let Some(other) = store.find(name)?
            && own.is_rival_of(&Relations::of(store, &other)?)
        {
            rivals.push(other);
        }
    }
    Ok(rivals)
}

/// For a worktree that comes back from the trash, so that the next `cleanup` does not take it as a loser again.
pub(crate) fn keep_despite_rival(workspace: &Workspace, record_dir: &RecordDir, target: &Branch) -> Result<()> {
    let mut relations = Relations::in_directory(record_dir)?;
    let Some(rivalry) = &mut relations.rivals else { return Ok(()) };
    rivalry.kept_despite = rivalry.winner(workspace, target)?.map(|landing| landing.commit);
    document::write(&record_dir.relations(), &relations)
}
