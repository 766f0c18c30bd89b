//! `run --pr`, `loop --label` and `spawn --issue`, on a real Gitea.

use serde_json::json;

use super::gitea::{APP, Gitea};
use super::{TASK, is_rerun_isolated};
use crate::support::{Ran, assert_has, column, eventually, schema};

#[test]
#[ignore = "needs gitea and tea"]
fn a_task_starts_when_what_it_needs_has_been_merged_and_a_night_can_be_one_pull_request() {
    if is_rerun_isolated() {
        return;
    }
    let gitea = Gitea::start(&[], "").log_in();
    let (world, main) = (&gitea.world, gitea.world.rev("main"));
    let after = |needed: &str| format!("---\nneeds: [{needed}]\n---\n{TASK}test -e {needed}");
    world.write("../tasks/a.md", TASK);
    world.write("../tasks/b.md", after("a"));
    world.write("../tasks/c.md", after("b"));
    let states = || column(&world.boop("run ../tasks --pr").json_exiting(3)["tasks"], "state");
    assert_eq!([states(), states()], [["in-review", "skipped", "skipped"]; 2]);
    gitea.merge(1, "squash");
    assert_eq!(states(), ["landed", "in-review", "skipped"]);

    let watching = world.boop("run ../tasks --pr --watch --fix").in_own_group().start();
    let first = gitea.head_of(2);
    gitea.review("lead", 2, "COMMENT", "b", "Say more");
    eventually("the fix", || gitea.head_of(2) != first);
    gitea.merge(2, "rebase");
    gitea.merge(3, "merge");
    eventually("the last task", || column(&world.boop("task list").json()["tasks"], "state") == ["landed"; 3]);
    world.sh(&format!("kill -INT -{}", watching.id()));
    Ran::of(watching);
    assert_eq!((world.sh("git show origin/main:b").as_str(), world.rev("main")), ("work\nfix", main));

    world.write("../night/x.md", TASK);
    world.write("../night/y.md", "echo 'Ask @lead' >$BOOP_BLOCKED_FILE");
    let night = world.boop("run ../night --into night --pr").json_exiting(3);
    schema::assert_fits("output/run", &night);
    assert_eq!(
        (column(&night["tasks"], "state"), &night["pull_request"]["number"]),
        (vec!["landed".into(), "blocked".into()], &4.into())
    );
    assert_has(&column(&json!([gitea.get("pulls/4")]), "body")[0], "## Needs you\n\n- **y** (blocked");
    world.write("../night/z.md", TASK);
    assert_eq!(world.boop("run ../night --pr").json_exiting(3)["pull_request"]["number"], 4);
    let pull = gitea.get("pulls/4");
    assert_eq!((&pull["title"], gitea.head_of(4)), (&"night: 2 tasks".into(), world.rev("night")));
    assert_has(&pull["body"], "- **z** (");
}

#[test]
#[ignore = "needs gitea and tea"]
fn issues_become_tasks_and_their_pull_requests_close_them() {
    if is_rerun_isolated() {
        return;
    }
    let gitea = Gitea::start(&[], "").log_in();
    let world = &gitea.world;
    let label =
        gitea.api("root", &format!("POST {APP}/labels"), json!({ "name": "for agents", "color": "#000000" }))["id"]
            .take();
    for (number, author) in (1..).zip(["lead", "stranger", "lead", "lead", "lead"]) {
        gitea.api(
            author,
            &format!("POST {APP}/issues"),
            json!({ "title": format!("Wish {number}"), "body": TASK.replace('\n', "\r\n") }),
        );
        if number < 5 {
            gitea.api("lead", &format!("POST {APP}/issues/{number}/labels"), json!({ "labels": [label] }));
        }
    }
    let listed = world.boop("loop --label 'for agents' --json").ok();
    assert_eq!(column(&listed.json()["tasks"], "id"), ["issue-1", "issue-3", "issue-4"]);
    assert_has(listed.stderr, "#2 is left out");
    assert_eq!(world.boop("loop --label unknown").json()["tasks"], json!([]));

    let work = |code| world.boop("loop --label 'for agents' --run --pr -j 1").json_exiting(code)["tasks"].take();
    assert_eq!(column(&work(3), "state"), ["in-review"; 3]);
    assert_has(&gitea.get("pulls/6")["body"], "Closes #1");
    (6..=8).for_each(|number| gitea.merge(number, "squash"));
    assert_eq!(column(&work(0), "state"), ["landed"; 3]);
    assert_eq!(world.branches(), ["main"]);

    // Work that the check has held back does not land once its issue is closed.
    let unwanted =
        gitea.api("lead", &format!("POST {APP}/issues"), json!({ "title": "No", "body": TASK, "labels": [label] }));
    let local = |check: &str| world.boop(&format!("loop --label 'for agents' --run --land --verify '{check}'"));
    local("test ! -e issue-9").exits(3);
    gitea.api("lead", &format!("PATCH {APP}/issues/{}", unwanted["number"]), json!({ "state": "closed" }));
    local("true").ok();
    assert!(!world.exists("issue-9") && world.exists(".worktrees/issue-9/issue-9"));

    world.boop("spawn --issue 6").fails(1, "is a pull request");
    assert_has(world.boop("spawn theirs --issue 2 -n").ok().stderr, "stranger, who has no write access");
    world.boop("spawn --issue 5 --wait").ok();
    world.boop("land issue-5 --pr").ok();
    assert_eq!(gitea.get("pulls/10")["title"], "Wish 5");
    gitea.merge(10, "merge");
    eventually("the issues to close", || column(&gitea.get("issues?state=open&type=issues"), "number") == ["2"]);
}
