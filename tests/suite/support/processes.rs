//! Finding and ending the processes of a world, by the variable that they inherit.

use std::collections::HashSet;

use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::World;

pub(crate) struct Process {
    pub(crate) pid: Pid,
    pub(crate) name: String,
}

impl World {
    pub(crate) fn processes(&self) -> Vec<Process> {
        let ours = format!("TEST_ROOT={}", self.root.display());
        let mut system = System::new().unwrap();
        let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let is_ours =
            |process: &&sysinfo::Process| is_running(process) && process.environ().iter().any(|pair| *pair == *ours);
        let describe = |process: &sysinfo::Process| Process {
            pid: Pid::from_raw(process.pid().as_u32().cast_signed()).unwrap(),
            name: process.name().to_string_lossy().into_owned(),
        };
        system.processes().values().filter(is_ours).map(describe).collect()
    }

    /// All are stopped before any is killed, so that none can act on another's death.
    pub(crate) fn kill_everything(&self) {
        loop {
            let stopped = self.stop_everything();
            if stopped.is_empty() {
                return;
            }
            for &pid in &stopped {
                // It may have ended by itself.
                let _ = kill_process(pid, Signal::KILL);
            }
            // A dying process loses its environment before its locks.
            while stopped.iter().any(|pid| is_alive(pid.as_raw_pid())) {
                std::thread::yield_now();
            }
        }
    }

    fn stop_everything(&self) -> HashSet<Pid> {
        let mut stopped = HashSet::new();
        loop {
            let known = stopped.len();
            for process in self.processes() {
                let _ = kill_process(process.pid, Signal::STOP);
                stopped.insert(process.pid);
            }
            if stopped.len() == known {
                return stopped;
            }
        }
    }
}

fn is_running(process: &sysinfo::Process) -> bool {
    !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
}

pub(crate) fn is_alive(pid: impl ToString) -> bool {
    let pid = pid.to_string().parse().unwrap();
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, ProcessRefreshKind::nothing());
    system.process(pid).is_some_and(is_running)
}
