//! The marker files and the state file that orchestrator scripts read. Nothing in boop reads them back.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::error::{AtPath, Result};
use crate::git::Repo;
use crate::store::{Mode, Record, Site, State, Store};
use crate::worktree::{make, own_files, proof};
use crate::{files, notice};

const STATE_FILE: &str = ".orchestrator-state.json";

pub(super) fn reset_markers(site: &Site, log: &Path) -> Result<()> {
    for name in [own_files::DONE, own_files::EXIT, own_files::PID] {
        files::remove(&site.path.join(name))?;
    }
    link_log(site, log)
}

/// The log itself stays in the git directory, out of reach of `git clean`.
pub(crate) fn link_log(site: &Site, log: &Path) -> Result<()> {
    let link = site.path.join(own_files::LOG);
    files::remove(&link)?;
    symlink(log, &link).at("write", &link)
}

pub(super) fn write_pid(site: &Site) -> Result<()> {
    files::replace(
        &site.path.join(own_files::PID),
        format!("{}\n", std::process::id()).as_bytes(),
        files::WORLD_READABLE,
    )
}

/// The code comes first, so that whoever sees the directory can read it.
pub(super) fn write_exit(repo: &Repo, site: &Site, code: i32) -> Result<()> {
    let top = proof::of_site(repo, site)?.path;
    files::replace(&top.join(own_files::EXIT), format!("{code}\n").as_bytes(), files::WORLD_READABLE)?;
    fs::create_dir_all(top.join(own_files::DONE)).at("create", &top.join(own_files::DONE))
}

/// Gives each an empty group, in their order: a name may have been used before.
pub(crate) fn begin_groups(repo: &Repo, store: &Store, records: &[&Record]) {
    let begin = |groups: &mut Vec<Value>| {
        records.iter().for_each(|record| *slot(groups, record) = group(repo, record));
        Ok(())
    };
    if !records.is_empty() {
        notice::warn_on_error(rewrite(repo, store, begin));
    }
}

/// Brings a spawned worktree's group up to date, if it was `before` otherwise. As a view, its failure stops nothing.
pub(crate) fn update_group(repo: &Repo, store: &Store, before: &Record, record: &Record) {
    let update = |groups: &mut Vec<Value>| {
        // Whoever writes last must write the latest state.
        let latest = store.find(record.name())?;
        merge(slot(groups, record), group(repo, latest.as_ref().unwrap_or(record)));
        Ok(())
    };
    if record.mode == Mode::Spawn && group(repo, before) != group(repo, record) {
        notice::warn_on_error(rewrite(repo, store, update));
    }
}

fn slot<'a>(groups: &'a mut Vec<Value>, record: &Record) -> &'a mut Value {
    let index = groups.iter().position(|group| group["name"] == record.name().as_str()).unwrap_or(groups.len());
    groups.resize(groups.len().max(index + 1), json!({}));
    &mut groups[index]
}

fn rewrite(repo: &Repo, store: &Store, change: impl FnOnce(&mut Vec<Value>) -> Result<()>) -> Result<()> {
    let path = repo.root().join(make::HOME).join(STATE_FILE);
    let _lock = store.lock("state-file").acquire()?;
    let mut state = read_state(&path)?;
    let mut groups = state.get_mut("groups").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
    change(&mut groups)?;
    state.insert("updated".to_owned(), to_the_second(Timestamp::now()).into());
    state.insert("groups".to_owned(), groups.into());
    files::replace(&path, format!("{:#}\n", Value::Object(state)).as_bytes(), files::WORLD_READABLE)
}

fn read_state(path: &Path) -> Result<Map<String, Value>> {
    let Some(bytes) = files::if_present(fs::read(path)).at("read", path)? else { return Ok(Map::new()) };
    serde_json::from_slice(&crate::text::unix_text(&bytes)).or_else(|error| {
        let aside = path.with_extension("json.damaged");
        notice::warn(format!("{} is damaged ({error}), and was moved to {}", path.display(), aside.display()));
        files::rename(path, &aside).map(|()| Map::new())
    })
}

/// Keys that other programs added stay, at any depth.
fn merge(theirs: &mut Value, ours: Value) {
    match (theirs, ours) {
        (Value::Object(theirs), Value::Object(ours)) => {
            ours.into_iter().for_each(|(key, value)| merge(theirs.entry(key).or_insert(Value::Null), value))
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
        "name": record.site.name,
        "worktree": pathdiff::diff_paths(&record.site.path, repo.root()),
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
