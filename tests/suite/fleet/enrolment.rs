//! `fleet join`, `approve`, `list` and `remove`.

use serde_json::json;

use super::{Fleet, states};
use crate::support::{GATE, Ran, assert_has, column, eventually, schema};

#[test]
fn a_clone_keeps_its_id_and_what_it_has_said() {
    let fleet = Fleet::new("", &[("a", "", "true")], &[]);
    let join = |flags: &str| fleet.world.boop(&format!("fleet join {flags}"));
    join("--id 'no good'").fails(1, "not a valid name");
    join("-n").ok();
    assert_eq!(fleet.remote("for-each-ref refs/boop"), "");
    let first = join("--role gpu,implement --capacity 3 --label '\u{1b}[2J'").json();
    schema::assert_fits("output/fleet", &first);
    assert_eq!(join("").json(), first);
    let machine = &first["machines"][0];
    assert_eq!(
        (&machine["operator"], &machine["state"], &machine["capacity"]),
        (&json!("Tester"), &json!("approved"), &json!(3))
    );
    assert!(!fleet.world.boop("fleet list").ok().stdout.contains('\u{1b}'));
    fleet.world.boop("fleet approve nobody").fails(1, "there is no machine nobody");
}

#[test]
fn once_there_is_a_roster_only_its_terms_count() {
    let slow = format!("{GATE}touch $BOOP_NAME");
    let tasks = [("a", "", slow.as_str()), ("b", "", &slow), ("paint", "role: gpu", "touch paint")];
    let fleet = Fleet::new("fleet.lease = '2s'", &tasks, &["one", "two"]);
    fleet.on("one", "fleet join --role gpu,implement --capacity 8").ok();
    fleet.world.write(".boop-fleet.toml", "\u{feff}# Ask before you add one.\r\nversion = 1");
    assert_has(fleet.world.boop("fleet approve one --role implement --capacity 1").ok().stderr, "does not list two");
    assert!(fleet.world.read(".boop-fleet.toml").starts_with("\u{feff}# Ask before you add one.\r\nversion = 1\r\n"));
    fleet.publish();
    assert_eq!(column(&fleet.world.boop("fleet list").json()["machines"], "state"), ["approved", "pending"]);

    let runs = ["one", "two"].map(|machine| fleet.start(machine, "--json --jobs 8"));
    eventually("a start", || !fleet.starts().is_empty());
    assert_eq!(states(&fleet.world.boop("task list").json()).matches("running").count(), 1);
    fleet.world.open_gate();
    let [_, unlisted] = runs.map(Ran::of);
    assert_eq!((unlisted.code, fleet.starts().matches("@one").count()), (Some(3), 2));
    assert_has(&unlisted.stdout, "no approved machine has the role gpu");
    assert_has(&unlisted.stderr, "fleet approve two");
}

#[test]
fn a_machine_takes_work_once_it_is_approved_and_its_agents_get_no_more_than_it_is_granted() {
    let agent = "[agents.told]\ncommand = ['sh', '-c', 'echo \"$@\" >flags', 'sh']\nflags = { network = ['online'], offline = ['offline'] }";
    let fleet = Fleet::new(
        &format!("agent.grants = ['edit', 'commit', 'network']\n{agent}"),
        &[("a", "agent: told", "Go.")],
        &["one"],
    );
    fleet.world.write(".boop-fleet.toml", "");
    fleet.publish();
    let run = fleet.start("one", "--watch");
    eventually("its run", || fleet.world.boop("fleet list").json()["machines"][0]["alive"] == true);
    fleet.world.boop("fleet approve one --grant edit --grant commit").ok();
    fleet.publish();
    fleet.await_states("a:landed");
    assert_eq!(fleet.remote("show main:flags"), "offline");
    fleet.signal(&run, "TERM");
    Ran::of(run);
}

#[test]
fn a_removed_machine_loses_its_tasks_at_once() {
    let script = "touch $machine; test $machine = two || sleep 600";
    let fleet = Fleet::new("", &[("a", "", script)], &["one", "two"]);
    let removed = fleet.start("one", "");
    eventually("the start", || fleet.starts() == "a@one");
    assert_eq!(fleet.world.boop("fleet list").json()["machines"][0]["tasks"], json!(["a"]));
    fleet.world.boop("fleet remove one").ok();
    fleet.on("two", "run tasks --shared").ok();
    let removed = Ran::of(removed);
    assert!(removed.code == Some(1) && removed.stderr.contains("has been removed"), "{removed:?}");
    fleet.on("one", "run tasks --shared").fails(1, "fleet join");
    assert_eq!(fleet.on("one", "fleet join").json()["machines"][0]["state"], "approved");
}
