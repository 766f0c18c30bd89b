//! `run --shared` and `fleet`, with clones of one bare remote.

mod enrolment;
mod leases;
mod running;
mod troubles;

use std::process::Child;

use serde_json::Value;

use crate::support::{Cmd, World, column, eventually};

/// Such as `a:landed b:failed`.
fn states(answer: &Value) -> String {
    let (ids, states) = (column(&answer["tasks"], "id"), column(&answer["tasks"], "state"));
    ids.iter().zip(states).map(|(id, state)| format!("{id}:{state}")).collect::<Vec<_>>().join(" ")
}

/// `app` is a person's clone. The machines are its neighbours.
struct Fleet {
    world: World,
}

impl Fleet {
    /// Each task has its id, its front matter and its script, in which `$machine` is the clone's name.
    fn new(settings: &str, tasks: &[(&str, &str, &str)], machines: &[&str]) -> Fleet {
        let fleet = Fleet { world: World::with_origin() };
        fleet.world.configure(&format!("agent.use = 'shell'\n{settings}"));
        tasks.iter().for_each(|(id, front_matter, script)| fleet.write_task(id, front_matter, script));
        fleet.publish();
        for name in machines {
            fleet.world.sh(&format!("git clone -q ../origin.git ../{name}"));
            fleet.on(name, &format!("fleet join --id {name} --capacity 1")).ok();
        }
        fleet
    }

    fn write_task(&self, id: &str, front_matter: &str, script: &str) {
        let start = format!("machine=$(basename $BOOP_MAIN); echo {id}@$machine >>$TEST_ROOT/starts");
        self.world.write(format!("tasks/{id}.md"), format!("---\n{front_matter}\n---\nset -e; {start}\n{script}\n"));
    }

    /// Commits all that has changed in `app`, and pushes it.
    fn publish(&self) {
        self.world.sh("git add -A; git commit -qm Change; until git pull -q --rebase && git push -q; do :; done");
    }

    /// With no `git` in between, so that a signal to the child reaches boop.
    fn on(&self, machine: &str, arguments: &str) -> Cmd {
        self.world.command("git-boop").args(shlex::split(arguments).unwrap()).at(format!("../{machine}"))
    }

    fn start(&self, machine: &str, flags: &str) -> Child {
        self.on(machine, &format!("run tasks --shared {flags}")).start()
    }

    fn signal(&self, child: &Child, signal: &str) {
        self.world.sh(&format!("kill -{signal} {}", child.id()));
    }

    fn remote(&self, git_arguments: &str) -> String {
        self.world.sh(&format!("git -C ../origin.git {git_arguments}"))
    }

    /// Such as `a@one b@two`, in order.
    fn starts(&self) -> String {
        self.world.sh("cat ../starts 2>/dev/null | xargs")
    }

    #[track_caller]
    fn await_states(&self, wanted: &str) {
        self.world.boop("fleet list").ok();
        eventually(wanted, || states(&self.world.boop("task list").json()) == wanted);
    }

    /// Waits until the pushed work of some task has this file.
    #[track_caller]
    fn await_pushed(&self, file: &str) {
        let tips = "for-each-ref --format='%(objectname)' refs/boop/fleet-work";
        let list = format!("{tips} | xargs -I{{}} git -C ../origin.git ls-tree --name-only {{}}");
        eventually(file, || self.remote(&list).lines().any(|name| name == file));
    }

    /// Only the machines and the ledger are left.
    #[track_caller]
    fn assert_tidy(&self) {
        assert_eq!(self.remote("for-each-ref refs/boop | grep -v -e /machines/ -e /ledger || true"), "");
    }
}
