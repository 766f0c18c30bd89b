//! The schemas in `schema/`. Every JSON snapshot is held against them too.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::schema::{assert_fits, violation};

#[test]
fn output_with_a_missing_key_or_a_wrong_value_does_not_fit() {
    let world = World::new();
    world.worked("w", "touch w");
    let landed = world.boop("land w").json();
    assert_fits("output/land", &landed);
    let changes: [fn(&mut Value); 3] = [
        |json| json["results"][0]["outcome"] = json!("flew"),
        |json| json["results"][0]["files"] = json!(null),
        |json| drop(json.as_object_mut().unwrap().remove("warnings")),
    ];
    for change in changes {
        let mut wrong = landed.clone();
        change(&mut wrong);
        assert!(violation("output/land", &wrong).is_some(), "{wrong}");
    }
}

#[test]
fn each_kind_of_event_fits() {
    let world = World::new();
    world.write("tasks/a.md", "touch a");
    world.boop("run tasks --agent shell").ok();
    world.worked("w", "touch w");
    world.sh("git boop land w --cleanup; git boop undo");
    let events: Vec<Value> =
        world.boop("status --events").ok().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    events.iter().for_each(|event| assert_fits("event", event));
    for state in ["running", "task-landed", "landed", "removed", "unlanded", "restored"] {
        assert!(events.iter().any(|event| event["state"] == state), "{state}");
    }
}

#[test]
fn the_defaults_the_presets_and_what_init_writes_fit_and_a_typo_does_not() {
    let as_json = |toml: &str| serde_json::to_value(toml.parse::<toml::Table>().unwrap()).unwrap();
    let config = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/config");
    let presets = std::fs::read_dir(config.join("presets")).unwrap().map(|entry| entry.unwrap().path());
    for file in presets.chain([config.join("defaults.toml")]) {
        assert_fits("boop.toml", &as_json(&std::fs::read_to_string(file).unwrap()));
    }
    let world = World::new();
    world.write("Makefile", "test:\n");
    assert_fits("boop.toml", &as_json(&world.boop("init").ok().stdout));
    for wrong in ["[land]\nverfy = 'make'", "[land]\nstrategy = 'octopus'", "[run]\njobs = 0"] {
        assert!(violation("boop.toml", &as_json(wrong)).is_some(), "{wrong}");
    }
}
