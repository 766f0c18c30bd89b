//! `service --launchd --install`, against a script that imitates `launchctl`.

use crate::support::{World, assert_has};

const FILE: &str = "../home/Library/LaunchAgents/night.plist";

/// `loaded` is a copy of the file that it has loaded. As the real one does, it refuses to load a service twice.
const LAUNCHCTL: &str = r#"cd "$TEST_ROOT"; domain=gui/$(id -u)
case "$1 $2" in
"print $domain") ;;
"print $domain/night") test -e loaded ;;
"bootout $domain/night") rm loaded ;;
"bootstrap $domain") if [ -e loaded ] || grep -q refused "$3"; then echo 'Bootstrap failed: 5' >&2; exit 5; fi; cp "$3" loaded ;;
*) exit 64 ;;
esac"#;

fn world() -> World {
    let world = World::new();
    world.write_program("../bin/launchctl", LAUNCHCTL);
    world
}

#[test]
fn a_service_is_installed_replaced_and_removed() {
    let world = world();
    world.boop("service --launchd --name night --install -n -- run tasks").ok();
    assert!(!world.exists("../home/Library") && !world.exists("../loaded"));

    let report = world.boop("service --json --launchd --name night --install -- run tasks").ok().json();
    let log = report["log"].as_str().unwrap();
    assert_has(world.read("../loaded"), &format!("<key>StandardErrorPath</key><string>{log}</string>"));
    assert_eq!(world.mode(log), 0o600);
    world.boop("service --launchd --name night --install -- run tasks --watch").ok();
    assert_has(world.read("../loaded"), "<string>--watch</string>");

    world.boop("service --launchd --name night --uninstall -n").ok();
    assert!(world.exists(FILE) && world.exists("../loaded"));
    world.boop("service --launchd --name night --uninstall").at("../home").ok();
    assert!(!world.exists(FILE) && !world.exists("../loaded") && world.exists(log));
    world.boop("service --launchd --name night --uninstall").fails(1, "no service called night");
}

#[test]
fn a_service_that_does_not_start_leaves_what_was_there() {
    let world = world();
    let install = |folder: &str| world.boop(&format!("service --launchd --name night --install -- run {folder}"));
    install("refused").fails(1, "Bootstrap failed");
    assert!(!world.exists(FILE));
    install("tasks").ok();
    let before = world.read(FILE);
    install("refused").fails(1, "Bootstrap failed");
    assert_eq!([world.read(FILE), world.read("../loaded")], [before.as_str(); 2]);
}

#[test]
fn a_service_that_is_not_this_commands_own_is_left_alone() {
    let world = world();
    let install = "service --launchd --name night --install -- run tasks";
    world.boop(install).ok();
    world.sh("git clone -q . ../other");
    world.boop(install).at("../other").fails(1, "for another directory");

    let installed = world.read(FILE);
    let printed = world.boop("service --launchd --name night -- run tasks").ok().stdout;
    for content in [installed.replace("tasks", "chores"), installed.clone() + "more\n", printed, String::new()] {
        world.write(FILE, &content);
        world.boop(install).fails(1, "not written by");
        world.boop("service --launchd --name night --uninstall").fails(1, "not written by");
        assert_eq!((world.read(FILE), world.read("../loaded")), (content, installed.clone()));
    }
}
