//! `doctor` and `ensure-checkout`.

use crate::support::{World, assert_has};

#[test]
fn doctor_names_each_problem_and_its_remedy() {
    let world = World::new();
    world.boop("doctor").ok();
    for (content, cause, remedy) in
        [("[lnd]", "unknown key `lnd`", "`land`"), ("hooks.setup = 'x'", "not trusted", "git boop trust")]
    {
        world.write(".boop.toml", content);
        let report = world.boop("doctor").exits(1).stdout;
        assert_has(&report, cause);
        assert_has(&report, remedy);
    }
    world.sh("rm .boop.toml; mkdir -p .worktrees/stranger");
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    world.configure(&format!("agent.use = 'a'\nagents.a.command = ['absent']\nports.P = {{ base = {port} }}"));
    world.boop("spawn w:0:").ok();
    world.write_program(
        "../bin/git",
        &format!("case $* in version) echo git version 2.30.1;; *) exec {} \"$@\";; esac", world.sh("command -v git")),
    );
    let report = world.command(env!("CARGO_BIN_EXE_git-boop")).arg("doctor").exits(1).stdout;
    for part in ["2.30 is too old", "a is not installed", &format!("listens on {port}"), "stranger is foreign"] {
        assert_has(&report, part);
    }
}

#[test]
#[ignore = "slow: every kind of damage"]
fn doctor_fix_recovers_all_that_git_still_has() {
    for (damage, files_survive) in [
        ("rm .worktrees/w/.git", true),
        ("git worktree move .worktrees/w ../moved", true),
        ("echo '{\"vers' >.git/boop/worktrees/w/record.json", true),
        ("mkdir .git/worktrees/torn; touch .git/worktrees/torn/commondir", true),
        ("rm -rf .worktrees/w", false),
        ("git clean -qffdx", false),
    ] {
        let world = World::new();
        world.worked("w", "touch committed");
        world.sh_in("w", "echo staged >staged; git add staged; touch loose");
        world.sh(damage);
        assert_has(world.boop("doctor").exits(1).stdout, "doctor --fix");
        world.boop("doctor --fix").ok();
        world.boop("doctor").ok();
        let listed = world
            .boop("worktree exec w -- sh -c 'cat committed staged; test -s .env; git status --porcelain'")
            .ok()
            .stdout;
        assert_eq!(listed, format!("staged\nA  staged\n{}", if files_survive { "?? loose\n" } else { "" }), "{damage}");
    }
}

#[test]
fn doctor_fix_follows_a_repository_that_was_moved() {
    let mut world = World::new();
    world.worked("w", "touch committed");
    world.boop("land --verify-only --verify true w").ok();
    world.sh_in("w", "git clean -qfdx");
    let moved = world.root.join("moved");
    std::fs::rename(&world.main, &moved).unwrap();
    world.main = moved;
    world.boop("doctor --fix").ok();
    world.boop("land w --verify true --cleanup").ok();
    assert!(world.exists("committed") && !world.exists("../app"));
    world.boop("cleanup --purge").ok();
    world.assert_nothing_made();
}

#[test]
fn doctor_fix_leaves_a_locked_worktree_that_is_away() {
    let world = World::new();
    world.worked("w", "touch committed");
    world.sh("git worktree lock .worktrees/w; mv .worktrees/w ../away");
    assert_has(world.boop("doctor --fix").exits(1).stdout, "is missing");
    assert!(!world.exists(".worktrees/w"));
}

#[test]
fn a_rebuilt_record_has_its_place_and_its_target() {
    let world = World::new();
    world.sh("git branch release");
    world.boop("spawn --base release w:: gone::").ok();
    world.sh("git worktree move .worktrees/w ../moved; git worktree remove --force .worktrees/gone");
    world.sh("for record in .git/boop/worktrees/*/record.json; do : >$record; done");
    assert_has(world.boop("doctor --fix").ok().stdout, "no worktree of its was found");
    let status = world.status("w");
    assert_eq!(status["target"], "release");
    assert_eq!(status["path"], world.root.join("moved").to_str().unwrap());
    world.boop("status gone").fails(1, "no worktree called gone");
}

#[test]
#[ignore = "slow: many commands"]
fn doctor_fix_sets_aside_each_kind_of_damaged_document() {
    let world = World::new();
    world.write("tasks/a.md", "echo more >>a");
    let run = || world.boop("run tasks --agent shell --verify true");
    run().ok();
    world.worked("w", "touch w");
    world.boop("spawn dirty::").ok();
    world.write(".worktrees/dirty/loose", "uncommitted");
    world.boop("worktree remove --force dirty").ok();
    crate::support::eventually("the sweeper", || world.sh("ls .git/boop/unswept").is_empty());
    world.sh("cd .git/boop; for file in landing.json trust.json own/* trash/*/entry.json runs/*/run.json \
              runs/*/tasks/* worktrees/w/job.json; do printf '{\"vers' >$file; done");
    run().fails(1, "doctor --fix");
    world.boop("land w").fails(1, "doctor --fix");

    assert_has(world.boop("doctor").exits(1).stdout, "counts as never run");
    world.boop("doctor --fix").ok();
    for command in ["doctor", "logs w", "land w --verify true", "cleanup", "undo --list", "task cancel a"] {
        assert!(!world.boop(command).ok().stderr.contains("damaged"), "{command}");
    }
    run().ok();
    assert_eq!(world.sh("cat a; find .git/boop/damaged -name loose -exec cat {} +"), "more\nuncommitted");

    world.sh("for file in .git/boop/runs/*/run.json; do echo '{\"version\": 2}' >$file; done");
    world.boop("doctor --fix").fails(1, "run.json has format version 2");
}

#[test]
fn a_damaged_record_is_set_aside_and_a_newer_one_is_refused() {
    let world = World::new();
    world.worked("good", "touch good");
    world.worked("hurt", "touch hurt");
    world.write(".git/boop/worktrees/hurt/record.json", "");
    world.boop("land --all --cleanup").fails(0, "hurt is set aside");
    assert!(world.exists("good") && world.exists(".worktrees/hurt/hurt"));
    world.boop("spawn hurt -m true").fails(1, "is damaged");

    world.write(".git/boop/worktrees/hurt/record.json", "{\"version\": 2}");
    world.boop("status").fails(1, "hurt/record.json has format version 2");
}

#[test]
fn ensure_checkout_clones_once_and_never_overwrites() {
    let world = World::with_origin();
    let ensure = |url: &str, directory: &str| world.boop(&format!("ensure-checkout {url} {directory}")).at("..");
    world.sh("mkdir ../empty ../full app-part; touch ../full/file app-part/file");
    for directory in ["new/nested", "empty"] {
        assert_eq!(ensure("origin.git", directory).json()["cloned"], true);
        world.write(format!("../{directory}/README"), "edited");
        assert_eq!(ensure(&format!("file://{}/origin.git/", world.root.display()), directory).json()["cloned"], false);
        assert_eq!(world.read(format!("../{directory}/README")), "edited");
    }
    ensure("origin.git", "full").fails(1, "not a git checkout");
    ensure("origin.git", "app/app-part").fails(1, "not a git checkout");
    ensure("missing.git", "failed").fails(1, "cannot clone");
    assert_eq!(world.sh("ls -A .. | grep -c -e failed -e boop-clone || true"), "0");
}

#[test]
fn ensure_checkout_knows_each_spelling_and_prints_no_password() {
    let world = World::new();
    world.sh("git remote add origin https://me:first-secret@example.invalid/team/app.git");
    // No transport is allowed, so nothing is contacted.
    let ensure =
        |arguments: &str| world.boop(&format!("-v ensure-checkout {arguments}")).env("GIT_ALLOW_PROTOCOL", "none");
    ensure("git@example.invalid:team/app .").ok();
    ensure("ssh://git@example.invalid/team/app.git .").ok();
    for directory in [".", "../new --json"] {
        let ran = ensure(&format!("https://me:second-secret@example.invalid/team/other {directory}")).exits(1);
        assert!(!format!("{ran:?}").contains("secret"), "{ran:?}");
    }
}
