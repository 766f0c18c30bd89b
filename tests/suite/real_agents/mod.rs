//! The agents' own programs and the container engines, against a scripted model on loopback.
//!
//! Each test runs again in namespaces of its own, which have no other network. `.ci/install` pins the programs.

mod containers;
mod engine;
mod isolation;
mod lab;
mod model;
mod night;
mod program;
mod stories;
mod terminal;
mod tools;
mod wire;
