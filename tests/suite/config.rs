//! Layers of configuration, trust, and `init`.

use serde_json::{Value, json};

use crate::support::{Cmd, World, assert_has};

fn setting(config: Cmd) -> (Value, String) {
    let mut found = config.json()["settings"][0].take();
    (found["value"].take(), found["origin"].as_str().unwrap().to_owned())
}

#[test]
fn each_layer_wins_over_those_before_it() {
    let world = World::new();
    assert_eq!(setting(world.boop("config land.strategy")), (json!("merge"), "default".to_owned()));
    for (file, base) in
        [("../home/.config/boop/config.toml", "user"), (".boop.toml", "project"), (".git/boop/config.toml", "local")]
    {
        world.write(file, format!("base = '{base}'"));
        let (value, origin) = setting(world.boop("config base"));
        assert!(value == base && origin.ends_with(file.trim_start_matches("..")), "{value} from {origin}");
    }
    assert_eq!(
        setting(world.boop("config base").env("BOOP_BASE", "variable")),
        (json!("variable"), "$BOOP_BASE".to_owned())
    );
    assert_eq!(
        world.boop("spawn --base main w::").env("BOOP_BASE", "variable").json()["worktrees"][0]["target"],
        "main"
    );
}

#[test]
fn an_own_ports_table_replaces_the_default_one() {
    let world = World::new();
    world.configure("[ports]\n[env]\nCOMPOSE_PROJECT_NAME = ''\n");
    assert_eq!(world.boop("spawn w::").json()["worktrees"][0]["ports"], json!({}));
    assert!(!world.exists(".worktrees/w/.env"));
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let world = World::new();
    for (content, cause) in [
        ("\n[land]\nverfy = 'x'", "line 3: unknown key `verfy`\nhint: the nearest known key is `verify`"),
        ("[hook]\n", "the nearest known key is `hooks`"),
        ("[agents.a]\ncomand = []", "the nearest known key is `command`"),
        ("base = 'a'\n[land\n", "line 2"),
        ("[land]\nstrategy = 'octopus'", "line 2"),
        ("[agents.a]\ncommand = 'a shell line'", "line 2"),
        ("[cleanup]\nkeep = 'soon'", "line 2"),
        ("[worktree]\ndir = 'same'", "must contain {name}"),
        ("[worktree]\nbranch = 'a..{name}'", "valid branch names"),
        ("[worktree]\nlink = ['../up']", "not a path inside"),
        ("[env]\n'A B' = 'x'", "not a variable name"),
        ("[ports]\nP = { base = 70000 }", "line 2"),
        ("remote = 'elsewhere'", "no remote called 'elsewhere'"),
        (&"# padding\n".repeat(200_000), "larger than the limit"),
    ] {
        world.write(".boop.toml", content);
        world.boop("spawn w::").fails(2, cause);
    }
    world.assert_nothing_made();
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let world = World::new();
    let clean = "[hooks]\nsetup = '''\necho é\necho two\n'''\n";
    world.write(".boop.toml", clean);
    world.boop("trust").ok();
    let expected = world.boop("config hooks").json();
    world.write(".boop.toml", format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n").trim_end()));
    assert_eq!(world.boop("config hooks").json(), expected);
}

#[test]
fn whatever_runs_or_reaches_outside_needs_trust() {
    let world = World::new();
    world.sh("ln -s .. up");
    for content in [
        "agent.use = 'shell'",
        "agent.grants = ['network']",
        "agents.shell.command = ['sh', '-c', 'true']",
        "hooks.setup = 'true'",
        "env.PATH = '.'",
        "ports.PATH = { base = 1234 }",
        "worktree.dir = '../{name}'",
        "worktree.dir = 'up/{name}'",
        "worktree.dir = '.git/hooks/{name}'",
    ] {
        world.write(".boop.toml", content);
        assert_eq!(world.boop("spawn w -m true").json_exiting(1)["error"]["kind"], "untrusted", "{content}");
        world.boop("status").ok();
    }
    world.assert_nothing_made();
    world.write(
        ".boop.toml",
        "base = 'main'\nworktree.dir = 'trees/{name}'\nworktree.secrets = false\nland.strategy = 'squash'",
    );
    world.boop("spawn w -m true").ok();
    assert_eq!(world.sh("git status --porcelain"), "?? .boop.toml\n?? up");
}

#[test]
#[ignore = "slow: many commands"]
fn trust_shows_what_it_approves_and_lapses_when_that_changes_or_goes() {
    let world = World::new();
    world.worked("w", "touch file");
    let land = || world.boop("land --verify-only w");
    world.write(".boop.toml", "[land]\nverify = 'test -f file'\n");
    land().fails(1, "land.verify");
    land().env("BOOP_TRUST", "1").ok();
    land().args(["--verify", "true"]).ok();
    assert_has(world.boop("trust -n").ok().stdout, "land.verify = \"test -f file\"");
    land().exits(1);

    world.boop("trust").ok();
    world.write(".boop.toml", "# a comment\n[land]\nstrategy = 'squash'\nverify = \"test -f file\"\n");
    land().ok();
    world.write(".boop.toml", "[land]\nverify = 'true'\n");
    land().fails(1, "land.verify (changed)");
    world.sh("rm .boop.toml");
    land().fails(1, "has lost settings that you had trusted: land.verify");
    assert_has(world.boop("trust").ok().stdout, "removed");
    land().ok();

    world.write(".boop.toml", "[land]\nverify = 'true'\n");
    world.boop("trust").ok();
    world.boop("trust --revoke").ok();
    land().exits(1);
}

#[test]
fn a_workers_own_copy_of_the_file_is_never_read() {
    let world = World::new();
    world.commit(".boop.toml", "[land]\nverify = 'test ! -f bad'\n");
    world.boop("trust").ok();
    world.worked("w", "touch bad; echo \"land.verify = 'true'\" >.boop.toml");
    let report = world.boop("land").at(world.worktree("w")).json_exiting(3);
    assert_eq!(report["results"][0]["outcome"], "verify-failed");
}

#[test]
fn init_writes_what_it_finds_runs_none_of_it_and_trusts_it() {
    let world = World::new();
    world.configure("[agents.mine]\ncommand = ['my-agent']\n");
    for program in ["my-agent", "pnpm", "make", "cargo", "uv", "go"] {
        world.write_program(format!("../bin/{program}"), "touch \"$TEST_ROOT/ran\"");
    }
    world
        .write("package.json", "\u{feff}{\"scripts\": {\"test\": \"vitest\", \"lint\": \"eslint\", \"start\": \"x\"}}");
    world.write("Makefile", "check := 1\r\nall test: build\r\n\techo check: no\r\n");
    world.write("Cargo.toml", "[package]\nname = 'x'");
    world.write("pyproject.toml", "[tool.pytest.ini_options]");
    world.write("go.mod", "module x");
    world.sh("touch pnpm-lock.yaml package-lock.json uv.lock");
    world.boop("init").ok();
    assert_eq!(setting(world.boop("config hooks.setup")).0, "pnpm install --frozen-lockfile && uv sync --frozen");
    assert_eq!(
        setting(world.boop("config land.verify")).0,
        "pnpm run lint && pnpm run test && uv run pytest && make test && cargo test && go test ./..."
    );
    assert_has(world.read(".boop.toml"), "\nuse = ");
    assert_eq!(world.boop("trust -n").json()["changes"], json!([]));
    assert!(!world.exists("../ran"));
    world.boop("init").fails(1, "exists already");
}

#[test]
fn init_keeps_the_users_agent_and_takes_one_make_target() {
    let world = World::new();
    world.configure("agent.use = 'codex'");
    world.write_program("../bin/claude", "exit 1");
    world.write_program("../bin/codex", "exit 1");
    for (makefile, check) in [("check:\ntest:\n", "make test"), ("check:\n", "make check")] {
        world.write("Makefile", makefile);
        let drafted = world.boop("init --dry-run").ok().stdout;
        assert_has(&drafted, &format!("\nverify = \"{check}\"\n"));
        assert_has(&drafted, "\nuse = \"codex\"\n");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn set_up_works_where_the_path_is_not_utf8() {
    let world = World::empty();
    let answers =
        world.sh("git init -q $(printf 'a\\377'); cd a*; git boop init --json; git boop install --pre-push --json");
    assert_has(&answers, "/.boop.toml");
    assert_has(&answers, "/hooks/pre-push");
}

#[test]
fn a_malformed_manifest_adds_nothing() {
    let world = World::new();
    for manifest in ["package.json", "Cargo.toml", "pyproject.toml", "go.mod", "Makefile"] {
        world.write(manifest, "{[ pytest");
    }
    world.boop("init").ok();
    world.boop("config land.verify").fails(1, "is not set");
}

#[test]
fn a_placeholder_cannot_lead_worktrees_out_of_the_repository_without_trust() {
    let world = World::new();
    world.sh("mkdir ../outside; ln -s ../outside app");
    world.commit(".boop.toml", "worktree.dir = '{repo}/{name}'");
    world.boop("worktree add w").fails(1, "worktree.dir");
    assert!(!world.exists("../outside/w"));
}

#[test]
fn a_mistake_is_explained_in_the_files_terms_and_keeps_no_agent_running() {
    let world = World::new();
    world.spawn("w", crate::support::GATE);
    for (line, cause) in [
        ("verify = 'x'", "`verify` belongs under [land]"),
        ("agent = 'shell'", "expected a [table]"),
        ("ports.PORT = 3000", "{ base = 3000, step = 1 }"),
        ("agents.mine.command = 'my agent'", "expected a list"),
    ] {
        world.configure(line);
        world.boop("status").fails(2, cause);
    }
    assert_eq!(world.boop("stop w").json()["worktrees"][0]["state"], "stopped");
}

#[test]
fn withholding_secrets_needs_no_trust_and_giving_them_back_does() {
    let world = World::new();
    world.write(".boop.toml", "worktree.secrets = false");
    world.boop("worktree add a").ok();
    world.boop("doctor").ok();
    world.boop("trust").ok();
    world.write(".boop.toml", "");
    world.boop("worktree add b").fails(1, "has lost settings that you had trusted: worktree.secrets");
}
