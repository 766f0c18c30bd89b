//! The rows of all worktrees. A survey that is kept finds out again only what may have changed.

use std::collections::HashMap;

use rayon::prelude::*;

use super::forecast::Forecast;
use super::look::Scan;
use super::memo::Memo;
use super::row::{Row, Work};
use super::{listening, together};
use crate::branch::merged;
use crate::error::{Context, Result};
use crate::git::{Branch, LineCounts, Oid, Repo, ScratchStore};
use crate::land::{LandOptions, LandTerms, LastVerdict, Outcome};
use crate::store::Name;
use crate::worker;
use crate::workspace::Workspace;

/// The rows for `names`, or for all. Conflicts with the other worktrees are found either way.
///
/// With `check`, all unfinished work is checked together first.
pub(crate) fn survey(workspace: &Workspace, names: &[Name], check: Option<&LandOptions>) -> Result<Vec<Row>> {
    let repo = &workspace.repo;
    workspace.store.select(names)?;
    let records = worker::observe_all(workspace, &[])?;
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let ports: Vec<_> = records.iter().flat_map(|record| record.worktree.ports.values().copied()).collect();
    let listening = std::thread::spawn(|| listening::among(ports.into_iter()));
    let scratch_store = if check.is_some() { ScratchStore::lasting(repo) } else { ScratchStore::new(repo) };
    let mut survey = Survey::new(workspace, scratch_store)?;
    survey.rows =
        survey.pool.install(|| records.into_par_iter().map(|record| Row::of_worker(workspace, record)).collect());
    survey.look_at_work(|_| Some(true));
    survey.compare()?;
    if let Some(options) = check {
        together::check(workspace, options, &survey.rows)?;
    }
    survey.recall_verdicts();
    let listening = listening.join().unwrap_or_default();
    survey.note_listening(|port| listening.contains(port));
    survey.rows.retain(|row| names.is_empty() || names.contains(row.record.name()));
    Ok(survey.rows)
}

/// A worktree's, its target's and the remote's.
type Tips = (Oid, Oid, Option<Oid>);

/// The rows, and what they were made from.
pub(super) struct Survey<'a> {
    pub(super) rows: Vec<Row>,
    workspace: &'a Workspace,
    scratch_store: ScratchStore<'a>,
    pool: rayon::ThreadPool,
    lines: Memo<(Oid, Oid), LineCounts>,
    merged: HashMap<Branch, Memo<Tips, bool>>,
    forecast: Forecast,
}

impl<'a> Survey<'a> {
    pub(super) fn new(workspace: &'a Workspace, scratch_store: ScratchStore<'a>) -> Result<Survey<'a>> {
        // Twice the cores, so that none idles while a git process starts or ends.
        let threads = std::thread::available_parallelism().map_or(1, usize::from) * 2;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let (lines, merged, forecast) = Default::default();
        Ok(Survey { rows: Vec::new(), workspace, scratch_store, pool, lines, merged, forecast })
    }

    /// `is_due` gives `None` for a row to leave alone, and otherwise whether its files may have changed.
    pub(super) fn look_at_work(&mut self, is_due: impl Fn(&Row) -> Option<bool>) {
        let due: Vec<_> = self.rows.iter_mut().filter_map(|row| Some((is_due(row)?, row))).collect();
        let are_many =
            due.iter().filter(|(may_have_changed, _)| *may_have_changed).count() >= self.pool.current_num_threads();
        let scan: Scan = if are_many { Repo::changes_on_one_core } else { Repo::changes_in };
        let (workspace, scratch_store) = (self.workspace, &self.scratch_store);
        let look = |(may_have_changed, row): (bool, &mut Row)| {
            row.look_at_work(workspace, scratch_store, scan, may_have_changed)
        };
        self.pool.install(|| due.into_par_iter().with_max_len(1).for_each(look));
    }

    /// Finds what is merged, the lines and the conflicts.
    pub(super) fn compare(&mut self) -> Result<()> {
        let (workspace, reporter) = (self.workspace, &self.workspace.reporter);
        // Only a warning: this may need a temporary directory, and `status` must work on a full disk.
        reporter.warn_once_on_error(self.mark_merged().context("cannot tell what is merged"));
        let Survey { rows, scratch_store, lines, forecast, pool, .. } = self;
        let spans: Vec<_> =
            rows.iter().filter_map(|row| row.work.as_ref()).map(|work| (work.base, work.latest)).collect();
        let (lines, conflicts) = pool.join(
            || lines.answer(&spans, |new| scratch_store.lines(new)),
            || forecast.conflicts(workspace, scratch_store, rows),
        );
        for (work, lines) in rows.iter_mut().filter_map(|row| row.work.as_mut()).zip(lines?) {
            work.lines = lines;
        }
        rows.iter_mut().for_each(|row| row.conflicts.clear());
        for (index, other, files) in
            reporter.warn_once_on_error(conflicts.context("cannot forecast conflicts")).unwrap_or_default()
        {
            rows[index].conflicts.insert(other, files);
        }
        Ok(())
    }

    fn mark_merged(&mut self) -> Result<()> {
        let mut by_target: HashMap<&Branch, Vec<&mut Work>> = HashMap::new();
        for Row { record, work, .. } in &mut self.rows {
            by_target.entry(&record.target).or_default().extend(work.as_mut().filter(|work| work.tip != record.start));
        }
        for (target, works) in by_target {
            let questions: Vec<_> =
                works.iter().map(|work| (work.tip, work.target, work.remote.as_ref().map(|it| it.tip))).collect();
            let answers = self.merged.entry(target.clone()).or_default().answer(&questions, |new| {
                let tips: Vec<_> = new.iter().map(|(tip, ..)| *tip).collect();
                let reasons = merged::find(self.workspace, target, &tips)?;
                Ok(tips.iter().map(|tip| reasons.contains_key(tip)).collect())
            })?;
            works.into_iter().zip(answers).for_each(|(work, is_merged)| work.merged = is_merged);
        }
        Ok(())
    }

    /// What the queue, the forge and `status --check` have last said, as far as that still holds.
    pub(super) fn recall_verdicts(&mut self) {
        let store = &self.workspace.store;
        for row in &mut self.rows {
            row.pull_request = store.pull_request_of(&row.record.branch);
            if let Some((work, pull)) = row.work.as_mut().zip(row.pull_request.as_ref()) {
                work.merged |= pull.is_merged_at(work.tip);
            }
            // An `undo` may have taken its landing back.
            let holds = |work: &Work, verdict: &LastVerdict| (verdict.outcome == Outcome::Landed) == work.merged;
            row.verdict = row
                .work
                .as_ref()
                .and_then(|work| LastVerdict::of(store, &row.record, work.tip).filter(|it| holds(work, it)));
            row.stored_terms = LandTerms::of(store, row.record.name());
            row.breaks.clear();
        }
        self.workspace.reporter.warn_once_on_error(together::recall(store, &mut self.rows));
    }

    /// Whether that has changed anything.
    pub(super) fn note_listening(&mut self, is_listening: impl Fn(&u16) -> bool) -> bool {
        let mut has_changed = false;
        for row in &mut self.rows {
            let listening: Vec<_> = row.record.worktree.ports.values().copied().filter(&is_listening).collect();
            has_changed |= std::mem::replace(&mut row.listening, listening) != row.listening;
        }
        has_changed
    }
}
