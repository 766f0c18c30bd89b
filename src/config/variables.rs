//! Reading environment variables that stand for settings.

use std::env;

/// Whether `BOOP_TRUST` approves everything, as CI has it do.
pub(super) fn trusts_everything() -> bool {
    is_switched_on("BOOP_TRUST")
}

/// An empty variable counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn is_switched_on(name: &str) -> bool {
    variable(name).is_some_and(|value| matches!(value.to_lowercase().as_str(), "1" | "true" | "yes" | "on"))
}
