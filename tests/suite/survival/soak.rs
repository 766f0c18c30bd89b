//! Many workers, and every verb at once.

use std::{fs, thread};

use super::{assert_kept, git_locks, pick, setting};
use crate::support::{World, column, eventually};

#[test]
#[ignore = "slow: a soak"]
fn no_commit_is_lost_while_32_workers_commit_and_every_verb_runs_at_once() {
    (0..2).for_each(soak);
}

/// A panic is 101, and git reports a death by a signal as 128 plus its number.
fn expected_codes(line: &str) -> &'static [i32] {
    match line.split(' ').collect::<Vec<_>>()[..] {
        // It gives up when a file goes from under it.
        ["gc", ..] => &[0, 128, 255],
        ["boop", "status" | "spawn", ..] => &[0],
        // The other verbs get in each other's way, and refuse.
        _ => &[0, 1, 3],
    }
}

fn soak(pass: usize) {
    const WORKERS: usize = 32;
    let rounds = setting("BOOP_TEST_ROUNDS", 3);
    let world = World::new();
    // `git gc` may hold a branch's lock for a moment.
    world.write(
        "../task",
        format!(
            r#"for round in $(seq {rounds}); do
                echo $round >>$BOOP_NAME
                until git add -A && git commit -qm "$BOOP_NAME $round"; do sleep 0.1; done
                git rev-parse HEAD >>"$TEST_ROOT/commits"
                until [ -e "$TEST_ROOT/gate" ]; do sleep 0.3; done
            done"#
        ),
    );
    let names: Vec<_> = (0..WORKERS).map(|number| format!("w{number}")).collect();
    world.boop("spawn --agent shell").args(names.iter().map(|name| format!("{name}::../task"))).ok();
    world.open_gate();

    let roles: [&[&str]; 4] = [
        &["boop land --all", "boop land {name}", "boop land {name} --cleanup"],
        &["boop cleanup", "boop worktree remove --force {name}", "boop undo", "boop undo {name}"],
        &["boop spawn --agent shell late-{step}::../task", "boop status", "boop undo"],
        &["gc --quiet", "boop status", "boop cleanup"],
    ];
    thread::scope(|scope| {
        for (role, lines) in roles.iter().enumerate() {
            let (world, names) = (&world, Vec::from_iter(names.iter().map(String::as_str)));
            scope.spawn(move || {
                for step in 0..rounds * 3 {
                    let line =
                        pick(lines, (pass, role, step)).replace("{name}", pick(&names, (pass, step, role, "name")));
                    let ran = world.command("git").args(line.replace("{step}", &step.to_string()).split(' ')).run();
                    assert!(ran.code.is_some_and(|code| expected_codes(&line).contains(&code)), "{line}: {ran:?}");
                }
            });
        }
    });

    let waited = world.boop("wait").run();
    assert!(matches!(waited.code, Some(0 | 3)), "{waited:?}");
    world.boop("land --all").ok();
    world.boop("cleanup").ok();
    eventually("the sweeper", || {
        fs::read_dir(world.main.join(".git/boop/unswept")).is_ok_and(|left| left.count() == 0)
    });
    world.sh("git reflog expire --expire=now --all && git gc --quiet --prune=now");
    let commits: Vec<_> = world.read("../commits").lines().map(str::to_owned).collect();
    assert!(commits.len() >= WORKERS);
    assert_kept(&world, &commits);
    assert_eq!(world.sh("git status --porcelain"), "");
    eventually("git's locks to go", || git_locks(&world).is_empty());

    // What a commit's place in the trash promises.
    for entry in world.boop("undo --list").json()["entries"].as_array().unwrap() {
        for name in column(&entry["removed"], "name") {
            world.boop("undo").arg(&name).ok();
            assert_eq!(world.sh_in(&name, "git ls-files --deleted; cat README"), "hello");
        }
    }
    assert_eq!(world.sh("git for-each-ref refs/boop/trash"), "");
    assert_kept(&world, &commits);
}
