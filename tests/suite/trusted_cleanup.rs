//! Without trust, `[cleanup]` in `.boop.toml` cannot keep less.

use serde_json::{Value, json};

use crate::support::{World, assert_has, column};

const LOOSE: &str = "[cleanup]\nkeep = '0s'\ndiscard = ['*.ignored']\nprotect = []\n";

fn value(world: &World, key: &str) -> Value {
    world.boop(&format!("config cleanup.{key}")).json()["settings"][0]["value"].take()
}

/// As version 0.1.0 writes it.
fn trust_as_before(world: &World, settings: Value) {
    world.write(".git/boop/trust.json", json!({ "version": 1, "settings": settings }).to_string());
}

#[test]
fn untrusted_values_are_ignored_with_a_warning_and_nothing_is_lost() {
    let world = World::new();
    world.commit(".boop.toml", LOOSE);
    world.worked("w", "mkdir data.ignored; echo rows >data.ignored/db; touch file");
    world.sh("git branch develop");
    let said = world.boop("land --cleanup w -q").ok().stderr;
    for part in ["cleanup.keep", "cleanup.discard", "cleanup.protect", "git boop trust"] {
        assert_has(&said, part);
    }
    world.boop("cleanup --all-branches").ok();
    assert!(world.branches().contains(&"develop".to_owned()));
    world.boop("undo w").ok();
    assert_eq!(world.read(".worktrees/w/data.ignored/db"), "rows\n");
    assert_eq!(world.boop("status").ok().stderr, "");
    assert_has(world.boop("doctor").ok().stdout, "cleanup.keep");
    assert_eq!(
        world.boop("config cleanup.keep").json()["settings"][0],
        json!({ "key": "cleanup.keep", "value": "30d", "origin": "default", "trusted": false, "ignored": "0s" })
    );
}

#[test]
fn whatever_keeps_more_counts_and_the_users_own_files_set_the_floor() {
    let world = World::new();
    world.write(".boop.toml", "[cleanup]\nkeep = '60d'\ndiscard = ['target/']\n");
    assert_eq!(world.boop("cleanup").ok().stderr.matches("trust").count(), 0);
    assert_eq!((value(&world, "keep"), value(&world, "discard")), (json!("60d"), json!(["target/"])));

    world.configure("[cleanup]\nkeep = '90d'\nprotect = ['mine']\n");
    world.write(".boop.toml", "[cleanup]\nkeep = '60d'\ndiscard = ['target', 'data']\nprotect = ['theirs']\n");
    assert_eq!(value(&world, "keep"), "90d");
    assert_eq!(value(&world, "discard"), json!(["target"]));
    assert_eq!(value(&world, "protect"), json!(["theirs", "mine"]));

    world.configure("cleanup.keep = '1d'");
    world.write(".boop.toml", "[cleanup]\nkeep = '2d'\nprotect = []\n");
    world.write(".git/boop/config.toml", "cleanup.protect = ['local']");
    assert_eq!(world.boop("cleanup").ok().stderr.matches("trust").count(), 0);
    assert_eq!((value(&world, "keep"), value(&world, "protect")), (json!("2d"), json!(["local"])));
}

#[test]
fn trust_approves_the_values_until_they_change() {
    let world = World::new();
    world.boop("init").ok();
    assert_eq!(world.boop("cleanup -q").ok().stderr, "");
    world.commit(".boop.toml", LOOSE);
    assert_eq!(world.boop("config cleanup.keep").env("BOOP_TRUST", "1").json()["settings"][0]["value"], "0s");
    assert_has(world.boop("trust -n").ok().stdout, "cleanup.keep = \"0s\"");
    assert_eq!(value(&world, "keep"), "30d");
    world.boop("trust").ok();
    assert_eq!(world.boop("cleanup -q").ok().stderr, "");

    world.worked("w", "sed s/0s/1s/ .boop.toml >new; mv new .boop.toml");
    world.boop("land w").ok();
    assert_eq!((value(&world, "keep"), value(&world, "protect")), (json!("30d"), json!([])));
    assert_eq!(column(&world.boop("trust").json()["changes"], "key"), ["cleanup.keep"]);
    assert_eq!(value(&world, "keep"), "1s");
    world.boop("trust --revoke").ok();
    assert_eq!(value(&world, "keep"), "30d");
}

#[test]
fn earlier_trust_covers_the_values_at_the_upgrade_and_no_later_ones() {
    for (check, settings) in [("", json!({})), ("land.verify = 'true'\n", json!({ "land.verify": "\"true\"" }))] {
        let world = World::new();
        world.write(".boop.toml", format!("{check}{LOOSE}"));
        trust_as_before(&world, settings.clone());
        assert_eq!(value(&world, "keep"), "0s");
        let stored: Value = serde_json::from_str(&world.read(".git/boop/trust.json")).unwrap();
        assert_eq!((&stored["version"], &stored["settings"]), (&json!(1), &settings));

        world.write(".boop.toml", format!("{check}{}", LOOSE.replace("0s", "1s")));
        assert_eq!((value(&world, "keep"), value(&world, "protect")), (json!("30d"), json!([])));
    }
}

#[test]
fn earlier_trust_that_was_revoked_covers_nothing() {
    let world = World::new();
    world.write(".boop.toml", format!("land.verify = 'true'\n{LOOSE}"));
    trust_as_before(&world, json!({}));
    assert_eq!(value(&world, "keep"), "30d");
    world.write(".boop.toml", LOOSE);
    assert_eq!(value(&world, "keep"), "30d");
}

#[test]
fn earlier_trust_holds_while_it_cannot_be_rewritten_or_the_file_cannot_be_read() {
    let world = World::new();
    trust_as_before(&world, json!({}));
    world.write(".boop.toml", "[cleanup");
    world.boop("stop nobody").run();
    world.write(".boop.toml", LOOSE);
    let before = world.read(".git/boop/trust.json");
    let unable_to_write = world.script("trap '' XFSZ; ulimit -f 0; git boop config cleanup.keep").ok();
    assert_has(&unable_to_write.stdout, "\"0s\"");
    assert_eq!((unable_to_write.stderr.as_str(), world.read(".git/boop/trust.json")), ("", before));
}

#[test]
fn a_table_that_is_written_as_a_list_is_refused() {
    let world = World::new();
    for (table, list) in [
        ("hooks", "['touch $TEST_ROOT/ran', '', '', '', '']"),
        ("land", "['merge', 'touch $TEST_ROOT/ran', '1h']"),
        ("worktree", "['../ran/{name}', 'b/{name}', [], [], true]"),
        ("cleanup", "[[], ['*'], '0s']"),
    ] {
        world.write(".boop.toml", format!("{table} = {list}"));
        world.boop("worktree add w").fails(2, "must be a table");
        assert!(!world.exists("../ran"));
    }
}
