//! `status`: workers, changes and coming conflicts. Looking takes no lock of git's, and writes no object.

mod attention;
mod clashes;
mod forecast;
mod listening;
mod row;
pub(crate) mod together;

pub(crate) use attention::{Attention, WorkOutcome};
use row::RemoteSide;
pub(crate) use row::{Breakage, Row};
use std::collections::HashMap;

use indexmap::IndexMap;
use rayon::prelude::*;

use crate::branch::merged;
use crate::error::{Context, Result};
use crate::git::Oid;
use crate::git::{Branch, Changes, Checkout, LineCounts, ScratchStore};
use crate::land::LandOptions;
use crate::land::LastVerdict;
use crate::land::Outcome;
use crate::store::{CreationStage, Name, Record, State};
use crate::worker::{self, inbox, output};
use crate::workspace::Workspace;
use crate::worktree::own_work::{self, Origin};
use crate::worktree::ownership;
use crate::worktree::relations::Relations;
use crate::worktree::secrets::Secrets;
use jiff::Timestamp;
use row::Work;

type Look = fn(&Checkout) -> Result<Changes>;

/// The rows for `names`, or for all. Conflicts with the other worktrees are found either way.
///
/// With `check`, all unfinished work is checked together first.
pub(crate) fn survey(workspace: &Workspace, names: &[Name], check: Option<&LandOptions>) -> Result<Vec<Row>> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    store.select(names)?;
    let records = worker::observe_all(workspace, &[])?;
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let scratch_store = if check.is_some() { ScratchStore::lasting(repo) } else { ScratchStore::new(repo) };
    // Twice the cores, so that none idles while a git process starts or ends.
    let threads = std::thread::available_parallelism().map_or(1, usize::from) * 2;
    let look: Look = if records.len() >= threads { Checkout::changes_on_one_core } else { Checkout::changes };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.min(records.len())).build()?;
    let ports: Vec<_> = records.iter().flat_map(|record| record.worktree.ports.values().copied()).collect();
    let listening = std::thread::spawn(|| listening::among(ports.into_iter()));
    let rows = records.into_par_iter().with_max_len(1).map(|record| row(workspace, &scratch_store, look, record));
    let mut rows: Vec<_> = pool.install(|| rows.collect());
    // Only a warning: this may need a temporary directory, and `status` must work on a full disk.
    workspace.reporter.warn_once_on_error(mark_merged(workspace, &mut rows).context("cannot tell what is merged"));

    let (lines, conflicts) = {
        let spans: Vec<_> =
            rows.iter().filter_map(|row| row.work.as_ref()).map(|work| (work.base, work.latest)).collect();
        rayon::join(|| scratch_store.lines(&spans), || forecast::conflicts(workspace, &scratch_store, &rows))
    };
    for (work, lines) in rows.iter_mut().filter_map(|row| row.work.as_mut()).zip(lines?) {
        work.lines = lines;
    }
    for (index, other, files) in
        workspace.reporter.warn_once_on_error(conflicts.context("cannot forecast conflicts")).unwrap_or_default()
    {
        rows[index].conflicts.insert(other, files);
    }
    if let Some(options) = check {
        together::check(workspace, options, &rows)?;
    }
    workspace.reporter.warn_once_on_error(together::recall(store, &mut rows));
    let listening = listening.join().unwrap_or_default();
    for row in &mut rows {
        row.listening = row.record.worktree.ports.values().copied().filter(|port| listening.contains(port)).collect();
        let Some(work) = &row.work else { continue };
        // An `undo` may have taken its landing back.
        let holds = |verdict: &LastVerdict| (verdict.outcome == Outcome::Landed) == work.merged;
        row.verdict = LastVerdict::of(store, &row.record, work.tip).filter(holds);
    }
    rows.retain(|row| names.is_empty() || names.contains(row.record.name()));
    Ok(rows)
}

fn row(workspace: &Workspace, scratch_store: &ScratchStore, look: Look, record: Record) -> Row {
    let mut problem = ownership::verify_on_branch(&workspace.repo, &record).err().map(|error| error.to_string());
    let relations = workspace.reporter.warn_once_on_error(Relations::of(&workspace.store, &record)).unwrap_or_default();
    let work = (record.stage == CreationStage::Made)
        .then(|| work(workspace, scratch_store, look, &record, &relations))
        .transpose();
    let work = work.map_err(|error| problem = problem.take().or(Some(format!("{error:#}")))).unwrap_or_default();
    let record = output::with_unread(&workspace.store, record);
    Row {
        problem,
        relations,
        listening: Vec::new(),
        unread_messages: inbox::waiting(&workspace.store.record_dir(record.name()), &workspace.reporter)
            .map_or(0, |all| all.len()),
        work,
        conflicts: IndexMap::new(),
        verdict: None,
        breaks: Vec::new(),
        silent_since: silent_since(workspace, &record),
        last_activity: output::last_activity(&workspace.store, record.name(), || {
            Secrets::of(workspace, &record.worktree)
        }),
        record,
    }
}

/// When a worker that is at work last printed something, or else began.
fn silent_since(workspace: &Workspace, record: &Record) -> Option<Timestamp> {
    let printed = || workspace.store.record_dir(record.name()).log().metadata().ok()?.modified().ok()?.try_into().ok();
    matches!(record.worker.state, State::Planning | State::Running).then(|| printed().max(record.worker.started))?
}

fn work(
    workspace: &Workspace,
    scratch_store: &ScratchStore,
    look: Look,
    record: &Record,
    relations: &Relations,
) -> Result<Work> {
    let repo = &workspace.repo;
    let checkout = ownership::verify(repo, &record.worktree).ok();
    let head = checkout.as_ref().map(|checkout| repo.head_commit(checkout)).transpose()?.flatten();
    let tip = head.or(repo.tip(&record.branch)?).context("its branch is gone")?;
    let Origin { target, base } = own_work::origin(workspace, record, relations, tip)?;
    let changes = checkout.as_ref().map(look).transpose()?;
    // An agent may delete a file at any moment; then only its commits count this time.
    let snapshot = checkout
        .zip(changes.as_ref().filter(|changes| !changes.is_clean()))
        .and_then(|(checkout, changes)| scratch_store.snapshot(&checkout, tip, changes).ok());
    let (latest, tree) = snapshot.unwrap_or((tip, repo.commit(tip)?.tree));
    Ok(Work {
        ahead: repo
            .graph(
                &[tip],
                &Vec::from_iter([target].into_iter().chain(relations.built_on.filter(|it| repo.has_commit(*it)))),
            )?
            .commits()
            .count(),
        behind: repo.commits_between(tip, target)?.len(),
        uncommitted: changes.map(|changes| changes.uncommitted().count()),
        merged: false,
        lines: LineCounts::default(),
        target,
        base,
        tip,
        latest,
        tree,
        remote: remote_side(workspace, &record.target, target, tip)?,
    })
}

fn mark_merged(workspace: &Workspace, rows: &mut [Row]) -> Result<()> {
    let mut by_target: HashMap<&Branch, Vec<&mut Work>> = HashMap::new();
    for Row { record, work, .. } in rows {
        by_target.entry(&record.target).or_default().extend(work.as_mut().filter(|work| work.tip != record.start));
    }
    for (target, works) in by_target {
        let reasons = merged::find(workspace, target, &works.iter().map(|work| work.tip).collect::<Vec<_>>())?;
        for work in works {
            work.merged = reasons.contains_key(&work.tip);
        }
    }
    Ok(())
}

fn remote_side(workspace: &Workspace, target: &Branch, local: Oid, tip: Oid) -> Result<Option<RemoteSide>> {
    let repo = &workspace.repo;
    let Some(remote) = workspace.remote()? else { return Ok(None) };
    match repo.read_ref(&remote.tracking_ref(target))? {
        Some(theirs) if !repo.contains(local, theirs)? => Ok(repo.merge_base(theirs, tip)?.map(|base| RemoteSide {
            name: format!("{remote}/{target}"),
            base,
            tip: theirs,
        })),
        _ => Ok(None),
    }
}
