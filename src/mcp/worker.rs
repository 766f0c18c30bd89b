//! The tools of a worker, tied to its own task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bounds::{self, Paged};
use super::planning::GetContext;
use super::tool::{Effect, Tool};
use crate::review::peers::Peer;
use crate::verbs::own_task::OwnTask;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Page {
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

#[derive(Serialize, JsonSchema)]
struct Peers {
    peers: Vec<Peer>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Block {
    /// What a person has to do or to decide.
    reason: String,
}

pub(super) fn tools(own: &OwnTask) -> Vec<Tool> {
    let [reader, checker, looker, proposer, noter, blocker] = std::array::from_fn(|_| own.clone());
    vec![
        Tool::new(
            "get_context",
            Effect::Reads,
            "Your task, and the plan that it is a part of: the brief, the documents, the other tasks and the latest notes. \
             With `document` or `task`, that one's text.",
            move |call, arguments: GetContext| {
                let worker = reader.open(call)?;
                arguments.answer(|part| worker.read(part), || worker.context(), |context| context.plan.as_mut())
            },
        ),
        Tool::new(
            "run_check",
            Effect::Adds,
            "Run the check that your work must pass, on that work merged with today's target, committed or not. \
             It uses a clean checkout, and changes none of your files.",
            move |call, Nothing {}| checker.run_check(call),
        ),
        Tool::new(
            "list_peers",
            Effect::Reads,
            "The other unfinished work for your target, with the files that each changes. Keep out of their way where you can.",
            move |call, Page { offset }| {
                let mut peers = looker.open(call)?.peers()?;
                Ok(Paged { next_offset: bounds::page(&mut peers, offset), report: Peers { peers } })
            },
        ),
        Tool::new(
            "propose_task",
            Effect::Adds,
            "Propose further work that you have found outside your task, in place of doing it.",
            move |call, arguments| proposer.open(call)?.propose(arguments),
        ),
        Tool::new(
            "record_note",
            Effect::Adds,
            "Leave a short note for the person and for later workers, such as a surprise or a choice that you made.",
            move |call, Note { text }| noter.open(call)?.note(&text),
        ),
        Tool::new(
            "report_blocked",
            Effect::Adds,
            "Say that you cannot go on without a person. End your turn after it. Your work so far is kept, and does not land.",
            move |call, Block { reason }| blocker.open(call)?.report_blocked(&reason),
        ),
    ]
}
