//! x

pub(crate) mod attempt;
pub(crate) mod interrupted;
pub(crate) mod journal;
pub(crate) mod take_back;
