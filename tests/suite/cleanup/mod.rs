//! Removal, the trash and `undo`.
