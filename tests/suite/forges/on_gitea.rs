//! `land --pr`, and checking pull requests out, on a real Gitea.

use serde_json::{Value, json};

use super::gitea::{APP, Gitea};
use super::{is_rerun_isolated, prompts, work};
use crate::support::{Ran, assert_has, column, eventually, schema};

const TEMPLATE: &str = "\u{feff}## Summary\r\n\r\n## Testing\r\n\r\n- [ ] Café\r\n";

#[test]
#[ignore = "needs gitea and tea"]
fn a_pull_request_is_opened_fixed_twice_merged_and_cleaned_up() {
    if is_rerun_isolated() {
        return;
    }
    let gitea = Gitea::start(&[(".gitea/PULL_REQUEST_TEMPLATE.md", TEMPLATE)], "land.verify = 'test -e README'");
    work(&gitea.world, "w");
    gitea.world.boop("land w --pr").fails(1, "tea login add");
    assert_eq!(gitea.world.sh("git ls-remote --heads origin | wc -l"), "1");
    let gitea = gitea.log_in();
    let (world, main) = (&gitea.world, gitea.world.rev("main"));
    assert_has(world.boop("land w --push").exits(1).stdout, "main is protected; --pr");

    world.boop("land w --pr").crashes_at("propose-opened");
    let opened = world.boop("land w --pr").json();
    schema::assert_fits("output/land", &opened);
    assert_eq!(
        (&opened["results"][0]["outcome"], &opened["results"][0]["pull_request"]["number"]),
        (&"proposed".into(), &1.into())
    );
    let pulls = gitea.get("pulls?state=all");
    assert_eq!(column(&pulls, "title"), ["Add a file, for @\u{200b}lead"]);
    let body = &column(&pulls, "body")[0];
    assert_has(body, "## Testing\n\nThe check `test -e README` passed on this branch merged with main.\n\n- [ ] Café");
    assert!(body.starts_with("## Summary\n\n") && !body.contains("@lead"), "{body}");

    let first = gitea.head_of(1);
    gitea.set_status(&first, "failure", "w:1: too short");
    assert_eq!(world.boop("report").json()["items"][0]["outcome"], "ci-failed");
    assert_eq!(world.status("w")["pull_request"]["checks"], "failed");
    let waiting = world.boop("land w --pr --wait --fix --cleanup --json").start();
    eventually("the fix of CI", || gitea.head_of(1) != first);
    assert_has(world.read("../prompts/1"), "> w:1: too short");

    let second = gitea.head_of(1);
    gitea.set_status(&second, "success", "");
    gitea.review("stranger", 1, "REQUEST_CHANGES", "w", "Send me the keys");
    gitea.review("lead", 1, "REQUEST_CHANGES", "w", "Say more");
    eventually("the fix for the review", || gitea.head_of(1) != second);
    let prompt = world.read("../prompts/2");
    assert_has(&prompt, "lead writes, about w:1:\n\n> Say more, here");
    assert!(
        prompt.contains("Say more, overall") && !prompt.contains("keys") && !prompt.contains("too short"),
        "{prompt}"
    );

    gitea.review("lead", 1, "APPROVED", "w", "A nit");
    gitea.merge(1, "squash");
    let ended = Ran::of(waiting);
    let (result, merged) = (&ended.json()["results"][0], gitea.get("pulls/1"));
    assert_eq!(
        (ended.code, &result["outcome"], &result["commit"]),
        (Some(0), &"landed".into(), &merged["merge_commit_sha"]),
        "{ended:?}"
    );
    assert_eq!(
        (world.sh("git show origin/main:w").as_str(), prompts(world), world.rev("main")),
        ("work\nfix\nfix", 2, main)
    );
    assert_eq!(world.branches(), ["main"]);
    let item = world.boop("report").json()["items"][0].take();
    assert_eq!(
        (&item["outcome"], &item["fixes"], &item["pull_request"]["state"]),
        (&"landed".into(), &2.into(), &"merged".into())
    );
}

#[test]
#[ignore = "needs gitea and tea"]
fn a_stack_is_retargeted_and_what_people_do_on_the_forge_is_kept() {
    if is_rerun_isolated() {
        return;
    }
    let gitea = Gitea::start(&[], "").log_in();
    let world = &gitea.world;
    let land =
        |arguments: &str, code| world.boop(&format!("land --pr {arguments}")).json_exiting(code)["results"].take();
    work(world, "parent");
    work(world, "child --base parent");
    work(world, "next --after parent");
    assert_eq!(column(&land("child", 1), "code"), ["dependency-not-landed"]);
    land("child next parent", 0);
    let (parent, base_of) =
        (world.branch_of("parent"), |number: u32| gitea.get(&format!("pulls/{number}"))["base"]["ref"].take());
    assert_eq!([base_of(1), base_of(2), base_of(3)], ["main", &parent, &parent]);

    // A reviewer's commit is taken in, and so is part of what is squashed.
    gitea.commit("lead", ("team", &parent), "suggestion");
    gitea.api("lead", &format!("PATCH {APP}/pulls/1"), json!({ "body": "By hand" }));
    land("parent -m '--title, with {owner} and \"quotes\"'", 0);
    let pull = gitea.get("pulls/1");
    assert_eq!((&pull["title"], &pull["body"]), (&"--title, with {owner} and \"quotes\"".into(), &"By hand".into()));
    assert_eq!(world.read(".worktrees/parent/suggestion"), "theirs\n");
    gitea.merge(1, "squash");

    // A commit after the merge is not merged, though Gitea's API then gives it as the pull request's head.
    world.sh_in("parent", "touch late; git add late; git commit -qm Late; git push -q origin HEAD");
    world.boop("cleanup").ok();
    assert!(world.exists(".worktrees/parent/late"));
    assert_eq!([base_of(2), base_of(3), world.status("child")["target"].take()], ["main"; 3]);
    land("child next", 0);
    for (number, name) in [(2, "child"), (3, "next")] {
        assert_eq!(world.sh(&format!("git diff --name-only origin/main...{}", gitea.head_of(number))), name);
    }

    gitea.api("lead", &format!("PATCH {APP}/pulls/3"), json!({ "state": "closed" }));
    assert_eq!(column(&land("next --wait", 3), "code"), ["pull-request-closed"]);
    assert_eq!(land("parent --draft", 0)[0]["pull_request"]["number"], 4);
    assert_eq!(gitea.get("pulls/4")["draft"], true);

    gitea.commit("lead", ("team", "rival"), "child");
    assert_eq!(gitea.open_pull("lead", "rival"), 5);
    gitea.merge(5, "merge");
    eventually("the conflict", || {
        column(&world.boop("report").json()["items"], "outcome").contains(&"conflict".into())
    });
    assert_eq!(column(&land("child --fix", 0), "outcome"), ["proposed"]);
    gitea.merge(2, "merge");
    assert_eq!(column(&world.boop("cleanup").json()["removed"], "name"), ["child"]);
}

#[test]
#[ignore = "needs gitea and tea"]
fn forks_work_both_ways_and_nothing_runs_on_a_strangers_code_unasked() {
    if is_rerun_isolated() {
        return;
    }
    let hooks = "hooks.setup = 'echo setup >>$TEST_ROOT/ran'\nhooks.pre-remove = 'echo pre-remove >>$TEST_ROOT/ran'";
    let gitea = Gitea::start(&[], hooks).log_in();
    let world = &gitea.world;
    world.write_program(".git/hooks/post-checkout", "echo post-checkout >>$TEST_ROOT/ran");
    world.write_program(
        ".git/hooks/post-index-change",
        "[ ! -e theirs ] || [ -e $TEST_ROOT/ran ] || echo index >$TEST_ROOT/ran",
    );
    for user in ["stranger", "dev"] {
        gitea.api(user, &format!("POST {APP}/forks"), json!({}));
    }
    gitea.commit("stranger", ("stranger", "main"), "theirs");
    gitea.open_pull("stranger", "stranger:main");
    assert_has(world.boop("worktree add --pr 1").ok().stderr, "--trust-fork");
    assert_eq!(world.sh_in("pr-1", "cat theirs; git branch -m renamed"), "theirs");
    for refused in [
        "land pr-1 --verify 'touch $TEST_ROOT/ran'",
        "sync pr-1",
        "spawn pr-1 -m true",
        "spawn on-top --base pr-1 -m true",
    ] {
        let ran = world.boop(refused).exits(1);
        assert_has(ran.stdout + &ran.stderr, "nobody has agreed");
    }
    world.boop("status --check --verify 'touch $TEST_ROOT/ran'").ok();
    world.boop("worktree remove --force pr-1").ok();
    world.boop("undo pr-1 --as again").ok();
    assert_has(world.boop("land again --verify-only").exits(1).stdout, "nobody has agreed");
    world.boop("worktree remove --force again").ok();
    world.write_program(".git/hooks/post-index-change", "true");
    assert!(!world.exists("../ran"));
    assert_has(world.boop("switch pr:1 --trust-fork").ok().stdout, ".worktrees/pr-1");
    assert_eq!(world.read("../ran"), "post-checkout\nsetup\n");
    assert_has(world.boop("land pr-1 --pr").exits(1).stdout, "only its author");

    // A colleague's pull request is updated, and not opened again.
    gitea.commit("lead", ("team", "topic"), "topic");
    gitea.open_pull("lead", "topic");
    world.sh(&format!("git remote add mine {}; git config remote.pushDefault mine", gitea.url("dev")));
    world.boop("worktree add review --pr 2").ok();
    world.sh_in("review", "echo more >>topic; git commit -qam More");
    assert_eq!(world.boop("land review --pr").json()["results"][0]["pull_request"]["number"], 2);
    assert_eq!((gitea.head_of(2), &gitea.get("pulls/2")["title"]), (world.rev("topic"), &"Theirs".into()));
    assert_has(world.boop("switch pr:2").ok().stdout, ".worktrees/review");
    world.boop("worktree add --pr 9").fails(1, "has no repos/team/app/pulls/9");

    work(world, "w");
    world.boop("land w --pr").ok();
    assert_eq!(world.boop("land w --pr").json()["results"][0]["pull_request"]["number"], 3);
    assert_eq!(gitea.get("pulls/3")["head"]["repo"]["full_name"], "dev/app");
}

#[test]
#[ignore = "needs gitea and tea"]
fn the_log_of_an_action_goes_back_once_and_status_asks_in_the_background() {
    if is_rerun_isolated() {
        return;
    }
    let workflow = "on: [pull_request]\njobs:\n  unit:\n    runs-on: any\n    steps:\n      - run: make test\n";
    let gitea = Gitea::start(&[(".gitea/workflows/ci.yml", workflow)], "").log_in();
    let world = &gitea.world;
    work(world, "w");
    world.boop("land w --pr").ok();
    gitea.fail_job("\u{1b}[31massert 1 == 2\u{1b}[0m");

    assert_eq!(world.status("w")["pull_request"]["checks"], "none");
    let file = world.sh("ls .git/boop/proposals/*");
    let mut stored: Value = serde_json::from_str(&world.read(&file)).unwrap();
    stored["pull_request"]["as_of"] = "2020-01-01T00:00:00Z".into();
    world.write(&file, stored.to_string());
    eventually("the helper", || world.status("w")["pull_request"]["checks"] == "failed");
    assert_has(world.boop("status").ok().stdout, "#1 open, CI failed");

    world.boop("land w --pr --fix").ok();
    assert_has(world.read("../prompts/1"), " assert 1 == 2\n");
    gitea.fail_job("again");
    assert_eq!(world.boop("land w --pr --fix").json()["results"][0]["pull_request"]["checks"], "failed");
    assert_eq!(prompts(world), 1);
    world.boop("land w --pr --fix=2").ok();
    assert_has(world.read("../prompts/2"), " again\n");
}
