//! `run`, `task`, `loop` and `service`.
