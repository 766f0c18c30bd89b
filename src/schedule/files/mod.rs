//! `run`: a folder of task files as the scheduler's source.

pub(crate) mod edit;
mod folder;
mod front_matter;
mod run;

pub(crate) use folder::TaskFolder;
pub(crate) use run::run;
