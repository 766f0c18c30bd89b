//! The branch that a queue lands on: where a round starts from, and moving it here and on the remote.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::advance::{self, Advanced, Journal};
use super::candidate::Candidate;
use super::combine::Combiner;
use super::publish::Publisher;
use crate::error::{Context, Result};
use crate::git::{Branch, Checkout, Oid};
use crate::project::Project;
use crate::store::Lock;
use crate::store::ledger::{EntryId, Landing, Move};
use crate::worktree::base::{is_on_target, target_tip};
use crate::{notice, text};

/// Where a round starts.
pub(super) struct Base {
    pub(super) local: Option<Oid>,
    /// With `--push`, the remote's branch.
    pub(super) remote: Option<Oid>,
    pub(super) commit: Oid,
}

pub(super) struct Target<'a> {
    project: &'a Project,
    branch: &'a Branch,
    entry: &'a EntryId,
    /// Without a turn in the queue, moves are only pretended.
    turn: Option<&'a Lock>,
    publisher: Option<Publisher<'a>>,
    pretended: Option<Oid>,
}

impl<'a> Target<'a> {
    pub(super) fn new(
        project: &'a Project,
        branch: &'a Branch,
        request: &'a super::Request,
        turn: Option<&'a Lock>,
    ) -> Result<Target<'a>> {
        let publisher = request.push.then(|| Publisher::new(project, branch)).transpose()?;
        Ok(Target { project, branch, entry: &request.entry, turn, publisher, pretended: None })
    }

    pub(super) fn base(&mut self, candidates: &[Candidate], combiner: &mut Combiner) -> Result<Base> {
        let repo = &self.project.repo;
        let local = repo.tip(self.branch)?;
        if let Some(commit) = self.pretended {
            return Ok(Base { local, remote: None, commit });
        }
        let remote = self.publisher.as_ref().map(Publisher::look).transpose()?.flatten();
        let commit = match &mut self.publisher {
            Some(publisher) => publisher.join(local, remote, combiner)?,
            None => local.map_or_else(|| target_tip(self.project, self.branch), |tip| Ok(Some(tip)))?,
        };
        let mut commit = commit.with_context(|| format!("there is no branch {}", self.branch))?;
        // What a worktree started from on the remote is not its work, so the target catches up with that first.
        let records = candidates.iter().filter_map(|candidate| candidate.subject.record.as_ref());
        for start in records.map(|record| record.start).collect::<IndexSet<_>>() {
            if start != commit
                && repo.has_commit(start)
                && repo.contains(start, commit)?
                && is_on_target(self.project, self.branch, start)?
            {
                commit = start;
            }
        }
        Ok(Base { local, remote, commit })
    }

    /// The user's files that a move to `after` would overwrite, if there are any.
    pub(super) fn obstacles(&self, base: &Base, after: Oid) -> Result<Option<(Checkout, Vec<PathBuf>)>> {
        let Some((checkout, local)) = advance::checkout_of(self.project, self.branch)?.zip(base.local) else {
            return Ok(None);
        };
        let paths = self.project.repo.in_the_way(&checkout, local, after)?;
        Ok((!paths.is_empty()).then_some((checkout, paths)))
    }

    pub(super) fn move_to(&mut self, base: &Base, after: Oid, landings: &[Landing]) -> Result<Advanced> {
        let (project, branch) = (self.project, self.branch);
        let Some(turn) = self.turn else {
            self.pretended = Some(after);
            return Ok(Advanced::Done);
        };
        super::post_land::owe(project, landings)?;
        let pushed = self.publisher.is_some();
        let step = Move { target: branch.clone(), before: base.local, after, pushed, landings: landings.to_vec() };
        let journal = Journal { entry: self.entry.clone(), step, is_undo: false };
        let Some(publisher) = &self.publisher else {
            let advanced = advance::advance(project, turn, &journal)?;
            if matches!(advanced, Advanced::Moved) {
                notice::progress(format!("{branch} moved meanwhile; merging again"));
            }
            return Ok(advanced);
        };
        if base.remote != Some(after) {
            // Such a note counts only on a branch that has its commit, and a kill may follow the push.
            project.store.note_landings(landings)?;
            if !publisher.push(after, base.remote)? {
                notice::progress(format!("another machine moved {branch} first; merging again"));
                return Ok(Advanced::Moved);
            }
            crate::crash::point("land-pushed");
            notice::progress(format!("pushed {branch} to {}", publisher.remote()));
        }
        // The remote has it, so it has landed, whatever keeps the local branch behind.
        let cause = match advance::advance(project, turn, &journal) {
            Ok(Advanced::Done) => return Ok(Advanced::Done),
            Ok(Advanced::Moved) => "it has new commits".to_owned(),
            Ok(Advanced::InTheWay(_, paths)) => {
                format!("your files are in the way: {}", text::list(paths.iter().map(|path| path.display())))
            }
            Err(error) => format!("{error:#}"),
        };
        notice::warn(format!(
            "{}/{branch} is at {}, but the local {branch} could not follow ({cause}); pull it when you are ready",
            publisher.remote(),
            after.short()
        ));
        if !landings.is_empty() {
            project.store.record_move(&journal.entry, &journal.step)?;
        }
        Ok(Advanced::Done)
    }
}
