//! The two ways to a target: through boop's own queue, or through a pull request.

use super::pass::{self, Tell};
use super::propose;
use super::report::LandResults;
use super::request::LandRequest;
use crate::error::Result;
use crate::workspace::Workspace;

/// Takes each of the request's branches its way once, with no fix.
pub(super) fn one_pass(workspace: &Workspace, request: &LandRequest, tell: Option<Tell>) -> Result<LandResults> {
    let take = if request.options.proposes() { propose::propose_all } else { pass::through_queue };
    take(workspace, request, tell)
}
