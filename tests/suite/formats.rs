//! What earlier releases stored still opens, and what later ones store is kept.

use serde_json::{Value, json};

use crate::support::{World, assert_has, column};

/// With its interrupted landing and removal settled, as by any command.
fn settled() -> World {
    let world = World::from_fixture("format-1");
    world.boop("worktree list").ok();
    world
}

fn states(list: &Value, key: &str) -> String {
    let pairs = column(list, key).into_iter().zip(column(list, "state"));
    let mut pairs: Vec<_> = pairs.map(|(name, state)| format!("{name}:{state}")).collect();
    pairs.sort();
    pairs.join(" ")
}

/// The one file that a shell pattern matches.
fn stored(world: &World, pattern: &str) -> String {
    world.sh(&format!("cd .git/boop; ls \"$PWD\"/{pattern}"))
}

fn read_json(world: &World, file: &str) -> Value {
    serde_json::from_str(&world.read(file)).unwrap()
}

fn edit_json(world: &World, file: &str, edit: impl FnOnce(&mut Value)) {
    let mut document = read_json(world, file);
    edit(&mut document);
    world.write(file, document.to_string());
}

#[test]
fn the_first_command_settles_an_interrupted_landing_and_removal() {
    let world = World::from_fixture("format-1");
    let before = world.rev("main");
    assert_eq!(world.sh("git status --porcelain"), "A  interrupted");
    let said = world.boop("status").ok().stderr;
    assert_has(&said, "rolled back an interrupted move of main");
    assert_has(&said, "put halfgone back");
    assert_eq!((world.rev("main"), world.sh("git status --porcelain")), (before, String::new()));
    assert_eq!(world.sh("find .git/boop -name 'landing.*'; git for-each-ref refs/boop/landing"), "");
    assert_eq!(world.sh_in("halfgone", "git status --porcelain; git show HEAD:halfgone"), "halfgone");
}

#[test]
fn every_document_is_read_and_none_is_damaged() {
    let world = settled();
    assert_eq!(
        states(&world.boop("status").json()["worktrees"], "name"),
        "blocked:blocked finished:done fixing:done halfgone:done interrupted:done lost:lost ready:ready \
         second:failed stopped:stopped unfixed:failed"
    );
    assert_eq!(world.status("blocked")["reason"], "Which colour?");
    assert_eq!(world.boop("status").json()["spares"], 1);
    let checks = world.boop("doctor").json()["checks"].take();
    assert!(!column(&checks, "status").contains(&"problem".to_owned()), "{checks}");
    assert_has(world.boop("logs finished").ok().stdout, "finished");
    assert_has(world.boop("status --events").ok().stdout, "task-landed");
    assert_eq!(states(&world.boop("task list").json()["tasks"], "id"), "first:landed second:failed");
    let listed = world.boop("undo --list").ok();
    for name in ["first", "squashed", "unmerged"] {
        assert_has(&listed.stdout, name);
    }
    assert_eq!(listed.stderr, "");
    assert_eq!(world.boop("trust -n").json()["changes"], json!([]));
    world.sh("test ! -e .git/boop/damaged; git fsck --no-dangling");
}

#[test]
#[ignore = "slow: many commands"]
fn the_trash_is_restored_and_a_landing_reversed() {
    let world = settled();
    world.boop("undo").ok();
    assert_eq!(world.read(".worktrees/unmerged/draft"), "draft\n");
    world.boop("undo").ok();
    assert_eq!(world.sh("git log -1 --format=%s; git status --porcelain"), "Change README");
    assert_eq!(world.sh_in("squashed", "git status --porcelain; cat README squashed"), "hello\nsquashed");
}

#[test]
#[ignore = "slow: many commands"]
fn stored_work_lands_resumes_and_is_cleaned_up() {
    let world = settled();
    let landed = world.boop("land --cleanup finished interrupted fixing").json();
    assert_eq!(column(&landed["results"], "outcome"), ["landed"; 3]);
    assert_eq!(world.sh("cat README finished interrupted"), "both\nfinished\ninterrupted");
    assert!(!world.exists(".worktrees/fixing"));

    assert_eq!(world.boop("resume blocked --wait").json_exiting(3)["worktrees"][0]["state"], "blocked");
    world.commit("mended", "");
    assert_eq!(states(&world.boop("run tasks").json()["tasks"], "id"), "first:landed second:landed");
    assert_eq!(world.boop("status").json()["spares"], 0);
    world.boop("cleanup --purge").ok();
    assert_eq!(world.sh("git for-each-ref refs/boop"), "");
}

#[test]
#[ignore = "slow: many commands"]
fn a_passed_check_and_a_squashed_branch_are_remembered() {
    let world = settled();
    let tip = world.sh("basename .git/boop/landed/*.json .json");
    world.sh(&format!("git branch again {tip}"));
    assert_eq!(column(&world.boop("cleanup --all-branches again").json()["removed"], "name"), ["again"]);

    world.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git");
    world.boop("install --pre-push").ok();
    world.sh("git push -q origin main");
    assert_eq!(world.sh("ls .git/boop/checks | wc -l"), "3");
}

#[test]
#[ignore = "slow: many commands"]
fn unknown_keys_survive_a_rewrite_at_any_depth() {
    let world = settled();
    let entry = world.sh("grep -l '\"name\": \"squashed\"' .git/boop/trash/*/entry.json");
    let cases = [
        (stored(&world, "worktrees/blocked/record.json"), &["", "/task", "/worker"][..], "resume blocked --wait", 3),
        (stored(&world, "runs/*/tasks/second-*"), &["", "/attempt"], "task cancel second", 0),
        (stored(&world, "trust.json"), &[""], "trust", 0),
        // This restores the worktree, but leaves the entry's move, as the target has moved on.
        (entry, &["", "/moves/0", "/moves/0/landings/0"], "undo squashed", 0),
    ];
    world.commit("later", "");
    let later = json!({ "list": [1, { "deep": null }] });
    for (file, places, command, code) in cases {
        edit_json(&world, &file, |document| {
            places.iter().for_each(|place| document.pointer_mut(place).unwrap()["later"] = later.clone())
        });
        let before = world.read(&file);
        world.boop(command).exits(code);
        assert_ne!(world.read(&file), before, "{command}");
        for place in places {
            assert_eq!(read_json(&world, &file).pointer(place).unwrap()["later"], later, "{file} {place}");
        }
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_newer_version_of_one_document_is_refused_by_name_and_left_alone() {
    let world = settled();
    for (pattern, refused, unaffected) in
        [("runs/*/tasks/second-*", "task list", "status"), ("worktrees/ready/record.json", "status ready", "task list")]
    {
        let file = stored(&world, pattern);
        let before = world.read(&file);
        edit_json(&world, &file, |document| document["version"] = json!(99));
        let error = world.boop(refused).json_exiting(1)["error"].take();
        assert_eq!(error["kind"], "newer-format");
        assert_has(&error["message"], &format!("{file} has format version 99"));
        world.boop(unaffected).ok();
        world.boop("doctor --fix").run();
        assert_eq!(read_json(&world, &file)["version"], 99);
        world.write(&file, before);
    }
}
