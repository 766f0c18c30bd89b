//! The untracked files, links and hooks that make a worktree ready to work in.

use crate::support::{GATE, World, assert_has};

#[test]
fn env_keeps_all_but_boops_keys() {
    let world = World::new();
    world.configure(
        "[ports]\nHTTP_PORT = { base = 8090, step = 10 }\n[env]\nURL = 'http://localhost:{HTTP_PORT}/{name}'\n",
    );
    let original = "# café\r\nexport HTTP_PORT=\"1\" # web\r\nKEY='a\r\nHTTP_PORT=2\r\n'\r\n\r\nHTTP_PORT=3\r\nLAST=x";
    world.write(".env", original);
    world.sh("chmod 640 .env");
    world.boop("spawn w:2:").ok();
    let expected = "# café\r\nexport HTTP_PORT=\"8110\" # web\r\nKEY='a\r\nHTTP_PORT=2\r\n'\r\n\r\nLAST=x\r\nCOMPOSE_PROJECT_NAME=app-w\r\nURL=http://localhost:8110/w\r\n";
    assert_eq!((world.read(".worktrees/w/.env").as_str(), world.mode(".worktrees/w/.env")), (expected, 0o640));
    assert_eq!(world.read(".env"), original);
}

#[test]
fn a_value_stays_text_in_env_and_in_the_environment() {
    let world = World::new();
    let value = "\"$(touch gotcha)\" `id` \\ #x\nnext";
    world.configure(&format!("[env]\nODD = {}", serde_json::json!(value)));
    world.boop("spawn w::").ok();
    assert_eq!(world.sh_in("w", ". ./.env; printf %s \"$ODD\""), value);
    assert_eq!(world.boop("worktree exec w -- printenv ODD").ok().stdout.trim(), value);
    assert!(!world.exists(".worktrees/w/gotcha"));
}

#[test]
fn a_tracked_env_is_never_edited_and_a_linked_one_never_written_through() {
    let world = World::new();
    world.write("../secrets", "HTTP_PORT=1\n");
    world.sh("ln -s ../secrets .env");
    world.boop("spawn linked:1:").ok();
    assert_has(world.read(".worktrees/linked/.env"), "HTTP_PORT=8100");
    assert_eq!((world.read("../secrets").as_str(), world.mode(".worktrees/linked/.env")), ("HTTP_PORT=1\n", 0o600));

    world.sh("rm .env; echo HTTP_PORT=1 >.env; git add -f .env; git commit -qm Track");
    world.boop("spawn --wait --agent shell tracked:2 -m 'test $HTTP_PORT = 8110'").ok();
    assert_eq!(world.read(".worktrees/tracked/.env"), "HTTP_PORT=1\n");
}

#[test]
fn copy_and_worktreeinclude_bring_nested_files_with_their_modes_and_links() {
    let world = World::new();
    world.commit("web/tracked.txt", "committed");
    world.commit(".gitignore", "cache/\ncerts/\nnode_modules/\n*.key\n");
    for path in [
        "web/.env.local",
        "cache/deep/tool",
        "cache/skip.tmp",
        "certs/dev/a [1].pem",
        "certs/other",
        "notes.pem",
        "node_modules/pkg/.env",
        "x.key",
    ] {
        world.write(path, path);
    }
    world.write("web/tracked.txt", "edited");
    world.write(
        ".worktreeinclude",
        "\u{feff}# ignored files only\r\ncache/\r\n!cache/skip.tmp\r\n\r\n*.pem\r\ntracked.txt",
    );
    world.sh("chmod 751 cache/deep/tool; ln -s deep/tool cache/link; ln -s missing cache/dangling");
    world.boop("spawn first::").ok();
    world.boop("spawn w::").ok();

    let brought = world.sh_in("w", "git ls-files --others | grep -v -e '^.env$' -e '^.boop'");
    assert_eq!(brought, "cache/dangling\ncache/deep/tool\ncache/link\ncerts/dev/a [1].pem\nweb/.env.local");
    assert_eq!(world.mode(".worktrees/w/cache/deep/tool"), 0o751);
    assert_eq!(
        world.sh_in("w", "readlink cache/link; cat web/tracked.txt; git add -A; git status --porcelain"),
        "deep/tool\ncommitted"
    );
}

#[test]
fn without_secrets_only_generated_keys_are_written() {
    let world = World::new();
    world.configure("[worktree]\nsecrets = false\ncopy = ['.env', '.env.*', 'local/']\n[ports]\n");
    for path in [".env", ".env.local", "local/.env", "local/other"] {
        world.write(path, "SECRET=1\n");
    }
    world.boop("spawn w::").ok();
    assert_eq!(world.read(".worktrees/w/.env"), "COMPOSE_PROJECT_NAME=app-w\n");
    assert_eq!(world.sh_in("w", "grep -rl SECRET ."), "./local/other");
}

#[test]
fn a_link_is_never_committed_though_the_ignore_rule_names_a_directory() {
    let world = World::new();
    world.configure("[worktree]\nlink = ['node_modules', 'absent']\n");
    world.write("node_modules/pkg/index.js", "shared");
    world.worked("w", "test -L node_modules; cp node_modules/pkg/index.js copy");
    assert_eq!(world.sh_in("w", "git show --name-only --format="), "copy");
}

#[test]
fn a_file_that_the_start_commit_has_is_not_overwritten() {
    let world = World::new();
    world.sh("git switch -qc other; echo theirs >.env.test; git add .env.test; git commit -qm Track; git switch -q main; echo mine >.env.test");
    world.boop("spawn --base other w::").ok();
    assert_eq!(world.read(".worktrees/w/.env.test"), "theirs\n");
}

#[test]
fn pre_spawn_runs_once_and_its_failure_stops_the_batch() {
    let world = World::new();
    world
        .configure("[hooks]\npre-spawn = 'echo $BOOP_TARGET >>../calls; test -s .index || { echo no index; exit 1; }'");
    world.boop("-q spawn a:: b::").fails(1, "no index");
    world.assert_nothing_made();
    world.write(".index", "x");
    world.boop("spawn a:: b::").ok();
    assert_eq!(world.read("../calls"), "main\nmain\n");
}

#[test]
fn setup_runs_in_the_worker_before_the_agent_and_post_worker_after_it() {
    let world = World::new();
    world.configure(&format!("[hooks]\nsetup = '''{GATE}echo $HTTP_PORT >made.ignored'''\npost-worker = 'echo $BOOP_NAME $BOOP_STATE >../../../after'"));
    assert_eq!(world.spawn("w:1", "grep 8100 made.ignored")["state"], "running");
    assert_has(world.read(".worktrees/.orchestrator-state.json"), "\"status\": \"spawned\"");
    world.open_gate();
    world.boop("wait").ok();
    assert_eq!(world.read("../after"), "w done\n");
}

#[test]
fn a_failed_setup_fails_the_worker_and_its_output_is_in_the_log() {
    let world = World::new();
    world.configure("[hooks]\nsetup = 'echo cannot install >&2; exit 9'");
    world.spawn("w", "touch ran");
    assert_has(world.boop("wait").exits(3).stdout, "setup hook failed with exit code 9: cannot install");
    assert_has(world.boop("logs w").ok().stdout, "cannot install");
    assert!(!world.exists(".worktrees/w/ran"));
}
