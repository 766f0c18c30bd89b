//! x

pub(crate) mod advance;
pub(crate) mod post_land;
pub(crate) mod push;
pub(crate) mod target;
