//! The only place where a child starts or a signal is handled.

mod callers;
mod cancel;
mod capture;
mod child;
mod engine;
pub(crate) mod family;
pub(crate) mod gits;
mod program;
mod shared_servers;
mod signals;
pub(crate) mod terminal;
pub(crate) mod watchdog;

pub(crate) use callers::Holder;
pub(crate) use cancel::{Cancel, POLL};
pub(crate) use capture::{Input, Isolation, capture, capture_within, stream};
pub(crate) use child::{
    HELPER_FLAG, SHELL, SHELL_NOTES, allow_open_files, become_program, close_inherited_files, command, detached,
    exit_code, has_children, helper, is_kept_from_children, leave_terminal, reap_all, reap_later, run, run_within,
    shell, start, take_standard_streams,
};
pub(crate) use engine::Engine;
pub(crate) use program::Program;
pub(crate) use signals::{before_hang_up_or_quit, end_if_signalled};
