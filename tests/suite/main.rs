//! The real binaries, through real git, in temporary repositories. All link as one test program.

mod support;

mod branches;
mod cleanup;
mod command_line;
mod config;
mod land;
mod main_job;
mod orchestrator;
mod seeding;
mod setup;
mod spawn;
mod workers;
mod worktree;
