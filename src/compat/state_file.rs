//! The state file that orchestrator scripts read, and add keys to. Nothing in boop reads it back.

use std::collections::HashMap;
use std::fs;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::config::TrustedPlaces;
use crate::error::{AtPath, Context, Result, bail};
use crate::files::{self, Access};
use crate::git::Repo;
use crate::store::{CreatedBy, Record, State, Store};
use crate::text;

const STATE_FILE: &str = ".orchestrator-state.json";

/// A piece of the file. Each worker rewrites the whole of it when it ends, so only what changes is parsed.
#[derive(Serialize)]
#[serde(untagged)]
enum Part<'a> {
    Unread(&'a RawValue),
    Parsed(Value),
    List(Vec<Part<'a>>),
}

/// Gives each a new group, in their order: a name may have been used before.
pub(crate) fn begin(repo: &Repo, store: &Store, records: &[Record]) {
    let begin = |groups: &mut Vec<Part>| edit(groups, records, |old, record| *old = group(repo, record));
    if !records.is_empty() {
        repo.reporter.warn_once_on_error(rewrite(repo, store, begin));
    }
}

/// Brings the groups of spawned worktrees up to date, in one rewrite. A failure is only a warning.
pub(crate) fn update<'a>(repo: &Repo, store: &Store, records: impl IntoIterator<Item = &'a Record>) {
    let spawned: Vec<_> = records.into_iter().filter(|record| record.mode == CreatedBy::Spawn).collect();
    let update = |groups: &mut Vec<Part>| {
        // Read under the lock, so that whoever writes last writes the latest state.
        let latest = spawned.iter().map(|&record| Ok(store.find(record.name())?.unwrap_or_else(|| record.clone())));
        edit(groups, &latest.collect::<Result<Vec<_>>>()?, |old, record| merge(old, group(repo, record)))
    };
    if !spawned.is_empty() {
        repo.reporter.warn_once_on_error(rewrite(repo, store, update));
    }
}

/// Like [`update`] for one record, unless nothing that its group shows has changed since `before`.
pub(crate) fn update_if_changed(repo: &Repo, store: &Store, before: &Record, record: &Record) {
    if group(repo, before) != group(repo, record) {
        update(repo, store, [record]);
    }
}

/// Changes each record's group where it stands, or adds one at the end.
fn edit(groups: &mut Vec<Part>, records: &[Record], change: impl Fn(&mut Value, &Record)) -> Result<()> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    let mut places = HashMap::new();
    for (place, part) in groups.iter().enumerate() {
        if let Part::Unread(text) = part
            && let Ok(Named { name }) = serde_json::from_str(text.get())
        {
            places.entry(name).or_insert((place, *text));
        }
    }
    for record in records {
        let known = places.get(record.name().as_str());
        let mut group = known.map_or(Ok(json!({})), |(_, text)| serde_json::from_str(text.get()))?;
        change(&mut group, record);
        match known {
            Some(&(place, _)) => groups[place] = Part::Parsed(group),
            None => groups.push(Part::Parsed(group)),
        }
    }
    Ok(())
}

fn rewrite(repo: &Repo, store: &Store, change: impl FnOnce(&mut Vec<Part>) -> Result<()>) -> Result<()> {
    let path =
        TrustedPlaces::new(repo, store).resolve(&repo.root().join(crate::config::WORKTREES_HOME).join(STATE_FILE));
    let path = path.with_context(|| format!("{STATE_FILE} is not written"))?;
    // What it leads to would be copied into the repository.
    if path.is_symlink() && repo.links().escape(&path)?.is_some() {
        bail!("{} is not written: it is a tracked link that leaves the repository", path.display());
    }
    let _lock = store.state_file_lock().acquire()?;
    // `npm pack` does not read `info/exclude`, and would ship this directory.
    if repo.root().join("package.json").exists() && !files::exists(&path.with_file_name(".npmignore")) {
        files::replace(&path.with_file_name(".npmignore"), b"*\n", Access::Usual)?;
    }
    let bytes =
        files::if_present(fs::read(&path)).at("read", &path)?.map_or(b"{}".into(), |bytes| text::unix_text(&bytes));
    let keys: IndexMap<String, &RawValue> = serde_json::from_slice(&bytes).or_else(|error| {
        let aside = path.with_extension("json.damaged");
        repo.reporter.warn(format!("{} is damaged ({error}), and was moved to {}", path.display(), aside.display()));
        files::rename(&path, &aside).map(|()| IndexMap::new())
    })?;
    let groups: Option<Vec<&RawValue>> = keys.get("groups").and_then(|list| serde_json::from_str(list.get()).ok());
    let mut groups = groups.into_iter().flatten().map(Part::Unread).collect();
    change(&mut groups)?;
    let mut state: IndexMap<_, _> = keys.iter().map(|(key, text)| (key.as_str(), Part::Unread(text))).collect();
    state.insert("updated", Part::Parsed(to_the_second(Timestamp::now()).into()));
    state.insert("groups", Part::List(groups));
    files::replace(&path, (serde_json::to_string_pretty(&state)? + "\n").as_bytes(), Access::Usual)
}

/// Keys that other programs added stay, at any depth.
fn merge(theirs: &mut Value, ours: Value) {
    match (theirs, ours) {
        (Value::Object(theirs), Value::Object(ours)) => {
            for (key, value) in ours {
                merge(theirs.entry(key).or_insert(Value::Null), value);
            }
        }
        (theirs, ours) => *theirs = ours,
    }
}

fn group(repo: &Repo, record: &Record) -> Value {
    let worker = &record.worker;
    let task_file = record.task.as_ref().and_then(|task| task.file.as_ref());
    let file_name = task_file.and_then(|file| file.file_stem()).unwrap_or_default().to_string_lossy();
    let awaits_agent = worker.state == State::Ready || (worker.state.is_live() && worker.pid.is_none());
    let status = if awaits_agent { "spawned".to_owned() } else { worker.state.to_string() };
    let mut group = json!({
        "name": record.worktree.name,
        "worktree": pathdiff::diff_paths(&record.worktree.path, repo.root()),
        "branch": record.branch,
        "issues": issue_numbers(&file_name),
        "task_file": task_file,
        "status": status,
        "spawned": to_the_second(record.created),
        "executor": worker.agent,
        "last_activity": { "note": worker.reason.clone().unwrap_or_else(|| worker.state.to_string()) },
    });
    if let Some(status) = worker.plan {
        group["plan_first"] = json!({ "status": status });
    }
    group
}

fn to_the_second(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// The numbers that follow the word "issue": `w1-issue29-36` gives 29 and 36.
fn issue_numbers(file_name: &str) -> Vec<u64> {
    let lower = file_name.to_lowercase();
    let after_word = lower.split("issue").skip(1).map(|rest| rest.strip_prefix('s').unwrap_or(rest));
    after_word
        .flat_map(|rest| {
            rest.split(['-', '_', ',', '+', '#']).filter(|part| !part.is_empty()).map_while(|part| part.parse().ok())
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn issue_numbers_come_from_the_file_name() {
        for (name, numbers) in [
            ("w1-issue29-36", &[29, 36][..]),
            ("Issues-4_5-login-2", &[4, 5]),
            ("issue7-issue8", &[7, 8]),
            ("w1-fix-9", &[]),
        ] {
            assert_eq!(super::issue_numbers(name), numbers);
        }
    }
}
