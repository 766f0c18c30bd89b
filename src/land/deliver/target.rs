//! The branch that a queue lands on: where a round starts from, and moving it here and on the remote.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::advance::{self, Advanced, MoveJournal};
use super::post_land;
use super::push::Publisher;
use crate::branch::base::{is_on_target, target_tip};
use crate::error::{Context, Result};
use crate::git::{Branch, Checkout, Oid};
use crate::land::candidate::Candidate;
use crate::land::evaluate::temporary_merge::Combiner;
use crate::store::Lock;
use crate::store::ledger::{EntryId, Landing, Move};
use crate::workspace::Workspace;
use crate::{notice, text};

/// Where a round starts.
pub(crate) struct RoundStart {
    pub(crate) local: Option<Oid>,
    /// With `--push`, the remote's branch.
    pub(crate) remote: Option<Oid>,
    pub(crate) commit: Oid,
}

pub(crate) struct Target<'a> {
    workspace: &'a Workspace,
    branch: &'a Branch,
    entry: &'a EntryId,
    /// Without a turn in the queue, moves are only pretended.
    turn: Option<&'a Lock>,
    publisher: Option<Publisher<'a>>,
    pretended: Option<Oid>,
}

impl<'a> Target<'a> {
    pub(crate) fn new(
        workspace: &'a Workspace,
        branch: &'a Branch,
        request: &'a crate::land::Request,
        turn: Option<&'a Lock>,
    ) -> Result<Target<'a>> {
        let publisher = request.push.then(|| Publisher::new(workspace, branch)).transpose()?;
        Ok(Target { workspace, branch, entry: &request.entry, turn, publisher, pretended: None })
    }

    pub(crate) fn base(&mut self, candidates: &[Candidate], combiner: &mut Combiner) -> Result<RoundStart> {
        let repo = &self.workspace.repo;
        let local = repo.tip(self.branch)?;
        if let Some(commit) = self.pretended {
            return Ok(RoundStart { local, remote: None, commit });
        }
        let remote = self.publisher.as_ref().map(Publisher::look).transpose()?.flatten();
        let commit = match &mut self.publisher {
            Some(publisher) => publisher.join(local, remote, combiner)?,
            None => local.map_or_else(|| target_tip(self.workspace, self.branch), |tip| Ok(Some(tip)))?,
        };
        let mut commit = commit.with_context(|| format!("there is no branch {}", self.branch))?;
        // What a worktree started from on the remote is not its work, so the target catches up with that first.
        let records = candidates.iter().filter_map(|candidate| candidate.submission.record.as_ref());
        for start in records.map(|record| record.start).collect::<IndexSet<_>>() {
            if start != commit
                && repo.has_commit(start)
                && repo.contains(start, commit)?
                && is_on_target(self.workspace, self.branch, start)?
            {
                commit = start;
            }
        }
        Ok(RoundStart { local, remote, commit })
    }

    /// The user's files that a move to `after` would overwrite, if there are any.
    pub(crate) fn obstacles(&self, base: &RoundStart, after: Oid) -> Result<Option<(Checkout, Vec<PathBuf>)>> {
        let Some((checkout, local)) = advance::checkout_of(self.workspace, self.branch)?.zip(base.local) else {
            return Ok(None);
        };
        let paths = self.workspace.repo.in_the_way(&checkout, local, after)?;
        Ok((!paths.is_empty()).then_some((checkout, paths)))
    }

    pub(crate) fn move_to(&mut self, base: &RoundStart, after: Oid, landings: &[Landing]) -> Result<Advanced> {
        let (workspace, branch) = (self.workspace, self.branch);
        let Some(turn) = self.turn else {
            self.pretended = Some(after);
            return Ok(Advanced::Done);
        };
        post_land::owe(workspace, landings)?;
        let pushed = self.publisher.is_some();
        let step = Move { target: branch.clone(), before: base.local, after, pushed, landings: landings.to_vec() };
        let journal = MoveJournal { entry: self.entry.clone(), step, is_undo: false };
        let Some(publisher) = &self.publisher else {
            let advanced = advance::advance(workspace, turn, &journal)?;
            if matches!(advanced, Advanced::Moved) {
                notice::progress(format!("{branch} moved meanwhile; merging again"));
            }
            return Ok(advanced);
        };
        if base.remote != Some(after) {
            // Such a note counts only on a branch that has its commit, and a kill may follow the push.
            workspace.store.note_landings(landings)?;
            if !publisher.push(after, base.remote)? {
                notice::progress(format!("another machine moved {branch} first; merging again"));
                return Ok(Advanced::Moved);
            }
            crate::crash::point("land-pushed");
            notice::progress(format!("pushed {branch} to {}", publisher.remote()));
        }
        // The remote has it, so it has landed, whatever keeps the local branch behind.
        let cause = match advance::advance(workspace, turn, &journal) {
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
            workspace.store.record_move(&journal.entry, &journal.step)?;
        }
        Ok(Advanced::Done)
    }
}
