//! The real binaries, through real git, in temporary repositories. All link as one test program.

mod support;

mod cleanup;
mod land;
mod main_job;
