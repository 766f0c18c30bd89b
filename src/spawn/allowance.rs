//! How many workers, and how much budget, lead agents may start. It holds for all of them together.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::config::TrustScope;
use crate::error::{Kind, Result, bail};
use crate::store::locks::Leading;
use crate::store::{Lock, Record, State, Worker, WorkerCode, document};
use crate::trash::removed;
use crate::workspace::Workspace;
use crate::{text, worker};

const PERIOD: SignedDuration = SignedDuration::from_hours(24);
const FILE: &str = "lead.json";

/// `lead.json`: the workers that lead agents have started.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct LeadStarts {
    starts: Vec<Start>,
}

impl document::Document for LeadStarts {
    const VERSION: u64 = 1;
}

#[derive(Serialize, Deserialize)]
struct Start {
    time: Timestamp,
    /// The worktree's id.
    worktree: String,
    /// What it had cost by then, in US dollars.
    cost_before: f64,
    /// What it counts as, as of the last look. That stands if its record is gone.
    charged: f64,
}

/// What is left. No other lead starts anything until this is dropped.
pub(crate) struct Allowance<'a> {
    workspace: &'a Workspace,
    _lock: Lock<Leading>,
    stored: LeadStarts,
    live: Vec<Record>,
}

/// A worker's budget counts until its cost is known, which for one that was cut short it may never be.
fn charge(worker: &Worker) -> f64 {
    let is_cut_short = matches!(worker.state, State::Stopped | State::Lost)
        || matches!(worker.code, Some(WorkerCode::TimedOut | WorkerCode::Idle));
    let reserved = worker.budget.filter(|_| worker.state.is_live() || is_cut_short);
    worker.cost.unwrap_or(0.0).max(reserved.unwrap_or(0.0))
}

impl<'a> Allowance<'a> {
    pub(crate) fn take(workspace: &'a Workspace) -> Result<Allowance<'a>> {
        workspace.config.require_trust(TrustScope::Lead)?;
        let (lock, since) = (workspace.store.lead_lock().acquire()?, Timestamp::now() - PERIOD);
        let mut stored: LeadStarts = document::read(&workspace.store.path(FILE))?.unwrap_or_default();
        let mut records = worker::observe_all(workspace, &[])?;
        let gone = Vec::from_iter(removed::list(workspace, |_, time| time >= since)?.into_iter().map(|it| it.record));
        records.retain(|record| stored.starts.iter().any(|start| start.worktree == record.worktree.id));
        for start in &mut stored.starts {
            if let Some(record) = records.iter().chain(&gone).find(|record| record.worktree.id == start.worktree) {
                start.charged = (charge(&record.worker) - start.cost_before).max(0.0);
            }
        }
        records.retain(|record| record.worker.state.is_live());
        stored.starts.retain(|start| start.time >= since || records.iter().any(|it| it.worktree.id == start.worktree));
        Ok(Allowance { workspace, _lock: lock, stored, live: records })
    }

    pub(crate) fn require_free_slot(&self) -> Result<()> {
        let limit = self.workspace.config.mcp.max_workers;
        if self.live.len() >= limit {
            let names = Some(text::list(self.live.iter().map(Record::name))).filter(|names| !names.is_empty());
            let hint =
                names.map_or("ask the person to start it".to_owned(), |names| format!("wait for one of {names}"));
            let message = format!("lead agents may have {} at a time (mcp.max-workers)", text::count(limit, "worker"));
            bail!(Kind::Refused.because(message).hint(hint));
        }
        Ok(())
    }

    /// In US dollars. What `resumed` counts as so far is set free, as it is about to be counted anew.
    pub(crate) fn budget_left(&self, resumed: Option<&Record>) -> f64 {
        let counted = |start: &Start| match resumed.filter(|record| record.worktree.id == start.worktree) {
            Some(record) => (record.worker.cost.unwrap_or(0.0) - start.cost_before).max(0.0),
            None => start.charged,
        };
        let limit = self.workspace.config.mcp.max_budget.map_or(f64::INFINITY, |limit| limit.0);
        ((limit - self.stored.starts.iter().map(counted).sum::<f64>()) * 100.0 + 1e-6).floor().max(0.0) / 100.0
    }

    /// `wanted` is what the worker may yet cost, where its agent enforces that.
    pub(crate) fn require_budget(&self, wanted: Option<f64>, resumed: Option<&Record>) -> Result<()> {
        let left = self.budget_left(resumed);
        match wanted {
            None if self.workspace.config.is_set("mcp.max-budget") => {
                let message = "that agent enforces no budget, so mcp.max-budget would not hold";
                bail!(Kind::Refused.because(message).hint("choose another agent, or ask the person to start it"))
            }
            _ if left > 0.0 && wanted.is_none_or(|wanted| wanted <= left + 1e-6) => Ok(()),
            _ => {
                let message = format!("lead agents have ${left:.2} left to start in these 24 hours (mcp.max-budget)");
                let hint = "ask for no more than that, or wait: a worker counts with its whole budget until it is done";
                bail!(Kind::Refused.because(message).hint(hint))
            }
        }
    }

    pub(crate) fn note_start(mut self, record: &Record, cost_before: f64) -> Result<()> {
        let (starts, worktree) = (&mut self.stored.starts, record.worktree.id.clone());
        let earlier = starts.extract_if(.., |start| start.worktree == worktree).last();
        let cost_before = earlier.map_or(cost_before, |start| start.cost_before);
        let charged = (charge(&record.worker) - cost_before).max(0.0);
        starts.push(Start { time: Timestamp::now(), worktree, cost_before, charged });
        document::write_anew(&self.workspace.store.path(FILE), &self.stored)
    }
}
