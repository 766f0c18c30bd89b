//! Which files the other unfinished work for the same target changes.

use std::collections::HashSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::span::Spans;
use crate::error::Result;
use crate::git::ScratchStore;
use crate::store::{CreatedBy, CreationStage, Name, Record, State};
use crate::text::ShownPath;
use crate::worker;
use crate::workspace::Workspace;
use crate::worktree::{leftovers, relations};

const SHOWN_FILES: usize = 40;

/// Another worktree.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Peer {
    name: Name,
    state: State,
    /// The first line of its task.
    title: Option<String>,
    /// The first of the files that you both change.
    overlap: Vec<ShownPath>,
    /// The first of the files that it changes, committed or not.
    files: Vec<ShownPath>,
    file_count: usize,
}

/// Those that overlap with `own` come first. Its rivals are left out, as they are to work apart.
pub(crate) fn of(workspace: &Workspace, own: &Record) -> Result<Vec<Peer>> {
    let scratch = ScratchStore::new(&workspace.repo);
    let spans = Spans::new(workspace, &scratch)?;
    let files_of = |record: &Record| -> Result<Vec<PathBuf>> {
        let span = spans.of_worktree(record.clone())?;
        let changes = if span.has_landed { Vec::new() } else { scratch.changes(&[(span.from, span.to)])?.concat() };
        Ok(changes.into_iter().map(|change| change.path).collect())
    };
    let (mine, rivals) = (HashSet::<_>::from_iter(files_of(own)?), relations::rivals_of(&workspace.store, own)?);
    let is_peer = |other: &Record| {
        (other.target == own.target && other.stage == CreationStage::Made && other.mode != CreatedBy::Design)
            && rivals.iter().chain([own]).all(|it| it.name() != other.name())
    };
    let mut peers = Vec::new();
    for other in worker::observe_all(workspace, &[])?.into_iter().filter(is_peer) {
        workspace.cancel.check()?;
        // It may be landed and removed just now.
        let files = files_of(&other).unwrap_or_default();
        if !files.is_empty() || other.worker.state.is_live() {
            let shown = |is_wanted: &dyn Fn(&&PathBuf) -> bool| {
                files.iter().filter(is_wanted).take(SHOWN_FILES).cloned().map(ShownPath).collect()
            };
            peers.push(Peer {
                title: leftovers::task_of(&workspace.store, &other).and_then(|task| leftovers::title_of(&task)),
                overlap: shown(&|file| mine.contains(*file)),
                files: shown(&|_| true),
                file_count: files.len(),
                state: other.worker.state,
                name: other.worktree.name,
            });
        }
    }
    peers.sort_by_key(|peer| peer.overlap.is_empty());
    Ok(peers)
}
