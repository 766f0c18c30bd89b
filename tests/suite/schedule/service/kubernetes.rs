//! `service --kubernetes`.

use super::cluster::{Cluster, IMAGE};
use super::{AWKWARD_CHECK, git_host};
use crate::support::isolation::{self, As};
use crate::support::{World, assert_has, column, eventually};

/// Its first worker commits a half and waits. Only one that is given that half can finish.
const LONG_TASK: &str = r#"set -e
if [ ! -e half ]; then
    git config user.name >half; git add half; git commit -qm Half
    echo $(cat /etc/hostname) >/outside/holder; sleep 600
fi
git config user.name >rest; git add rest; git commit -qm Rest"#;

fn create_job(world: &World, cluster: &Cluster, name: &str, machines: u32) {
    let flags = format!("--kubernetes --name {name} --image {IMAGE} --machines {machines}");
    let command = world.boop(&format!("service {flags} -- run {name} --shared --agent shell --verify"));
    let manifest = command.arg(AWKWARD_CHECK).ok().stdout;
    cluster.kubectl(&format!("create secret generic {name} --from-literal=GIT_TOKEN={}", git_host::TOKEN)).ok();
    cluster.kubectl("create --validate=strict --warnings-as-errors --filename=-").stdin(manifest).ok();
}

fn has_condition(cluster: &Cluster, job: &str, condition: &str) -> bool {
    let conditions = &cluster.get(&format!("job/{job}"))["status"]["conditions"];
    conditions.is_array() && column(conditions, "type").iter().any(|kind| kind == condition)
}

#[test]
#[ignore = "needs Kubernetes, podman and root"]
fn pods_land_a_folder_and_one_that_is_terminated_hands_its_task_over() {
    if isolation::is_rerun_with(isolation::installed("BOOP_TEST_KUBERNETES"), As::Root) {
        return;
    }
    let world = World::new();
    // The variable needs trust, and no lease expires while this test runs.
    world.write(".boop.toml", "[env]\nFILE = 'short'\n[fleet]\nlease = '10m'\n");
    world.write("night/long.md", LONG_TASK);
    world.write("night/short.md", "touch \"$FILE\"; git add \"$FILE\"; git commit -qm Short");
    world.write("hopeless/fails.md", "exit 1");
    git_host::publish(&world);
    let mut cluster = Cluster::start(&world);

    create_job(&world, &cluster, "night", 2);
    cluster.run_until("a half", |_| world.exists("../outside/holder") && git_host::landed(&world, "short").is_some());
    let holder = world.await_line("../outside/holder");
    assert_eq!(cluster.terminate(&holder), Some(130));
    // There is no replacement yet, so the other pod must do it.
    eventually("the rest", || git_host::landed(&world, "rest").is_some());
    let [half, rest] = ["half", "rest"].map(|file| git_host::landed(&world, file).unwrap());
    assert!(holder.starts_with(&half) && half != rest, "{holder}: {half}, {rest}");

    create_job(&world, &cluster, "hopeless", 1);
    cluster.run_until("a failed Job", |cluster| has_condition(cluster, "hopeless", "Failed"));
    assert_eq!(cluster.get("job/hopeless")["status"]["failed"], 1, "exit 3 is not tried again");
    cluster.run_until("a complete Job", |cluster| has_condition(cluster, "night", "Complete"));
    assert!(cluster.get("job/night")["status"]["failed"].is_null(), "a termination is no failure");
}

#[test]
fn pods_clone_over_http_and_the_job_holds_no_credentials() {
    let world = World::with_origin();
    let print = || world.boop("service --kubernetes --image agents:1 -- run tasks --shared");
    print().fails(1, "names no server");
    for (url, server) in [
        ("https://me:hunter2@git.invalid:8443/team/app.git", "https://git.invalid:8443"),
        ("https://me:hun/ter2@git.invalid/team/app.git", "https://git.invalid"),
        ("https://me:hun ter2@git.invalid/team/app.git", "https://git.invalid"),
        ("http://hunter2@git.invalid/team/app.git?key=hunter2", "http://git.invalid"),
        ("git@git.invalid:team/app.git", "https://git.invalid"),
        ("ssh://git:hunter2@git.invalid:2222/team/app", "https://git.invalid"),
    ] {
        world.sh(&format!("git remote set-url origin '{url}'"));
        let ran = print().ok();
        assert_has(&ran.stdout, &format!("server={server}\n"));
        assert_has(&ran.stdout, "/team/app.git repository\n");
        assert!(!format!("{ran:?}").contains("ter2"), "{ran:?}");
    }
    world.sh("git remote remove origin");
    print().fails(1, "no remote");
}

#[test]
fn a_fleet_that_could_never_work_is_refused() {
    let world = World::with_origin();
    for (line, code, cause) in [
        ("--kubernetes -- run tasks --shared", 2, "--image"),
        ("--image a -- run tasks --shared", 2, "--kubernetes"),
        ("--systemd --machines 2 -- run tasks --shared", 2, "--machines"),
        ("--kubernetes --image a --install -- run tasks --shared", 2, "--install"),
        ("--kubernetes --github-actions --image a -- run tasks --shared", 2, "--github-actions"),
        ("--kubernetes --image a --machines 0 -- run tasks --shared", 2, "1..=256"),
        ("--kubernetes --image a -- run tasks", 2, "--shared"),
        ("--github-actions --image a -- loop --prefix app --run", 2, "--shared"),
        ("--kubernetes --image a -- run /tasks --shared", 2, "relative path"),
        ("--kubernetes --image a -- -C .. run tasks --shared", 2, "before `--`"),
        ("--github-actions --image '${{ a }}' -- run tasks --shared", 1, "cannot name an image"),
        ("--github-actions --image a -- run tasks --shared --verify 'a\rb'", 1, "control characters"),
    ] {
        world.boop(&format!("service {line}")).fails(code, cause);
    }
}
