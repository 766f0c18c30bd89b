//! Signals, a full disk and a crowd: nothing is lost, and repeating the command finishes its job.
//!
//! `BOOP_TEST_SEED` picks other moments, `BOOP_TEST_STRIDE=1` tries all of them, and `BOOP_TEST_ROUNDS` lengthens the soak.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::thread;

use crate::support::{World, column, eventually, is_alive};

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The same choice for the same seed and occasion.
fn pick<T: Copy>(choices: &[T], occasion: impl Hash) -> T {
    let mut hasher = DefaultHasher::new();
    (setting("BOOP_TEST_SEED", 0), occasion).hash(&mut hasher);
    choices[hasher.finish() as usize % choices.len()]
}

/// Rising numbers, with seeded gaps.
fn moments(verb: Verb) -> impl Iterator<Item = usize> {
    let gaps = Vec::from_iter(1..=setting("BOOP_TEST_STRIDE", if let Verb::Land = verb { 5 } else { 2 }));
    std::iter::successors(Some(1), move |moment| Some(moment + pick(&gaps, (verb, *moment, "gap"))))
}

#[derive(Debug, Clone, Copy, Hash)]
enum Verb {
    Spawn,
    Land,
    Cleanup,
    UndoCleanup,
    UndoLand,
}

/// A repository in which `verb` has work to do, and in which the user has unsaved work of every kind.
struct Scene {
    world: World,
    verb: Verb,
    /// The tips of the workers' branches.
    tips: Vec<String>,
}

const NAMES: [&str; 2] = ["a", "b"];
const SPAWN: &str = "spawn --agent shell a::../task b::../task";
const TASK: &str =
    "set -e; mkdir $BOOP_NAME; echo work >>$BOOP_NAME/file; seq 5000 >$BOOP_NAME/long; git rm -q old-$BOOP_NAME
git add -A; git commit -qm $BOOP_NAME; echo notes >notes.ignored";
const USERS_CHANGES: &str = "M README\nA  staged\n?? untracked";

impl Scene {
    fn before(verb: Verb) -> Scene {
        let world = World::new();
        world.write("../task", TASK);
        world.sh("seq 4000 >old-a; echo b >old-b; echo .env >>.gitignore; git add -A; git commit -qm Old
            echo edited >README; echo staged >staged; git add staged; echo untracked >untracked; echo KEY=1 >.env");
        let earlier: &[&str] = match verb {
            Verb::Spawn => &[],
            Verb::Land => &[SPAWN, "wait"],
            Verb::Cleanup | Verb::UndoLand => &[SPAWN, "wait", "land --all"],
            Verb::UndoCleanup => &[SPAWN, "wait", "land --all", "cleanup"],
        };
        let mut tips = Vec::new();
        for &arguments in earlier {
            world.boop(arguments).ok();
            if arguments == "wait" {
                tips.extend(NAMES.map(|name| world.sh_in(name, "git rev-parse HEAD")));
            }
        }
        Scene { world, verb, tips }
    }

    fn arguments(&self) -> &'static str {
        match self.verb {
            Verb::Spawn => SPAWN,
            Verb::Land => "land --all --verify true",
            Verb::Cleanup => "cleanup",
            Verb::UndoCleanup | Verb::UndoLand => "undo",
        }
    }

    /// What has to hold after the next command, whatever became of the one before.
    fn assert_whole(&self) {
        let world = &self.world;
        world.boop("wait").run();
        // A git command that writes to the checkout outlives boop, and recovery waits for it.
        eventually("recovery", || world.boop("status").ok().code == Some(0) && !world.exists(".git/boop/landing.json"));
        eventually("git's locks to go", || git_locks(world).is_empty());
        assert_eq!(world.sh("git status --porcelain"), USERS_CHANGES);
        assert_eq!(world.sh("cat README staged untracked .env"), "edited\nstaged\nuntracked\nKEY=1");
        assert_kept(world, &self.tips);
    }

    fn assert_repeating_finishes(&self) {
        let world = &self.world;
        let has_worktrees = || NAMES.iter().all(|name| world.worktree(name).exists());
        // One more `undo` would take back the command before.
        let is_undone = match self.verb {
            Verb::UndoCleanup => has_worktrees(),
            Verb::UndoLand => !world.exists("a"),
            _ => false,
        };
        if !is_undone {
            world.boop(self.arguments()).ok();
        }
        world.boop("wait").ok();
        let is_landed = !matches!(self.verb, Verb::Spawn | Verb::UndoLand);
        for name in NAMES {
            assert_eq!((world.exists(name), world.exists(format!("old-{name}"))), (is_landed, !is_landed));
        }
        if let Verb::Cleanup = self.verb {
            world.assert_nothing_made();
            for name in NAMES {
                world.boop("undo").arg(name).ok();
            }
        }
        for name in NAMES {
            let found = world.sh_in(name, &format!("cat {name}/file notes.ignored; head -n1 .env; git status -s"));
            assert_eq!(found, "work\nnotes\nKEY=1");
        }
        assert_eq!(column(&world.boop("status").json()["worktrees"], "state"), ["done"; 2]);
        self.assert_whole();
    }
}

fn git_locks(world: &World) -> String {
    // A file may go while `find` looks.
    world.sh("find .git -name '*.lock' ! -path '.git/boop/*' || true")
}

/// Each commit is on a branch or in the trash, in a sound repository.
fn assert_kept(world: &World, commits: &[String]) {
    world.sh("git fsck --no-dangling");
    let kept = world.sh("git rev-list --branches --glob=refs/boop/trash");
    assert_eq!(Vec::from_iter(commits.iter().filter(|commit| !kept.contains(*commit))), Vec::<&String>::new());
}

/// Stands in for git, and signals the process group at one of the calls that its leader makes.
const SIGNALLING_GIT: &str = r#"PATH=${PATH#*:}
[ "$PPID" = "$LEADER" ] || exec git "$@"
call=1
until mkdir "$TEST_ROOT/call-$call" 2>/dev/null; do call=$((call + 1)); done
[ "$call" = "$CALL" ] || exec git "$@"
echo $$ >"$TEST_ROOT/signaller"
[ "$SIDE" = before ] || { git "$@"; code=$?; }
kill -s "$SIGNAL" -- "-$LEADER"
[ "$SIDE" = after ] || exec git "$@"
exit "$code""#;

fn signal_at_git_calls(verb: Verb) {
    for call in moments(verb) {
        let scene = Scene::before(verb);
        let world = &scene.world;
        let (signal, side) = (pick(&["KILL", "INT"], (verb, call)), pick(&["before", "after"], (call, verb)));
        println!("{signal} {side} call {call}");
        world.write_program("../signalling/git", SIGNALLING_GIT);
        let line = format!("LEADER=$$ PATH=$TEST_ROOT/signalling:$PATH exec git-boop {}", scene.arguments());
        let command = world.script(&line).env("CALL", call.to_string()).env("SIGNAL", signal).env("SIDE", side);
        let ran = command.in_own_group().run();
        if !world.exists(format!("../call-{call}")) {
            assert!(call > 1 && ran.code == Some(0), "{ran:?}");
            return;
        }
        eventually("that git call to end", || !is_alive(world.await_line("../signaller")));
        assert!(signal != "KILL" || ran.code.is_none(), "{ran:?}");
        scene.assert_whole();
        scene.assert_repeating_finishes();
    }
}

#[test]
fn spawn_survives_a_signal_at_git_calls() {
    signal_at_git_calls(Verb::Spawn);
}

#[test]
fn land_survives_a_signal_at_git_calls() {
    signal_at_git_calls(Verb::Land);
}

#[test]
fn cleanup_survives_a_signal_at_git_calls() {
    signal_at_git_calls(Verb::Cleanup);
}

#[test]
fn undo_survives_a_signal_at_git_calls() {
    signal_at_git_calls(Verb::UndoCleanup);
    signal_at_git_calls(Verb::UndoLand);
}

#[test]
fn a_spawn_that_dies_just_before_its_supervisor_starts_is_finished_by_repeating_it() {
    let scene = Scene::before(Verb::Spawn);
    scene.world.boop(SPAWN).crashes_at("launch-recorded");
    scene.assert_whole();
    scene.assert_repeating_finishes();
}

#[test]
fn files_that_a_landing_or_its_rollback_wrote_in_part_are_not_taken_for_the_users() {
    let scene = Scene::before(Verb::Land);
    scene.world.boop("land --all").crashes_at("land-files-updated");
    scene.world.sh("for cut in a/long:8192 old-a:4096 old-b:0; do seq 5000 | head -c ${cut#*:} >${cut%:*}; done");
    scene.assert_whole();
    scene.assert_repeating_finishes();
}

/// Kills the process group while git holds the locks of one of its ref transactions.
const KILLING_HOOK: &str = r#"[ "$1" = prepared ] && [ -n "$LEADER" ] && [ -z "$BOOP_PROCESS_MARK" ] || exit 0
call=1
until mkdir "$TEST_ROOT/call-$call" 2>/dev/null; do call=$((call + 1)); done
[ "$call" != "$CALL" ] || kill -s KILL -- "-$LEADER""#;

#[test]
fn a_kill_within_a_ref_transaction_leaves_no_ref_locked() {
    for verb in [Verb::Spawn, Verb::Land, Verb::Cleanup, Verb::UndoCleanup] {
        for call in moments(verb) {
            println!("{verb:?} at transaction {call}");
            let scene = Scene::before(verb);
            let world = &scene.world;
            world.write_program(".git/hooks/reference-transaction", KILLING_HOOK);
            let command = world.script(&format!("LEADER=$$ exec git-boop {}", scene.arguments()));
            let ran = command.env("CALL", call.to_string()).in_own_group().run();
            if ran.code == Some(0) {
                assert!(call > 1);
                break;
            }
            assert_eq!(ran.code, None, "{ran:?}");
            scene.assert_whole();
            scene.assert_repeating_finishes();
        }
    }
}

#[test]
#[ignore = "needs unshare and mount"]
fn every_verb_survives_a_full_disk() {
    const INSIDE: &str = "ON_SMALL_DISK";
    const PAGE: u64 = 4096;
    if std::env::var_os(INSIDE).is_none() {
        // This test again, in a namespace whose temporary directory is small.
        let mount = r#"mount -t tmpfs -o size=8m none "$TMPDIR" && exec "$0" --ignored --exact "$1""#;
        let world = World::empty();
        let command = world.command("unshare").args(["--map-root-user", "--mount", "sh", "-c", mount]);
        let command = command.arg(std::env::current_exe().unwrap()).arg(thread::current().name().unwrap());
        let ran = command.env(INSIDE, "1").env("BOOP_TEST_SEED", setting("BOOP_TEST_SEED", 0).to_string()).ok();
        return crate::support::assert_has(ran.stdout, "1 passed");
    }
    for verb in [Verb::Spawn, Verb::Land, Verb::Cleanup, Verb::UndoCleanup, Verb::UndoLand] {
        let mut free_pages = 0;
        loop {
            println!("{verb:?} with {free_pages} free pages");
            let scene = Scene::before(verb);
            let world = &scene.world;
            // The workers' own commits are not what is tested, so they wait for room.
            if let Verb::Spawn = verb {
                world.write("../task", format!("{}{TASK}", crate::support::GATE));
            }
            let mut filler = File::create(world.root.join("filler")).unwrap();
            while filler.write_all(&[1; PAGE as usize]).is_ok() {}
            filler.set_len(filler.metadata().unwrap().len() - free_pages * PAGE).unwrap();
            let ran = world.boop(scene.arguments()).run();
            filler.set_len(0).unwrap();
            world.open_gate();
            println!("{ran:?}");
            assert!(matches!(ran.code, Some(0 | 1 | 3)));
            scene.assert_whole();
            for name in NAMES.into_iter().filter(|name| world.exists(format!(".git/boop/worktrees/{name}/job.json"))) {
                // A supervisor that could not write ends its worker, and `spawn` then refers to `resume`.
                if matches!(world.status(name)["state"].as_str(), Some("lost" | "failed")) {
                    world.boop("resume").arg(name).ok();
                }
            }
            if ran.code == Some(0) && matches!(verb, Verb::Land | Verb::UndoLand) {
                assert_eq!(world.exists("a"), matches!(verb, Verb::Land));
            }
            scene.assert_repeating_finishes();
            if ran.code == Some(0) && free_pages > 0 {
                break;
            }
            free_pages += pick(&[1, 2, 3], (verb, free_pages)) + free_pages / 3;
        }
    }
}

#[test]
fn no_commit_is_lost_while_32_workers_commit_and_every_verb_runs_at_once() {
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
                    let line = pick(lines, (role, step)).replace("{name}", pick(&names, (step, role)));
                    let ran = world.command("git").args(line.replace("{step}", &step.to_string()).split(' ')).run();
                    // Refusals are to be expected, and gc gives up when a file goes from under it.
                    let may_fail = line.starts_with("gc") || !line.contains("status") && !line.contains("spawn");
                    assert!(ran.code == Some(0) || may_fail && ran.code != Some(101), "{line}: {ran:?}");
                }
            });
        }
    });

    world.boop("wait").run();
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
}
