//! `install --agent`, and the worktree hooks that it sets.

use serde_json::json;

use crate::support::{World, assert_has, column};

#[test]
fn it_shows_the_changes_first_and_keeps_all_that_is_the_users() {
    let world = World::new();
    let own = "\u{feff}{\r\n\t// Café\r\n\t\"hooks\": {\r\n\t\t\"Stop\": []\r\n\t}\r\n}";
    world.write("../dotfiles/settings.json", own);
    world
        .sh("mkdir ~/.claude; ln -s $TEST_ROOT/dotfiles/settings.json ~/.claude/; chmod 640 ../dotfiles/settings.json");
    // No repository has a say in what goes into the user's files.
    world.write(".boop.toml", "[[agents.claude.install]]\nfiles = ['planted']");
    assert_has(world.boop("install --agent claude -n").ok().stdout, "worktree add --stdin-json");
    assert_has(world.boop("install --agent claude").fails(3, "--yes").stdout, ".claude.json gets:");
    assert!(!world.exists("../home/.claude.json"));

    let done = world.boop("install --agent claude --yes").json();
    assert_eq!(column(&done["changes"], "action"), ["create", "change", "create"]);
    let settings = world.read("../dotfiles/settings.json");
    assert!(
        settings.starts_with("\u{feff}{\r\n\t// Café\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [],\r\n\t\t\"WorktreeCreate\""),
        "{settings}"
    );
    assert_eq!((world.mode("../dotfiles/settings.json"), world.mode("../home/.claude.json")), (0o640, 0o600));
    assert_has(world.read("../home/.claude/skills/boop/SKILL.md"), "name: boop");
    let again = world.boop("install --agent claude").at("../tmp").json();
    assert_eq!(column(&again["changes"], "action"), ["unchanged"; 3]);
    world.boop("install --agent aider").fails(1, "it can set up claude, codex");
}

#[test]
fn a_file_that_has_other_values_or_cannot_be_read_is_left_alone() {
    let world = World::new();
    let files = [
        (".claude.json", "{ \"torn\": "),
        (".claude/settings.json", r#"{ "hooks": { "WorktreeCreate": [{ "hooks": [{ "command": "mine" }] }] } }"#),
        (".claude/skills/boop/SKILL.md", "Mine."),
    ];
    files.iter().for_each(|(path, content)| world.write(format!("../home/{path}"), content));
    assert_has(world.boop("install --agent claude -y").exits(3).stdout, "hooks.WorktreeCreate of your own");
    files.iter().for_each(|(path, content)| assert_eq!(world.read(format!("../home/{path}")), *content));

    let codex = || world.boop("install --agent codex -y").env("CODEX_HOME", world.root.join("codex"));
    world.write("../codex/config.toml", "mcp_servers = { other = { command = 'x' } }");
    assert_has(codex().exits(3).stdout, "a table cannot be added");
    world.write("../codex/config.toml", "# mine\nmodel = 'm'");
    codex().ok();
    codex().ok();
    let settings = world.read("../codex/config.toml");
    assert!(
        settings.starts_with("# mine\nmodel = 'm'\n\n[mcp_servers.boop]\n") && settings.matches("[mcp_").count() == 1
    );
}

#[test]
fn the_hooks_make_a_seeded_worktree_and_put_any_work_in_the_trash() {
    let world = World::new();
    world.write(".env", "KEY=1\n");
    world.configure("hooks.setup = 'echo noise'");
    let add = |input: &str| world.boop("worktree add --stdin-json").stdin(input);
    let remove =
        |path: &str| world.boop("worktree remove --stdin-json").stdin(json!({ "worktree_path": path }).to_string());
    let path = add(r#"{"session_id": "s", "cwd": "/elsewhere", "name": "bold-oak"}"#).ok().stdout;
    assert_eq!(path, format!("{}\n", world.worktree("bold-oak").display()));
    assert_has(world.sh_in("bold-oak", "echo work >new; mkdir below; cat .env"), "HTTP_PORT=");

    remove(&format!("{}/below", path.trim())).exits(1);
    remove(world.main.to_str().unwrap()).exits(1);
    remove(path.trim()).at(path.trim()).ok();
    assert!(!world.worktree("bold-oak").exists());
    remove(path.trim()).ok();
    world.boop("undo").ok();
    assert_eq!(world.sh_in("bold-oak", "cat new"), "work");

    assert_has(add("\u{feff}{\"name\": \"fix #12 ..\"}\r\n").ok().stdout, "/.worktrees/fix-12-");
    add("{\"name\": 7}").fails(1, "no text under `name`");
    add("").fails(1, "not JSON");
    // One from before the hooks were set.
    world.sh("git worktree add -q ../earlier; echo work >../earlier/new");
    remove(world.root.join("earlier").to_str().unwrap()).at("../tmp").ok();
    assert!(!world.exists("../earlier"));
    world.boop("undo").ok();
    assert_eq!(world.read("../earlier/new"), "work\n");
}

#[test]
fn the_hooks_leave_a_workers_worktree_alone_and_need_no_trust_to_remove() {
    let world = World::new();
    world.worked("login", "touch work");
    world.write(".boop.toml", "hooks.pre-remove = 'touch $TEST_ROOT/ran'");
    let path = world.boop("worktree add --stdin-json").stdin(r#"{"name": "login"}"#).ok().stdout;
    let input = json!({ "worktree_path": path.trim() }).to_string();
    world.boop("worktree remove --stdin-json").stdin(input).ok();
    assert!(!std::path::Path::new(path.trim()).exists() && !world.exists("../ran"));
    assert!(world.worktree("login").join("work").exists());
}
