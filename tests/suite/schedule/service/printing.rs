//! The units that `service` prints.

use crate::support::{World, assert_has, binaries};

#[test]
fn the_command_of_a_unit_does_the_work_from_any_directory() {
    let world = World::new();
    world.task("a", "", "touch a");
    let ran = world.boop("service --systemd -- run tasks --agent shell").ok();
    assert_has(&ran.stderr, "systemctl --user enable --now git-boop-app-run-");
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
    world.boop("service -- -C sub run tasks").fails(2, "before `--`");
    world.boop("service --uninstall -- loop --prefix app").fails(1, "no service called");
}

#[test]
fn each_backlog_of_each_clone_has_a_name_of_its_own() {
    let world = World::new();
    world.sh("git clone -q . ../other/app");
    let name = |line: &str| world.boop(line).ok().json()["name"].take();
    let tasks = name("service --json -- run tasks");
    assert_eq!(tasks, name("service --json -- run ./tasks/ --watch -j 2"));
    assert_ne!(tasks, name("service --json -- run chores"));
    assert_ne!(tasks, name("service --json -- run tasks -C /elsewhere"));
    assert_ne!(tasks, name("-C ../other/app service --json -- run tasks"));
    assert_ne!(name("service --json -- loop --prefix a --run"), name("service --json -- loop --prefix b --run"));
    assert_ne!(name("service --json -- land a"), name("service --json -- land b"));
    assert_eq!(name("service --json --name night -- run tasks"), "night");
    for bad in ["../night", "Night", "night-", "", &"n".repeat(53)] {
        world.boop(&format!("service --name '{bad}' -- run tasks")).fails(1, "cannot name a service");
    }
}

#[test]
fn a_program_behind_a_link_is_started_by_the_link() {
    let world = World::new();
    world.script("mkdir ../bin; ln -s \"$0/git-boop\" ../bin").arg(binaries()).ok();
    let link = world.root.join("bin/git-boop");
    assert_has(world.boop("service --launchd -- run tasks").ok().stdout, &format!(">{}<", link.display()));
}

#[test]
fn a_program_whose_path_systemd_would_misread_is_started_by_a_shell() {
    let world = World::new();
    let directory = world.root.join("o'brien");
    let script = world
        .script("mkdir \"$1\"; ln -s \"$0/git-boop\" \"$1\"; PATH=$1:$PATH git-boop service --systemd -- run tasks");
    let wanted = format!(r#"ExecStart=/bin/sh -c "exec \"$$0\" \"$$@\"" "{}/git-boop" -C "#, directory.display());
    assert_has(script.arg(binaries()).arg(&directory).ok().stdout, &wanted);
}
