//! `service`: having another engine start a boop command, and start it again.

pub(crate) mod fleet_job;
pub(crate) mod github_actions;
pub(crate) mod installation;
pub(crate) mod kubernetes;
pub(crate) mod manager;
pub(crate) mod name;
pub(crate) mod unit;

/// How long a command may take after SIGTERM. A shared run stops its workers and pushes in that time.
const GRACE_SECONDS: u32 = 90;
