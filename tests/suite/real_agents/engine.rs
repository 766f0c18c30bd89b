//! A container engine of the test's own, with one image that is made of this machine's programs.

use std::process::Stdio;

use super::isolation::programs;
use super::program::Program;
use crate::support::{World, containers, eventually};

pub(super) const IMAGE: &str = "localhost/agents";

/// Each agent in it is a script that starts the pinned program, which a test mounts.
const MAKE_IMAGE: &str = r#"mkdir -p image/opt/bin; cd image
    for agent in "$@"; do printf '#!/bin/sh\nPATH=%s:$PATH exec %s "$@"\n' "$AGENTS" $agent >opt/bin/$agent; done
    chmod -R a+rx opt; tar -cf ../image.tar ."#;

/// Starts `engine`. Only `with_bridge` can a container have a network of its own, beside loopback.
pub(super) fn start(world: &World, engine: &str, with_bridge: bool) {
    assert!(rustix::process::geteuid().is_root(), "the engines need root");
    containers::make_root(world, &["/usr/lib/git-core/git-daemon"]);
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
        containers::set_up_podman(world);
    }
    world.sh(&format!("{engine} import --change 'ENV PATH=/opt/bin:/usr/bin' ../image.tar {IMAGE}"));
}
