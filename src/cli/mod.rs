//! The command line: each verb's file parses its arguments, calls one function of `verbs`, and renders the report.
//!
//! Nothing outside this module prints, and nothing in it decides what a verb does.

mod answer;
mod attach;
mod cleanup;
mod common;
mod compare;
mod complete;
mod config;
mod dashboard;
mod design;
mod diff;
mod doctor;
mod ensure_checkout;
mod entry;
mod external;
mod fleet;
mod grammar;
mod help;
mod helpers;
mod init;
mod install;
mod land;
mod logs;
mod loop_;
mod manual;
mod mcp;
mod output;
mod programs;
mod report;
mod resume;
mod revert;
mod rewind;
mod run;
mod send;
mod service;
mod shell_function;
mod spawn;
mod status;
mod status_table;
mod stop;
mod switch;
mod sync;
mod table;
mod task;
mod tasks;
mod trust;
mod undo;
mod wait;
mod worktree;
mod worktrees;

pub(crate) use programs::{cleanup_main, land_main, main, spawn_main, worktree_main};
