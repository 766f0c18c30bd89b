//! What lies outside a worktree, and must not be harmed in silence.

use crate::support::{GATE, Ran, World, assert_has, eventually, is_alive};

#[test]
#[ignore = "needs tmux and ssh-agent"]
fn removal_spares_shared_servers_and_ends_what_works_in_the_worktree() {
    let world = World::new();
    let tmux = "tmux -S $TEST_ROOT/socket";
    world.worked(
        "w",
        &format!(
            "{tmux} new-session -d -s dev 'exec sleep 600'; ssh-agent -a $TEST_ROOT/ssh >$TEST_ROOT/agent; touch w"
        ),
    );
    world.sh(&format!("{tmux} new-session -d -s mine -c $TEST_ROOT 'exec sleep 600'"));
    world.boop("land w --cleanup").ok();
    eventually("the agent's session to end", || world.sh(&format!("{tmux} list-sessions -F '#S'")) == "mine");
    assert!(is_alive(world.sh(". ../agent >/dev/null; echo $SSH_AGENT_PID")));
}

#[test]
fn removal_spares_a_server_by_its_name() {
    let world = World::new();
    world.sh("mkdir ../bin; ln -s $(command -v sh) ../bin/sccache");
    let server = |program: &str| format!("(cd /; exec {program} -c '{GATE}') & echo $! >$TEST_ROOT/{program}");
    world.worked("w", &format!("{}\n{}\ntouch w", server("sccache"), server("sh")));
    world.boop("land w --cleanup").ok();
    assert!(is_alive(world.await_line("../sccache")) && !is_alive(world.await_line("../sh")));
}

#[test]
fn a_worktree_stays_while_exec_runs_in_it() {
    let world = World::new();
    world.worked("w", "touch w");
    let exec = world.boop("worktree exec w -- sh -c").arg(format!("echo >$TEST_ROOT/began; {GATE}")).start();
    world.await_line("../began");
    let report = world.boop("land w --cleanup").json();
    assert_has(&report["kept"][0]["reason"], "`git boop worktree exec` is still running");
    world.open_gate();
    Ran::of(exec);
    assert_eq!(world.boop("cleanup").json()["removed"][0]["name"], "w");
}

#[test]
fn a_change_to_what_all_worktrees_share_is_said_and_so_is_what_removal_breaks() {
    let world = World::new();
    world.configure("hooks.setup = 'echo \"$PWD/tool\" >$(git rev-parse --git-path hooks)/post-merge'");
    let task = "git config user.email secret@example.invalid; git config branch.x.y z; git config merge.x.driver \"$PWD/run\"; touch w";
    let said = world.run_task("", task).ok().stderr;
    for changed in ["git's post-merge hook", "user.email in git's config", "merge.x.driver in git's config"] {
        assert_eq!(said.matches(&format!("changed while task ran: {changed}")).count(), 1, "{said}");
    }
    assert!(!said.contains("branch.x") && !said.contains("secret@"), "{said}");
    assert_has(
        said.lines().find(|line| line.contains("removing task breaks")).unwrap(),
        "git's post-merge hook, merge.x.driver",
    );
}

#[test]
#[ignore = "slow: many commands"]
fn boops_lines_leave_exclude_with_the_last_worktree_and_return_with_it() {
    let world = World::new();
    world.write(".git/info/exclude", "mine\r\n");
    world.write(".env.example", "");
    world.configure("worktree.dir = '../{name}'");
    world.sh(
        "for name in a b; do (cd $(git boop worktree add $name); touch $name; git add $name; git commit -qm Add); done",
    );
    world.sh("echo /later >>.git/info/exclude");
    world.boop("land a --cleanup --verify true").ok();
    assert_eq!(world.sh("git status --porcelain"), "");
    world.boop("land b --cleanup --verify 'test -z \"$(git status --porcelain)\"'").ok();
    assert_eq!(world.read(".git/info/exclude"), "mine\r\n/later\n");
    world.boop("undo").ok();
    assert_eq!(world.sh("git -C ../b status --porcelain"), "");
}

#[test]
fn of_the_first_releases_lines_only_boops_own_go() {
    let world = World::new();
    world.write(".git/info/exclude", "# git boop\n/.worktrees\n/harness.log\n/users-own\n/.harness.pid\n");
    world.boop("worktree add w").ok();
    world.boop("worktree remove w").ok();
    assert_eq!(world.read(".git/info/exclude"), "# git boop\n/.worktrees\n# end of git boop\n/users-own\n");
}

#[test]
fn a_users_repositories_share_no_port_and_no_compose_name() {
    let world = World::new();
    world.sh("git clone -q . ../client/app");
    let env_in = |repository: &str| world.sh(&format!("cd {repository}; cat $(git boop worktree add fix)/.env"));
    let (one, other) = (env_in("."), env_in("../client/app"));
    assert!(one.lines().all(|line| !other.lines().any(|theirs| theirs == line)), "{one}\n{other}");
    world.sh("git boop worktree remove fix; git clone -q . ../third/app");
    assert_eq!(env_in("../third/app"), one);
}

#[test]
fn the_seeded_files_of_an_idle_worktree_for_checks_are_not_called_the_users() {
    let world = World::new();
    world.worked("a", "touch a");
    world.boop("land a --cleanup --verify true").ok();
    assert_eq!(world.boop("worktree add b").json()["warnings"], serde_json::json!([]));
}
