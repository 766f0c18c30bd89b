//! What it costs to keep 100 worktrees on the screen. It reads `/proc`, so it is for Linux.

use std::fs::{self, File};
use std::io::Read;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Winsize};

use crate::lab::{self, Lab, share_of_a_core};

const IDLE: Duration = Duration::from_secs(120);

pub(crate) fn report(lab: &Lab) {
    lab.sh("git boop spawn -q $(seq -f w%03g:: 100); sync");
    println!(
        "| With 100 worktrees | First frame | All looked at | A change shows | Idle, of one core | Memory |\n|---|---|---|---|---|---|"
    );
    for verb in ["status --watch", "ui"] {
        let (terminal, output) = terminal();
        let mut command = lab.command(&format!("exec git-boop {verb}"));
        command.stdin(terminal.try_clone().unwrap()).stdout(terminal.try_clone().unwrap()).stderr(terminal);
        let (began, mut child) = (Instant::now(), command.spawn().unwrap());
        let first_frame = until_shown(&output, "w001", began);
        let (pid, mut looked_at) = (child.id(), Duration::ZERO);
        while share_of_a_core(pid, Duration::from_millis(500)) > 0.1 {
            looked_at = began.elapsed();
        }
        let idle = share_of_a_core(pid, IDLE);
        // Every digit differs from the last, as only what has changed is drawn.
        let delays = [111, 222, 333].map(|lines| {
            thread::sleep(Duration::from_secs(2));
            fs::write(lab.repository().join(".worktrees/w001/new"), "line\n".repeat(lines)).unwrap();
            until_shown(&output, &lines.to_string(), Instant::now())
        });
        let memory = lab.sh(&format!(
            "awk '/VmHWM/ {{ print int($2 / 1024) }}' /proc/{pid}/status; kill {pid}; rm .worktrees/w001/new"
        ));
        child.wait().unwrap();
        let (delay, idle) = (lab::median(&delays), idle * 100.0);
        println!("| `{verb}` | {first_frame:.0?} | {looked_at:.0?} | {delay:.0?} | {idle:.1}% | {memory} MB |");
    }
}

/// With room for every row.
fn terminal() -> (File, Receiver<Vec<u8>>) {
    let outside = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&outside).and_then(|()| pty::unlockpt(&outside)).unwrap();
    let inside =
        rustix::fs::open(pty::ptsname(&outside, Vec::new()).unwrap(), OFlags::RDWR | OFlags::NOCTTY, Mode::empty())
            .unwrap();
    termios::tcsetwinsize(&inside, Winsize { ws_col: 120, ws_row: 120, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    let ((sender, output), mut outside, mut buffer) = (mpsc::channel(), File::from(outside), [0; 1 << 16]);
    thread::spawn(move || {
        while let Ok(length @ 1..) = outside.read(&mut buffer) {
            let _ = sender.send(buffer[..length].to_vec());
        }
    });
    (inside.into(), output)
}

fn until_shown(output: &Receiver<Vec<u8>>, word: &str, since: Instant) -> Duration {
    let mut shown = Vec::new();
    while !String::from_utf8_lossy(&shown).contains(word) {
        shown.extend(output.recv_timeout(Duration::from_secs(30)).expect("it never showed"));
    }
    since.elapsed()
}
