//! `report`: what needs a person, what has landed, and what it all cost.

use std::collections::HashSet;

use indexmap::IndexMap;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::attempts::{self, Attempt};
use crate::branch::base;
use crate::error::Result;
use crate::git::{Branch, LineCounts, Oid, ScratchStore};
use crate::land::queue_history::{self, QueueEvent};
use crate::status::{self, Row, WorkOutcome};
use crate::store::ledger::{Landing, reversal_among};
use crate::store::timeline::TimelineEntry;
use crate::store::{CreatedBy, PullRequest, PullState, Record, State};
use crate::text::{ShownPath, quote};
use crate::trash::removed;
use crate::workspace::Workspace;
use crate::worktree::relations::Standing;
use crate::worktree::{leftovers, ownership};

/// What has happened, and what it cost.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Report {
    #[schemars(with = "String")]
    pub(crate) since: Timestamp,
    /// Those that need a person come first.
    pub(crate) items: Vec<Item>,
    /// In US dollars, of all items.
    pub(crate) cost: Option<f64>,
    pub(crate) seconds: Option<i64>,
    /// The changes to folders of tasks, and the notes, oldest first.
    pub(crate) timeline: Vec<TimelineEntry>,
}

impl Report {
    pub(crate) fn new(since: Timestamp, mut items: Vec<Item>) -> Report {
        items.sort_by_key(|item| !item.needs_attention);
        let cost = items.iter().filter_map(|item| item.cost).reduce(|sum, cost| sum + cost);
        let seconds = items.iter().filter_map(|item| item.seconds).reduce(|sum, seconds| sum + seconds);
        Report { since, items, cost, seconds, timeline: Vec::new() }
    }
}

/// One task, or one branch that has landed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Item {
    pub(crate) name: String,
    pub(crate) outcome: WorkOutcome,
    pub(crate) needs_attention: bool,
    pub(crate) reason: Option<String>,
    /// The target's commit that has its work.
    pub(crate) commit: Option<Oid>,
    pub(crate) pull_request: Option<PullRequest>,
    pub(crate) lines: Option<LineCounts>,
    /// In US dollars, over all attempts.
    pub(crate) cost: Option<f64>,
    pub(crate) tokens: Option<u64>,
    pub(crate) seconds: Option<i64>,
    /// The worktrees that it has had, as far as the trash still has them.
    pub(crate) attempts: usize,
    /// How often its agent was asked for a fix.
    pub(crate) fixes: usize,
    /// The output of each check that failed, and then passed on the same commit.
    pub(crate) flaky: Vec<ShownPath>,
    /// Its agent's last words.
    pub(crate) summary: Option<String>,
    pub(crate) next_steps: Vec<String>,
}

impl Item {
    pub(crate) fn new(name: String, outcome: WorkOutcome) -> Item {
        let (flaky, next_steps) = (Vec::new(), Vec::new());
        let (reason, commit, lines, cost, tokens, seconds, summary) = (None, None, None, None, None, None, None);
        Item {
            name,
            outcome,
            needs_attention: false,
            reason,
            commit,
            pull_request: None,
            lines,
            cost,
            tokens,
            seconds,
            attempts: 0,
            fixes: 0,
            flaky,
            summary,
            next_steps,
        }
    }

    /// Oldest first. The last one's totals cover the others.
    fn of_attempts(all: &[Attempt], Attempt { record, .. }: &Attempt, outcome: WorkOutcome) -> Item {
        let (worker, name) = (&record.worker, record.name().to_string());
        let events: Vec<_> = all.iter().flat_map(|attempt| queue_history::read(&attempt.record_dir)).collect();
        let fixes = events.iter().filter(|event| matches!(event, QueueEvent::Fix)).count();
        let flakes = events.into_iter().filter_map(QueueEvent::verdict).filter(|verdict| verdict.flaky);
        Item {
            cost: worker.total_cost(),
            tokens: all.iter().filter_map(|attempt| attempt.record.worker.usage().tokens).reduce(u64::saturating_add),
            seconds: worker.total_seconds(),
            attempts: all.len(),
            fixes,
            flaky: flakes.filter_map(|verdict| Some(verdict.check?.log)).collect(),
            summary: worker.last_words.clone(),
            ..Item::new(name, outcome)
        }
    }
}

/// All worktrees that are there, and what has landed or was removed `since`.
pub(crate) fn items(workspace: &Workspace, since: Timestamp) -> Result<Vec<Item>> {
    let rows = status::survey(workspace, &[], None)?;
    let gone = removed::list(workspace, |_, time| time >= since)?;
    let with_work: HashSet<_> =
        gone.iter().filter(|it| it.removal.holds_work).map(|it| it.record.worktree.id.clone()).collect();
    let unused: HashSet<_> = (gone.iter())
        .filter(|it| it.removal.branch.as_ref().is_none_or(|branch| branch.tip == it.record.start))
        .map(|it| it.record.worktree.id.clone())
        .collect();
    let here = rows.iter().map(|row| Attempt {
        record: row.record.clone(),
        record_dir: workspace.store.record_dir(row.record.name()),
        is_removed: false,
    });
    let mut tasks: IndexMap<_, Vec<Attempt>> = IndexMap::new();
    for attempt in gone.into_iter().map(Attempt::from).chain(here) {
        tasks.entry(task_key(&attempt.record)).or_default().push(attempt);
    }

    let (mut landings, mut items) = (landings(workspace, since)?, Vec::new());
    for all in tasks.values() {
        let Some(last @ Attempt { record, .. }) = all.last() else { continue };
        let own: Vec<_> = landings.extract_if(.., |it| it.landing.branch == record.branch).collect();
        let row = rows.iter().find(|row| row.record.worktree.id == record.worktree.id);
        let is_open = |row: &&Row| {
            row.record.worker.state.is_live() || row.work.as_ref().is_none_or(|work| work.is_open() || !work.merged)
        };
        let pull_request = workspace.store.pull_request_of(&record.branch);
        let item = |outcome| Item { pull_request: pull_request.clone(), ..Item::of_attempts(all, last, outcome) };
        let is_news = |pull: &&PullRequest| pull.state == PullState::Merged && pull.as_of >= since;
        items.extend(match row.filter(is_open) {
            Some(row) => open_item(workspace, row, &rows, item(WorkOutcome::Done)),
            None if let Some(merged) = pull_request.as_ref().filter(is_news)
                && !with_work.contains(&record.worktree.id) =>
            {
                let span = (record.start, merged.head);
                let lines = ScratchStore::new(&workspace.repo).lines(&[span]).ok().and_then(|mut lines| lines.pop());
                Some(Item { commit: merged.merge_commit, lines, ..item(WorkOutcome::Landed) })
            }
            None if !own.is_empty() => Some(landed_item(item(WorkOutcome::Landed), &own)),
            // It landed before the time in question.
            None if row.is_some() => None,
            None if with_work.contains(&record.worktree.id) || unused.contains(&record.worktree.id) => {
                let next_steps = vec![format!("git boop undo {}", quote(record.name()))];
                record.task.as_ref().map(|_| Item {
                    reason: record.worker.reason.clone(),
                    next_steps,
                    ..item(WorkOutcome::Removed)
                })
            }
            None => record.worker.ended.filter(|ended| *ended >= since).map(|_| item(WorkOutcome::Landed)),
        });
    }
    let by_branch = |it: Landed| landed_item(Item::new(it.landing.name.clone(), WorkOutcome::Landed), &[it]);
    items.extend(landings.into_iter().map(by_branch));
    Ok(items)
}

fn task_key(record: &Record) -> String {
    let file = record.task.as_ref().and_then(|task| task.file.as_ref());
    attempts::task_of(record).map_or(record.worktree.id.clone(), |task| format!("{task} {file:?}"))
}

/// A person's own worktree is no news, unless it needs them.
fn open_item(workspace: &Workspace, row: &Row, rows: &[Row], item: Item) -> Option<Item> {
    let (worker, name) = (&row.record.worker, quote(row.record.name()));
    let item = Item { lines: row.work.as_ref().map(|work| work.lines), reason: worker.reason.clone(), ..item };
    if let Some(status::Attention { outcome, reason, next_steps }) = row.attention() {
        return Some(Item { outcome, needs_attention: true, reason: Some(reason), next_steps, ..item });
    }
    if let Some(reason) = why_unfinished(workspace, row) {
        let next_steps = vec![format!("git boop worktree exec {name} -- git status")];
        return Some(Item {
            outcome: WorkOutcome::Conflict,
            needs_attention: true,
            reason: Some(reason),
            next_steps,
            ..item
        });
    }
    let (outcome, next_steps) = match (worker.state, &row.relations.rivals) {
        // What a planning session has done is on the timeline.
        (state, _) if !state.is_live() && row.record.mode == CreatedBy::Design => return None,
        (state, _) if !state.is_live() && row.record.is_cancelled => {
            (WorkOutcome::Cancelled, vec![format!("git boop worktree remove --force {name}")])
        }
        (state, _) if !state.is_live() && row.is_in_review() => (WorkOutcome::InReview, Vec::new()),
        (State::Done, Some(rivalry)) => (WorkOutcome::Done, vec![format!("git boop compare {}", quote(&rivalry.name))]),
        (State::Done, None) => (WorkOutcome::Done, vec![land_command(workspace, row, rows)]),
        (State::Stopped, _) => (WorkOutcome::Stopped, vec![format!("git boop resume {name}")]),
        (State::Queued, _) => (WorkOutcome::Queued, Vec::new()),
        (State::Planning | State::Running, _) => (WorkOutcome::Running, Vec::new()),
        _ => return None,
    };
    Some(Item { outcome, next_steps, ..item })
}

/// An agent may call itself done in the middle of a merge, which `land` refuses.
fn why_unfinished(workspace: &Workspace, Row { record, work, .. }: &Row) -> Option<String> {
    let is_done = record.worker.state == State::Done && !record.is_cancelled;
    let (repo, has_uncommitted) = (&workspace.repo, work.as_ref()?.uncommitted? > 0);
    let checkout = is_done.then(|| ownership::verify(repo, &record.worktree))?.ok()?;
    // Looking for conflicts starts a git.
    let may_be = has_uncommitted || repo.operation_in(&checkout).ok()?.is_some();
    may_be.then(|| leftovers::why_unfinished(repo, &checkout))?.ok()?
}

/// `land` refuses work without what it builds on, so the command names that too. A pull request needs only itself.
fn land_command(workspace: &Workspace, row: &Row, rows: &[Row]) -> String {
    let terms = row.terms().proposing_if(row.own_pull_request().is_some());
    let together = if terms.pr == Some(true) { vec![row] } else { with_unlanded_dependencies(workspace, row, rows) };
    let has_uncommitted = |row: &&Row| row.work.as_ref().is_some_and(|work| work.latest != work.tip);
    let commit = if together.iter().any(has_uncommitted) { " --commit" } else { "" };
    let names: Vec<_> = together.iter().map(|row| quote(row.record.name())).collect();
    format!("git boop land {}{}{commit}", names.join(" "), terms.flags())
}

/// Each once, and `row` last.
fn with_unlanded_dependencies<'a>(workspace: &Workspace, row: &'a Row, rows: &'a [Row]) -> Vec<&'a Row> {
    let (mut found, mut unvisited) = (vec![row], vec![row]);
    while let Some(dependant) = unvisited.pop() {
        for dependency in &dependant.relations.after {
            let is_it = |other: &&Row| other.record.worktree.id == dependency.id;
            if !found.iter().any(is_it)
                && let Some(other) = rows.iter().find(is_it)
                && let Ok(Standing::Missing) = dependency.standing(workspace, &row.record.target, dependency.tip)
            {
                found.push(other);
                unvisited.push(other);
            }
        }
    }
    found.reverse();
    found
}

struct Landed {
    landing: Landing,
    lines: LineCounts,
    is_reverted: bool,
}

fn landed_item(item: Item, landings: &[Landed]) -> Item {
    let add = |sum: LineCounts, it: &Landed| LineCounts {
        added: sum.added + it.lines.added,
        removed: sum.removed + it.lines.removed,
    };
    let is_reverted = landings.iter().all(|it| it.is_reverted);
    Item {
        outcome: if is_reverted { WorkOutcome::Reverted } else { WorkOutcome::Landed },
        commit: landings.last().map(|it| it.landing.commit),
        lines: Some(landings.iter().fold(LineCounts::default(), add)),
        ..item
    }
}

/// Oldest first, and only those that their targets still have.
fn landings(workspace: &Workspace, since: Timestamp) -> Result<Vec<Landed>> {
    let (repo, mut all) = (&workspace.repo, Vec::new());
    for step in workspace.store.entries()?.into_iter().filter(|entry| entry.time >= since).flat_map(|entry| entry.moves)
    {
        // A target that is gone has landed in its turn, as the parent in a stack does.
        let is_kept = |tip| repo.has_commit(step.after) && repo.contains(tip, step.after).unwrap_or(false);
        if base::target_tip(workspace, &step.target)?.map_or(repo.has_commit(step.after), is_kept) {
            all.extend(step.landings.into_iter().map(|landing| (step.target.clone(), landing)));
        }
    }
    let (reversals, all): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, landing)| landing.reverts.is_some());
    let lines = ScratchStore::new(repo).lines(&Vec::from_iter(all.iter().map(|(_, it)| (it.onto, it.commit))))?;
    let landed = |((target, landing), lines): ((Branch, Landing), _)| {
        // Two landings on different targets share a commit if the second was a fast-forward.
        let related = reversals.iter().filter(|(on, it)| *on == target || it.name == landing.name).map(|(_, it)| it);
        Landed { is_reverted: reversal_among(&Vec::from_iter(related), landing.commit).is_some(), landing, lines }
    };
    Ok(all.into_iter().zip(lines).map(landed).collect())
}
