//! boop, a plain git loop and Worktrunk, in turn on the same work. Each result is checked before it counts.
//!
//! `cargo bench` runs the comparison; `cargo bench -- growth` runs boop alone at two sizes,
//! `cargo bench -- queue` counts what the queue costs, `cargo bench -- watch` what watching does,
//! `cargo bench -- idle` what an idle worker does, and `cargo bench -- fleet` what several machines cost their host.
//! `cargo bench -- night` runs 1,000 tasks through a night of mishaps.
//! `BOOP_BENCH_REPO` names a repository to use, and `BOOP_BENCH_ROUNDS` how often each is measured.
//! `TMPDIR` chooses the file system, and `BOOP_BIN` another build of boop.

#![allow(clippy::disallowed_methods, reason = "only the product must follow no link")]

mod contenders;
mod fleet;
mod growth;
mod idle;
mod lab;
mod night;
mod queue;
#[allow(dead_code, unused_imports, reason = "the suite uses the rest")]
#[path = "../../tests/suite/support/mod.rs"]
mod support;
mod watch;

use std::collections::HashMap;
use std::env;
use std::time::Duration;

use contenders::{Contender, Work};
use lab::Lab;

const FILES: usize = 5000;

fn main() {
    let rounds: usize = env::var("BOOP_BENCH_ROUNDS").map_or(3, |rounds| rounds.parse().expect("BOOP_BENCH_ROUNDS"));
    if env::args().any(|argument| argument == "growth") {
        return growth::report(rounds);
    }
    if env::args().any(|argument| argument == "queue") {
        return queue::report();
    }
    if env::args().any(|argument| argument == "fleet") {
        return fleet::report();
    }
    if env::args().any(|argument| argument == "night") {
        return night::report();
    }
    let source = Lab::source(env::var_os("BOOP_BENCH_REPO").map(Into::into), FILES);
    if env::args().any(|argument| argument == "watch") {
        return watch::report(&source);
    }
    if env::args().any(|argument| argument == "idle") {
        return idle::report(&source);
    }
    let has_worktrunk = which::which("wt").is_ok();
    let contenders = [Contender::Git, Contender::Worktrunk, Contender::Boop];
    let mut samples: HashMap<(Work, Contender), Vec<Duration>> = HashMap::new();
    for round in 1..=rounds {
        // Each pays for what the one before it left the disk to do, so the order turns.
        let mut order = contenders;
        order.rotate_left((round - 1) % contenders.len());
        for contender in order.into_iter().filter(|contender| has_worktrunk || *contender != Contender::Worktrunk) {
            eprintln!("round {round}: {contender:?}");
            for (work, time) in contender.measure(&source) {
                samples.entry((work, contender)).or_default().push(time);
            }
        }
    }
    let seconds = |work, contender| samples.get(&(work, contender)).map(|times| lab::median(times).as_secs_f64());
    println!("| Work | Plain git | Worktrunk | boop | Ratio | Target |\n|---|---|---|---|---|---|");
    for (work, label, (baseline_work, baseline), target) in [
        (Work::Make, "Make 8 worktrees", (Work::Make, Contender::Git), "0.35"),
        (Work::MakeOnAllCores, "The same, with git on every core", (Work::MakeOnAllCores, Contender::Git), ""),
        (Work::Warm, "Prepare 8 spares", (Work::Make, Contender::Git), ""),
        (Work::MakeFromSpares, "Make 8 from spares", (Work::Make, Contender::Git), "0.05"),
        (Work::Status, "Status of 16 worktrees", (Work::Status, Contender::Worktrunk), "0.6"),
        (Work::StatusUncommitted, "The same, each with a new file", (Work::StatusUncommitted, Contender::Git), ""),
        (Work::Land, "Land 16 one-commit branches", (Work::Land, Contender::Git), "0.3"),
        (Work::CleanUp, "Clean up 16 merged worktrees", (Work::CleanUp, Contender::Worktrunk), "0.18"),
        (Work::CleanUpWhole, "The same, until the disk space is free", (Work::CleanUpWhole, Contender::Worktrunk), "1"),
        (Work::Prune, "Prune 300 branches", (Work::Prune, Contender::Worktrunk), "0.05"),
        (Work::IdleCleanup, "`cleanup -q`, against three `git status`", (Work::IdleCleanup, Contender::Git), "1"),
        (Work::Path, "`worktree path`, against the same", (Work::IdleCleanup, Contender::Git), "1"),
    ] {
        let cells =
            contenders.map(|contender| seconds(work, contender).map_or(String::new(), |time| format!("{time:.3} s")));
        let ratio = seconds(work, Contender::Boop).zip(seconds(baseline_work, baseline));
        let ratio = ratio.map_or(String::new(), |(ours, theirs)| format!("{:.2} of {baseline:?}", ours / theirs));
        println!("| {label} | {} | {ratio} | {target} |", cells.join(" | "));
    }
    let [by_git, by_boop] = [Contender::Git, Contender::Boop].map(|contender| contender.disk_use_of_8(&source));
    println!("\n8 worktrees take {by_git} MB of the disk with git, and {by_boop} MB with boop.");
    println!("{}", contenders::wait_and_size());
}
