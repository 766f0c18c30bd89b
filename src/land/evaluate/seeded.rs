//! Keeping the files that boop put in worktrees out of the history.
//!
//! A secret stays there even if a later commit removes it, so every commit counts.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use crate::branch::base::target_tip;
use crate::error::Result;
use crate::git::Oid;
use crate::land::candidate::{Admitted, Candidate};
use crate::land::next_steps;
use crate::land::report::{LandCode, Verdict};
use crate::land::request::LandRequest;
use crate::text::{self, quote};
use crate::workspace::Workspace;
use crate::worktree::managed_files;

/// The commits that add a seeded file, with those files.
pub(crate) struct Additions(HashMap<Oid, Vec<PathBuf>>);

impl Additions {
    pub(crate) fn among(workspace: &Workspace, commits: &[Oid]) -> Result<Additions> {
        let records = workspace.store.records()?;
        let seeded = managed_files::with_seeded(records.iter().map(|record| &record.worktree));
        let added = commits.iter().copied().zip(workspace.repo.added_by(commits, &seeded)?);
        Ok(Additions(added.filter(|(_, paths)| !paths.is_empty()).collect()))
    }

    /// If any of `commits` is one: the reason to refuse them, and all the seeded files that they add.
    pub(crate) fn objection(&self, commits: &[Oid]) -> Option<(String, Vec<PathBuf>)> {
        let (first, paths) = commits.iter().find_map(|commit| self.0.get_key_value(commit))?;
        let paths = text::list_paths(paths);
        let all: BTreeSet<_> = commits.iter().filter_map(|commit| self.0.get(commit)).flatten().cloned().collect();
        Some((format!("commit {} adds {paths}, which boop seeded", first.short()), Vec::from_iter(all)))
    }
}

pub(crate) fn refuse(workspace: &Workspace, request: &LandRequest, admitted: &mut [Admitted]) -> Result<()> {
    let new = admitted.iter().flatten().map(|candidate| new_commits(workspace, candidate));
    let new = new.collect::<Result<Vec<_>>>()?;
    let additions = Additions::among(workspace, &new.concat())?;
    for (entry, commits) in admitted.iter_mut().filter(|entry| entry.is_ok()).zip(new) {
        if let Ok(candidate) = entry
            && let Some((reason, files)) = additions.objection(&commits)
        {
            let next_steps = repair_steps(workspace, request, candidate, &files);
            *entry = Err(Box::new(Verdict {
                next_steps,
                ..candidate.submission.refused(LandCode::AddsSeededFile, reason).with_files(files)
            }));
        }
    }
    Ok(())
}

/// The start of a branch that boop made.
fn start_of(workspace: &Workspace, candidate: &Candidate) -> Option<Oid> {
    let record = candidate.submission.record.as_ref().filter(|record| record.owns_branch)?;
    Some(record.start).filter(|&start| workspace.repo.has_commit(start))
}

fn new_commits(workspace: &Workspace, candidate: &Candidate) -> Result<Vec<Oid>> {
    let target = target_tip(workspace, &candidate.submission.target)?;
    let hidden: Vec<_> = target.into_iter().chain(start_of(workspace, candidate)).collect();
    Ok(workspace.repo.graph(&[candidate.tip()], &hidden)?.reached_from(candidate.tip()))
}

fn repair_steps(workspace: &Workspace, request: &LandRequest, candidate: &Candidate, files: &[PathBuf]) -> Vec<String> {
    let (submission, tip, fork) = (&candidate.submission, candidate.tip(), candidate.fork);
    let words: Vec<_> = files.iter().map(|path| quote(path.display())).collect();
    let mut steps = next_steps::on_branch(workspace, &submission.branch, candidate.checkout.as_ref(), |git| {
        vec![
            "# make the branch one commit without it".to_owned(),
            format!("{git} reset --soft {}", fork.short()),
            format!("{git} rm -r --cached --ignore-unmatch --quiet -- {}", words.join(" ")),
            format!("{git} commit --allow-empty --reuse-message={}", tip.short()),
        ]
    });
    steps.push(next_steps::land_again(request, submission));
    steps
}
