//! The terminal of an interactive worker. Its supervisor is the host, and any number of viewers come and go.

mod frames;
pub(crate) mod host;
mod paint;
mod screen;
pub(crate) mod tmux;
pub(crate) mod viewer;
