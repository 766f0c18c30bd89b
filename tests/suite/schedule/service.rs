//! `service`.

use crate::support::{World, assert_has};

#[test]
fn the_command_of_a_unit_does_the_work_from_any_directory() {
    let world = World::new();
    world.task("a", "", "touch a");
    let ran = world.boop("service --systemd -- run tasks --agent shell").ok();
    assert_has(&ran.stderr, "systemctl --user enable --now git-boop-app");
    assert_has(&ran.stdout, "Restart=always\n");
    assert_has(&ran.stdout, "KillMode=process\n");
    let command = ran.stdout.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    world.script(command).at("../home").ok();
    assert!(world.exists("a"));
}

#[test]
fn each_format_escapes_what_it_would_misread() {
    let world = World::new();
    let service = |format: &str| {
        world.boop(&format!("service {format} -- run tasks --verify")).arg("test \"$A\" = 5% && cat <in").ok().stdout
    };
    assert_has(service("--systemd"), r#" --verify "test \"$$A\" = 5%% && cat <in""#);
    assert_has(service("--launchd"), "<string>test \"$A\" = 5% &amp;&amp; cat &lt;in</string>");
    assert_has(service("--launchd"), "<key>KeepAlive</key><true/>");
}

#[test]
fn a_command_that_could_never_work_is_refused() {
    let world = World::new();
    world.boop("service -- lop --prefix app").fails(2, "lop");
    world.boop("service -- loop --prefix app --pol").fails(2, "--pol");
    world.boop("service -- loop --prefix app --land --poll").fails(2, "--run");
}
