//! What a scenario tells a trial.

use super::stage::Stage;
use crate::support::World;

pub(super) struct Scenario {
    pub(super) name: &'static str,
    pub(super) set_up: fn(&mut Stage) -> Plan,
}

pub(super) struct Plan {
    /// Of `git boop`, split as a shell would.
    pub(super) arguments: &'static str,
    /// Further commands that share the queue with it in each attempt. Only killing everything may stop them.
    pub(super) companions: &'static [&'static str],
    pub(super) exit: Exit,
    pub(super) repeat: Repeat,
    /// Panics unless the command's job is done.
    pub(super) assert_done: Box<dyn Fn(&World)>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Exit {
    Success,
    NeedsPerson,
    /// A repeat skips a worker whose failed fix the killed command had already taken back.
    NeedsPersonOnce,
}

/// What a user does after a kill.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeat {
    Always,
    /// Once the result is printed, the same words would be a new command.
    UnlessReported,
    /// Also resumes the lost workers that the command names.
    ResumingLost,
}

impl Plan {
    pub(super) fn new(arguments: &'static str, exit: Exit, assert_done: impl Fn(&World) + 'static) -> Plan {
        Plan { arguments, companions: &[], exit, repeat: Repeat::Always, assert_done: Box::new(assert_done) }
    }

    pub(super) fn beside(self, companions: &'static [&'static str]) -> Plan {
        Plan { companions, ..self }
    }

    pub(super) fn repeated(self, repeat: Repeat) -> Plan {
        Plan { repeat, ..self }
    }
}

impl Exit {
    pub(super) fn allows(self, code: Option<i32>, is_repeat: bool) -> bool {
        match self {
            Exit::Success => code == Some(0),
            Exit::NeedsPerson => code == Some(3),
            Exit::NeedsPersonOnce => code == Some(3) || is_repeat && code == Some(0),
        }
    }
}
