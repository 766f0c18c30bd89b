//! The full-screen front end: the dashboard, and the picker of `switch`.
//!
//! One thread draws and reads keys. All that may take time runs in others, which send it a [`feed::News`].

mod actions;
mod dashboard;
mod draw;
mod entry;
mod feed;
mod keys;
mod pane;
mod picker;
mod screen;
mod state;
mod theme;

pub(crate) use dashboard::dashboard;
pub(crate) use picker::pick;
