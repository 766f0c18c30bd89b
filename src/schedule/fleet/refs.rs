//! A fleet's state as refs. Each points to a commit whose message is one JSON document.
//!
//! No two such commits are alike, as git checks nothing when a ref is pushed with the value that it has.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::state::{Fleet, FolderState, Heartbeat, Place, SharedTask};
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Oid, RefPush, Replaces, Repo};
use crate::store::TaskId;
use crate::text;

pub(super) const PREFIX: &str = "refs/boop/fleet/";
/// Apart from the rest, so that only whoever takes a task over fetches its work.
const WORK_PREFIX: &str = "refs/boop/fleet-work/";
const VERSION: u64 = 1;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// The refs under [`PREFIX`].
pub(super) type Refs = BTreeMap<String, Oid>;

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u64,
    salt: String,
    content: T,
}

fn path_of(Place { target, folder }: &Place) -> String {
    let parts = [target.as_str().as_bytes(), folder.as_os_str().as_encoded_bytes()];
    parts.map(|part| percent_encode(part, ESCAPED).to_string()).join("/")
}

pub(super) fn work_ref(place: &Place, id: &TaskId, attempt: u32) -> String {
    format!("{WORK_PREFIX}{}/{}/{attempt}", path_of(place), id.key())
}

pub(super) fn read(repo: &Repo, refs: &Refs) -> Result<Fleet> {
    let mut fleet = Fleet::default();
    for (name, &commit) in refs {
        match name[PREFIX.len()..].split('/').collect::<Vec<_>>()[..] {
            ["machines", id] => drop(fleet.machines.insert(id.parse()?, decode(repo, name, commit)?)),
            ["runs", target, folder, kind, ..] => {
                let target = percent_decode_str(target).decode_utf8()?.parse()?;
                let folder = OsString::from_vec(percent_decode_str(folder).collect()).into();
                read_part(fleet.folder(&Place { target, folder }), kind, repo, name, commit)?;
            }
            _ => {}
        }
    }
    Ok(fleet)
}

fn read_part(folder: &mut FolderState, kind: &str, repo: &Repo, name: &str, commit: Oid) -> Result<()> {
    match kind {
        "ledger" => folder.ledger = decode(repo, name, commit)?,
        "heartbeats" => {
            let heartbeat: Heartbeat = decode(repo, name, commit)?;
            folder.heartbeats.insert(heartbeat.machine.clone(), heartbeat);
        }
        "tasks" => {
            let task: SharedTask = decode(repo, name, commit)?;
            folder.tasks.insert(task.id.clone(), task);
        }
        _ => {}
    }
    Ok(())
}

fn decode<T: DeserializeOwned>(repo: &Repo, name: &str, commit: Oid) -> Result<T> {
    let damaged = || {
        let hint = format!("delete it: git push REMOTE :{}", text::quote(name));
        Kind::Damaged.because(format!("the fleet's ref {} cannot be read", text::printable(name))).hint(hint)
    };
    let message = repo.commit(commit).map_err(|_| damaged())?.message;
    let envelope: Envelope<&serde_json::value::RawValue> = serde_json::from_slice(&message).map_err(|_| damaged())?;
    if envelope.version > VERSION {
        let message = format!("{} is from a newer git boop", text::printable(name));
        bail!(Kind::NewerFormat.because(message).hint("upgrade git boop on this machine"));
    }
    Ok(serde_json::from_str(envelope.content.get()).map_err(|_| damaged())?)
}

/// The pushes that make `new` of `old`, which was read from `refs`.
pub(super) fn changes(repo: &Repo, refs: &Refs, old: &Fleet, new: &Fleet) -> Result<Vec<RefPush>> {
    let mut pushes = Pushes { repo, refs, list: Vec::new() };
    for (id, machine) in differing(&old.machines, &new.machines) {
        pushes.add(format!("machines/{id}"), machine)?;
    }
    for (place, new) in &new.folders {
        let (old, path) = (old.state_of(place), path_of(place));
        if old.ledger != new.ledger {
            pushes.add(format!("runs/{path}/ledger"), Some(&new.ledger))?;
        }
        for (machine, heartbeat) in differing(&old.heartbeats, &new.heartbeats) {
            pushes.add(format!("runs/{path}/heartbeats/{}-{}", machine.id, machine.clone), heartbeat)?;
        }
        for (id, task) in differing(&old.tasks, &new.tasks) {
            pushes.add(format!("runs/{path}/tasks/{}", id.key()), task)?;
            // The task's own ref guards these.
            for (attempt, new) in work_changes(old.tasks.get(id), task) {
                pushes.list.push(RefPush { name: work_ref(place, id, attempt), new, replaces: Replaces::Anything });
            }
        }
    }
    Ok(pushes.list)
}

/// The attempts whose refs change. An earlier attempt's may be the only copy of its work, so it stays until the landing.
fn work_changes(old: Option<&SharedTask>, new: Option<&SharedTask>) -> Vec<(u32, Option<Oid>)> {
    let Some(new) = new else {
        let last = old.map_or(0, |old| old.attempt.saturating_sub(u32::from(old.work.is_none())));
        return (1..=last).map(|attempt| (attempt, None)).collect();
    };
    let before = old.filter(|old| old.attempt == new.attempt).and_then(SharedTask::latest_work);
    Vec::from_iter((before != new.latest_work()).then(|| (new.attempt, new.latest_work())))
}

/// Each key whose value differs, with its new one.
fn differing<'a, K: Ord, V: PartialEq>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> Vec<(&'a K, Option<&'a V>)> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    keys.into_iter().filter(|key| old.get(key) != new.get(key)).map(|key| (key, new.get(key))).collect()
}

struct Pushes<'a> {
    repo: &'a Repo,
    refs: &'a Refs,
    list: Vec<RefPush>,
}

impl Pushes<'_> {
    fn add(&mut self, name: String, content: Option<&impl Serialize>) -> Result<()> {
        let encode = |content| {
            let json = serde_json::to_string(&Envelope { version: VERSION, salt: text::random_hex(16), content })?;
            self.repo.message_commit(&(json + "\n")).context("cannot store the fleet's state")
        };
        let (name, new) = (format!("{PREFIX}{name}"), content.map(encode).transpose()?);
        self.list.push(RefPush { replaces: Replaces::Exactly(self.refs.get(&name).copied()), name, new });
        Ok(())
    }
}
