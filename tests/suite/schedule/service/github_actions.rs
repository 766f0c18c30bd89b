//! `service --github-actions`.

use serde_json::{Value, json};

use super::{AWKWARD_CHECK, git_host};
use crate::support::isolation::{self, As};
use crate::support::{Ran, World};

const PRINT: &str = "service --github-actions --name night --image agents:1 --machines 2 --";

fn print(world: &World, directory: &str) -> String {
    world.configure("agent.pass-env = ['AGENT_KEY', 'agent_key', 'AGENT_KEY']");
    let command = world.boop(&format!("{PRINT} run tasks --shared --agent shell --verify"));
    command.arg(AWKWARD_CHECK).at(directory).ok().stdout
}

#[test]
fn the_jobs_of_the_matrix_land_a_folder_with_the_token_that_they_are_given() {
    let world = World::new();
    world.write("sub dir/tasks/a.md", "touch a; git add a; git commit -qm A");
    world.write("sub dir/tasks/b.md", "touch b; git add b; git commit -qm B");
    let server = git_host::publish(&world);
    let text = print(&world, "sub dir");
    assert!(!text.contains(git_host::TOKEN) && !text.contains("agent_key"), "{text}");

    let workflow: Value = serde_saphyr::from_str(&text).unwrap();
    let (job, step) = (&workflow["jobs"]["machine"], &workflow["jobs"]["machine"]["steps"][0]);
    assert_eq!(job["strategy"]["matrix"]["index"], json!([0, 1]));
    assert_eq!(step["env"]["AGENT_KEY"], "${{ secrets.AGENT_KEY }}");
    let script = step["run"].as_str().unwrap();
    assert!(!script.contains("${{"), "{script}");
    let start = |index: &str, token: &str| {
        let home = world.root.join(format!("runner-{index}"));
        std::fs::create_dir(&home).unwrap();
        let step = world.script(script).at(&home).env("HOME", &home).env("INDEX", index).env("GIT_TOKEN", token);
        step.env("GITHUB_SERVER_URL", &server).env("GITHUB_REPOSITORY", "origin").start()
    };
    assert_eq!(Ran::of(start("2", "wrong")).code, Some(128));
    for ran in ["0", "1"].map(|index| start(index, git_host::TOKEN)).map(Ran::of) {
        assert_eq!(ran.code, Some(0), "{ran:?}");
    }
    assert!(git_host::landed(&world, "a").and(git_host::landed(&world, "b")).is_some());
    assert_eq!(world.sh(&format!("grep -rlF {} ../runner-* || true", git_host::TOKEN)), "");
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_accepts_the_workflow() {
    if isolation::is_rerun_with(isolation::installed("BOOP_TEST_KUBERNETES"), As::User) {
        return;
    }
    let world = World::with_origin();
    world.write(".github/workflows/night.yml", print(&world, "."));
    world.command("actionlint").ok();
}

#[test]
fn a_machine_follows_the_base_and_the_jobs_of_its_run_under_the_longest_name() {
    let (world, name) = (World::new(), "n".repeat(52));
    world.write("other", "");
    let server = git_host::publish(&world);
    world.sh("git switch -qc next");
    world.commit("tasks/a.md", "touch a; git add a; git commit -qm A");
    world.sh("git push -q origin next; git switch -q main");
    let print = format!("service --github-actions --name {name} --image a -- run tasks --shared --agent shell");
    let workflow: Value = serde_saphyr::from_str(&world.boop(&print).args(["--base=next", "-j7"]).ok().stdout).unwrap();
    let step = world.script(workflow["jobs"]["machine"]["steps"][0]["run"].as_str().unwrap()).at("../tmp");
    let step = step.env("INDEX", "255").env("GIT_TOKEN", git_host::TOKEN);
    step.env("GITHUB_SERVER_URL", &server).env("GITHUB_REPOSITORY", "origin").ok();
    world.sh("git -C ../origin.git cat-file -e next:a");
    let machine = &world.boop("fleet list").json()["machines"][0];
    assert_eq!((&machine["id"], &machine["capacity"]), (&json!(format!("{name}-255")), &json!(7)));
}
