//! The commands that the holder of a turn serves: its own, and the guests whose tickets it has taken.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::compatibility;
use super::ticket::{self, Answer, Posted};
use crate::error::Result;
use crate::git::Branch;
use crate::land::entrant::{Entrant, Ruling};
use crate::land::request::LandRequest;
use crate::reporter::{Level, Listener, Reporter};
use crate::store::{EntryId, Turn};
use crate::workspace::Workspace;

/// Takes rulings, each with the position of its entrant.
pub(crate) type Hear<'a> = &'a dyn Fn(Vec<(usize, Ruling)>);

/// Passes the server's notices on to its own call, and to its guests.
struct Audience {
    own: Reporter,
    /// By the guests' numbers.
    guests: Mutex<BTreeMap<usize, Answers>>,
}

/// Where one guest is answered.
struct Answers {
    file: File,
    /// Its listener is not the server's own.
    wants_notices: bool,
}

impl Audience {
    fn guests(&self) -> MutexGuard<'_, BTreeMap<usize, Answers>> {
        self.guests.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listener for Audience {
    fn notice(&self, level: Level, text: &str) {
        let answer = if level == Level::Warning {
            self.own.warn_once(text);
            Answer::Warning(text.to_owned())
        } else {
            self.own.progress(text);
            Answer::Progress(text.to_owned())
        };
        for answers in self.guests().values().filter(|answers| answers.wants_notices) {
            ticket::answer(&answers.file, &answer);
        }
    }

    fn shows_progress(&self) -> bool {
        self.own.shows_progress()
    }
}

struct Guest {
    ticket: Posted,
    entry: EntryId,
    /// The server's count when it came.
    runs_before: usize,
}

/// Whose an entrant is.
struct Seat {
    /// `None` for the server's own.
    guest: Option<usize>,
    position: usize,
    is_open: bool,
}

/// All entrants of one turn, by their indices.
pub(super) struct Callers<'a> {
    workspace: &'a Workspace,
    request: &'a LandRequest,
    target: &'a Branch,
    hear: Hear<'a>,
    terms: OnceCell<String>,
    audience: Arc<Audience>,
    /// Those that are still being served.
    guests: BTreeMap<usize, Guest>,
    seen: HashSet<PathBuf>,
    seats: Vec<Seat>,
    pub(super) entrants: Vec<Entrant>,
}

impl<'a> Callers<'a> {
    pub(super) fn new(workspace: &'a Workspace, request: &'a LandRequest, target: &'a Branch, hear: Hear<'a>) -> Self {
        let audience = Arc::new(Audience { own: workspace.reporter.clone(), guests: Mutex::default() });
        let (terms, guests, seen, seats, entrants) = Default::default();
        Callers { workspace, request, target, hear, terms, audience, guests, seen, seats, entrants }
    }

    pub(super) fn reporter(&self) -> Reporter {
        Reporter::new(self.audience.clone())
    }

    pub(super) fn seat(&mut self, guest: Option<usize>, entrants: impl IntoIterator<Item = (usize, Entrant)>) {
        for (position, entrant) in entrants {
            self.seats.push(Seat { guest, position, is_open: true });
            self.entrants.push(entrant);
        }
    }

    /// Seats those who wait on the same terms, and gives their indices.
    ///
    /// That stops once the server's own entrants are ruled on, so that its command comes to an end.
    pub(super) fn take_tickets(&mut self, turn: &Turn, runs: usize) -> Result<std::ops::Range<usize>> {
        let first = self.seats.len();
        if !self.seats.iter().any(|seat| seat.guest.is_none() && seat.is_open) {
            return Ok(first..first);
        }
        for posted in Posted::all(&self.workspace.store, self.target, turn, |path| self.seen.contains(path))? {
            self.seen.insert(posted.path.clone());
            let terms = self.terms.get_or_init(|| compatibility::key(self.workspace, self.request));
            let Some(ticket) = posted.read().filter(|ticket| ticket.terms == *terms) else { continue };
            let (number, ruled) = (self.seen.len(), posted.ruled());
            let wants_notices = ticket.listener != self.audience.own.listener_id();
            self.audience.guests().insert(number, Answers { file: posted.open_answers()?, wants_notices });
            self.guests.insert(number, Guest { ticket: posted, entry: ticket.entry, runs_before: runs });
            self.seat(
                Some(number),
                ticket.entrants.into_iter().enumerate().filter(|(position, _)| !ruled.contains(position)),
            );
        }
        Ok(first..self.seats.len())
    }

    pub(super) fn is_withdrawn(&self, index: usize) -> bool {
        self.seats[index]
            .guest
            .is_some_and(|number| self.guests.get(&number).is_none_or(|guest| guest.ticket.is_withdrawn()))
    }

    /// Closes the seats of the guests that have died or were interrupted, and gives their indices.
    pub(super) fn drop_withdrawn(&mut self) -> Vec<usize> {
        let gone: Vec<_> =
            self.guests.extract_if(.., |_, guest| guest.ticket.is_withdrawn()).map(|(number, _)| number).collect();
        self.audience.guests().retain(|number, _| !gone.contains(number));
        let is_theirs = |index: &usize| self.seats[*index].guest.is_some_and(|number| gone.contains(&number));
        let withdrawn: Vec<_> = self.open().filter(is_theirs).collect();
        withdrawn.iter().for_each(|&index| self.seats[index].is_open = false);
        withdrawn
    }

    /// The entrants that have no ruling yet.
    pub(super) fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.seats.len()).filter(|&index| self.seats[index].is_open)
    }

    pub(super) fn entry_of(&self, index: usize) -> &EntryId {
        self.seats[index]
            .guest
            .and_then(|number| self.guests.get(&number))
            .map_or(&self.request.entry, |guest| &guest.entry)
    }

    /// Tells each caller of the rulings on its own entrants.
    pub(super) fn tell(&mut self, rulings: impl IntoIterator<Item = (usize, Ruling)>) {
        let mut by_caller: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, ruling) in rulings {
            let seat = &mut self.seats[index];
            seat.is_open = false;
            by_caller.entry(seat.guest).or_default().push((seat.position, ruling));
        }
        for (guest, rulings) in by_caller {
            match guest {
                None => (self.hear)(rulings),
                Some(number) => {
                    if let Some(answers) = self.audience.guests().get(&number) {
                        ticket::answer(&answers.file, &Answer::Rulings(rulings));
                    }
                }
            }
        }
    }

    /// Lets the guests go whose entrants are all ruled on.
    pub(super) fn dismiss_served(&mut self, runs: usize) {
        let waiting: HashSet<_> = self.open().filter_map(|index| self.seats[index].guest).collect();
        self.dismiss(|number| !waiting.contains(number), runs);
    }

    pub(super) fn dismiss_owners_of(&mut self, indices: &[usize], runs: usize) {
        let owners: HashSet<_> = indices.iter().filter_map(|&index| self.seats[index].guest).collect();
        self.dismiss(|number| owners.contains(number), runs);
    }

    fn dismiss(&mut self, is_served: impl Fn(&usize) -> bool, runs: usize) {
        for (number, guest) in self.guests.extract_if(.., |number, _| is_served(number)) {
            if let Some(answers) = self.audience.guests().remove(&number) {
                ticket::answer(&answers.file, &Answer::Done { runs: runs - guest.runs_before });
            }
        }
    }
}
