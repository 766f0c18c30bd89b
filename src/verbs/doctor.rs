//! `doctor`.

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::call::Call;
use crate::error::Result;
use crate::setup::doctor;
use crate::setup::finding::{Finding, Health};

/// What `doctor` is asked to do.
pub(crate) struct DoctorRequest {
    /// Repair what can be repaired safely.
    pub(crate) fix: bool,
    /// Run `setup` and the check in a scratch worktree, and see that the check can fail.
    pub(crate) check: bool,
    pub(crate) dry_run: bool,
}

/// What is well, and what is not.
#[derive(Serialize, JsonSchema)]
pub(crate) struct DoctorReport {
    pub(crate) checks: Vec<Finding>,
}

impl DoctorReport {
    pub(crate) fn has_problem(&self) -> bool {
        self.checks.iter().any(|finding| finding.status == Health::Problem)
    }
}

pub(crate) fn doctor(call: &Call, request: &DoctorRequest) -> Result<DoctorReport> {
    // Opening settles what a killed command left. If it fails, the examination says why.
    drop(open(call));
    Ok(DoctorReport {
        checks: doctor::examine(call, request.fix && !request.dry_run, request.check && !request.dry_run)?,
    })
}
