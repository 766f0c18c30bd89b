//! The one queue of each target. A command takes the turn if that is free. Otherwise it leaves a ticket, and whoever
//! has the turn serves it along with its own branches. If that command ends first, the next takes over.

mod callers;
mod compatibility;
mod pins;
pub(crate) mod presence;
mod screen;
mod server;
mod speculation;
mod ticket;

use callers::{Callers, Hear};
use server::Server;
use ticket::{Answer, Ticket, Waiting};

use super::entrant::Entrant;
use super::request::LandRequest;
use crate::error::{Error, Result};
use crate::git::Branch;
use crate::store::Turn;
use crate::workspace::Workspace;

/// How one command's visit to the queue ended.
#[derive(Default)]
pub(crate) struct Served {
    /// The runs of the check while its branches were in the queue.
    pub(crate) runs: usize,
    /// What stopped the queue. Some entrants may then have had no ruling.
    pub(crate) failure: Option<Error>,
    /// It came before the command had the turn, and so is about the command and not about its branches.
    pub(crate) is_failure_to_enter: bool,
}

/// Gives `hear` the rulings as they are made, each with its entrant's position.
pub(crate) fn submit(
    workspace: &Workspace,
    request: &LandRequest,
    target: &Branch,
    entrants: Vec<Entrant>,
    hear: Hear,
) -> Served {
    let names = || entrants.iter().map(|entrant| entrant.name.clone()).collect();
    let _announced = request.moves_targets().then(|| presence::announce(&workspace.store, target, names()));
    let (mut open, mut served) = (Vec::from_iter(entrants.into_iter().enumerate()), Served::default());
    // What moves nothing needs no turn, and so can run in the hook of a command that has it.
    let turn =
        match request.moves_targets().then(|| await_turn(workspace, request, target, &mut open, &mut served, hear)) {
            None => None,
            Some(Ok(Some(turn))) => Some(turn),
            Some(ended) => return Served { failure: ended.err(), is_failure_to_enter: true, ..served },
        };
    let callers = Callers::new(workspace, request, target, hear);
    // Those who wait hear what their server says.
    let workspace = &workspace.for_part(callers.reporter(), workspace.cancel.clone());
    match Server::new(workspace, request, target, turn.as_ref(), callers) {
        Ok(mut server) => {
            let failure = server.serve(open).err();
            Served { runs: served.runs + server.runs(), failure, ..served }
        }
        Err(error) => Served { failure: Some(error), ..served },
    }
}

/// `None` if another command has served this one to the end. What that has ruled on is taken out of `open`.
fn await_turn(
    workspace: &Workspace,
    request: &LandRequest,
    target: &Branch,
    open: &mut Vec<(usize, Entrant)>,
    served: &mut Served,
    hear: Hear,
) -> Result<Option<Turn>> {
    let mut waiting: Option<Waiting> = None;
    let mut is_served = |may_post: bool| -> Result<bool> {
        if waiting.is_none() && may_post {
            let entrants = open.iter().map(|(_, entrant)| entrant.clone()).collect();
            let (terms, listener) = (compatibility::key(workspace, request), workspace.reporter.listener_id());
            let ticket = Ticket { terms, entry: request.entry.clone(), entrants, listener };
            waiting = Some(Waiting::post(&workspace.store, target, &ticket)?);
        }
        let (mut rulings, mut is_done) = (Vec::new(), false);
        for answer in waiting.as_mut().map(Waiting::new_answers).transpose()?.unwrap_or_default() {
            match answer {
                Answer::Progress(text) => workspace.reporter.progress(text),
                Answer::Warning(text) => workspace.reporter.warn_once(text),
                Answer::Rulings(more) => rulings.extend(more),
                Answer::Done { runs } => (is_done, served.runs) = (true, served.runs + runs),
            }
        }
        rulings.retain(|(position, _)| open.extract_if(.., |(open, _)| open == position).count() > 0);
        hear(rulings);
        Ok(is_done && open.is_empty())
    };
    let saying = format!("waiting for another command, which has the turn at {target}");
    let turn = workspace.store.turn_lock(target).acquire_unless(&saying, || is_served(true))?;
    // The last answers may have come together with the turn.
    Ok(if turn.is_some() && is_served(false)? { None } else { turn })
}
