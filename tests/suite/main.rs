//! The real binaries, through real git, in temporary repositories. All link as one test program.

#![allow(clippy::disallowed_methods, reason = "only the product must follow no link")]

mod support;

mod agents;
mod branches;
mod checkpoints;
mod cleanup;
mod command_line;
mod config;
mod events;
mod examples;
mod fix;
mod fleet;
mod forges;
mod formats;
mod git_settings;
mod guide;
mod half_made;
mod keyboard;
mod land;
mod layers;
mod library;
mod like_git;
mod links;
mod long_history;
mod macos;
mod main_job;
mod mcp;
mod newer_states;
mod orchestrator;
mod planted_links;
mod presets;
mod real_agents;
mod repositories;
mod review;
mod sandbox;
mod schedule;
mod schemas;
mod secrets;
mod seeding;
mod setup;
mod shipping;
mod snapshots;
mod spares;
mod spawn;
mod status;
mod status_queue;
mod survival;
mod trusted_cleanup;
mod unattended;
mod workers;
mod worktree;
