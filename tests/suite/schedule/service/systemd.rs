//! `service --install`, under a real `systemd --user` of the test's own.

use std::process::Stdio;

use super::AWKWARD_CHECK;
use crate::support::isolation::{self, As};
use crate::support::{Cmd, GATE, World, assert_has, eventually, is_alive};

/// systemd needs a cgroup to manage. This one is below the test's own.
const MAKE_CGROUP: &str = r#"mkdir -p /run/cgroups /run/systemd/system; mount -t cgroup2 none /run/cgroups
    mktemp -d "/run/cgroups$(sed -n 's/^0:://p' /proc/self/cgroup)/boop-test.XXXXXX""#;

/// It sees no other cgroup, and none of the machine's units.
const START: &str = r#"echo $$ >"$0/cgroup.procs"
    export SYSTEMD_UNIT_PATH=$HOME/.config/systemd/user:$TEST_ROOT/units
    exec unshare --cgroup --mount sh -ec 'mount -t cgroup2 none /sys/fs/cgroup; exec /lib/systemd/systemd --user'"#;

struct Systemd {
    world: World,
    cgroup: String,
}

impl Systemd {
    fn new() -> Systemd {
        let world = World::new();
        world.write("../units/default.target", "[Unit]\n");
        world.write("../units/basic.target", "[Unit]\n");
        world.write("../units/theirs.service", "[Service]\nExecStart=/bin/true\n");
        world.sh("mkdir -m 700 ../runtime");
        Systemd { cgroup: world.sh(MAKE_CGROUP), world }
    }

    fn start(&self) {
        let manager = self.logged_in(self.world.script(START).arg(&self.cgroup));
        #[expect(clippy::zombie_processes, reason = "the world ends it")]
        manager.streams(Stdio::null(), Stdio::null(), Stdio::null()).start();
        eventually("systemd", || self.systemctl("is-system-running") == "running");
    }

    fn logged_in(&self, command: Cmd) -> Cmd {
        command.env("XDG_RUNTIME_DIR", self.world.root.join("runtime"))
    }

    fn service(&self, arguments: &str) -> Cmd {
        self.logged_in(self.world.boop(&format!("service {arguments}")))
    }

    fn systemctl(&self, arguments: &str) -> String {
        self.logged_in(self.world.script(&format!("systemctl --user {arguments}"))).run().stdout.trim().to_owned()
    }
}

impl Drop for Systemd {
    fn drop(&mut self) {
        self.world.kill_everything();
        let remove = || self.world.script("find \"$0\" -depth -type d -exec rmdir {} +").arg(&self.cgroup).run();
        eventually("an empty cgroup", || remove().code == Some(0));
    }
}

#[test]
#[ignore = "needs systemd, and root"]
fn systemd_runs_an_installed_unit_until_it_is_uninstalled() {
    if isolation::is_rerun_with("/usr/bin".into(), As::Root) {
        return;
    }
    let systemd = Systemd::new();
    let world = &systemd.world;
    world.task("a", "", "touch a");
    world.task("b", "needs: [a]", &format!("{GATE}touch b"));
    systemd.service("--install -- run tasks").fails(1, "systemctl --user");
    assert!(!world.exists("../home/.config/systemd"));
    systemd.start();
    systemd.service("--install --name theirs -- run tasks").fails(1, "boop did not install");

    let install = |flags: &str| {
        let command = systemd.service(&format!("--json --install -- run tasks --agent shell {flags} --verify"));
        command.arg(AWKWARD_CHECK).ok().json()
    };
    let report = install("");
    let [name, file, log] = ["name", "file", "log"].map(|key| report[key].as_str().unwrap());
    let main_pid = || systemd.systemctl(&format!("show --property=MainPID --value {name}"));
    assert_eq!(systemd.systemctl(&format!("is-enabled {name}")), "enabled");
    world.await_starts("a b");
    assert!(world.exists("a"));

    let first = main_pid();
    assert_eq!(install("--watch")["name"], name);
    let second = main_pid();
    assert!(!is_alive(first));
    world.open_gate();
    eventually("the second task", || world.exists("b"));
    assert_eq!(world.starts(), "a b", "the worker outlives the restart");
    assert_has(world.read(format!("/proc/{second}/cmdline")), "--watch");
    assert_has(world.read(log), "landed");

    systemd.service("--uninstall -- run tasks").ok();
    assert!(!is_alive(second) && !world.exists(file));
    assert_eq!(world.sh("find ../home/.config/systemd ! -type d"), "");
    assert_eq!(systemd.systemctl("list-units --all --no-legend 'git-boop-*'"), "");
}
