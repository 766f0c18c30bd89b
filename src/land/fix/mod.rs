//! `--fix`: handing a conflict or a failed check back to the agent whose work it is.

pub(super) mod attempt;
pub(super) mod interrupted;
pub(crate) mod journal;
pub(crate) mod take_back;
