//! Branches: what a name means, a name that is free, the base to start from, and whether work is merged.

pub(crate) mod base;
pub(crate) mod disambiguate;
pub(crate) mod merged;
pub(crate) mod resolve;
