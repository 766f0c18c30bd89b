//! The stored queue. `queue/KEY/ID.json` is a waiting command's ticket, and `ID.answers` what its server has told it.
//!
//! A ticket counts for as long as its command holds its lock, so one that dies has withdrawn it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{AtPath, Context, Result};
use crate::files::{self, Access};
use crate::git::Branch;
use crate::land::entrant::{Entrant, Ruling};
use crate::store::locks::Queueing;
use crate::store::{EntryId, Lock, LockFile, Store, Turn, document};
use crate::text;

/// What a waiting command asks for.
#[derive(Serialize, Deserialize)]
pub(super) struct Ticket {
    /// Only a command with the same terms serves it.
    pub(super) terms: String,
    /// The entry of the ledger that gets its landings.
    pub(super) entry: EntryId,
    pub(super) entrants: Vec<Entrant>,
    /// Who hears its notices. A `run` may wait for itself, and is not to hear each twice.
    #[serde(default)]
    pub(super) listener: String,
}

/// The version is that of its answers too.
impl document::Document for Ticket {
    const VERSION: u64 = 1;
}

/// One line of the answers.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Answer {
    Progress(String),
    Warning(String),
    /// By the positions in the ticket.
    Rulings(Vec<(usize, Ruling)>),
    /// Nothing is left to do for it.
    Done {
        runs: usize,
    },
}

fn directory(store: &Store, target: &Branch) -> PathBuf {
    store.path("queue").join(target.key())
}

fn answers_file(ticket: &Path) -> PathBuf {
    ticket.with_extension("answers")
}

fn remove(ticket: &Path, lock: Lock<Queueing>) {
    files::remove_file(ticket);
    files::remove_file(&answers_file(ticket));
    lock.delete();
}

/// A line that a crash or a full disk cut short is left out. What it said is then found out again.
fn parse(lines: &[u8]) -> Vec<Answer> {
    lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// This command's ticket. Dropping it withdraws it.
pub(super) struct Waiting {
    path: PathBuf,
    lock: Option<Lock<Queueing>>,
    answers: File,
    unfinished_line: Vec<u8>,
}

impl Waiting {
    pub(super) fn post(store: &Store, target: &Branch, ticket: &Ticket) -> Result<Waiting> {
        let id = format!("{}-{}", jiff::Timestamp::now().as_microsecond(), text::random_hex(8));
        let lock = store.ticket_lock(&id).try_acquire()?.context("another command has this ticket")?;
        let path = directory(store, target).join(format!("{id}.json"));
        files::append_to(&answers_file(&path), Access::Private)?;
        let answers = File::open(answers_file(&path)).at("open", &path)?;
        let waiting = Waiting { path, lock: Some(lock), answers, unfinished_line: Vec::new() };
        document::write_anew(&waiting.path, ticket).map(|()| waiting)
    }

    pub(super) fn new_answers(&mut self) -> Result<Vec<Answer>> {
        self.answers.read_to_end(&mut self.unfinished_line).at("read", &self.path)?;
        let end = self.unfinished_line.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        Ok(parse(&Vec::from_iter(self.unfinished_line.drain(..end))))
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if let Some(lock) = self.lock.take() {
            remove(&self.path, lock);
        }
    }
}

/// Another command's ticket, as the holder of the turn sees it.
pub(super) struct Posted {
    pub(super) path: PathBuf,
    lock: LockFile<Queueing>,
}

impl Posted {
    /// Those of living commands, oldest first, but for the `known` ones. The others are deleted.
    pub(super) fn all(
        store: &Store,
        target: &Branch,
        _turn: &Turn,
        is_known: impl Fn(&Path) -> bool,
    ) -> Result<Vec<Posted>> {
        let mut posted = Vec::new();
        // The answers are made first and deleted last.
        let is_answers = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "answers");
        let paths = files::children(&directory(store, target))?.into_iter().filter(is_answers);
        for path in paths.map(|answers| answers.with_extension("json")).filter(|path| !is_known(path)) {
            let lock = store.ticket_lock(&path.file_stem().unwrap_or_default().to_string_lossy());
            match lock.try_acquire()? {
                Some(abandoned) => remove(&path, abandoned),
                None if path.exists() => posted.push(Posted { path, lock }),
                None => {}
            }
        }
        Ok(posted)
    }

    /// `None` if it cannot be read here. Its command then takes a turn of its own.
    pub(super) fn read(&self) -> Option<Ticket> {
        document::read(&self.path).ok()?
    }

    /// The positions that an earlier server has ruled on.
    pub(super) fn ruled(&self) -> Vec<usize> {
        let rulings = |answer| if let Answer::Rulings(rulings) = answer { rulings } else { Vec::new() };
        let answers = parse(&fs::read(answers_file(&self.path)).unwrap_or_default());
        answers.into_iter().flat_map(rulings).map(|(position, _)| position).collect()
    }

    pub(super) fn is_withdrawn(&self) -> bool {
        !self.lock.is_held().unwrap_or(false)
    }

    pub(super) fn open_answers(&self) -> Result<File> {
        files::append_to(&answers_file(&self.path), Access::Private)
    }
}

/// If this fails, the waiting command misses the answer, and takes a turn of its own.
pub(super) fn answer(mut answers: &File, answer: &Answer) {
    if let Ok(line) = serde_json::to_string(answer) {
        let _ = answers.write_all(format!("\n{line}\n").as_bytes());
    }
}
