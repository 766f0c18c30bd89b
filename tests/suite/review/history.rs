//! `logs` and `report`, when the worktree is gone.

use serde_json::{Value, json};

use super::{spawn, world};
use crate::support::{World, assert_has, column};

fn item(world: &World, name: &str) -> Value {
    let items = world.boop("report").json()["items"].take();
    items.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("{items}")).clone()
}

#[test]
fn the_log_of_a_landed_task_has_every_attempt_and_check() {
    let world = world();
    world.configure("land.verify = 'test ! -e bad || { echo It is bad; false; }'");
    let task = "[ -e $TEST_ROOT/tried ] || { touch $TEST_ROOT/tried lost; say Crashing 1; exit 1; }
        if [ $BOOP_PHASE = fix ]; then rm bad; say Fixed 0.25; else touch good bad; say Finished 0.5; fi";
    world.write("../tasks/t.md", task);
    world.boop("run ../tasks").exits(3);
    world.boop("run ../tasks --fix").ok();
    assert_eq!(world.branches(), ["main"]);

    let log = world.boop("logs t").ok().stdout;
    let parts = ["attempt 1 of 2", "Crashing", "attempt 2 of 2", "Finished", "It is bad", "Fixed", "the check passed"];
    let places = parts.map(|part| log.find(part).unwrap_or_else(|| panic!("no {part} in {log}")));
    assert!(places.is_sorted(), "{log}");
    let item = item(&world, "t");
    let facts = ["outcome", "commit", "attempts", "fixes", "cost", "summary"].map(|key| item[key].clone());
    assert_eq!(json!(facts), json!(["landed", world.rev("main"), 2, 1, 1.75, "Finished"]));

    world.boop("cleanup --purge").ok();
    world.boop("logs t").exits(1);
}

#[test]
fn what_needs_a_person_comes_first_with_a_command_that_works() {
    let world = world();
    spawn(&world, "good --wait", "echo good >README; git commit -qam Good; say 'All done' 1");
    spawn(&world, "torn --wait", "echo $BOOP_PHASE >README; git commit -qam Torn; say Mine 2");
    spawn(&world, "asks", "say Hm; [ $1 ] || echo 'Which key?' >$BOOP_BLOCKED_FILE; touch asked");
    world.boop("wait").exits(3);
    world.boop("land good torn --cleanup").exits(3);
    let report = world.boop("report").json();
    assert_eq!(column(&report["items"], "outcome"), ["conflict", "blocked", "landed"]);
    assert_eq!((&report["cost"], &report["items"][2]["summary"]), (&json!(3.0), &json!("All done")));

    for name in ["torn", "asks"] {
        world.sh(item(&world, name)["next_steps"][0].as_str().unwrap());
    }
    world.boop("wait").ok();
    world.sh(item(&world, "asks")["next_steps"][0].as_str().unwrap());
    assert_eq!(column(&world.boop("report").json()["items"], "outcome"), ["landed"; 3]);
    assert_eq!(world.boop("report --since 1ns").json()["items"], json!([]));
}

#[test]
#[ignore = "slow: many commands"]
fn it_follows_what_is_flaky_undone_reverted_and_thrown_away() {
    let world = world();
    for name in ["a", "b"] {
        spawn(&world, &format!("{name} --wait"), "touch $BOOP_NAME; git add -A; git commit -qm Work");
    }
    world.boop("land a --verify").arg("test -e $TEST_ROOT/ran || { touch $TEST_ROOT/ran; false; }").ok();
    assert_has(world.boop("report").ok().stdout, "Flaky checks: a");
    world.boop("undo").ok();
    assert_eq!(item(&world, "a")["outcome"], "done");
    world.sh("git boop land a --cleanup; git boop revert a; git boop worktree remove --force b");
    assert_eq!([&item(&world, "a")["outcome"], &item(&world, "b")["outcome"]], ["reverted", "removed"]);
}

#[test]
fn an_agents_words_stay_text_in_markdown_and_on_a_terminal() {
    let world = world();
    world.write("../event", r#"{"text":"![x](http://x.invalid) <b>@all</b> \u001b[2J\n# Heading"}"#);
    spawn(&world, "w --wait", "touch work; cat $TEST_ROOT/event; echo");
    let page = world.boop("report --markdown").ok().stdout;
    assert_has(&page, "!\\[x\\](http://x.invalid) \\<b\\>@\u{200b}all");
    assert!(!page.contains("\n# Heading") && !world.boop("report --color=always").ok().stdout.contains("\x1b[2J"));
}
