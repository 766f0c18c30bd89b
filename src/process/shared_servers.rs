//! Servers of which a user has one, started by whoever needs it first. Ending one would harm its other clients.

use sysinfo::{Pid, Process, System};

/// By the name of the process, or the first word of its command.
const PROGRAMS: [&str; 9] =
    ["tmux: server", "SCREEN", "ssh-agent", "gpg-agent", "dirmngr", "keyboxd", "sccache", "watchman", "dbus-daemon"];
/// By a program, and the argument that makes it a server.
const MODES: [(&str, &str); 7] = [
    ("java", "org.gradle.launcher.daemon.bootstrap.GradleDaemon"),
    ("java", "org.jetbrains.kotlin.daemon.KotlinCompileDaemon"),
    ("java", "org.mvndaemon.mvnd.common.MavenDaemon"),
    ("adb", "fork-server"),
    ("git", "credential-cache--daemon"),
    ("emacs", "--daemon"),
    ("zellij", "--server"),
];

pub(super) fn among(processes: &[&Process]) -> Vec<Pid> {
    processes.iter().filter(|process| is_server(process)).map(|process| process.pid()).collect()
}

fn is_server(process: &Process) -> bool {
    let (name, words) = (process.name(), process.cmd());
    let first = words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
    // On macOS, tmux does not rename its server.
    let is_tmux = name == "tmux" && process.session_id() == Some(process.pid());
    let is_shared_ssh_connection =
        first.starts_with("ssh: ") && words.iter().any(|word| word.as_encoded_bytes().ends_with(b"[mux]"));
    is_tmux
        || is_shared_ssh_connection
        || PROGRAMS.iter().any(|program| name == *program || first == *program)
        || MODES.iter().any(|(program, mode)| name == *program && words.iter().any(|word| word == mode))
}

/// Whether one of `servers` has started the process.
pub(super) fn is_served(system: &System, process: &Process, servers: &[Pid]) -> bool {
    let mut ancestors = std::iter::successors(process.parent(), |pid| system.process(*pid)?.parent());
    // What has detached from a tmux window still has `TMUX=SOCKET,PID,SESSION`.
    let tmux = process
        .environ()
        .iter()
        .find_map(|pair| pair.to_str()?.strip_prefix("TMUX=")?.rsplit(',').nth(1)?.parse().ok());
    !servers.is_empty()
        && (tmux.is_some_and(|pid| servers.contains(&pid)) || ancestors.any(|pid| servers.contains(&pid)))
}
