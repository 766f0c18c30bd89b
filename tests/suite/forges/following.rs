//! Following a pull request through outages, failing fixes and a maintainer's changes, with the real `gh`.

use serde_json::json;

use super::stand_in::{Service, StandIn};
use super::{TASK, is_rerun_isolated, prompts, work};
use crate::support::http::Response;
use crate::support::{Ran, assert_has, column, eventually};

/// Puts the pushed branch on the remote's `main` as one commit, after `script` has changed it.
fn squash(forge: &StandIn, script: &str) {
    let branch = forge.state().pull["head"].as_str().unwrap().to_owned();
    let ids = forge.world.sh(&format!(
        "git clone -q -b {branch} ../origin.git ../other; cd ../other; {script}; git push -q origin HEAD:refs/pull/7/head :{branch}
        git rev-parse HEAD; git reset -q --soft origin/main; git commit -qm Squash; git push -q origin HEAD:main; git rev-parse HEAD"
    ));
    forge.state().merged = ids.split_once('\n').map(|(head, commit)| (head.to_owned(), commit.to_owned()));
}

#[test]
#[ignore = "needs gh"]
fn a_wait_outlasts_an_outage_and_what_a_maintainer_has_dropped_is_not_offered_again() {
    if is_rerun_isolated() {
        return;
    }
    let forge = StandIn::start(Service::GitHub);
    work(&forge.world, "w");
    forge.state().troubles = (0..5).map(|_| Response::json(502, json!({}))).collect();
    let waiting = forge.boop("land w --pr --wait --cleanup --json").start();
    eventually("the pull request", || forge.state().opened == 1);
    forge.state().troubles = [403, 404, 502].map(|status| Response::json(status, json!({}))).into();
    eventually("the errors", || forge.state().troubles.is_empty());
    squash(&forge, "echo better >w; git commit -qa --amend -m Better");
    let ended = Ran::of(waiting).json();
    assert_eq!((column(&ended["results"], "outcome"), forge.state().opened), (vec!["landed".to_owned()], 1));
    assert_eq!(column(&ended["kept"], "code"), ["unmerged"]);
}

#[test]
#[ignore = "needs gh"]
fn a_failed_fix_is_asked_for_again_but_not_for_ever() {
    if is_rerun_isolated() {
        return;
    }
    let forge = StandIn::start(Service::GitHub);
    work(&forge.world, "w");
    forge.boop("land w --pr").ok();
    forge.state().is_reviewed = true;
    forge.world.write("../outage", "");
    for _ in 0..10 {
        assert_has(forge.boop("land w --pr --fix").exits(3).stdout, "changes requested by lead; not fixed");
    }
    assert_has(forge.boop("land w --pr --fix").ok().stderr, "has had 10 fixes");
    assert_eq!(prompts(&forge.world), 10);
}

#[test]
#[ignore = "needs gh"]
fn a_file_that_turns_up_during_the_review_is_not_published() {
    if is_rerun_isolated() {
        return;
    }
    let forge = StandIn::start(Service::GitHub);
    forge.world.write("../tasks/w.md", TASK);
    let watching = forge.boop("run ../tasks --pr --watch").in_own_group().start();
    let state = || column(&forge.boop("task list ../tasks").json()["tasks"], "state");
    eventually("the review", || state() == ["in-review"]);
    forge.world.write(".worktrees/w/notes", "mine");
    squash(&forge, "true");
    eventually("the landing", || state() == ["landed"]);
    forge.world.sh(&format!("kill -INT -{}", watching.id()));
    Ran::of(watching);
    assert_eq!((forge.world.sh_in("w", "git status -s").as_str(), forge.state().opened), ("?? notes", 1));
}

#[test]
#[ignore = "needs gh"]
fn a_run_that_never_ends_proposes_what_it_has_gathered() {
    if is_rerun_isolated() {
        return;
    }
    let forge = StandIn::start(Service::GitHub);
    forge.world.write("../tasks/a.md", TASK);
    let watching = forge.boop("run ../tasks --into night --pr --watch").in_own_group().start();
    eventually("the pull request", || forge.state().pull["title"] == "night: 1 task");
    forge.world.write("../tasks/b.md", TASK);
    eventually("its update", || forge.state().pull["title"] == "night: 2 tasks");
    forge.world.sh(&format!("kill -INT -{}", watching.id()));
    Ran::of(watching);

    // A reviewer's commit there has had no check, so the branch that tasks land on does not get it.
    let night = forge.world.rev("night");
    forge.world.sh(
        "git clone -q -b night ../origin.git ../other; cd ../other; git commit -q --allow-empty -m Theirs; git push -q",
    );
    assert_eq!(forge.boop("run ../tasks --pr").json()["pull_request"]["number"], 7);
    assert_eq!((forge.world.rev("night"), forge.state().opened), (night, 1));
}
