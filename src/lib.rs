//! Git subcommands for running many coding agents on one repository.
//!
//! The interface is the commands and their JSON; this library exists for the five binaries.
//! `docs/architecture.md` says how the parts work together, and `docs/glossary.md` what their words mean.
//! Imports go down this list:
//!
//! | Modules | Job |
//! |---|---|
//! | `cli` | The command line: arguments in, text or JSON out |
//! | `mcp` | The verbs as tools for agents |
//! | `verbs` | Each verb as a function from a request to a report |
//! | `recovery`, `setup` | Finishing what killed commands left; `init`, `doctor` and the like |
//! | `design`, `schedule` | Planning a feature; `run` and `loop` |
//! | `recycle`, `undo`, `spawn`, `status`, `cleanup`, `trash`, `land` | The work of the main verbs |
//! | `worker`, `compat` | Supervised runs of an agent, and the files that older scripts read |
//! | `worktree`, `branch` | Making a worktree; naming a branch, and finding its base |
//! | `forge` | Pull requests and issues on GitHub, GitLab and Gitea |
//! | `workspace`, `call`, `config`, `store`, `git` | One call's view of the settings, the records and the repository |
//! | `crash`, `process`, `files`, `reporter`, `text`, `error` | Used by all |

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

/// The same cases in every run.
#[cfg(test)]
fn seeded_cases() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), cases: 1024, failure_persistence: None, ..Config::default() }
}
