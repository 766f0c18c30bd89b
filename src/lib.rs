//! Git subcommands for running many coding agents on one repository, and a small library for their main job.
//!
//! Start at [`Workspace`]. It makes worktrees, starts agents in them, says how they are doing, lands their work
//! through the checked merge queue, and cleans up. Each method runs the same code as the command of its name,
//! with the same settings, locks and trash, so a program and a person can work on one repository at once.
//!
//! The `git-boop` program of the same version must be installed too: it supervises the agents, which outlive
//! your process. The functions named `main` are the whole of that program and of its four siblings.
//!
//! `docs/library.md` has more, and `docs/architecture.md` describes the private modules.

#![deny(missing_docs)]

mod api;
mod branch;
mod call;
mod cleanup;
mod cli;
mod compat;
mod config;
mod console;
mod crash;
mod design;
mod error;
mod files;
mod forge;
mod git;
mod land;
mod mcp;
mod present;
mod process;
mod recovery;
mod recycle;
mod reporter;
mod review;
mod schedule;
mod setup;
mod spawn;
mod status;
mod store;
mod text;
mod trash;
mod ui;
mod undo;
mod verbs;
mod worker;
mod workspace;
mod worktree;

use std::process::ExitCode;

pub use api::add_worktree::{AddWorktreeReport, AddWorktreeRequest};
pub use api::cleanup::{CleanupItem, CleanupReport, CleanupRequest};
pub use api::error::{Error, ErrorKind};
pub use api::land::{LandOutcome, LandReport, LandRequest, Verdict};
pub use api::spawn::{SpawnReport, SpawnRequest};
pub use api::status::{StatusReport, StatusRequest, WorktreeStatus};
pub use api::workspace::Workspace;
pub use api::worktree::{WorkerState, Worktree};

/// Runs `git boop` with this process's arguments.
///
/// With a `verb`, it runs as the program `git-boop-VERB`, whose arguments are that verb's.
pub fn main(verb: Option<&'static str>) -> ExitCode {
    cli::main(verb)
}

/// Runs `git-boop-spawn`. A program that calls only this links no other verb.
pub fn spawn_main() -> ExitCode {
    cli::spawn_main()
}

/// Runs `git-boop-worktree`. A program that calls only this links no other verb.
pub fn worktree_main() -> ExitCode {
    cli::worktree_main()
}

/// Runs `git-boop-land`. A program that calls only this links no other verb.
pub fn land_main() -> ExitCode {
    cli::land_main()
}

/// Runs `git-boop-cleanup`. A program that calls only this links no other verb.
pub fn cleanup_main() -> ExitCode {
    cli::cleanup_main()
}

/// Has the manual's example compiled with the doctests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;

#[cfg(test)]
mod unit_tests;
