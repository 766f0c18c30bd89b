//! `compare`: the check on each rival, as it would land.

use schemars::JsonSchema;
use serde::Serialize;

use crate::branch::resolve;
use crate::error::{Kind, Result, bail};
use crate::git::{LineCounts, MergeResult, ScratchStore};
use crate::land::{Checker, LandOptions, Resolver, check_log};
use crate::status::{self, Row, together};
use crate::store::{Name, State};
use crate::text::{self, ShownPath};
use crate::workspace::Workspace;
use crate::worktree::leftovers::Leftovers;
use crate::worktree::ownership;
use crate::worktree::relations::Relations;

/// One of the worktrees with the same task.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Rival {
    pub(crate) name: Name,
    pub(crate) agent: Option<String>,
    pub(crate) state: State,
    /// Whether it passes the check, merged with its target. Null where that was not tried.
    pub(crate) passed: Option<bool>,
    /// Why it did not pass, or was not tried.
    pub(crate) reason: Option<String>,
    /// The output of the check that failed.
    pub(crate) log: Option<ShownPath>,
    pub(crate) lines: Option<LineCounts>,
    pub(crate) cost: Option<f64>,
    pub(crate) tokens: Option<u64>,
    pub(crate) seconds: Option<i64>,
    /// Its agent's last words.
    pub(crate) summary: Option<String>,
    #[serde(skip)]
    pub(crate) is_dirty: bool,
}

/// `word` is the name that they share, or names any of them.
pub(crate) fn compare(workspace: &Workspace, word: &str, options: &LandOptions) -> Result<Vec<Rival>> {
    let (store, mut all) = (&workspace.store, Vec::new());
    for record in store.records()? {
        all.extend(Relations::of(store, &record)?.rivals.map(|rivalry| (record.worktree.name, rivalry.name)));
    }
    let member = resolve::find_worktree(workspace, word)?.map(|record| record.worktree.name);
    let by_word = all.iter().find(|(_, shared)| Name::from_word(word).is_ok_and(|name| name == *shared));
    let Some((_, shared)) = by_word.or(all.iter().find(|(name, _)| Some(name) == member.as_ref())) else {
        let hint = "`git boop spawn --count 3` makes some, and `git boop diff ONE OTHER` compares any two worktrees";
        bail!(Kind::NotFound.because(format!("there are no rivals called {}", text::printable(word))).hint(hint));
    };
    let mut names: Vec<_> = all.iter().filter(|(_, other)| other == shared).map(|(name, _)| name.clone()).collect();
    names.sort_by_key(|name| (name.as_str().len(), name.clone()));
    if options.check(&workspace.config).is_some() {
        together::require_check(workspace, options)?;
    } else {
        workspace.reporter.warn("there is no check to run: set land.verify, or give one with --verify");
    }
    let mut rows = status::survey(workspace, &names, None)?;
    rows.sort_by_key(|row| names.iter().position(|name| name == row.record.name()));
    rows.into_iter().map(|row| judge(workspace, options, row)).collect()
}

fn judge(workspace: &Workspace, options: &LandOptions, row: Row) -> Result<Rival> {
    let (repo, record, worker) = (&workspace.repo, &row.record, &row.record.worker);
    let mut rival = Rival {
        name: record.name().clone(),
        agent: worker.agent.clone(),
        state: worker.state,
        passed: None,
        reason: row.problem.clone().or(worker.reason.clone()),
        log: None,
        lines: row.work.as_ref().map(|work| work.lines),
        cost: worker.total_cost(),
        tokens: worker.usage().tokens,
        seconds: worker.total_seconds(),
        summary: worker.last_words.clone(),
        is_dirty: row.work.as_ref().is_some_and(|work| work.latest != work.tip),
    };
    let line = options.check(&workspace.config).filter(|_| !worker.state.is_live() && row.problem.is_none());
    let (Some(work), Some(_)) = (&row.work, line) else { return Ok(rival) };
    if work.latest == record.start {
        rival.reason = rival.reason.or(Some("it has changed nothing".to_owned()));
        return Ok(rival);
    }
    let checkout = ownership::verify(repo, &record.worktree)?;
    let latest = Leftovers::find(repo, &checkout, Some(record))?.into_commit(&ScratchStore::lasting(repo), work.tip)?;
    let fault = match Resolver::new(workspace, &record.target, true)?.merge(work.target, latest)? {
        MergeResult::Conflict(files) => {
            Some(format!("conflicts with {} in {}", record.target, text::list_paths(files)))
        }
        MergeResult::Clean(tree) => {
            let commit = repo.private_commit(tree, &[work.target, latest], "A rival\n")?;
            let mut checker = Checker::new(workspace, line, options, &record.target, None);
            checker.lasting_failure(commit, rival.name.as_str())?.map(check_log::keep).map(|failure| {
                rival.log = Some(failure.log);
                failure.tail.lines().last().map_or(format!("the check {}", failure.how), |line| line.trim().to_owned())
            })
        }
    };
    (rival.passed, rival.reason) = (Some(fault.is_none()), fault.or(rival.reason));
    Ok(rival)
}
