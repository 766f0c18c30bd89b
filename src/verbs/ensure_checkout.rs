//! `ensure-checkout`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::call::Call;
use crate::error::Result;
use crate::setup::ensure_checkout;
use crate::text::ShownPath;
use crate::{files, git};

/// Which repository should be where.
pub(crate) struct CheckoutRequest {
    pub(crate) url: String,
    pub(crate) destination: PathBuf,
    pub(crate) dry_run: bool,
}

/// A checkout that is there now, or in a dry run would be.
#[derive(Serialize, JsonSchema)]
pub(crate) struct CheckoutReport {
    pub(crate) path: ShownPath,
    /// Without its password.
    pub(crate) url: String,
    /// False if it was there already.
    pub(crate) cloned: bool,
}

pub(crate) fn ensure_checkout(call: &Call, request: &CheckoutRequest) -> Result<CheckoutReport> {
    let path = files::resolve(&call.directory.join(&request.destination));
    let cloned = ensure_checkout::ensure(call, &request.url, &path, request.dry_run)?;
    Ok(CheckoutReport { path: ShownPath(path), url: git::hide_passwords(&request.url), cloned })
}
