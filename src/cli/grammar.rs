//! All verbs of `git boop`, each with its arguments.

use std::ffi::OsString;

use clap::{Command, CommandFactory, Subcommand};

use super::entry::Cli;
use super::{
    attach, compare, dashboard, design, diff, fleet, mcp, report, revert, rewind, send, shell_function, switch, sync,
};
use super::{
    cleanup, config, doctor, ensure_checkout, init, install, land, logs, loop_, resume, run, service, spawn, status,
    stop, task, trust, undo, wait, worktree,
};

// Not a doc comment, which would take the place of the program's own summary.
#[derive(Subcommand)]
pub(super) enum Verb {
    Spawn(spawn::Args),
    Status(status::Args),
    Logs(logs::Args),
    Wait(wait::Args),
    Stop(stop::Args),
    Resume(resume::Args),
    Rewind(rewind::Args),
    Diff(diff::Args),
    Send(send::Args),
    Attach(attach::Args),
    Switch(switch::Args),
    ShellInit(shell_function::Args),
    Ui(dashboard::Args),
    Compare(compare::Args),
    Sync(sync::Args),
    Report(report::Args),
    Worktree(worktree::Args),
    Land(land::Args),
    Cleanup(cleanup::Args),
    Undo(undo::Args),
    Revert(revert::Args),
    Run(run::Args),
    Task(task::Args),
    Design(design::Args),
    Fleet(fleet::Args),
    Mcp(mcp::Args),
    Loop(loop_::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Config(config::Args),
    Trust(trust::Args),
    Install(install::Args),
    EnsureCheckout(ensure_checkout::Args),
    Service(service::Args),
    #[command(external_subcommand)]
    External(Vec<OsString>),
}

/// The whole grammar, from which the help, the man pages and the completions are made.
pub(super) fn command() -> Command {
    Cli::<Verb>::command()
}
