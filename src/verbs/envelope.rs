//! What every verb's JSON has besides its report.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{self, Error, Kind};

const VERSION: u64 = 1;

/// The one object that `--json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{R}Output")]
pub(crate) struct Envelope<R> {
    /// The version of the output's format. Keys may be added within a version.
    version: u64,
    #[serde(flatten)]
    report: R,
    /// The command's warnings, in order.
    warnings: Vec<String>,
    /// The first thing that went wrong. Whatever the report shows was done all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorReport>,
}

/// Why a command failed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ErrorReport {
    kind: Kind,
    message: String,
    /// What to do next.
    hint: Option<String>,
}

impl<R> Envelope<R> {
    pub(crate) fn new(report: R, warnings: Vec<String>, error: Option<&Error>) -> Envelope<R> {
        let describe = |error: &Error| ErrorReport {
            kind: Kind::of(error),
            message: format!("{error:#}"),
            hint: error::hint_of(error).map(str::to_owned),
        };
        Envelope { version: VERSION, report, warnings, error: error.map(describe) }
    }
}
