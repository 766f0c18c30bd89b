//! The ways in which a command is cut short.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::World;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kill {
    Process,
    Group,
    /// With supervisors, agents and sweepers, as when a container is stopped.
    Everything,
    CtrlC,
    Terminate,
}

impl Kill {
    pub(super) const ALL: [Kill; 5] = [Kill::Process, Kill::Group, Kill::Everything, Kill::CtrlC, Kill::Terminate];

    pub(super) fn signal(self) -> Signal {
        match self {
            Kill::Process | Kill::Group | Kill::Everything => Signal::KILL,
            Kill::CtrlC => Signal::INT,
            Kill::Terminate => Signal::TERM,
        }
    }

    /// `command` leads its group and has not been waited for, so its pid is nobody else's.
    pub(super) fn send(self, world: &World, command: &Child) {
        let pid = Pid::from_child(command);
        // macOS refuses to signal a group whose members have all just ended.
        let _ = match self {
            Kill::Process | Kill::Terminate => kill_process(pid, self.signal()),
            Kill::Group | Kill::CtrlC => kill_process_group(pid, self.signal()),
            // Finding the others takes a while, in which the command must not go on.
            Kill::Everything => kill_process_group(pid, Signal::STOP),
        };
        if self == Kill::Everything {
            world.kill_everything();
            // One that was stopped while it started a program may have shown no environment.
            let _ = kill_process_group(pid, Signal::KILL);
        }
    }
}
