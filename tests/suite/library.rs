//! The library, called from a program that is not boop. The doctests show each call.

use std::{env, thread};

use git_boop::{
    AddWorktreeRequest, CleanupRequest, ErrorKind, LandOutcome, LandRequest, SpawnRequest, StatusRequest, WorkerState,
    Workspace,
};

use crate::support::{World, assert_has, binaries};

/// Runs the calling test again in a world that `prepare` has set up. Only there does `host` run, and it may print nothing.
///
/// Gives the world in the first process.
fn as_host(prepare: impl FnOnce(&World), host: impl FnOnce()) -> Option<World> {
    const IS_HOST: &str = "TEST_IS_HOST";
    if env::var_os(IS_HOST).is_some() {
        print!("<host>");
        host();
        println!("</host>");
        return None;
    }
    let world = World::new();
    prepare(&world);
    let again = world.command(env::current_exe().unwrap()).env(IS_HOST, "1");
    let ran = again.args(["--exact", "--nocapture", thread::current().name().unwrap()]).ok();
    assert_has(&ran.stdout, "<host></host>");
    assert_eq!(ran.stderr, "");
    Some(world)
}

/// What a library could change for the whole process.
fn process_state() -> impl PartialEq + std::fmt::Debug {
    let handler = |signal| {
        // SAFETY: with no new action, sigaction only fills in the old one, for which all zeros is a valid value.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction
        }
    };
    let handlers = Vec::from_iter((1..32).map(handler));
    (handlers, Vec::from_iter(env::vars_os()), env::current_dir().unwrap(), log::max_level())
}

fn task(name: &str) -> SpawnRequest {
    let script = format!("echo noise; echo noise >&2; echo {name} >{name}.txt; git add -A; git commit -qm {name}");
    let mut request = SpawnRequest::new(name, script);
    request.agent = Some("shell".into());
    request.wait = true;
    request
}

#[test]
fn the_main_job_prints_nothing_and_leaves_the_process_as_it_was() {
    let noisy = "hooks.pre-spawn = 'echo noise; echo noise >&2'\nland.verify = 'echo noise; echo noise >&2'";
    let host = || {
        let before = process_state();
        let workspace = Workspace::open(".").unwrap();
        thread::scope(|scope| {
            for name in ["a", "b"] {
                let workspace = &workspace;
                scope
                    .spawn(move || assert_eq!(workspace.spawn(&task(name)).unwrap().worktree.state, WorkerState::Done));
            }
        });
        assert_eq!(workspace.spawn(&task("a")).unwrap().worktree.state, WorkerState::Done);
        assert_eq!(workspace.status(&StatusRequest::named(["a"])).unwrap().worktrees[0].ahead, Some(1));

        let mut trial = LandRequest::all_done();
        trial.dry_run = true;
        for (request, outcome) in [(trial, LandOutcome::WouldLand), (LandRequest::all_done(), LandOutcome::Landed)] {
            let report = workspace.land(&request).unwrap();
            assert_eq!(Vec::from_iter(report.verdicts.iter().map(|verdict| verdict.outcome)), [outcome; 2]);
            assert_eq!(report.undo.is_some(), !request.dry_run);
        }
        let cleaned = workspace.cleanup(&CleanupRequest::all()).unwrap();
        assert_eq!((cleaned.removed.len(), cleaned.undo.is_some()), (2, true));
        assert_eq!(process_state(), before);
    };
    if let Some(world) = as_host(|world| world.configure(noisy), host) {
        assert_eq!(world.sh("git show main:a.txt main:b.txt"), "a\nb");
        world.boop("undo").ok();
        assert!(world.exists(".worktrees/a/a.txt") && world.exists(".worktrees/b/b.txt"));
    }
}

#[test]
fn an_empty_list_means_none_and_force_needs_names() {
    let prepare = |world: &World| {
        world.worked("landed", "echo 1 >landed.txt");
        world.boop("land landed").ok();
        world.worked("open", "echo 2 >open.txt");
    };
    as_host(prepare, || {
        let (workspace, none) = (Workspace::open(".").unwrap(), Vec::<String>::new());
        assert!(workspace.status(&StatusRequest::named(&none)).unwrap().worktrees.is_empty());
        // There is no remote, so any attempt to push would fail.
        let mut pushing = LandRequest::named(&none);
        pushing.push = true;
        assert!(workspace.land(&pushing).is_ok_and(|report| report.verdicts.is_empty() && report.error.is_none()));
        assert!(workspace.cleanup(&CleanupRequest::named(&none)).unwrap().removed.is_empty());

        let (mut all, mut named) = (CleanupRequest::all(), CleanupRequest::named(["open"]));
        (all.force, named.force) = (true, true);
        assert_eq!(workspace.cleanup(&all).unwrap_err().kind(), ErrorKind::InvalidInput);
        assert_eq!(workspace.status(&StatusRequest::all()).unwrap().worktrees.len(), 2);
        assert_eq!(workspace.cleanup(&named).unwrap().removed[0].name, "open");
    });
}

#[test]
fn errors_have_kinds_and_warnings_are_returned() {
    let prepare = |world: &World| {
        world.commit(".boop.toml", "hooks.setup = 'true'");
        world.write(".git/boop/worktrees/w/record.json", "{");
    };
    as_host(prepare, || {
        let workspace = Workspace::open(".").unwrap();
        assert_has(&workspace.status(&StatusRequest::all()).unwrap().warnings[0], "is damaged");
        assert_eq!(workspace.spawn(&task("a:3")).unwrap_err().kind(), ErrorKind::InvalidInput);
        assert_eq!(workspace.status(&StatusRequest::named(["nobody"])).unwrap_err().kind(), ErrorKind::NotFound);
        let untrusted = workspace.add_worktree(&AddWorktreeRequest::new("a")).unwrap_err();
        assert_eq!(untrusted.kind(), ErrorKind::Untrusted);
        assert_has(untrusted.hint().unwrap(), "git boop trust");

        assert_eq!(Workspace::open("nowhere").unwrap_err().kind(), ErrorKind::NoRepository);
        std::fs::write(".boop.toml", "land.retries = 'many'").unwrap();
        assert_eq!(Workspace::open(".").unwrap_err().kind(), ErrorKind::Config);
    });
}

#[test]
fn opening_needs_a_git_boop_of_the_same_version() {
    let prepare = |world: &World| {
        world.write_program("../bin/git-boop", "echo git-boop 0.0.7");
        world.write_program("../bin/other", "echo other");
    };
    as_host(prepare, || {
        for (opened, cause) in [
            (Workspace::open("."), "is version 0.0.7"),
            (Workspace::open_with_program(".", "../bin/other"), "is not git-boop"),
            (Workspace::open_with_program(".", "../bin/missing"), "cannot start"),
        ] {
            let error = opened.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::NoProgram);
            assert_has(&error, cause);
            assert_has(error.hint().unwrap(), env!("CARGO_PKG_VERSION"));
        }
        let workspace = Workspace::open_with_program(".", binaries().join("git-boop")).unwrap();
        assert_eq!(workspace.spawn(&task("a")).unwrap().worktree.state, WorkerState::Done);
        let mut rivals = task("b");
        rivals.agent = Some("shell,shell".into());
        assert_eq!(workspace.spawn(&rivals).unwrap_err().kind(), ErrorKind::InvalidInput);

        std::os::unix::fs::symlink(binaries().join("git-boop"), "../upgraded").unwrap();
        let workspace = Workspace::open_with_program(".", "../upgraded").unwrap();
        std::fs::remove_file("../upgraded").unwrap();
        std::os::unix::fs::symlink("bin/git-boop", "../upgraded").unwrap();
        assert_eq!(workspace.status(&StatusRequest::all()).unwrap_err().kind(), ErrorKind::NoProgram);
    });
}

#[test]
fn opening_says_when_git_boop_is_not_installed() {
    let host = || {
        // SAFETY: this process runs only this test, which has started no thread.
        unsafe { env::set_var("PATH", env::current_dir().unwrap()) };
        let error = Workspace::open(".").unwrap_err();
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::NoProgram, "there is no git-boop on PATH"));
    };
    as_host(|_| {}, host);
}
