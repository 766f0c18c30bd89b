//! `agent.sandbox = "docker"` and `"podman"`, with the real engines.

use serde_json::json;

use super::engine::{self, IMAGE};
use super::isolation::{As, is_rerun_isolated, programs};
use super::lab::{Lab, work};
use super::model::Step;
use super::program::Program;
use crate::support::{World, assert_has, binaries, eventually};

macro_rules! for_each_engine {
    ($($story:ident),*) => {
        for_each_engine!(docker: $($story),*);
        for_each_engine!(podman: $($story),*);
    };
    ($engine:ident: $($story:ident),*) => {
        mod $engine {
            $(
                #[test]
                #[ignore = "needs root, docker, podman and the agents' programs"]
                fn $story() {
                    if !super::is_rerun_isolated(super::As::Root) {
                        super::$story(stringify!($engine));
                    }
                }
            )*
        }
    };
}

for_each_engine!(
    a_worker_can_commit_and_serve_and_reaches_nothing_else,
    no_container_outlives_its_worker,
    what_is_missing_is_refused_before_anything_is_made,
    setup_and_the_check_can_run_in_it_too,
    every_agent_works_in_it
);

fn settings(engine: &str) -> String {
    format!("agent.sandbox = '{engine}'\nagent.image = '{IMAGE}'\n")
}

fn world_with(engine: &str, more: &str) -> World {
    let world = World::new();
    engine::start(&world, engine, true);
    world.configure(&(settings(engine) + more));
    world
}

fn containers(world: &World, engine: &str) -> usize {
    world.sh(&format!("{engine} ps --all --quiet")).lines().count()
}

fn a_worker_can_commit_and_serve_and_reaches_nothing_else(engine: &str) {
    let world = world_with(engine, "agent.pass-env = ['PASSED']\nagents.shell.state = ['.own']");
    world.write("../home/private", "");
    let forbidden = "$BOOP_MAIN/README $BOOP_MAIN/.git/hooks/pre-commit $BOOP_MAIN/.git/config $BOOP_MAIN/.git/boop/config.toml \
        .git $(git rev-parse --git-dir)/commondir $(git rev-parse --git-dir)/config.worktree";
    let task = format!(
        "set -e; for file in {forbidden}; do if (echo >>$file) 2>/dev/null; then echo wrote $file; exit 1; fi; done
        test ! -e ~/private; touch ~/.own/session; echo \"$PWD,$PASSED,$OTHER\" >work; git add -A; git commit -qm Work"
    );
    world.boop("spawn --wait --agent shell w -m").arg(task).env("PASSED", "a b").env("OTHER", "no").ok();
    world.boop("land w").ok();
    assert_eq!(world.read("work"), format!("{},a b,\n", world.worktree("w").display()));
    assert_eq!(world.sh("ls ~/.own; git log -1 --format=%an -- work"), "session\nTester");

    let server = world.spawn("server", "git daemon --export-all --port=$HTTP_PORT");
    let ask = format!("git ls-remote git://127.0.0.1:{}$PWD/.git main", server["ports"]["HTTP_PORT"]);
    eventually("the published port", || world.script(&ask).run().stdout.contains("refs/heads/main"));
    assert_has(world.sh(&format!("{engine} ps --format '{{{{.Ports}}}}'")), "127.0.0.1:");
    world.boop("stop server").ok();

    // Podman for a user other than root needs ranges of ids that a test cannot give out.
    if engine == "docker" {
        // Outside the world, which is deleted with all that is mounted in it.
        world.script("mkdir /run/programs; mount --bind -o ro \"$0\" /run/programs").arg(binaries()).ok();
        world.sh("chmod 666 /run/docker.sock; chmod 755 ..; chown -R 1234:2345 . ../home ../tmp");
        let as_user = "PATH=/run/programs:/usr/local/bin:/usr/bin setpriv --reuid 1234 --regid 2345 --clear-groups";
        world.sh(&format!(
            "{as_user} git boop spawn --wait --agent shell mine -m 'touch a; git add a; git commit -qm A'"
        ));
        assert_eq!(world.sh("find . ! -user 1234 -o ! -group 2345"), "");
    }
}

fn no_container_outlives_its_worker(engine: &str) {
    let world = world_with(engine, "");
    let start = |name: &str, flags: &str, task: &str| {
        world.boop(&format!("spawn --agent shell {name} {flags} -m")).arg(format!("{task}; touch up; sleep 1000")).ok();
        eventually("the container", || world.exists(world.worktree(name).join("up")));
    };
    start("deaf", "", "trap '' TERM");
    assert_has(world.boop("stop deaf").ok().stdout, "stopped");
    assert_eq!(containers(&world, engine), 0);

    world.boop("spawn --agent shell slow --timeout 2s -m 'sleep 1000'").ok();
    assert_has(world.boop("wait slow").exits(3).stdout, "timed out");
    assert_eq!(containers(&world, engine), 0);

    for (name, command) in [("one", "stop one"), ("two", "worktree remove --force two")] {
        start(name, "", "true");
        let record: serde_json::Value =
            serde_json::from_str(&world.read(format!(".git/boop/worktrees/{name}/record.json"))).unwrap();
        world.sh(&format!("kill -9 {} {}", record["worker"]["supervisor"]["pid"], record["worker"]["pid"]));
        eventually("the loss", || world.status(name)["state"] == "lost");
        assert_has(world.boop(&format!("land {name}")).run().stdout, "still running");
        world.boop(command).ok();
        assert_eq!(containers(&world, engine), 0);
    }
    assert!(!world.exists(".worktrees/two"));
}

fn what_is_missing_is_refused_before_anything_is_made(engine: &str) {
    let world = World::new();
    world.configure(&settings(engine));
    if engine == "docker" {
        world.boop("spawn --agent shell w -m true").fails(1, "docker does not answer");
    }
    engine::start(&world, engine, false);
    for (more, agent, cause) in [
        ("agents.mine.command = ['my-agent']", "mine", "lacks my-agent"),
        ("", "claude", "would have no login"),
        ("agent.pass-env = ['UNSET']", "claude", "ANTHROPIC_API_KEY"),
        ("", "codex", "cannot start in a container"),
    ] {
        world.configure(&(settings(engine) + more));
        world.boop(&format!("spawn --agent {agent} w -m Work")).fails(1, cause);
    }
    world.configure(&settings(engine).replace("agents", "other"));
    world.boop("spawn --agent shell w -m true").fails(1, "has no image localhost/other");
    world.assert_nothing_made();
}

fn setup_and_the_check_can_run_in_it_too(engine: &str) {
    let more = "hooks.setup = 'test -d /opt/bin -a ! -d /var; touch made.ignored'\n\
        land = { sandbox = true, retries = 0, verify = 'test -e made.ignored -a ! -d /var && sh test.sh' }";
    let world = world_with(engine, more);
    world.commit("test.sh", "true");
    world.boop("worktree add mine").ok();
    world.worked("good", "test -e made.ignored; echo 'touch ~/escaped' >test.sh");
    world.boop("land good").ok();
    assert!(!world.exists("../home/escaped"));
    world.worked("endless", "echo 'sleep 1000' >test.sh");
    world.write(".git/boop/config.toml", "land.timeout = '3s'");
    assert_has(world.boop("land endless").exits(3).stdout, "timed out");
    assert_eq!(containers(&world, engine), 0);
}

fn every_agent_works_in_it(engine: &str) {
    let lab = Lab::new(&Program::ALL);
    engine::start(&lab.world, engine, false);
    // Whoever has used claude has this file, which is mounted by itself.
    lab.world.write("../home/.claude.json", "{}");
    let names: Vec<_> = lab.variables.iter().map(|(name, _)| name).collect();
    let mounted = [programs().parent().unwrap().to_owned(), "/usr".into(), "/etc/ssl/certs".into()];
    let mut arguments = mounted.map(|path| format!("--volume={0}:{0}:ro", path.display())).to_vec();
    // The host's network is this test's loopback.
    arguments.push("--network=host".to_owned());
    let more =
        format!("agent.grants = ['all']\nagent.pass-env = {names:?}\nsandboxes.{engine}.arguments = {arguments:?}");
    lab.world.configure(&(settings(engine) + &more));
    for agent in Program::ALL {
        let name = agent.to_string();
        let mut steps = [vec![super::model::run("test -d /var || env touch inside")], work(&name)].concat();
        if agent.has_mcp() {
            steps.insert(0, Step::Tool("record_note", json!({ "text": "From inside." })));
        }
        lab.spawn(&name, agent, "", steps).ok();
    }
    for agent in Program::ALL {
        let name = agent.to_string();
        assert_eq!(lab.ends_as(&name, "done")["ahead"], 1, "{}", lab.log(&name));
        assert_eq!(
            lab.world.exists(lab.world.worktree(&name).join("inside")),
            agent != Program::Aider,
            "{}",
            lab.log(&name)
        );
    }
    assert_eq!(lab.world.boop("report").ok().stdout.matches("From inside.").count(), 6);
    lab.script("claude", Program::Claude, work("more"));
    lab.boop("resume claude --wait").ok();
    assert_has(lab.model.heard("claude").pop().unwrap(), "Add claude");
    lab.world.boop("land --all").ok();
    assert_eq!(containers(&lab.world, engine), 0);
}
