//! `--fix`: handing a conflict or a failed check back to the agent whose work it is.

mod attempt;
mod fixer;
pub(crate) mod footprint;
pub(super) mod hand_back;
pub(super) mod interrupted;
pub(crate) mod journal;
pub(crate) mod rounds;
pub(crate) mod take_back;
