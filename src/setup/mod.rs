//! The verbs that prepare a machine or a repository.

pub(crate) mod agent_files;
mod damage;
pub(crate) mod doctor;
pub(crate) mod ensure_checkout;
pub(crate) mod finding;
pub(crate) mod init;
pub(crate) mod pre_push_hook;
mod rebuild;
mod repair;
pub(crate) mod service;
mod trial;
