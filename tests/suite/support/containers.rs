//! Containers with no registry: an image made of this machine's programs, and a Podman of the test's own.

use super::World;

const COPY_PROGRAMS: &str = r#"mkdir -p image/usr/bin image/usr/lib image/usr/lib64 image/etc image/tmp; cd image
    chmod 1777 tmp; ln -s usr/bin usr/lib usr/lib64 .
    for program in /usr/bin/sh /usr/bin/git /usr/lib/git-core/git \
        /usr/bin/cat /usr/bin/env /usr/bin/id /usr/bin/sleep /usr/bin/touch "$@"; do
        for file in $program $(ldd $program | grep -o '/[^ ]*'); do mkdir -p .$(dirname $file); cp -fL $file .$file; done
    done"#;

/// These are mounts in the test's own namespace, so the machine's settings and images stay as they are.
const SET_UP_PODMAN: &str = r#"mkdir -p /var/lib/containers; mount -t tmpfs none /var/lib/containers
    cp -a /etc/containers settings; mount --bind settings /etc/containers
    printf '[containers]\ndefault_ulimits = []\n[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\nlock_type = "file"\n' \
        >/etc/containers/containers.conf"#;

/// Fills `../image` with a shell, git, a few tools, and `programs`.
pub(crate) fn make_root(world: &World, programs: &[&str]) {
    world.script(COPY_PROGRAMS).arg("sh").args(programs).at("..").ok();
}

/// Only for a test that runs in isolation.
pub(crate) fn set_up_podman(world: &World) {
    world.script(SET_UP_PODMAN).at("..").ok();
}
