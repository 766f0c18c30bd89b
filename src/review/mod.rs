//! Looking at work before and after it lands: `diff`, `compare`, `logs` and `report`.

pub(crate) mod attempts;
pub(crate) mod compare;
pub(crate) mod figures;
pub(crate) mod page;
pub(crate) mod peers;
pub(crate) mod report;
pub(crate) mod self_check;
pub(crate) mod span;
