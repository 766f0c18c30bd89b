//! A fleet on a real Gitea over HTTP. Each machine has a network of its own, and three of the five have trouble.

use std::process::Child;

use serde_json::Value;

use super::gitea::{APP, Gitea};
use crate::support::isolation::{As, installed, is_rerun_with};
use crate::support::{Ran, World, assert_has, column, eventually};

const KILLED: usize = 1;
const CUT_OFF: usize = 2;
const WRONG_CLOCK: usize = 3;

/// Each file in `done` names the files that it needs, and has one line that says who made it.
const CHECK: &str = "for f in done/*; do for n in $(sed -n 's/^needs //p' $f); do test -e done/$n || exit 1; done; \
                     test $(grep -c ^by $f) = 1 || exit 1; done";

/// A machine that is about to have trouble commits half of one task, and gets no further.
fn task(number: usize) -> String {
    let needs = [number.checked_sub(10), number.checked_sub(13).filter(|_| number.is_multiple_of(3))];
    let needs = Vec::from_iter(needs.into_iter().flatten().map(|needed| format!("t{needed}")));
    format!(
        "---\nneeds: [{}]\n---\nmachine=$(basename $BOOP_MAIN)\n\
         if rm $TEST_ROOT/trouble-$machine 2>/dev/null; then\n\
         touch half-$machine; git add -A; git commit -qm Half; sleep 600\nfi\n\
         test -e done/t{number} || printf 'needs {}\\nby %s\\n' $machine >>done/t{number}\n",
        needs.join(", "),
        needs.join(" ")
    )
}

fn start(world: &World, url: &str, number: usize) -> Child {
    let url = url.replace("127.0.0.1", &format!("10.0.{number}.1"));
    world.sh(&format!(
        "ip netns add m{number}; ip link add to{number} type veth peer name link0 netns m{number}
         ip addr add 10.0.{number}.1/24 dev to{number}; ip link set to{number} up
         ip -n m{number} addr add 10.0.{number}.2/24 dev link0; ip -n m{number} link set link0 up
         ip netns exec m{number} git clone -q {url} ../m{number}"
    ));
    let clock = if number == WRONG_CLOCK { "env FAKETIME_DONT_FAKE_MONOTONIC=1 faketime -f +3d" } else { "" };
    // With a second job it could be cut off in a landing's push, which waits minutes for the network and says nothing.
    let jobs = if number == CUT_OFF { 1 } else { 2 };
    let run =
        format!("exec ip netns exec m{number} {clock} git-boop run tasks --shared --jobs {jobs} 2>../m{number}.log");
    world.script(&run).at(format!("../m{number}")).start()
}

#[test]
#[ignore = "needs gitea, faketime and network namespaces"]
fn every_task_lands_once_though_one_machine_dies_one_is_cut_off_and_one_has_a_wrong_clock() {
    if is_rerun_with(installed("BOOP_TEST_FORGES"), As::Root) {
        return;
    }
    let count = std::env::var("BOOP_TEST_FLEET_TASKS").map_or(14, |count| count.parse().unwrap());
    let gitea = Gitea::start(&[("done/start", "by hand\n")], "fleet.lease = '15s'\nremote-timeout = '8s'\n");
    let world = &gitea.world;
    gitea.api("root", &format!("DELETE {APP}/branch_protections/main"), Value::Null);
    // faketime names its shared memory by process ids, which repeat between namespaces.
    world.sh("mount -t tmpfs none /dev/shm");
    world.write("../check", CHECK);
    world.sh("echo \"land.verify = 'sh $TEST_ROOT/check'\" >>~/.config/boop/config.toml");
    (0..count).for_each(|number| world.write(format!("tasks/t{number}.md"), task(number)));
    world.sh(&format!(
        "git add -A; git commit -qm Tasks; git push -q; touch ../trouble-m{KILLED} ../trouble-m{CUT_OFF}"
    ));
    let first = world.rev("main");
    let mut runs = Vec::from_iter((1..=5).map(|number| start(world, &gitea.url("team"), number)));

    let has = |place: &str, number: usize| {
        let tips = format!(
            "git fetch -qp origin '+refs/{place}/*:refs/seen/*'; git for-each-ref --format='%(objectname)' refs/seen"
        );
        let files = world.script(&format!("{tips} | xargs -rn1 git ls-tree --name-only; sleep 1")).run().stdout;
        files.contains(&format!("half-m{number}"))
    };
    eventually("the first half", || has("boop/fleet-work", KILLED));
    runs[KILLED - 1].kill().unwrap();
    eventually("the second half", || has("boop/fleet-work", CUT_OFF));
    world.sh(&format!("ip link set to{CUT_OFF} down"));
    eventually("the takeover", || has("heads", CUT_OFF));
    eventually("the warning", || world.read(format!("../m{CUT_OFF}.log")).contains("keeps trying"));
    world.sh(&format!("ip link set to{CUT_OFF} up"));

    // Longer than any one command of the tests may take, when there are many tasks.
    runs.iter_mut().for_each(|run| drop(run.wait()));
    let logs = Vec::from_iter((1..=5).map(|number| world.read(format!("../m{number}.log"))));
    let codes = Vec::from_iter(runs.into_iter().map(|run| Ran::of(run).code));
    assert_eq!(codes, [None, Some(0), Some(0), Some(0), Some(0)], "{}", logs.join("\n\n"));
    assert_has(&logs[CUT_OFF - 1], "its work is in the trash");
    let token = gitea.url("team").split([':', '@']).nth(2).unwrap().to_owned();
    assert!(logs.iter().all(|log| !log.contains(&token)));

    world.sh("git pull -q; git boop fleet list");
    let tasks = &world.boop("task list").json()["tasks"];
    assert_eq!(column(tasks, "state"), vec!["landed"; count]);
    assert_eq!(
        world.sh("ls done | wc -l; ls half-* | xargs"),
        format!("{}\nhalf-m{KILLED} half-m{CUT_OFF}", count + 1)
    );
    assert_eq!(world.sh(&format!("git log --no-merges --format=%h {first}.. -- done | wc -l")), count.to_string());
    // A second landing of a task would be a step that adds nothing.
    let empty = "git diff --quiet $c^ $c && echo $c || true";
    assert_eq!(world.sh(&format!("for c in $(git rev-list --first-parent {first}..); do {empty}; done")), "");
    world.sh(&format!("for c in $(git rev-list --first-parent {first}..); do git checkout -q $c; sh ../check; done"));
    assert_eq!(world.sh("git ls-remote origin 'refs/boop/*' | grep -c -e /tasks/tasks/ -e fleet-work || true"), "0");
    println!("by machine: {}", world.sh("git checkout -q main; cat done/t* | grep ^by | sort | uniq -c | xargs"));
}
