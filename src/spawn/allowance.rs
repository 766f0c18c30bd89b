//! How many workers, and how much budget, lead agents may start. It holds for all of them together.

use std::collections::HashSet;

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

/// What a worker has added to `cost_before`. Its budget counts until its cost is known, which may be never.
fn charge(worker: &Worker, cost_before: f64) -> f64 {
    let cost = worker.cost.unwrap_or(0.0);
    let is_cut_short = matches!(worker.state, State::Stopped | State::Lost)
        || matches!(worker.code, Some(WorkerCode::TimedOut | WorkerCode::Idle))
        || (worker.state == State::Failed && worker.pid.is_some() && cost <= cost_before);
    let reserved = worker.budget.filter(|_| worker.state.is_live() || is_cut_short);
    (cost.max(reserved.unwrap_or(0.0)) - cost_before).max(0.0)
}

impl<'a> Allowance<'a> {
    pub(crate) fn take(workspace: &'a Workspace) -> Result<Allowance<'a>> {
        workspace.config.require_trust(TrustScope::Lead)?;
        let (lock, since) = (workspace.store.lead_lock().acquire()?, Timestamp::now() - PERIOD);
        let mut stored: LeadStarts = document::read(&workspace.store.path(FILE))?.unwrap_or_default();
        let mut records = worker::observe_all(workspace, &[])?;
        let gone = Vec::from_iter(removed::list(workspace, |_, time| time >= since)?.into_iter().map(|it| it.record));
        records.retain(|record| stored.starts.iter().any(|start| start.worktree == record.worktree.id));
        // A record tells only of its last start. The earlier ones count as they did when the next began.
        let mut seen = HashSet::new();
        for start in stored.starts.iter_mut().rev().filter(|start| seen.insert(start.worktree.clone())) {
            if let Some(record) = records.iter().chain(&gone).find(|record| record.worktree.id == start.worktree) {
                start.charged = charge(&record.worker, start.cost_before);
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

    /// In US dollars.
    pub(crate) fn budget_left(&self) -> f64 {
        let limit = self.workspace.config.mcp.max_budget.map_or(f64::INFINITY, |limit| limit.0);
        ((limit - self.stored.starts.iter().map(|start| start.charged).sum::<f64>()) * 100.0 + 1e-6).floor().max(0.0)
            / 100.0
    }

    /// `wanted` is what the worker may yet cost, where its agent enforces that.
    pub(crate) fn require_budget(&self, wanted: Option<f64>) -> Result<()> {
        let left = self.budget_left();
        match wanted {
            None if self.workspace.config.is_set("mcp.max-budget") => {
                let message = "that agent enforces no budget, so mcp.max-budget would not hold";
                bail!(Kind::Refused.because(message).hint("choose another agent, or ask the person to start it"))
            }
            _ if left > 0.0 && wanted.is_none_or(|wanted| wanted <= left + 1e-6) => Ok(()),
            _ => {
                let message = format!("lead agents have ${left:.2} left to start in these 24 hours (mcp.max-budget)");
                let hint = "a worker counts with its whole budget while it runs, and for good if it was stopped, \
                            interrupted or killed; wait for one, start a cheaper one, or ask the person to raise the limit";
                bail!(Kind::Refused.because(message).hint(hint))
            }
        }
    }

    pub(crate) fn note_start(mut self, record: &Record, cost_before: f64) -> Result<()> {
        let (worktree, charged) = (record.worktree.id.clone(), charge(&record.worker, cost_before));
        self.stored.starts.push(Start { time: Timestamp::now(), worktree, cost_before, charged });
        document::write_anew(&self.workspace.store.path(FILE), &self.stored)
    }
}
