//! What the keys do to worktrees. Each is the function of the command with that name.

use std::num::NonZeroUsize;

use super::theme::Tone;
use crate::branch::base::BaseOptions;
use crate::call::Call;
use crate::cleanup::CleanupRequest;
use crate::error::Result;
use crate::land::{LandOptions, LandRequest, LandTerms, Outcome, Selection};
use crate::present;
use crate::spawn::SpawnRequest;
use crate::store::Name;
use crate::text;
use crate::undo::UndoRequest;
use crate::verbs::cleanup::Measure;
use crate::verbs::land::LandAndCleanRequest;
use crate::verbs::workers::{self, ResumeRequest, SendRequest, StopRequest};
use crate::verbs::{board, cleanup, land, spawn, undo};
use crate::worker::AgentOptions;

/// One command.
#[derive(Clone)]
pub(super) enum Action {
    Spawn {
        name: Name,
        task: String,
    },
    Send {
        name: Name,
        text: String,
        now: bool,
    },
    Stop(Name),
    Resume(Name),
    /// With no name, all that is done.
    Land {
        name: Option<Name>,
        commit: bool,
        fix: bool,
        approve: bool,
        /// The worktree's own, once the user has agreed to them.
        terms: Option<LandTerms>,
    },
    Remove {
        name: Name,
        force: bool,
    },
    Cleanup,
    /// Finds what would be undone, and asks.
    PlanUndo,
    Undo(String),
}

/// What the user has to agree to.
#[derive(Clone)]
pub(super) struct Question {
    pub(super) text: String,
    pub(super) if_yes: Intent,
}

/// What a command has for the user.
pub(super) enum Reply {
    Said(Tone, String),
    Ask(Question),
    /// Why it failed, with the action, so that what was typed for it is not lost.
    Failed(String, Action),
}

/// What a key has asked for.
#[derive(Clone)]
pub(super) enum Intent {
    Run(Action),
    Attach { name: Name, takes_over: bool },
    Quit,
}

fn done(text: String) -> Reply {
    Reply::Said(Tone::Good, text)
}

fn ask(text: String, action: Action) -> Reply {
    Reply::Ask(Question { text, if_yes: Intent::Run(action) })
}

impl Action {
    pub(super) fn run(self, call: &Call) -> Reply {
        self.clone().attempt(call).unwrap_or_else(|error| Reply::Failed(present::error(&error), self))
    }

    fn attempt(self, call: &Call) -> Result<Reply> {
        Ok(match self {
            Action::Spawn { name, task } => start(call, &name, task)?,
            Action::Send { name, text, now } => {
                workers::send(call, &SendRequest { name: name.to_string(), text, now, dry_run: false })?;
                done(format!("sent to {name}"))
            }
            Action::Stop(name) => {
                workers::stop(call, &StopRequest { names: vec![name.to_string()], dry_run: false })?;
                done(format!("stopped {name}"))
            }
            Action::Resume(name) => {
                let (message, agent) = (String::new(), AgentOptions::default());
                workers::resume(
                    call,
                    &ResumeRequest {
                        name: name.to_string(),
                        message,
                        agent,
                        fresh: false,
                        wait: false,
                        dry_run: false,
                    },
                )?;
                done(format!("resumed {name}"))
            }
            Action::Land { name: None, .. } if let names @ [_, ..] = &board::with_own_terms(call)?[..] => Reply::Said(
                Tone::Needy,
                format!("nothing landed: l keeps the flags that were given for {}, and L would not", text::list(names)),
            ),
            // They may be those of a trial, or long forgotten.
            Action::Land { name: Some(name), commit, fix, approve, terms: None }
                if let Some(terms) = board::unusual_terms(call, &name)? =>
            {
                let text = format!("Land {name} with{}, as it was last given?", text::printable(terms.flags()));
                ask(text, Action::Land { name: Some(name), commit, fix, approve, terms: Some(terms) })
            }
            Action::Land { name, commit, fix, approve, terms } => {
                let terms = terms.unwrap_or_default();
                let selection = name.map_or(Selection::All, |name| Selection::Named(vec![name.to_string()]));
                let request = LandRequest::new(selection, LandOptions { fix_rounds: fix.into(), ..terms.options() });
                put_in_queue(call, LandRequest { commit, approve, into: terms.into, ..request })?
            }
            Action::Remove { name, force } => {
                let request =
                    CleanupRequest { force, takes_unused: true, ..CleanupRequest::of(vec![name.to_string()]) };
                match cleanup::cleanup(call, &request, Measure::Nothing)?.cleaned.kept.pop().map(|kept| kept.reason) {
                    None => done(format!("moved {name} to the trash; u brings it back")),
                    Some(reason) if reason.code.yields_to_force() && !force => ask(
                        format!("{name}: {}. Move it to the trash all the same?", reason.text),
                        Action::Remove { name, force: true },
                    ),
                    Some(reason) => Reply::Said(Tone::Bad, format!("{name} is kept: {}", reason.text)),
                }
            }
            Action::Cleanup => {
                match &cleanup::cleanup(call, &CleanupRequest::of(Vec::new()), Measure::Nothing)?.cleaned.removed[..] {
                    [] => Reply::Said(Tone::Plain, "there is nothing to clean up".to_owned()),
                    removed => done(format!(
                        "moved {} to the trash; u undoes that",
                        text::list(removed.iter().map(|it| &it.name))
                    )),
                }
            }
            Action::PlanUndo => {
                let plan = undo::undo(call, &UndoRequest { which: None, rename: None, dry_run: true })?;
                ask(format!("Undo {}?", plan.summary), Action::Undo(plan.id.to_string()))
            }
            Action::Undo(id) => {
                let report = undo::undo(call, &UndoRequest { which: Some(id), rename: None, dry_run: false })?;
                report.receipt.map_or(Ok(()), undo::Receipt::confirm)?;
                done(format!("undid {}", report.summary))
            }
        })
    }
}

fn start(call: &Call, name: &Name, task: String) -> Result<Reply> {
    let request = SpawnRequest {
        specs: vec![name.to_string()],
        inline_task: Some(task),
        issue: None,
        agent: AgentOptions::default(),
        base: BaseOptions::default(),
        after: Vec::new(),
        count: NonZeroUsize::MIN,
        plan_first: false,
        jobs: None,
        wait: false,
        dry_run: false,
    };
    let mut report = spawn::spawn(call, &request, |_| Ok(()))?;
    report.failures.pop().map_or(Ok(()), Err)?;
    Ok(match report.batch.workers.worktrees.iter().all(|worktree| worktree.agent.is_some()) {
        true => done(format!("started {name}")),
        false => {
            Reply::Said(Tone::Needy, format!("made {name}, but no agent is configured; `git boop init` chooses one"))
        }
    })
}

fn put_in_queue(call: &Call, request: LandRequest) -> Result<Reply> {
    let verdicts =
        land::land(call, &LandAndCleanRequest { land: request, cleanup: None, can_leave: false, wait: false })?
            .results
            .verdicts;
    let (landed, others): (Vec<_>, Vec<_>) = verdicts.iter().partition(|verdict| verdict.is_on_target());
    let landed =
        (!landed.is_empty()).then(|| format!("landed {}", text::list(landed.iter().map(|verdict| &verdict.name))));
    let (proposed, others): (Vec<_>, Vec<_>) = others.into_iter().partition(|it| it.outcome == Outcome::Proposed);
    let proposed =
        proposed.iter().map(|it| format!("{}: {}", it.name, present::first_line(Some(&it.proposal_summary()))));
    let failures =
        others.iter().map(|it| format!("{} has not landed: {}", it.name, it.reason.as_deref().unwrap_or_default()));
    let said = Vec::from_iter(landed.into_iter().chain(proposed).chain(failures)).join("; ");
    if verdicts.is_empty() {
        return Ok(Reply::Said(Tone::Plain, "there is nothing to land".to_owned()));
    }
    Ok(Reply::Said(if others.is_empty() { Tone::Good } else { Tone::Bad }, said))
}
