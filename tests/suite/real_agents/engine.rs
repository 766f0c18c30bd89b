//! A container engine of the test's own, with one image that is made of this machine's programs.

use std::process::Stdio;

use super::isolation::programs;
use super::program::Program;
use crate::support::{World, eventually};

pub(super) const IMAGE: &str = "localhost/agents";

/// Each agent in it is a script that starts the pinned program, which a test mounts.
const MAKE_IMAGE: &str = r#"mkdir -p image/usr/bin image/usr/lib image/usr/lib64 image/opt/bin image/etc image/tmp; cd image
    chmod 1777 tmp; ln -s usr/bin usr/lib usr/lib64 .
    for program in /usr/bin/sh /usr/bin/git /usr/lib/git-core/git /usr/lib/git-core/git-daemon \
        /usr/bin/cat /usr/bin/env /usr/bin/id /usr/bin/sleep /usr/bin/touch; do
        for file in $program $(ldd $program | grep -o '/[^ ]*'); do mkdir -p .$(dirname $file); cp -fL $file .$file; done
    done
    for agent in "$@"; do printf '#!/bin/sh\nPATH=%s:$PATH exec %s "$@"\n' "$AGENTS" $agent >opt/bin/$agent; done
    chmod -R a+rx opt; tar -cf ../image.tar ."#;

/// These are mounts in the test's own namespace, so the machine's settings and images stay as they are.
const SET_UP_PODMAN: &str = r#"mkdir -p /var/lib/containers; mount -t tmpfs none /var/lib/containers
    cp -a /etc/containers settings; mount --bind settings /etc/containers
    printf '[containers]\ndefault_ulimits = []\n[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\nlock_type = "file"\n' \
        >/etc/containers/containers.conf"#;

/// Starts `engine`. Only `with_bridge` can a container have a network of its own, beside loopback.
pub(super) fn start(world: &World, engine: &str, with_bridge: bool) {
    assert!(rustix::process::geteuid().is_root(), "the engines need root");
    let make = world.script(MAKE_IMAGE).arg("sh").args(Program::ALL.map(|agent| agent.to_string()));
    make.env("AGENTS", programs()).at("..").ok();
    if engine == "docker" {
        world.write("../daemon.json", "{}");
        let flags = "--config-file daemon.json --data-root /run/docker-data --iptables=false --ip-forward=false --ip-masq=false";
        let daemon = world.command("dockerd").args(flags.split(' ')).args((!with_bridge).then_some("--bridge=none"));
        // It is not among the world's processes, and ends with the namespace.
        let mut daemon =
            daemon.at("..").env("TEST_ROOT", "").streams(Stdio::null(), Stdio::null(), Stdio::null()).start();
        std::thread::spawn(move || daemon.wait());
        eventually("dockerd", || world.script("docker info").run().code == Some(0));
    } else {
        world.script(SET_UP_PODMAN).at("..").ok();
    }
    world.sh(&format!("{engine} import --change 'ENV PATH=/opt/bin:/usr/bin' ../image.tar {IMAGE}"));
}
