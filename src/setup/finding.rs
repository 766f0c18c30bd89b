//! What `doctor` reports.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, hint_of};
use crate::text;

/// How serious a finding is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Health {
    Ok,
    Warning,
    Problem,
    Fixed,
}

/// What a finding is about.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Topic {
    Git,
    Config,
    Trust,
    Agent,
    Ports,
    Worktrees,
    Check,
}

text::display_as_serialized!(Health, Topic);

/// One line of `doctor`.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Finding {
    pub(crate) topic: Topic,
    pub(crate) status: Health,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

impl Finding {
    pub(super) fn new(topic: Topic, status: Health, message: impl Into<String>) -> Finding {
        Finding { topic, status, message: message.into(), hint: None }
    }

    pub(super) fn hint(self, hint: impl Into<String>) -> Finding {
        Finding { hint: Some(hint.into()), ..self }
    }

    pub(super) fn of_error(topic: Topic, error: &Error) -> Finding {
        Finding {
            hint: hint_of(error).map(str::to_owned),
            ..Finding::new(topic, Health::Problem, format!("{error:#}"))
        }
    }
}
